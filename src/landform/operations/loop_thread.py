"""Runs the coroutines of a phase on an event loop and a thread of its own.

So it works the same from a script, a thread or a notebook's running loop, and Ctrl-C never lands in the middle of
a call: the waiting thread takes it, and turns it into a request to stop.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Final, TypeVar

from landform.engine.interrupt import Interrupt
from landform.engine.providers.pool import ProviderPool
from landform.loops import uncapped_loop

T = TypeVar("T")

_SIGNAL_CHECK_SECONDS: Final = 0.1


class LoopThread:
    def __init__(self, providers: ProviderPool, interrupt: Interrupt) -> None:
        self._providers, self._interrupt = providers, interrupt
        self._thread = ThreadPoolExecutor(1, "landform")
        self._runner = asyncio.Runner(loop_factory=uncapped_loop)
        self._keyboard: KeyboardInterrupt | None = None

    def perform(self, work: Callable[[], Awaitable[T]]) -> T:
        return self._wait(self._thread.submit(self._runner.run, self._supervise(work)))

    def close(self) -> None:
        try:
            self._wait(self._thread.submit(self._runner.run, self._providers.close()))
        finally:
            self._wait(self._thread.submit(self._runner.close))
            self._thread.shutdown()
        if self._keyboard:
            raise self._keyboard

    def _wait(self, future: Future[T]) -> T:
        while True:
            try:
                # A signal may reach another thread, and its handler then runs only when this one wakes.
                if wait([future], _SIGNAL_CHECK_SECONDS).done:
                    return future.result()
            except KeyboardInterrupt as keyboard:
                if future.done():
                    raise
                self._interrupt.request(force=self._keyboard is not None)
                self._keyboard = keyboard

    async def _supervise(self, work: Callable[[], Awaitable[T]]) -> T:
        loop, interrupt = asyncio.get_running_loop(), self._interrupt
        task = asyncio.ensure_future(work())
        stopping: list[asyncio.Task[None]] = []

        def react() -> None:
            if interrupt.forced:
                task.cancel()
            elif not stopping:
                stopping.append(loop.create_task(self._providers.stop()))

        with interrupt.watched_by(lambda: loop.call_soon_threadsafe(react)):
            try:
                return await task
            except asyncio.CancelledError:
                raise interrupt.error() from None
            finally:
                for each in stopping:
                    each.cancel()
