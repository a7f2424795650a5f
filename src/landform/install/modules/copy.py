"""`init -from-module`: starts a root module from a copy of another."""

from __future__ import annotations

import shutil
from pathlib import Path

from landform.context import Context
from landform.diagnostics import ConfigError
from landform.events import Notice
from landform.install.cli_config import load_cli_config
from landform.install.files import disk_errors, scratch_beside
from landform.install.modules.fetcher import Fetcher
from landform.install.modules.sources import LocalSource, parse_source
from landform.install.network import Network
from landform.masking import redacted


def copy_module(context: Context, text: str) -> None:
    source = parse_source(text)
    if any(path != context.data_directory and not path.name.startswith(".") for path in context.directory.iterdir()):
        raise ConfigError(
            "Can't populate non-empty directory",
            "-from-module needs an empty directory, so that it overwrites nothing.",
        )
    context.emit(Notice(f'Copying configuration from "{redacted(text)}"...'))
    with disk_errors(f"copy {redacted(text)}"):
        if isinstance(source, LocalSource):
            _copy(context.directory / source.path, context.directory)
            return
        with Network(context, load_cli_config(context)) as network, scratch_beside(context.data_directory) as package:
            fetcher = Fetcher(context, network)
            _copy(package / fetcher.fetch(fetcher.resolve(source, None)[0], package), context.directory)


def _copy(module: Path, destination: Path) -> None:
    """Copies the module without hidden files, as the peers do: those belong to its repository."""

    def left_behind(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if name.startswith(".") or Path(folder, name).resolve() == destination.resolve()]

    shutil.copytree(module, destination, symlinks=True, ignore=left_behind, dirs_exist_ok=True)
