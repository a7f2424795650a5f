"""Reads plan and state files that may be encrypted, with a session's keys."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from landform.diagnostics import ExternalError
from landform.operations.session import Session
from landform.state.formats import SEALED, UndecryptableError, decode_state

if TYPE_CHECKING:
    from landform.plans.model import Changeset
    from landform.state.model import Snapshot
    from landform.workspace.plan_files import Encrypt

Source = str | os.PathLike[str] | bytes


def load_plan(session: Session, source: Source, name: str | None) -> tuple[Changeset, Encrypt | None]:
    """The plan, and what encrypts it if it is saved again."""
    from landform.plans.model import ESTATE_PLAN_MAGIC, PLAN_MAGIC
    from landform.workspace.plan_files import clear_plan

    data, name = _content("Failed to read plan file", source, name)
    encryption = session.encryption(runs_python=False)
    if encryption is None or (codec := encryption.plan) is None:
        return clear_plan(data, name), None
    if data.startswith(SEALED):
        data = codec.unseal(data, name)
    elif data.startswith(PLAN_MAGIC) and not data.startswith(ESTATE_PLAN_MAGIC):
        codec.check_may_be_clear(name)
    return clear_plan(data, name), codec.encrypt


def load_state(session: Session, source: Source, name: str | None) -> Snapshot:
    """A state in clear needs no `unencrypted` method here, since the user has named it."""
    data, name = _content("Failed to read state", source, name)
    with suppress(UndecryptableError):
        return decode_state(data, name)
    return session.state_codec().decode(data, name)


def _content(summary: str, source: Source, name: str | None) -> tuple[bytes, str]:
    if isinstance(source, bytes):
        return source, name or "The data"
    try:
        return Path(source).read_bytes(), name or os.fspath(source)
    except OSError as error:
        raise ExternalError(summary, f"{os.fspath(source)}: {error.strerror}.") from error
