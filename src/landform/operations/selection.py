"""Which workspace is selected. Knowing that needs no backend."""

from __future__ import annotations

from pathlib import Path

from landform.context import Context
from landform.diagnostics import ConfigError
from landform.files import read_if_present, reporting, rewrite
from landform.storage.backends.base import DEFAULT_WORKSPACE

_NAME_PUNCTUATION = frozenset("-_.~$&+=:@")


def current_workspace(context: Context) -> str:
    name = context.workspace or context.env.get("TF_WORKSPACE")
    if not name:
        with reporting("Failed to read the selected workspace", selection_file(context)):
            name = (read_if_present(selection_file(context)) or b"").decode(errors="replace").strip()
    return checked_workspace_name(name) if name else DEFAULT_WORKSPACE


def selection_file(context: Context) -> Path:
    return context.data_directory / "environment"


def checked_workspace_name(name: str) -> str:
    """Refuses a name that is unsafe as part of a path or a key."""
    if name.strip(".") and name.isascii() and all(each.isalnum() or each in _NAME_PUNCTUATION for each in name):
        return name
    detail = f'The workspace name "{name}" is not allowed. Use letters, digits and "-_.~", as in a URL.'
    raise ConfigError("Invalid workspace name", detail)


def remember_selection(context: Context, name: str) -> None:
    with reporting("Failed to select the workspace", selection_file(context)):
        rewrite(selection_file(context), name.encode())
