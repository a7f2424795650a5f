"""Holds a plan, and then its apply, to the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Final

from msgspec.structs import replace

from landform.addresses import InstanceAddress
from landform.config.model import Config
from landform.diagnostics import Diagnostic, PolicyError, Range
from landform.engine.apply.steps import behind_deletes, build_steps
from landform.engine.evaluate.run import Run
from landform.engine.graph.model import Graph
from landform.plans.echoes import Echoes, hidden_in_plan
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, Changeset, PlanFailed, ResourceChange
from landform.plans.policy import Finding, as_diagnostic
from landform.policy.coverage import unmatched_types
from landform.policy.judging import Judge
from landform.policy.rulebook import Rulebook
from landform.state.model import Slot
from landform.values.value import Value

# Each follows "It needs X, ".
_WAITS: Final = "so it runs in the apply, just before this change."
_WAITS_FOR_STACKS: Final = "so it runs on this stack's final plan."
_NEVER_KNOWN: Final = (
    "which only the change itself will tell, so it has not passed. Set that argument, or let the rule look in "
    "unknown_paths first."
)
_WHOLE_PLAN: Final = (
    "which is not known yet. A rule over the whole plan cannot wait, since changes would be made before it had passed. "
    "Check this value in a rule for its type, or look in unknown_paths first."
)
_AFTER_DELETE: Final = (
    "which cannot be known before this object is destroyed, since something that it depends on is replaced too. "
    "Set create_before_destroy, or make the value known in the plan."
)


class Enforcer:
    """For one phase. `review` checks a new plan. `admit` checks one again, and makes this the `Guard` of its apply."""

    def __init__(self, rulebook: Rulebook, run: Run, changeset: Changeset, echoes: Echoes) -> None:
        self._rulebook, self._run, self._changeset, self._echoes = rulebook, run, changeset, echoes
        self._judge = Judge(rulebook)
        self._found: dict[Finding, Range | None] = {}
        self._shown = set(changeset.policy.findings if changeset.policy else ())
        self._waiting: set[Slot] = set()
        self._replaced = {each.slot for each in changeset.changes if each.action is Action.DELETE_THEN_CREATE}
        self.undecided: set[Slot] = set()

    async def review(self) -> Changeset:
        self._judge_plan(is_preview=self._run.awaits_other_stacks)
        changeset = replace(self._changeset, policy=replace(self._rulebook.policy, findings=tuple(self._found)))
        if denials := self._denials():
            raise PlanFailed(denials, changeset)
        if self.undecided and any(change.action.deletes for change in changeset.changes):
            build_steps(self._graph, changeset, self.undecided)  # an order that cannot be kept is found now
        return changeset

    async def admit(self) -> Run:
        self._judge_plan(is_preview=False)
        self._conclude()
        return replace(self._run, guard=self)

    def check_change(self, change: ResourceChange, after: Value) -> None:
        """A rule that has passed runs again too, since it may have gone by `unknown_paths`."""
        if change.slot in self._waiting or after != change.after:
            self._echoes.add_object(change.address, after)
            final = self._echoes.in_final_change(replace(change, after=after))
            self._note(self._judge.change(final), change.address, _NEVER_KNOWN)
            self._conclude()

    def check_invocation(self, invocation: PlannedInvocation, config: Value) -> None:
        if not invocation.config.is_wholly_known:
            final = replace(invocation, config=self._echoes.in_value(config))
            self._note(self._judge.invocation(final), invocation.address, _NEVER_KNOWN)
            self._conclude()

    def _judge_plan(self, *, is_preview: bool) -> None:
        """In the preview of a stack, an unknown may be gone by its final plan, which is reviewed in turn."""
        self._echoes.add_changes(self._changeset.changes)
        plan = self._echoes.in_plan(self._changeset)
        self._found = dict.fromkeys(unmatched_types(self._rulebook, self._run.providers.schemas.values()))
        for change in plan.changes:
            if found := list(self._judge.change(change)):
                if any(each.verdict == "waiting" for each in found):
                    self._waiting.add(change.slot)
                self._note_planned(found, change.address, change.slot, is_preview)
        for each in plan.invocations:
            comes_first = each.occasion and each.occasion.event in ("before_create", "before_update")
            found = list(self._judge.invocation(each))
            self._note_planned(found, each.address, each.slot if comes_first else None, is_preview)
        if found := list(self._judge.plan(plan.changes, plan.invocations, plan.workspace, plan.options.mode)):
            by_text = _addresses(plan)
            for finding in found:
                self._note([finding], by_text.get(finding.address), _WAITS_FOR_STACKS if is_preview else _WHOLE_PLAN)

    def _note_planned(
        self, found: list[Finding], address: InstanceAddress, slot: Slot | None, is_preview: bool
    ) -> None:
        """`slot` is the object whose change must not start while one of these waits."""
        fate = _WAITS
        if slot and any(each.verdict == "waiting" for each in found):
            if slot in self._replaced and self._graph.resources[slot.address.config].id in self._behind_deletes:
                fate = _WAITS_FOR_STACKS if is_preview else _AFTER_DELETE
            else:
                self.undecided.add(slot)
        self._note(found, address, fate)

    def _note(self, found: Iterable[Finding], address: InstanceAddress | None, fate: str) -> None:
        """`fate` is that of a rule that has read an unknown."""
        for each in found:
            at = _block_range(self._run.config, address) if address else None
            verdict, message = each.verdict, self._echoes.in_text(each.message)
            if verdict == "waiting":
                verdict = "waiting" if fate in (_WAITS, _WAITS_FOR_STACKS) else "denied"
                message = f"It needs {message}, {fate}"
            self._found[replace(each, verdict=verdict, message=message, at=at and str(at))] = at

    def _conclude(self) -> None:
        """Reports what the plan did not show."""
        denials, found, self._found = self._denials(), self._found, {}
        for finding, at in found.items():
            if finding.verdict == "warned" and finding not in self._shown:
                self._shown.add(finding)
                self._run.warn(as_diagnostic(finding, at))
        if denials:
            raise PolicyError(denials)

    def _denials(self) -> list[Diagnostic]:
        return [as_diagnostic(finding, at) for finding, at in self._found.items() if finding.verdict == "denied"]

    @cached_property
    def _graph(self) -> Graph:
        return self._run.graph()

    @cached_property
    def _behind_deletes(self) -> set[int]:
        return behind_deletes(self._graph, self._changeset)


def denials_of_preview(rulebook: Rulebook, preview: Changeset, load_config: Callable[[], Config]) -> list[Diagnostic]:
    """What can be told without a provider. A rule that waits is left to the stack's final plan."""
    judge, plan = Judge(rulebook), hidden_in_plan(preview)
    found = [finding for each in plan.changes for finding in judge.change(each)]
    found += [finding for each in plan.invocations for finding in judge.invocation(each)]
    found += judge.plan(plan.changes, plan.invocations, plan.workspace, plan.options.mode)
    if not (denied := [each for each in found if each.verdict == "denied"]):
        return []
    config, by_text = load_config(), _addresses(plan)
    return [
        as_diagnostic(each, _block_range(config, by_text[each.address]) if each.address else None) for each in denied
    ]


def _addresses(plan: Changeset) -> dict[str | None, InstanceAddress]:
    addresses = [each.address for each in plan.changes] + [each.address for each in plan.invocations]
    return {str(each): each for each in addresses}


def _block_range(root: Config, address: InstanceAddress) -> Range | None:
    if (config := root.descendant(address.module.path)) is None:
        return None
    block = config.module.resources.get(address.resource) or config.module.actions.get(address.resource)
    return block.range if block else None
