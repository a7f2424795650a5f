"""One engine's connection to a served provider. Each call is a task, which ends if the engine gives up on it."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from landform.plugins.batching import BatchingProtocol
from landform.plugins.http2 import UNKNOWN
from landform.plugins.serving.http2 import Exchange, ProtocolError, ServerSession

Send = Callable[[bytes], None]
Handler = Callable[[bytes, Send], Awaitable[None]]


class Connection(BatchingProtocol[ServerSession]):
    """`handlers` are by path. It is among `connections` while it is open."""

    def __init__(self, handlers: Mapping[str, Handler], connections: set[Connection]) -> None:
        super().__init__(ServerSession(handlers, self._start, self._cancel))
        self._handlers, self._connections = handlers, connections
        self._calls: dict[Exchange, asyncio.Task[None]] = {}

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        super().connection_made(transport)
        self._connections.add(self)
        self._flush()

    def data_received(self, data: bytes) -> None:
        try:
            super().data_received(data)
        except ProtocolError:
            self._transport.abort()

    def connection_lost(self, exc: Exception | None) -> None:
        self._connections.discard(self)
        self._cancel_all()

    def close(self) -> None:
        self._flush()
        self._transport.close()
        self._cancel_all()

    def _start(self, exchange: Exchange, request: bytes) -> None:
        self._calls[exchange] = self._loop.create_task(self._answer(exchange, request))

    def _cancel(self, exchange: Exchange) -> None:
        if call := self._calls.pop(exchange, None):
            call.cancel()

    def _cancel_all(self) -> None:
        for exchange in [*self._calls]:
            self._cancel(exchange)

    async def _answer(self, exchange: Exchange, request: bytes) -> None:
        status, reason = UNKNOWN, "Internal Server Error"
        try:
            await self._handlers[exchange.path](request, partial(self._reply, exchange))
            status, reason = 0, ""
        except Exception:
            logging.getLogger(__name__).exception("%s failed", exchange.path)
        finally:
            self._calls.pop(exchange, None)
            self._session.finish(exchange, status, reason)
            self._flush()  # at once, since the next call may block the loop, or end the process

    def _reply(self, exchange: Exchange, message: bytes) -> None:
        self._session.reply(exchange, message)
        self._flush_soon()
