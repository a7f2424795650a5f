"""The flags that say how a state is opened. Importing this loads no backend."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct


class StateOptions(Struct, frozen=True):
    """The flags -state, -state-out, -backup, -lock and -lock-timeout."""

    path: str | Path | None = None
    out: str | Path | None = None
    backup: str | Path | None = None
    lock: bool = True
    lock_timeout: float = 0.0
