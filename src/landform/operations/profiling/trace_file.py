"""The file of a trace. It is tried before the run, and written after it."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Final

from landform.diagnostics import ExternalError

_TRACE_START: Final = b'{"traceEvents"'


def check_trace_file(path: Path) -> None:
    """Leaves the file as it is, or absent."""
    try:
        is_new = not os.path.lexists(path)
        _refuse_precious(path)
        if not path.is_fifo():  # its reader would take this for the end
            path.open("ab").close()
        if is_new:
            path.unlink()
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def write_trace_file(path: Path, trace: bytes) -> None:
    try:
        _refuse_precious(path)  # the run itself may have saved a state or a plan there
        path.write_bytes(trace)
    except OSError as error:
        raise _unwritable(path, error.strerror) from None


def _refuse_precious(path: Path) -> None:
    if path.is_file():
        with path.open("rb") as file:
            if file.read(len(_TRACE_START)) not in (b"", _TRACE_START):
                raise _unwritable(path, "it holds something other than a trace, which would be lost")


def _unwritable(path: Path, reason: str | None) -> ExternalError:
    return ExternalError("Cannot write the profile", f"{path}: {reason}.")
