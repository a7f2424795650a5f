"""Taking a backend's lock, with a wait if the user allows one, and releasing it."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from landform.context import Context
from landform.diagnostics import Error, ExternalError, warning
from landform.events import Notice
from landform.storage.backends.base import Backend, LockedError, LockInfo


@contextmanager
def holding_lock(
    context: Context, backend: Backend, operation: str, timeout: float, is_interrupted: Callable[[], bool]
) -> Iterator[None]:
    info = _acquire(context, backend, operation, timeout, is_interrupted)
    try:
        yield
    except BaseException:
        # What went wrong first matters more than a lock that then cannot be released.
        try:
            _release(backend, info)
        except Error as error:
            context.warn(warning(error.diagnostics[0].summary, error.diagnostics[0].detail))
        raise
    _release(backend, info)


def _acquire(
    context: Context, backend: Backend, operation: str, timeout: float, is_interrupted: Callable[[], bool]
) -> LockInfo:
    deadline, pause = time.monotonic() + timeout, 0.0
    while True:
        info = LockInfo.new(context, operation, backend.location)
        try:
            backend.lock(info)
        except LockedError:
            if (left := deadline - time.monotonic()) <= 0:
                raise
            if not pause:
                context.emit(Notice("Acquiring state lock. This may take a few moments..."))
            pause = min(max(2 * pause, 0.05), 1.0)
            time.sleep(min(pause, left))
            if is_interrupted():
                raise
        else:
            return info


def _release(backend: Backend, info: LockInfo) -> None:
    try:
        backend.unlock(info)
    except Error as error:
        detail = f'{error}\n\nIf the lock is still held, release it with "landform force-unlock {info.id}".'
        raise ExternalError("Error releasing the state lock", detail) from error
