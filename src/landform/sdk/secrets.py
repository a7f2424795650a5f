"""Finds the values of `sensitive` and `write_only` fields, and keeps them out of a provider's log.

The engine masks diagnostics too, and it alone knows what a configuration marks as sensitive. But it does not see the
results of a call that failed or the arguments that come from the environment, and the peers mask nothing.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import Enum
from typing import Final

from landform.masking import mask
from landform.provider import call_secrets
from landform.sdk.objects import walk

_LONGEST_NUMBER_BITS: Final = 512  # Python refuses to print a huge int.

# One for each method that is running. A logger is shared by all calls, and by the threads that they start.
_sources: Final[set[Callable[[], list[str]]]] = set()


def secrets_in(data: object, *, is_secret: bool = False) -> Iterator[str]:
    """The strings and numbers in secret fields at any depth or, with `is_secret`, in all of the data."""
    for found, is_hidden in walk(data, is_secret=is_secret):
        part = found.value if isinstance(found, Enum) else found
        is_number = type(part) is float or (type(part) is int and part.bit_length() <= _LONGEST_NUMBER_BITS)
        if is_hidden and (is_number or isinstance(part, str)):
            yield part if isinstance(part, str) else repr(part)


@contextmanager
def masking_log(log: logging.Logger, secrets: Callable[[], list[str]]) -> Iterator[None]:
    """Masks these secrets, and those that the engine knows to be in the running call."""
    marked = call_secrets.get()

    def source() -> list[str]:
        return [*secrets(), *marked()]

    log.addFilter(_mask_record)  # does nothing if it is there already
    _sources.add(source)
    try:
        yield
    finally:
        _sources.discard(source)


def _mask_record(record: logging.LogRecord) -> bool:
    secrets = [secret for source in _sources.copy() for secret in source()]
    if not secrets:
        return True
    try:
        text = logging.Formatter().format(record)  # with the traceback, if it has one
    except Exception:  # A slip in a log call must not fail the method.
        text = f"A log message at {record.filename}:{record.lineno} could not be formatted."
    record.msg, record.args = mask(text, secrets), ()
    record.exc_info = record.exc_text = record.stack_info = None
    return True
