"""`yamlencode`, in the peers' style: block collections, quoted strings folded near column 80, and literal blocks."""

from __future__ import annotations

import re
from typing import Final

from landform.language.function import Param, function
from landform.values.numbers import number_text
from landform.values.types import DYNAMIC, NUMBER, STRING
from landform.values.value import Value

_WIDTH: Final = 80
_LONGEST_SIMPLE_KEY: Final = 128
_BREAKS: Final = "\n\r\x85\u2028\u2029"
_UNPRINTABLE: Final = "[\0-\t\v-\x1f\x7f-\x9f\ufeff\ufffe\uffff\U00010000-\U0010ffff]"
_ESCAPES: Final = dict(zip('\0\a\b\t\n\v\f\r\x1b"\\\x85\u2028\u2029', '0abtnvfre"\\NLP', strict=True))


@function(Param(DYNAMIC, null=True, untyped=True), returns=STRING, wholly_known=True, nullable=True)
def yamlencode(value: Value) -> str:
    text = _node(value, 0, 2 if value.type is STRING else 0)
    is_bare_word = not isinstance(value.raw, str | tuple | dict)
    return text + "...\n" * is_bare_word


def _node(value: Value, column: int, indent: int) -> str:
    """The lines of a value that starts at the column. Those after the first are indented."""
    raw = value.raw
    if isinstance(raw, str):
        return _string(raw, column, indent)
    if isinstance(raw, tuple):
        return _lines([f"- {_node(item, indent + 2, indent + 2)}" for item in raw], indent) or "[]\n"
    if isinstance(raw, dict):
        return _lines([_entry(key, item, indent) for key, item in raw.items()], indent) or "{}\n"
    if raw is None:
        return "null\n"
    return f"{number_text(value) if value.type is NUMBER else str(raw).lower()}\n"


def _lines(entries: list[str], indent: int) -> str:
    return (" " * indent).join(entries)


def _entry(key: str, value: Value, indent: int) -> str:
    inner = indent + 2
    if len(key.encode()) > _LONGEST_SIMPLE_KEY or re.search(f"[{_BREAKS}]", key):
        return _lines([f"? {_string(key, inner, inner)}", f": {_node(value, inner, inner)}"], indent)
    head = f'"{_escaped(key)}":'
    if value.raw and isinstance(value.raw, tuple | dict):
        below = indent if isinstance(value.raw, tuple) else inner
        return _lines([head + "\n", _node(value, below, below)], below)
    return f"{head} {_node(value, indent + len(head) + 1, inner)}"


def _string(text: str, column: int, indent: int) -> str:
    if "\n" in text and not re.search(rf"{_UNPRINTABLE}| [{_BREAKS}]| \Z", text):
        return _literal_block(text, indent)
    return _quoted(text, column, indent) + "\n"


def _literal_block(text: str, indent: int) -> str:
    header = "|2" if text[0] in " " + _BREAKS else "|"
    if text[-1] not in _BREAKS:
        header, text = header + "-", text + "\n"
    elif len(text) == 1 or text[-2] in _BREAKS:
        header += "+"
    return header + "\n" + re.sub(f"[^{_BREAKS}]+", lambda line: " " * indent + line[0], text)


def _escape(found: re.Match[str]) -> str:
    code = ord(found[0])
    spelled = f"x{code:02X}" if code <= 0xFF else f"u{code:04X}" if code <= 0xFFFF else f"U{code:08X}"
    return "\\" + _ESCAPES.get(found[0], spelled)


def _escaped(text: str) -> str:
    return re.sub(rf'{_UNPRINTABLE}|["\\{_BREAKS}]', _escape, text)


def _quoted(text: str, column: int, indent: int) -> str:
    """A quoted string, folded at the first space after the width is passed. A space that ends the string stays."""
    first, *rest = re.split(r"(?<=[^ ]) (?!\Z)", _escaped(text))
    parts = ['"', first]
    column += 1 + len(first)
    for word in rest:
        if column > _WIDTH:
            start = " " * indent + "\\" * word.startswith(" ")
            parts += "\n", start, word
            column = len(start) + len(word)
        else:
            parts += " ", word
            column += 1 + len(word)
    return "".join(parts) + '"'
