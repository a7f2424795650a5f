"""The connection to one plugin. It starts the process when needed, carries calls, and explains why one failed."""

from __future__ import annotations

import asyncio
import threading
from collections.abc import AsyncIterator
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path
from typing import Final

from landform.addresses import ProviderSource
from landform.context import Context
from landform.diagnostics import Error, ProviderError
from landform.plugins.blocking_channel import BlockingChannel
from landform.plugins.channels import Channel
from landform.plugins.endpoint import Endpoint
from landform.plugins.http2 import UNAVAILABLE, UNIMPLEMENTED, RpcError
from landform.plugins.methods import SHUTDOWN, Method, ReplyT, RequestT
from landform.plugins.process import PluginProcess

_GRACE_SECONDS: Final = 2


class Unsupported(ProviderError):
    """The plugin is older than the method."""


class Link:
    """Its coroutines belong to one event loop. `call_blocking` needs none, and may be used from any thread."""

    def __init__(
        self, plugin: Path | Endpoint, source: ProviderSource, context: Context, started: PluginProcess | None = None
    ) -> None:
        self._plugin = plugin
        self._source = source
        self._context = context
        self._process = started
        self._channel: Channel | None = None
        self._blocking_channel: BlockingChannel | None = None
        self._protocol = 0
        self._is_closed = False
        self._connecting = asyncio.Lock()
        self._blocking = threading.RLock()

    @property
    def is_connected(self) -> bool:
        return self._channel is not None

    def start(self) -> PluginProcess | Endpoint:
        """Starts the process without waiting for it. A plugin given as an endpoint is neither started nor ended."""
        with self._blocking:
            if self._is_closed:
                raise ProviderError("Provider is closed", f"{self._source.short} was called after its work had ended.")
            if isinstance(self._plugin, Endpoint):
                return self._plugin
            self._process = self._process or PluginProcess(self._plugin, self._source, self._context)
            return self._process

    async def connect(self) -> int:
        """Returns the version of the protocol."""
        async with self._connecting:
            if self._channel is None:
                with self._context.timed("Start the plugin"):
                    plugin = self.start()
                    endpoint = plugin if isinstance(plugin, Endpoint) else await asyncio.wrap_future(plugin.endpoint)
                try:
                    self._channel = await Channel.open(endpoint)
                except RpcError as error:
                    raise await asyncio.to_thread(self._explain, "the first call", error) from None
                self._protocol = endpoint.protocol
        return self._protocol

    async def call(self, method: Method[RequestT, ReplyT], request: bytes) -> bytes:
        """Sends an encoded request and returns the encoded reply. Call `connect` first."""
        assert self._channel
        try:
            return await self._channel.call(method.path(self._protocol), request)
        except RpcError as error:
            raise await asyncio.to_thread(self._explain, method.name, error) from None

    async def stream(self, method: Method[RequestT, ReplyT], request: bytes) -> AsyncIterator[bytes]:
        assert self._channel
        try:
            async for reply in self._channel.stream(method.path(self._protocol), request):
                yield reply
        except RpcError as error:
            raise await asyncio.to_thread(self._explain, method.name, error) from None

    def call_blocking(self, method: Method[RequestT, ReplyT], request: bytes) -> bytes:
        """The call must be safe to repeat, as that of a function is."""
        with self._blocking:
            plugin = self.start()
            endpoint = plugin if isinstance(plugin, Endpoint) else plugin.endpoint.result()
            try:
                return self._call_reconnecting(endpoint, method.path(endpoint.protocol), request)
            except RpcError as error:
                raise self._explain(method.name, error) from None

    def _call_reconnecting(self, endpoint: Endpoint, path: str, request: bytes) -> bytes:
        """Between calls nobody reads this channel. A gRPC server pings after two idle hours, and then hangs up."""
        if channel := self._blocking_channel:
            try:
                return channel.call(path, request)
            except RpcError as error:
                if error.status != UNAVAILABLE or self._is_closed:
                    raise
            channel.close()
        self._blocking_channel = BlockingChannel(endpoint)
        return self._blocking_channel.call(path, request)

    async def close(self) -> None:
        self._is_closed = True
        process = self._process
        try:
            if process and self._channel:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_GRACE_SECONDS):
                        with suppress(RpcError):  # It may be gone before it has answered.
                            await self._channel.call(SHUTDOWN, b"")
                        self._disconnect()
                        await asyncio.wrap_future(process.ended)
        finally:
            self._disconnect()
            if process:
                process.end()

    def _disconnect(self) -> None:
        for channel in (self._channel, self._blocking_channel):
            if channel:
                channel.close()

    def _explain(self, method: str, error: RpcError) -> Error:
        """The error for a failed call. It waits briefly, since a crash drops the connection before its output."""
        name = self._source.short
        if error.status == UNIMPLEMENTED:
            return Unsupported("Unsupported provider call", f"{name} does not support {method}.")
        if error.status != UNAVAILABLE:
            return ProviderError("Plugin error", f"{name} failed in {method}: {error}")
        if self._process and wait([self._process.ended], _GRACE_SECONDS).done:
            return ProviderError("Plugin did not respond", f"{name} died in {method}. {self._process.ended.result()}")
        return ProviderError("Plugin did not respond", f"{name} did not answer {method}: {error}.")
