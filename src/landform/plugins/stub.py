"""A plugin's methods as typed messages in and out, and the two calls that may be answered from the cache."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Sequence
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from landform.addresses import ProviderSource
from landform.context import Context
from landform.diagnostics import Error, ProviderError
from landform.plugins import messages as pb
from landform.plugins.answers import Answers, answers_of
from landform.plugins.endpoint import Endpoint
from landform.plugins.link import Link, Unsupported
from landform.plugins.message_base import DecodeError
from landform.plugins.methods import (
    GET_IDENTITY_SCHEMAS,
    GET_SCHEMA,
    VALIDATE_PROVIDER,
    Method,
    ReplyT,
    RequestT,
    VerdictT,
)
from landform.plugins.process import PluginProcess
from landform.plugins.schemas import EncodedSchemas, SchemaReader
from landform.plugins.wire import read_diagnostics, write_value
from landform.schema import ProviderSchema
from landform.values.value import Value


class Stub:
    def __init__(
        self, plugin: Path | Endpoint, source: ProviderSource, context: Context, started: PluginProcess | None
    ) -> None:
        self.link = Link(plugin, source, context, started)
        self.schema: ProviderSchema | None = None
        self._plugin = plugin
        self._source = source
        self._context = context
        self._needs_schema_call = False  # Some plugins set themselves up in that call, so each process must get it.
        self._loading = asyncio.Lock()

    @cached_property
    def _answers(self) -> Answers | None:
        return answers_of(self._plugin, self._source, self._context) if isinstance(self._plugin, Path) else None

    async def load_schema(self) -> ProviderSchema:
        async with self._loading:
            if self.schema is None:
                self.link.start()  # It starts up while a cached schema is read.
                self.schema = self._cached_schema() or await self._fetch_schema()
            return self.schema

    async def call(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT:
        if not (self.schema and self.link.is_connected):
            await self.load_schema()
            await self.link.connect()
        return self._decode(method, await self.link.call(method, request.SerializeToString()))

    async def stream(self, method: Method[RequestT, ReplyT], request: RequestT) -> AsyncIterator[ReplyT]:
        await self.load_schema()
        await self.link.connect()
        async for reply in self.link.stream(method, request.SerializeToString()):
            yield self._decode(method, reply)

    def call_blocking(self, method: Method[RequestT, ReplyT], request: RequestT) -> ReplyT:
        return self._decode(method, self.link.call_blocking(method, request.SerializeToString()))

    async def validate_provider(self, config: Value) -> Sequence[pb.Diagnostic]:
        of = (await self.load_schema()).config.type
        request = pb.ValidateProvider(config=write_value(config, of))
        if self._answers is None:
            return (await self.call(VALIDATE_PROVIDER, request)).diagnostics
        from landform.plugins.aws_endpoints import has_endpoints, with_one_port

        question = write_value(with_one_port(config), of).msgpack
        if self._answers.get("validations", question) is not None:
            return ()
        if has_endpoints(config) and not self._needs_schema_call:
            reply = await self._validate_aside(request.SerializeToString())
        else:
            reply = await self.call(VALIDATE_PROVIDER, request)
        if not reply.diagnostics:  # A diagnostic may quote a secret, so none is stored.
            self._answers.put("validations", b"", question)
        return reply.diagnostics

    async def _validate_aside(self, request: bytes) -> pb.ProviderVerdict:
        """Half of the AWS plugin's time on an `endpoints` block is garbage collection.

        A process of its own can be told to do far less of that, and gives the memory back when it ends.
        """
        link = Link(self._plugin, self._source, replace(self._context, env={"GOGC": "800", **self._context.env}))
        try:
            await link.connect()
            return self._decode(VALIDATE_PROVIDER, await link.call(VALIDATE_PROVIDER, request))
        finally:
            await link.close()

    def _cached_schema(self) -> ProviderSchema | None:
        entry = self._answers.get("schemas") if self._answers else None
        return SchemaReader(msgspec.msgpack.decode(entry, type=EncodedSchemas)).schema() if entry else None

    async def _fetch_schema(self) -> ProviderSchema:
        protocol = await self.link.connect()
        schemas = await self._checked(GET_SCHEMA)
        try:
            identities = await self._checked(GET_IDENTITY_SCHEMAS)
        except Unsupported:
            identities = b""
        encoded = EncodedSchemas(protocol, schemas, identities)
        reader = SchemaReader(encoded)
        schema, self._needs_schema_call = reader.schema(), not reader.reply.capabilities.schema_is_optional
        if self._answers and not self._needs_schema_call:
            self._answers.put("schemas", msgspec.msgpack.encode(encoded))
        return schema

    async def _checked(self, method: Method[pb.Empty, VerdictT]) -> bytes:
        reply = await self.link.call(method, b"")
        if errors := [each for each in read_diagnostics(self._decode(method, reply).diagnostics) if each.is_error]:
            raise Error(errors)
        return reply

    def _decode(self, method: Method[RequestT, ReplyT], reply: bytes) -> ReplyT:
        try:
            return method.reply.parse(reply)
        except DecodeError as error:
            detail = f"{self._source.short} sent a damaged reply to {method.name}."
            raise ProviderError("Plugin error", detail) from error
