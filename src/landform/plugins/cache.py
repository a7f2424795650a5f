"""Entries in the user's cache folder. One that is missing, damaged or of another format costs time and nothing else."""

from __future__ import annotations

import zlib
from contextlib import suppress
from pathlib import Path
from typing import Final

from landform.context import Context
from landform.files import write_atomically

_FORMAT: Final = b"landform-cache-1"


class Cache:
    """One kind of entry. Processes and threads may share it, because an entry appears whole or not at all."""

    def __init__(self, context: Context, kind: str) -> None:
        self._folder = context.cache_directory / kind

    def get(self, key: str) -> bytes | None:
        try:
            data = (self._folder / key).read_bytes()
        except OSError:
            return None
        size = len(_header(key, b""))
        content = data[size:]
        return content if data[:size] == _header(key, content) else None

    def put(self, key: str, content: bytes) -> None:
        with suppress(OSError):
            self._make_folder()
            write_atomically(self._folder / key, _header(key, content) + content)

    def keep_newest(self, count: int) -> None:
        with suppress(OSError):  # Another run may be doing the same.
            for entry in sorted(self._folder.iterdir(), key=lambda each: each.stat().st_mtime_ns)[:-count]:
                entry.unlink()

    def _make_folder(self) -> None:
        folders: tuple[Path, ...] = (self._folder.parent, self._folder)
        for folder in folders:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)


def _header(key: str, content: bytes) -> bytes:
    return _FORMAT + zlib.crc32(content, zlib.crc32(key.encode())).to_bytes(4)
