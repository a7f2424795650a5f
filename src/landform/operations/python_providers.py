"""Providers written in Python: run in this process, or packaged for OpenTofu and Terraform."""

from __future__ import annotations

import asyncio
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Final

from msgspec import Struct

from landform.config.model import Config
from landform.context import Context
from landform.diagnostics import ConfigError, Range, warning
from landform.provider import Provider
from landform.sdk.adapter import PythonProvider
from landform.sdk.lookup import ENTRY_POINTS, FoundProvider, copies_in, find_provider
from landform.versions import Constraints

_NOT_FOUND: Final = "Python provider not found"
_LISTED: Final = 5


class PythonFactory(Struct, frozen=True):
    found: FoundProvider
    name: str
    context: Context

    def __call__(self) -> Provider:
        provider = _Holding(self.found.cls, self.name, self.context)
        provider.found = self.found
        return provider

    def revision(self) -> str | None:
        """What a plan remembers of a provider that a module brought, since `init -upgrade` replaces that unseen."""
        copy = self.found.copy
        if copy is None or copy.folder == self.context.directory / "providers":
            return None
        return f"{self.found.version} (code {copy.code_digest()})"


class _Holding(PythonProvider):
    found: FoundProvider  # which keeps the provider's modules importable


def module_folders(config: Config) -> list[str]:
    return [each.module.directory for each in config.walk()]


def python_provider(
    name: str,
    context: Context,
    given: Mapping[str, object],
    *,
    modules: Sequence[str] = (),
    stored: Iterable[str] = (),
    constraints: Iterable[tuple[str, Range]] = (),
    local_providers: bool = True,
) -> PythonFactory:
    """Loads the provider, and checks its version against each constraint. `stored` are its resources in the state."""
    found = find_provider(name, context.directory, given, allow_local=local_providers, modules=modules)
    if found is None:
        raise ConfigError(_NOT_FOUND, _absence(name) + _uninstalled(context, modules) + _stranded(name, list(stored)))
    if not (found.copy or name in given) and (hidden := copies_in(name, context.directory, modules)):
        detail = f"{hidden[0].origin} is not run, because an installed package has a provider of that name"
        context.warn(warning("A module's Python provider is not used", f"{detail}: {found.origin}."))
    for text, at in constraints:
        if not Constraints.parse(text, at).allows(found.version):
            raise ConfigError("Incompatible provider version", _mismatch(found, text), at=at)
    return PythonFactory(found, name, context)


def _absence(name: str) -> str:
    return (
        f"Nothing provides landform.local/python/{name}. Write providers/{name}.py or providers/{name}/__init__.py, "
        f'install a package that has "{name}" in the entry-point group "{ENTRY_POINTS}", or pass the class to the '
        "Workspace."
    )


def _uninstalled(context: Context, modules: Sequence[str]) -> str:
    """Only a saved plan has modules whose folders are not there."""
    missing = next((each for each in modules if not (context.directory / each).is_dir()), None)
    advice = 'A plan holds no provider, so check out the configuration and run "landform init".'
    return f"\n\nThe module in {missing} may have brought it, and is not here. {advice}" if missing else ""


def _stranded(name: str, stored: list[str]) -> str:
    if not stored:
        return ""
    more = f" and {len(stored) - _LISTED} more" if len(stored) > _LISTED else ""
    return (
        f"\n\nThe state has objects that only it can destroy, and they stay there: {', '.join(stored[:_LISTED])}{more}."
        ' If a module brought the provider, put its call back, run "landform destroy -target=module.NAME", and then '
        f"remove it. Or copy \"{name}\" from that module's providers folder into the root module's."
    )


def _mismatch(found: FoundProvider, constraint: str) -> str:
    if found.stated_version:
        return f'{found.origin} has version {found.version}, which "{constraint}" does not allow.'
    return (
        f'{found.origin} states no version, so it counts as {found.version}, which "{constraint}" does not allow. '
        'To state one, write `class MyProvider(sdk.Provider, version="1.2.0")`.'
    )


def package_provider(
    name: str,
    destination: Path,
    context: Context,
    *,
    version: str | None = None,
    local_providers: bool,
    modules: Iterable[str] = (),
) -> Path:
    """Adds the provider to the filesystem mirror at `destination`, and returns this platform's executable.

    The version is the provider's own unless one is given. `modules` is read only if nothing else has the provider.
    """
    from landform.install.providers.packages import is_version
    from landform.operations.python_packages import write_package

    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise ConfigError("Invalid provider name", f'"{name}" must be lower-case letters, digits and single dashes.')
    if version is not None and not is_version(version):
        raise ConfigError("Invalid provider version", f'"{version}" must be a version such as 1.2.0.')
    found = find_provider(name, context.directory, {}, allow_local=local_providers, modules=modules)
    if found is None:
        raise ConfigError(_NOT_FOUND, _absence(name))
    return write_package(context, found, name, version or str(found.version), context.directory / destination)


def serve_provider(
    name: str, package: Path, context: Context, announce: Callable[[str], None], version: str | None
) -> None:
    """Serves a packaged provider as a plugin, until the engine stops it."""
    from landform.plugins.serving.server import serve

    def load() -> Provider:
        found = find_provider(name, package, {}, allow_local=True)
        needs = f'This package holds no code. It starts the provider "{name}" that is installed beside landform'
        if found is None:
            raise ConfigError(_NOT_FOUND, f"{needs}, and none is. Install the Python package that has it.")
        if version and not found.copy and str(found.version) != version:
            detail = f"{needs}, and was made for version {version}. {found.origin} has version {found.version}."
            raise ConfigError("Incompatible provider version", f"{detail} Install {version}, or package it again.")
        return PythonFactory(found, name, context)()

    asyncio.run(serve(load, context.env, announce))
