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

from landform.diagnostics import ConfigError
from landform.loops import uncap_threads
from landform.plugins.endpoint import COOKIE, COOKIE_NAME, socket_parent
from landform.plugins.messages import Config, Empty
from landform.plugins.methods import CONSOLE, INVOKE_ACTION, SHUTDOWN, Method, ReplyT, RequestT
from landform.plugins.serving.connection import Connection, Handler, Send
from landform.plugins.serving.service import Service
from landform.provider import Provider

_PROTOCOL: Final = 6
_WATCH_SECONDS: Final = 0.5


def _handlers(service: Service, finished: asyncio.Event) -> Mapping[str, Handler]:
    async def invoke(request: bytes, send: Send) -> None:
        async with aclosing(service.invoke_action(Config.parse(request))) as events:
            async for event in events:
                send(event.SerializeToString())

    async def shut_down(request: bytes, send: Send) -> None:
        send(Empty().SerializeToString())
        finished.set()

    handlers = {method.path(_PROTOCOL): partial(_answer, method, answer) for method, answer in service.routes()}
    return {**handlers, INVOKE_ACTION.path(_PROTOCOL): invoke, SHUTDOWN: shut_down, CONSOLE: _no_console}


async def _no_console(request: bytes, send: Send) -> None:
    """What we print goes to standard error, which the engine reads too."""


async def _answer(
    method: Method[RequestT, ReplyT], answer: Callable[[RequestT], Awaitable[ReplyT]], request: bytes, send: Send
) -> None:
    send((await answer(method.request.parse(request))).SerializeToString())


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
        connections: set[Connection] = set()
        accept = partial(Connection, _handlers(service, finished), connections)
        server = await asyncio.get_running_loop().create_unix_server(accept, address, ssl=tls)
        try:
            announce(f"1|{_PROTOCOL}|unix|{address}|grpc|{certificate}")
            while not finished.is_set() and os.getppid() == engine:
                with suppress(TimeoutError):
                    await asyncio.wait_for(finished.wait(), _WATCH_SECONDS)
        finally:
            server.close()
            for each in [*connections]:
                each.close()
            await service.close()
