"""Validations, preconditions, postconditions and assertions, and the record of how each fared."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Final, Literal

from landform.config.model import Condition
from landform.diagnostics import ConfigError, Diagnostic, Error, Range, Severity, warning
from landform.engine.graph.nodes import CheckNode, Node, OutputNode, ResourceNode, ValidationNode
from landform.language.scope import Scope
from landform.state.model import CheckedObject, CheckResult, CheckStatus
from landform.values.convert import convert
from landform.values.paths import ConversionError
from landform.values.types import BOOL, STRING
from landform.values.value import Value, string

CheckKind = Literal["resource", "output", "check", "var"]
_WORST_FIRST: Final[tuple[CheckStatus, ...]] = ("error", "fail", "unknown")
_NO_MESSAGE: Final = string("The error message could not be evaluated.")


def _conditions_of(node: Node) -> tuple[CheckKind, Sequence[Condition]] | None:
    match node:
        case ResourceNode(block=block):
            return "resource", (*block.preconditions, *block.postconditions)
        case OutputNode(output=output):
            return "output", output.preconditions
        case ValidationNode(variable=variable):
            return "var", variable.validations
        case CheckNode(check=check):
            return "check", check.assertions
    return None


def _overall(statuses: Iterable[CheckStatus]) -> CheckStatus:
    found = set(statuses)
    return next((status for status in _WORST_FIRST if status in found), "pass")


def _status(results: Mapping[Range | None, tuple[CheckStatus, str]], rules: Sequence[Condition]) -> CheckStatus:
    untested: list[CheckStatus] = ["unknown" for rule in rules if rule.range not in results]
    return _overall([*untested, *(status for status, _ in results.values())])


def verdict_of(rule: Condition, scope: Scope) -> bool | None:
    """None if it is too early to say."""
    result = rule.condition.evaluate(scope)
    try:
        truth = convert(result, BOOL)
    except ConversionError as error:
        raise ConfigError("Invalid condition result", f"Unsuitable value: {error}.", at=rule.condition.range) from None
    if truth.is_null:
        raise ConfigError("Invalid condition result", "It must be true or false, not null.", at=rule.condition.range)
    return truth.raw if truth.is_known else None


def message_of(rule: Condition, scope: Scope) -> str:
    return _shown(_message(rule, scope))


def _message(rule: Condition, scope: Scope) -> Value:
    try:
        message: Value = convert(rule.error_message.evaluate(scope), STRING)
    except ConversionError as error:
        raise ConfigError("Invalid error message", f"Unsuitable value: {error}.", at=rule.error_message.range) from None
    if message.is_null:
        raise ConfigError("Invalid error message", "It cannot be null.", at=rule.error_message.range)
    return message


def _shown(message: Value) -> str:
    if message.marks:
        return "The error message is not shown, because it holds a sensitive or ephemeral value."
    return str(message.raw).strip() if message.is_known else "The error message is not known yet."


def _evaluate(rule: Condition, scope: Scope) -> tuple[bool | None, Value, list[Diagnostic]]:
    """A fault in one half of a rule does not hide what the other half says."""
    problems: list[Diagnostic] = []
    verdict, message = None, _NO_MESSAGE
    try:
        verdict = verdict_of(rule, scope)
    except Error as error:
        problems += error.diagnostics
    try:
        message = _message(rule, scope)
    except Error as error:
        problems += error.diagnostics
    return verdict, message, problems


class Conditions:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._blocks = {node: found for node in nodes if (found := _conditions_of(node)) and found[1]}
        self._objects: dict[Node, dict[str, dict[Range | None, tuple[CheckStatus, str]]]] = {}

    def expect(self, node: Node, addresses: Iterable[object]) -> None:
        """Notes which objects a block has. Their conditions are unknown until they are tested."""
        if node in self._blocks:
            objects = self._objects.setdefault(node, {})
            for address in addresses:
                objects.setdefault(str(address), {})

    def test(
        self,
        node: Node,
        address: object,
        rules: Sequence[Condition],
        scope: Scope,
        summary: str,
        *,
        at: Range | None = None,
        severity: Severity = Severity.ERROR,
    ) -> list[Diagnostic]:
        """`severity` is that of a rule that fails. One that cannot be evaluated, message included, is an error."""
        results = self._objects.setdefault(node, {}).setdefault(str(address), {})
        found: list[Diagnostic] = []
        for rule in rules:
            verdict, message, problems = _evaluate(rule, scope)
            found += problems
            if verdict is None and not problems and isinstance(node, CheckNode):
                detail = "The condition depends on values that only the apply will tell."
                found.append(warning("Check block assertion known after apply", detail, at=rule.condition.range))
            if verdict is not False:
                results[rule.range] = ("error" if problems else "pass" if verdict else "unknown", "")
                continue
            text = _shown(message)
            results[rule.range] = ("fail", "" if message.marks else text)
            detail = f"{text}\n\nThe rule is at {rule.range}." if at else text
            found.append(Diagnostic(severity, summary, detail, at or rule.condition.range, str(address)))
            if message.marks:
                kind = severity if isinstance(node, ValidationNode) else Severity.WARNING
                advice = "Build it from values that can be shown."
                found.append(
                    Diagnostic(kind, "Error message refers to sensitive values", advice, rule.error_message.range)
                )
        return found

    def fail(self, node: Node, address: str, error: Error) -> None:
        """For a failure that is not that of a rule."""
        first = error.diagnostics[0]
        results = self._objects.setdefault(node, {}).setdefault(address, {})
        results[None] = ("fail", f"{first.summary}: {first.detail}")

    def results(self) -> tuple[CheckResult, ...]:
        found = []
        for node, (kind, rules) in self._blocks.items():
            objects = tuple(
                CheckedObject(
                    address,
                    _status(results, rules),
                    tuple(message for status, message in results.values() if status == "fail" and message),
                )
                for address, results in self._objects.get(node, {}).items()
            )
            status = _overall(each.status for each in objects) if node in self._objects else "unknown"
            found.append(CheckResult(kind, str(node), status, objects))
        return tuple(sorted(found, key=lambda result: result.address))
