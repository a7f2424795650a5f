"""Unpacks untrusted archives. No entry can write outside the target folder."""

from __future__ import annotations

import lzma
import os
import shutil
import tarfile
import zipfile
import zlib
from pathlib import Path, PurePosixPath
from typing import IO, Final

from landform.diagnostics import ExternalError

MAX_UNPACKED_BYTES: Final = 8 << 30
MAX_ENTRIES: Final = 200_000
_DAMAGE: Final = (
    zipfile.BadZipFile,
    tarfile.TarError,
    zlib.error,
    lzma.LZMAError,
    EOFError,
    RuntimeError,
    OSError,
    ValueError,
)


def extract(archive: Path, kind: str, folder: Path, name: str) -> None:
    """Unpacks a "zip", or any other kind as a tar file, into a new folder. `name` is for messages."""
    folder.mkdir()
    writer = _Writer(folder.resolve(), name)
    try:
        if kind == "zip":
            _extract_zip(archive, writer)
        else:
            _extract_tar(archive, writer)
    except _DAMAGE as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise ExternalError("Invalid archive", f"Cannot unpack {name}: {reason}.") from None


def _extract_zip(archive: Path, writer: _Writer) -> None:
    with zipfile.ZipFile(archive) as opened:
        for entry in opened.infolist():
            if entry.is_dir():
                writer.folder(entry.filename)
            else:
                with opened.open(entry) as content:
                    writer.file(entry.filename, content, entry.file_size, entry.external_attr >> 16)


def _extract_tar(archive: Path, writer: _Writer) -> None:
    links = []
    with tarfile.open(archive) as opened:
        for entry in opened:
            if entry.isdir():
                writer.folder(entry.name)
            elif entry.issym():
                links.append((writer.place(entry.name), entry))
            elif entry.islnk():
                writer.hard_link(entry.name, entry.linkname)
            elif entry.isfile() and (content := opened.extractfile(entry)):
                writer.file(entry.name, content, entry.size, entry.mode)
            else:
                raise writer.unsafe(f'"{entry.name}" is a device or a pipe')
    # Links are made last, so that nothing is written through one, and judged together, since one can lead to another.
    for path, entry in links:
        path.symlink_to(entry.linkname)
    for path, entry in links:
        if not Path(os.path.realpath(path, strict=path.exists())).is_relative_to(writer.root):
            raise writer.unsafe(f'the link "{entry.name}" leaves its folder')


class _Writer:
    def __init__(self, root: Path, name: str) -> None:
        self.root = root
        self._name = name
        self._entries = 0
        self._bytes = 0

    def unsafe(self, problem: str) -> ExternalError:
        return ExternalError("Unsafe archive", f"Refusing to unpack {self._name}: {problem}.")

    def _inside(self, entry: str) -> Path:
        relative = PurePosixPath(entry)
        if relative.is_absolute() or ".." in entry.replace("\\", "/").split("/"):
            raise self.unsafe(f'the entry "{entry}" leaves its folder')
        return self.root / relative

    def place(self, entry: str, size: int = 0) -> Path:
        """Counts the entry against the limits, makes its parent folders, and returns its path."""
        self._entries += 1
        self._bytes += size
        if self._entries > MAX_ENTRIES or self._bytes > MAX_UNPACKED_BYTES:
            raise self.unsafe(f"it holds more than {MAX_ENTRIES:,} entries or {MAX_UNPACKED_BYTES >> 30} GiB")
        path = self._inside(entry)
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def folder(self, entry: str) -> None:
        self.place(entry).mkdir(exist_ok=True)

    def file(self, entry: str, content: IO[bytes], size: int, mode: int) -> None:
        permissions = 0o777 if mode & 0o111 else 0o666
        descriptor = os.open(self.place(entry, size), os.O_WRONLY | os.O_CREAT | os.O_TRUNC, permissions)
        with open(descriptor, "wb") as file:
            shutil.copyfileobj(content, file, 1 << 20)

    def hard_link(self, entry: str, original: str) -> None:
        self.place(entry).hardlink_to(self._inside(original))
