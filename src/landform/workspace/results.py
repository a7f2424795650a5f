"""What a workspace's operations return."""

from __future__ import annotations

import os
from functools import cached_property
from typing import TYPE_CHECKING, Any

from msgspec import Struct

from landform.plans.model import Action, Changeset, ResourceChange
from landform.values.python import to_python

if TYPE_CHECKING:
    from landform.config.model import Config


class Change(Struct, frozen=True, kw_only=True):
    """What will happen to one object. An absent side is None, and what only the apply can tell is `UNKNOWN`."""

    address: str
    action: Action
    before: Any
    after: Any
    deposed: str | None = None
    moved_from: str | None = None
    importing: bool = False

    def __repr__(self) -> str:
        # The values may be sensitive, and a repr ends up in logs.
        return f"Change({self.address!r}, {self.action.value!r})"


def _public(change: ResourceChange) -> Change:
    return Change(
        address=str(change.address),
        action=change.action,
        before=to_python(change.before),
        after=to_python(change.after),
        deposed=change.deposed,
        moved_from=str(change.moved_from) if change.moved_from else None,
        importing=change.importing is not None,
    )


class Plan:
    """Made by `Workspace.plan` or `Plan.load`. It can be applied while the state is as it found it."""

    def __init__(self, changeset: Changeset, config: Config | None = None) -> None:
        self._changeset = changeset
        self._config = config

    @cached_property
    def changes(self) -> list[Change]:
        """The objects that will be changed, read, moved or imported."""
        return [
            _public(change)
            for change in self._changeset.changes
            if change.action is not Action.NO_OP or change.moved_from or change.importing is not None
        ]

    @cached_property
    def drift(self) -> list[Change]:
        """What happened to objects outside landform since the state was written."""
        return [_public(change) for change in self._changeset.drift if change.action is not Action.NO_OP]

    @cached_property
    def outputs(self) -> dict[str, Any]:
        """The root outputs as they will be."""
        return {each.name: to_python(each.after) for each in self._changeset.outputs if not each.after.is_null}

    @property
    def has_changes(self) -> bool:
        return self._changeset.has_changes

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a plan file. It holds sensitive values, so only its owner may read it."""
        from landform.workspace.plan_files import write_plan

        write_plan(self._changeset, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Plan:
        from landform.workspace.plan_files import read_plan

        return cls(read_plan(path))

    def __reduce__(self) -> tuple[object, ...]:
        """It travels as a plan file does."""
        from landform.plans.file import encode_plan

        return _unpickle_plan, (encode_plan(self._changeset),)

    def __repr__(self) -> str:
        return f"<Plan with {len(self.changes)} changes>"


def _unpickle_plan(data: bytes) -> Plan:
    from landform.plans.file import decode_plan

    return Plan(decode_plan(data, "The pickled plan"))


def changeset_of(plan: Plan) -> Changeset:
    """For landform's own views. The changeset is not part of the public surface."""
    return plan._changeset


def config_of(plan: Plan) -> Config | None:
    """The configuration as it was planned, unless the plan came from a file."""
    return plan._config
