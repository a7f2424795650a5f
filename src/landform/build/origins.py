"""Which line of Python declared a thing."""

from __future__ import annotations

import sys
from types import CodeType, FrameType
from typing import NamedTuple

_Span = tuple[int | None, ...]


class Origin(NamedTuple):
    file: str
    line: int


class Call(NamedTuple):
    """A call into this package. Its keywords are looked up later, since that takes the source."""

    code: CodeType
    offset: int
    line: int


def current_call() -> Call:
    frame: FrameType = sys._getframe(1)
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    return Call(frame.f_code, frame.f_lasti, frame.f_lineno)


class Locator:
    """Reads each file and each function once."""

    def __init__(self) -> None:
        self._spans: dict[int, list[_Span]] = {}
        self._keywords: dict[str, dict[_Span, dict[str | None, int]]] = {}

    def origin(self, call: Call, keyword: str | None = None) -> Origin:
        """The line of a keyword argument, or else of the call."""
        file = call.code.co_filename
        if keyword is None:
            return Origin(file, call.line)
        if id(call.code) not in self._spans:
            self._spans[id(call.code)] = list(call.code.co_positions())
        if file not in self._keywords:
            self._keywords[file] = _keyword_lines(file)
        _, end_line, _, end_column = self._spans[id(call.code)][call.offset // 2]
        return Origin(file, self._keywords[file].get((end_line, end_column), {}).get(keyword, call.line))


def _keyword_lines(file: str) -> dict[_Span, dict[str | None, int]]:
    """For each call in a file, by where it ends."""
    import ast

    try:
        with open(file, "rb") as source:
            tree = ast.parse(source.read())
    except (OSError, SyntaxError, ValueError):
        return {}
    calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {(call.end_lineno, call.end_col_offset): {each.arg: each.lineno for each in call.keywords} for call in calls}
