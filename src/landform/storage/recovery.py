"""Recovers the work of an interrupted apply from its journal.

Any reader replays it in memory. A run that may write also folds it in: it saves the replayed state, and then leaves in
the journal only the intents whose outcome nobody knows. A kill at any point of that leaves a journal that replays to
the same state. If the journal names no snapshot that the backend holds, another tool has written since: its state
stands, and the journal's objects go to a file of their own.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from zlib import crc32

from landform.diagnostics import Diagnostic
from landform.files import reporting, write_atomically
from landform.state.model import Snapshot
from landform.state.recorder import Intent
from landform.storage import warnings
from landform.storage.backends.base import random_id
from landform.storage.codec import StateCodec
from landform.storage.journal import AbandonedJournal, Journal, JournalInUseError
from landform.storage.journal_entries import Replay, apply_updates, base_entry, intent_entry, replay
from landform.storage.snapshots import Snapshots, Version


class Recovery:
    """`stem` is the start of the names of the files that it sets aside; `location` names the state in messages."""

    def __init__(
        self,
        journal: Journal,
        snapshots: Snapshots,
        codec: StateCodec,
        stem: Path,
        location: str,
        warn: Callable[[Diagnostic], None],
    ) -> None:
        self._journal, self._snapshots, self._codec = journal, snapshots, codec
        self._stem, self._location, self._warn = stem, location, warn
        self._pending: tuple[AbandonedJournal, Replay] | None = None  # read, but not yet folded in
        self.unsettled: Sequence[Intent] = ()  # the operations of earlier runs whose outcome is unknown
        self.has_saved = False  # whether the stored state is one that this run rebuilt from a journal

    def read(self) -> Snapshot:
        """A copy of the stored snapshot, with the work of an interrupted apply."""
        self._pending, self.unsettled = None, ()
        stored, name = self._snapshots.stored, self._journal.location
        try:
            abandoned = self._journal.read()
        except JournalInUseError:
            abandoned = None
        if abandoned is None:
            return stored.snapshot.copy()
        found = replay(abandoned.entries, stored.digest, self._codec, name)
        self._pending = (abandoned, found)
        snapshot = self._replayed(found)
        # An object that was being created, and has been imported since, is no longer in doubt.
        self.unsettled = [each for each in found.unsettled if each.verb != "create" or not snapshot.get(each.slot)]
        if abandoned.damaged:
            self._warn(warnings.damaged(abandoned.damaged, name))
        if found.updates and found.foreign:
            self._warn(warnings.diverged(self._location, found.updates, self._side_file(abandoned)))
        elif found.updates:
            self._warn(warnings.recovered(len({update.slot for update in found.updates})))
        if self.unsettled:
            self._warn(warnings.unsettled(self.unsettled))
        return snapshot

    def fold_in(self) -> bool:
        """Saves what `read` found. Returns whether there was a journal."""
        if self._pending is None:
            return False
        abandoned, found = self._pending
        aside = self._side_file(abandoned)
        with closing(self._journal), reporting("Failed to recover the journal", aside):
            if abandoned.damaged:
                write_atomically(Path(f"{aside}.journal"), abandoned.raw)
            if found.foreign and found.updates:
                objects = Snapshot(random_id(), 1)
                apply_updates(objects, found.updates)
                write_atomically(aside, self._codec.encode(objects))
            elif found.ahead:
                version = self._snapshots.encoded(self._replayed(found))
                self.announce(version)
                self._journal.sync()
                self._snapshots.save(version)
                self.has_saved = True
            self.keep_only(self.unsettled)
        self._pending = None
        return True

    def announce(self, version: Version) -> None:
        """Logs a snapshot before it is saved. Otherwise, after a kill, our own write would look like another tool's."""
        self._journal.append([base_entry(version.snapshot, version.digest, self._codec)])

    def restart(self, unsettled: Sequence[Intent]) -> None:
        """Replaces the journal by one that extends the stored snapshot and holds only these intents."""
        earlier, stored = self._journal.end, self._snapshots.stored
        intents = [intent_entry(intent, self._codec) for intent in unsettled]
        self._journal.append([*intents, base_entry(stored.snapshot, stored.digest, self._codec)])
        self._journal.discard(earlier)

    def keep_only(self, unsettled: Sequence[Intent]) -> None:
        """Drops all but these intents from the journal. The stored state must already hold its results."""
        self.unsettled = unsettled
        if unsettled:
            self.restart(unsettled)
        else:
            self._journal.discard(self._journal.end)

    def _replayed(self, found: Replay) -> Snapshot:
        snapshot = self._snapshots.stored.snapshot.copy()
        if found.ahead:
            apply_updates(snapshot, found.updates)
            snapshot.serial += 1
        return snapshot

    def _side_file(self, abandoned: AbandonedJournal) -> Path:
        return Path(f"{self._stem}.interrupted-{crc32(abandoned.raw):08x}")
