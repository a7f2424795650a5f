"""What happened when. It holds names and times, and never a value or a message."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from heapq import heappop, heappush
from time import perf_counter_ns
from typing import Final, Literal

from msgspec import Struct

Category = Literal["phase", "operation", "call", "wait"]
Lane = tuple[str, int]

MAIN_LANE: Final[Lane] = ("Phases", 0)

_lane: Final[ContextVar[Lane]] = ContextVar("the lane of the running task", default=MAIN_LANE)


class Span(Struct, eq=False, gc=False):
    """Times are in microseconds since the timeline began."""

    name: str
    category: Category
    lane: Lane
    start: int
    duration: int = 0
    address: str | None = None
    resource_type: str | None = None
    raised: bool = False


class Timeline:
    def __init__(self) -> None:
        self.spans: list[Span] = []  # in the order of their starts
        self.phases: list[Span] = []  # those that are open, outermost first
        self._began = perf_counter_ns()
        self._lane_counts: dict[str, int] = {}
        self._free_lanes: dict[str, list[int]] = {}

    def now(self) -> int:
        return (perf_counter_ns() - self._began) // 1000

    @contextmanager
    def span(
        self, name: str, category: Category, address: str | None = None, resource_type: str | None = None
    ) -> Iterator[Span]:
        span = Span(name, category, _lane.get(), self.now(), address=address, resource_type=resource_type)
        self.spans.append(span)
        try:
            yield span
        except BaseException:
            span.raised = True
            raise
        finally:
            span.duration = self.now() - span.start

    @contextmanager
    def stage(self, name: str) -> Iterator[Span]:
        """A phase of the run or, within a call or an operation, something that it waits for."""
        is_phase = _lane.get() is MAIN_LANE
        opened = self.phases if is_phase else []
        with self.span(name, "phase" if is_phase else "wait") as span:
            opened.append(span)
            try:
                yield span
            finally:
                opened.remove(span)

    @contextmanager
    def lane(self, title: str) -> Iterator[None]:
        """Puts the spans within on the first lane of this title that is free."""
        if free := self._free_lanes.setdefault(title, []):
            number = heappop(free)
        else:
            number = self._lane_counts[title] = self._lane_counts.get(title, 0) + 1
        token = _lane.set((title, number))
        try:
            yield
        finally:
            _lane.reset(token)
            heappush(free, number)
