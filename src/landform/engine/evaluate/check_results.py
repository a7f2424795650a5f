"""How each condition fared, in the form that states and plans store as their check results."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Final, Literal

from landform.config.model import Condition
from landform.diagnostics import Range
from landform.engine.graph.nodes import CheckNode, Node, OutputNode, ResourceNode, ValidationNode
from landform.state.model import CheckedObject, CheckResult, CheckStatus

CheckKind = Literal["resource", "output", "check", "var"]
# For one object, by the place of each rule: its status, and its message if it failed. None stands for no rule.
Outcomes = dict[Range | None, tuple[CheckStatus, str]]
_WORST_FIRST: Final[tuple[CheckStatus, ...]] = ("error", "fail", "unknown")


class CheckResults:
    def __init__(self, nodes: Iterable[Node]) -> None:
        self._blocks = {node: found for node in nodes if (found := _conditions_of(node)) and found[1]}
        self._objects: dict[Node, dict[str, Outcomes]] = {}

    def expect(self, node: Node, addresses: Iterable[object]) -> None:
        """Notes which objects a block has. Their conditions are unknown until they are tested."""
        if node in self._blocks:
            objects = self._objects.setdefault(node, {})
            for address in addresses:
                objects.setdefault(str(address), {})

    def of(self, node: Node, address: object) -> Outcomes:
        return self._objects.setdefault(node, {}).setdefault(str(address), {})

    def summary(self) -> tuple[CheckResult, ...]:
        found = []
        for node, (kind, rules) in self._blocks.items():
            objects = tuple(
                CheckedObject(
                    address,
                    _status(outcomes, rules),
                    tuple(message for status, message in outcomes.values() if status == "fail" and message),
                )
                for address, outcomes in self._objects.get(node, {}).items()
            )
            status = _overall(each.status for each in objects) if node in self._objects else "unknown"
            found.append(CheckResult(kind, str(node), status, objects))
        return tuple(sorted(found, key=lambda result: result.address))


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


def _status(outcomes: Mapping[Range | None, tuple[CheckStatus, str]], rules: Sequence[Condition]) -> CheckStatus:
    untested: list[CheckStatus] = ["unknown" for rule in rules if rule.range not in outcomes]
    return _overall([*untested, *(status for status, _ in outcomes.values())])
