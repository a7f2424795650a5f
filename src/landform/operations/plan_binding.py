"""Whether a plan may be applied to a state.

A plan names its backend and workspace, and the lineage and serial that it read. That is enough for a remote state, and
for any that holds something. But two empty local states are both just `terraform.tfstate`. So a plan also records its
`Origin`. Away from it, only a saved plan is accepted, and only by a checkout with the same files.
"""

from __future__ import annotations

import os
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import TYPE_CHECKING

from landform.config.files import ORIGINS, Files
from landform.config.inputs import VarFile, automatic_files, explicit_names
from landform.config.model import Config
from landform.context import Context
from landform.diagnostics import StalePlanError
from landform.plans.model import Changeset, Origin
from landform.syntax.source import read_source

if TYPE_CHECKING:
    from landform.storage.store import Store

_MISMATCH = "Saved plan does not match the given state"


def origin_of(context: Context, store: Store, config: Config) -> Origin | None:
    """Where a plan was made. None for a remote state, which its address identifies."""
    if store.backend.file is None:
        return None
    files = _variable_files(context.directory)
    required = {name for name, each in config.module.variables.items() if each.default is None}
    essential = [name for name in files if explicit_names(context, [VarFile(name)]) & required]
    return Origin(_place(context, store), files, tuple(essential))


def check_belongs(context: Context, changeset: Changeset, store: Store, *, saved: bool) -> None:
    if (changeset.workspace, changeset.backend) != (store.workspace, store.fingerprint):
        detail = f'It was made for the workspace "{changeset.workspace}", or for another backend or state file.'
        raise StalePlanError(_MISMATCH, detail)
    now, then, origin = store.read(), changeset.prior_state, changeset.origin
    store.check_no_apply_runs()
    if (now.lineage, now.serial) != (then.lineage, then.serial):
        raise StalePlanError("Saved plan is stale", "The state has changed since the plan was made. Plan again.")
    if origin is None or origin.place == _place(context, store):
        return
    if not saved:
        raise StalePlanError(_MISMATCH, "It was made in another folder, which has a state of its own.")
    if differing := sorted(_differing_files(context.directory, changeset, origin)):
        detail = (
            f"It was made in another folder, for another configuration. These files differ: {', '.join(differing)}."
        )
        raise StalePlanError(_MISMATCH, detail)


def _place(context: Context, store: Store) -> str:
    path = os.path.realpath(context.directory.resolve() / store.backend.identity)
    return _digest(os.fsencode(f"{os.uname().nodename}:{path}"))


def _differing_files(directory: Path, changeset: Changeset, origin: Origin) -> Iterator[str]:
    own = set(Files(directory, None).of_module("."))
    if not own:  # only the plan was carried here
        return
    planned = {name: data for name, data in changeset.sources.items() if not name.endswith(ORIGINS)}
    # Installed modules lie in a hidden folder, and a fresh checkout may have none or newer ones.
    written = {name for name in planned if not any(part[0] == "." and part != ".." for part in Path(name).parts)}
    for name in own | {name for name in written if "/" not in name or (directory / name).is_file()}:
        here = _digest(read_source(directory / name, name)) if (directory / name).is_file() else None
        if name not in planned or here != _digest(planned[name]):
            yield name
    files = _variable_files(directory)
    # A checkout that lacks a required value cannot be a stack of its own. CI often writes that file only to plan.
    for name in files.keys() | origin.variable_files.keys() - origin.essential_files:
        if files.get(name) != origin.variable_files.get(name):
            yield name


def _variable_files(directory: Path) -> dict[str, str]:
    names = [str(each.path) for each in automatic_files(directory)]
    return {name: _digest(read_source(directory / name, name)) for name in names}


def _digest(data: bytes) -> str:
    """A hash that ignores line endings, in which checkouts may differ."""
    return sha256(data.replace(b"\r\n", b"\n")).hexdigest()
