"""Finds the class behind `landform.local/python/NAME`, and its version."""

from __future__ import annotations

import re
import sys
import types
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final

from msgspec import Struct

from landform.diagnostics import ConfigError, ProviderError
from landform.sdk.functions import is_function
from landform.sdk.local_code import LocalCode
from landform.sdk.reports import describe
from landform.sdk.resources import Action, DataSource, Ephemeral, Provider, Resource
from landform.sdk.unknowns import LOCAL_PACKAGE
from landform.versions import Version

if TYPE_CHECKING:
    from landform.sdk.local_files import LocalFiles

ENTRY_POINTS: Final = "landform.providers"
DEFAULT_VERSION: Final = Version(1)


class LocalCopy(Struct, frozen=True):
    """A provider's file or package in a module's `providers` folder."""

    name: str
    folder: Path
    origin: str

    def read(self) -> LocalFiles:
        from landform.sdk.local_files import LocalFiles

        return LocalFiles(self.folder, self.name)

    def code_digest(self) -> str:
        """Of the Python files alone, since a provider may write others beside itself."""
        from landform.sdk.local_files import digest

        return digest({name: file for name, file in self.read().files.items() if name.endswith(".py")})


class FoundProvider(Struct, frozen=True):
    cls: type[Provider]
    origin: str  # for messages
    package_version: Version | None = None
    copy: LocalCopy | None = None
    code: LocalCode | None = None  # to be kept for as long as the class is used

    @property
    def stated_version(self) -> Version | None:
        return self.cls._declared_version or self.package_version

    @property
    def version(self) -> Version:
        return self.stated_version or DEFAULT_VERSION


def find_provider(
    name: str, directory: Path, given: Mapping[str, object], *, allow_local: bool, modules: Iterable[str] = ()
) -> FoundProvider | None:
    """Looks among the given classes, in the root module, in installed packages, and then in the folders of `modules`.

    So what the user chose comes first, and calling a module never replaces a provider that works without it.
    """
    if name in given:
        origin = f'The provider given as "{name}"'
        return FoundProvider(_checked(given[name], origin), origin)
    if own := copies_in(name, directory, ["."]):
        return _run(own, allow_local)
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS, name=name):
        version = _from_python_version(entry.dist.version) if entry.dist else None
        return FoundProvider(_loaded(name, entry.value, entry.load), entry.value, version)
    brought = copies_in(name, directory, modules)
    return _run(brought, allow_local) if brought else None


def copies_in(name: str, directory: Path, modules: Iterable[str]) -> list[LocalCopy]:
    """`modules` are folders, from `directory`."""
    copies = []
    for module in dict.fromkeys(modules):
        forms = [Path(module, "providers", each) for each in (f"{name}.py", f"{name}/__init__.py")]
        found = [str(each) for each in forms if (directory / each).is_file()]
        if len(found) > 1:
            detail = f'Both {found[0]} and {found[1]} would be the provider "{name}". Remove or rename one.'
            raise ConfigError("Ambiguous Python provider", detail)
        copies += [LocalCopy(name, directory / module / "providers", origin) for origin in found]
    return copies


def _run(copies: list[LocalCopy], is_allowed: bool) -> FoundProvider:
    copy, *others = copies
    if not is_allowed:
        detail = f"{copy.origin} was not run, because this run refuses the Python code of the configuration's modules."
        raise ConfigError("Local Python providers are refused", f"{detail} Review the file before you allow it.")
    if others:
        _check_identical(copy, others)
    code = LocalCode(copy.folder)
    cls = _loaded(copy.name, copy.origin, lambda: _provider_in(code.run(copy.name)))
    return FoundProvider(cls, copy.origin, copy=copy, code=code)


def _check_identical(copy: LocalCopy, others: list[LocalCopy]) -> None:
    def contents(each: LocalCopy) -> set[tuple[str, bytes]]:
        return {(name, file.content) for name, file in each.read().files.items()}

    first = contents(copy)
    for other in others:
        if differing := sorted({name for name, _ in first ^ contents(other)}):
            raise ConfigError(
                "Modules bring different Python providers of one name",
                f"{copy.origin} and {other.origin} are not the same provider: they differ in {', '.join(differing)}. "
                f'A configuration has one "{copy.name}". Use versions of the modules that agree, or copy the one that '
                "you want into the root module's providers folder.",
            )


def _from_python_version(text: str) -> Version | None:
    """Python's `2.1rc1` is `2.1.0-rc1`. An epoch, a fourth number, and a post or local label have no counterpart."""
    match = re.match(r"(?:\d+!)?(\d+(?:\.\d+){0,2})(?:\.\d+)*\.?((?:a|b|rc|dev)\d+)?", text)
    return Version.parse("-".join(filter(None, match.groups()))) if match else None


def _loaded(name: str, origin: str, load: Callable[[], object]) -> type[Provider]:
    try:
        found = load()
    except (Exception, SystemExit) as error:
        detail = re.sub(rf"{LOCAL_PACKAGE}\w+", "providers", f"{origin}: {describe(error)}") + _advice(name, error)
        raise ProviderError("Failed to load the Python provider", detail) from error
    return _checked(found, origin)


def _advice(name: str, error: BaseException) -> str:
    """What to do about a module, or a name in one, that this Python lacks."""
    module = ""
    if isinstance(error, ImportError):
        module = error.name or ""
    elif isinstance(error, AttributeError) and isinstance(error.obj, types.ModuleType):
        module = error.obj.__name__
    package = module.partition(".")[0]
    if package == "landform":
        return f"\n\nThe provider may need a newer landform than the one installed for {sys.executable}."
    if not isinstance(error, ModuleNotFoundError) or not package or package.startswith(LOCAL_PACKAGE):
        return ""
    own = 'A file of the provider\'s own is imported with a dot, as in "from . import helpers".'
    if package in (name, "providers"):
        return f"\n\n{own}"
    return f'\n\nInstall the package that has "{package}" for {sys.executable}, which runs the provider. {own}'


def _checked(found: object, origin: str) -> type[Provider]:
    if isinstance(found, type) and issubclass(found, Provider):
        return found
    raise ConfigError("Invalid Python provider", f"{origin} is not a subclass of landform.sdk.Provider.")


def _provider_in(module: types.ModuleType) -> object:
    """The file's provider class. If it is missing or lists nothing, one is made from all that the file defines."""
    members = [value for name, value in vars(module).items() if not name.startswith("_")]
    classes = _subclasses(members, Provider)
    providers = [each for each in classes if not any(each in other.__mro__[1:] for other in classes)]
    if len(providers) > 1:
        raise TypeError(f"it has more than one Provider: {', '.join(each.__name__ for each in providers)}")
    base = providers[0] if providers else Provider
    if base._resources or base._data_sources or base._ephemeral_classes or base._action_classes or base._functions:
        return base
    listed = {
        "resources": _subclasses(members, Resource),
        "data_sources": _subclasses(members, DataSource),
        "ephemerals": _subclasses(members, Ephemeral),
        "actions": _subclasses(members, Action),
        "functions": list(dict.fromkeys(filter(is_function, members))),
    }
    if not any(listed.values()):
        raise TypeError("it has no Resource, DataSource, Ephemeral, Action or @function")
    description = base.__doc__ if providers else module.__doc__
    return type(base.__name__, (base,), {"__module__": module.__name__, "__doc__": description}, **listed)


def _subclasses(members: list[object], base: type) -> list[Any]:
    return [*{each: None for each in members if isinstance(each, type) and issubclass(each, base) and each is not base}]
