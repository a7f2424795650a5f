"""Holds back the jobs of some resource types, for `-parallelism-for`.

The types that match a pattern share its limit, and a type that matches several obeys them all. A job takes its places
only as it starts, so it never keeps a worker waiting, nor a place from a job that is more urgent.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

from landform.config.model import Config
from landform.diagnostics import Diagnostic, did_you_mean, warning
from landform.engine.graph.ready import ReadyJobs
from landform.state.model import Snapshot

J = TypeVar("J")


class Throttle(Generic[J]):
    """Stands in for `ReadyJobs`. `type_of` gives a job's resource type, if it has one."""

    def __init__(self, limits: Mapping[str, int], type_of: Callable[[J], str | None]) -> None:
        self._limits, self._type_of = limits, type_of
        self._free = dict(limits)
        self._backlog = dict.fromkeys(limits, 0)
        self._waiting: dict[tuple[str, ...], ReadyJobs[J]] = {}
        self._patterns: dict[str | None, tuple[str, ...]] = {None: ()}

    @property
    def count(self) -> int:
        """No more than this many jobs can start now."""
        return sum(map(self._startable, self._waiting))

    def add(self, chain: int, jobs: Sequence[J]) -> None:
        """Takes new jobs of one type."""
        patterns = self._matching(jobs[0])
        if patterns not in self._waiting:
            self._waiting[patterns] = ReadyJobs()
        self._waiting[patterns].add(chain, jobs)
        for pattern in patterns:
            self._backlog[pattern] += len(jobs)

    def take(self) -> J | None:
        patterns = max(filter(self._startable, self._waiting), key=self._urgency, default=None)
        if patterns is None:
            return None
        for pattern in patterns:
            self._free[pattern] -= 1
            self._backlog[pattern] -= 1
        return self._waiting[patterns].take()

    def finish(self, job: J) -> None:
        for pattern in self._matching(job):
            self._free[pattern] += 1

    def _matching(self, job: J) -> tuple[str, ...]:
        if (type_name := self._type_of(job)) is not None and type_name not in self._patterns:
            self._patterns[type_name] = tuple([each for each in self._limits if fnmatchcase(type_name, each)])
        return self._patterns[type_name]

    def _startable(self, patterns: tuple[str, ...]) -> int:
        return min([self._waiting[patterns].count, *[self._free[each] for each in patterns]])

    def _urgency(self, patterns: tuple[str, ...]) -> tuple[float, int, int]:
        """A limit makes a chain of its own: 30 jobs, two at a time, take as long as 15 in a row."""
        chain = self._waiting[patterns].longest_chain
        rounds = [self._backlog[each] / self._limits[each] for each in patterns]
        return max([chain, *rounds]), chain, len(patterns)


def unmatched_limits(patterns: Iterable[str], config: Config, state: Snapshot) -> Iterator[Diagnostic]:
    types = {address.resource.type for address in state.resources}
    for each in config.walk():
        types.update(resource.type for resource in each.module.resources)
        types.update(block.resource.type for block in each.module.imports)
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in types):
            detail = f'No resource type in the configuration or the state matches "{pattern}".'
            yield warning("A -parallelism-for pattern matches nothing", detail + did_you_mean(pattern, types))
