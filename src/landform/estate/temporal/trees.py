"""A worker's checkouts. Each run has its own, so no file that one run leaves can change another's plan."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import Final

from landform.diagnostics import ConfigError, Error
from landform.estate.discovery import discover
from landform.estate.graph import Graph
from landform.estate.site import Site
from landform.estate.temporal.commits import Mirror, UnpushedError
from landform.estate.temporal.connection import identity
from landform.estate.temporal.course import OtherGraphError, graph_digest
from landform.estate.temporal.messages import Request, Trouble
from landform.estate.temporal.variables import with_variables

_IDLE_TREES: Final = 4


class TroubleError(Exception):
    """An error that no shelf can take. Only its kind may go to Temporal."""

    def __init__(self, kind: Trouble, error: Error) -> None:
        self.kind, self.error = kind, error


@contextmanager
def trouble(kind: Trouble) -> Iterator[None]:
    try:
        yield
    except Error as error:
        raise TroubleError("unpushed" if isinstance(error, UnpushedError) else kind, error) from None


class Tree:
    site: Site
    graph: Graph
    policies: list[str]

    def __init__(self, folder: Path) -> None:
        self.folder, self.users = folder, 0
        self.initialised: set[str] = set()
        self.is_kept = False  # it holds a state that the backend did not take
        self._guard, self._is_ready = Lock(), False

    def prepare(self, request: Request, mirror: Mirror, env: Mapping[str, str]) -> None:
        with self._guard:
            if self._is_ready:
                return
            self.remove()
            with trouble("checkout"):
                mirror.check_out(request.commit, self.folder)
                root = (self.folder / request.folder).resolve()
                if not root.is_relative_to(self.folder) or not root.is_dir():
                    raise ConfigError("Invalid folder", f'The commit has no folder "{request.folder}".')
                self.policies = [str(root / each) for each in request.options.policies]
                if not all(Path(each).resolve().is_relative_to(self.folder) for each in self.policies):
                    raise ConfigError("Invalid policy", "A worker runs only rules that are in the commit.")
            with trouble("discovery"):
                bare = Site(root, env, needs_no_init=True, local_providers=request.options.local_providers)
                self.site = with_variables(bare, request, self.folder)
                self.graph = discover(self.site).graph
            # The client's graph orders the run, and this one guards a destroy.
            if graph_digest(self.graph) != request.graph:
                raise TroubleError("graph", OtherGraphError(identity()))
            self._is_ready = True

    def remove(self) -> None:
        if not self.is_kept:
            shutil.rmtree(self.folder, ignore_errors=True)


class Trees:
    """Only one worker learns that a run has ended, so each drops the checkouts that it has used least recently."""

    def __init__(self, repository: str, env: Mapping[str, str]) -> None:
        self._folder, self._env = Path(tempfile.mkdtemp(prefix="landform-worker-")).resolve(), env
        self._trees: dict[tuple[object, ...], Tree] = {}
        self._guard, self._made = Lock(), 0
        self._has_kept = False
        try:
            self.mirror = Mirror(repository, self._folder / "repository.git", env)
        except BaseException:
            self.close()
            raise

    @contextmanager
    def of(self, request: Request) -> Iterator[Tree]:
        key = (request.run, request.commit, request.folder, request.variables)
        with self._guard:
            if (tree := self._trees.pop(key, None)) is None:
                self._made += 1
                tree = Tree(self._folder / str(self._made))
            self._trees[key] = tree
            tree.users += 1
        try:
            tree.prepare(request, self.mirror, self._env)
            yield tree
        finally:
            with self._guard:
                tree.users -= 1
                self._has_kept |= tree.is_kept
                idle = [each for each, other in self._trees.items() if not other.users]
                dropped = [self._trees.pop(each) for each in idle[:-_IDLE_TREES]]
            for other in dropped:
                other.remove()

    def close(self) -> None:
        if not self._has_kept:
            shutil.rmtree(self._folder, ignore_errors=True)
