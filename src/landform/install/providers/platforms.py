"""`providers lock` and `providers mirror`: fetch packages for any platform, and install none of them."""

from __future__ import annotations

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import msgspec
from msgspec import Struct

from landform.addresses.parse import parse_provider_source
from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError
from landform.events import Notice
from landform.install.cli_config import Method, load_cli_config
from landform.install.files import disk_errors, staged, write_file
from landform.install.machine import current_platform
from landform.install.network import Network
from landform.install.parallel import run_all, serialized
from landform.install.providers.cache import PackageCache
from landform.install.providers.finder import Finder
from landform.install.providers.lockfile import Lock, locked_hashes, read_locks, write_locks
from landform.install.providers.needs import Need, Requirements, plugin_needs
from landform.install.providers.network_mirror import Archive, ArchiveIndex, VersionIndex
from landform.install.providers.packages import Package

Index = TypeVar("Index", VersionIndex, ArchiveIndex)


class _Fetched(Struct, frozen=True):
    need: Need
    package: Package
    hashes: frozenset[str]


def lock_providers(
    context: Context,
    requirements: Requirements,
    *,
    platforms: Sequence[str] = (),
    only: Sequence[str] = (),
    filesystem_mirror: str | None = None,
    network_mirror: str | None = None,
) -> bool:
    """Adds each platform's checksums to the lock file, and returns whether that changed it."""
    method = Method("direct")
    if filesystem_mirror:
        method = Method("filesystem_mirror", filesystem_mirror)
    elif network_mirror:
        method = Method("network_mirror", network_mirror)
    before = read_locks(context)
    after = dict(before)
    for fetched in _fetch_all(context, _chosen(plugin_needs(requirements, context), only), platforms, method, None):
        release = fetched.package.release
        hashes = locked_hashes(after, release) | fetched.hashes | fetched.package.published
        after[release.source] = Lock(release.version, fetched.need.constraints, hashes)
    if after != before:
        write_locks(context, after)
    return after != before


def mirror_providers(context: Context, requirements: Requirements, root: Path, platforms: Sequence[str] = ()) -> None:
    """Fills a folder that serves as a filesystem mirror and, behind a web server, as a network mirror."""
    for fetched in _fetch_all(context, plugin_needs(requirements, context), platforms, Method("direct"), root):
        release = fetched.package.release
        path = release.archive_in(root)
        archives = _read_index(path.with_name(f"{release.version}.json"), ArchiveIndex(archives={}))
        archives.archives[release.platform] = Archive(path.name, sorted(fetched.hashes))
        _write_index(path.with_name(f"{release.version}.json"), archives)
        versions = _read_index(path.with_name("index.json"), VersionIndex(versions={}))
        versions.versions[release.version] = {}
        _write_index(path.with_name("index.json"), versions)


def _chosen(needs: list[Need], only: Sequence[str]) -> list[Need]:
    by_identity = {need.home.identity: need for need in needs}
    wanted = [parse_provider_source(text).identity for text in only]
    if missing := [source.short for source in wanted if source not in by_identity]:
        raise ConfigError("Invalid provider argument", f"The configuration installs no {', '.join(missing)}.")
    return [by_identity[source] for source in dict.fromkeys(wanted)] or needs


def _fetch_all(
    context: Context, needs: list[Need], platforms: Sequence[str], method: Method, keep_in: Path | None
) -> list[_Fetched]:
    for platform in platforms:
        if not re.fullmatch(r"[a-z0-9]+_[a-z0-9]+", platform):
            raise ConfigError("Invalid target platform", f'"{platform}" is not of the form OS_ARCH, as in linux_amd64.')
    context, locks = serialized(context), read_locks(context)
    with Network(context, load_cli_config(context)) as network:
        finder, cache = Finder(context, network, [method], locks), PackageCache(context, network, None)

        def fetch(job: tuple[Need, str, str]) -> _Fetched:
            package = finder.package(*job)
            release = package.release
            context.emit(Notice(f"- Fetching {release} for {release.platform}..."))
            with disk_errors(f"fetch {release}"):
                hashes = _hashes(package, cache, keep_in)
            context.emit(Notice(f"- Retrieved {release} for {release.platform} ({package.trust})"))
            return _Fetched(job[0], package, hashes)

        versions = run_all(lambda need: need.locked_version(locks) or finder.newest_version(need), needs, network)
        targets = dict.fromkeys(platforms or [current_platform()])
        jobs = [(need, version, target) for need, version in zip(needs, versions, strict=True) for target in targets]
        return run_all(fetch, jobs, network)


def _hashes(package: Package, cache: PackageCache, keep_in: Path | None) -> frozenset[str]:
    """A package's hashes, checked against its origin only, since the lock file may lack this platform."""
    if isinstance(package.location, Path) and package.location.is_dir():
        return cache.unpack(package, frozenset()).hashes
    with TemporaryDirectory(prefix="landform-") as scratch, cache.archive(package, Path(scratch, "zip")) as archive:
        hashes = cache.extract(package, archive, Path(scratch, "unpacked"), frozenset())
        if keep_in:
            with staged(package.release.archive_in(keep_in)) as new:
                shutil.move(archive, new)
    return hashes


def _read_index(path: Path, empty: Index) -> Index:
    try:
        return msgspec.json.decode(path.read_bytes(), type=type(empty)) if path.exists() else empty
    except (msgspec.DecodeError, OSError) as error:
        raise ExternalError("Invalid mirror index", f"{path}: {error}.") from None


def _write_index(path: Path, index: Struct) -> None:
    write_file(path, msgspec.json.format(msgspec.json.encode(index, order="sorted")) + b"\n")
