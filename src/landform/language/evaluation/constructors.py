"""Tuple and object constructors: `[a, b]` and `{a = b}`."""

from __future__ import annotations

from collections.abc import Sequence

from landform.diagnostics import Range
from landform.language.evaluation.frame import Code, Frame
from landform.values.convert import ConversionError, convert
from landform.values.types import STRING, sorted_object_type
from landform.values.value import DYNAMIC_UNKNOWN, UNKNOWN, Value, flags_around, object_of, tuple_of


def tuple_code(items: Sequence[Code]) -> Code:
    return lambda frame: tuple_of([item(frame) for item in items])


def fixed_object(items: dict[str, Code]) -> Code:
    """Code for an object whose keys are literal and distinct, and so can be sorted once, while compiling."""
    names = tuple(sorted(items))
    ordered = [(name, items[name]) for name in names]

    def evaluate(frame: Frame) -> Value:
        raw, types, flags = {}, [], 0
        for name, item in ordered:
            raw[name] = value = item(frame)
            types.append(value.type)
            flags |= value.flags
        return Value(sorted_object_type(names, tuple(types)), raw, flags and flags_around(raw.values()))

    return evaluate


def computed_object(items: Sequence[tuple[Code, Range, Code]], *, unique_keys: bool) -> Code:
    def evaluate(frame: Frame) -> Value:
        attributes: dict[str, Value] = {}
        marks, known = 0, True
        for key_code, at, value_code in items:
            since = len(frame.problems)
            key = _key(frame, key_code(frame), at)
            failed = len(frame.problems) > since
            value = value_code(frame)
            marks |= key.marks
            if failed or key.flags & UNKNOWN:
                known = False
            elif unique_keys and key.raw in attributes:
                frame.fail("Duplicate object attribute", "This object already has an attribute of this name.", at)
            else:
                attributes[key.raw] = value
        return object_of(attributes).marked(marks) if known else DYNAMIC_UNKNOWN

    return evaluate


def _key(frame: Frame, key: Value, at: Range) -> Value:
    if key.raw is None:
        return frame.fail("Null value as key", "A key must be a string, and this one is null.", at)
    try:
        return convert(key, STRING)
    except ConversionError as error:
        return frame.fail("Incorrect key type", f"This key is unsuitable: {error}.", at)
