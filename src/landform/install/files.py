"""Puts installed trees, links and archives in place whole or not at all."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landform.diagnostics import ExternalError
from landform.files import rewrite


@contextmanager
def disk_errors(action: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise ExternalError("File system error", f"Cannot {action}: {error}.") from error


def remove(path: Path) -> None:
    """Removes a tree, file or link, but never what a link points to."""
    if path.is_dir() and not path.is_symlink():
        from shutil import rmtree  # slow to import, and a plan never needs it

        rmtree(path)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def scratch_beside(target: Path) -> Iterator[Path]:
    """An unused name in the target's folder. Whatever has that name at the end is removed."""
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".landform-{os.urandom(8).hex()}")
    try:
        yield scratch
    finally:
        remove(scratch)


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path at which to build a tree, link or download, which replaces the target only if the block succeeds."""
    with scratch_beside(target) as new:
        yield new
        put_in_place(new, target)


def put_in_place(new: Path, target: Path) -> None:
    with scratch_beside(target) as old:
        # One rename can replace a file or a link, but cannot replace a folder or put one in a link's place.
        if os.path.lexists(target) and any(path.is_dir() and not path.is_symlink() for path in (new, target)):
            target.rename(old)
        new.replace(target)


def write_file(path: Path, content: bytes) -> None:
    with disk_errors(f"write {path}"):
        rewrite(path, content)


@contextmanager
def exclusively(path: Path) -> Iterator[None]:
    """Keeps other threads and processes of landform out of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.with_name(f"{path.name}.lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
