"""A timeline in Chrome's trace event format, which Perfetto opens."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import json

from landform.operations.profiling.timeline import MAIN_LANE, Lane, Span


def encode_trace(spans: Iterable[Span]) -> bytes:
    tracks = _tracks(spans)
    events: list[dict[str, Any]] = [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "landform"}}]
    for thread, key in enumerate(sorted(tracks, key=lambda key: (key[0] != MAIN_LANE, key)), 2):
        (title, number), overflow = key
        name = title + (f" {number}" if number else "") + (f" ({overflow + 1})" if overflow else "")
        events.append({"ph": "M", "pid": 1, "tid": thread, "name": "thread_name", "args": {"name": name}})
        events += _slices(tracks[key], thread)
    return json.encode({"traceEvents": events, "displayTimeUnit": "ms"}) + b"\n"


def _tracks(spans: Iterable[Span]) -> dict[tuple[Lane, int], list[Span]]:
    """A viewer drops slices that overlap without nesting, so such a one, as of a renewal, gets a track beside."""
    tracks: dict[tuple[Lane, int], list[Span]] = {}
    open_until: dict[tuple[Lane, int], list[int]] = {}
    for span in sorted(spans, key=lambda span: (span.start, -span.duration)):
        end, overflow = span.start + span.duration, 0
        while True:
            ends = open_until.setdefault((span.lane, overflow), [])
            while ends and ends[-1] <= span.start:
                ends.pop()
            if not ends or end <= ends[-1]:
                break
            overflow += 1
        ends.append(end)
        tracks.setdefault((span.lane, overflow), []).append(span)
    return tracks


def _slices(spans: Iterable[Span], thread: int) -> Iterator[dict[str, Any]]:
    for span in spans:
        details = {"address": span.address, "type": span.resource_type, "raised": span.raised}
        yield {
            "ph": "X",
            "pid": 1,
            "tid": thread,
            "name": span.name,
            "cat": span.category,
            "ts": span.start,
            "dur": span.duration,
            "args": {name: detail for name, detail in details.items() if detail},
        }
