"""What a plan has found so far: the refreshed state, the drift and the changes."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from landform.addresses import (
    ConfigResource,
    InstanceAddress,
    Mode,
    ModuleInstance,
    ProviderConfigAddress,
    ProviderSource,
)
from landform.engine.providers.client import Subject
from landform.engine.providers.objects import to_stored
from landform.plans.model import Action, ResourceChange
from landform.plans.rules.actions import is_unchanged
from landform.provider import Reply
from landform.schema import ResourceSchema
from landform.state.model import Slot, Snapshot, StoredObject
from landform.values.marks import strip_marks
from landform.values.value import Value


class Ledger:
    def __init__(self, state: Snapshot, origins: Mapping[InstanceAddress, InstanceAddress], *, refresh: bool) -> None:
        self.state, self.origins, self._refresh = state, origins, refresh
        self.changes: list[ResourceChange] = []
        self.drift: list[ResourceChange] = []
        self.schemas: dict[tuple[ProviderSource, Mode, str], ResourceSchema] = {}
        self._pending: dict[ConfigResource, dict[ModuleInstance, list[ResourceChange]]] = {}
        self._pending_at: dict[InstanceAddress, ResourceChange] = {}
        # As found, since the state's own entry changes with its first object.
        self._providers = {address: resource.provider for address, resource in state.resources.items()}

    async def load(self, subject: Subject, stored: StoredObject, *, refresh: bool = True) -> Reply:
        """Upgrades and refreshes a stored object, and notes how it has drifted. The value is null if it is gone."""
        address = subject.slot.address
        origin = self.origins.get(address)
        retyped = origin and origin.resource.type != address.resource.type
        known = await subject.upgrade(
            stored, (self._providers[address.whole], origin.resource.type) if origin and retyped else None
        )
        current = await subject.refresh(known) if self._refresh and refresh else known
        if subject.slot.deposed is None:
            self._note_drift(subject, known.value, current.value)
        return current

    def _note_drift(self, subject: Subject, before: Value, after: Value) -> None:
        if after.is_null:
            action = Action.DELETE
        elif not is_unchanged(strip_marks(before), strip_marks(after)):
            action = Action.UPDATE
        elif subject.slot.address in self.origins:
            action = Action.NO_OP
        else:
            return
        self.drift.append(self.change(subject, action, before, after))

    def keep(self, subject: Subject, current: Reply, like: StoredObject) -> None:
        """Puts the object in the refreshed state, or takes it out if it is gone."""
        stored = None if current.value.is_null else to_stored(subject.schema, current.value, current, like)
        self.put(subject, stored)

    def put(self, subject: Subject, stored: StoredObject | None) -> None:
        self.note_schema(subject)
        self.state.put(subject.slot, stored, self.spelled(subject))

    def spelled(self, subject: Subject) -> ProviderConfigAddress:
        """The subject's provider, with the registry's host as the state already spells it."""
        found, wanted = self._providers.get(subject.slot.address.whole), subject.provider_address
        if found and not wanted.source.host and found.source.identity == wanted.source.identity:
            return found if found.identity == wanted.identity else replace(wanted, source=found.source)
        return wanted

    def note_schema(self, subject: Subject) -> None:
        resource = subject.slot.address.resource
        self.schemas[subject.provider_address.source.identity, resource.mode, resource.type] = subject.schema

    def change(self, subject: Subject, action: Action, before: Value, after: Value, **details: Any) -> ResourceChange:
        slot = subject.slot
        return ResourceChange(
            address=slot.address,
            deposed=slot.deposed,
            action=action,
            before=before,
            after=after,
            provider=self.spelled(subject),
            provider_key=subject.provider_key,
            moved_from=self.origins.get(slot.address),
            **details,
        )

    def add(self, subject: Subject, change: ResourceChange) -> None:
        self.note_schema(subject)
        self.changes.append(change)
        if change.action is not Action.NO_OP:
            self._pending.setdefault(change.address.config, {}).setdefault(change.address.module, []).append(change)
            if change.deposed is None:
                self._pending_at[change.address] = change

    def pending_at(self, address: InstanceAddress) -> ResourceChange | None:
        return self._pending_at.get(address)

    def pending(self, block: ConfigResource, seen_from: ModuleInstance) -> list[ResourceChange]:
        """Some of the block's changes, if it has any that matter here: instances of one module are independent."""
        by_module = self._pending.get(block, {})
        if block.module == seen_from.path:
            return by_module.get(seen_from, [])
        return next(iter(by_module.values()), [])

    def slots_by_block(self) -> dict[ConfigResource, list[Slot]]:
        found: dict[ConfigResource, list[Slot]] = {}
        for address, resource in self.state.resources.items():
            slots = [Slot(address.instance(key), deposed) for key, deposed in resource.objects]
            found.setdefault(address.config, []).extend(slots)
        return found
