"""The server's side of gRPC over HTTP/2, with no I/O. A request is one message, and its answer any number of them.

A plan makes three calls for each object, and a general library spends several times as long on one as a provider does.
"""

from __future__ import annotations

from collections.abc import Callable, Container, Mapping
from functools import cache
from typing import Final

import hpack

from landform.plugins.frames import (
    CONTINUATION,
    DATA,
    DEFAULT_WINDOW,
    END_HEADERS,
    END_STREAM,
    FRAME_SIZE,
    HEADERS,
    INITIAL_WINDOW_SIZE,
    LARGEST,
    MESSAGE_HEAD,
    PREFACE,
    RESET,
    SETTING,
    SETTINGS,
    WINDOW_UPDATE,
    Framing,
    header_block,
    header_fragment,
    unpadded,
)
from landform.plugins.http2 import UNIMPLEMENTED

_NO_HEADER_TABLE: Final = b"\x20"  # so whatever size the client allows is enough
_REPLY_HEADERS: Final = _NO_HEADER_TABLE + header_block({":status": "200", "content-type": "application/grpc"})
_MOST_REMEMBERED: Final = 64


class ProtocolError(Exception):
    """The client does not speak HTTP/2, so the connection must end."""


class Exchange:
    __slots__ = ("id", "path", "received", "trailers", "unreturned", "unsent", "window")

    def __init__(self, stream: int, path: str, window: int) -> None:
        self.id, self.path = stream, path
        self.window = window  # what we may still send
        self.unreturned = 0  # what we have received, and not yet granted anew
        self.received, self.unsent = bytearray(), bytearray()
        self.trailers: bytes | None = None  # once the answer is complete


class ServerSession(Framing):
    """One connection. After `receive`, `reply` or `finish`, send what `output` returns."""

    def __init__(
        self,
        paths: Container[str],
        on_request: Callable[[Exchange, bytes], object],
        on_cancel: Callable[[Exchange], object],
    ) -> None:
        super().__init__()
        self._paths, self._on_request, self._on_cancel = paths, on_request, on_cancel
        self._awaited_preface = PREFACE
        self._open: dict[int, Exchange] = {}
        self._sending: dict[int, Exchange] = {}
        self._decoder, self._known_blocks = hpack.Decoder(), dict[bytes, str]()
        self._block, self._has_no_body = b"", False
        self._write(SETTINGS, 0, 0, SETTING.pack(INITIAL_WINDOW_SIZE, LARGEST))
        self._write(WINDOW_UPDATE, 0, 0, (LARGEST - DEFAULT_WINDOW).to_bytes(4))

    def receive(self, data: bytes) -> None:
        if awaited := self._awaited_preface:
            if not awaited.startswith(data[: len(awaited)]):
                raise ProtocolError("no preface")
            self._awaited_preface, data = awaited[len(data) :], data[len(awaited) :]
        super().receive(data)

    def reply(self, exchange: Exchange, message: bytes) -> None:
        if exchange.id in self._open:
            exchange.unsent += MESSAGE_HEAD.pack(0, len(message))
            exchange.unsent += message
            self._sending[exchange.id] = exchange

    def finish(self, exchange: Exchange, status: int = 0, reason: str = "") -> None:
        if exchange.id in self._open:
            exchange.trailers = _trailers(status, reason)
            self._sending[exchange.id] = exchange

    def output(self) -> bytes:
        self._sending = {stream: each for stream, each in self._sending.items() if not self._send(each)}
        return super().output()

    def _send(self, exchange: Exchange) -> bool:
        """Sends as much as the windows allow, and tells whether that was all."""
        unsent = exchange.unsent
        while (size := min(len(unsent), FRAME_SIZE, exchange.window, self._window)) > 0:
            self._write(DATA, 0, exchange.id, unsent[:size])
            del unsent[:size]
            exchange.window -= size
            self._window -= size
        if exchange.trailers and not unsent:
            self._write(HEADERS, END_HEADERS | END_STREAM, exchange.id, exchange.trailers)
            del self._open[exchange.id]
        return not unsent

    def _on_stream(self, kind: int, flags: int, stream: int, payload: bytearray) -> None:
        if kind in (HEADERS, CONTINUATION):
            self._on_headers(stream, kind, flags, payload)
        elif (exchange := self._open.get(stream)) is None:
            return
        elif kind == DATA and not exchange.trailers:
            exchange.unreturned = self._grant(stream, exchange.unreturned + len(payload))
            exchange.received += unpadded(payload, flags)
            if flags & END_STREAM:
                self._begin(exchange)
        elif kind == WINDOW_UPDATE:
            exchange.window += int.from_bytes(payload) & LARGEST
        elif kind == RESET:
            del self._open[stream]
            self._sending.pop(stream, None)
            self._on_cancel(exchange)

    def _on_settings(self, settings: Mapping[int, int], growth: int) -> None:
        for exchange in self._open.values():
            exchange.window += growth

    def _on_headers(self, stream: int, kind: int, flags: int, payload: bytearray) -> None:
        if kind == HEADERS:
            self._block, self._has_no_body = header_fragment(payload, flags), bool(flags & END_STREAM)
        else:
            self._block += payload
        if not flags & END_HEADERS:
            return
        self._open[stream] = exchange = Exchange(stream, self._path_in(self._block), self._stream_window)
        self._write(HEADERS, END_HEADERS, stream, _REPLY_HEADERS)
        if exchange.path not in self._paths:
            # At once, since the peers open a stream whose request never ends.
            self.finish(exchange, UNIMPLEMENTED, "Method not found")
        elif self._has_no_body:
            self._begin(exchange)

    def _path_in(self, block: bytes) -> str:
        """Decoding is slow, and a block means the same for as long as the client's header table does not change."""
        if (path := self._known_blocks.get(block)) is None:
            table = self._decoder.header_table
            before = table.maxsize, [*table.dynamic_entries]
            try:
                path = dict(self._decoder.decode(block, raw=True)).get(b":path", b"").decode(errors="replace")
            except hpack.HPACKError as error:
                raise ProtocolError(str(error)) from None
            if before != (table.maxsize, [*table.dynamic_entries]) or len(self._known_blocks) >= _MOST_REMEMBERED:
                self._known_blocks.clear()
            else:
                self._known_blocks[block] = path
        return path

    def _begin(self, exchange: Exchange) -> None:
        received, exchange.received = exchange.received, bytearray()
        size = len(received) - MESSAGE_HEAD.size
        if size >= 0 and MESSAGE_HEAD.unpack_from(received) == (0, size):
            self._on_request(exchange, bytes(received[MESSAGE_HEAD.size :]))
        else:
            self.finish(exchange, UNIMPLEMENTED, "A request must be one message that is not compressed")


@cache
def _trailers(status: int, reason: str) -> bytes:
    return header_block({"grpc-status": str(status)} | ({"grpc-message": reason} if reason else {}))
