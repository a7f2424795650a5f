"""Installs modules as the loader meets their calls, in the peers' layout, since `path.module` ends up in states."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landform.addresses import ModulePath
from landform.config.loader import Locator, ModuleRequest
from landform.context import Context
from landform.diagnostics import ConfigError, blaming
from landform.events import Notice
from landform.install.cli_config import load_cli_config
from landform.install.files import disk_errors, staged
from landform.install.modules.fetcher import Fetcher
from landform.install.modules.locator import requested_source, what_changed
from landform.install.modules.manifest import InstalledModule, read_manifest, write_manifest
from landform.install.modules.sources import LocalSource, RegistrySource, RemoteSource
from landform.install.network import Network
from landform.masking import redacted


@contextmanager
def module_installer(context: Context, upgrade: bool = False) -> Iterator[Locator]:
    with Network(context, load_cli_config(context)) as network:
        installer = _Installer(context, Fetcher(context, network), upgrade)
        try:
            yield installer.locate
        finally:
            installer.save()


class _Installer:
    def __init__(self, context: Context, fetcher: Fetcher, upgrade: bool) -> None:
        self._context = context
        self._fetcher = fetcher
        self._upgrade = upgrade
        self._saved = read_manifest(context)
        self._installed = dict(self._saved)
        self._within_package: dict[ModulePath, str] = {}  # where each module lies in the package that was fetched
        self._announced = False

    def save(self) -> None:
        if self._installed != self._saved:
            write_manifest(self._context, self._installed)
            self._saved = dict(self._installed)

    def locate(self, request: ModuleRequest) -> str:
        if not self._announced:
            self._announced = True
            self._say("Upgrading modules..." if self._upgrade else "Initializing modules...")
        key = ".".join(request.path)
        with blaming(request.range), disk_errors(f'install the module "{key}"'):
            source = requested_source(request)
            if isinstance(source, LocalSource):
                entry = InstalledModule(key=key, source=str(source), dir=self._local(request, source))
            else:
                package = _join(self._context.data_path, "modules", key)
                entry = self._current(request, source, key) or self._fetch(request, source, key, package)
                self._within_package[request.path] = _join(".", entry.dir.removeprefix(package).lstrip("/"))
        if self._upgrade or self._installed.get(key) != entry:
            self._say(f"- {key} in {entry.dir}")
        self._installed[key] = entry
        return entry.dir

    def _say(self, message: str) -> None:
        self._context.emit(Notice(message))

    def _local(self, request: ModuleRequest, source: LocalSource) -> str:
        if parent := self._within_package.get(request.path[:-1]):
            place = self._within_package[request.path] = _join(parent, source.path)
            if place.split("/")[0] == "..":
                raise ConfigError(
                    "Local module path escapes module package", f'"{source}" leads outside the package that holds it.'
                )
        directory = _join(request.parent_directory, source.path)
        if not (self._context.directory / directory).is_dir():
            raise ConfigError("Unreadable module directory", f"There is no directory {directory}.")
        return _follow_links(self._context.directory, directory)

    def _current(
        self, request: ModuleRequest, source: RegistrySource | RemoteSource, key: str
    ) -> InstalledModule | None:
        entry = self._installed.get(key)
        if self._upgrade or entry is None or what_changed(entry, source, request.version):
            return None
        return entry if (self._context.directory / entry.dir).is_dir() else None

    def _fetch(
        self, request: ModuleRequest, source: RegistrySource | RemoteSource, key: str, package: str
    ) -> InstalledModule:
        remote, version = self._fetcher.resolve(source, request.version)
        name = f"{source.package} {version}" if isinstance(source, RegistrySource) else redacted(str(source))
        self._say(f"Downloading {name} for {key}...")
        target = self._context.directory / package
        with staged(target) as new:
            subdirectory = self._fetcher.fetch(remote, new)
            # A run that is killed after the swap must not find the old entry beside the new files.
            self._installed.pop(key, None)
            self.save()
        self._fetcher.remember(remote, target)
        return InstalledModule(key=key, source=str(source), version=version, dir=_join(package, subdirectory))


def _join(*paths: str) -> str:
    return posixpath.normpath(posixpath.join(*paths))


def _follow_links(root: Path, path: str) -> str:
    """A local module's real directory, as the peers store it. It stays relative unless a link is absolute."""
    real = "."
    for step in Path(path).parts:
        here = root / real / step
        real = _follow_links(root, posixpath.join(real, here.readlink())) if here.is_symlink() else _join(real, step)
    return real
