"""What a timeline says about why a run was slow."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable

from msgspec import Struct

from landform.operations.profiling.profiler import Profiler
from landform.operations.profiling.timeline import Span


class CriticalPath(Struct, frozen=True):
    phase: str
    seconds: float  # of the whole phase
    operations: list[tuple[str, float]]


class TypeTimes(Struct, frozen=True):
    name: str
    seconds: float  # of all its calls, also of those that ran side by side
    calls: int
    slowest_call: str
    slowest_seconds: float


class Summary(Struct, frozen=True):
    seconds: float
    phases: dict[str, float]  # the phases, by their names
    paths: list[CriticalPath]
    types: list[TypeTimes]  # slowest first


def summarise(profiler: Profiler, duration: int) -> Summary:
    spans, phases = profiler.timeline.spans, Counter[str]()
    for span in spans:
        if span.category == "phase":
            phases[span.name] += span.duration
    paths = [
        CriticalPath(phase.name, phase.duration / 1e6, [(each.name, each.duration / 1e6) for each in path])
        for phase, walk in profiler.walks.items()
        if (path := walk.critical_path())
    ]
    return Summary(duration / 1e6, {name: each / 1e6 for name, each in phases.items()}, paths, _by_type(spans))


def _by_type(spans: Iterable[Span]) -> list[TypeTimes]:
    calls: dict[str, list[Span]] = {}
    for span in spans:
        if span.resource_type:
            calls.setdefault(span.resource_type, []).append(span)
    found = []
    for name, each in calls.items():
        slowest, seconds = max(each, key=lambda span: span.duration), sum(span.duration for span in each) / 1e6
        found.append(TypeTimes(name, seconds, len(each), f"{slowest.name} {slowest.address}", slowest.duration / 1e6))
    return sorted(found, key=lambda each: -each.seconds)
