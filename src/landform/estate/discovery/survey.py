"""The steps of discovery, in order. Any error stops it: a folder that cannot be read may hide a module or an edge."""

from __future__ import annotations

import os
import posixpath
from collections import Counter
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from landform.config.problems import Problems
from landform.diagnostics import ConfigError, Diagnostic, Error, did_you_mean
from landform.engine.interrupt import Interrupt
from landform.estate.discovery.edges import declared_edges, read_edges
from landform.estate.discovery.folders import Folders, find_folders
from landform.estate.discovery.roots import uncalled
from landform.estate.discovery.stacks import Found, StackReader
from landform.estate.estate_file import ESTATE_FILE, Entry, EstateFile, read_estate_file
from landform.estate.graph import Graph, ordered
from landform.estate.site import Site
from landform.operations.session import Building, Session, Settings

if TYPE_CHECKING:
    from landform.tfpy.builder import Built


class Survey(Struct, frozen=True):
    graph: Graph
    warnings: tuple[Diagnostic, ...]
    # What `-changed-since` needs besides.
    file: EstateFile
    folders: Folders
    configured: frozenset[str]  # every folder with configuration
    found: Mapping[str, Found]
    built: Mapping[str, Built]  # of each Python file, by its JSON's path


def discover(site: Site, interrupt: Interrupt | None = None) -> Survey:
    if not site.root.is_dir():
        raise ConfigError("No such directory", f"{site.root} is not a directory.")
    problems, file = Problems(), read_estate_file(site.root)
    session = Session(
        replace(site.context("."), directory=site.root.resolve()), Settings(local_providers=site.local_providers)
    )
    session.interrupt = interrupt or session.interrupt
    with Building(session, "survey") as building:
        folders = Folders(site.root, building.sources)
        configured = dict.fromkeys(find_folders(site, folders, file))
        found = _read_stacks(site, folders, file, _entries(folders, file, configured), problems)
    problems.raise_errors()
    _check_site(site, found, problems)
    edges = [*declared_edges(file, found), *read_edges(site, found, problems)]
    problems.raise_errors()
    graph = ordered((each.stack for each in found.values()), edges)
    return Survey(
        graph, tuple(dict.fromkeys(problems.warnings)), file, folders, frozenset(configured), found, building.built
    )


def _entries(folders: Folders, file: EstateFile, configured: Collection[str]) -> dict[str, Entry]:
    """The stacks that the file declares, and one for each other folder that may be a stack."""
    for name, entry in file.stacks.items():
        if not (folders.root / entry.path).is_dir() or not folders.files.of_module(entry.path):
            detail = f'"{entry.path}" is no folder of configuration.{did_you_mean(entry.path, configured)}'
            raise file.error(("stacks", name) if name == entry.path else ("stacks", name, "path"), detail)
    declared = {folders.real(entry.path) for entry in file.stacks.values()}
    others = [folder for folder in uncalled(folders, configured, file) if folder not in declared]
    if name := next((folder for folder in others if folder in file.stacks), ""):
        raise file.error(("stacks", name), f'The stack in the folder "{name}" has this name already. Choose another.')
    return {**file.stacks, **{folder: Entry(folder) for folder in others}}


def _read_stacks(
    site: Site, folders: Folders, file: EstateFile, entries: Mapping[str, Entry], problems: Problems
) -> dict[str, Found]:
    """Drops the folders that turn out to be modules once the variables in sources have their values."""
    reader, uses = StackReader(site, folders, file), Counter(folders.real(each.path) for each in entries.values())
    found, failures = {}, {}
    for name, entry in entries.items():
        try:
            found[name] = reader.read(name, entry, shares_folder=uses[folders.real(entry.path)] > 1)
        except Error as error:
            failures[name] = error
    below = {node.folder for each in found.values() for node in each.tree.walk() if node.folder != each.tree.folder}
    modules = below - file.stacks.keys()
    problems.errors += [each for name, error in failures.items() if name not in modules for each in error.diagnostics]
    return {name: each for name, each in found.items() if name not in modules}


def _check_site(site: Site, found: Mapping[str, Found], problems: Problems) -> None:
    if not found:
        raise ConfigError("No stacks", f"{site.root} has no folder of configuration that is not a module or excluded.")
    declared = {name for each in found.values() for name in each.stack.variables}
    for name in sorted(site.given_names() - declared):
        detail = f'No stack declares a variable named "{name}".{did_you_mean(name, declared)}'
        problems.error("Value for undeclared variable", detail, None)
    is_shared = posixpath.normpath(site.context(".").data_path).split("/")[0] in ("", "..")
    if is_shared and len({each.tree.folder for each in found.values()}) > 1:
        detail = "Stacks would overwrite each other's backend settings there. Unset it, or name a folder within each."
        problems.error("TF_DATA_DIR is outside the stacks", detail, None)
    if outer := next(filter(os.path.isfile, (each / ESTATE_FILE for each in site.root.resolve().parents)), None):
        detail = f"{outer} counts only in its own folder. To use it, run there, and select stacks with -stack."
        problems.warn(f"An outer {ESTATE_FILE} is not used", detail, None)
