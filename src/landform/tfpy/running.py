"""Runs one Python file, in a process that it has to itself."""

from __future__ import annotations

import os
import site
import sys
from codecs import BOM_UTF16_BE, BOM_UTF16_LE
from contextlib import suppress
from importlib.machinery import SourceFileLoader
from importlib.util import decode_source
from types import CodeType, CoroutineType, ModuleType
from typing import Any, Final

from landform.build import Config
from landform.build.document import render
from landform.diagnostics import ConfigError
from landform.tfpy.messages import Failure, Outcome, Place, Request, stamp

_STANDARD_LIBRARY: Final = os.path.dirname(os.__file__)
_LANDFORM: Final = os.path.dirname(os.path.dirname(__file__))
_INSTALLED: Final = tuple(
    os.path.join(each, "")
    for each in (_STANDARD_LIBRARY, _LANDFORM, *site.getsitepackages(), site.getusersitepackages())
)


def run(request: Request) -> Outcome:
    path, config, failure = os.path.join(request.folder, request.name), Config(), None
    _enter(request.folder)
    reads = _watch_reads()
    if request.stand_ins:
        from landform.tfpy import stand_ins

        stand_ins.install()
    try:
        _build(path, config)
    except BaseException as error:  # SystemExit too: a file that stops early has not declared everything
        failure = _failure(error, path)
    if failure and not request.stand_ins:
        return Outcome(failure=failure, texts=_texts([failure.place]))
    if failure:
        stand_ins.use_imported_providers(config)
    rendered = render(config, comment=request.comment)
    origins = [each and (each.file, each.line) for each in rendered.origins]
    texts = _texts([*origins, failure.place if failure else None])
    origins = [each if each and each[0] in texts else None for each in origins]
    return Outcome(text=rendered.text, origins=origins, failure=failure, texts=texts, reads=dict(reads))


def _failure(error: BaseException, path: str) -> Failure:
    from landform.tfpy.failures import failure_of

    return failure_of(error, path, _INSTALLED)


def _enter(folder: str) -> None:
    os.chdir(folder)
    os.environ["PWD"] = folder
    # After the standard library, so that a `random.py` here breaks nothing, and before all else.
    sys.path[:] = [*filter(_is_standard, sys.path), folder, *(each for each in sys.path if not _is_standard(each))]
    cached = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        """Cached bytecode misses an edit that keeps a file's size and second."""
        if loader.path.startswith(_INSTALLED):
            return cached(loader, fullname)
        return compile(loader.get_data(loader.path), loader.path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


def _is_standard(entry: str) -> bool:
    return entry == _STANDARD_LIBRARY or os.path.basename(entry) == "lib-dynload"


def _watch_reads() -> dict[str, str]:
    reads: dict[str, str] = {}

    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event in ("open", "os.listdir", "os.scandir") and not isinstance(arguments[0], int):
            path = os.path.abspath(os.fsdecode(arguments[0] or "."))
            is_import = event == "os.listdir" and path in sys.path  # which says nothing of what the file depends on
            if path.isprintable() and not is_import and not f"{path}/".startswith(_INSTALLED):
                reads.setdefault(path, stamp(path))

    sys.addaudithook(note)
    return reads


def _build(path: str, config: Config) -> None:
    name = os.path.basename(path)
    with open(path, "rb") as file:
        source = file.read()
    if source.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        detail = f"{name} is in UTF-16, which PowerShell writes by default. Save it as UTF-8."
        raise ConfigError("Invalid character encoding", detail)
    module = sys.modules["__tf__"] = ModuleType("__tf__")
    module.__file__, sys.argv = path, [path]
    exec(compile(source, path, "exec", dont_inherit=True), vars(module))
    if not callable(build := getattr(module, "build", None)):
        raise ConfigError("Missing build function", f'{name} must define "def build(config: Config) -> None".')
    # The body of a coroutine or a generator has not run, and a result would be ignored: both would drop resources.
    if (result := build(config)) is not None:
        if isinstance(result, CoroutineType):
            result.close()
        detail = (
            f"The build function of {name} returned a value of type {type(result).__name__}. It must be a plain "
            'function, with no "async" or "yield", that adds to the Config that it is given and returns None.'
        )
        raise ConfigError("Invalid build function", detail)


def _texts(places: list[Place | None]) -> dict[str, str]:
    texts = {}
    for path in {place[0] for place in places if place}:
        with suppress(OSError), open(path, "rb") as file:  # code that was given to `exec` has no file
            data = file.read()
            try:
                texts[path] = decode_source(data)
            except (SyntaxError, ValueError):
                texts[path] = data.decode(errors="replace")
    return texts
