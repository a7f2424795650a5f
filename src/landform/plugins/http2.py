"""The client's side of gRPC over HTTP/2 (RFC 9113), with no I/O: bytes go in, bytes come out.

A plugin is one local server that answers simple calls, which needs little of HTTP/2. The general libraries cost
several times more for each call than all of this, and grpcio's threads are shared by every event loop of a process.

We allow the server no header table. Each header block then stands alone, and equal blocks are decoded only once.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Final
from urllib.parse import unquote

import hpack

from landform.plugins.frames import (
    CONTINUATION,
    DATA,
    DEFAULT_WINDOW,
    ENABLE_PUSH,
    END_HEADERS,
    END_STREAM,
    FRAME_SIZE,
    GOAWAY,
    HEADER_TABLE_SIZE,
    HEADERS,
    INITIAL_WINDOW_SIZE,
    LARGEST,
    MAX_CONCURRENT_STREAMS,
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

UNKNOWN: Final = 2
UNIMPLEMENTED: Final = 12
UNAVAILABLE: Final = 14


class RpcError(Exception):
    """A call ended with a gRPC status other than OK."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class Call:
    """One request. `on_message` gets each reply, and then `on_end` gets the failure, if any."""

    __slots__ = ("headers", "id", "method", "on_end", "on_message", "received", "unreturned", "unsent", "window")

    def __init__(
        self,
        method: str,
        request: bytes,
        on_message: Callable[[bytes], object],
        on_end: Callable[[RpcError | None], object],
    ) -> None:
        self.method = method
        self.on_message = on_message
        self.on_end = on_end
        self.id = 0
        self.window = 0  # what we may still send
        self.unreturned = 0  # what we have received, and not yet granted anew
        self.unsent = memoryview(MESSAGE_HEAD.pack(0, len(request)) + request)
        self.received = bytearray()
        self.headers = b""


class Session(Framing):
    """One connection. After `start` or `receive`, send what `output` returns."""

    def __init__(self) -> None:
        super().__init__(PREFACE)
        self._waiting: deque[Call] = deque()  # for a free stream
        self._sending: list[Call] = []  # for a window
        self._open: dict[int, Call] = {}
        self._next_id = 1
        self._max_streams = 1  # until the server has told us
        self._is_ending_stream = False
        self._has_settings = False
        self._failure: RpcError | None = None
        settings = ((HEADER_TABLE_SIZE, 0), (ENABLE_PUSH, 0), (INITIAL_WINDOW_SIZE, LARGEST))
        self._write(SETTINGS, 0, 0, b"".join([SETTING.pack(*setting) for setting in settings]))
        self._write(WINDOW_UPDATE, 0, 0, (LARGEST - DEFAULT_WINDOW).to_bytes(4))

    def start(self, call: Call) -> None:
        if self._failure:
            call.on_end(self._failure)
        else:
            self._waiting.append(call)

    def output(self) -> bytes:
        while self._waiting and len(self._open) < self._max_streams:
            self._open_stream(self._waiting.popleft())
        self._sending = [call for call in self._sending if call.id in self._open and not self._send_body(call)]
        return super().output()

    def lose(self, reason: str) -> None:
        """Fails every call, present and future."""
        self._failure = self._failure or RpcError(UNAVAILABLE, reason)
        calls = [*self._open.values(), *self._waiting]
        self._open.clear()
        self._waiting.clear()
        for call in calls:
            call.on_end(self._failure)

    def _open_stream(self, call: Call) -> None:
        call.id, call.window = self._next_id, self._stream_window
        self._next_id += 2
        self._open[call.id] = call
        self._sending.append(call)
        self._write(HEADERS, END_HEADERS, call.id, _request_headers(call.method))

    def _send_body(self, call: Call) -> bool:
        """Sends as much as the windows allow, and tells whether that was all."""
        while (size := min(len(call.unsent), FRAME_SIZE, call.window, self._window)) > 0:
            piece, call.unsent = call.unsent[:size], call.unsent[size:]
            call.window -= size
            self._window -= size
            self._write(DATA, 0 if call.unsent else END_STREAM, call.id, piece)
        return not call.unsent

    def _on_stream(self, kind: int, flags: int, stream: int, payload: bytearray) -> None:
        if (call := self._open.get(stream)) is None:
            return
        if kind == DATA:
            self._on_data(call, flags, payload)
        elif kind in (HEADERS, CONTINUATION):
            self._on_headers(call, kind, flags, payload)
        elif kind == WINDOW_UPDATE:
            call.window += int.from_bytes(payload) & LARGEST
        elif kind == RESET:
            self._end(call, RpcError(UNAVAILABLE, f"the call was reset with HTTP/2 code {int.from_bytes(payload)}"))

    def _on_control(self, kind: int, flags: int, payload: bytearray) -> None:
        super()._on_control(kind, flags, payload)
        if kind == GOAWAY:
            # The calls that the server has taken up may still be answered.
            self._failure = RpcError(UNAVAILABLE, "the server is closing the connection")
            last = int.from_bytes(payload[:4]) & LARGEST
            refused = [call for call in self._open.values() if call.id > last] + list(self._waiting)
            self._waiting.clear()
            for call in refused:
                self._end(call, self._failure)

    def _on_settings(self, settings: Mapping[int, int], growth: int) -> None:
        self._max_streams = settings.get(MAX_CONCURRENT_STREAMS, self._max_streams if self._has_settings else LARGEST)
        self._has_settings = True
        for call in self._open.values():
            call.window += growth

    def _on_data(self, call: Call, flags: int, payload: bytearray) -> None:
        call.unreturned = self._grant(call.id, call.unreturned + len(payload))
        received = call.received
        received += unpadded(payload, flags)
        while len(received) >= MESSAGE_HEAD.size:
            end = MESSAGE_HEAD.size + MESSAGE_HEAD.unpack_from(received)[1]
            if end > len(received):
                break
            call.on_message(bytes(received[MESSAGE_HEAD.size : end]))
            del received[:end]
        if flags & END_STREAM:
            self._end(call, RpcError(UNKNOWN, "the reply ended with no gRPC status"))

    def _on_headers(self, call: Call, kind: int, flags: int, payload: bytearray) -> None:
        if kind == HEADERS:
            self._is_ending_stream = bool(flags & END_STREAM)
            call.headers = header_fragment(payload, flags)
        else:
            call.headers += payload
        if flags & END_HEADERS and self._is_ending_stream:
            status, message = _status(call.headers)
            self._end(call, RpcError(status, message) if status else None)

    def _end(self, call: Call, failure: RpcError | None) -> None:
        self._open.pop(call.id, None)
        call.on_end(failure)


@lru_cache(maxsize=64)
def _request_headers(method: str) -> bytes:
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": method,
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    return header_block(headers)


@lru_cache(maxsize=16)
def _status(block: bytes) -> tuple[int, str]:
    try:
        headers = dict(hpack.Decoder(max_header_list_size=LARGEST).decode(block, raw=True))
        return int(headers[b"grpc-status"]), unquote(headers.get(b"grpc-message", b""))
    except (hpack.HPACKError, KeyError, ValueError):
        return UNKNOWN, "the reply ended with no gRPC status"
