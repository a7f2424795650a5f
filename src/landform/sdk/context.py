"""What a method knows about the call that it serves, and how it waits."""

from __future__ import annotations

import asyncio
import logging
import math
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, suppress
from copy import copy
from itertools import count
from pathlib import Path
from typing import Any, TypeVar

from landform.diagnostics import Diagnostic, Severity
from landform.durations import parse_duration
from landform.sdk.errors import AttributePath, Stopped, TimedOut
from landform.sdk.objects import Object
from landform.sdk.reports import provider_diagnostic
from landform.sdk.threads import Threads
from landform.values.value import Value

T = TypeVar("T")


class SharedContext:
    """The directory, environment, log, threads and stop flags that all calls of one provider share."""

    def __init__(self, name: str, directory: Path, env: Mapping[str, str]) -> None:
        self.directory = directory
        self.env = env
        self.log = logging.getLogger(f"landform.provider.{name}")
        if not self.log.handlers:
            self.log.addHandler(logging.NullHandler())  # Else `logging` prints warnings that nobody asked for.
        self.threads = Threads(f"landform provider {name}")
        self.opened: list[Object] = []  # Ephemeral values reach other calls as arguments, so all calls mask them.
        self.stop_for_threads = threading.Event()
        self.stop_for_tasks = asyncio.Event()

    def stop(self) -> None:
        self.stop_for_threads.set()
        self.stop_for_tasks.set()

    def stopped_apart(self) -> SharedContext:
        """A copy with stop flags of its own."""
        other = copy(self)
        other.stop_for_threads, other.stop_for_tasks = threading.Event(), asyncio.Event()
        return other


class Context:
    """One call of one method, found at `self.context`."""

    directory: Path
    """The root module's folder. The process's own may be another, so start relative paths from here."""
    env: Mapping[str, str]
    """The run's environment. The process's own may be another, so pass this to the programs that you start."""
    log: logging.Logger
    """Shown under `TF_LOG`. Do not print: the output belongs to the engine."""
    private: dict[str, Any]
    """JSON data that is stored with the resource, and shown to nobody."""

    def __init__(
        self, shared: SharedContext, report: Callable[[str], None], provider: object = None, timeout: str | None = None
    ) -> None:
        self.directory = shared.directory
        self.env = shared.env
        self.log = shared.log
        self.private = {}
        self._shared = shared
        self._report = report
        self._provider = provider
        self._timeout = timeout
        self._deadline = time.monotonic() + parse_duration(timeout) if timeout else math.inf
        self._prior: Object | None = None
        self._config: Value | None = None
        self._kept: Object | None = None
        self._renew_at: float | None = None
        self._replacing: list[str] = []
        self._diagnostics: list[Diagnostic] = []

    @property
    def is_new(self) -> bool:
        """Whether the object is yet to be created, and so has no `prior`."""
        return self._prior is None

    @property
    def is_stopping(self) -> bool:
        """Whether the user has interrupted the run. Finish soon, and lose nothing."""
        return self._shared.stop_for_threads.is_set()

    @property
    def seconds_left(self) -> float:
        """Until the operation's timeout; infinite if it has none."""
        return max(0.0, self._deadline - time.monotonic())

    def is_configured(self, name: str) -> bool:
        """Whether the user set this argument. `read` and `delete` have no configuration, so there it is False."""
        return self._config is not None and not self._config.raw[name].is_null

    def warn(self, summary: str, detail: str = "", *, attribute: AttributePath = ()) -> None:
        self._diagnostics.append(provider_diagnostic(Severity.WARNING, summary, detail, attribute))

    def progress(self, message: str) -> None:
        """Tells the user how a long operation is going. A message that repeats the last one is dropped."""
        self._report(message)

    def renew_in(self, seconds: float) -> None:
        """In an ephemeral resource's `open` or `renew`: asks for one call of `renew`, that long from now."""
        self._renew_at = time.time() + seconds

    def keep(self, resource: Object) -> None:
        """Says that this exists. If the method then fails, it is stored as it stands at the failure.

        Otherwise a failed create stores nothing, and a failed update or delete stores the prior object.
        """
        self._kept = resource

    def force_replacement(self, name: str) -> None:
        """In `plan`: a change of this field cannot be made in place."""
        self._replacing.append(name)

    def sleep(self, seconds: float) -> None:
        """Raises `Stopped` or `TimedOut` instead of sleeping through either."""
        left = self.seconds_left
        if self._shared.stop_for_threads.wait(min(seconds, left)):
            raise self._stopped()
        if seconds > left:
            raise self._timed_out()

    @asynccontextmanager
    async def interruptible(self) -> AsyncIterator[None]:
        """Cancels the enclosed code when the user interrupts the run, and raises `Stopped`."""
        if self.is_stopping:
            raise self._stopped()
        scope = asyncio.timeout(None)

        async def watch() -> None:
            await self._shared.stop_for_tasks.wait()
            scope.reschedule(0)

        watcher = asyncio.create_task(watch())
        try:
            async with scope:
                yield
        except TimeoutError:
            if scope.expired():
                raise self._stopped() from None
            raise
        finally:
            watcher.cancel()

    def wait(
        self,
        probe: Callable[[], T],
        until: Callable[[T], object] = bool,
        *,
        what: str | Callable[[T], str] = "",
        timeout: float = math.inf,
        interval: float = 0.1,
        max_interval: float = 10,
    ) -> T:
        """Probes at once, and then at doubling intervals, until the answer satisfies `until`. Returns that answer.

        If the wait is cut short, the error says `what` it was for, which may be made from the last answer.
        """
        pauses = self._pauses(timeout, interval, max_interval)
        while not until(answer := probe()):
            if not self._pause(pauses):
                raise self._cut_short(what if isinstance(what, str) else what(answer))
        return answer

    async def wait_async(
        self,
        probe: Callable[[], Awaitable[T]],
        until: Callable[[T], object] = bool,
        *,
        what: str | Callable[[T], str] = "",
        timeout: float = math.inf,
        interval: float = 0.1,
        max_interval: float = 10,
    ) -> T:
        """`wait`, for an `async` method."""
        pauses = self._pauses(timeout, interval, max_interval)
        while not until(answer := await probe()):
            if not await self._pause_async(pauses):
                raise self._cut_short(what if isinstance(what, str) else what(answer))
        return answer

    def retry(
        self,
        action: Callable[[], T],
        when: Callable[[Exception], object],
        *,
        attempts: int | None = None,
        timeout: float = math.inf,
        interval: float = 0.1,
        max_interval: float = 10,
    ) -> T:
        """Repeats an action `when` its error is a passing one. If it has to give up, it raises the last error."""
        pauses = self._pauses(timeout, interval, max_interval, attempts)
        while True:
            try:
                return action()
            except Exception as error:
                if not (when(error) and self._pause(pauses)):
                    raise

    async def retry_async(
        self,
        action: Callable[[], Awaitable[T]],
        when: Callable[[Exception], object],
        *,
        attempts: int | None = None,
        timeout: float = math.inf,
        interval: float = 0.1,
        max_interval: float = 10,
    ) -> T:
        """`retry`, for an `async` method."""
        pauses = self._pauses(timeout, interval, max_interval, attempts)
        while True:
            try:
                return await action()
            except Exception as error:
                if not (when(error) and await self._pause_async(pauses)):
                    raise

    def _pauses(self, timeout: float, interval: float, longest: float, attempts: int | None = None) -> Iterator[float]:
        deadline = min(self._deadline, time.monotonic() + timeout)

        def pauses(pause: float) -> Iterator[float]:
            for _ in count() if attempts is None else range(attempts - 1):
                if (left := deadline - time.monotonic()) <= 0:
                    return
                yield min(pause, longest, left)
                pause *= 2

        return pauses(interval)

    def _pause(self, pauses: Iterator[float]) -> bool:
        """Tells whether to try again."""
        pause = next(pauses, None)
        return pause is not None and not self._shared.stop_for_threads.wait(pause)

    async def _pause_async(self, pauses: Iterator[float]) -> bool:
        if (pause := next(pauses, None)) is None:
            return False
        with suppress(TimeoutError):
            await asyncio.wait_for(self._shared.stop_for_tasks.wait(), pause)
        return not self.is_stopping

    def _cut_short(self, what: str) -> Stopped | TimedOut:
        more = f" It was waiting for {what}." if what else ""
        return self._stopped(more) if self.is_stopping else self._timed_out(more)

    def _stopped(self, more: str = "") -> Stopped:
        return Stopped("Operation interrupted", f"The run was interrupted before this operation had finished.{more}")

    def _timed_out(self, more: str = "") -> TimedOut:
        limit = f"within its timeout of {self._timeout}" if self.seconds_left == 0 else "in time"
        return TimedOut("Operation timed out", f"The operation did not finish {limit}.{more}")
