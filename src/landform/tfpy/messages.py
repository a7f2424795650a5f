"""What landform and the interpreter that runs the Python files say to each other, as lines of JSON."""

from __future__ import annotations

import os
from typing import Final

from msgspec import Struct

BINDINGS: Final = "bindings"

Place = tuple[str, int]  # an absolute path and a line


class Request(Struct, frozen=True):
    folder: str  # its real path
    name: str
    comment: str
    stand_ins: bool = False  # in place of the bindings


class Failure(Struct, frozen=True):
    summary: str
    detail: str
    place: Place | None = None
    may_need_bindings: bool = False  # whether other bindings might mend it


class Outcome(Struct, frozen=True, kw_only=True):
    """With stand-ins, a failure comes with the text of all that was declared before it."""

    text: str | None = None
    origins: list[Place | None] = []
    failure: Failure | None = None
    texts: dict[str, str] = {}  # of the files that the places name
    reads: dict[str, str] = {}  # each file and folder of the user's that was opened, and its `stamp` then


def stamp(path: str) -> str:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ""
    return f"{status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
