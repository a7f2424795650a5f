"""Installs the providers that a configuration needs, and records them in the lock file."""

from __future__ import annotations

from collections.abc import Sequence
from os.path import realpath
from pathlib import Path

from msgspec import Struct

from landform.addresses import ProviderSource
from landform.context import Context
from landform.diagnostics import ConfigError, warning
from landform.events import Notice
from landform.install.cli_config import CliConfig, Method, load_cli_config
from landform.install.files import disk_errors, staged
from landform.install.machine import current_platform
from landform.install.network import Network
from landform.install.parallel import run_all, serialized
from landform.install.providers.cache import PackageCache
from landform.install.providers.finder import Finder
from landform.install.providers.installed import installed_folder
from landform.install.providers.lockfile import LOCK_FILE, Lock, Locks, locked_hashes, read_locks, write_locks
from landform.install.providers.needs import Need, Requirements, plugin_needs, warn_of_overrides
from landform.install.providers.packages import Release, folder_hash


class _Selection(Struct, frozen=True):
    need: Need
    release: Release
    hashes: frozenset[str]
    folder: Path  # verified, but perhaps not yet linked into the data directory
    message: str
    one_platform: bool = False  # newly locked, with nothing known of other platforms


def install_providers(
    context: Context,
    requirements: Requirements,
    *,
    upgrade: bool = False,
    plugin_dirs: Sequence[str | Path] = (),
    lockfile_readonly: bool = False,
    prune: bool = True,
) -> Locks:
    """Returns the selections. Without `prune`, the lock file keeps the providers that are not needed here."""
    if upgrade and lockfile_readonly:
        raise ConfigError("Conflicting options", "The -upgrade flag conflicts with -lockfile=readonly.")
    context = serialized(context)
    config, before = load_cli_config(context), read_locks(context)
    needs = plugin_needs(requirements, context)
    warn_of_overrides(needs, config, context)
    wanted = [need for need in needs if need.home.identity not in config.dev_overrides]
    if plugin_dirs:
        config.methods = [Method("filesystem_mirror", str(folder)) for folder in plugin_dirs]
    with Network(context, config) as network:
        selector = _Selector(context, config, network, before, upgrade)
        selections = run_all(selector.select, wanted, network)

    # A provider that is overridden or already running keeps its entry, for the people who install it.
    unmanaged = {source.identity for source in requirements} - {need.home.identity for need in wanted}
    if not prune:
        unmanaged |= {source.identity for source in before} - {source.identity for source in requirements}
    after = {source: lock for source, lock in before.items() if source.identity in unmanaged}
    for selection in selections:
        after |= _entries(selection, before, context)
    if lockfile_readonly:
        _check_readonly(selections, before, after, context)
    for selection in selections:
        _link(selection, context)
    if after != before and not lockfile_readonly:
        _save(after, selections, context)
    return after


class _Selector:
    def __init__(self, context: Context, config: CliConfig, network: Network, locks: Locks, upgrade: bool) -> None:
        self._context = context
        self._locks = locks
        self._upgrade = upgrade
        self._finder = Finder(context, network, config.methods, locks)
        self._cache = PackageCache(context, network, config.plugin_cache)

    def select(self, need: Need) -> _Selection:
        with disk_errors(f"install {need.home.short}"):
            version = self._version(need)
            return self._reuse(need, version) or self._fetch(need, version)

    def _say(self, message: str) -> None:
        self._context.emit(Notice(f"- {message}"))

    def _version(self, need: Need) -> str:
        name = need.home.short
        if not self._upgrade and (version := need.locked_version(self._locks)):
            self._say(f"Reusing previous version of {name} from the dependency lock file")
            return version
        if need.constraints:
            self._say(f'Finding {name} versions matching "{need.constraints}"...')
        else:
            self._say(f"Finding latest version of {name}...")
        return self._finder.newest_version(need)

    def _reuse(self, need: Need, version: str) -> _Selection | None:
        """Finds a package that is already on this disk and matches the lock file."""
        for source in need.spellings(self._locks):
            release = Release(source, version, current_platform())
            if hashes := locked_hashes(self._locks, release):
                folder = installed_folder(release, self._context)
                if folder.is_dir() and folder_hash(folder, self._context) in hashes:
                    return _Selection(need, release, hashes, folder, f"Using previously-installed {release}")
                if cached := self._cache.find(release, hashes):
                    return _Selection(need, release, hashes, cached, f"Using {release} from the shared cache directory")
        return None

    def _fetch(self, need: Need, version: str) -> _Selection:
        package = self._finder.package(need, version, current_platform())
        release = package.release
        self._say(f"Installing {release}...")
        locked = locked_hashes(self._locks, release)
        unpacked = self._cache.unpack(package, locked)
        hashes = locked | unpacked.hashes | package.published
        message = f"Installed {release} ({package.trust})"
        return _Selection(need, release, hashes, unpacked.folder, message, not locked and not package.published)


def _entries(selection: _Selection, before: Locks, context: Context) -> dict[ProviderSource, Lock]:
    """The lock entries to write: the selection's, and the other public registry's if its version is the same."""
    need, release = selection.need, selection.release
    entries = {
        source: Lock(release.version, need.constraints, before[source].hashes)
        for source in need.spellings(before)
        if source in before and before[source].version == release.version
    }
    if entries and release.source not in entries:
        detail = (
            f"{release} is locked for {next(iter(entries)).host}, but came from {release.source.host}. "
            "Each registry has its own builds, so the version was kept and the locked checksums could not be used."
        )
        context.warn(warning("Provider installed from the other public registry", detail))
    return entries | {release.source: Lock(release.version, need.constraints, selection.hashes)}


def _check_readonly(selections: list[_Selection], before: Locks, after: Locks, context: Context) -> None:
    if changed := before.keys() ^ after.keys():
        raise ConfigError(
            "Provider dependency changes detected",
            f"{LOCK_FILE} is read-only, but its entries must change for {', '.join(sorted(map(str, changed)))}. "
            'Run "landform init" without -lockfile=readonly.',
        )
    if any(selection.hashes != before[selection.release.source].hashes for selection in selections):
        detail = f"{LOCK_FILE} is read-only, so the checksums that this run learned were not added to it."
        context.warn(warning("Provider lock file not updated", detail))


def _link(selection: _Selection, context: Context) -> None:
    target = installed_folder(selection.release, context)
    with disk_errors(f"install {selection.release}"):
        if realpath(target) != realpath(selection.folder):
            with staged(target) as link:
                link.symlink_to(selection.folder.resolve())
    context.emit(Notice(f"- {selection.message}"))


def _save(locks: Locks, selections: list[_Selection], context: Context) -> None:
    verb = "updated the" if (context.directory / LOCK_FILE).exists() else "created a"
    write_locks(context, locks)
    context.emit(
        Notice(f"\nlandform has {verb} lock file {LOCK_FILE}. Commit it, so that every run selects the same providers.")
    )
    if names := [selection.release.source.short for selection in selections if selection.one_platform]:
        detail = (
            f"{', '.join(names)} came from a mirror, so the lock file has checksums for {current_platform()} only. "
            'For another platform, run "landform providers lock -platform=OS_ARCH".'
        )
        context.warn(warning("Incomplete lock file information for providers", detail))
