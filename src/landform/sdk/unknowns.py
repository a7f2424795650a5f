"""Values that are not known until apply, as `validate` and `plan` methods see them.

There is one `UNKNOWN`, for providers and for programs that read a plan. Its truth, ordering and formatting raise
`TypeError`, except in a provider's method: there it is true and reads "UNKNOWN", and the author is warned. That depends
on the calling code, so a program that inspects a plan on another thread meanwhile still gets `TypeError`.
"""

from __future__ import annotations

import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import FrameType
from typing import Any, Final

from landform.values import python

# Starts the name of each module that is run from a `providers` folder.
LOCAL_PACKAGE: Final = "_landform_providers_"

_current: Final[ContextVar[object]] = ContextVar("handler", default=None)

# Typed as anything, since it can stand in any field.
UNKNOWN: Any = python.UNKNOWN


def is_known(value: object) -> bool:
    """Whether a value, and everything inside it, is known."""
    if isinstance(value, Mapping):
        return all(map(is_known, value.values()))
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(is_known, value))
    if is_dataclass(value):
        return all(is_known(getattr(value, field.name)) for field in fields(value))
    return value is not UNKNOWN


@contextmanager
def tolerating_unknowns(cls: type, report: Callable[[python.Use, str], None]) -> Iterator[None]:
    """While a method of `cls` runs, each use of `UNKNOWN` that it makes is reported with its place, and let pass."""

    def handler(use: python.Use) -> bool:
        if _current.get() not in (handler, None):
            return False
        frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
        # A thread that the method has started does not inherit its context, and is known by the code that it runs.
        if _current.get() is None and not any(_is_code_of(cls, frame) for frame in frames):
            return False
        frame = _authors_frame(cls, frames)
        report(use, f"{Path(frame.f_code.co_filename).name}:{frame.f_lineno}")
        return True

    token = _current.set(handler)
    python.use_handlers.add(handler)
    try:
        yield
    finally:
        python.use_handlers.discard(handler)
        _current.reset(token)


def _is_code_of(cls: type, frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__", "")
    if cls.__module__.startswith(LOCAL_PACKAGE):
        return bool(module.partition(".")[0] == cls.__module__.partition(".")[0])
    name = frame.f_code.co_qualname
    return any(module == base.__module__ and name.startswith(f"{base.__qualname__}.") for base in cls.__mro__)


def _authors_frame(cls: type, frames: list[FrameType]) -> FrameType:
    """The innermost frame in the package of `cls`, so that a library which formats the value is not blamed."""
    foreign = [frame for frame in frames if _is_foreign(frame)]
    package = cls.__module__.partition(".")[0]
    own = [frame for frame in foreign if frame.f_globals.get("__name__", "").partition(".")[0] == package]
    return (own or foreign or frames)[0]


def _is_foreign(frame: FrameType) -> bool:
    module = frame.f_globals.get("__name__", "")
    is_ours = module.startswith(("landform.sdk.", "landform.values."))
    return not is_ours and module.partition(".")[0] not in sys.stdlib_module_names
