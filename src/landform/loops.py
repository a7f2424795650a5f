"""Event loops on which `asyncio.to_thread` never waits for a thread."""

from __future__ import annotations

import asyncio
import sys
from concurrent.futures import ThreadPoolExecutor


def uncap_threads(loop: asyncio.AbstractEventLoop) -> None:
    """Python's default of four threads more than there are cores is often below `-parallelism`, which is the limit."""
    loop.set_default_executor(ThreadPoolExecutor(sys.maxsize, "landform-blocking"))


def uncapped_loop() -> asyncio.AbstractEventLoop:
    loop = asyncio.new_event_loop()
    uncap_threads(loop)
    return loop
