"""Helpers for the block readers: constant arguments, names, and checks on nested blocks."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from landform.addresses.parse import is_identifier
from landform.config.overrides import OverriddenBody
from landform.config.problems import Problems
from landform.diagnostics import ConfigError, Range
from landform.language.compiler import evaluate_constant
from landform.language.expression import Expression
from landform.syntax.parser import embedded_expression
from landform.syntax.static import as_literal, as_native
from landform.syntax.tree import Attribute, Block, Body, Content, Expr, Literal
from landform.values.convert import ConversionError, convert
from landform.values.types import BOOL, STRING, Type
from landform.values.value import Value

Attributes = Mapping[str, Attribute]


def constant(expr: Expr) -> Value:
    """The value of an expression that may use no variable and no function."""
    expr = as_literal(expr)
    return expr.value if isinstance(expr, Literal) else evaluate_constant(expr)


def constant_of(expr: Expr, wanted: Type) -> Value:
    try:
        value = convert(constant(expr), wanted)
    except ConversionError:
        value = None
    if value is None or value.is_null:
        raise ConfigError("Unsuitable value type", f"This must be a {wanted!r}.", at=expr.range)
    return value


def text(attributes: Attributes, name: str) -> str | None:
    return str(constant_of(attributes[name].expr, STRING).raw) if name in attributes else None


def flag(attributes: Attributes, name: str, *, default: bool = False) -> bool:
    return bool(constant_of(attributes[name].expr, BOOL).raw) if name in attributes else default


def optional(attributes: Attributes, name: str) -> Expression | None:
    return Expression(attributes[name].expr) if name in attributes else None


def required(attributes: Attributes, name: str, block: Block) -> Expr:
    if name not in attributes:
        detail = f'The argument "{name}" is required, but no definition was found.'
        raise ConfigError("Missing required argument", detail, at=block.body.range)
    return attributes[name].expr


def check_name(name: str, summary: str, at: Range) -> str:
    if not is_identifier(name):
        detail = "A name starts with a letter or an underscore, and holds only letters, digits, underscores and dashes."
        raise ConfigError(summary, detail, at=at)
    return name


def unquoted(expr: Expr, problems: Problems) -> Expr:
    """Parses a reference or keyword that is written in quotes, as it was before Terraform 0.12, and warns about it."""
    if isinstance(expr, Literal) and expr.value.type is STRING:
        problems.warn("Quoted references are deprecated", "Remove the quotes around this.", expr.range)
        return embedded_expression(expr.value.raw, Range(expr.range.file, expr.range.start + 1, expr.range.end - 1))
    return as_native(expr)


def blocks_of(content: Content, block_type: str) -> list[Block]:
    return [block for block in content.blocks if block.type == block_type]


def at_most_one(blocks: Sequence[Block]) -> Block | None:
    if len(blocks) > 1:
        first, second = blocks[:2]
        detail = f"Only one is allowed here, and there is one at {first.range}."
        raise ConfigError(f"Duplicate {first.type} block", detail, at=second.range)
    return blocks[0] if blocks else None


def own_body(content: Content) -> Body:
    """The body without its meta-arguments, merged with the `_` block, where a name such as `count` is ordinary."""
    escaping = at_most_one(blocks_of(content, "_"))
    return content.rest if escaping is None else OverriddenBody(content.rest, escaping.body)


def refuse_reserved(content: Content, *names: str) -> None:
    for block in content.blocks:
        if block.type in names:
            detail = f'The block type "{block.type}" is reserved by the language, and has no use here.'
            raise ConfigError("Reserved block type name", detail, at=block.type_range)


def unsupported(feature: str, advice: str, at: Range) -> ConfigError:
    return ConfigError("Unsupported feature", f"landform does not support {feature}. {advice}", at=at)
