"""Finds the class behind `landform.local/python/NAME`, and its version."""

from __future__ import annotations

import os
import re
import sys
import types
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.machinery import FileFinder, SourceFileLoader
from pathlib import Path
from typing import Any, Final

from msgspec import Struct

from landform.diagnostics import ConfigError, ProviderError
from landform.sdk.functions import is_function
from landform.sdk.reports import describe
from landform.sdk.resources import DataSource, Provider, Resource
from landform.sdk.unknowns import LOCAL_PACKAGE
from landform.versions import Version

ENTRY_POINTS: Final = "landform.providers"
DEFAULT_VERSION: Final = Version(1)


class FoundProvider(Struct, frozen=True):
    cls: type[Provider]
    origin: str  # for messages
    package_version: Version | None = None

    @property
    def stated_version(self) -> Version | None:
        return self.cls._declared_version or self.package_version

    @property
    def version(self) -> Version:
        return self.stated_version or DEFAULT_VERSION


def provider_file(name: str, directory: Path) -> Path:
    return directory / "providers" / f"{name}.py"


def find_provider(name: str, directory: Path, given: Mapping[str, object], *, allow_local: bool) -> FoundProvider:
    """Looks among the given classes, then in the root module's `providers` folder, then in installed packages."""
    if name in given:
        origin = f'The provider given as "{name}"'
        return FoundProvider(_checked(given[name], origin), origin)
    file = provider_file(name, directory)
    if file.is_file():
        origin = f"providers/{file.name}"
        if not allow_local:
            detail = f"{origin} was not run, because this run refuses Python code from the configuration's folder."
            raise ConfigError("Local Python providers are refused", f"{detail} Review the file before you allow it.")
        return FoundProvider(_loaded(origin, lambda: _provider_in(_run_file(file))), origin)
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        version = _from_python_version(entry.dist.version) if entry.dist else None
        return FoundProvider(_loaded(entry.value, entry.load), entry.value, version)
    raise ConfigError(
        "Python provider not found",
        f'Nothing provides landform.local/python/{name}. Write providers/{name}.py, install a package that has "{name}"'
        f' in the entry-point group "{ENTRY_POINTS}", or pass the class to the Workspace.',
    )


def _from_python_version(text: str) -> Version | None:
    """Python's `2.1rc1` is `2.1.0-rc1`. An epoch, a fourth number, and a post or local label have no counterpart."""
    match = re.match(r"(?:\d+!)?(\d+(?:\.\d+){0,2})(?:\.\d+)*\.?((?:a|b|rc|dev)\d+)?", text)
    return Version.parse("-".join(filter(None, match.groups()))) if match else None


def _loaded(origin: str, load: Callable[[], object]) -> type[Provider]:
    try:
        found = load()
    except (Exception, SystemExit) as error:
        raise ProviderError("Failed to load the Python provider", f"{origin}: {describe(error)}") from error
    return _checked(found, origin)


def _checked(found: object, origin: str) -> type[Provider]:
    if isinstance(found, type) and issubclass(found, Provider):
        return found
    raise ConfigError("Invalid Python provider", f"{origin} is not a subclass of landform.sdk.Provider.")


class _SourceOnly(SourceFileLoader):
    """Uses no bytecode cache, which would litter the user's folder and miss an edit within the same second."""

    def get_code(self, fullname: str) -> types.CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


def _run_file(file: Path) -> types.ModuleType:
    """Imports the file under a new module name, so that workspaces share nothing and see each edit.

    Its folder is a package for as long as that takes, so that `from . import helpers` works at the top of the file.
    """
    name = f"{LOCAL_PACKAGE}{os.urandom(8).hex()}"
    package = sys.modules[name] = types.ModuleType(name)
    package.__path__ = [name]
    sys.path_importer_cache[name] = FileFinder(str(file.parent), (_SourceOnly, [".py"]))
    try:
        return import_module(f"{name}.{file.stem}")
    finally:
        sys.path_importer_cache.pop(name, None)
        for loaded in list(sys.modules):
            if loaded.startswith(name):
                del sys.modules[loaded]


def _provider_in(module: types.ModuleType) -> object:
    """The file's provider class. If it is missing or lists nothing, one is made from all that the file defines."""
    members = [value for name, value in vars(module).items() if not name.startswith("_")]
    classes = _subclasses(members, Provider)
    providers = [each for each in classes if not any(each in other.__mro__[1:] for other in classes)]
    if len(providers) > 1:
        raise TypeError(f"it has more than one Provider: {', '.join(each.__name__ for each in providers)}")
    base = providers[0] if providers else Provider
    if base._resources or base._data_sources or base._functions:
        return base
    listed = {
        "resources": _subclasses(members, Resource),
        "data_sources": _subclasses(members, DataSource),
        "functions": list(dict.fromkeys(filter(is_function, members))),
    }
    if not any(listed.values()):
        raise TypeError("it has no Resource, DataSource or @function")
    description = base.__doc__ if providers else module.__doc__
    return type(base.__name__, (base,), {"__module__": module.__name__, "__doc__": description}, **listed)


def _subclasses(members: list[object], base: type) -> list[Any]:
    return [*{each: None for each in members if isinstance(each, type) and issubclass(each, base) and each is not base}]
