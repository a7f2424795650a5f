"""What the command line does without a workspace. This module is public."""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from landform.context import Context
from landform.diagnostics import ExternalError
from landform.durations import parse_duration
from landform.events import Event, Listener
from landform.limits import MAX_FILE_BYTES

__all__ = [
    "MAX_FILE_BYTES",
    "current_platform",
    "format_file",
    "format_source",
    "function_signatures",
    "is_plan_file",
    "locked_providers",
    "login",
    "logout",
    "parse_duration",
    "serve_provider",
    "write_shims",
]


def format_source(data: bytes, name: str = "<source>") -> bytes:
    """The text of a configuration, variables or test file in the standard style. `name` is for errors."""
    from landform.syntax import formatter

    return formatter.format_source(name, data)


def format_file(path: str | os.PathLike[str], *, write: bool = True) -> tuple[bytes, bytes]:
    """Formats a file in place, and returns its content before and after."""
    from landform.files import rewrite
    from landform.syntax.source import read_source

    name = os.fspath(path)
    before = read_source(Path(path), name)
    after = format_source(before, name)
    if write and before != after:
        if not os.access(path, os.W_OK):
            raise ExternalError(f"Failed to write {name}", "The file is read-only.")
        try:
            rewrite(Path(path), after)
        except OSError as error:
            raise ExternalError(f"Failed to write {name}", f"{error.strerror}.") from None
    return before, after


def function_signatures() -> dict[str, Any]:
    """The built-in functions, in the peers' JSON form."""
    from landform.language.function_table import Functions
    from landform.render.functions import signatures

    return signatures(Functions(Path(), Path()))


def is_plan_file(data: bytes) -> bool:
    """Whether this content is meant as a saved plan, of landform or a peer, and not as a state."""
    from landform.plans.file import is_plan
    from landform.state.formats import SEALED

    return is_plan(data) or data.startswith(SEALED)


def current_platform() -> str:
    """This machine as providers' packages name it, such as "linux_amd64"."""
    from landform.install import machine

    return machine.current_platform()


def locked_providers(directory: str | os.PathLike[str] = ".") -> dict[str, str]:
    """The version of each provider in a module's lock file, by its address."""
    if not Path(directory, ".terraform.lock.hcl").exists():
        return {}  # spares `landform version` the import of the installer
    from landform.install.providers.lockfile import read_locks

    locks = read_locks(_context(Path(directory).absolute(), lambda _: None))
    return dict(sorted((str(source), lock.version) for source, lock in locks.items()))


def login(
    host: str,
    *,
    visit: Callable[[str], object],
    ask_token: Callable[[], str | None] | None = None,
    approve: Callable[[str], bool] | None = None,
    timeout: float = 600,
    env: Mapping[str, str] | None = None,
    on_event: Callable[[Event], object] | None = None,
) -> str:
    """Gets a token from a registry's host and stores it. Returns where, in words.

    `approve` is told that place first, and may decline. `visit` gets the URL for the user's browser, which has
    `timeout` seconds to come back. `ask_token` is called if the host only shows tokens on a page.
    """
    from landform.install.login import flow
    from landform.operations.listeners import listener_for

    user = flow.User(visit, ask_token, approve, timeout)
    return flow.login(host, user, _context(Path.cwd(), listener_for(on_event), env))


def logout(
    host: str, *, env: Mapping[str, str] | None = None, on_event: Callable[[Event], object] | None = None
) -> list[str]:
    """Removes a host's stored token, without revoking it. Returns the places that it was removed from."""
    from landform.install.login import flow
    from landform.operations.listeners import listener_for

    return flow.logout(host, _context(Path.cwd(), listener_for(on_event), env))


def serve_provider(
    name: str,
    package: str | os.PathLike[str],
    announce: Callable[[str], None],
    on_event: Callable[[Event], object] | None = None,
    *,
    version: str | None = None,
) -> None:
    """Serves a packaged Python provider as a plugin until the engine stops it. `announce` prints the handshake.

    If `version` is given, a provider of another is refused.
    """
    from landform.operations import python_providers
    from landform.operations.listeners import listener_for

    context = _context(Path.cwd(), listener_for(on_event))
    python_providers.serve_provider(name, Path(package).absolute(), context, announce, version)


def write_shims(directory: str | os.PathLike[str]) -> list[Path]:
    """Writes `terraform` and `tofu` commands that run this installation of landform. Returns their paths.

    It replaces its own shims. If another file has either name, it writes nothing.
    """
    from landform.install import shims

    return shims.write_shims(Path(directory).absolute(), sys.executable)


def _context(directory: Path, emit: Listener, env: Mapping[str, str] | None = None) -> Context:
    return Context(directory, dict(os.environ if env is None else env), emit, directory)
