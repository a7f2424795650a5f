"""What an apply asks before it changes anything, if it is handed someone to ask."""

from __future__ import annotations

from typing import Protocol

from msgspec import Struct

from landform.plans.invocations import PlannedInvocation
from landform.plans.model import ResourceChange
from landform.state.model import Slot
from landform.values.value import Value


class Undecided(Struct):
    """What a guard cannot judge before it has seen final plans."""

    objects: set[Slot] = set()  # no delete makes way for one of these until it has
    # If the plan as a whole is undecided, those of `objects` that it needs next. All that can wait for them does.
    first: set[Slot] = set()


class Guard(Protocol):
    """A check refuses by raising `Error`. It may be made more than once."""

    @property
    def undecided(self) -> Undecided: ...

    def check_change(self, change: ResourceChange, after: Value, *, is_needless: bool) -> None:
        """`after` is the final plan of a create or an update. A needless update has turned out to change nothing."""

    def check_invocation(self, invocation: PlannedInvocation, config: Value | None) -> None:
        """`config` is None if its trigger's condition has turned out false."""

    def check_plan(self) -> None:
        """Just before each write and delete."""
