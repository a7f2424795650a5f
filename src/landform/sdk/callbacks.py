"""An author's validators and `normalize` functions, which are called from deep within the SDK's own work.

They may block, so they must not run on the loop. But most such work reaches none of them, and a thread costs more than
the work does. So it starts on the loop, is given up at the first callback, and is then done again on a thread.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from types import MethodDescriptorType
from typing import Any, Final

_is_on_loop: Final = ContextVar("is_on_loop", default=False)


class _NeedsThread(BaseException):
    pass


def call_back(function: Callable[[Any], object], value: object) -> object:
    # Methods such as `str.lower` never block.
    if _is_on_loop.get() and not isinstance(function, MethodDescriptorType):
        raise _NeedsThread
    return function(value)


@contextmanager
def until_a_callback() -> Iterator[None]:
    """Leaves the block instead of calling one."""
    token = _is_on_loop.set(True)
    try:
        with suppress(_NeedsThread):
            yield
    finally:
        _is_on_loop.reset(token)
