"""How an event loop hands work to threads: as many as are wanted, or one piece at a time."""

from __future__ import annotations

import asyncio
import sys
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Final, TypeVar

T = TypeVar("T")


class _Turn(threading.local):
    def __init__(self) -> None:
        self.lock = threading.Lock()


_turn: Final = _Turn()


def in_turn(work: Callable[[], T]) -> Callable[[], T]:
    """All work that one thread passes through here runs one piece at a time, as if that thread had done it."""
    lock = _turn.lock

    def take_turn() -> T:
        with lock:
            return work()

    return take_turn


def uncap_threads(loop: asyncio.AbstractEventLoop) -> None:
    """Python's default of four threads more than there are cores is often below `-parallelism`, which is the limit."""
    loop.set_default_executor(ThreadPoolExecutor(sys.maxsize, "landform-blocking"))


def uncapped_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    uncap_threads(loop)
    return loop
