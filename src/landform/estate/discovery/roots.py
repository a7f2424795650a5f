"""Tells the folders that may be stacks from those that are modules."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress

from landform.config.arguments import constant
from landform.config.loader import is_local_source
from landform.config.suites.discovery import DEFAULT_DIRECTORY, find_suites
from landform.diagnostics import Error
from landform.estate.discovery.folders import Folders, joined, literal_source
from landform.estate.estate_file import EstateFile
from landform.syntax.parser import parse_file


def uncalled(folders: Folders, found: Collection[str], file: EstateFile) -> list[str]:
    """The folders that none calls by a literal source, and no test loads. The others' sources need variables.

    An excluded folder's calls count too, or its modules would turn into stacks. But it hides no folder with a backend.
    """

    def view(folder: str) -> Folders:
        """An excluded folder's Python is not run."""
        return folders.as_stored if file.excludes(folder) else folders

    def has_backend(folder: str) -> bool:
        return _has_backend(view(folder), folder)

    calls = {folder: set(_called_by(view(folder), folder)) - {folder} for folder in found}
    fixtures: set[str] = set()
    for folder in found:
        # A broken test file may hide a fixture, which would then be applied.
        with suppress(*[Error] if file.excludes(folder) else []):
            fixtures.update(_fixtures_of(folders, folder, calls, has_backend))
    modules = {
        each
        for folder in calls.keys() - fixtures
        for each in calls[folder]
        if not (file.excludes(folder) and has_backend(each))
    }
    return [each for each in found if each not in modules and each not in fixtures and not file.excludes(each)]


def calls_in(path: str, data: bytes) -> list[str]:
    """The literal local sources in one file of configuration. None if it is broken."""
    with suppress(Error):
        blocks = parse_file(path, data).partial((), {"module": ("name",)}).blocks
        return [source for block in blocks if (source := literal_source(block))]
    return []


def _called_by(folders: Folders, folder: str) -> Iterator[str]:
    try:
        calls = folders.module(folder).calls.values()
    except Error:  # reported if a stack needs the folder
        for path in folders.as_stored.files.of_module(folder):
            with suppress(Error):
                yield from (folders.called(folder, source) for source in calls_in(path, folders.files.read(path)))
        return
    for call in calls:
        with suppress(Error):
            source = None if call.source.references else constant(call.source.syntax).raw
            if isinstance(source, str) and is_local_source(source):
                yield folders.called(folder, source)


def _fixtures_of(
    folders: Folders, folder: str, calls: dict[str, set[str]], has_backend: Callable[[str], bool]
) -> Iterable[str]:
    """What the folder's tests load, and what that calls. The folder under test stays, as does one with a backend."""
    pending, seen = list(_loaded_by_tests(folders, folder)), set()
    while pending:
        if (each := pending.pop()) not in seen and each != folder and not has_backend(each):
            seen.add(each)
            pending += calls.get(each, ())
    return seen


def _loaded_by_tests(folders: Folders, folder: str) -> Iterator[str]:
    for name in find_suites(folders.root / folder, DEFAULT_DIRECTORY):
        path = joined(folder, name)
        for run in parse_file(path, folders.files.read(path)).partial((), {"run": ("name",)}).blocks:
            sources = map(literal_source, run.body.partial((), {"module": ()}).blocks)
            yield from (folders.called(folder, source) for source in sources if source)


def _has_backend(folders: Folders, folder: str) -> bool:
    with suppress(Error):
        return folders.module(folder).backend is not None
    return False
