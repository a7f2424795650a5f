"""Providers written in Python: run in this process, or packaged for OpenTofu and Terraform."""

from __future__ import annotations

import asyncio
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError
from landform.provider import Provider
from landform.sdk.adapter import PythonProvider
from landform.sdk.lookup import find_provider, provider_file


def python_provider(name: str, context: Context, given: Mapping[str, object]) -> Callable[[], Provider]:
    return partial(PythonProvider, find_provider(name, context.directory, given), name, context)


def package_provider(name: str, destination: Path, context: Context, *, version: str = "1.0.0") -> Path:
    """Adds the provider to the filesystem mirror at `destination`, and returns the plugin's executable.

    A provider in the root module is copied, with the files beside it. The executable starts this Python.
    """
    from landform.install.machine import current_platform
    from landform.install.providers.packages import is_version

    if not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name):
        raise ConfigError("Invalid provider name", f'"{name}" must be lower-case letters, digits and single dashes.')
    if not is_version(version):
        raise ConfigError("Invalid provider version", f'"{version}" must be a version such as 1.2.0.')
    find_provider(name, context.directory, {})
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
    """What a packaged provider's executable does."""
    from landform.plugins.serving.server import serve

    asyncio.run(serve(lambda: PythonProvider(find_provider(name, package, {}), name, context), context.env, announce))


def _launcher(name: str) -> str:
    # -P keeps the root module's files from shadowing Python's own.
    command = shlex.join([sys.executable, "-P", "-m", "landform.cli.plugin_main", name])
    return f'#!/bin/sh\nexec {command} "$(dirname "$0")"\n'
