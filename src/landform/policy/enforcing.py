"""Holds a plan, and then its apply, to the rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Final

from msgspec.structs import replace

from landform.addresses import InstanceAddress
from landform.config.model import Config
from landform.diagnostics import Diagnostic, PolicyError, Range
from landform.engine.apply.early_deletes import behind_deletes
from landform.engine.apply.steps import build_steps
from landform.engine.evaluate.run import Run
from landform.engine.graph.model import Graph
from landform.engine.guard import Undecided
from landform.plans.echoes import Echoes, hidden_in_plan
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, Changeset, PlanFailed, ResourceChange
from landform.plans.policy import Finding, as_diagnostic
from landform.policy.coverage import unmatched_types
from landform.policy.judging import Judge, Subject
from landform.policy.plan_so_far import PlanSoFar
from landform.policy.rulebook import Rulebook
from landform.policy.rules import Rule
from landform.state.model import Slot
from landform.values.value import Value

# Each follows "It needs X, ".
_WAITS: Final = "so it runs in the apply, just before this change."
_WAITS_BEHIND_DELETES: Final = f"{_WAITS} By then, something that this object depends on has been destroyed."
_WAITS_FOR_STACKS: Final = "so it runs on this stack's final plan."
_NEVER_KNOWN: Final = (
    "which only the change itself will tell, so it has not passed. Set that argument, or let the rule look in "
    "unknown_paths first."
)
_AFTER_DELETE: Final = (
    "which cannot be known before this object is destroyed, since something that it depends on is replaced too. "
    "Set create_before_destroy, or make the value known first, as with -target."
)


class Enforcer:
    """For one phase. `review` checks a new plan. `admit` checks one again, and makes this the `Guard` of its apply."""

    def __init__(self, rulebook: Rulebook, run: Run, changeset: Changeset, echoes: Echoes) -> None:
        self._rulebook, self._run, self._changeset, self._echoes = rulebook, run, changeset, echoes
        self._judge = Judge(rulebook)
        echoes.add_changes(changeset.changes)
        self._plan = PlanSoFar(echoes.in_plan(changeset))
        self._found: dict[Finding, Range | None] = {}
        self._shown = set(changeset.policy.findings if changeset.policy else ())
        self._waiting: set[Slot] = set()
        self._awaited: dict[Rule, Subject] = {}  # by the rules over the whole plan
        self._refusal: list[Diagnostic] = []  # of the whole plan, in its apply
        self._replaced = {each.slot for each in changeset.changes if each.action is Action.DELETE_THEN_CREATE}
        self._is_preview = False
        self.undecided = Undecided()

    async def review(self) -> Changeset:
        self._is_preview = self._run.awaits_other_stacks
        self._judge_plan()
        changeset = replace(self._changeset, policy=replace(self._rulebook.policy, findings=tuple(self._found)))
        if denials := self._denials():
            raise PlanFailed(denials, changeset)
        if self.undecided.objects and any(change.action.deletes for change in changeset.changes):
            build_steps(self._graph, changeset, self.undecided)  # an order that cannot be kept is found now
        return changeset

    async def admit(self) -> Run:
        self._judge_plan()
        self._conclude()
        return replace(self._run, guard=self)

    def check_change(self, change: ResourceChange, after: Value, *, is_needless: bool) -> None:
        """A rule that has passed runs again too, since it may have gone by `unknown_paths`."""
        self._echoes.add_object(change.address, after)
        final = self._echoes.in_final_change(replace(change, after=after))
        self._plan.settle_change(final, is_needless=is_needless)
        if not is_needless and (change.slot in self._waiting or after != change.after):
            self._note(self._judge.change(final), change.address, _NEVER_KNOWN)
            self._conclude()

    def check_invocation(self, invocation: PlannedInvocation, config: Value | None) -> None:
        if config is None:
            self._plan.drop(invocation)
        else:
            self._plan.settle_invocation(final := replace(invocation, config=self._echoes.in_value(config)))
            if not invocation.config.is_wholly_known:
                self._note(self._judge.invocation(final), invocation.address, _NEVER_KNOWN)
                self._conclude()
        self.check_plan()

    def check_plan(self) -> None:
        """Once the plan as a whole is denied, nothing more starts."""
        if self._refusal:
            raise PolicyError(self._refusal)
        for rule in [rule for rule, subject in self._awaited.items() if self._plan.is_final(subject)]:
            self._judge_whole(rule)
        self._refusal = self._denials()
        self._conclude()

    def _judge_plan(self) -> None:
        self._found = dict.fromkeys(unmatched_types(self._rulebook, self._run.providers.schemas.values()))
        for change in self._plan.changes:
            found = list(self._judge.change(change))
            if self._note_planned(found, change):
                self._waiting.add(change.slot)
        for invocation in self._plan.invocations:
            self._note_planned(list(self._judge.invocation(invocation)), invocation)
        for rule in self._judge.plan_rules:
            self._judge_whole(rule)
        if self._awaited:
            # Which value a rule will read next is not known, so it may need any.
            self.undecided.objects |= self._plan.unsettled()
            self.undecided.first = {each.slot for each in self._awaited.values() if each.slot}

    def _judge_whole(self, rule: Rule) -> None:
        plan, changeset = self._plan, self._changeset
        found, awaited = self._judge.plan_by(
            rule, plan.changes, plan.invocations, changeset.workspace, changeset.options.mode
        )
        if awaited:
            self._awaited[rule] = awaited
            self._note(found, awaited.address, _NEVER_KNOWN if plan.is_final(awaited) else self._fate(awaited))
            return
        self._awaited.pop(rule, None)
        by_text = _addresses(changeset) if found else {}
        for finding in found:
            self._note([finding], by_text.get(finding.address))

    def _note_planned(self, found: list[Finding], subject: Subject) -> bool:
        """Returns whether one of them waits."""
        waits = any(each.verdict == "waiting" for each in found)
        self._note(found, subject.address, self._fate(subject) if waits else _WAITS)
        if waits and (slot := _held_by(subject)):
            self.undecided.objects.add(slot)
        return waits

    def _fate(self, subject: Subject) -> str:
        """Of a rule that waits for it. In a stack's preview, the unknown may be gone by the final plan."""
        slot = _held_by(subject)
        if slot is None or self._graph.resources[slot.address.config].id not in self._behind_deletes:
            return _WAITS
        if slot not in self._replaced:
            return _WAITS_BEHIND_DELETES
        return _WAITS_FOR_STACKS if self._is_preview else _AFTER_DELETE

    def _note(self, found: Iterable[Finding], address: InstanceAddress | None, fate: str = _WAITS) -> None:
        """`fate` is that of a rule that has read an unknown."""
        for each in found:
            at = _block_range(self._run.config, address) if address else None
            verdict, message = each.verdict, self._echoes.in_text(each.message)
            if verdict == "waiting":
                verdict = "denied" if fate in (_NEVER_KNOWN, _AFTER_DELETE) else "waiting"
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


def _held_by(subject: Subject) -> Slot | None:
    """The object whose change must not start while a rule waits for this."""
    if isinstance(subject, ResourceChange):
        return subject.slot
    return subject.slot if subject.occasion and subject.occasion.event in ("before_create", "before_update") else None


def _addresses(plan: Changeset) -> dict[str | None, InstanceAddress]:
    addresses = [each.address for each in plan.changes] + [each.address for each in plan.invocations]
    return {str(each): each for each in addresses}


def _block_range(root: Config, address: InstanceAddress) -> Range | None:
    if (config := root.descendant(address.module.path)) is None:
        return None
    block = config.module.resources.get(address.resource) or config.module.actions.get(address.resource)
    return block.range if block else None
