"""Earlier snapshots of the state: listing them, and bringing one back."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec import Struct

from landform.diagnostics import ConfigError, Error
from landform.state.formats import decode_state
from landform.state.model import Snapshot
from landform.storage.files import reporting
from landform.storage.store import Store
from landform.workspace.state_queries import chosen_store

if TYPE_CHECKING:
    from landform.workspace.session import Session


class EarlierState(Struct, frozen=True):
    serial: int
    lineage: str
    saved: float  # seconds since the epoch
    objects: int
    path: Path


def history(session: Session) -> list[EarlierState]:
    """Newest first. It works even when the state itself cannot be read."""
    with chosen_store(session) as store:
        return [entry for entry, _ in _readable(store)]


def restore(session: Session, serial: int | None) -> tuple[EarlierState, int]:
    """Saves the newest snapshot with this serial, or of all, as the state. Returns it and its new serial."""
    with chosen_store(session, "state-restore") as store:
        chosen, highest = None, 0
        for entry, snapshot in _readable(store):
            highest = max(highest, entry.serial)
            if chosen is None and serial in (None, entry.serial):
                chosen = entry, snapshot
        if chosen is None:
            wanted = "earlier snapshot" if serial is None else f"snapshot with serial {serial}"
            raise ConfigError("No such snapshot", f'There is no {wanted}. "landform state history" lists them.')
        entry, snapshot = chosen
        # A serial is never used twice, or a plan saved for the other state would pass for fresh.
        snapshot.serial = highest + 1
        store.overwrite(snapshot)
        return entry, store.stored.snapshot.serial


def _readable(store: Store) -> Iterator[tuple[EarlierState, Snapshot]]:
    seen = set()
    for path in reversed(store.earlier_copies()):
        with reporting("Failed to read the state history", path):
            data, saved = path.read_bytes(), path.stat().st_mtime
        try:
            snapshot = decode_state(data, str(path))
        except Error:
            continue
        if (snapshot.lineage, snapshot.serial) not in seen:
            seen.add((snapshot.lineage, snapshot.serial))
            objects = sum(len(resource.objects) for resource in snapshot.resources.values())
            yield EarlierState(snapshot.serial, snapshot.lineage, saved, objects, path), snapshot
