"""A state file under the peers' lock.

The peers lock the file itself, and one that waits for the lock keeps the file open. Renaming a new file over it would
leave that peer to read a stale state and write to a file with no name; rewriting it in place could be torn by a kill.
So a finished, locked stand-in takes the name while the original is rewritten, and then the original takes it back.
"""

from __future__ import annotations

import fcntl
import os
import stat
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Final

from landform.files import draft, overwrite, scratch_name, sync_directory, write_at

# Left in a file that has lost its name, so that a peer that still has it open stops with an error.
_RETIRED: Final = b"This state file was replaced while it was open. Run the command again.\n"
_SHARED: Final = 0o666


def try_lock(descriptor: int) -> bool:
    """Takes a lock that excludes the peers' `fcntl` lock, and belongs to the open file rather than to the process."""
    try:
        if sys.platform == "linux":
            fcntl.fcntl(descriptor, fcntl.F_OFD_SETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, os.SEEK_SET, 0, 0, 0))
        else:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)  # on BSD systems the two kinds conflict
    except (BlockingIOError, PermissionError):
        return False
    return True


def read_settled(path: Path) -> bytes | None:
    """Reads the file without the lock, and retries if it changed during the read."""
    while True:
        try:
            with path.open("rb") as file:
                before = os.fstat(file.fileno())
                data = file.read()
            after = path.stat()
        except FileNotFoundError:
            return None
        unchanged = os.path.samestat(before, after) and before.st_ctime_ns == after.st_ctime_ns
        if unchanged or not stat.S_ISREG(before.st_mode):
            return data


class StateFile:
    """The open file. If there was none, it holds `placeholder` until it is written, and is removed if it never is."""

    def __init__(self, path: Path, placeholder: Callable[[], bytes]) -> None:
        self._path = path
        self.is_placeholder = False
        while True:
            try:
                self._descriptor = os.open(path, os.O_RDWR)
                return
            except FileNotFoundError:
                with suppress(FileExistsError):
                    self._descriptor = self._create(placeholder())
                    self.is_placeholder = True
                    return

    def _create(self, placeholder: bytes) -> int:
        with draft(self._path, placeholder, _SHARED) as (name, descriptor):
            try_lock(descriptor)
            if _link(name, self._path):
                return os.dup(descriptor)
        return os.open(self._path, os.O_RDWR | os.O_CREAT | os.O_EXCL, _SHARED)

    def lock(self) -> bool:
        return try_lock(self._descriptor)

    @property
    def has_its_name(self) -> bool:
        try:
            return os.path.samestat(os.fstat(self._descriptor), self._path.stat())
        except FileNotFoundError:
            return False

    def write(self, data: bytes) -> None:
        aside = scratch_name(self._path)
        with draft(self._path, data) as (name, stand_in):
            os.fchmod(stand_in, stat.S_IMODE(os.fstat(self._descriptor).st_mode))
            try_lock(stand_in)
            if self.has_its_name and not _link(self._path, aside):
                # With no hard links, the draft has at least shown that there is room.
                os.ftruncate(stand_in, 0)
                overwrite(self._descriptor, data)
            else:
                try:
                    name.replace(self._path)
                    self.is_placeholder = False
                    sync_directory(self._path.parent)
                    self._take_name_back(aside, stand_in, data)
                finally:
                    aside.unlink(missing_ok=True)
        self.is_placeholder = False

    def _take_name_back(self, aside: Path, stand_in: int, data: bytes) -> None:
        try:
            overwrite(self._descriptor, data)
            aside.replace(self._path)
        except OSError:
            # The state is safe in the stand-in, which therefore stays.
            _retire(self._descriptor)
            os.dup2(stand_in, self._descriptor, inheritable=False)
        else:
            sync_directory(self._path.parent)
            _retire(stand_in)

    def remove(self) -> None:
        if self.has_its_name:
            self._path.unlink()
            _retire(self._descriptor)
        self.is_placeholder = False

    def close(self) -> None:
        try:
            if self.is_placeholder:
                self.remove()
        finally:
            os.close(self._descriptor)


def _link(existing: Path, new: Path) -> bool:
    """Makes a hard link. Returns False if the file system cannot."""
    try:
        os.link(existing, new)
    except FileExistsError:
        raise
    except OSError:
        return False
    return True


def _retire(descriptor: int) -> None:
    with suppress(OSError):
        write_at(descriptor, _RETIRED, 0)
        os.ftruncate(descriptor, len(_RETIRED))
