"""Runs downloads side by side."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from threading import Lock
from typing import Final, TypeVar

from msgspec.structs import replace

from landform.context import Context
from landform.diagnostics import Diagnostic, Error
from landform.events import Event
from landform.install.network import Network

_WORKERS: Final = 8

Item = TypeVar("Item")
Result = TypeVar("Result")


def serialized(context: Context) -> Context:
    """A copy of the context whose listener is never called by two threads at once."""
    lock = Lock()

    def emit(event: Event) -> None:
        with lock:
            context.emit(event)

    return replace(context, emit=emit)


def run_all(work: Callable[[Item], Result], items: Sequence[Item], network: Network) -> list[Result]:
    """The results in order. Failures are reported together, and an interrupt ends the downloads in flight."""
    results = []
    failures: list[Diagnostic] = []
    with ThreadPoolExecutor(_WORKERS) as pool:
        try:
            for future in [pool.submit(work, item) for item in items]:
                try:
                    results.append(future.result())
                except Error as error:
                    failures += error.diagnostics
        except BaseException:
            network.cancel()
            pool.shutdown(cancel_futures=True)
            raise
    if failures:
        raise Error(dict.fromkeys(failures))
    return results
