"""Which stacks a change to some files touches. In doubt a stack is chosen, which costs only a plan."""

from __future__ import annotations

import os
import posixpath
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from typing import Final

from landform.config.files import configuration_among
from landform.config.inputs import automatic_files
from landform.diagnostics import Diagnostic, Error, warning
from landform.estate.discovery import Survey
from landform.estate.discovery.folders import joined
from landform.estate.discovery.roots import calls_in
from landform.estate.discovery.stacks import Found
from landform.estate.estate_file import ESTATE_FILE, Entry, EstateFile, parse_estate_file
from landform.estate.patterns import folders_above
from landform.estate.selection.named_paths import named_path, path_expressions
from landform.estate.selection.repository import Commit
from landform.estate.site import Site
from landform.install.providers.lockfile import LOCK_FILE
from landform.language.expression import Expression

_STATE_FILE: Final = r"\.tfstate(\.|$)|\.lock\.info$"


def changed_stacks(site: Site, survey: Survey, ref: str) -> tuple[set[str], list[Diagnostic]]:
    """The stacks that differ from the commit's, and a warning for each that it had and that is gone."""
    commit = Commit(site, ref)
    differing = commit.differing()
    # A lock file that `init` has just made changes nothing that the commit had settled.
    untracked = [path for path in commit.untracked() if posixpath.basename(path) != LOCK_FILE]
    before = commit.contents([path for path in differing if _is_configuration(path) or path == ESTATE_FILE])
    paths = {*differing, *untracked}
    then = _earlier_file(before) if ESTATE_FILE in paths else survey.file
    before.pop(ESTATE_FILE, None)
    emptied = {_folder_of(path) for path in before} - survey.configured
    changes = _Changes(site, survey, paths - {ESTATE_FILE}, survey.configured | emptied)
    changed = {
        name
        for name, found in survey.found.items()
        if then is None or _entry_in(then, name) != found.entry or changes.touch(found)
    }
    return changed, [_gone(name, ref) for name in _lost_stacks(survey, then or survey.file, before, emptied)]


class _Changes:
    """A file belongs to the nearest folder of configuration above it, and to each module that names it."""

    def __init__(self, site: Site, survey: Survey, paths: Collection[str], configured: Collection[str]) -> None:
        self._site, self._folders, self._built = site, survey.folders, survey.built
        self._expressions: dict[str, list[Expression]] = {}
        data_path, states = f"/{posixpath.normpath(site.context('.').data_path)}/", survey.graph.by_state
        self._paths = {path for path in paths if data_path not in f"/{path}" and not _is_state(path, states)}
        self._above = {folder for path in self._paths for folder in folders_above(path)}
        local = {node.folder for each in survey.found.values() for node in each.tree.walk()}
        owners = {*configured, *local}
        # The stacks of one folder differ in their variable files, and each names its own.
        listed = {joined(each.tree.folder, name) for each in survey.found.values() for name in each.stack.var_files}
        unlisted = self._paths - listed
        self._owners = {next((each for each in folders_above(path) if each in owners), None) for path in unlisted}

    def touch(self, found: Found) -> bool:
        nodes = [node for node in found.tree.walk() if not node.is_installed]
        if any(node.folder in self._owners or self._has(node.written_as) for node in nodes):
            return True
        built = [self._built[path] for node in nodes for path in node.module.files if path in self._built]
        if any(each.is_stale for each in built):
            return True
        read = (os.path.relpath(path, self._folders.root) for each in built for path in each.reads)
        named = (each for path in chain(self._files_of(found), read) for each in (path, self._folders.real(path)))
        return bool(self._paths) and any(self._has(path) or self._is_above_one(path) for path in named)

    def _is_above_one(self, folder: str) -> bool:
        return folder in self._above or posixpath.basename(folder) == ".."  # which holds the whole estate

    def _has(self, path: str) -> bool:
        """A link or a submodule changes as one file, and takes along all below it."""
        return path in self._paths or not self._paths.isdisjoint(folders_above(path))

    def _files_of(self, found: Found) -> Iterator[str]:
        root, folder = self._folders.root, found.tree.folder
        names = [*found.stack.var_files, *(str(each.path) for each in automatic_files(root / folder)), LOCK_FILE]
        yield from (os.path.relpath(root / folder / name, root) for name in names)
        yield from (os.path.relpath(path, self._site.root) for path in self._site.var_files())
        for node in found.tree.walk():
            if not node.is_installed:
                yield from node.module.files  # any of them may be a link
                if node.folder not in self._expressions:
                    self._expressions[node.folder] = path_expressions(self._folders.files, node.module)
                named = (named_path(each, node.values) for each in self._expressions[node.folder])
                yield from (os.path.relpath(root / folder / path, root) for path in named if path)


def _is_state(path: str, states: Collection[str]) -> bool:
    """Whether it is a local state, or one of the files that lie beside one."""
    return bool(re.search(_STATE_FILE, path)) or re.sub(r"\.(backup|journal|history)(/.*)?$", "", path) in states


def _is_configuration(path: str) -> bool:
    return bool(configuration_among([posixpath.basename(path)]))


def _folder_of(path: str) -> str:
    return posixpath.dirname(path) or "."


def _earlier_file(before: Mapping[str, bytes]) -> EstateFile | None:
    try:
        return parse_estate_file(before.get(ESTATE_FILE, b""))
    except Error:
        return None


def _entry_in(file: EstateFile, name: str) -> Entry | None:
    return file.stacks.get(name) or (None if file.excludes(name) else Entry(name))


def _lost_stacks(survey: Survey, then: EstateFile, before: Mapping[str, bytes], emptied: set[str]) -> list[str]:
    """A folder that is gone was a module if a file that has changed since called it."""
    called = {joined(_folder_of(path), source) for path, data in before.items() for source in calls_in(path, data)}
    declared = {entry.path for entry in then.stacks.values()}
    visible = [each for each in emptied - called - declared if not re.search(r"(^|/)\..", each)]
    had = [*then.stacks, *(folder for folder in visible if not then.excludes(folder))]
    return sorted(name for name in had if name not in survey.found)


def _gone(name: str, ref: str) -> Diagnostic:
    detail = (
        f'"{name}" was a stack in {ref}, and is none now. Nothing destroys its objects. Unless it was destroyed, or '
        "lives on under another name with its state, bring it back and destroy it first."
    )
    return warning("A stack is gone", detail)
