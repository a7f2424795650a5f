"""Makes an apply durable: each change goes to the journal at once, and to the backend on a timer and at the end."""

from __future__ import annotations

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Final

from landform.diagnostics import Error, ExternalError, LockError
from landform.state.journal import apply_updates, base_record, intent_record, result_record
from landform.state.model import Snapshot
from landform.state.recorder import Intent, Update
from landform.storage import warnings
from landform.storage.files import write_atomically
from landform.storage.journal_file import JournalFile, JournalInUse, read_abandoned
from landform.storage.store import Store, Version

SNAPSHOT_SECONDS: Final = 20.0
_POLL_SECONDS: Final = 0.25
_SMALLEST_RESERVE: Final = 32 * 1024  # for each operation in flight


class Recording:
    """A `Recorder`. Until the first intent nothing has changed out in the world, so there is no journal."""

    def __init__(self, store: Store, snapshot: Snapshot, interval: float = SNAPSHOT_SECONDS) -> None:
        self.state = snapshot
        self._store, self._interval = store, interval
        self._journal: JournalFile | None = None
        self._in_flight: set[Intent] = set()
        self._settled: set[Intent] = set()
        self._reserve = _SMALLEST_RESERVE
        self._failure: Error | None = None
        self._incomplete = False  # whether the journal lacks a result
        self._timer: asyncio.Task[None] | None = None
        self._writer = ThreadPoolExecutor(1, "landform-state")

    async def __aenter__(self) -> Recording:
        self._store.prepare_to_write()
        try:
            read_abandoned(self._store.journal_path)
        except JournalInUse:
            detail = f"Another apply is writing {self._store.journal_path}. Try again when it ends."
            raise LockError("Error acquiring the state lock", detail) from None
        return self

    async def __aexit__(
        self, kind: type[BaseException] | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        # Nothing here awaits, so a cancellation cannot cut the last write short.
        if self._timer:
            self._timer.cancel()
        self._writer.shutdown()
        try:
            self._finish(failed=error is not None)
        except Error as failure:
            earlier = error.diagnostics if isinstance(error, Error) else ()
            raise Error([*earlier, *self._rescue(failure).diagnostics]) from failure
        finally:
            if self._journal:
                self._journal.close()
            if self._in_flight:
                self._store.warn(warnings.unsettled(self._in_flight))

    async def intend(self, intent: Intent) -> None:
        if self._failure:
            raise self._failure
        try:
            journal = self._journal or self._begin()
            journal.reserve(self._reserve * (len(self._in_flight) + 1))
            journal.append(intent_record(intent))
            self._in_flight.add(intent)
            end = journal.end
            # The other steps that are ready add their intents first, and one sync serves them all.
            await asyncio.sleep(0)
            journal.sync(end)
        except (OSError, Error) as error:
            self._in_flight.discard(intent)
            raise self._fail(error) from error

    def record(self, *updates: Update, settles: Intent | None = None) -> None:
        apply_updates(self.state, updates)
        if settles:
            self._in_flight.discard(settles)
            if self._store.unsettled:
                self._settled.add(settles)
        if self._journal:
            record = result_record(updates, settles)
            self._reserve = max(self._reserve, len(record))
            try:
                self._journal.append(record)
            except OSError as error:
                self._incomplete = True
                self._fail(error)

    def _fail(self, error: OSError | Error) -> Error:
        if isinstance(error, OSError):
            detail = f"{self._store.journal_path}: {error.strerror}. No operation is started that cannot be recorded."
            error = ExternalError("Failed to write the journal", detail)
        self._failure = self._failure or error
        return self._failure

    def _begin(self) -> JournalFile:
        """The journal needs a base that the backend holds, and moves and refreshes may have changed this one."""
        if version := self._store.successor(self.state):
            self._store.save(version, interim=True)
        self._journal = self._store.new_journal()
        self._timer = asyncio.create_task(self._save_periodically(self._journal))
        return self._journal

    async def _save_periodically(self, journal: JournalFile) -> None:
        saved_at, saved_end = time.monotonic(), 0
        try:
            while True:
                await asyncio.sleep(min(self._interval, _POLL_SECONDS))
                journal.sync()
                # An interrupt is often followed by a kill, and in CI by the loss of the disk.
                due = self._store.is_interrupted() or time.monotonic() - saved_at >= self._interval
                if not due or journal.end == saved_end:
                    continue
                saved_at, saved_end = time.monotonic(), journal.end
                if version := self._store.successor(self.state):
                    _announce(journal, version)
                    save = partial(self._store.save, version, interim=True)
                    await asyncio.get_running_loop().run_in_executor(self._writer, save)
        except (OSError, Error) as error:
            self._fail(error)

    def _finish(self, *, failed: bool) -> None:
        store = self._store
        untouched = not self._journal and store.stored.data is None and self.state.is_empty and not self.state.vacant
        if untouched and (failed or self._failure):
            return
        if version := store.successor(self.state):
            if self._journal:
                with suppress(OSError):  # the backend may have room where the journal has none
                    _announce(self._journal, version)
            store.save(version)
        elif self._journal:
            store.archive()
        self.state.lineage, self.state.serial = store.stored.snapshot.lineage, store.stored.snapshot.serial
        # An earlier run's doubts have been shown, and end with the first apply that goes through.
        earlier = [intent for intent in store.unsettled if intent not in self._settled] if failed else []
        with suppress(OSError):  # a journal that stays behind only repeats what is saved
            store.reset_journal([*earlier, *self._in_flight])

    def _rescue(self, failure: Error) -> Error:
        """Keeps the state somewhere else, and says how to get it back."""
        if not self._journal:
            return failure
        advice = []
        if not self._incomplete:
            advice.append(
                f"Every finished operation is in the journal, {self._store.journal_path}. Once the fault is mended, "
                "the next landform plan or apply in this directory saves them."
            )
        if path := self._write_errored():
            advice.append(
                f'The whole state is in {path}. From elsewhere, save it with "landform state push {path.name}".'
            )
        cause = failure.diagnostics[0].detail
        return ExternalError("Failed to save state", "\n\n".join([cause, *advice]))

    def _write_errored(self) -> Path | None:
        context = self._store.context
        version = self._store.successor(self.state) or self._store.stored
        for directory in (context.directory, context.cache_directory / f"errored-{version.snapshot.lineage}"):
            path = directory / "errored.tfstate"
            with suppress(OSError):
                write_atomically(path, version.data or b"")
                return path
        return None


def _announce(journal: JournalFile, version: Version) -> None:
    journal.append(base_record(version.snapshot, version.digest))
    journal.sync()
