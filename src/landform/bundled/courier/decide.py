"""Decides what a rollout does, from the private state and the wanted deployment. Nothing here touches a host."""

from __future__ import annotations

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum, auto
from typing import TypeVar

import msgspec
from msgspec import Struct

from landform.bundled.courier.model import Health, Status
from landform.bundled.courier.private_state import DeploymentState, HostRecord, Release

_T = TypeVar("_T")

_STATUS_BY_EXIT: dict[int, Status] = {0: "running", 3: "stopped", 4: "missing"}


class Need(Enum):
    NOTHING = auto()
    CHECK = auto()  # the wanted release runs, but has not passed the wanted health check
    START = auto()  # it has the wanted release, which is stopped or has failed
    SWITCH = auto()  # the wanted release is set up, from a rollout that was cut short
    INSTALL = auto()


def need_of(record: HostRecord, fingerprint: str, health: Health | None) -> Need:
    if record.serving and record.serves(fingerprint) and record.status != "missing":
        if record.status in ("stopped", "failed"):
            return Need.START
        return Need.CHECK if health and not health.is_same_check(record.serving.health) else Need.NOTHING
    return Need.SWITCH if record.staged and record.staged.fingerprint == fingerprint else Need.INSTALL


def is_settled(state: DeploymentState, identities: Sequence[str], fingerprint: str, health: Health | None) -> bool:
    """Whether a rollout would leave every host alone."""
    return set(identities) == set(state.hosts) and all(
        need_of(record, fingerprint, health) is Need.NOTHING and len(record.releases) == 1
        for record in state.hosts.values()
    )


def release_for(state: DeploymentState, identity: str, fresh_id: str) -> Release:
    """The latest release, unless that would run `setup` a second time for one ID."""
    if state.is_reusable and identity not in state.setup_begun:
        return state.latest
    return Release(fresh_id, state.latest.fingerprint)


def batches(pending: Sequence[_T], total: int, max_surge: float) -> list[Sequence[_T]]:
    # Halves go up, as in the original. `round` would send them to the even number.
    size = max(1, math.floor(max_surge * total + 0.5))
    return [pending[start : start + size] for start in range(0, len(pending), size)]


class _ContainerState(Struct, rename="pascal"):
    running: bool


class _Container(Struct, rename="pascal"):
    state: _ContainerState


def read_status(exit_status: int, printed: str) -> Status:
    """Understands our scripts' word, the output of `docker inspect`, and the exit statuses of `systemctl status`."""
    word = printed.strip().partition("\n")[0].strip()
    for status in _STATUS_BY_EXIT.values():
        if word == status:
            return status
    if container := _inspected(printed):
        return "running" if container.state.running else "stopped"
    return _STATUS_BY_EXIT.get(exit_status, "unknown")


def _inspected(printed: str) -> _Container | None:
    """Finds the JSON of `docker inspect` among any other lines that the script printed."""
    for opening in re.finditer(r"(?m)^(?:\[\s*)?(\{)", printed):
        with suppress(ValueError, msgspec.ValidationError):
            return msgspec.convert(json.JSONDecoder().raw_decode(printed, opening.start(1))[0], _Container)
    return None
