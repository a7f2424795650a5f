"""The recorder of a real apply: each change goes to the journal at once, and to the backend on a timer and at the end.

An intent is durable before its provider call starts. The journal is ordered, so that also makes the results before it
durable, among them those that the call depends on. Each snapshot is named in the journal before it is saved. Whatever
moment a kill picks, the backend's snapshot and the entries after its name therefore hold every finished operation.
"""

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
from landform.files import write_atomically
from landform.state.model import Snapshot
from landform.state.recorder import Intent, Update
from landform.storage import warnings
from landform.storage.journal_entries import apply_updates, intent_entry, result_entry
from landform.storage.store import Store

SNAPSHOT_SECONDS: Final = 20.0
_POLL_SECONDS: Final = 0.25
_SMALLEST_RESERVE: Final = 32 * 1024  # for each operation in flight


class JournalingRecorder:
    """A `Recorder` that starts its journal at the first intent, since no real object has changed before that."""

    def __init__(self, store: Store, snapshot: Snapshot, interval: float = SNAPSHOT_SECONDS) -> None:
        self.state = snapshot
        self._store, self._interval = store, interval
        self._journal, self._snapshots, self._recovery = store.journal, store.snapshots, store.recovery
        self._has_begun = False
        self._in_flight: set[Intent] = set()
        self._settled: set[Intent] = set()
        self._reserve = _SMALLEST_RESERVE
        self._failure: Error | None = None
        self._incomplete = False  # whether the journal lacks a result
        self._timer: asyncio.Task[None] | None = None
        self._writer = ThreadPoolExecutor(1, "landform-state")

    async def __aenter__(self) -> JournalingRecorder:
        self._store.prepare_to_write()
        self._journal.read()  # refuses if another apply, which took no lock, is writing it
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
            self._journal.close()
            if self._in_flight:
                self._store.warn(warnings.unsettled(self._in_flight))

    async def intend(self, intent: Intent) -> None:
        if self._failure:
            raise self._failure
        if not self._has_begun:
            self._begin()
        try:
            # A disk that fills up must still take the results of the work in flight.
            self._journal.reserve(self._reserve * (len(self._in_flight) + 1))
            self._journal.append([intent_entry(intent, self._store.codec)])
            self._in_flight.add(intent)
            await self._journal.synced()
        except Error as error:
            self._in_flight.discard(intent)
            raise self._fail(error) from error

    def record(self, *updates: Update, settles: Intent | None = None) -> None:
        apply_updates(self.state, updates)
        if settles:
            self._in_flight.discard(settles)
            if self._recovery.unsettled:
                self._settled.add(settles)
        if self._has_begun:
            entry = result_entry(updates, settles, self._store.codec)
            self._reserve = max(self._reserve, len(entry))
            try:
                self._journal.append([entry])
            except Error as error:
                self._incomplete = True
                self._fail(error)

    def _fail(self, error: Error) -> Error:
        """Remembers the first failure. Every later `intend` raises it."""
        if self._failure is None:
            cause = error.diagnostics[0]
            detail = f"{cause.detail} No operation is started that cannot be recorded."
            self._failure = error if isinstance(error, LockError) else ExternalError(cause.summary, detail)
        return self._failure

    def _begin(self) -> None:
        """Starts the journal. It must extend a stored snapshot, so the plan's moves and refreshes are saved first."""
        try:
            if version := self._snapshots.successor(self.state):
                self._snapshots.save(version, interim=True)
            self._recovery.restart(self._recovery.unsettled)
        except Error as error:
            raise self._fail(error) from error
        self._has_begun = True
        self._timer = asyncio.create_task(self._save_periodically())

    async def _save_periodically(self) -> None:
        journal, saved_at, saved_end = self._journal, time.monotonic(), 0
        try:
            while True:
                await asyncio.sleep(min(self._interval, _POLL_SECONDS))
                await journal.synced()
                # An interrupt is often followed by a kill, and in CI by the loss of the disk.
                due = self._store.is_interrupted() or time.monotonic() - saved_at >= self._interval
                if not due or journal.end == saved_end:
                    continue
                saved_at, saved_end = time.monotonic(), journal.end
                if version := self._snapshots.successor(self.state):
                    self._recovery.announce(version)
                    await journal.synced()
                    save = partial(self._snapshots.save, version, interim=True)
                    await asyncio.get_running_loop().run_in_executor(self._writer, save)
        except Error as error:
            self._fail(error)

    def _finish(self, *, failed: bool) -> None:
        snapshots, state = self._snapshots, self.state
        untouched = not self._has_begun and snapshots.stored.data is None and state.is_empty and not state.vacant
        if untouched and (failed or self._failure):
            return
        if version := snapshots.successor(state):
            if self._has_begun:
                with suppress(Error):  # the backend may have room where the journal has none
                    self._recovery.announce(version)
                    self._journal.sync()
            snapshots.save(version)
        elif self._has_begun:
            snapshots.archive()
        state.lineage, state.serial = snapshots.stored.snapshot.lineage, snapshots.stored.snapshot.serial
        # An earlier run's doubts have been shown, and end with the first apply that goes through.
        earlier = [intent for intent in self._recovery.unsettled if intent not in self._settled] if failed else []
        with suppress(Error):  # a journal that stays behind only repeats what is saved
            self._recovery.keep_only([*earlier, *self._in_flight])

    def _rescue(self, failure: Error) -> Error:
        """Keeps the state somewhere else, and says how to get it back."""
        if not self._has_begun:
            return failure
        advice = []
        if not self._incomplete:
            advice.append(
                f"Every finished operation is in the journal, {self._journal.location}. Once the fault is mended, "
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
        version = self._snapshots.successor(self.state) or self._snapshots.stored
        for directory in (context.directory, context.cache_directory / f"errored-{version.snapshot.lineage}"):
            path = directory / "errored.tfstate"
            with suppress(OSError):
                write_atomically(path, version.data or b"")
                return path
        return None
