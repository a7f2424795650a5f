"""The resource client: every call to a provider about one object.

Its callers deal in marked values. The client strips the marks for the wire, checks the answer against the protocol,
puts the marks back, and passes whatever the provider says through its call site, which masks secrets.
"""

from __future__ import annotations

from collections.abc import Awaitable
from functools import partial
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import BUILTIN_PROVIDER, InstanceKey, ProviderConfigAddress
from landform.diagnostics import ConfigError
from landform.engine.findings import NotYet
from landform.engine.providers.call_site import CallSite
from landform.engine.providers.objects import sensitive_paths, stored_secrets, to_stored, with_marks
from landform.engine.providers.pool import ProviderHandle
from landform.engine.providers.progress import Progress
from landform.events import Listener, Operation
from landform.plans.rules.blocks import with_empty_blocks, without_write_only
from landform.plans.rules.consistency import plan_faults
from landform.plans.rules.merge import proposed_state
from landform.provider import ChangeRequest, Reply, data_source_address
from landform.schema import ResourceSchema
from landform.state.model import Slot, StoredObject
from landform.values.marks import borrowed_like, strip_marks, unknown_as_null
from landform.values.types import STRING
from landform.values.value import ANY_MARKS, EPHEMERAL, NULL, Value

_EXCUSES: Final = {
    "resource_config_unknown": "cannot plan it with what is known so far",
    "provider_config_unknown": "does not know enough of its own configuration yet",
    "absent_prereq": "needs something that does not exist yet",
}


class ResourceClient(Struct, kw_only=True):
    slot: Slot
    schema: ResourceSchema
    provider: ProviderHandle
    provider_address: ProviderConfigAddress
    provider_key: InstanceKey
    site: CallSite
    emit: Listener
    meta: Value | None = None

    @property
    def type_name(self) -> str:
        return self.slot.address.resource.type

    @property
    def absent(self) -> Value:
        return self.schema.block.null

    def announce(self, operation: Operation, value: Value = NULL) -> Progress:
        return Progress(self.emit, self.site, self.slot, operation, value)

    def can_call_with(self, config: Value) -> bool:
        """Whether all that a read or an open needs is known."""
        return config.is_wholly_known and self.provider.config.is_wholly_known

    async def validate(self, config: Value) -> None:
        provider, mode = await self.provider.get(), self.slot.address.resource.mode
        await self.site.check(provider.validate(mode, self.type_name, self._for_wire(config)))

    async def upgrade(self, stored: StoredObject, origin: tuple[ProviderConfigAddress, str] | None = None) -> Reply:
        """`origin` is the provider and type that the object had, if it is moving from another type."""
        provider, block = await self.provider.get(), self.schema.block
        if origin:
            call = provider.move(self.type_name, origin[0].source, origin[1], stored)
        elif stored.schema_version > self.schema.version:
            detail = (
                f"The state has it in version {stored.schema_version} of its schema, and the installed provider knows "
                f"only version {self.schema.version}. Select a later provider."
            )
            raise ConfigError("Resource instance managed by newer provider version", detail, address=str(self.slot))
        else:
            call = provider.upgrade(self.type_name, stored)
        site = self.site.also_concealing(partial(stored_secrets, stored, block))
        reply = await site.answer(call)
        site.report(reply.diagnostics)
        self._require_object(reply, "the upgraded object")
        value = with_marks(block, without_write_only(block, reply.value), stored.sensitive_paths)
        return Reply(value, reply.private if origin else stored.private, reply.identity)

    async def refresh(self, prior: Reply) -> Reply:
        """The value is null if the object is gone."""
        provider, block = await self.provider.get(), self.schema.block
        with self.announce("refresh", prior.value) as progress:
            request = replace(prior, value=self._for_wire(prior.value))
            reply = await self._ask(provider.read(self.type_name, request, self.meta))
            if not reply.value.is_wholly_known:
                self.site.fault("Provider produced invalid object", ["the refreshed object holds an unknown"])
            value = without_write_only(block, with_empty_blocks(block, reply.value))
            progress.result = value = with_marks(block, value, sensitive_paths(prior.value))
        return Reply(value, reply.private, reply.identity)

    async def import_object(self, target: str | Value) -> Reply:
        at, address = self.site.range, str(self.slot)
        if not self.provider.config.is_wholly_known:
            detail = "To import, the provider's configuration must not depend on values known only after an apply."
            detail += " With -allow-deferral, the import waits until they are."
            raise ConfigError("Invalid provider configuration", detail, at=at, address=address)
        provider = await self.provider.get()
        with self.announce("import", Value(STRING, target) if isinstance(target, str) else NULL):
            found = await self._ask(provider.import_object(self.type_name, target))
        if not found.value.is_null:
            found = await self.refresh(replace(found, value=with_marks(self.schema.block, found.value, ())))
        if found.value.is_null:
            detail = "The provider found no such object. Check the id, and the provider's region or endpoint."
            raise ConfigError("Cannot import non-existent remote object", detail, at=at, address=address)
        return found

    async def plan(self, prior: Reply, config: Value) -> Reply:
        """The planned object comes back unmarked."""
        provider, block = await self.provider.get(), self.schema.block
        before, config = self._for_wire(prior.value), self._for_wire(config)
        proposed = proposed_state(block, before, config)
        request = ChangeRequest(self.type_name, before, proposed, config, prior.private, prior.identity, self.meta)
        reply = await self._ask(provider.plan(request))
        if not reply.legacy_types:
            self.site.fault("Provider produced invalid plan", plan_faults(block, before, config, reply.value))
            return reply
        if reply.value.is_null or not reply.value.is_known:
            self.site.fault("Provider produced invalid plan", ["no object is planned"])
        return replace(reply, value=without_write_only(block, reply.value))

    async def plan_delete(self, prior: Reply) -> bytes:
        """Gives the provider its chance to object. Returns the private data for the delete."""
        provider, absent = await self.provider.get(), self.absent
        if not (await provider.schema()).plans_destroy:
            return prior.private
        before = self._for_wire(prior.value)
        request = ChangeRequest(self.type_name, before, absent, absent, prior.private, prior.identity, self.meta)
        reply = await self._ask(provider.plan(request))
        if not reply.value.is_null:
            self.site.fault("Provider produced invalid plan", ["an object is planned for a delete"])
        return reply.private

    async def apply(self, prior: Value, planned: Reply, config: Value) -> Reply:
        """The reply is unmarked, and its diagnostics are left to the caller: a failed call can return an object."""
        before, after, config = self._for_wire(prior), self._for_wire(planned.value), self._for_wire(config)
        request = ChangeRequest(self.type_name, before, after, config, planned.private, planned.identity, self.meta)
        return await self.site.answer((await self.provider.get()).apply(request))

    async def read_data(self, config: Value) -> tuple[Value, StoredObject]:
        await self.validate(config)
        provider = await self.provider.get()
        data_source_address.set(self.slot.address)
        with self.announce("read") as progress:
            reply = await self._ask(provider.read_data(self.type_name, strip_marks(config), self.meta))
            if self.provider_address.source != BUILTIN_PROVIDER:  # which may answer with another stack's plan
                self._require_object(reply, "what was read")
            value = borrowed_like(with_marks(self.schema.block, reply.value, sensitive_paths(config)), config)
            progress.result, known = value, unknown_as_null(value)
        return value, to_stored(self.schema, known, Reply(known), StoredObject(provider_key=self.provider_key))

    async def open(self, config: Value) -> Reply:
        """Opens an ephemeral resource. `opened_value` checks the reply, once the caller is sure to close it."""
        await self.validate(config)
        provider = await self.provider.get()
        with self.announce("open"):
            return await self._ask(provider.open_ephemeral(self.type_name, strip_marks(config)))

    def opened_value(self, reply: Reply, config: Value) -> Value:
        self._require_object(reply, "the opened object")
        value = with_marks(self.schema.block, reply.value, sensitive_paths(config)).marked(EPHEMERAL)
        self.site.conceal(value)
        return value

    async def renew(self, private: bytes) -> Reply:
        with self.announce("renew"):
            return await self._ask((await self.provider.get()).renew_ephemeral(self.type_name, private))

    async def close(self, private: bytes) -> None:
        with self.announce("close"):
            await self.site.check((await self.provider.get()).close_ephemeral(self.type_name, private))

    def _for_wire(self, value: Value) -> Value:
        if not value.flags & ANY_MARKS and not self.schema.block.has_sensitive:
            return value
        self.site.conceal(value, self.schema.block)
        return strip_marks(value)

    async def _ask(self, call: Awaitable[Reply]) -> Reply:
        """Makes a call whose failure leaves nothing to save."""
        reply = await self.site.answer(call)
        if reply.diagnostics:
            self.site.conceal(reply.value, self.schema.block)
            self.site.report(reply.diagnostics)
        if reply.deferred:
            cause = f"its provider {_EXCUSES.get(reply.deferred, 'has put off its answer')}"
            raise NotYet(
                "Provider deferred changes", f"For {self.slot}, {cause}.", reply.deferred, cause, self.site.range
            )
        return reply

    def _require_object(self, reply: Reply, what: str) -> None:
        if reply.value.is_null or not reply.value.is_wholly_known:
            self.site.fault("Provider produced invalid object", [f"{what} is null, or holds an unknown"])
