"""A provider plugin behind the engine's `Provider` interface."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Final, TypeVar

from msgspec.structs import replace

from landform.addresses import Mode, ProviderSource
from landform.context import Context
from landform.diagnostics import Diagnostic, Error, ProviderError
from landform.plans.model import DeferralReason
from landform.plugins import messages as pb
from landform.plugins import methods
from landform.plugins.endpoint import Endpoint
from landform.plugins.process import PluginProcess
from landform.plugins.stub import Stub
from landform.plugins.wire import parameter_types, read_diagnostics, read_path, read_value, write_value
from landform.provider import ChangeRequest, Diagnostics, Reply
from landform.schema import ProviderSchema, ResourceSchema
from landform.state.model import Identity, StoredObject
from landform.values.json_codec import decode_json, encode_json
from landform.values.paths import ConversionError
from landform.values.types import Type
from landform.values.value import NULL, Value, null
from landform.version import TERRAFORM_VERSION

_VALIDATORS: Final = {
    "managed": methods.VALIDATE_RESOURCE,
    "data": methods.VALIDATE_DATA,
    "ephemeral": methods.VALIDATE_EPHEMERAL,
    "action": methods.VALIDATE_ACTION,
}
_REASONS: Final[dict[int, DeferralReason]] = {
    1: "resource_config_unknown",
    2: "provider_config_unknown",
    3: "absent_prereq",
}

_ObjectReply = pb.Moved | pb.Refreshed | pb.Planned | pb.Applied | pb.ImportedObject
_DeferrableReply = pb.Refreshed | pb.Planned | pb.Imported | pb.Data | pb.Opened | pb.ActionPlanned
ChangeT = TypeVar("ChangeT", pb.Plan, pb.Apply)


class PluginProvider:
    """Runs an executable, or attaches to a plugin that someone else has started at an endpoint."""

    def __init__(
        self,
        executable: Path | Endpoint,
        source: ProviderSource,
        context: Context,
        started: PluginProcess | None = None,
    ) -> None:
        """It takes over a process of the executable that is already `started`."""
        self._stub = Stub(executable, source, context, started)
        self._name = source.short
        self._may_defer = False

    def offer_deferral(self) -> None:
        self._may_defer = True

    async def schema(self) -> ProviderSchema:
        return self._stub.schema or await self._stub.load_schema()

    async def validate_config(self, config: Value) -> Diagnostics:
        return read_diagnostics(await self._stub.validate_provider(config))

    async def configure(self, config: Value) -> Diagnostics:
        encoded = write_value(config, (await self.schema()).config.type)
        request = pb.Configure(engine_version=TERRAFORM_VERSION, config=encoded, abilities=self._offer())
        return read_diagnostics((await self._stub.call(methods.CONFIGURE, request)).diagnostics)

    async def validate(self, mode: Mode, type_name: str, config: Value) -> Diagnostics:
        schema = await self._resource(type_name, mode)
        request = pb.Config(type_name=type_name, config=write_value(config, schema.block.type), abilities=_abilities())
        return read_diagnostics((await self._stub.call(_VALIDATORS[mode], request)).diagnostics)

    async def upgrade(self, type_name: str, stored: StoredObject) -> Reply:
        schema = await self._resource(type_name)
        request = pb.Upgrade(type_name=type_name, version=stored.schema_version, raw=_raw_state(stored))
        reply = await self._stub.call(methods.UPGRADE, request)
        diagnostics = read_diagnostics(reply.diagnostics)
        if _failed(diagnostics) and stored.flat_attributes is not None:
            # Only plugins on the legacy SDK still read the flat form.
            from landform.state.flatmap import decode_flat

            attributes = encode_json(decode_flat(stored.flat_attributes, schema.block), schema.block.type)
            return await self.upgrade(type_name, replace(stored, attributes=attributes, flat_attributes=None))
        identity = await self._upgrade_identity(type_name, schema, stored.identity, diagnostics)
        return Reply(self._value(reply.value, schema.block.type), stored.private, identity, diagnostics)

    async def move(self, type_name: str, source: ProviderSource, source_type: str, stored: StoredObject) -> Reply:
        identity = stored.identity
        request = pb.Move(
            type_name=type_name,
            source_provider=str(source),
            source_type=source_type,
            version=stored.schema_version,
            raw=_raw_state(stored),
            private=stored.private,
            raw_identity=pb.RawState(json=identity.json) if identity else None,
            identity_version=identity.version if identity else None,
        )
        schema = await self._resource(type_name)
        reply = await self._stub.call(methods.MOVE, request)
        return self._object(reply, schema, read_diagnostics(reply.diagnostics))

    async def read(self, type_name: str, prior: Reply, meta: Value | None = None) -> Reply:
        schema = await self._resource(type_name)
        request = pb.Read(
            type_name=type_name,
            prior=write_value(prior.value, schema.block.type),
            private=prior.private,
            identity=_write_identity(prior.identity, schema),
            meta=self._meta(meta),
            abilities=self._offer(),
        )
        reply = await self._stub.call(methods.READ, request)
        return self._deferred(reply) or self._object(reply, schema, self._undeferred(reply))

    async def plan(self, request: ChangeRequest) -> Reply:
        schema = await self._resource(request.type_name)
        message = self._change(pb.Plan, request, schema, abilities=self._offer())
        reply = await self._stub.call(methods.PLAN, message)
        paths = [read_path(path) for path in reply.requires_replace]
        planned = self._deferred(reply) or self._object(reply, schema, self._undeferred(reply))
        return replace(planned, requires_replace=paths, legacy_types=reply.legacy_types)

    async def apply(self, request: ChangeRequest) -> Reply:
        schema = await self._resource(request.type_name)
        reply = await self._stub.call(methods.APPLY, self._change(pb.Apply, request, schema))
        applied = self._object(reply, schema, read_diagnostics(reply.diagnostics))
        return replace(applied, legacy_types=reply.legacy_types)

    async def import_object(self, type_name: str, target: str | Value) -> Reply:
        schema = await self._resource(type_name)
        if isinstance(target, str):
            request = pb.Import(type_name=type_name, id=target, abilities=self._offer())
        elif schema.identity:
            identity = pb.Identity(data=write_value(target, schema.identity.type))
            request = pb.Import(type_name=type_name, identity=identity, abilities=self._offer())
        else:
            raise ProviderError("Import by identity is not supported", f"{type_name} has no identity. Give an id.")
        reply = await self._stub.call(methods.IMPORT, request)
        if deferred := self._deferred(reply):
            return deferred
        diagnostics = self._undeferred(reply)
        # Some legacy importers add related objects of other types, for which the user has named no address.
        found = [each for each in reply.objects if each.type_name in (type_name, "")]
        if len(found) > 1:
            detail = f"{self._name} found {len(found)} objects of type {type_name}, and an address holds only one."
            raise ProviderError("Multiple import states not supported", detail)
        return (
            self._object(found[0], schema, diagnostics)
            if found
            else Reply(null(schema.block.type), diagnostics=diagnostics)
        )

    async def read_data(self, type_name: str, config: Value, meta: Value | None = None) -> Reply:
        of = (await self._resource(type_name, "data")).block.type
        request = pb.ReadData(
            type_name=type_name, config=write_value(config, of), meta=self._meta(meta), abilities=self._offer()
        )
        reply = await self._stub.call(methods.READ_DATA, request)
        return self._deferred(reply) or Reply(self._value(reply.value, of), diagnostics=self._undeferred(reply))

    async def open_ephemeral(self, type_name: str, config: Value) -> Reply:
        of = (await self._resource(type_name, "ephemeral")).block.type
        request = pb.Config(type_name=type_name, config=write_value(config, of), abilities=self._offer())
        reply = await self._stub.call(methods.OPEN_EPHEMERAL, request)
        if deferred := self._deferred(reply):
            return deferred
        value = self._value(reply.value, of)
        return Reply(value, reply.private, diagnostics=self._undeferred(reply), renew_at=_renew_at(reply))

    async def renew_ephemeral(self, type_name: str, private: bytes) -> Reply:
        reply = await self._stub.call(methods.RENEW_EPHEMERAL, pb.Lease(type_name=type_name, private=private))
        return Reply(NULL, reply.private, diagnostics=read_diagnostics(reply.diagnostics), renew_at=_renew_at(reply))

    async def close_ephemeral(self, type_name: str, private: bytes) -> Diagnostics:
        reply = await self._stub.call(methods.CLOSE_EPHEMERAL, pb.Lease(type_name=type_name, private=private))
        return read_diagnostics(reply.diagnostics)

    async def plan_action(self, type_name: str, config: Value) -> Diagnostics:
        return self._undeferred(await self._stub.call(methods.PLAN_ACTION, await self._action(type_name, config)))

    async def invoke_action(self, type_name: str, config: Value, progress: Callable[[str], None]) -> Diagnostics:
        verdicts: list[pb.Verdict] = []
        async for event in self._stub.stream(methods.INVOKE_ACTION, await self._action(type_name, config)):
            if event.HasField("completed"):
                verdicts.append(event.completed)
            elif event.HasField("progress"):
                progress(event.progress.text)
        if not verdicts:
            detail = f"{self._name} did not say how {type_name} ended. It may have done some or all of its work."
            raise ProviderError("Provider returned invalid response", detail)
        return read_diagnostics(each for verdict in verdicts for each in verdict.diagnostics)

    def call_function(self, name: str, arguments: Sequence[Value]) -> Value:
        assert self._stub.schema
        function = self._stub.schema.functions[name]
        types = parameter_types(function, len(arguments))
        encoded = [write_value(argument, of) for argument, of in zip(arguments, types, strict=True)]
        reply = self._stub.call_blocking(methods.CALL_FUNCTION, pb.Call(name=name, arguments=encoded))
        if reply.HasField("failure"):
            raise ProviderError("Error in function call", reply.failure.text)
        return self._value(reply.value, function.returns)

    async def stop(self) -> None:
        if self._stub.link.is_connected:
            with suppress(Error):  # A plugin that is gone has stopped, and its calls in flight report why.
                await self._stub.link.call(methods.STOP, b"")

    async def close(self) -> None:
        await self._stub.link.close()

    async def _resource(self, type_name: str, mode: Mode = "managed") -> ResourceSchema:
        try:
            return (await self.schema()).of_mode(mode)[type_name]
        except KeyError:
            raise ProviderError("Invalid resource type", f'{self._name} has no type "{type_name}".') from None

    async def _action(self, type_name: str, config: Value) -> pb.Config:
        of = (await self._resource(type_name, "action")).block.type
        return pb.Config(type_name=type_name, config=write_value(config, of), abilities=_abilities())

    async def _upgrade_identity(
        self, type_name: str, schema: ResourceSchema, stored: Identity | None, diagnostics: list[Diagnostic]
    ) -> Identity | None:
        if stored is None or schema.identity is None or stored.version == schema.identity_version:
            return stored
        if stored.version > schema.identity_version:
            detail = f"A newer release of {self._name} stored this object's identity. Upgrade the provider."
            raise ProviderError("Resource instance managed by newer provider version", detail)
        request = pb.Upgrade(type_name=type_name, version=stored.version, raw=pb.RawState(json=stored.json))
        reply = await self._stub.call(methods.UPGRADE_IDENTITY, request)
        diagnostics += read_diagnostics(reply.diagnostics)
        return self._identity(reply.identity, schema)

    def _change(self, message: type[ChangeT], request: ChangeRequest, schema: ResourceSchema, **more: Any) -> ChangeT:
        of = schema.block.type
        return message(
            type_name=request.type_name,
            prior=write_value(request.prior, of),
            new=write_value(request.new, of),
            config=write_value(request.config, of),
            private=request.private,
            identity=_write_identity(request.identity, schema),
            meta=self._meta(request.meta),
            **more,
        )

    def _meta(self, meta: Value | None) -> pb.Dynamic | None:
        """A plugin that has a schema for `provider_meta` expects a value, if only a null."""
        block = self._stub.schema.meta if self._stub.schema else None
        return write_value(null(block.type) if meta is None else meta, block.type) if block else None

    def _object(self, reply: _ObjectReply, schema: ResourceSchema, diagnostics: Diagnostics) -> Reply:
        value = self._value(reply.value, schema.block.type)
        return Reply(value, reply.private, self._identity(reply.identity, schema), diagnostics)

    def _identity(self, message: pb.Identity, schema: ResourceSchema) -> Identity | None:
        if schema.identity is None:
            return None
        value = self._value(message.data, schema.identity.type)
        if value.is_null or not value.is_wholly_known:
            return None
        return Identity(schema.identity_version, encode_json(value, schema.identity.type))

    def _value(self, message: pb.Dynamic, of: Type) -> Value:
        try:
            return read_value(message, of)
        except ConversionError as error:
            detail = f"{self._name} returned a value that does not fit its own schema: {error}"
            raise ProviderError("Provider produced invalid object", detail) from error

    def _offer(self) -> pb.Abilities:
        return pb.Abilities(write_only=True, deferral=self._may_defer)

    def _deferred(self, reply: _DeferrableReply) -> Reply | None:
        if not (self._may_defer and reply.HasField("deferred")):
            return None
        reason = _REASONS.get(reply.deferred.reason, "unknown")
        return Reply(NULL, diagnostics=read_diagnostics(reply.diagnostics), deferred=reason)

    def _undeferred(self, reply: _DeferrableReply) -> Diagnostics:
        if reply.HasField("deferred"):
            detail = f"{self._name} put off its answer, though landform had not offered to wait for a later run."
            raise ProviderError("Provider deferred changes", detail)
        return read_diagnostics(reply.diagnostics)


def _abilities() -> pb.Abilities:
    return pb.Abilities(write_only=True)


def _failed(diagnostics: Diagnostics) -> bool:
    return any(diagnostic.is_error for diagnostic in diagnostics)


def _raw_state(stored: StoredObject) -> pb.RawState:
    if stored.flat_attributes is None:
        return pb.RawState(json=stored.attributes)
    return pb.RawState(flatmap=[pb.Pair(key=key, value=value) for key, value in stored.flat_attributes.items()])


def _write_identity(identity: Identity | None, schema: ResourceSchema) -> pb.Identity | None:
    if identity is None or schema.identity is None:
        return None
    of = schema.identity.type
    try:
        return pb.Identity(data=write_value(decode_json(identity.json, of), of))
    except ConversionError as error:
        detail = f"The stored identity does not fit the provider's schema: {error}"
        raise ProviderError("Invalid resource identity", detail) from error


def _renew_at(reply: pb.Opened | pb.Renewed) -> float | None:
    return reply.renew_at.seconds + reply.renew_at.nanos / 1e9 if reply.HasField("renew_at") else None
