"""Builds the Python files of each folder that the loader reaches, and writes their JSON once all of it has loaded.

Until then the JSON is only in memory. So a resource that moves between two files is never missing from both, and a run
plans what it has built itself, whatever another run writes meanwhile.
"""

from __future__ import annotations

import os
import posixpath
from collections.abc import Callable, Collection
from contextlib import ExitStack
from functools import cached_property
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from landform.config.files import GENERATED_BY, ORIGINS, is_generated, json_of, python_among, python_of
from landform.config.origins import encode_origins, whole_line
from landform.context import Context
from landform.diagnostics import ConfigError, Error, Severity, SourceFile
from landform.engine.interrupt import Interrupt
from landform.files import read_if_present, reporting, rewriting
from landform.tfpy.bindings import warn_if_stale
from landform.tfpy.interpreter import Interpreter
from landform.tfpy.leaks import warn_of_secrets
from landform.tfpy.messages import BINDINGS, Failure, Outcome, Request, stamp

# "write" and "memory" take only what the Python truly builds, and only the first writes it. Where a file lacks its
# bindings, "outline" takes any guess, and "survey" one that is whole. "stored" runs nothing.
Mode = Literal["write", "memory", "outline", "survey", "stored"]


class Built(Struct, frozen=True):
    """One Python file's JSON."""

    data: bytes
    origins: bytes = b""
    reads: dict[str, str] = {}
    is_stale: bool = False  # whether the file on the disk differs
    is_outline: bool = False  # a guess, which is good only for finding providers and modules


class Builder:
    """Paths start at the context's directory. Each folder is built once."""

    def __init__(
        self, context: Context, interrupt: Interrupt, mode: Mode, earlier: dict[str, Built], *, is_allowed: bool
    ) -> None:
        """What was built `earlier` serves as long as the files that it read are the same."""
        self._context, self._interrupt = context, interrupt
        self._is_allowed, self._mode, self._earlier = is_allowed, mode, earlier
        self.built: dict[str, Built] = {}  # by the JSON's path
        self._folders: dict[str, dict[str, bytes] | Error] = {}

    @cached_property
    def _interpreter(self) -> Interpreter:
        return Interpreter(self._context, self._interrupt)

    def close(self) -> None:
        if "_interpreter" in vars(self):
            self._interpreter.close()

    def sources(self, directory: str, names: Collection[str]) -> dict[str, bytes]:
        """The JSON and the origins of the Python files among a folder's `names`."""
        installed = f"/{posixpath.normpath(self._context.data_path)}/modules/"
        if self._mode == "stored" or installed in f"/{directory}/":
            return {}
        if directory not in self._folders:
            try:
                self._folders[directory] = self._build_folder(directory, names)
            except Error as error:
                self._folders[directory] = error
        if isinstance(found := self._folders[directory], Error):
            raise Error(found.diagnostics)
        return found

    @property
    def outlined(self) -> set[str]:
        return {posixpath.dirname(path) or "." for path, each in self.built.items() if each.is_outline}

    @property
    def stale(self) -> list[str]:
        return sorted(path for path, each in self.built.items() if each.is_stale)

    def finish(self) -> None:
        if self._mode in ("write", "memory"):
            for directory in self._folders:
                warn_if_stale(self._context, directory)
        if self._mode == "write":
            self.write()

    def write(self) -> None:
        """No file is replaced until all are drafted, so a full disk or a read-only folder changes none."""
        with ExitStack() as drafts:
            for path in self.stale:
                warn_of_secrets(self._context, path, self.built[path].data)
                drafts.enter_context(reporting("Failed to write generated JSON", path))
                drafts.enter_context(rewriting(self._context.directory / path, self.built[path].data))

    def _build_folder(self, directory: str, names: Collection[str]) -> dict[str, bytes]:
        python = python_among(names)
        for name in sorted(names):
            if name.endswith(".tf.json") and name[0] != "." and name not in map(json_of, python):
                self._refuse_orphan(_path(directory, name))
        built = {}
        for name in python:
            path = _path(directory, json_of(name))
            self._check_may_run(directory, name, names)
            built[path] = self._build(directory, name, self._own_json(path))
        self.built |= built
        origins = {path + ORIGINS: each.origins for path, each in built.items()}
        return origins | {path: each.data for path, each in built.items()}

    def _read(self, path: str) -> bytes | None:
        with reporting("Failed to read file", path):
            return read_if_present(self._context.directory / path)

    def _refuse_orphan(self, path: str) -> None:
        if is_generated(self._read(path) or b""):
            detail = (
                f"{path} was generated from {python_of(path)}, which is gone. If you have renamed that, or want its "
                'blocks removed, delete the JSON. To keep the JSON and edit it by hand, delete its "//" line.'
            )
            raise ConfigError("Generated JSON without its Python file", detail)

    def _check_may_run(self, directory: str, name: str, names: Collection[str]) -> None:
        path, twin = _path(directory, name), name.removesuffix(".tf.py") + ".tofu.json"
        if not self._is_allowed:
            detail = (
                f"{path} would have to run, and -local-providers=false, local_providers=False or "
                "LANDFORM_LOCAL_PROVIDERS forbids running the configuration's Python."
            )
            raise ConfigError("Python files are not allowed", detail)
        if twin in names:
            detail = (
                f"{twin} takes the place of {json_of(name)}, so all that {path} declares would be lost. Rename one."
            )
            raise ConfigError("Generated JSON would be ignored", detail)

    def _own_json(self, path: str) -> bytes | None:
        """What is on the disk, if that is of any use. Raises unless it may be replaced."""
        data, python = self._read(path), python_of(path)
        if data is not None and not is_generated(data):
            detail = f"{python} would replace {path}, which landform did not write. Rename one of them."
            raise ConfigError("JSON file is in the way", detail)
        return None if data and b"\n<<<<<<<" in data else data  # after a merge that conflicted

    def _build(self, directory: str, name: str, stored: bytes | None) -> Built:
        folder = os.path.realpath(self._context.directory / directory)
        earlier = self._earlier.get(_path(directory, json_of(name)))
        if earlier and all(stamp(path) == then for path, then in earlier.reads.items()):
            return Built(earlier.data, earlier.origins, earlier.reads, _is_stale(stored, earlier.data))

        def shown(path: str) -> str:
            return _path(directory, os.path.relpath(path, folder))

        request = Request(folder, name, f"{GENERATED_BY} {name}. Do not edit.")
        outcome = self._interpreter.run(request)
        if failure := outcome.failure:
            error = _error(failure, outcome, shown)
            if self._mode not in ("outline", "survey") or not failure.may_need_bindings:
                raise error
            outcome = self._interpreter.run(replace(request, stand_ins=True))
            if outcome.failure and stored and not os.path.isdir(os.path.join(folder, BINDINGS)):  # as in a new clone
                return Built(stored, is_outline=True)
            if outcome.text is None or (outcome.failure and self._mode == "survey"):
                raise error
            if outcome.failure and stored:
                if outcome.failure.place != failure.place:  # it may be the cause, behind an import that fails
                    (later,) = _error(outcome.failure, outcome, shown).diagnostics
                    self._context.warn(replace(later, severity=Severity.WARNING))
                return Built(stored, is_outline=True)
        data, names = (outcome.text or "").encode(), {path: shown(path) for path in outcome.texts}
        origins = encode_origins(
            {names[path]: text for path, text in sorted(outcome.texts.items())},
            [each and (names[each[0]], each[1]) for each in outcome.origins],
        )
        return Built(data, origins, outcome.reads, not failure and _is_stale(stored, data), failure is not None)


def _error(failure: Failure, outcome: Outcome, shown: Callable[[str], str]) -> Error:
    at = None
    if failure.place and (text := outcome.texts.get(failure.place[0])) is not None:
        at = whole_line(SourceFile(shown(failure.place[0]), text), failure.place[1])
    return ConfigError(failure.summary, failure.detail, at=at)


def _is_stale(stored: bytes | None, data: bytes) -> bool:
    """Checkouts and editors differ in line endings, byte order marks and the final newline."""
    return stored is None or stored.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip() != data.rstrip()


def _path(directory: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(directory, name))
