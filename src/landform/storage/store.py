"""One workspace's state: its backend, its lock, its journal and its history."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, contextmanager
from pathlib import Path
from zlib import crc32

from msgspec import Struct

from landform.context import Context
from landform.diagnostics import Diagnostic, Error, ExternalError, warning
from landform.events import Notice
from landform.state import journal
from landform.state.compare import same_content
from landform.state.formats import DamagedStateError, decode_state, encode_state, read_header
from landform.state.model import Snapshot
from landform.state.recorder import Intent, Recorder
from landform.storage import warnings
from landform.storage.backends.base import Backend, LockedError, LockInfo, random_id
from landform.storage.files import read_if_present, remove_scratch, reporting, write_atomically
from landform.storage.history import History
from landform.storage.journal_file import JournalFile, JournalInUse, read_abandoned

_WAY_BACK = ' "landform state history" lists earlier snapshots, and "landform state restore SERIAL" brings one back.'


class Version(Struct, frozen=True):
    """A snapshot and its bytes, which are None if the backend holds no state."""

    snapshot: Snapshot
    data: bytes | None

    @property
    def digest(self) -> str:
        return journal.digest(self.data or b"")


class Store:
    def __init__(
        self, context: Context, backend: Backend, workspace: str, *, lock: bool = True, lock_timeout: float = 0.0
    ) -> None:
        self.context, self.backend, self.workspace = context, backend, workspace
        self.fingerprint = f"{backend.identity} ({workspace})"
        stem = backend.file or context.data_directory / "landform" / journal.digest(backend.identity.encode())[:16]
        self.journal_path = Path(f"{stem}.journal")
        self.history = History(Path(f"{stem}.history"))
        self.unsettled: Sequence[Intent] = ()
        self.is_interrupted: Callable[[], bool] = lambda: False  # set by whoever can ask the run to stop
        self._locking, self._lock_timeout = lock, lock_timeout
        self._lock: LockInfo | None = None
        self._stored: Version | None = None
        self._attempted: bytes | None = None  # a write that failed, but may have arrived
        self._abandoned: tuple[bytes, journal.Replay] | None = None  # a journal that is read but not yet folded in
        self._archived = False
        self.has_recovered = False  # whether the stored state is one that this store rebuilt from a journal
        self._warned: set[Diagnostic] = set()

    def close(self) -> None:
        self.backend.close()

    @contextmanager
    def locked(self, operation: str) -> Iterator[None]:
        if self._lock or not self._locking:
            yield
            return
        self._lock = info = self._acquire(operation)
        self._stored, self._archived = None, False
        try:
            yield
        except BaseException:
            # What went wrong first matters more than a lock that then cannot be released.
            try:
                self._release(info)
            except Error as error:
                self.warn(warning(error.diagnostics[0].summary, error.diagnostics[0].detail))
            raise
        self._release(info)

    def _acquire(self, operation: str) -> LockInfo:
        deadline, pause = time.monotonic() + self._lock_timeout, 0.0
        while True:
            info = LockInfo.new(self.context, operation, self.backend.location)
            try:
                self.backend.lock(info)
            except LockedError:
                if (left := deadline - time.monotonic()) <= 0:
                    raise
                if not pause:
                    self.context.emit(Notice("Acquiring state lock. This may take a few moments..."))
                pause = min(max(2 * pause, 0.05), 1.0)
                time.sleep(min(pause, left))
                if self.is_interrupted():
                    raise
            else:
                return info

    def _release(self, info: LockInfo) -> None:
        self._lock = None
        try:
            self.backend.unlock(info)
        except Error as error:
            detail = f'{error}\n\nIf the lock is still held, release it with "landform force-unlock {info.id}".'
            raise ExternalError("Error releasing the state lock", detail) from error

    def warn(self, diagnostic: Diagnostic) -> None:
        """Once, however often the state is read."""
        if diagnostic not in self._warned:
            self._warned.add(diagnostic)
            self.context.warn(diagnostic)

    def read(self) -> Snapshot:
        """The state, with the work of an interrupted apply. Under the lock, that work is also saved."""
        self._stored = stored = self._fetch()
        snapshot = self._recover(stored)
        if self._lock:
            self._fold_journal_in()
        return snapshot

    @property
    def stored(self) -> Version:
        """What the backend held when it was last read or written."""
        if self._stored is None:
            self.read()
        assert self._stored
        return self._stored

    @property
    def exists(self) -> bool:
        return self.stored.data is not None

    def _fetch(self) -> Version:
        data = self.backend.read_checked()
        if self._stored and data == self._stored.data:
            return self._stored
        if data is None:
            if self._held_resources(entry.path for entry in reversed(self.history.entries())):
                self.warn(warnings.vanished(self.backend.location))
            return Version(Snapshot(), None)
        # A peer makes an empty file when it takes the lock.
        if not data.strip() and not self._held_resources(reversed(self.earlier_copies())):
            return Version(Snapshot(), None)
        try:
            return Version(decode_state(data, self.backend.location), data)
        except DamagedStateError as error:
            raise DamagedStateError(self.backend.location, error.cause, self._way_back(data)) from error

    def earlier_copies(self) -> list[Path]:
        """The history and the backup, oldest first. The backup is the newest only if a peer has written it since."""
        paths, backup = [entry.path for entry in self.history.entries()], self.backend.backup
        if backup is None or not backup.is_file():
            return paths
        is_newest = paths and backup.stat().st_mtime_ns > paths[-1].stat().st_mtime_ns
        return [*paths, backup] if is_newest else [backup, *paths]

    @staticmethod
    def _held_resources(newest_first: Iterable[Path]) -> bool:
        for path in newest_first:
            try:
                return bool(decode_state(read_if_present(path) or b"", str(path)).resources)
            except (Error, OSError):
                continue
        return False

    def _way_back(self, data: bytes) -> str:
        if not self.earlier_copies():
            return ' Put a good copy in its place, or push one with "landform state push -force FILE".'
        if data.strip():
            return _WAY_BACK
        return f" An earlier snapshot holds resources.{_WAY_BACK} To start afresh instead, delete the empty state."

    def _recover(self, stored: Version) -> Snapshot:
        self._abandoned, self.unsettled = None, ()
        try:
            data = read_abandoned(self.journal_path)
        except JournalInUse:
            data = None
        if data is None:
            return stored.snapshot.copy()
        replay = journal.replay(data, stored.digest, str(self.journal_path))
        self._abandoned = (data, replay)
        snapshot = _replayed(stored.snapshot, replay)
        # An object that was being created, and has been imported since, is no longer in doubt.
        self.unsettled = [each for each in replay.unsettled if each.verb != "create" or not snapshot.get(each.slot)]
        if replay.damaged:
            self.warn(warnings.damaged(replay.damaged, self.journal_path))
        if replay.updates and replay.foreign:
            self.warn(warnings.diverged(self.backend.location, replay.updates, self._side_file(data)))
        elif replay.updates:
            self.warn(warnings.recovered(len({update.slot for update in replay.updates})))
        if self.unsettled:
            self.warn(warnings.unsettled(self.unsettled))
        return snapshot

    def _side_file(self, journal_data: bytes) -> Path:
        return self.journal_path.with_suffix(f".interrupted-{crc32(journal_data):08x}")

    def _fold_journal_in(self) -> None:
        """Saves what an abandoned journal holds, and leaves in it only the intents that are still in doubt."""
        if self._abandoned is None:
            return
        data, replay = self._abandoned
        with reporting("Failed to recover the journal", self.journal_path):
            if replay.foreign and replay.updates:
                objects = Snapshot(random_id(), 1)
                journal.apply_updates(objects, replay.updates)
                write_atomically(self._side_file(data), encode_state(objects))
            elif replay.ahead:
                snapshot = _replayed(self.stored.snapshot, replay)
                version = Version(snapshot, encode_state(snapshot))
                # Named in the journal first, or a kill here would make our own write look like another tool's.
                whole = data[: data.rindex(b"\n") + 1]
                write_atomically(self.journal_path, whole + journal.base_record(snapshot, version.digest))
                self.save(version)
                self.has_recovered = True
            if replay.damaged:
                write_atomically(Path(f"{self._side_file(data)}.journal"), data)
            self.reset_journal(self.unsettled)
            for path in filter(None, (self.journal_path, self.backend.file, self.backend.backup)):
                remove_scratch(path)
        self._abandoned = None

    def reset_journal(self, unsettled: Sequence[Intent]) -> None:
        self.unsettled = unsettled
        if unsettled:
            self.new_journal().close()
        else:
            self.journal_path.unlink(missing_ok=True)

    def new_journal(self) -> JournalFile:
        base = journal.base_record(self.stored.snapshot, self.stored.digest)
        return JournalFile(self.journal_path, b"".join([*map(journal.intent_record, self.unsettled), base]))

    def successor(self, snapshot: Snapshot) -> Version | None:
        """What to save so that the backend holds this content; None if it already does."""
        stored = self.stored
        unchanged = stored.data is not None and same_content(stored.snapshot, snapshot)
        if unchanged and not self.backend.is_diverted:
            return None
        following = snapshot.copy()
        following.lineage = stored.snapshot.lineage or snapshot.lineage or random_id()
        following.serial = stored.snapshot.serial + (not unchanged)
        following.extra = snapshot.extra or stored.snapshot.extra
        return Version(following, encode_state(following))

    def save(self, version: Version, *, interim: bool = False) -> None:
        """Writes a successor, unless someone else has written since. Interim snapshots stay out of the history."""
        assert version.data
        stored = self.stored
        self._refuse_if_overtaken(stored)
        if stored.data and not self._archived:
            self.history.keep(stored.data, stored.snapshot.serial)
        self._archived = True
        self._attempted = version.data
        self.backend.write(version.data)
        self._stored, self._attempted = version, None
        if not interim:
            self.archive()

    def archive(self) -> None:
        try:
            if data := self.stored.data:
                self.history.keep(data, self.stored.snapshot.serial)
        except Error as error:  # the state itself is saved
            self.warn(warning(error.diagnostics[0].summary, error.diagnostics[0].detail))

    def _refuse_if_overtaken(self, stored: Version) -> None:
        """The lock cannot rule this out: it may be off, or have been forced open."""
        found = self.backend.read()
        if not found or not found.strip() or found in (stored.data, self._attempted):
            return
        header = read_header(found, self.backend.location)
        if (header.lineage, header.serial) != (stored.snapshot.lineage, stored.snapshot.serial):
            detail = f"Another run wrote serial {header.serial} to {self.backend.location} during this one."
            raise ExternalError("Failed to save state", f"{detail} It was not overwritten.")

    def write(self, snapshot: Snapshot) -> None:
        """Saves the snapshot if it differs from the stored one, and gives it the lineage and serial that it now has."""
        self.prepare_to_write()
        if version := self.successor(snapshot):
            self.save(version)
        snapshot.lineage, snapshot.serial = self.stored.snapshot.lineage, self.stored.snapshot.serial

    def prepare_to_write(self) -> None:
        if self._stored is None:
            self.read()
        self._fold_journal_in()

    def overwrite(self, snapshot: Snapshot) -> None:
        """Saves a snapshot from elsewhere, even over a damaged state. Within a lineage, the serial never falls."""
        try:
            self.prepare_to_write()
        except DamagedStateError:
            if remains := self.backend.read():
                aside = self.journal_path.with_suffix(f".damaged-{crc32(remains):08x}")
                with reporting("Failed to keep the damaged state", aside):
                    write_atomically(aside, remains)
            self._stored, self._attempted = Version(Snapshot(), None), remains
        present, following = self.stored.snapshot, snapshot.copy()
        following.lineage = snapshot.lineage or present.lineage or random_id()
        if following.lineage == present.lineage:
            following.serial = max(snapshot.serial, present.serial + (not same_content(present, snapshot)))
        self.save(Version(following, encode_state(following)))

    def recording(self, snapshot: Snapshot) -> AbstractAsyncContextManager[Recorder]:
        from landform.storage.recording import Recording

        return Recording(self, snapshot)


def _replayed(stored: Snapshot, replay: journal.Replay) -> Snapshot:
    snapshot = stored.copy()
    if replay.ahead:
        journal.apply_updates(snapshot, replay.updates)
        snapshot.serial += 1
    return snapshot
