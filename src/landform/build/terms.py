"""Expressions as HCL text, and the quoting that keeps plain text out of them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final, NamedTuple

from landform.build.shapes import ANY, STRING, Shape

_ESCAPES: Final = {code: f"\\u{code:04x}" for code in (*range(32), 0xFEFF)} | str.maketrans(
    {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
)
# Doubling a sign escapes it only where no other sign is next to it.
_SIGNS_BEFORE_BRACE: Final = re.compile(r"[$%]+(?=\{)")
_LAST_SIGNS: Final = re.compile(r"[$%]+\Z")
# HCL drops a mark of byte order that starts a template, and stops reading one at a lone carriage return.
_UNREADABLE: Final = re.compile(r"\A\ufeff|[$%]*\r(?!\n)|[$%]+\r")


class Term(NamedTuple):
    text: str
    shape: Shape = ANY
    atomic: bool = True  # it needs no parentheses as an operand
    parts: tuple[str | Term, ...] = ()  # if it is a template

    @property
    def operand(self) -> str:
        return self.text if self.atomic else f"({self.text})"


def template(parts: Iterable[str | Term]) -> Term:
    parts = tuple(parts)
    return Term(f'"{_joined(parts, quoted=True)}"', STRING, parts=parts)


def quote(text: str) -> str:
    return template([text]).text


def json_template(value: str | Term) -> str:
    """What stands for the value in a string of the JSON syntax."""
    return _joined((isinstance(value, Term) and value.parts) or (value,), quoted=False)


def _joined(parts: tuple[str | Term, ...], *, quoted: bool) -> str:
    pieces = []
    for position, part in enumerate(parts, 1):
        if isinstance(part, Term):
            pieces.append(f"${{{part.text}}}")
            continue
        text = _SIGNS_BEFORE_BRACE.sub(_escape_signs, part.translate(_ESCAPES) if quoted else part)
        if position < len(parts):
            text = _LAST_SIGNS.sub(_interpolated, text)
        pieces.append(text if quoted else _UNREADABLE.sub(_interpolated, text))
    return "".join(pieces)


def _escape_signs(match: re.Match[str]) -> str:
    return match[0] * 2 if len(match[0]) == 1 else _interpolated(match)


def _interpolated(match: re.Match[str]) -> str:
    return f'${{"{match[0].translate(_ESCAPES)}"}}'
