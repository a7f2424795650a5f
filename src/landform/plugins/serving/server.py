"""Listens as a plugin does, until the engine that started us is done or gone."""

from __future__ import annotations

import asyncio
import os
from collections.abc import Awaitable, Callable, Mapping
from contextlib import aclosing, suppress
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from grpclib.const import Cardinality, Handler
from grpclib.protocol import H2Protocol
from grpclib.server import Server, Stream
from h2.settings import SettingCodes

from landform.diagnostics import ConfigError
from landform.loops import uncap_threads
from landform.plugins.endpoint import COOKIE, COOKIE_NAME, socket_parent
from landform.plugins.messages import ActionEvent, Config, Empty
from landform.plugins.methods import CONSOLE, INVOKE_ACTION, SHUTDOWN, ReplyT, RequestT
from landform.plugins.serving.service import Service
from landform.provider import Provider

_PROTOCOL: Final = 6
_WATCH_SECONDS: Final = 0.5
_MOST_STREAMS: Final = 2**31 - 1


class _Connection(H2Protocol):
    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        # grpclib has no setting for this. At its 100, slow calls would hold up the rest, and even a request to stop.
        self.connection._connection.update_settings({SettingCodes.MAX_CONCURRENT_STREAMS: _MOST_STREAMS})
        self.connection.flush()


class _Server(Server):
    def _protocol_factory(self) -> H2Protocol:
        usual = super()._protocol_factory()
        return _Connection(usual.handler, usual.config, usual.h2_config)


class _Routes:
    """What grpclib takes for a generated service."""

    def __init__(self, service: Service, finished: asyncio.Event) -> None:
        self._service = service
        self._finished = finished

    def __mapping__(self) -> Mapping[str, Handler]:
        routes = {
            method.path(_PROTOCOL): Handler(
                partial(_answer, answer),
                Cardinality.UNARY_UNARY,
                method.request,
                method.reply,
            )
            for method, answer in self._service.routes()
        }
        return routes | {
            INVOKE_ACTION.path(_PROTOCOL): Handler(self._invoke, Cardinality.UNARY_STREAM, Config, ActionEvent),
            SHUTDOWN: Handler(self._shut_down, Cardinality.UNARY_UNARY, Empty, Empty),
            CONSOLE: Handler(_no_console, Cardinality.UNARY_STREAM, Empty, Empty),
        }

    async def _invoke(self, stream: Stream[Config, ActionEvent]) -> None:
        if (request := await stream.recv_message()) is not None:
            async with aclosing(self._service.invoke_action(request)) as events:
                async for event in events:
                    await stream.send_message(event)

    async def _shut_down(self, stream: Stream[Empty, Empty]) -> None:
        await stream.recv_message()
        await stream.send_message(Empty())
        await stream.send_trailing_metadata()
        self._finished.set()


async def _no_console(stream: Stream[Empty, Empty]) -> None:
    """What we print goes to standard error, which the engine reads too."""
    await stream.recv_message()
    await stream.send_initial_metadata()


async def _answer(answer: Callable[[RequestT], Awaitable[ReplyT]], stream: Stream[RequestT, ReplyT]) -> None:
    if (request := await stream.recv_message()) is not None:
        await stream.send_message(await answer(request))


async def serve(make_provider: Callable[[], Provider], env: Mapping[str, str], announce: Callable[[str], None]) -> None:
    """`announce` must write the handshake as the first line of standard output."""
    if env.get(COOKIE_NAME) != COOKIE:
        raise ConfigError("This is a plugin", "It is for OpenTofu or Terraform to start, not to be run by hand.")
    if str(_PROTOCOL) not in env.get("PLUGIN_PROTOCOL_VERSIONS", "").split(","):
        raise ConfigError("Unsupported plugin protocol", "This provider needs an engine that speaks protocol 6.")
    uncap_threads(asyncio.get_running_loop())
    engine, service, finished = os.getppid(), Service(make_provider), asyncio.Event()
    with TemporaryDirectory(prefix="landform-", dir=socket_parent(env)) as folder:
        tls, certificate = None, ""
        if client_certificate := env.get("PLUGIN_CLIENT_CERT"):
            from landform.plugins.serving.tls import server_context

            tls, certificate = server_context(client_certificate, Path(folder))
        address = os.path.join(folder, "plugin")
        server = _Server([_Routes(service, finished)])
        await server.start(path=address, ssl=tls)
        try:
            announce(f"1|{_PROTOCOL}|unix|{address}|grpc|{certificate}")
            while not finished.is_set() and os.getppid() == engine:
                with suppress(TimeoutError):
                    await asyncio.wait_for(finished.wait(), _WATCH_SECONDS)
        finally:
            server.close()
            await service.close()
