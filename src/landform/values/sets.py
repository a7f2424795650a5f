"""Sets: unique elements, in the order in which the peers iterate over them."""

from __future__ import annotations

from collections.abc import Iterable
from operator import attrgetter
from typing import Final

from landform.values.numbers import is_infinite, number_text, to_binary
from landform.values.quoting import go_quote
from landform.values.types import BOOL, NUMBER, STRING, Type, set_type
from landform.values.value import ANY_MARKS, INSIDE, MARKS, UNKNOWN, Value, children, flags_around, map_children

_PAYLOAD: Final = attrgetter("raw")


def set_of(element: Type, items: Iterable[Value]) -> Value:
    """The items must already be of the element type. Their marks rise to the set.

    Items that are not wholly known may yet turn out to differ, so they are all kept.
    """
    members = list(items)
    flags = flags_around(members)
    if flags & ANY_MARKS:
        members = [_unmarked(member) for member in members]
    if len(members) > 1:
        members = _in_order(element, members)
    return Value(set_type(element), tuple(members), flags & UNKNOWN << INSIDE | flags >> INSIDE & MARKS)


def _unmarked(value: Value) -> Value:
    return (map_children(value, _unmarked) if value.flags >> INSIDE & MARKS else value).unmarked()


def _in_order(element: Type, members: list[Value]) -> list[Value]:
    """Known members, then unknown ones, then null."""
    present = [member for member in members if member.raw is not None]
    nulls = [Value(element, None)] if len(present) < len(members) else []
    unknowns = [member for member in present if member.flags & UNKNOWN]
    if element.is_primitive:
        unique = {member.raw: member for member in reversed(present) if not member.flags}
        return sorted(unique.values(), key=_PAYLOAD) + unknowns + nulls
    alike: dict[str, list[Value]] = {}
    for member in present:
        if not member.flags & UNKNOWN:
            group = alike.setdefault(_sort_text(member), [])
            if member.flags or member not in group:
                group.append(member)
    return [member for text in sorted(alike) for member in alike[text]] + unknowns + nulls


def _sort_text(value: Value) -> str:
    """The peers order containers by this rendering. It shows in `tolist` and `for`, so every character counts."""
    raw, of = value.raw, value.type
    if raw is None:
        return "~"
    if value.flags & UNKNOWN:
        return "?"
    if of is STRING:
        return go_quote(raw)
    if of is NUMBER:
        return _ten_digits(value)
    if of is BOOL:
        return "T" if raw else "F"
    if of.kind == "map":
        return "{" + "".join([f"{go_quote(key)}:{_sort_text(item)};" for key, item in raw.items()]) + "}"
    inner = "".join([_sort_text(item) + ";" for item in children(value)])
    return f"[{inner}]" if of.is_collection else f"<{inner}>"


def _ten_digits(value: Value) -> str:
    if (type(value.raw) is int and abs(value.raw) < 10**10) or is_infinite(value):
        return number_text(value)
    nearest = float(value.raw) if type(value.raw) is not int or value.raw.bit_length() < 1000 else 0.0
    return format(nearest or to_binary(value), ".10g")
