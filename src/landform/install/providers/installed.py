"""Finds the plugins that `init` installed. Every plan comes through here, so it imports nothing for the network."""

from __future__ import annotations

from pathlib import Path

from msgspec import Struct

from landform.addresses import ProviderSource
from landform.context import Context
from landform.diagnostics import ConfigError, Diagnostic, Error, ExternalError
from landform.install.cli_config import load_cli_config
from landform.install.files import disk_errors
from landform.install.machine import current_platform
from landform.install.providers.lockfile import LOCK_FILE, Locks, read_locks
from landform.install.providers.needs import Need, Requirements, plugin_needs, warn_of_overrides
from landform.install.providers.packages import Release, find_executable, folder_hash


class InstalledPlugin(Struct, frozen=True):
    executable: Path
    version: str | None  # None for a development override


def installed_folder(release: Release, context: Context) -> Path:
    return release.folder_in(context.data_directory / "providers")


def installed_plugins(
    context: Context, requirements: Requirements, kept: Locks | None = None
) -> dict[ProviderSource, InstalledPlugin]:
    """The plugins by identity, each checked against the constraints and the lock file, which `kept` outranks."""
    needs = plugin_needs(requirements, context)
    if not needs:
        return {}
    config, locks = load_cli_config(context), {**read_locks(context), **(kept or {})}
    warn_of_overrides(needs, config, context)
    plugins = {}
    failures: list[Diagnostic] = []
    for need in needs:
        try:
            with disk_errors(f"read the package of {need.home.short}"):
                if override := config.dev_overrides.get(need.home.identity):
                    plugins[need.home.identity] = InstalledPlugin(find_executable(override, need.home), None)
                else:
                    plugins[need.home.identity] = _verified(need, locks, context)
        except Error as error:
            failures += error.diagnostics
    if failures:
        raise Error(failures)
    return plugins


def _verified(need: Need, locks: Locks, context: Context) -> InstalledPlugin:
    version = need.locked_version(locks)
    if version is None:
        raise ConfigError(
            "Inconsistent dependency lock file",
            f'The provider {need.home.short} is needed, but {LOCK_FILE} selects no version of it. Run "landform init".',
        )
    problem = "is not installed"
    for source in need.spellings(locks):
        folder = installed_folder(Release(source, version, current_platform()), context)
        if source in locks and locks[source].version == version and folder.is_dir():
            if not locks[source].hashes or folder_hash(folder, context) in locks[source].hashes:
                return InstalledPlugin(find_executable(folder, source), version)
            problem = f"in {folder} does not match any of the checksums in {LOCK_FILE}"
    raise ExternalError(
        "Required plugins are not installed", f'{need.home.short} v{version} {problem}. Run "landform init".'
    )
