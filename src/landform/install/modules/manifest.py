"""`.terraform/modules/modules.json`, which is shared with the peers."""

from __future__ import annotations

from pathlib import Path

import msgspec
from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ExternalError
from landform.install.files import disk_errors, write_file


class InstalledModule(Struct, frozen=True, rename="pascal", kw_only=True, omit_defaults=True):
    key: str  # the names of the calls from the root, joined by dots
    source: str
    version: str = ""
    dir: str


class _Manifest(Struct, rename="pascal"):
    modules: list[InstalledModule] | None = None


def _path(context: Context) -> Path:
    return context.data_directory / "modules" / "modules.json"


def read_manifest(context: Context) -> dict[str, InstalledModule]:
    path = _path(context)
    with disk_errors(f"read {path}"):
        data = path.read_bytes() if path.exists() else b""
    try:
        modules = msgspec.json.decode(data or b"{}", type=_Manifest).modules
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise ExternalError(
            "Failed to read modules manifest file", f'{path}: {error}. Delete it and run "landform init".'
        ) from None
    return {entry.key: entry for entry in modules or ()}


def write_manifest(context: Context, modules: dict[str, InstalledModule]) -> None:
    modules = {"": InstalledModule(key="", source="", dir=".")} | modules
    write_file(_path(context), msgspec.json.encode(_Manifest([modules[key] for key in sorted(modules)])))
