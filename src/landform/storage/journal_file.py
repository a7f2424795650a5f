"""The journal on disk. Its writer holds a lock on it, which tells a running apply from one that died."""

from __future__ import annotations

import fcntl
import os
from pathlib import Path

from landform.state.journal import HEADING
from landform.storage.files import draft, reporting, sync_directory, write_at

_sync_data = getattr(os, "fdatasync", os.fsync)


class JournalInUse(Exception):
    """A running apply is writing the journal."""


def read_abandoned(path: Path) -> bytes | None:
    with reporting("Failed to read the journal", path):
        try:
            with path.open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return file.read()
        except FileNotFoundError:
            return None
        except BlockingIOError:
            raise JournalInUse from None


class JournalFile:
    """A new journal, which replaces any earlier one in a single step. Failures are raised as `OSError`."""

    def __init__(self, path: Path, records: bytes) -> None:
        with draft(path, HEADING + records) as (name, descriptor):
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            name.replace(path)
            sync_directory(path.parent)
            self._descriptor = os.dup(descriptor)
        self.end = self._synced = self._reserved = len(HEADING + records)

    def append(self, record: bytes) -> None:
        write_at(self._descriptor, record, self.end)
        self.end += len(record)

    def reserve(self, size: int) -> None:
        """Claims disk space now, so that a disk that fills up still takes the results of the work in flight."""
        if self._reserved < self.end + size:
            start, wanted = max(self._reserved, self.end), self.end + 2 * size
            write_at(self._descriptor, bytes(wanted - start), start)
            self._reserved = wanted

    def sync(self, through: int | None = None) -> None:
        if self._synced < (through or self.end):
            _sync_data(self._descriptor)
            self._synced = self.end

    def close(self) -> None:
        os.close(self._descriptor)
