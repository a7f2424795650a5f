"""The frames of HTTP/2 (RFC 9113), for our client and our server."""

from __future__ import annotations

import struct
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Final

import hpack

DATA, HEADERS, RESET, SETTINGS, PING, GOAWAY, WINDOW_UPDATE, CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
END_STREAM, ACK, END_HEADERS, PADDED, PRIORITY = 0x1, 0x1, 0x4, 0x8, 0x20
HEADER_TABLE_SIZE, ENABLE_PUSH, MAX_CONCURRENT_STREAMS, INITIAL_WINDOW_SIZE = 1, 2, 3, 4

PREFACE: Final = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
FRAME_HEAD: Final = struct.Struct(">IBI")  # length and kind in one word, flags, stream
SETTING: Final = struct.Struct(">HI")
MESSAGE_HEAD: Final = struct.Struct(">BI")  # compressed, length
FRAME_SIZE: Final = 16384
DEFAULT_WINDOW: Final = 65535
LARGEST: Final = 2**31 - 1


class Framing(ABC):
    """One end of a connection, which begins by sending `greeting`."""

    def __init__(self, greeting: bytes = b"") -> None:
        self._input = bytearray()
        self._output = bytearray(greeting)
        self._window = self._stream_window = DEFAULT_WINDOW  # what we may still send: in all, and on a new stream
        self._unreturned = 0  # what we have received, and not yet granted anew

    def receive(self, data: bytes) -> None:
        buffer = self._input
        buffer += data
        at = 0
        while len(buffer) - at >= FRAME_HEAD.size:
            word, flags, stream = FRAME_HEAD.unpack_from(buffer, at)
            start = at + FRAME_HEAD.size
            end = start + (word >> 8)
            if end > len(buffer):
                break
            self._handle(word & 0xFF, flags, stream & LARGEST, buffer[start:end])
            at = end
        del buffer[:at]

    def output(self) -> bytes:
        data = bytes(self._output)
        self._output.clear()
        return data

    def _handle(self, kind: int, flags: int, stream: int, payload: bytearray) -> None:
        if kind == DATA:
            self._unreturned = self._grant(0, self._unreturned + len(payload))
        if stream:
            self._on_stream(kind, flags, stream, payload)
        else:
            self._on_control(kind, flags, payload)

    def _on_control(self, kind: int, flags: int, payload: bytearray) -> None:
        if kind == WINDOW_UPDATE:
            self._window += int.from_bytes(payload) & LARGEST
        elif kind == PING and not flags & ACK:
            self._write(PING, ACK, 0, payload)
        elif kind == SETTINGS and not flags & ACK:
            settings = dict(SETTING.iter_unpack(payload))
            growth = settings.get(INITIAL_WINDOW_SIZE, self._stream_window) - self._stream_window
            self._stream_window += growth
            self._on_settings(settings, growth)
            self._write(SETTINGS, ACK, 0, b"")

    @abstractmethod
    def _on_stream(self, kind: int, flags: int, stream: int, payload: bytearray) -> None: ...

    @abstractmethod
    def _on_settings(self, settings: Mapping[int, int], growth: int) -> None:
        """`growth` is what the window of each open stream gains."""

    def _write(self, kind: int, flags: int, stream: int, payload: bytes | bytearray | memoryview) -> None:
        self._output += FRAME_HEAD.pack(len(payload) << 8 | kind, flags, stream)
        self._output += payload

    def _grant(self, stream: int, unreturned: int) -> int:
        """Reopens a window of ours once half of it is used up, and returns what is still owed."""
        if unreturned < LARGEST // 2:
            return unreturned
        self._write(WINDOW_UPDATE, 0, stream, unreturned.to_bytes(4))
        return 0


def unpadded(payload: bytearray, flags: int) -> bytearray:
    return payload[1 : len(payload) - payload[0]] if flags & PADDED else payload


def header_fragment(payload: bytearray, flags: int) -> bytes:
    return bytes(unpadded(payload, flags)[5 if flags & PRIORITY else 0 :])


def header_block(headers: Mapping[str, str]) -> bytes:
    """It uses no header table, so it can be sent any number of times."""
    return hpack.Encoder().encode([hpack.NeverIndexedHeaderTuple(*each) for each in headers.items()], huffman=False)
