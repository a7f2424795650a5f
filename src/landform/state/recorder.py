"""How an apply makes its work durable."""

from __future__ import annotations

from typing import Literal, Protocol

from msgspec import Struct

from landform.addresses import ProviderConfigAddress
from landform.state.model import Slot, Snapshot, StoredObject


class Intent(Struct, frozen=True, gc=False):
    slot: Slot
    verb: Literal["create", "update", "delete"]


class Update(Struct, frozen=True, gc=False):
    slot: Slot
    stored: StoredObject | None
    provider: ProviderConfigAddress


class Recorder(Protocol):
    """Owns the state during an apply. The engine sets its outputs and checks directly; objects go through `record`."""

    state: Snapshot

    async def intend(self, intent: Intent) -> None:
        """Returns once the intent and all that was recorded before it are durable. Raises `Error` otherwise."""

    def record(self, *updates: Update, settles: Intent | None = None) -> None:
        """Changes `state`, and logs the updates as one journal entry.

        It never raises, since the work is already done: a failure to write surfaces in the next `intend`.
        """
