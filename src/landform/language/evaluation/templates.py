"""String templates. One with an unknown part is an unknown string, refined by the known text before that part."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from landform.diagnostics import Range
from landform.language.evaluation.frame import Code, Frame
from landform.values.convert import ConversionError, convert
from landform.values.numbers import number_text
from landform.values.refinements import safe_prefix
from landform.values.types import STRING
from landform.values.value import MARKS, UNKNOWN, Refinements, Value, string, unknown

_MAX_PREFIX_BYTES: Final = 128


def template(parts: Sequence[Code], ranges: Sequence[Range]) -> Code:
    def evaluate(frame: Frame) -> Value:
        since = len(frame.problems)
        texts: list[str] = []
        flags = 0
        known_parts = None  # how many there are before the first unknown
        for part in parts:
            value = part(frame)
            raw = value.raw
            if value.flags:
                flags |= value.flags
                if value.flags & UNKNOWN and known_parts is None:
                    known_parts = len(texts)
            texts.append(raw if type(raw) is str else _text(frame, value, ranges[len(texts)]))
        if not flags:
            return string("".join(texts))
        if known_parts is None:
            return string("".join(texts)).marked(flags & MARKS)
        start = "".join(texts[:known_parts]) if len(frame.problems) == since else ""
        prefix = safe_prefix(start.encode()[:_MAX_PREFIX_BYTES].decode(errors="ignore"))
        return Value(STRING, Refinements(not_null=True, prefix=prefix), UNKNOWN | flags & MARKS)

    return evaluate


def joined(loop: Code, at: Range) -> Code:
    """Code for `%{ for }`, which joins the loop's results into one string."""

    def evaluate(frame: Frame) -> Value:
        items = loop(frame)
        if items.flags & UNKNOWN:
            return unknown(STRING)
        if not all(item.is_known for item in items.raw):
            return unknown(STRING).marked(items.marks)
        return string("".join([_text(frame, item, at) for item in items.raw])).marked(items.deep_marks)

    return evaluate


def _text(frame: Frame, value: Value, at: Range) -> str:
    if value.flags & UNKNOWN:
        return ""
    if type(value.raw) is int:
        return number_text(value)
    try:
        text: str | None = convert(value, STRING).raw
    except ConversionError as error:
        frame.fail("Invalid template interpolation value", f"This cannot be part of a string: {error}.", at)
        return ""
    if text is None:
        frame.fail("Invalid template interpolation value", "This is null, so it cannot be part of a string.", at)
    return text or ""
