"""A profile as text: its phases, its critical paths and its slowest types."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from landform.operations.profiling.summary import CriticalPath, Summary, TypeTimes
from landform.render.layout import counted
from landform.render.paint import one_line

_MOST_OPERATIONS: Final = 20
_MOST_TYPES: Final = 10


def profile_text(summary: Summary) -> str:
    parts = [_table(f"Profile of {summary.seconds:.2f} s:", summary.phases.items()), *map(_path, summary.paths)]
    if summary.types:
        rows = [(_type(each), each.seconds) for each in summary.types[:_MOST_TYPES]]
        parts.append(_table("Slowest types, by the sum of their calls:", rows))
    return "\n\n".join(parts)


def _path(path: CriticalPath) -> str:
    """A long one keeps its slowest operations, in their order."""
    operations = path.operations
    by_time = sorted(range(len(operations)), key=lambda place: -operations[place][1])
    rows = [operations[place] for place in sorted(by_time[:_MOST_OPERATIONS])]
    if rest := by_time[_MOST_OPERATIONS:]:
        rows.append((f"and {counted(len(rest), 'faster operation')}", sum(operations[place][1] for place in rest)))
    total = sum(seconds for _, seconds in operations)
    return _table(f"Critical path of the {path.phase.lower()}, {total:.2f} s of {path.seconds:.2f} s:", rows)


def _type(times: TypeTimes) -> str:
    slowest = f"{times.slowest_call}, {times.slowest_seconds:.2f} s"
    return f"{times.name}: {counted(times.calls, 'call')} (slowest: {slowest})"


def _table(title: str, rows: Iterable[tuple[str, float]]) -> str:
    return "\n".join([title, *(f"{seconds:9.2f} s  {one_line(name)}" for name, seconds in rows)])
