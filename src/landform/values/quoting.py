"""Go's quoting of strings, which the peers use to show values and to order sets."""

from __future__ import annotations

from typing import Final

_ESCAPES: Final = dict(zip('\a\b\f\n\r\t\v"\\', 'abfnrtv"\\', strict=True))


def go_quote(text: str) -> str:
    """The text as Go's `%q` writes it. Unlike a literal of the language, it leaves `${` alone."""
    if not text.isprintable() or '"' in text or "\\" in text:
        text = "".join(map(_escape, text))
    return f'"{text}"'


def _escape(character: str) -> str:
    if character in _ESCAPES:
        return "\\" + _ESCAPES[character]
    if character.isprintable():
        return character
    code = ord(character)
    if code < 0x80:
        return f"\\x{code:02x}"
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}"
