"""A plan in which each final plan replaces the reviewed one, as the apply makes it."""

from __future__ import annotations

from collections.abc import Collection, Hashable

from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Changeset, ResourceChange
from landform.policy.judging import Subject
from landform.state.model import Slot


class PlanSoFar:
    def __init__(self, plan: Changeset) -> None:
        self._changes = {each.slot: each for each in plan.changes}
        self._invocations = {_key(each): each for each in plan.invocations}
        self._final: set[Hashable] = set()

    @property
    def changes(self) -> Collection[ResourceChange]:
        return self._changes.values()

    @property
    def invocations(self) -> Collection[PlannedInvocation]:
        return self._invocations.values()

    def is_final(self, subject: Subject) -> bool:
        return _key(subject) in self._final

    def unsettled(self) -> set[Slot]:
        """The objects that have an unknown, or trigger an action that has."""
        managed = (each for each in self.changes if each.address.resource.mode == "managed")
        callers = {each.slot for each in self.invocations if each.slot and not each.config.is_wholly_known}
        return callers | {each.slot for each in managed if not each.after.is_wholly_known}

    def settle_change(self, final: ResourceChange, *, is_needless: bool) -> None:
        self._changes[final.slot] = final
        self._final.add(final.slot)
        for each in [each for each in self.invocations if each.slot == final.slot] if is_needless else ():
            self.drop(each)

    def settle_invocation(self, final: PlannedInvocation) -> None:
        self._invocations[_key(final)] = final
        self._final.add(_key(final))

    def drop(self, invocation: PlannedInvocation) -> None:
        """It has turned out not to run."""
        self._invocations.pop(_key(invocation), None)
        self._final.add(_key(invocation))


def _key(subject: Subject) -> Hashable:
    if isinstance(subject, ResourceChange):
        return subject.slot
    return subject.address, subject.caller, subject.deposed, subject.occasion
