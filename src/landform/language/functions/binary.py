"""Converts between text, bytes and Base64."""

from __future__ import annotations

from binascii import a2b_base64, b2a_base64

from landform.language.function import CallError


def to_base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def from_base64(text: str, position: int = 0) -> bytes:
    """Decodes Base64 strictly, except that line breaks are ignored."""
    compact = text.replace("\r", "").replace("\n", "")
    try:
        if len(compact) % 4 == 0 and not compact.endswith("==="):
            return a2b_base64(compact, strict_mode=True)
    except ValueError:
        pass
    raise CallError("this is not valid Base64", position)


def to_text(data: bytes) -> str:
    try:
        return data.decode()
    except UnicodeDecodeError:
        raise CallError("the result is not valid UTF-8; keep binary data in Base64") from None
