"""What an apply asks before it changes anything, if it is handed someone to ask."""

from __future__ import annotations

from collections.abc import Collection
from typing import Protocol

from landform.plans.invocations import PlannedInvocation
from landform.plans.model import ResourceChange
from landform.state.model import Slot
from landform.values.value import Value


class Guard(Protocol):
    """A check refuses by raising `Error`. It may be made more than once."""

    @property
    def undecided(self) -> Collection[Slot]:
        """The objects that it cannot judge before their final plans. No delete makes way for one until it has."""

    def check_change(self, change: ResourceChange, after: Value) -> None:
        """`after` is the final plan of a create or an update."""

    def check_invocation(self, invocation: PlannedInvocation, config: Value) -> None: ...
