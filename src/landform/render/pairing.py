"""Decides which old element of a collection is which new one. None stands for a side that has none."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from itertools import zip_longest
from typing import Final, TypeVar

from landform.values.marks import strip_marks
from landform.values.value import Value

Item = TypeVar("Item")
Pair = tuple[Value | None, Value | None]

# Matching costs the product of the two lengths. Past this, what lies between the common ends is shown as replaced.
_MAX_COMPARISONS: Final = 1_000_000


def by_key(old: Mapping[str, Value], new: Mapping[str, Value]) -> list[tuple[str, Value | None, Value | None]]:
    keys = sorted(old.keys() | new.keys()) if old and new else old or new
    return [(key, old.get(key), new.get(key)) for key in keys]


def by_membership(old: Sequence[Value], new: Sequence[Value]) -> list[Pair]:
    """Pairs equal elements, wherever they stand. Removed elements come first."""
    if not old:
        return [(None, each) for each in new]
    olds = {strip_marks(each): each for each in old}
    kept = [(olds.pop(strip_marks(each), None), each) for each in new]
    return [*[(each, None) for each in olds.values()], *kept]


def by_order(old: Sequence[Value], new: Sequence[Value]) -> list[Pair]:
    """Pairs elements in order. An object or document that replaces another is paired with it, to be compared inside."""
    if not old or not new:
        return by_index(old, new)
    pairs: list[Pair] = []
    for removed, added, kept in runs(old, new, strip_marks):
        waiting = iter(added)
        upcoming = next(waiting, None)
        for each in removed:
            if upcoming is not None and _inside(each) and _inside(each) == _inside(upcoming):
                pairs.append((each, upcoming))
                upcoming = next(waiting, None)
            else:
                pairs.append((each, None))
        pairs += [(None, each) for each in (upcoming, *waiting) if each is not None]
        pairs += kept
    return pairs


def by_index(old: Sequence[Value], new: Sequence[Value]) -> list[Pair]:
    return list(zip_longest(old, new))


def _inside(value: Value) -> str | None:
    """The kind of structure in a value. A sensitive text has none, so that its layout is not revealed."""
    raw = value.raw
    if type(raw) is str and not value.marks:
        return "json" if raw.startswith(("{", "[")) else "lines" if "\n" in raw else None
    return "attributes" if type(raw) is dict else None


def runs(
    old: Sequence[Item], new: Sequence[Item], key: Callable[[Item], Hashable]
) -> Iterator[tuple[Sequence[Item], Sequence[Item], list[tuple[Item, Item]]]]:
    """Yields the items removed, those added, and then at most one pair that is the same on both sides."""
    old_at = new_at = 0
    if old and new:
        numbers: dict[Hashable, int] = {}
        left, right = ([numbers.setdefault(key(each), len(numbers)) for each in side] for side in (old, new))
        for i, j in _common(left, right):
            yield old[old_at:i], new[new_at:j], [(old[i], new[j])]
            old_at, new_at = i + 1, j + 1
    yield old[old_at:], new[new_at:], []


def _common(left: list[int], right: list[int]) -> list[tuple[int, int]]:
    """The positions of a long common subsequence."""
    shorter, head, tail = min(len(left), len(right)), 0, 0
    while head < shorter and left[head] == right[head]:
        head += 1
    while tail < shorter - head and left[-1 - tail] == right[-1 - tail]:
        tail += 1
    middle = _match(left[head : len(left) - tail], right[head : len(right) - tail])
    return [
        *[(i, i) for i in range(head)],
        *[(head + i, head + j) for i, j in middle],
        *[(len(left) - i, len(right) - i) for i in range(tail, 0, -1)],
    ]


def _match(left: list[int], right: list[int]) -> list[tuple[int, int]]:
    if not left or not right or len(left) * len(right) > _MAX_COMPARISONS:
        return []
    from difflib import SequenceMatcher

    blocks = SequenceMatcher(None, left, right).get_matching_blocks()
    return [(i + offset, j + offset) for i, j, size in blocks for offset in range(size)]
