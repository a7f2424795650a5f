"""A journal in a local file: a heading, and then a line `CRC-32 ENTRY` for each entry.

An append goes to the operating system at once, so it survives a kill; a sync makes it survive a power cut. What follows
the last line break is a torn entry or reserved space. The writer holds a lock on the file, which tells a running apply
from one that died. It never writes into a file that it found: it puts a new, locked one in its place.
"""

from __future__ import annotations

import fcntl
import os
from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Final
from zlib import crc32

from landform.diagnostics import ExternalError
from landform.files import draft, remove_scratch, reporting, sync_directory, write_at
from landform.storage.journal import AbandonedJournal, Journal, JournalInUseError

_TITLE: Final = b"landform journal "
_VERSION: Final = b"1"
HEADING: Final = _TITLE + _VERSION + b"\n"

_sync_data = getattr(os, "fdatasync", os.fsync)


class FileJournal(Journal):
    """Positions are offsets in the file."""

    def __init__(self, path: Path) -> None:
        self.location, self._path = str(path), path
        self._descriptor: int | None = None
        self._synced = self._reserved = 0

    def read(self) -> AbandonedJournal | None:
        data = self._read_file()
        if data is None:
            return None
        lines = data.split(b"\n")[1:-1]
        entries = [line[9:] for line in lines if line[9:] and line[:8] == b"%08x" % crc32(line[9:])]
        return AbandonedJournal(entries, len(lines) - len(entries), data)

    def _read_file(self) -> bytes | None:
        with reporting("Failed to read the journal", self._path):
            try:
                with self._path.open("rb") as file:
                    fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    data = file.read()
            except FileNotFoundError:
                self.end = 0
                return None
            except BlockingIOError:
                raise JournalInUseError(self.location) from None
        heading = data.partition(b"\n")[0]
        if not heading.startswith(_TITLE):
            detail = f"{self._path} is not a landform journal. Move it away to go on without it."
            raise ExternalError("Unreadable journal", detail)
        if (version := heading.removeprefix(_TITLE)) != _VERSION:
            detail = (
                f"{self._path} has format version {version.decode(errors='replace')}. Use the landform that wrote it."
            )
            raise ExternalError("Unsupported journal format", detail)
        self.end = max(data.rfind(b"\n") + 1, len(HEADING))
        return data

    def append(self, batch: Sequence[bytes]) -> None:
        lines = b"".join([b"%08x %b\n" % (crc32(entry), entry) for entry in batch])
        if self._descriptor is None:
            self._replace((self._read_file() or b"")[len(HEADING) : self.end] + lines)
            return
        try:  # `_reporting` would cost more than the write
            write_at(self._descriptor, lines, self.end)
        except OSError:
            with self._reporting():
                raise
        self.end += len(lines)

    def reserve(self, size: int) -> None:
        if self._descriptor is not None and self._reserved < self.end + size:
            start, wanted = max(self._reserved, self.end), self.end + 2 * size
            with self._reporting():
                write_at(self._descriptor, bytes(wanted - start), start)
            self._reserved = wanted

    def sync(self) -> None:
        if self._descriptor is not None and self._synced < self.end:
            with self._reporting():
                _sync_data(self._descriptor)
            self._synced = self.end

    async def synced(self) -> None:
        import asyncio

        end = self.end
        await asyncio.sleep(0)  # the other steps that are ready append first, and one sync serves them all
        if self._synced < end:
            self.sync()

    def discard(self, through: int) -> None:
        if through <= 0:
            return
        with self._reporting():
            if through < self.end:
                self._replace(self._path.read_bytes()[through : self.end])
                return
            self._path.unlink(missing_ok=True)
            remove_scratch(self._path)
        self.close()
        self.end = 0

    def _replace(self, lines: bytes) -> None:
        with self._reporting():
            remove_scratch(self._path)
            with draft(self._path, HEADING + lines) as (name, descriptor):
                fcntl.flock(descriptor, fcntl.LOCK_EX)
                name.replace(self._path)
                self.close()
                self._descriptor = os.dup(descriptor)
            self.end = self._synced = self._reserved = len(HEADING) + len(lines)
            sync_directory(self._path.parent)

    def _reporting(self) -> AbstractContextManager[None]:
        return reporting("Failed to write the journal", self._path)

    def close(self) -> None:
        if self._descriptor is not None:
            os.close(self._descriptor)
            self._descriptor = None
