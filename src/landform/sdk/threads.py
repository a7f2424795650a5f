"""Threads for an author's blocking methods."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any


class Threads:
    """A pool that grows on demand. Unlike an executor's, its threads let the process end during a call."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._calls: SimpleQueue[tuple[asyncio.Future[Any], Callable[[], Any]] | None] = SimpleQueue()
        self._idle: list[None] = []  # an item for each idle thread, which costs less than a semaphore

    def submit(self, call: Callable[[], Any]) -> asyncio.Future[Any]:
        future = asyncio.get_running_loop().create_future()
        try:
            self._idle.pop()
        except IndexError:
            Thread(target=self._work, name=self._name, daemon=True).start()
        self._calls.put((future, call))
        return future

    def close(self) -> None:
        """Each thread ends when it is next idle."""
        self._calls.put(None)

    def _work(self) -> None:
        for future, call in iter(self._calls.get, None):
            try:
                finish, outcome = future.set_result, None if future.cancelled() else call()
            except BaseException as error:
                finish, outcome = future.set_exception, error
            self._idle.append(None)
            with suppress(RuntimeError):  # The thread has outlived the loop.
                future.get_loop().call_soon_threadsafe(_unless_cancelled, future, finish, outcome)
        self._calls.put(None)


def _unless_cancelled(future: asyncio.Future[Any], finish: Callable[[Any], None], outcome: object) -> None:
    if not future.cancelled():
        finish(outcome)
