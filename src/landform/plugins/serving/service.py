"""Answers the methods of protocol 6 from a `Provider`."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from landform.addresses import Mode
from landform.addresses.parse import parse_provider_source
from landform.diagnostics import Error
from landform.plugins import messages as pb
from landform.plugins import methods
from landform.plugins.methods import Method, RequestT, VerdictT
from landform.plugins.serving.schemas import write_functions, write_schemas
from landform.plugins.wire import parameter_types, read_value, write_diagnostics, write_path, write_value
from landform.provider import ChangeRequest, Provider, Reply
from landform.state.model import StoredObject
from landform.values.types import Type

Route = tuple[Method[Any, Any], Callable[[Any], Awaitable[Any]]]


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
            _reporting(methods.UPGRADE, self._upgrade),
            _reporting(methods.MOVE, self._move),
            _reporting(methods.READ, self._read),
            _reporting(methods.PLAN, self._plan),
            _reporting(methods.APPLY, self._apply),
            _reporting(methods.IMPORT, self._import),
            _reporting(methods.READ_DATA, self._read_data),
            (methods.CALL_FUNCTION, self._call_function),
            (methods.STOP, self._stop),
        ]

    async def close(self) -> None:
        if self._made:
            await self._made.close()

    @property
    def _provider(self) -> Provider:
        """Made in a call, so that a failure to load it reaches the user as a diagnostic and not as a dead plugin."""
        self._made = self._made or self._make_provider()
        return self._made

    async def _type(self, type_name: str, mode: Mode = "managed") -> Type:
        return (await self._provider.schema()).of_mode(mode)[type_name].block.type

    async def _schemas(self, request: pb.Empty) -> pb.Schemas:
        return write_schemas(await self._provider.schema())

    async def _identity_schemas(self, request: pb.Empty) -> pb.IdentitySchemas:
        """Terraform always asks, and takes grpclib's answer to an unknown method for a fault."""
        return pb.IdentitySchemas()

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

    async def _move(self, request: pb.Move) -> pb.Moved:
        of, source = await self._type(request.type_name), parse_provider_source(request.source_provider)
        reply = await self._provider.move(request.type_name, source, request.source_type, _stored(request))
        return pb.Moved(value=write_value(reply.value, of), diagnostics=write_diagnostics(reply.diagnostics))

    async def _read(self, request: pb.Read) -> pb.Refreshed:
        of = await self._type(request.type_name)
        reply = await self._provider.read(request.type_name, Reply(read_value(request.prior, of), request.private))
        return pb.Refreshed(
            value=write_value(reply.value, of), private=reply.private, diagnostics=write_diagnostics(reply.diagnostics)
        )

    async def _plan(self, request: pb.Plan) -> pb.Planned:
        of = await self._type(request.type_name)
        reply = await self._provider.plan(_change(request, of))
        return pb.Planned(
            value=write_value(reply.value, of),
            private=reply.private,
            diagnostics=write_diagnostics(reply.diagnostics),
            requires_replace=[write_path(path) for path in reply.requires_replace],
            legacy_types=reply.legacy_types,
        )

    async def _apply(self, request: pb.Apply) -> pb.Applied:
        of = await self._type(request.type_name)
        reply = await self._provider.apply(_change(request, of))
        return pb.Applied(
            value=write_value(reply.value, of), private=reply.private, diagnostics=write_diagnostics(reply.diagnostics)
        )

    async def _import(self, request: pb.Import) -> pb.Imported:
        of = await self._type(request.type_name)
        reply = await self._provider.import_object(request.type_name, request.id)
        found = pb.ImportedObject(
            type_name=request.type_name, value=write_value(reply.value, of), private=reply.private
        )
        return pb.Imported(
            objects=[] if reply.value.is_null else [found], diagnostics=write_diagnostics(reply.diagnostics)
        )

    async def _read_data(self, request: pb.ReadData) -> pb.Data:
        of = await self._type(request.type_name, "data")
        reply = await self._provider.read_data(request.type_name, read_value(request.config, of))
        return pb.Data(value=write_value(reply.value, of), diagnostics=write_diagnostics(reply.diagnostics))

    async def _call_function(self, request: pb.Call) -> pb.Result:
        try:
            function = (await self._provider.schema()).functions[request.name]
            types = parameter_types(function, len(request.arguments))
            arguments = [read_value(each, of) for each, of in zip(request.arguments, types, strict=True)]
            result = await asyncio.to_thread(self._provider.call_function, request.name, arguments)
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


def _stored(request: pb.Upgrade | pb.Move) -> StoredObject:
    flat = {pair.key: pair.value for pair in request.raw.flatmap} or None
    return StoredObject(attributes=request.raw.json or None, flat_attributes=flat, schema_version=request.version)


def _change(request: pb.Plan | pb.Apply, of: Type) -> ChangeRequest:
    prior, new, config = (read_value(each, of) for each in (request.prior, request.new, request.config))
    return ChangeRequest(request.type_name, prior, new, config, request.private)
