"""An exception in a Python file, as a message and the user's line."""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from traceback import format_exception_only, walk_tb
from typing import Final

from landform.build.markers import ADVICE, advice_on, holds_reference, readable
from landform.diagnostics import Error
from landform.tfpy.messages import BINDINGS, Failure, Place

_MOST_CALLERS: Final = 5
_NO_BINDINGS: Final = 'Run "landform init", which installs the providers and writes their bindings.'
_CHANGED: Final = 'If a module or a Python provider has changed, run "landform generate".'
_OLD_BINDINGS: Final = (
    "There are bindings for the providers that this module requires or uses, and for the modules that it calls. "
    'If one is new or has changed, run "landform init" and "landform generate".'
)


def failure_of(error: BaseException, path: str, installed: tuple[str, ...]) -> Failure:
    """`installed` has the folders whose code is not the user's."""
    folder = os.path.dirname(path)
    bindings = os.path.join(folder, BINDINGS, "")
    frames = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
    if isinstance(error, SyntaxError) and error.filename and error.lineno:
        frames.append((error.filename, error.lineno))
    own = [each for each in frames if each[1] and not each[0].startswith((*installed, bindings, "<"))]
    summary, message = _words(error, os.path.basename(path))
    paragraphs = [message, "\n".join(_callers(own[:-1], folder)), *_advice(error, folder)]
    detail = readable("\n\n".join(filter(None, paragraphs)))
    is_in_bindings = any(file.startswith(bindings) for file, _ in frames)
    uses_bindings = BINDINGS in sys.modules or (isinstance(error, ImportError) and error.name == BINDINGS)
    return Failure(readable(summary), detail, own[-1] if own else None, is_in_bindings or (uses_bindings and bool(own)))


def _words(error: BaseException, name: str) -> tuple[str, str]:
    match error:
        case Error(diagnostics=[first, *_]):
            return first.summary, first.detail
        case SyntaxError():
            return "Invalid Python syntax", f"In {os.path.basename(error.filename or name)}: {error.msg}."
        case UnicodeEncodeError() if holds_reference(error.object):
            return "Reference used as Python text", ADVICE
        case SystemExit():
            return "Python stopped early", f"{name} exited with {error.code!r} before it was built."
    message = "".join(format_exception_only(error)).strip()
    advice = "" if isinstance(error, AttributeError) else advice_on(message)  # a reference words those itself
    return f"Failed to run {name}", f"{message}\n\n{advice}".strip()


def _callers(places: list[Place], folder: str) -> Iterator[str]:
    for file, line in list(dict.fromkeys(reversed(places)))[:_MOST_CALLERS]:
        yield f"Called from {os.path.relpath(file, folder)} line {line}."


def _advice(error: BaseException, folder: str) -> Iterator[str]:
    if isinstance(error, ImportError):
        module = error.name or ""
    elif isinstance(error, AttributeError):
        module = str(getattr(error.obj, "__name__", ""))
    else:
        if BINDINGS in sys.modules and isinstance(error, Error) and error.diagnostics[0].summary.endswith(" argument"):
            yield _CHANGED
        return
    package = module.partition(".")[0]
    if package == BINDINGS:
        yield _OLD_BINDINGS if os.path.isdir(os.path.join(folder, BINDINGS)) else _NO_BINDINGS
    elif package in sys.stdlib_module_names and os.path.exists(os.path.join(folder, f"{package}.py")):
        yield f'"{package}" is the standard module of that name, and not {package}.py. Rename that file.'
