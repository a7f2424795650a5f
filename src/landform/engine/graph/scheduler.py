"""Runs a graph: each node once all that it waits for have succeeded.

A node has a synchronous part, `visit`, which returns the node's jobs. Up to `parallelism` workers take jobs from one
queue, so a node without jobs costs no task. A failure skips what depends on it and nothing else. After an interrupt or
a bug of ours no new job starts, and those in flight finish, since their results must be recorded.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Final, Generic, TypeVar

from landform.diagnostics import ConfigError, Error
from landform.engine.graph.ready import ReadyJobs, chain_lengths
from landform.engine.interrupt import Interrupt
from landform.plans.dag import Dag

if TYPE_CHECKING:
    import asyncio

    from landform.engine.graph.throttle import Throttle

T = TypeVar("T")
Job = Callable[[], Awaitable[None]]

_RELEASED: Final[list[int]] = []  # in place of a finished node's edges, whose memory the results can use


class Scheduler(Generic[T]):
    """Visits each node after those that it waits for. Given `only`, all other nodes are skipped.

    `limits` are those of a `Throttle`. They hold for the jobs of each item that has a `resource_type`.
    `is_operation` picks the items that count in a chain. Without it, jobs start in the order in which they came.
    """

    def __init__(
        self,
        dag: Dag[T],
        visit: Callable[[T], Sequence[Job]],
        on_error: Callable[[Error], None],
        interrupt: Interrupt,
        parallelism: int,
        only: Collection[int] | None = None,
        limits: Mapping[str, int] | None = None,
        is_operation: Callable[[T], bool] | None = None,
    ) -> None:
        self._items, self._before, self._after = dag.items, dag.before, dag.after()
        self._is_operation = is_operation
        self._visit, self._on_error, self._interrupt, self._only = visit, on_error, interrupt, only
        self._waiting = [len(earlier) for earlier in dag.before]
        self._ready = deque(node for node, count in enumerate(self._waiting) if not count)
        self._jobs: ReadyJobs[tuple[int, Job]] | Throttle[tuple[int, Job]] = ReadyJobs()
        self._unfinished = [0] * len(dag.items)
        self._failed: set[int] = set()
        self._parallelism = parallelism
        self._workers: set[asyncio.Task[None]] = set()
        self._crash: BaseException | None = None
        self._throttle: Throttle[tuple[int, Job]] | None = None
        if limits:
            from landform.engine.graph import throttle

            self._jobs = self._throttle = throttle.Throttle(limits, self._type_of)

    async def run(self) -> None:
        import asyncio

        self._advance()
        try:
            while self._workers:
                await asyncio.wait(self._workers)
        finally:
            # Reached with workers left only when the run is abandoned by force.
            for worker in self._workers:
                worker.cancel()
            await asyncio.gather(*self._workers, return_exceptions=True)
        if self._crash:
            raise self._crash

    async def run_in_place(self) -> None:
        """Runs one job after another, in no task, so jobs that never wait need no event loop."""
        self._parallelism = 0
        self._advance()
        while not self._stopped and (queued := self._jobs.take()):
            try:
                await queued[1]()
            except Exception as error:
                self._failed.add(queued[0])
                self._report(error)
            self._finish(queued)
        if self._crash:
            raise self._crash

    @property
    def _stopped(self) -> bool:
        return self._interrupt.requested or self._crash is not None

    def _advance(self, idle_workers: int = 0) -> None:
        while self._ready and not self._stopped:
            node = self._ready.popleft()
            item = self._items[node]
            try:
                jobs = () if item is None or (self._only is not None and node not in self._only) else self._visit(item)
            except Exception as error:
                self._report(error)
                continue
            if jobs:
                self._unfinished[node] = len(jobs)
                self._jobs.add(self._chains[node] if self._is_operation else 0, [(node, job) for job in jobs])
            else:
                self._release(node)
        for _ in range(min(self._jobs.count - idle_workers, self._parallelism - len(self._workers))):
            self._start_worker()

    def _start_worker(self) -> None:
        import asyncio

        self._workers.add(asyncio.create_task(self._work()))

    @cached_property
    def _chains(self) -> list[int]:
        items, only, is_operation = self._items, self._only, self._is_operation
        assert is_operation

        def weight(node: int) -> int:
            return (item := items[node]) is not None and is_operation(item) and (only is None or node in only)

        return chain_lengths(self._before, weight)

    def _type_of(self, queued: tuple[int, Job]) -> str | None:
        return getattr(self._items[queued[0]], "resource_type", None)

    def _release(self, node: int) -> None:
        for later in self._after[node]:
            self._waiting[later] -= 1
            if not self._waiting[later]:
                self._ready.append(later)
        self._after[node] = _RELEASED

    def _report(self, error: BaseException) -> None:
        if isinstance(error, Error):
            self._on_error(error)
        elif isinstance(error, RecursionError):
            # Each file's nesting is limited, but a chain of locals can still wrap a value ever deeper.
            self._on_error(ConfigError("Value nested too deeply", "A value has hundreds of levels. Flatten it."))
        else:
            # Even after a bug of ours, the calls in flight must finish and be recorded.
            self._crash = self._crash or error

    async def _work(self) -> None:
        import asyncio

        try:
            while not self._stopped and (queued := self._jobs.take()):
                node, job = queued
                try:
                    await job()
                except BaseException as error:
                    if (task := asyncio.current_task()) and task.cancelling():
                        raise
                    self._failed.add(node)
                    self._report(error)
                self._finish(queued)
        finally:
            self._workers.discard(asyncio.current_task())

    def _finish(self, queued: tuple[int, Job]) -> None:
        node = queued[0]
        self._unfinished[node] -= 1
        if self._throttle:
            self._throttle.finish(queued)
        if not self._unfinished[node] and node not in self._failed:
            self._release(node)
        if self._ready or self._throttle:
            self._advance(idle_workers=1)
