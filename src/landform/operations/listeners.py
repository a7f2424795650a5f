"""Calls a program's `on_event`, which may be a coroutine function."""

from __future__ import annotations

from collections.abc import Callable, Coroutine

from landform.events import Event, Listener


def listener_for(on_event: Callable[[Event], object] | None) -> Listener:
    def emit(event: Event) -> None:
        result = on_event(event) if on_event else None
        if result is not None and isinstance(result, Coroutine):  # The second test is slow, and events are many.
            import asyncio
            from concurrent.futures import ThreadPoolExecutor

            # This thread may be running a loop already, and the work must wait for the listener as for a plain one.
            with ThreadPoolExecutor(1, "landform-listener") as thread:
                thread.submit(asyncio.run, result).result()

    return emit
