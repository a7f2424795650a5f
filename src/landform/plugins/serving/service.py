"""Answers the methods of protocol 6 from a `Provider`."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import partial
from typing import Any, Protocol, cast

from landform.addresses import Mode
from landform.addresses.parse import parse_provider_source
from landform.diagnostics import Error
from landform.loops import in_turn
from landform.plugins import messages as pb
from landform.plugins import methods
from landform.plugins.methods import Method, RequestT, VerdictT
from landform.plugins.serving.schemas import write_functions, write_identity_schemas, write_schemas
from landform.plugins.wire import parameter_types, read_value, write_diagnostics, write_path, write_value
from landform.provider import ActionProvider, ChangeRequest, Diagnostics, Provider, Reply
from landform.state.model import Identity, StoredObject
from landform.values.json_codec import decode_json
from landform.values.types import Type

Route = tuple[Method[Any, Any], Callable[[Any], Awaitable[Any]]]


class _Served(ActionProvider, Protocol):
    """An engine asks for these only if the schema has actions, or identities."""

    async def upgrade_identity(self, type_name: str, stored: Identity) -> Reply: ...


class Service:
    def __init__(self, make_provider: Callable[[], Provider]) -> None:
        self._make_provider = make_provider
        self._made: Provider | None = None

    def routes(self) -> list[Route]:
        return [
            _reporting(methods.GET_SCHEMA, self._schemas),
            _reporting(methods.GET_IDENTITY_SCHEMAS, self._identity_schemas),
            _reporting(methods.GET_FUNCTIONS, self._functions),
            _reporting(methods.VALIDATE_PROVIDER, self._validate_config),
            _reporting(methods.CONFIGURE, self._configure),
            _reporting(methods.VALIDATE_RESOURCE, partial(self._validate, "managed")),
            _reporting(methods.VALIDATE_DATA, partial(self._validate, "data")),
            _reporting(methods.VALIDATE_EPHEMERAL, partial(self._validate, "ephemeral")),
            _reporting(methods.VALIDATE_ACTION, partial(self._validate, "action")),
            _reporting(methods.UPGRADE, self._upgrade),
            _reporting(methods.UPGRADE_IDENTITY, self._upgrade_identity),
            _reporting(methods.MOVE, self._move),
            _reporting(methods.READ, self._read),
            _reporting(methods.PLAN, self._plan),
            _reporting(methods.APPLY, self._apply),
            _reporting(methods.IMPORT, self._import),
            _reporting(methods.READ_DATA, self._read_data),
            _reporting(methods.OPEN_EPHEMERAL, self._open),
            _reporting(methods.RENEW_EPHEMERAL, self._renew),
            _reporting(methods.CLOSE_EPHEMERAL, self._close_ephemeral),
            _reporting(methods.PLAN_ACTION, self._plan_action),
            (methods.CALL_FUNCTION, self._call_function),
            (methods.STOP, self._stop),
        ]

    async def invoke_action(self, request: pb.Config) -> AsyncGenerator[pb.ActionEvent, None]:
        """The one method that answers with a stream."""
        messages: asyncio.Queue[str | None] = asyncio.Queue()

        async def invoke() -> Diagnostics:
            try:
                config = read_value(request.config, await self._type(request.type_name, "action"))
                return await self._provider.invoke_action(request.type_name, config, messages.put_nowait)
            except Error as error:
                return error.diagnostics
            finally:
                messages.put_nowait(None)

        invoking = asyncio.create_task(invoke())
        try:
            while (text := await messages.get()) is not None:
                yield pb.ActionEvent(progress=pb.ActionProgress(text=text))
            yield pb.ActionEvent(completed=pb.Verdict(diagnostics=write_diagnostics(await invoking)))
        finally:
            invoking.cancel()

    async def close(self) -> None:
        if self._made:
            await self._made.close()

    @property
    def _provider(self) -> _Served:
        """Made in a call, so that a failure to load it reaches the user as a diagnostic and not as a dead plugin."""
        self._made = self._made or self._make_provider()
        return cast(_Served, self._made)

    async def _type(self, type_name: str, mode: Mode = "managed") -> Type:
        return (await self._provider.schema()).of_mode(mode)[type_name].block.type

    async def _identity_type(self, type_name: str) -> Type | None:
        block = (await self._provider.schema()).resources[type_name].identity
        return block.type if block else None

    async def _identity(self, type_name: str, reply: Reply) -> pb.Identity | None:
        if reply.identity is None or (of := await self._identity_type(type_name)) is None:
            return None
        return pb.Identity(data=write_value(decode_json(reply.identity.json, of), of))

    async def _schemas(self, request: pb.Empty) -> pb.Schemas:
        return write_schemas(await self._provider.schema())

    async def _identity_schemas(self, request: pb.Empty) -> pb.IdentitySchemas:
        return write_identity_schemas(await self._provider.schema())

    async def _functions(self, request: pb.Empty) -> pb.Functions:
        return pb.Functions(functions=write_functions((await self._provider.schema()).functions))

    async def _validate_config(self, request: pb.ValidateProvider) -> pb.ProviderVerdict:
        config = read_value(request.config, (await self._provider.schema()).config.type)
        return pb.ProviderVerdict(diagnostics=write_diagnostics(await self._provider.validate_config(config)))

    async def _configure(self, request: pb.Configure) -> pb.Verdict:
        config = read_value(request.config, (await self._provider.schema()).config.type)
        return pb.Verdict(diagnostics=write_diagnostics(await self._provider.configure(config)))

    async def _validate(self, mode: Mode, request: pb.Config) -> pb.Verdict:
        config = read_value(request.config, await self._type(request.type_name, mode))
        return pb.Verdict(diagnostics=write_diagnostics(await self._provider.validate(mode, request.type_name, config)))

    async def _upgrade(self, request: pb.Upgrade) -> pb.Upgraded:
        of = await self._type(request.type_name)
        reply = await self._provider.upgrade(request.type_name, _stored(request))
        return pb.Upgraded(value=write_value(reply.value, of), diagnostics=write_diagnostics(reply.diagnostics))

    async def _upgrade_identity(self, request: pb.Upgrade) -> pb.UpgradedIdentity:
        reply = await self._provider.upgrade_identity(request.type_name, Identity(request.version, request.raw.json))
        identity = await self._identity(request.type_name, reply)
        return pb.UpgradedIdentity(identity=identity, diagnostics=write_diagnostics(reply.diagnostics))

    async def _move(self, request: pb.Move) -> pb.Moved:
        of, source = await self._type(request.type_name), parse_provider_source(request.source_provider)
        stored = _stored(request, request.private)
        reply = await self._provider.move(request.type_name, source, request.source_type, stored)
        return pb.Moved(
            value=write_value(reply.value, of),
            private=reply.private,
            identity=await self._identity(request.type_name, reply),
            diagnostics=write_diagnostics(reply.diagnostics),
        )

    async def _read(self, request: pb.Read) -> pb.Refreshed:
        of = await self._type(request.type_name)
        reply = await self._provider.read(request.type_name, Reply(read_value(request.prior, of), request.private))
        return pb.Refreshed(
            value=write_value(reply.value, of),
            private=reply.private,
            identity=await self._identity(request.type_name, reply),
            diagnostics=write_diagnostics(reply.diagnostics),
        )

    async def _plan(self, request: pb.Plan) -> pb.Planned:
        of = await self._type(request.type_name)
        reply = await self._provider.plan(_change(request, of))
        return pb.Planned(
            value=write_value(reply.value, of),
            private=reply.private,
            identity=await self._identity(request.type_name, reply),
            diagnostics=write_diagnostics(reply.diagnostics),
            requires_replace=[write_path(path) for path in reply.requires_replace],
            legacy_types=reply.legacy_types,
        )

    async def _apply(self, request: pb.Apply) -> pb.Applied:
        of = await self._type(request.type_name)
        reply = await self._provider.apply(_change(request, of))
        return pb.Applied(
            value=write_value(reply.value, of),
            private=reply.private,
            identity=await self._identity(request.type_name, reply),
            diagnostics=write_diagnostics(reply.diagnostics),
        )

    async def _import(self, request: pb.Import) -> pb.Imported:
        of = await self._type(request.type_name)
        identity_type = await self._identity_type(request.type_name) if request.HasField("identity") else None
        target = read_value(request.identity.data, identity_type) if identity_type else request.id
        reply = await self._provider.import_object(request.type_name, target)
        found = pb.ImportedObject(
            type_name=request.type_name,
            value=write_value(reply.value, of),
            private=reply.private,
            identity=await self._identity(request.type_name, reply),
        )
        return pb.Imported(
            objects=[] if reply.value.is_null else [found], diagnostics=write_diagnostics(reply.diagnostics)
        )

    async def _read_data(self, request: pb.ReadData) -> pb.Data:
        of = await self._type(request.type_name, "data")
        reply = await self._provider.read_data(request.type_name, read_value(request.config, of))
        return pb.Data(value=write_value(reply.value, of), diagnostics=write_diagnostics(reply.diagnostics))

    async def _open(self, request: pb.Config) -> pb.Opened:
        of = await self._type(request.type_name, "ephemeral")
        reply = await self._provider.open_ephemeral(request.type_name, read_value(request.config, of))
        return pb.Opened(
            value=write_value(reply.value, of),
            private=reply.private,
            renew_at=_time(reply.renew_at),
            diagnostics=write_diagnostics(reply.diagnostics),
        )

    async def _renew(self, request: pb.Lease) -> pb.Renewed:
        reply = await self._provider.renew_ephemeral(request.type_name, request.private)
        return pb.Renewed(
            private=reply.private, renew_at=_time(reply.renew_at), diagnostics=write_diagnostics(reply.diagnostics)
        )

    async def _close_ephemeral(self, request: pb.Lease) -> pb.Verdict:
        diagnostics = await self._provider.close_ephemeral(request.type_name, request.private)
        return pb.Verdict(diagnostics=write_diagnostics(diagnostics))

    async def _plan_action(self, request: pb.Config) -> pb.ActionPlanned:
        config = read_value(request.config, await self._type(request.type_name, "action"))
        diagnostics = await self._provider.plan_action(request.type_name, config)
        return pb.ActionPlanned(diagnostics=write_diagnostics(diagnostics))

    async def _call_function(self, request: pb.Call) -> pb.Result:
        try:
            function = (await self._provider.schema()).functions[request.name]
            types = parameter_types(function, len(request.arguments))
            arguments = [read_value(each, of) for each, of in zip(request.arguments, types, strict=True)]
            result = await asyncio.to_thread(in_turn(partial(self._provider.call_function, request.name, arguments)))
        except Error as error:
            return pb.Result(failure=pb.CallFailure(text=error.diagnostics[0].detail))
        return pb.Result(value=write_value(result, function.returns))

    async def _stop(self, request: pb.Empty) -> pb.Stopped:
        if self._made:
            await self._made.stop()
        return pb.Stopped()


def _reporting(method: Method[RequestT, VerdictT], answer: Callable[[RequestT], Awaitable[VerdictT]]) -> Route:
    """A route that turns an `Error` into the diagnostics of its reply."""

    async def guarded(request: RequestT) -> VerdictT:
        try:
            return await answer(request)
        except Error as error:
            return method.reply(diagnostics=write_diagnostics(error.diagnostics))

    return method, guarded


def _time(seconds: float | None) -> pb.Time | None:
    return None if seconds is None else pb.Time(seconds=int(seconds), nanos=int(seconds % 1 * 1e9))


def _stored(request: pb.Upgrade | pb.Move, private: bytes = b"") -> StoredObject:
    flat = {pair.key: pair.value for pair in request.raw.flatmap} or None
    return StoredObject(
        attributes=request.raw.json or None, flat_attributes=flat, schema_version=request.version, private=private
    )


def _change(request: pb.Plan | pb.Apply, of: Type) -> ChangeRequest:
    prior, new, config = (read_value(each, of) for each in (request.prior, request.new, request.config))
    return ChangeRequest(request.type_name, prior, new, config, request.private)
