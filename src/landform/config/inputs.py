"""Collects values for the root module's variables.

A later source replaces an earlier one: `TF_VAR_` variables, `terraform.tfvars`, `*.auto.tfvars` by name, and then
the flags and Python values in the order given. Text from a flag or the environment is parsed only once the variable
is known, since its type decides whether the text is a string or an expression.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from landform.config.arguments import constant
from landform.config.model import Module, Variable
from landform.config.problems import Problems
from landform.context import Context
from landform.diagnostics import ConfigError, Diagnostic, Error, Range, warning
from landform.syntax.parser import parse_expression, parse_file
from landform.syntax.source import read_source
from landform.syntax.tree import Attribute
from landform.values.value import Value, string


class VarFlag(Struct, frozen=True):
    text: str  # NAME=VALUE


class VarFile(Struct, frozen=True):
    path: str | Path  # from the root module


class VarValue(Struct, frozen=True):
    name: str
    value: Value


Assignment = VarFlag | VarFile | VarValue


class _Text(Struct, frozen=True):
    """Unparsed text from a flag, a prompt or the environment."""

    text: str
    from_environment: bool = False


class Inputs:
    """The last value given for each name."""

    __slots__ = ("_given", "launch_directory")

    def __init__(
        self, given: Mapping[str, Value | Attribute | _Text] | None = None, launch_directory: Path | None = None
    ) -> None:
        self._given = given or {}
        self.launch_directory = launch_directory

    def value_of(self, variable: Variable) -> tuple[Value, Range | None] | None:
        """The variable's unconverted value, and its range. A secret has no range, so that its line is not shown."""
        given = self._given.get(variable.name)
        return None if given is None else _parse(variable, given)

    def resolve(
        self, module: Module, ask: Callable[[Variable], str] | None, warn: Callable[[Diagnostic], object]
    ) -> dict[str, tuple[Value, Range | None]]:
        """Parses the values of the variables that are set. Calls `ask` for each required variable that is not."""
        problems = Problems()
        values = {}
        for name, given in self._given.items():
            with problems:
                if name in module.variables:
                    values[name] = _parse(module.variables[name], given)
                else:
                    _report_undeclared(name, given, module, warn)
        problems.raise_errors()
        for name, variable in sorted(module.variables.items()):
            if ask and name not in values and variable.default is None:
                values[name] = _parse(variable, _Text(ask(variable)))
        return values


def collect_inputs(context: Context, assignments: Sequence[Assignment]) -> Inputs:
    given: dict[str, Value | Attribute | _Text] = {
        name.removeprefix("TF_VAR_"): _Text(text, from_environment=True)
        for name, text in context.env.items()
        if name.startswith("TF_VAR_")
    }
    problems = Problems()
    for assignment in (*automatic_files(context.directory), *assignments):
        with problems:
            given.update(_read(assignment, context.directory))
    problems.raise_errors()
    return Inputs(given, context.launch_directory)


def explicit_names(context: Context, assignments: Sequence[Assignment]) -> set[str]:
    """The names of the variables that `assignments` set, without those from the environment and automatic files."""
    return {name for assignment in assignments for name in _read(assignment, context.directory)}


def automatic_files(directory: Path) -> Iterator[VarFile]:
    try:
        names = sorted(os.listdir(directory)) if directory.is_dir() else []
    except OSError as error:
        raise ConfigError("Unreadable module directory", f"Cannot read {directory}: {error.strerror}.") from None
    yield from [VarFile(name) for name in names if name in ("terraform.tfvars", "terraform.tfvars.json")]
    yield from [VarFile(name) for name in names if name.endswith((".auto.tfvars", ".auto.tfvars.json"))]


def _read(assignment: Assignment, directory: Path) -> Mapping[str, Value | Attribute | _Text]:
    if isinstance(assignment, VarValue):
        return {assignment.name: assignment.value}
    if isinstance(assignment, VarFile):
        name = str(assignment.path)
        if not (directory / name).exists():
            raise ConfigError("Failed to read variables file", f"Given variables file {name} does not exist.")
        return parse_file(name, read_source(directory / name, name), is_secret=True).just_attributes()
    name, equals, text = assignment.text.partition("=")
    if not equals or name != name.rstrip():
        # The text is not repeated, since it may be a secret.
        raise ConfigError("Invalid -var option", 'Write -var="NAME=VALUE", with no space before the "=".')
    return {name: _Text(text)}


def _parse(variable: Variable, given: Value | Attribute | _Text) -> tuple[Value, Range | None]:
    is_secret = variable.sensitive or variable.ephemeral
    try:
        if isinstance(given, Value):
            return given, None
        if isinstance(given, Attribute):
            return constant(given.expr), None if is_secret else given.expr.range
        if variable.literal_input:
            return string(given.text), None
        return constant(parse_expression(given.text, f"<value for var.{variable.name}>")), None
    except Error as error:
        if not is_secret:
            raise
        detail = f"The value given for var.{variable.name} cannot be read. It is secret, so it is not shown."
        raise Error(replace(each, detail=detail, at=variable.range) for each in error.diagnostics) from None


def _report_undeclared(
    name: str, given: Value | Attribute | _Text, module: Module, warn: Callable[[Diagnostic], object]
) -> None:
    """An undeclared variable is an error in a flag, a warning in a file, and ignored in the environment.

    Files and the environment are often shared between configurations.
    """
    summary = "Value for undeclared variable"
    detail = f'The root module declares no variable named "{name}"'
    advice = module.did_you_mean("var", name)
    if isinstance(given, Attribute):
        warn(warning(summary, f"{detail}, but {given.name_range} gives it a value.{advice}"))
    elif not (isinstance(given, _Text) and given.from_environment):
        raise ConfigError(summary, f"{detail}, but it was given a value.{advice}")
