"""What a command prints: passed on line by line, with the end kept for an error message."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

_TAIL_BYTES = 8 * 1024
_CHUNK_BYTES = 64 * 1024


class Readable(Protocol):
    async def read(self, n: int, /) -> bytes: ...


class Output:
    """Splits output into lines. To bound memory, a line longer than a chunk is passed on in pieces."""

    def __init__(self, on_line: Callable[[str], None] = lambda _: None) -> None:
        self._on_line = on_line
        self._unfinished = b""
        self._tail = b""

    @property
    def tail(self) -> str:
        return self._tail.decode(errors="replace")

    def feed(self, chunk: bytes) -> None:
        self._tail = (self._tail + chunk)[-_TAIL_BYTES:]
        *lines, self._unfinished = (self._unfinished + chunk).split(b"\n")
        for line in lines:
            self._emit(line)
        if len(self._unfinished) > _CHUNK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._unfinished:
            self._emit(self._unfinished)
        self._unfinished = b""

    async def drain(self, stream: Readable) -> None:
        while chunk := await stream.read(_CHUNK_BYTES):
            self.feed(chunk)
        self.flush()

    def _emit(self, line: bytes) -> None:
        self._on_line(line.removesuffix(b"\r").decode(errors="replace"))
