"""Writing files so that a crash leaves the old content or the new."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from stat import S_IMODE
from typing import Final

from landform.diagnostics import ExternalError

PRIVATE: Final = 0o600


@contextmanager
def reporting(summary: str, path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExternalError(summary, f"{path}: {error.strerror or error}.") from error


def read_if_present(path: Path) -> bytes | None:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return None


def has_content(path: Path, data: bytes) -> bool:
    """Compares a piece at a time. False also for what cannot be read, or can be read only once."""
    size = 1 << 20
    if not os.path.isfile(path):
        return False
    with suppress(OSError), path.open("rb") as file:
        pieces = (data[start : start + size] for start in range(0, len(data), size))
        return all(file.read(size) == piece for piece in pieces) and not file.read(1)
    return False


def write_at(descriptor: int, data: bytes, offset: int) -> None:
    written = os.pwrite(descriptor, data, offset)
    while written < len(data):
        written += os.pwrite(descriptor, memoryview(data)[written:], offset + written)


def overwrite(descriptor: int, data: bytes) -> None:
    write_at(descriptor, data, 0)
    os.ftruncate(descriptor, len(data))
    os.fsync(descriptor)


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        # Some network file systems cannot sync a directory.
        with suppress(OSError):
            os.fsync(descriptor)
    finally:
        os.close(descriptor)


def scratch_name(path: Path) -> Path:
    return path.with_name(f"{path.name}.{os.urandom(4).hex()}.landform-tmp")


def remove_scratch(path: Path) -> None:
    """Clears what a killed run left of its drafts of `path`."""
    for each in path.parent.glob(f"{glob.escape(path.name)}.{'[0-9a-f]' * 8}.landform-tmp"):
        each.unlink(missing_ok=True)


@contextmanager
def draft(path: Path, data: bytes, mode: int = PRIVATE) -> Iterator[tuple[Path, int]]:
    """A synced, open file beside `path`, to be renamed or linked to it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    name = scratch_name(path)
    descriptor = os.open(name, os.O_RDWR | os.O_CREAT | os.O_EXCL, mode)
    try:
        overwrite(descriptor, data)
        yield name, descriptor
    finally:
        os.close(descriptor)
        name.unlink(missing_ok=True)


def write_atomically(path: Path, data: bytes, mode: int = PRIVATE) -> None:
    with draft(path, data, mode) as (name, _):
        name.replace(path)
    sync_directory(path.parent)


def rewrite(path: Path, data: bytes) -> None:
    """`write_atomically` for a file that people own or share. It keeps its mode, and a link to it stays a link."""
    with rewriting(path, data):
        pass


@contextmanager
def rewriting(path: Path, data: bytes) -> Iterator[None]:
    """As `rewrite`, but the draft takes the file's place only if the block succeeds."""
    target = Path(os.path.realpath(path))
    mode = S_IMODE(target.stat().st_mode) if target.exists() else None
    with draft(target, data, 0o666 if mode is None else mode) as (name, _):
        yield
        name.replace(target)
    sync_directory(target.parent)
    if mode is not None:
        target.chmod(mode)  # what the umask took away
