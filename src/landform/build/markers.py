"""How a reference travels inside a Python string.

An f-string gives a plain `str`, so the string itself must carry the expression. A marker spells it in lone surrogates,
which no real text holds and which `encode` refuses. It is signed, so no text from outside can pass for one. It also
holds each common character once, so that `upper`, `split` or `replace` damage it, and any remnant is then an error.
"""

from __future__ import annotations

import os
import re
from hashlib import blake2s
from typing import Any, Final, NoReturn

from landform.build.mistakes import mistake
from landform.build.shapes import ANY, STRING
from landform.build.terms import Term

REPR_PREFIX: Final = "<landform.build "
ADVICE: Final = (
    "A reference has no value while Python runs, so Python cannot change, cut, measure or encode a string that holds "
    "one. Use the language's functions, such as fn.upper, fn.substr, fn.split, fn.jsonencode or fn.base64encode."
)

_KEY: Final = os.urandom(16)
_SIGNATURE_SIZE: Final = 8
_HIDE: Final = {byte: 0xDB00 + byte for byte in range(256)}
_SHOW: Final = {hidden: byte for byte, hidden in _HIDE.items()}
# Not the signs of `format`, `%` and `string.Template`, nor a newline: a template may pass through those and `dedent`.
_TRIPWIRE: Final = "\uda01".join(chr(code) for code in range(32, 127) if chr(code) not in "{}%$")
_OPEN, _CLOSE = "\uda00", f"\uda01{_TRIPWIRE}\uda02"
_BODY: Final = re.compile(f"{_OPEN}([\udb00-\udbff]+)")
_SURROGATE: Final = re.compile("[\ud800-\udfff]")
# What `repr`, JSON and YAML make of a marker. Two such escapes in a row are no character.
_ESCAPED: Final = re.compile(r"\\udb[0-9a-f]{2}\\+udb[0-9a-f]{2}", re.IGNORECASE)


class Marked(str):
    """A string that is one reference and nothing else. Unlike a longer one, it can refuse a method on the spot."""

    __slots__ = ()
    __hash__ = str.__hash__

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise mistake("Reference used as Python text", ADVICE)

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) is True or (isinstance(other, str) and self._refuse())

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __format__(self, spec: str) -> str:
        return self._refuse() if spec else self


for _method in {name for name in vars(str) if name[0] != "_"} - {"join"}:
    setattr(Marked, _method, Marked._refuse)
for _method in ("__len__", "__iter__", "__contains__", "__getitem__"):
    setattr(Marked, _method, Marked._refuse)


def marker(term: Term) -> str:
    if term.parts:
        return "".join([part if isinstance(part, str) else marker(part) for part in term.parts])
    payload = bytes([term.shape == STRING, term.atomic]) + term.text.encode(errors="surrogatepass")
    return Marked(_OPEN + (payload + _signature(payload)).decode("latin-1").translate(_HIDE) + _CLOSE)


def split(text: str) -> list[str | Term]:
    """The plain texts and the references in a string."""
    parts = _parts(str.__str__(text))
    for part in parts:
        if isinstance(part, Term):
            continue
        if _ESCAPED.search(part) or REPR_PREFIX in part or holds_reference(part):
            raise mistake("Damaged reference in a string", ADVICE)
        if _SURROGATE.search(part):
            raise mistake("Invalid text", "This string holds a lone surrogate, which is not Unicode text.")
    return parts


def holds_reference(text: str) -> bool:
    """Or a remnant of one."""
    return re.search("[\uda00-\udbff]", text) is not None


def readable(text: str) -> str:
    """For messages: with each reference as HCL would write it."""
    joined = "".join([part if isinstance(part, str) else f"${{{part.text}}}" for part in _parts(str.__str__(text))])
    return _SURROGATE.sub("", joined)


def _parts(text: str) -> list[str | Term]:
    parts: list[str | Term] = []
    done = 0
    for match in _BODY.finditer(text):
        signed = match[1].translate(_SHOW).encode("latin-1")
        payload = signed[:-_SIGNATURE_SIZE]
        if signed[-_SIGNATURE_SIZE:] == _signature(payload) and text.startswith(_CLOSE, match.end()):
            term = Term(payload[2:].decode(errors="surrogatepass"), STRING if payload[0] else ANY, bool(payload[1]))
            parts += [text[done : match.start()], term]
            done = match.end() + len(_CLOSE)
    return [part for part in (*parts, text[done:]) if part]


def _signature(payload: bytes) -> bytes:
    return blake2s(payload, key=_KEY, digest_size=_SIGNATURE_SIZE).digest()
