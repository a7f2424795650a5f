"""`format` and `formatlist`. The verbs for numbers are in number_verbs.py."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import repeat
from typing import Final

from msgspec import Struct

from landform.language.function import CallError, Param, converted, function
from landform.language.functions.graphemes import graphemes
from landform.language.functions.number_verbs import Verb, format_fraction, format_whole, shortest_general
from landform.language.functions.shapes import SEQUENCES, STRINGS, is_countable, length_bounds
from landform.values.json_codec import encode_json
from landform.values.refinements import safe_prefix
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING
from landform.values.value import ANY_UNKNOWN, NOT_NULL, Refinements, Value, list_of, string, unknown

_ARGUMENT: Final = Param(DYNAMIC, null=True, unknown=True, untyped=True)
_VERB: Final = r"%(?:%|([-+ #0]*+)([0-9]{0,6})(?:(\.)([0-9]{0,6}))?(?:\[([1-9][0-9]{0,5})\])?([a-zA-Z]))?"


class _Layout(Struct, frozen=True):
    parts: tuple[str | Verb, ...]
    arguments: int
    text: str
    # Given payloads of these types, the text means the same to Python's `%`, which is much faster.
    native_types: list[type | None]

    def render(self, arguments: Sequence[Value]) -> str:
        payloads, types = [], []
        for argument in arguments:
            payloads.append(argument.raw)
            types.append(type(argument.raw))
        if types == self.native_types:
            try:
                return self.text % tuple(payloads)
            except ValueError:  # a number with more digits than Python prints
                pass
        if len(arguments) != self.arguments:
            raise CallError(f"the format uses {self.arguments} values, and {len(arguments)} are given")
        return "".join([part if isinstance(part, str) else _apply(part, arguments[part.index]) for part in self.parts])


@lru_cache(maxsize=1024)
def _parse(layout: str) -> _Layout:
    parts: list[str | Verb] = []
    native_types: list[type | None] = []
    index = -1
    end = arguments = 0
    for found in re.finditer(_VERB, layout):
        parts.append(layout[end : found.start()])
        end = found.end()
        flags, width, point, precision, position, letter = found.groups("")
        if found[0] == "%%":
            parts.append("%")
            continue
        if not letter or letter not in "vtbdoxXeEfgGsq":
            raise CallError(f"the format has an invalid verb at offset {found.start()}", 0)
        is_native = not (point or position) and flags in ("", "0") and (letter == "d" or found[0] == "%s")
        native_types.append((int if letter == "d" else str) if is_native else None)
        index = int(position) - 1 if position else index + 1
        arguments = max(arguments, index + 1)
        parts.append(Verb(letter, index, flags, int(width or 0), int(precision or 0) if point else None))
    return _Layout(tuple(filter(None, [*parts, layout[end:]])), arguments, layout, native_types)


def _apply(verb: Verb, value: Value) -> str:
    letter, position = verb.letter, verb.index + 1
    if letter == "v":
        return _padded(verb, _natural(value, as_json="#" in verb.flags))
    if value.raw is None:
        raise CallError(f"%{letter} cannot format null; only %v can", position)
    if letter in "sq":
        text = value.raw if value.type is STRING else converted(value, STRING, position).raw
        if verb.precision:
            text = "".join(graphemes(text)[: verb.precision])
        return _padded(verb, text if letter == "s" else _natural(string(text), as_json=True))
    if letter == "t":
        return "true" if converted(value, BOOL, position).raw else "false"
    amount = value if value.type is NUMBER else converted(value, NUMBER, position)
    if letter in "eEfgG":
        return format_fraction(verb, amount)
    if type(amount.raw) is not int:
        raise CallError(f"%{letter} requires a whole number", position)
    return format_whole(verb, amount.raw)


def _natural(value: Value, *, as_json: bool) -> str:
    if as_json or value.is_null or value.type not in (STRING, NUMBER):
        return encode_json(value, value.type).decode()
    return shortest_general(value) if value.type is NUMBER else str(value.raw)


def _padded(verb: Verb, text: str) -> str:
    if not verb.width:
        return text
    padding = ("0" if "0" in verb.flags else " ") * (verb.width - len(graphemes(text)))
    return text + padding if "-" in verb.flags else padding + text


@function(STRING, variadic=_ARGUMENT, returns=STRING)
def format_(layout: str, *arguments: Value) -> str | Value:
    for argument in arguments:
        if argument.flags & ANY_UNKNOWN:
            start, percent, _ = layout.partition("%")
            return unknown(STRING, Refinements(prefix=safe_prefix(start) if percent else ""))
    return _parse(layout).render(arguments)


def _is_column(argument: Value) -> bool:
    return argument.type.kind in SEQUENCES and not argument.is_null


@function(STRING, variadic=_ARGUMENT, returns=STRINGS)
def formatlist(layout: str, *arguments: Value) -> Value:
    columns = [argument for argument in arguments if _is_column(argument)]
    lengths = [length_bounds(each)[0] for each in columns if is_countable(each) or each.type.kind == "tuple"]
    if len(set(lengths)) > 1:
        raise CallError("all the lists must have the same length")
    if not all(map(is_countable, columns)) or any(each.type is DYNAMIC and not each.is_known for each in arguments):
        return unknown(STRINGS)
    count = lengths[0] if lengths else 1
    rows = zip(*[each.raw if _is_column(each) else repeat(each, count) for each in arguments], strict=True)
    return list_of(STRING, [_formatted_row(layout, row) for row in (rows if arguments else [()])])


def _formatted_row(layout: str, row: Sequence[Value]) -> Value:
    if any(value.flags & ANY_UNKNOWN for value in row):
        return unknown(STRING, NOT_NULL)
    return string(_parse(layout).render(row))
