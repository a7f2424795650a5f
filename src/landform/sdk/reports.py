"""Turns what a provider's code raises into diagnostics."""

from __future__ import annotations

import traceback
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Final

from msgspec.structs import replace

from landform.diagnostics import Blame, Diagnostic, Error, Severity
from landform.sdk.errors import Failure
from landform.sdk.objects import Object

_SDK_FOLDER: Final = str(Path(__file__).parent)
_SHORTEST_SECRET: Final = 4  # Hiding every "1" or "no" would garble a message, and reveal more than it hid.


def diagnostics_of(error: BaseException, task: str) -> list[Diagnostic]:
    """`task` completes "Failed to ...", as in "create notes_note"."""
    if isinstance(error, BaseExceptionGroup):
        return [diagnostic for each in error.exceptions for diagnostic in diagnostics_of(each, task)]
    if isinstance(error, Error):
        return [replace(each, blame=Blame.PROVIDER, kind=None) for each in error.diagnostics]
    if isinstance(error, Failure):
        place = (error.attribute,) if isinstance(error.attribute, str) else error.attribute
        return [Diagnostic(Severity.ERROR, error.summary, error.detail, blame=Blame.PROVIDER, attribute=place)]
    return [Diagnostic(Severity.ERROR, f"Failed to {task}", describe(error), blame=Blame.PROVIDER)]


def describe(error: BaseException) -> str:
    """The exception, and the last line of the author's own that it passed through."""
    text = f"{type(error).__name__}: {error}" if str(error) else type(error).__name__
    frames = traceback.extract_tb(error.__traceback__)
    while frames and _is_machinery(frames[0].filename):
        del frames[0]
    if not frames:
        return text
    folder = Path(frames[0].filename).parent
    last = next(frame for frame in reversed(frames) if Path(frame.filename).parent == folder)
    return f"{text}\n\nIt was raised at {Path(last.filename).name}:{last.lineno}, in {last.name}."


def _is_machinery(filename: str) -> bool:
    standard = Path(traceback.__file__).parent
    return filename.startswith((_SDK_FOLDER, str(standard / "concurrent"), str(standard / "importlib"), "<frozen"))


def without_secrets(diagnostics: Iterable[Diagnostic], *holders: object) -> list[Diagnostic]:
    """A library's exception may quote a request, and with it a password."""
    found = list(diagnostics)
    secrets = {secret for holder in holders for secret in _strings(holder, is_secret=False)} if found else set()
    for secret in sorted(secrets, key=len, reverse=True):
        found = [
            replace(each, summary=_hide(secret, each.summary), detail=_hide(secret, each.detail)) for each in found
        ]
    return found


def _hide(secret: str, text: str) -> str:
    return text.replace(secret, "(sensitive value)").replace(repr(secret)[1:-1], "(sensitive value)")


def _strings(value: Any, *, is_secret: bool) -> Iterator[str]:
    if isinstance(value, Object):
        for field in value._record.fields.values():
            hidden = is_secret or field.options.sensitive or field.options.write_only
            yield from _strings(getattr(value, field.python_name, None), is_secret=hidden)
    elif isinstance(value, dict | list | set | frozenset):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item, is_secret=is_secret)
    elif is_secret and isinstance(value, str) and len(value) >= _SHORTEST_SECRET:
        yield value
