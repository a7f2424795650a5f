"""Writes and reads quoted strings, whose escapes are the same in an instance key as in HCL."""

from __future__ import annotations

import re
from typing import Final

_ESCAPES: Final = {"\n": "\\n", "\r": "\\r", "\t": "\\t", '"': '\\"', "\\": "\\\\"}
_SIMPLE: Final = {"n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}


class EscapeError(ValueError):
    def __init__(self, message: str, start: int, end: int) -> None:
        super().__init__(message)
        self.start = start
        self.end = end


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"


def quote(text: str) -> str:
    """The HCL string literal that means exactly this text."""
    if not text.isprintable() or '"' in text or "\\" in text:
        text = "".join(map(_escape, text))
    return '"' + text.replace("${", "$${").replace("%{", "%%{") + '"'


def unescape(text: str) -> str:
    """Replaces the escapes in the text between two quotes. Raises `EscapeError`."""
    if "\\" not in text and "{" not in text:
        return text
    return re.sub(r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.?)|\$\$\{|%%\{", _meaning, text)


def _meaning(match: re.Match[str]) -> str:
    escape = match[0]
    if escape[0] != "\\":
        return escape[1:]
    selector = escape[1:2]
    if selector in _SIMPLE:
        return _SIMPLE[selector]
    if len(escape) > 2:
        code = int(escape[2:], 16)
        if code <= 0x10FFFF and not 0xD800 <= code <= 0xDFFF:
            return chr(code)
        problem = f"{escape} is not a Unicode character."
    elif selector in ("u", "U"):
        problem = f"{escape} must be followed by {'four' if selector == 'u' else 'eight'} hexadecimal digits."
    elif selector in ("$", "%"):
        problem = f'{escape} is not an escape. To keep "{selector}{{" as text, write "{selector * 2}{{".'
    else:
        problem = f"{escape} is not an escape. For a backslash, write two."
    raise EscapeError(problem, *match.span())
