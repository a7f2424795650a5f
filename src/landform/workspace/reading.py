"""The language without a workspace: one expression, or what one module declares. No provider is needed."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec import Struct

from landform.config import model
from landform.config.loader import load_module
from landform.diagnostics import ConfigError, Range
from landform.language.expression import Expression
from landform.language.function_table import Functions
from landform.language.scope import Scope
from landform.operations.python_values import values_of
from landform.syntax.parser import parse_expression
from landform.values.python import to_python


def evaluate(expression: str, /, **variables: object) -> Any:
    """The value of an expression, in which each keyword argument is a name. Paths start at the working directory."""
    scope = Scope(values_of(variables), None, Functions(Path.cwd(), Path.home()))
    return to_python(Expression(parse_expression(expression, "<expression>")).evaluate(scope))


class Variable(Struct, frozen=True, kw_only=True):
    name: str
    type: str  # as a constraint is written, such as "list(string)"
    required: bool
    default: Any
    description: str
    sensitive: bool
    ephemeral: bool = False


class Block(Struct, frozen=True, kw_only=True):
    """`kind` is "resource", "data", "ephemeral", "module", "provider", "variable", "local", "output" or "check"."""

    kind: str
    address: str
    filename: str
    line: int


class Module(Struct, frozen=True):
    """What the files of one directory declare, with overrides merged."""

    variables: dict[str, Variable]
    blocks: list[Block]  # in the order of the files

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Module:
        if not Path(path).is_dir():
            raise ConfigError("No such directory", f"{os.fspath(path)} is not a directory.")
        module = load_module(Path(path).absolute())
        blocks = [
            Block(kind=kind, address=name, filename=at.filename, line=at.line) for kind, name, at in _declared(module)
        ]
        blocks.sort(key=lambda block: (block.filename, block.line))
        return cls({name: public_variable(each) for name, each in module.variables.items()}, blocks)


def public_variable(declared: model.Variable) -> Variable:
    return Variable(
        name=declared.name,
        type=repr(declared.constraint.type),
        required=declared.default is None,
        default=None if declared.default is None else to_python(declared.default),
        description=declared.description,
        sensitive=declared.sensitive,
        ephemeral=declared.ephemeral,
    )


def _declared(module: model.Module) -> Iterator[tuple[str, str, Range]]:
    for resource, block in module.resources.items():
        yield "resource" if resource.mode == "managed" else resource.mode, str(resource), block.range
    for labels, provider in module.providers.items():
        yield "provider", ".".join(filter(None, labels)), provider.range
    yield from (("module", f"module.{name}", each.range) for name, each in module.calls.items())
    yield from (("variable", f"var.{name}", each.range) for name, each in module.variables.items())
    yield from (("local", f"local.{name}", each.range) for name, each in module.locals.items())
    yield from (("output", f"output.{name}", each.range) for name, each in module.outputs.items())
    yield from (("check", f"check.{name}", each.range) for name, each in module.checks.items())
