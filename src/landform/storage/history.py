"""The latest snapshots of a state, kept on this machine as the bytes that the backend held."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Final

from msgspec import Struct

from landform.diagnostics import Error
from landform.files import has_content, read_if_present, reporting, write_atomically
from landform.state.formats import UndecryptableError
from landform.state.model import Snapshot
from landform.storage.codec import StateCodec

KEPT: Final = 20


class EarlierState(Struct, frozen=True):
    serial: int
    lineage: str
    saved: float  # seconds since the epoch
    objects: int
    path: Path


class HistoryFile(Struct, frozen=True, order=True):
    position: int  # serials can go back, as after a forced push
    serial: int
    path: Path


class History:
    """`backup` is the peers' `.backup` file, which is one more earlier snapshot."""

    def __init__(self, directory: Path, backup: Path | None, codec: StateCodec) -> None:
        self.directory, self._backup, self._codec = directory, backup, codec
        self.undecryptable: list[Path] = []  # what `snapshots` last passed over for want of a key

    def files(self) -> list[HistoryFile]:
        """The history's files, oldest first."""
        with reporting("Failed to read the state history", self.directory):
            paths = list(self.directory.iterdir()) if self.directory.is_dir() else []
        matches = ((re.fullmatch(r"(\d+)-serial-(\d+)\.json", path.name), path) for path in paths)
        return sorted(HistoryFile(int(match[1]), int(match[2]), path) for match, path in matches if match)

    def paths(self, *, with_backup: bool = True) -> list[Path]:
        """The history's files and the backup, newest first. The backup leads only if a peer wrote it last."""
        paths, backup = [file.path for file in reversed(self.files())], self._backup
        if not with_backup or backup is None or not backup.is_file():
            return paths
        is_newest = paths and backup.stat().st_mtime_ns > paths[0].stat().st_mtime_ns
        return [backup, *paths] if is_newest else [*paths, backup]

    def snapshots(self) -> Iterator[tuple[EarlierState, Snapshot]]:
        """The distinct snapshots that can be decoded, newest first. Raises if it has no key for the newest."""
        seen: set[tuple[str, int]] = set()
        self.undecryptable = []
        for path in self.paths():
            with reporting("Failed to read the state history", path):
                data, saved = path.read_bytes(), path.stat().st_mtime
            try:
                snapshot = self._codec.decode(data, str(path))
            except UndecryptableError:
                if not seen:
                    raise
                self.undecryptable.append(path)
                continue
            except Error:
                continue
            if (snapshot.lineage, snapshot.serial) not in seen:
                seen.add((snapshot.lineage, snapshot.serial))
                objects = sum(len(resource.objects) for resource in snapshot.resources.values())
                yield EarlierState(snapshot.serial, snapshot.lineage, saved, objects, path), snapshot

    def latest_has_resources(self, *, with_backup: bool) -> bool:
        for path in self.paths(with_backup=with_backup):
            try:
                return bool(self._codec.decode(read_if_present(path) or b"", str(path)).resources)
            except UndecryptableError:
                return True  # for all we know
            except (Error, OSError):
                continue
        return False

    def keep(self, data: bytes, serial: int) -> None:
        files = self.files()
        with reporting("Failed to keep a copy of the state", self.directory):
            if files and files[-1].serial == serial and has_content(files[-1].path, data):
                return
            self.directory.parent.mkdir(parents=True, exist_ok=True)
            self.directory.mkdir(mode=0o700, exist_ok=True)
            position = files[-1].position + 1 if files else 1
            write_atomically(self.directory / f"{position:06}-serial-{serial}.json", data)
            for file in files[: 1 - KEPT]:
                file.path.unlink(missing_ok=True)

    def clear(self) -> None:
        with reporting("Failed to delete the state history", self.directory):
            for file in self.files():
                file.path.unlink()
