"""The latest snapshots of a state, kept on this machine."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Final

from msgspec import Struct

from landform.storage.files import reporting, write_atomically

KEPT: Final = 20


class Entry(Struct, frozen=True, order=True):
    position: int  # serials can go back, as after a forced push
    serial: int
    path: Path


class History:
    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def entries(self) -> list[Entry]:
        """Oldest first."""
        with reporting("Failed to read the state history", self.directory):
            paths = list(self.directory.iterdir()) if self.directory.is_dir() else []
        matches = ((re.fullmatch(r"(\d+)-serial-(\d+)\.json", path.name), path) for path in paths)
        return sorted(Entry(int(match[1]), int(match[2]), path) for match, path in matches if match)

    def clear(self) -> None:
        with reporting("Failed to delete the state history", self.directory):
            for entry in self.entries():
                entry.path.unlink()

    def keep(self, data: bytes, serial: int) -> None:
        entries = self.entries()
        with reporting("Failed to keep a copy of the state", self.directory):
            if entries and entries[-1].serial == serial and entries[-1].path.read_bytes() == data:
                return
            self.directory.parent.mkdir(parents=True, exist_ok=True)
            self.directory.mkdir(mode=0o700, exist_ok=True)
            position = entries[-1].position + 1 if entries else 1
            write_atomically(self.directory / f"{position:06}-serial-{serial}.json", data)
            for entry in entries[: 1 - KEPT]:
                entry.path.unlink(missing_ok=True)
