"""Which state is meant: the selected workspace and the state flags. Knowing that needs no backend."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ConfigError
from landform.storage.backends.base import DEFAULT_WORKSPACE
from landform.storage.files import read_if_present, reporting

_NAME_PUNCTUATION = frozenset("-_.~$&+=:@")


class StateOptions(Struct, frozen=True):
    """The flags -state, -state-out, -backup, -lock and -lock-timeout."""

    path: str | Path | None = None
    out: str | Path | None = None
    backup: str | Path | None = None
    lock: bool = True
    lock_timeout: float = 0.0


def current_workspace(context: Context) -> str:
    name = context.env.get("TF_WORKSPACE")
    if not name:
        with reporting("Failed to read the selected workspace", selection_file(context)):
            name = (read_if_present(selection_file(context)) or b"").decode(errors="replace").strip()
    return checked_workspace_name(name) if name else DEFAULT_WORKSPACE


def selection_file(context: Context) -> Path:
    return context.data_directory / "environment"


def checked_workspace_name(name: str) -> str:
    """The name becomes part of a path or a key."""
    if name.strip(".") and name.isascii() and all(each.isalnum() or each in _NAME_PUNCTUATION for each in name):
        return name
    detail = f'The workspace name "{name}" is not allowed. Use letters, digits and "-_.~", as in a URL.'
    raise ConfigError("Invalid workspace name", detail)
