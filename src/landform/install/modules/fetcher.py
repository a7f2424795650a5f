"""Fetches a module's package, whatever its kind of source."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Final
from urllib.parse import unquote

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError
from landform.install.files import scratch_beside
from landform.install.modules.registry import ModuleRegistry
from landform.install.modules.sources import RegistrySource, RemoteSource
from landform.install.network import Network
from landform.install.urls import split_url
from landform.masking import redacted

_MAX_REFERRALS: Final = 10


class Fetcher:
    def __init__(self, context: Context, network: Network) -> None:
        self._context = context
        self._network = network
        self._registry = ModuleRegistry(network)
        self._fetched: dict[tuple[str, str], Path] = {}

    def resolve(self, source: RegistrySource | RemoteSource, constraints: str | None) -> tuple[RemoteSource, str]:
        """Where the package is, and the version that a registry selected."""
        if isinstance(source, RemoteSource):
            return source, ""
        version = self._registry.newest_version(source, constraints)
        return self._registry.location(source, version), version

    def fetch(self, source: RemoteSource, target: Path) -> str:
        """Makes the package at `target`, and returns the module's directory within it."""
        if earlier := self._fetched.get((source.getter, source.url)):
            shutil.copytree(earlier, target, symlinks=True)
        else:
            self._download(source, target, _MAX_REFERRALS)
        return _find_subdirectory(source, target)

    def remember(self, source: RemoteSource, folder: Path) -> None:
        """Later calls for the same package copy this folder."""
        if not folder.is_symlink():
            self._fetched[source.getter, source.url] = folder

    def _download(self, source: RemoteSource, target: Path, referrals: int) -> None:
        source.require_support()
        if source.getter == "git":
            from landform.install.modules.git import clone

            clone(source.url, target, self._context)
            return
        from landform.install.modules import web

        if web.is_archive(source.url):
            web.fetch_archive(source.url, target, self._network, self._context)
        elif source.getter == "file":
            folder = Path(unquote(split_url(source.url).path))
            if not folder.is_dir():
                raise ConfigError("Unreadable module directory", f"There is no directory {folder}.")
            target.symlink_to(folder)
        elif referrals:
            real = web.real_source(source.url, self._network, self._context)
            with scratch_beside(target) as package:
                self._download(real, package, referrals - 1)
                (package / _find_subdirectory(real, package)).rename(target)
        else:
            raise ExternalError("Failed to download module", f"{redacted(source.url)} refers on too many times.")


def _find_subdirectory(source: RemoteSource, package: Path) -> str:
    """Finds the module within its package. A pattern may stand for an archive's one folder of unknown name."""
    if not source.subdirectory:
        return ""
    pattern = source.subdirectory
    found = [path for path in package.glob(pattern.replace("**", "*")) if path.is_dir()]
    if len(found) != 1:
        problem = "more than one directory matching" if found else "no directory"
        raise ConfigError("Unreadable module subdirectory", f'{redacted(source.url)} has {problem} "{pattern}".')
    if not found[0].resolve().is_relative_to(package.resolve()):
        raise ConfigError("Unreadable module subdirectory", f'"{pattern}" is a link that leads outside its package.')
    return found[0].relative_to(package).as_posix()
