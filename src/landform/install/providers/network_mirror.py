"""The provider network mirror protocol."""

from __future__ import annotations

from msgspec import Struct

from landform.addresses import ProviderSource
from landform.diagnostics import ConfigError
from landform.install.network import Network
from landform.install.providers.packages import Package, Release, is_version
from landform.install.urls import join_url, split_url
from landform.masking import redacted


class VersionIndex(Struct):
    """`index.json`."""

    versions: dict[str, dict[str, object]]


class Archive(Struct):
    url: str
    hashes: list[str] | None = None


class ArchiveIndex(Struct):
    """`VERSION.json`."""

    archives: dict[str, Archive]  # by platform


class NetworkMirror:
    def __init__(self, url: str, network: Network) -> None:
        parts = split_url(url)
        if parts.scheme != "https" or not parts.hostname:
            raise ConfigError("Invalid network mirror", f'"{redacted(url)}" must be an https: URL.')
        self._url = url.removesuffix("/") + "/"
        self._host = parts.netloc.rpartition("@")[2].lower()
        self._network = network

    def versions(self, source: ProviderSource) -> list[str]:
        reply = self._network.ask(self._host, f"{self._url}{source}/index.json")
        return [version for version in reply.decode(VersionIndex).versions if is_version(version)] if reply else []

    def package(self, release: Release) -> Package | None:
        reply = self._network.ask(self._host, f"{self._url}{release.source}/{release.version}.json")
        archive = reply.decode(ArchiveIndex).archives.get(release.platform) if reply else None
        if reply is None or archive is None:
            return None
        hashes = frozenset(archive.hashes or ())
        trust = "verified checksum" if hashes else "unauthenticated"
        return Package(release, join_url(reply.url, archive.url), hashes, trust=trust)

    def __str__(self) -> str:
        return redacted(self._url)
