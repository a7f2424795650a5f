"""One object and the provider that manages it: the calls that need no configuration block."""

from __future__ import annotations

import time
from collections.abc import Awaitable

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import InstanceKey, ProviderConfigAddress
from landform.diagnostics import ConfigError, Error
from landform.engine.findings import Place
from landform.engine.providers.objects import sensitive_paths, shown_id, with_marks
from landform.engine.providers.pool import ProviderHandle
from landform.events import Listener, Operation, OperationFinished, OperationStarted
from landform.plans.rules.blocks import with_empty_blocks, without_write_only
from landform.provider import ChangeRequest, Reply
from landform.schema import ResourceSchema
from landform.state.model import Slot, StoredObject
from landform.values.marks import strip_marks
from landform.values.types import STRING
from landform.values.value import NULL, Value, null


class Subject(Struct, kw_only=True):
    """The values in the replies that its methods take and give have their marks."""

    slot: Slot
    schema: ResourceSchema
    provider: ProviderHandle
    provider_address: ProviderConfigAddress
    provider_key: InstanceKey
    place: Place
    emit: Listener
    meta: Value | None = None

    @property
    def type_name(self) -> str:
        return self.slot.address.resource.type

    @property
    def absent(self) -> Value:
        return null(self.schema.block.type)

    async def ask(self, call: Awaitable[Reply], *secrets: Value) -> Reply:
        """Makes a call whose failure leaves nothing to save."""
        try:
            reply = await call
        except Error as error:
            raise Error(self.place.locate(each, *secrets) for each in error.diagnostics) from error
        self.place.check(reply.diagnostics, *secrets)
        return reply

    def announce(self, operation: Operation, value: Value = NULL) -> Progress:
        return Progress(self.emit, self.slot, operation, value)

    async def upgrade(self, stored: StoredObject, origin: tuple[ProviderConfigAddress, str] | None = None) -> Reply:
        """`origin` is the provider and type that the object had, if it is moving from another type."""
        provider = await self.provider.get()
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
        reply = await self.ask(call)
        if reply.value.is_null or not reply.value.is_wholly_known:
            self.place.fault("Provider produced invalid object", ["the upgraded object is null, or holds an unknown"])
        value = with_marks(
            self.schema.block, without_write_only(self.schema.block, reply.value), stored.sensitive_paths
        )
        return Reply(value, reply.private if origin else stored.private, reply.identity)

    async def refresh(self, prior: Reply) -> Reply:
        """The value is null if the object is gone."""
        provider, block = await self.provider.get(), self.schema.block
        with self.announce("refresh", prior.value) as progress:
            request = replace(prior, value=strip_marks(prior.value))
            reply = await self.ask(provider.read(self.type_name, request, self.meta), prior.value)
            if not reply.value.is_wholly_known:
                self.place.fault("Provider produced invalid object", ["the refreshed object holds an unknown"])
            value = without_write_only(block, with_empty_blocks(block, reply.value))
            progress.result = value = with_marks(block, value, sensitive_paths(prior.value))
        return Reply(value, reply.private, reply.identity)

    async def import_object(self, target: str | Value) -> Reply:
        if not self.provider.config.is_wholly_known:
            detail = "To import, the provider's configuration must not depend on values known only after an apply."
            raise ConfigError("Invalid provider configuration", detail, at=self.place.range, address=str(self.slot))
        provider = await self.provider.get()
        with self.announce("import", Value(STRING, target) if isinstance(target, str) else NULL):
            found = await self.ask(provider.import_object(self.type_name, target))
        if not found.value.is_null:
            found = await self.refresh(replace(found, value=with_marks(self.schema.block, found.value, ())))
        if found.value.is_null:
            detail = "The provider found no such object. Check the id, and the provider's region or endpoint."
            raise ConfigError(
                "Cannot import non-existent remote object", detail, at=self.place.range, address=str(self.slot)
            )
        return found

    async def plan_delete(self, prior: Reply) -> bytes:
        """Gives the provider its chance to object. Returns the private data for the delete."""
        provider = await self.provider.get()
        if not (await provider.schema()).plans_destroy:
            return prior.private
        request = ChangeRequest(
            self.type_name, strip_marks(prior.value), self.absent, self.absent, prior.private, prior.identity, self.meta
        )
        reply = await self.ask(provider.plan(request), prior.value)
        if not reply.value.is_null:
            self.place.fault("Provider produced invalid plan", ["an object is planned for a delete"])
        return reply.private


class Progress:
    """Reports the start and the end of an operation."""

    __slots__ = ("_address", "_began", "_deposed", "_emit", "_operation", "result")

    def __init__(self, emit: Listener, slot: Slot, operation: Operation, value: Value) -> None:
        self._emit, self._address, self._deposed, self._operation = emit, str(slot.address), slot.deposed, operation
        self.result = value
        self._began = time.monotonic()

    def __enter__(self) -> Progress:
        self._emit(OperationStarted(self._address, self._operation, shown_id(self.result), self._deposed))
        return self

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        seconds, shown = time.monotonic() - self._began, shown_id(self.result)
        self._emit(
            OperationFinished(self._address, self._operation, seconds, shown, self._deposed, failure is not None)
        )
