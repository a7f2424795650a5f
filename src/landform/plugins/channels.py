"""A connection to a plugin for an event loop."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Self, cast

from landform.plugins.blocking_channel import LOST, connect, only_reply, session_for
from landform.plugins.endpoint import Endpoint
from landform.plugins.http2 import Call, RpcError, Session


class Channel(asyncio.Protocol):
    """Carries any number of calls at once, for the loop that opened it."""

    _transport: asyncio.Transport

    def __init__(self, session: Session) -> None:
        self._loop = asyncio.get_running_loop()
        self._session = session
        self._will_flush = False

    @classmethod
    async def open(cls, endpoint: Endpoint) -> Self:
        channel = cls(session_for(endpoint))
        await channel._loop.create_connection(lambda: channel, sock=connect(endpoint))
        return channel

    async def call(self, method: str, request: bytes) -> bytes:
        replies: list[bytes] = []
        ended: asyncio.Future[RpcError | None] = self._loop.create_future()

        def on_end(failure: RpcError | None) -> None:
            if not ended.cancelled():
                ended.set_result(failure)

        self._session.start(Call(method, request, replies.append, on_end))
        self._flush_soon()
        return only_reply(replies, await ended)

    async def stream(self, method: str, request: bytes) -> AsyncIterator[bytes]:
        """Each reply as it comes. They are queued, so that whoever reads them cannot break the connection."""
        queue: asyncio.Queue[bytes | RpcError | None] = asyncio.Queue()
        self._session.start(Call(method, request, queue.put_nowait, queue.put_nowait))
        self._flush_soon()
        while isinstance(item := await queue.get(), bytes):
            yield item
        if item:
            raise RpcError(item.status, str(item))

    def close(self) -> None:
        self._transport.abort()

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._session.receive(data)
        self._flush_soon()

    def connection_lost(self, exc: Exception | None) -> None:
        self._session.lose(LOST)

    def _flush_soon(self) -> None:
        """The calls of one turn of the loop share a write, which saves both sides a wake-up for each."""
        if not self._will_flush:
            self._will_flush = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._will_flush = False
        if not self._transport.is_closing():
            self._transport.write(self._session.output())
