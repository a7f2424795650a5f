"""The comment at the top of a generated JSON file. It marks the file as ours, and its checksum shows a hand's edit."""

from __future__ import annotations

import json
from hashlib import sha256
from typing import Final

from landform.config.files import GENERATED_BY

_DIGITS: Final = 12
_UNSEALED: Final = "Checksum: " + "?" * _DIGITS


def comment_for(name: str) -> str:
    return f"{GENERATED_BY} {name}. Do not edit. {_UNSEALED}"


def sealed(text: str) -> bytes:
    """The text, with the checksum filled in."""
    return text.replace(_UNSEALED, f"Checksum: {_checksum(_properties(text)[1:])}", 1).encode()


def is_edited(data: bytes) -> bool:
    """A change of layout, as a formatter makes, is no edit."""
    try:
        (_, comment), *rest = _properties(data)
    except (ValueError, TypeError):
        return True
    return not str(comment).endswith(f"Checksum: {_checksum(rest)}")


def is_same(data: bytes, generated: bytes) -> bool:
    """Checkouts and editors differ in line endings, byte order marks and the final newline."""
    return data.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n").rstrip() == generated.rstrip()


def _properties(text: str | bytes) -> list[tuple[str, object]]:
    """As pairs, since a key may repeat."""
    return list(json.loads(text, object_pairs_hook=list))


def _checksum(properties: list[tuple[str, object]]) -> str:
    return sha256(json.dumps(properties).encode()).hexdigest()[:_DIGITS]
