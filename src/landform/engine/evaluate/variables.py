"""From what a variable is given to the value that its module sees."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

from landform.config.model import Variable
from landform.diagnostics import ConfigError, Diagnostic, Error, Range
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.findings import Findings
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import ValidationNode, VariableNode
from landform.values.paths import ConversionError
from landform.values.types import without_optional
from landform.values.value import EPHEMERAL, SENSITIVE, Value, unknown

# The root variables that are set, each with the place where it was set.
GivenValues = Mapping[str, tuple[Value, Range | None]]


class _Settled(Struct, frozen=True):
    node: VariableNode
    given: Value
    value: Value
    misspelt: list[Diagnostic]


class Variables:
    def __init__(self, given: GivenValues, graph: Graph, findings: Findings | None) -> None:
        """`findings` gets the warnings of misspelt attributes. An apply does not look for them again."""
        self._given, self._graph, self._findings = given, graph, findings
        self._last: _Settled | None = None

    def value(self, node: VariableNode, module: ModuleValues) -> Value:
        variable, call = node.variable, node.config.call
        if call is None:
            given, at = self._given.get(variable.name, (None, None))
            value = settle_variable(variable, given, at)
            if given and self._findings:
                self._findings.add(*self._misspelt(variable, given, at))
            return value
        if (argument := call.arguments.get(variable.name)) is None:
            return settle_variable(variable, None)
        expression, at = argument.expression, argument.expression.range
        scope = module.call_scope.for_secret() if variable.sensitive or variable.ephemeral else module.call_scope
        given = expression.evaluate(scope)
        # Every instance of a call may be given the same large value, which is then converted and kept once.
        if not (last := self._last) or last.node is not node or last.given is not given:
            try:
                value = settle_variable(variable, given, at)
            except Error as error:
                raise expression.explain(error, scope) from None
            misspelt = self._misspelt(variable, given, at) if self._findings else []
            last = self._last = _Settled(node, given, value, misspelt)
        if self._findings and (misspelt := last.misspelt):
            if expression.mentions().expose_a_secret(scope):
                misspelt = self._misspelt(variable, given.marked(SENSITIVE), at)
            self._findings.add(*misspelt)
        return last.value

    def where_set(self, node: ValidationNode) -> Range:
        variable, call = node.variable, node.config.call
        if call and (argument := call.arguments.get(variable.name)):
            return argument.expression.range
        _, at = self._given.get(variable.name, (None, None))
        # The source line of a sensitive value would show it.
        return at if at and not call and not (variable.sensitive or variable.ephemeral) else variable.range

    def _misspelt(self, variable: Variable, given: Value, at: Range | None) -> list[Diagnostic]:
        if not (of := variable.constraint.type).has_optional:
            return []
        from landform.language.misspellings import misspelt_attributes

        given, name = _marked_as_declared(variable, given), f"var.{variable.name}"
        return misspelt_attributes(given, of, name, at or variable.range, variable.range, self._graph.is_resource)


def settle_variable(variable: Variable, given: Value | None, at: Range | None = None) -> Value:
    """`given` is None if nothing sets the variable; `at` is where it was set."""
    name, at = variable.name, at or variable.range
    if given is None and variable.default is None:
        detail = f'The variable "{name}" has no default. Set it with -var, -var-file or TF_VAR_{name}.'
        raise ConfigError("No value for required variable", detail, at=variable.range)
    if given is None or (given.is_null and not variable.nullable):
        if variable.default is None:
            raise ConfigError("Required variable not set", f'The variable "{name}" cannot be null.', at=at)
        return _marked_as_declared(variable, variable.default)
    if given.deep_marks & EPHEMERAL and not variable.ephemeral:
        detail = f'The value is ephemeral, and the variable "{name}" does not set ephemeral = true.'
        raise ConfigError("Variable does not allow ephemeral value", detail, at=at)
    try:
        return _marked_as_declared(variable, variable.constraint.convert(given))
    except ConversionError as error:
        # The path would show a sensitive map's keys, and the source line its value.
        hidden = variable.sensitive or variable.ephemeral
        detail = (
            f'The value does not suit the variable "{name}" ({variable.range}): {error.message if hidden else error}.'
        )
        raise ConfigError("Invalid value for input variable", detail, at=variable.range if hidden else at) from None


def unknown_variable(variable: Variable) -> Value:
    return _marked_as_declared(variable, unknown(without_optional(variable.constraint.type)))


def _marked_as_declared(variable: Variable, value: Value) -> Value:
    return value.marked((SENSITIVE if variable.sensitive else 0) | (EPHEMERAL if variable.ephemeral else 0))
