"""Turns what a provider's code raises into diagnostics."""

from __future__ import annotations

import traceback
from contextlib import suppress
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from landform.diagnostics import Blame, Diagnostic, Error, Severity
from landform.sdk.errors import Failure

_SDK, _STANDARD = Path(__file__).parent, Path(traceback.__file__).parent
# The code through which an author's is called.
_MACHINERY: Final = (
    *map(str, (_SDK, _SDK.parent / "values")),
    *(str(_STANDARD / name) for name in ("concurrent", "contextlib", "importlib")),
    "<frozen",
)


def provider_diagnostic(severity: Severity, summary: object, detail: object, attribute: object = ()) -> Diagnostic:
    """Takes whatever the author passed, since a diagnostic that cannot be sent would lose the rest of its reply."""
    steps = attribute if isinstance(attribute, tuple | list) else (attribute,)
    place = tuple([step if type(step) is int else as_text(step) for step in steps if step is not None])
    return Diagnostic(severity, as_text(summary), as_text(detail), blame=Blame.PROVIDER, attribute=place)


def diagnostics_of(error: BaseException, task: str) -> list[Diagnostic]:
    """`task` completes "Failed to ...", as in "create notes_note"."""
    if isinstance(error, BaseExceptionGroup):
        return [diagnostic for each in error.exceptions for diagnostic in diagnostics_of(each, task)]
    with suppress(AttributeError):  # A subclass may not have called `__init__`.
        if isinstance(error, Error):
            return [replace(each, blame=Blame.PROVIDER, kind=None) for each in error.diagnostics]
        if isinstance(error, Failure):
            return [provider_diagnostic(Severity.ERROR, error.summary, error.detail, error.attribute)]
    return [provider_diagnostic(Severity.ERROR, f"Failed to {task}", describe(error))]


def describe(error: BaseException) -> str:
    """The exception's type and message, and the last line of the author's code that it passed through."""
    text = ": ".join(filter(None, (type(error).__name__, as_text(error))))
    frames = traceback.extract_tb(error.__traceback__)
    while frames and frames[0].filename.startswith(_MACHINERY):
        del frames[0]
    if not frames:
        return text
    folder = Path(frames[0].filename).parent
    last = next(frame for frame in reversed(frames) if _is_in(folder, Path(frame.filename)))
    return f"{text}\n\nIt was raised at {Path(last.filename).name}:{last.lineno}, in {last.name}."


def _is_in(folder: Path, file: Path) -> bool:
    """A package's subfolders are its author's too. Those of site-packages are not."""
    return file.parent == folder or (file.is_relative_to(folder) and (folder / "__init__.py").is_file())


def as_text(source: object) -> str:
    """Valid Unicode, or nothing if the object's `__str__` fails."""
    try:
        return "" if source is None else str(source).encode(errors="backslashreplace").decode()
    except Exception:
        return ""
