"""Puts either end of an HTTP/2 connection on an event loop."""

from __future__ import annotations

import asyncio
from typing import Generic, TypeVar, cast

from landform.plugins.frames import Framing

SessionT = TypeVar("SessionT", bound=Framing)


class BatchingProtocol(asyncio.Protocol, Generic[SessionT]):
    _transport: asyncio.Transport

    def __init__(self, session: SessionT) -> None:
        self._loop = asyncio.get_running_loop()
        self._session = session
        self._will_flush = False

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        self._session.receive(data)
        self._flush_soon()

    def _flush_soon(self) -> None:
        """The frames of one turn of the loop share a write, which saves both sides a wake-up for each."""
        if not self._will_flush:
            self._will_flush = True
            self._loop.call_soon(self._flush)

    def _flush(self) -> None:
        self._will_flush = False
        if not self._transport.is_closing():
            self._transport.write(self._session.output())
