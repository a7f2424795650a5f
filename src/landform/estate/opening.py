"""Opens a stack as a `Workspace`, and tells which state that, or a `terraform_remote_state` in it, stands for.

Stacks of one folder share its data directory and lock file, as any workspaces on one folder may. So `path.module` is
what it was under the peers, and each provider is installed once.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Iterable, Mapping
from copy import copy
from shlex import quote
from typing import Any

from msgspec.structs import replace

from landform.context import Context
from landform.diagnostics import ConfigError, Diagnostic, Error, Range
from landform.estate.graph import Stack
from landform.estate.site import Site
from landform.operations.selection import checked_workspace_name, current_workspace
from landform.storage.backends.arguments import plain_argument, without_nulls
from landform.storage.backends.locations import PLACING, state_location
from landform.storage.backends.registry import BackendSettings
from landform.values.marks import strip_marks
from landform.values.value import Value, object_of
from landform.workspace.facade import Workspace


def open_stack(site: Site, stack: Stack, *, inputs: Mapping[str, Value] | None = None, **options: Any) -> Workspace:
    """`inputs` outrank every other source of variables. `options` are the workspace's."""
    options.setdefault("local_providers", site.local_providers)
    workspace = Workspace(
        site.root / stack.path,
        env=site.env,
        var_files=stack.var_files,
        var_flags=site.flags_for(stack.variables),
        variables={**site.variables_for(stack.variables), **(inputs or {})},
        name=stack.workspace if stack.is_pinned else None,
        backend_config=stack.backend_config,
        **options,
    )
    if site.needs_no_init:
        workspace._session.backend_choice.takes_block = True
    return workspace


def keep_to_state(site: Site, stack: Stack, workspace: Workspace) -> None:
    """Makes the workspace refuse to open any state but the one from which the stack's edges were worked out."""
    context = workspace._session.context

    def check(settings: BackendSettings) -> None:
        found = state_location(context, settings, current_workspace(context), site.root)
        if found != stack.state:
            detail = f'"{stack.name}" kept its state in {stack.state} when the stacks were found, and now uses {found}.'
            raise ConfigError("The stack's state has moved", f"{detail} Run again.")

    workspace._session.backend_choice.check = check


def check_state(site: Site, stack: Stack, workspace: Workspace) -> None:
    """As `keep_to_state`, and checks at once."""
    keep_to_state(site, stack, workspace)
    workspace._session.backend_settings()


def from_root(diagnostics: Iterable[Diagnostic], folder: str) -> list[Diagnostic]:
    """A stack's diagnostics for someone at the estate's root: they name their files and commands from there."""

    def hinted(text: str) -> str:
        text = re.sub(r'"landform (init( -upgrade)?")', r'"landform all \1', text)
        # These move or abandon a state, which is a choice for one stack.
        return re.sub(r'"landform (?=init -(migrate-state|reconfigure))', lambda _: f'"landform {chdir}', text)

    def renamed(at: Range) -> Range:
        file = copy(at.file)
        if not file.name.startswith("<"):  # such as <value for var.size>
            file.name = posixpath.normpath(posixpath.join(folder, file.name))
        return replace(at, file=file)

    chdir = "" if folder == "." else f"-chdir={quote(folder)} "
    return [
        replace(each, summary=hinted(each.summary), detail=hinted(each.detail), at=each.at and renamed(each.at))
        for each in diagnostics
    ]


def read_location(site: Site, context: Context, backend: str, config: Value, workspace: str) -> str | None:
    """The location that a `terraform_remote_state` reads. None if its settings name none."""
    try:
        return location_read(site, context, backend, config, workspace)
    except Error:  # the data source reports it
        return None


def location_read(site: Site, context: Context, backend: str, config: Value, workspace: str) -> str:
    """As `read_location`, but raises. Only the arguments that place the state need to be known."""
    config = strip_marks(config)
    if not config.is_null and not isinstance(config.raw, dict):
        raise ConfigError("Invalid backend configuration", '"config" must be an object that is known before planning.')
    given = {name: each for name, each in (config.raw or {}).items() if name in PLACING.get(backend, ())}
    if "endpoints" in given and isinstance(endpoints := given["endpoints"].raw, dict):
        given["endpoints"] = object_of({name: each for name, each in endpoints.items() if name == "s3"})
    arguments = without_nulls({name: plain_argument(backend, name, each) for name, each in given.items()})
    return state_location(context, BackendSettings(backend, arguments), checked_workspace_name(workspace), site.root)
