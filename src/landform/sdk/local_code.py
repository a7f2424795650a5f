"""Imports a provider from a `providers` folder."""

from __future__ import annotations

import os
import sys
import types
import weakref
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import FileFinder, ModuleSpec, SourceFileLoader
from pathlib import Path

from landform.sdk.unknowns import LOCAL_PACKAGE


class LocalCode:
    """A folder as a package with a new name, so that workspaces share nothing and see each edit.

    Its modules stay importable while this object lives, since a method may import one or look for its data files.
    """

    def __init__(self, folder: Path) -> None:
        self._name = f"{LOCAL_PACKAGE}{os.urandom(8).hex()}"
        package = sys.modules[self._name] = types.ModuleType(self._name)
        package.__path__ = [str(folder)]
        weakref.finalize(self, _forget, self._name)

    def run(self, name: str) -> types.ModuleType:
        return import_module(f"{self._name}.{name}")


def _forget(package: str) -> None:
    for name in list(sys.modules):
        if name.startswith(package):
            sys.modules.pop(name, None)


class _SourceOnly(SourceFileLoader):
    """Uses no bytecode cache, which would change a package's checksum and miss an edit within the same second."""

    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    """Python's own finder keeps each folder's listing, and gives subpackages the loader that writes bytecode."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if not (path and name.startswith(LOCAL_PACKAGE)):
            return None
        return FileFinder(path[0], (_SourceOnly, [".py"])).find_spec(name)


sys.meta_path.insert(0, _Finder())
