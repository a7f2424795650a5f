"""Spaces and indents. Line breaks stay where the author put them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby
from typing import Final

from msgspec import Struct

from landform.syntax.lexer import all_tokens

_DEPTH: Final = {"(": 1, "[": 1, "{": 1, "${": 1, "%{": 1, ")": -1, "]": -1, "}": -1, "close_sequence": -1}
# After these, or at the start of a line, a minus is a sign.
_BEFORE_OPERAND: Final = frozenset(
    {"", "(", "[", "{", "=", ":", ",", "?", "+", "-", "*", "/", "%", "==", "!=", "<", "<=", ">", ">=", "&&", "||", "!"}
)


class _Word(Struct):
    kind: str
    text: str


class _Line(Struct):
    """`lead assignment comment`: the last two are aligned with those of neighbouring lines."""

    text: str
    assignment: str
    comment: str
    ending: str


def lay_out(text: str) -> str:
    """Aligns and indents text, which must be valid HCL."""
    lines = []
    open_brackets: list[int] = []  # how many each level of indent still has open
    for words, ending in _split_lines(text):
        indent = _indent(open_brackets, _net_depth(words)) if words else ""
        lines.append(_cells(indent, words, ending))
    _align(lines, lambda line: line.assignment)
    _align(lines, lambda line: line.comment)
    result = "".join([line.text + line.ending for line in lines])
    # The peers keep blanks at the very end of a file, as spaces.
    return result if result.endswith((" ", "\t")) else result + " " * (len(text) - len(text.rstrip(" \t")))


def _split_lines(text: str) -> Iterator[tuple[list[_Word], str]]:
    """Groups the tokens by line. A heredoc is part of the line on which it begins."""
    words: list[_Word] = []
    for kind, start, end in all_tokens(text):
        if kind == "newline":
            yield words, text[start:end]
            words = []
        else:
            words.append(_Word(kind, text[start:end]))
    yield words, ""


def _net_depth(words: list[_Word]) -> int:
    return sum([_DEPTH.get(word.kind, 0) for word in words])


def _indent(open_brackets: list[int], change: int) -> str:
    """A line indents those after it by one level, however many brackets it opens."""
    while change < 0 and open_brackets:
        change += open_brackets.pop()
        if change > 0:
            open_brackets.append(change)
            return "  " * len(open_brackets)
    indent = "  " * len(open_brackets)
    if change > 0:
        open_brackets.append(change)
    return indent


def _cells(indent: str, words: list[_Word], ending: str) -> _Line:
    comment = ""
    if len(words) > 1 and words[-1].kind == "comment" and not (ending and words[-1].text.startswith("/*")):
        comment, words = words[-1].text, words[:-1]
    equals = next((index for index, word in enumerate(words) if index and word.kind == "="), len(words))
    if _net_depth(words[equals:]):  # a value that goes on to later lines is not aligned
        equals = len(words)
    return _Line(indent + _spaced(words[:equals]), _spaced(words[equals:]), comment, ending)


def _align(lines: list[_Line], cell: Callable[[_Line], str]) -> None:
    """Appends the cell to each line, in one column for each run of lines that have it."""
    for has_cell, group in groupby(lines, lambda line: bool(cell(line))):
        if has_cell:
            run = [(line, _width(line.text)) for line in group]
            column = max(width for _, width in run) + 1
            for line, width in run:
                line.text += " " * (column - width) + cell(line)


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    import regex

    return len(regex.findall(r"\X", text))


def _spaced(words: list[_Word]) -> str:
    pieces = [word.text for word in words[:1]]
    for index in range(1, len(words)):
        before = words[index - 2].kind if index > 1 else ""
        if _is_spaced(before, words[index - 1], words[index].kind):
            pieces.append(" ")
        pieces.append(words[index].text)
    return "".join(pieces)


def _is_spaced(before: str, word: _Word, right: str) -> bool:
    """Whether a space goes between a word and what is on its right."""
    left = word.kind
    if left in (".", "::", "!", "text", "open_quote", "open_heredoc"):
        return False
    if right in (".", "::", ",", "...", "text", "close_quote", "close_heredoc") or (left, right) == ("name", "("):
        return False
    if left == "," or (word.text == "in" and before == "name"):
        return True
    if left == "-":
        return before not in _BEFORE_OPERAND
    if right == "[" and (left in ("name", "number") or _DEPTH.get(left) == -1):
        return False
    if left == "{" or right == "}":
        return (left, right) != ("{", "}")
    if left in ("${", "%{") or right == "close_sequence":
        return right == "{" or left == "}"
    if left == "close_sequence":
        return False
    return _DEPTH.get(left) != 1 and _DEPTH.get(right) != -1
