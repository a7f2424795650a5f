"""A connection to a plugin for an event loop."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from typing import Self

from landform.plugins.batching import BatchingProtocol
from landform.plugins.blocking_channel import LOST, connect, only_reply, session_for
from landform.plugins.endpoint import Endpoint
from landform.plugins.http2 import Call, RpcError, Session


class Channel(BatchingProtocol[Session]):
    """Carries any number of calls at once, for the loop that opened it."""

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

    def connection_lost(self, exc: Exception | None) -> None:
        self._session.lose(LOST)
