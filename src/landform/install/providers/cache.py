"""Turns packages into verified folders. Archives are unpacked once, into a cache that many runs share."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from hashlib import file_digest
from pathlib import Path

from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ExternalError
from landform.files import rewrite
from landform.install.files import exclusively, put_in_place, scratch_beside
from landform.install.network import Network
from landform.install.providers.lockfile import LOCK_FILE
from landform.install.providers.packages import Package, Release, find_executable, folder_hash


class Unpacked(Struct, frozen=True):
    folder: Path
    hashes: frozenset[str]  # computed here: `h1:`, and `zh:` if its origin stated that


class PackageCache:
    def __init__(self, context: Context, network: Network, root: Path | None) -> None:
        self._context = context
        self._network = network
        self._chosen_root = root

    @cached_property
    def _root(self) -> Path:
        """The shared cache's folder. Without a writable home, as in many containers, the data directory is used."""
        if self._chosen_root:
            return self._chosen_root
        shared = self._context.cache_directory / "providers"
        with suppress(OSError):
            shared.mkdir(parents=True, exist_ok=True)
        return shared if os.access(shared, os.W_OK) else self._context.data_directory / "providers"

    def find(self, release: Release, hashes: frozenset[str]) -> Path | None:
        """The cached folder, if its content has one of these hashes."""
        folder = release.folder_in(self._root)
        # Another run may be replacing it; `unpack` then waits for that run.
        with suppress(FileNotFoundError):
            if folder.is_dir() and folder_hash(folder, self._context) in hashes:
                return folder
        return None

    def unpack(self, package: Package, locked: frozenset[str]) -> Unpacked:
        """The package as a folder that matches what its origin and the lock file say of it."""
        release = package.release
        if isinstance(package.location, Path) and package.location.is_dir():
            find_executable(package.location, release.source)
            hashes = frozenset([folder_hash(package.location, self._context)])
            _check(package, hashes, locked)
            return Unpacked(package.location, hashes)
        folder = release.folder_in(self._root)
        with exclusively(folder):
            if hashes := self._recall(package):
                _check(package, hashes, locked)
                return Unpacked(folder, hashes)
            with self.archive(package, beside=folder) as archive, scratch_beside(folder) as new:
                hashes = self.extract(package, archive, new, locked)
                # Other runs may be using the folder, so it is replaced only if it differs.
                if not self.find(release, hashes):
                    put_in_place(new, folder)
            return Unpacked(folder, hashes)

    @contextmanager
    def archive(self, package: Package, beside: Path) -> Iterator[Path]:
        """The package's archive on this disk, not yet verified."""
        if isinstance(package.location, Path):
            yield package.location
            return
        with scratch_beside(beside) as download:
            self._network.http.download(package.location, download, str(package.release))
            yield download

    def extract(self, package: Package, archive: Path, folder: Path, locked: frozenset[str]) -> frozenset[str]:
        """Unpacks and verifies an archive, and returns its hashes."""
        from landform.install.archives import extract

        with archive.open("rb") as file:
            zip_hash = f"zh:{file_digest(file, 'sha256').hexdigest()}"
        # Where the archive's own checksum decides, a wrong archive is refused unopened.
        if all(text.startswith("zh:") for text in package.expected):
            _check(package, frozenset([zip_hash]), frozenset())
        extract(archive, "zip", folder, str(package.release))
        program = find_executable(folder, package.release.source)
        program.chmod(program.stat().st_mode | 0o111)
        content = folder_hash(folder, self._context)
        _check(package, frozenset([content, zip_hash]), locked)
        with suppress(OSError):
            rewrite(self._note(zip_hash), content.encode())
        return package.expected & {zip_hash} | {content}

    def _note(self, zip_hash: str) -> Path:
        """The file that maps an archive's checksum to the `h1:` of its content, to verify a cached folder by."""
        return self._context.cache_directory / "archives" / zip_hash.encode().hex()

    def _recall(self, package: Package) -> frozenset[str]:
        """The hashes of the cached folder, if it is the package that the origin describes."""
        folder = package.release.folder_in(self._root)
        if not package.expected or not folder.is_dir():
            return frozenset()
        content = folder_hash(folder, self._context)
        hashes = {content}
        for stated in package.expected:
            with suppress(OSError):
                if self._note(stated).read_bytes() == content.encode():
                    hashes.add(stated)
        return frozenset(hashes if hashes & package.expected else ())


def _check(package: Package, hashes: frozenset[str], locked: frozenset[str]) -> None:
    name = f"{package.release} for {package.release.platform}"
    if package.expected and not hashes & package.expected:
        raise ExternalError(
            "Provider checksum mismatch",
            f"The package of {name} does not have the checksum that its origin states. It was not installed.",
        )
    if locked and not hashes & locked:
        raise ExternalError(
            "Provider checksum mismatch",
            f"The package of {name} doesn't match any of the checksums in {LOCK_FILE}. If that file was made on "
            f'another platform, run "landform providers lock -platform={package.release.platform}". '
            "Otherwise the package has changed since it was locked.",
        )
