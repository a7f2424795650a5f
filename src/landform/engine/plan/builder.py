"""The plan builder: collects the refreshed state, the drift and the changes while a plan is made."""

from __future__ import annotations

from collections.abc import Collection, Mapping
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
from landform.engine.providers.client import ResourceClient
from landform.engine.providers.objects import to_stored
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, ResourceChange
from landform.plans.rules.actions import is_unchanged
from landform.provider import Reply
from landform.schema import ResourceSchema
from landform.state.model import Slot, Snapshot, StoredObject
from landform.values.marks import strip_marks
from landform.values.value import Value


class PlanBuilder:
    def __init__(self, state: Snapshot, origins: Mapping[InstanceAddress, InstanceAddress]) -> None:
        """`origins` gives the old address of each object that has moved."""
        self.state, self.origins = state, origins
        self.changes: list[ResourceChange] = []
        self.drift: list[ResourceChange] = []
        self.invocations: list[PlannedInvocation] = []
        self.schemas: dict[tuple[ProviderSource, Mode, str], ResourceSchema] = {}
        self.unread = 0
        self.unread_blocks: set[ConfigResource] = set()  # where -refresh=changed has left an object unread
        self.staying: Collection[Slot] = ()  # objects whose delete will be deferred, and so is not pending
        self._pending: dict[ConfigResource, dict[ModuleInstance, list[ResourceChange]]] = {}
        self._pending_at: dict[InstanceAddress, ResourceChange] = {}
        # A copy, since a resource's entry in the state takes the new provider with its first refreshed object.
        self._providers = {address: resource.provider for address, resource in state.resources.items()}

    def former_type(self, address: InstanceAddress) -> tuple[ProviderConfigAddress, str] | None:
        """The provider and the type that an object had, if it is moving from another type."""
        origin = self.origins.get(address)
        if origin is None or origin.resource.type == address.resource.type:
            return None
        return self._providers[address.whole], origin.resource.type

    def note_drift(self, client: ResourceClient, before: Value, after: Value) -> None:
        if client.slot.deposed:
            return
        if after.is_null:
            action = Action.DELETE
        elif not is_unchanged(strip_marks(before), strip_marks(after)):
            action = Action.UPDATE
        elif client.slot.address in self.origins:
            action = Action.NO_OP
        else:
            return
        self.drift.append(self.change(client, action, before, after))

    def keep(self, client: ResourceClient, current: Reply, like: StoredObject) -> None:
        """Puts the object in the refreshed state, or takes it out if it is gone."""
        stored = None if current.value.is_null else to_stored(client.schema, current.value, current, like)
        # The state that was read stays in memory, so an object that has not changed is shared with it.
        old = self.state.get(client.slot)
        self.put(client, old if stored == old else stored)

    def put(self, client: ResourceClient, stored: StoredObject | None) -> None:
        self._note_schema(client)
        self.state.put(client.slot, stored, self._provider_of(client))

    def _provider_of(self, client: ResourceClient) -> ProviderConfigAddress:
        """The client's provider, with the registry's host as the state already spells it."""
        wanted = client.provider_address
        found = self._providers.get(client.slot.address.whole) if self._providers and not wanted.source.host else None
        if found and found.source.identity == wanted.source.identity:
            return found if found.identity == wanted.identity else replace(wanted, source=found.source)
        return wanted

    def _note_schema(self, client: ResourceClient) -> None:
        resource = client.slot.address.resource
        self.schemas[client.provider_address.source.identity, resource.mode, resource.type] = client.schema

    def change(
        self, client: ResourceClient, action: Action, before: Value, after: Value, **details: Any
    ) -> ResourceChange:
        slot = client.slot
        return ResourceChange(
            address=slot.address,
            deposed=slot.deposed,
            action=action,
            before=before,
            after=after,
            provider=self._provider_of(client),
            provider_key=client.provider_key,
            moved_from=self.origins.get(slot.address),
            **details,
        )

    def add(self, client: ResourceClient, change: ResourceChange) -> None:
        self._note_schema(client)
        self.changes.append(change)
        if change.action is not Action.NO_OP and not (self.staying and change.slot in self.staying):
            self._pending.setdefault(change.address.config, {}).setdefault(change.address.module, []).append(change)
            if change.deposed is None:
                self._pending_at[change.address] = change

    def pending_at(self, address: InstanceAddress) -> ResourceChange | None:
        return self._pending_at.get(address)

    def pending(self, block: ConfigResource, seen_from: ModuleInstance) -> list[ResourceChange]:
        """The block's changes in this module instance or, if it is in another module, in one instance of that."""
        by_module = self._pending.get(block, {})
        if block.module == seen_from.path:
            return by_module.get(seen_from, [])
        return next(iter(by_module.values()), [])

    def pending_of(self, block: ConfigResource) -> list[ResourceChange]:
        """The block's changes in every instance of its module."""
        return [change for changes in self._pending.get(block, {}).values() for change in changes]

    def slots_by_block(self) -> dict[ConfigResource, list[Slot]]:
        found: dict[ConfigResource, list[Slot]] = {}
        for address, resource in self.state.resources.items():
            slots = [Slot(address.instance(key), deposed) for key, deposed in resource.objects]
            found.setdefault(address.config, []).extend(slots)
        return found
