"""The folders of configuration in an estate. Each is parsed once, however many stacks call it."""

from __future__ import annotations

import os
import posixpath
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Final

from landform.config.arguments import constant
from landform.config.files import Files, Generate, configuration_among
from landform.config.loader import is_local_source
from landform.config.model import Module
from landform.config.module import read_module
from landform.diagnostics import ConfigError, Error
from landform.estate.estate_file import ESTATE_FILE, EstateFile
from landform.estate.site import Site
from landform.syntax.tree import Block

_NOT_THE_USERS: Final = ("node_modules", "terraform.tfstate.d")


class Folders:
    """A folder is named by its real path from the estate's root, and so are the files in its diagnostics."""

    def __init__(self, root: Path, generate: Generate | None = None) -> None:
        self.root = Path(os.path.realpath(root))
        self.files = Files(self.root, None, generate)
        self._read: dict[tuple[str, bool], Module | Error] = {}
        self._installed: dict[bytes, Module] = {}
        self._real: dict[str, str] = {}

    @cached_property
    def as_stored(self) -> Folders:
        """The same folders, with each Python file's JSON as it is on the disk."""
        return Folders(self.root)

    def real(self, path: str) -> str:
        if path not in self._real:
            self._real[path] = os.path.relpath(os.path.realpath(self.root / path), self.root)
        return self._real[path]

    def called(self, folder: str, source: str) -> str:
        """The folder that a local source names."""
        return self.real(joined(folder, source))

    def root_module(self, folder: str) -> Module:
        return self._module(folder, is_root=True)

    def module(self, folder: str) -> Module:
        """A called module may hold blocks that a root may not, such as `cloud`."""
        with suppress(Error):
            return self._module(folder, is_root=True)
        return self._module(folder, is_root=False)

    def installed_module(self, folder: str) -> Module:
        """Each stack has its own copy of a remote module, so copies are told by their content."""
        self.files.installed.add(folder)
        contents = [(posixpath.basename(path), self.files.read(path)) for path in self.files.of_module(folder)]
        digest = sha256(repr(contents).encode()).digest()
        if digest not in self._installed:
            self._installed[digest] = self.module(folder)
        return self._installed[digest]

    def _module(self, folder: str, *, is_root: bool) -> Module:
        key = folder, is_root
        if key not in self._read:
            try:
                self._read[key] = read_module(self.files, folder, is_root=is_root)
            except Error as error:
                self._read[key] = error
        if isinstance(found := self._read[key], Error):
            raise Error(found.diagnostics)
        return found


def joined(folder: str, source: str) -> str:
    return posixpath.normpath(posixpath.join(folder, source.replace("\\", "/")))


def literal_source(block: Block) -> str | None:
    """The source of a `module` block, if it is a local path that is written out."""
    with suppress(Error, KeyError):
        source = constant(block.body.partial(("source",), {}).attributes["source"].expr).raw
        return source if isinstance(source, str) and is_local_source(source) else None
    return None


def find_folders(site: Site, folders: Folders, file: EstateFile) -> Iterator[str]:
    """Every folder with configuration, excluded ones too. Links are not followed, so none is found twice."""
    data_path = posixpath.normpath(site.context(".").data_path)

    def unreadable(error: OSError) -> None:
        if not file.excludes(folder := os.path.relpath(error.filename, folders.root)):
            detail = f"Cannot look for stacks in {folder}: {error.strerror}. You can exclude it in {ESTATE_FILE}."
            raise ConfigError("Unreadable directory", detail)

    for directory, below, names in os.walk(folders.root, onerror=unreadable):
        folder = os.path.relpath(directory, folders.root)
        below[:] = sorted(
            name
            for name in below
            if name[0] != "." and name not in _NOT_THE_USERS and not f"/{folder}/{name}".endswith(f"/{data_path}")
        )
        if folder != "." and ESTATE_FILE in names and not file.excludes(folder):
            detail = f"{folder} has a {ESTATE_FILE} of its own, which counts only there. Run there, or exclude it here."
            raise ConfigError("An estate within an estate", detail)
        if configuration_among(names):
            yield folder
