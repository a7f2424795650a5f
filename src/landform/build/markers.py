"""How a reference travels inside a Python string.

An f-string gives a plain `str`, so the string itself must carry the expression. A marker spells it in lone surrogates,
which no real text holds and which `encode` refuses. It is signed, so no text from outside can pass for one. It also
holds each common character once, so that `upper`, `split` or `replace` damage it, and any remnant is then an error.
Code that keeps only letters, as for a slug, leaves no surrogate, so a marker starts with a word that it does leave.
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
    "A reference has no value while Python runs, so Python cannot change, test, print or encode a string that holds "
    "one. Write fn.jsonencode for json.dumps, and fn.yamlencode for yaml.dump. "
    "For the rest there are fn.upper, fn.replace, fn.substr, fn.split, fn.startswith, fn.base64encode and more."
)

_KEY: Final = os.urandom(16)
_SIGNATURE_SIZE: Final = 8
_HIDE: Final = {byte: 0xDB00 + byte for byte in range(256)}
_SHOW: Final = {hidden: byte for byte, hidden in _HIDE.items()}
# Not the signs of `format`, `%` and `string.Template`, nor a newline: a template may pass through those and `dedent`.
_TRIPWIRE: Final = "\uda01".join(chr(code) for code in range(32, 127) if chr(code) not in "{}%$")
_WORD: Final = "zqxjvkzqwx"
_OPEN, _CLOSE = f"\uda00{_WORD}", f"\uda01{_TRIPWIRE}\uda02"
_BODY: Final = re.compile(f"{_OPEN}([\udb00-\udbff]+)")
_SURROGATE: Final = re.compile("[\ud800-\udfff]")
# What is left of a marker. `repr`, JSON and YAML write escapes, and two of these in a row are no character.
_REMNANT: Final = re.compile(rf"[\uda00-\udbff]|{_WORD}|\\udb[0-9a-f]{{2}}\\+udb[0-9a-f]{{2}}", re.IGNORECASE)
_ESCAPED_MARKER: Final = re.compile(rf"\\uda00{_WORD}.*?(\\uda02|$)")


class Marked(str):
    """A string that is one reference and nothing else. Unlike a longer one, it can refuse a method on the spot."""

    __slots__ = ()
    __hash__ = str.__hash__

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise mistake("Reference used as Python text", ADVICE)

    def __eq__(self, other: object) -> bool:
        return str.__eq__(self, other) or self._refuse() if isinstance(other, str) else NotImplemented

    def __ne__(self, other: object) -> bool:
        return not self == other if isinstance(other, str) else NotImplemented

    def __format__(self, spec: str) -> str:
        return self._refuse() if spec else self


for _method in {name for name in vars(str) if name[0] != "_"} - {"join"}:
    setattr(Marked, _method, Marked._refuse)
for _method in ("__len__", "__iter__", "__contains__", "__getitem__", "__lt__", "__le__", "__gt__", "__ge__"):
    setattr(Marked, _method, Marked._refuse)


def marker(term: Term) -> str:
    if term.parts:
        return "".join([part if isinstance(part, str) else marker(part) for part in term.parts])
    # The zero keeps the signature, which differs in each run, from deciding how two strings sort.
    payload = bytes([term.shape == STRING, term.atomic]) + term.text.encode(errors="surrogatepass") + b"\0"
    return Marked(_OPEN + (payload + _signature(payload)).decode("latin-1").translate(_HIDE) + _CLOSE)


def split(text: str) -> list[str | Term]:
    """The plain texts and the references in a string."""
    parts = _parts(str.__str__(text))
    for part in parts:
        if isinstance(part, Term):
            continue
        if holds_reference(part):
            raise mistake("Damaged reference in a string", ADVICE)
        if _SURROGATE.search(part):
            raise mistake("Invalid text", "This string holds a lone surrogate, which is not Unicode text.")
    return parts


def holds_reference(text: str) -> bool:
    """Or a remnant of one."""
    return REPR_PREFIX in str.__str__(text) or _REMNANT.search(text) is not None


def advice_on(message: str) -> str:
    """For an error of Python's own or of a library's, which may name a reference's class or quote one."""
    if not (holds_reference(message) or re.search(r"\b(Any|List|Set|Map|_\w+)?Ref\d*\b", message)):
        return ""
    return f'To put a reference in a string, write f"{{value}}", and to join several, fn.join. {ADVICE}'


def readable(text: str) -> str:
    """For messages: with each reference as HCL would write it."""
    joined = "".join([part if isinstance(part, str) else f"${{{part.text}}}" for part in _parts(str.__str__(text))])
    return _SURROGATE.sub("", _ESCAPED_MARKER.sub("${...}", joined))


def _parts(text: str) -> list[str | Term]:
    parts: list[str | Term] = []
    done = 0
    for match in _BODY.finditer(text):
        signed = match[1].translate(_SHOW).encode("latin-1")
        payload = signed[:-_SIGNATURE_SIZE]
        if signed[-_SIGNATURE_SIZE:] == _signature(payload) and text.startswith(_CLOSE, match.end()):
            term = Term(payload[2:-1].decode(errors="surrogatepass"), STRING if payload[0] else ANY, bool(payload[1]))
            parts += [text[done : match.start()], term]
            done = match.end() + len(_CLOSE)
    return [part for part in (*parts, text[done:]) if part]


def _signature(payload: bytes) -> bytes:
    return blake2s(payload, key=_KEY, digest_size=_SIGNATURE_SIZE).digest()
