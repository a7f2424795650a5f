"""Providers written in Python: run in this process, or packaged for OpenTofu and Terraform."""

from __future__ import annotations

import asyncio
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError, Range
from landform.provider import Provider
from landform.sdk.adapter import PythonProvider
from landform.sdk.lookup import FoundProvider, find_provider, provider_file
from landform.versions import Constraints


def python_provider(
    name: str,
    context: Context,
    given: Mapping[str, object],
    *,
    constraints: Iterable[tuple[str, Range]] = (),
    local_providers: bool = True,
) -> Callable[[], Provider]:
    """Loads the provider, and checks its version against each constraint."""
    found = find_provider(name, context.directory, given, allow_local=local_providers)
    for text, at in constraints:
        if not Constraints.parse(text, at).allows(found.version):
            raise ConfigError("Incompatible provider version", _mismatch(found, text), at=at)
    return partial(PythonProvider, found.cls, name, context)


def _mismatch(found: FoundProvider, constraint: str) -> str:
    if found.stated_version:
        return f'{found.origin} has version {found.version}, which "{constraint}" does not allow.'
    return (
        f'{found.origin} states no version, so it counts as {found.version}, which "{constraint}" does not allow. '
        'To state one, write `class MyProvider(sdk.Provider, version="1.2.0")`.'
    )


def package_provider(
    name: str, destination: Path, context: Context, *, version: str | None = None, local_providers: bool
) -> Path:
    """Adds the provider to the filesystem mirror at `destination`, and returns the plugin's executable.

    A provider in the root module is copied, with the files beside it. The executable starts this Python.
    The version is the provider's own unless one is given.
    """
    from landform.install.machine import current_platform
    from landform.install.providers.packages import is_version

    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise ConfigError("Invalid provider name", f'"{name}" must be lower-case letters, digits and single dashes.')
    if version is not None and not is_version(version):
        raise ConfigError("Invalid provider version", f'"{version}" must be a version such as 1.2.0.')
    found = find_provider(name, context.directory, {}, allow_local=local_providers)
    version = version or str(found.version)
    file = provider_file(name, context.directory)
    package = context.directory / destination / "landform.local" / "python" / name / version / current_platform()
    if package.resolve().is_relative_to(file.parent.resolve()):
        raise ConfigError("Invalid mirror folder", "The mirror cannot lie within the providers folder that it copies.")
    executable = package / f"terraform-provider-{name}_v{version}"
    try:
        if package.exists():
            shutil.rmtree(package)
        package.mkdir(parents=True)
        if file.is_file():
            shutil.copytree(file.parent, package / file.parent.name, ignore=shutil.ignore_patterns("__pycache__", ".*"))
        executable.write_text(_launcher(name))
        executable.chmod(0o755)
    except OSError as error:
        raise ExternalError("Failed to package the provider", f"{error}.") from error
    return executable


def serve_provider(name: str, package: Path, context: Context, announce: Callable[[str], None]) -> None:
    """Serves a packaged provider as a plugin, until the engine stops it."""
    from landform.plugins.serving.server import serve

    def load() -> Provider:
        return PythonProvider(find_provider(name, package, {}, allow_local=True).cls, name, context)

    asyncio.run(serve(load, context.env, announce))


def _launcher(name: str) -> str:
    # -P keeps the root module's files from shadowing Python's own.
    command = shlex.join([sys.executable, "-P", "-m", "landform.cli.plugin_main", name])
    return f'#!/bin/sh\nexec {command} "$(dirname "$0")"\n'
