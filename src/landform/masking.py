"""Takes secrets out of text that another program wrote, such as a provider's error or a script's output.

Such text seldom holds a secret as it is. It has been escaped, and often twice, as when an exception shows the `repr` of
a JSON request. So each secret, and each of its lines, is looked for under any two of the usual escapes. A secret that
was cut short, hashed or written in base64 is not found.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Final
from urllib.parse import quote, quote_plus

MASK: Final = "(sensitive value)"
# Anything shorter would match ordinary words, and masking those would itself give the secret away.
SHORTEST_SECRET: Final = 4

_GO_JSON: Final = {ord(character): f"\\u{ord(character):04x}" for character in "<>&\u2028\u2029"}
_URL_SECRET: Final = (
    r'(?i)(://[^\s"/:@]*:)([^\s"/]+)(?=@)|([?&][\w-]*(?:key|token|secret|password|signature|sig)=)([^\s"&]+)'
)
_XML: Final = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def mask(text: str, secrets: Iterable[str], placeholder: str = MASK) -> str:
    """Replaces each secret, also where it is escaped as in Python, JSON, XML, a URL or a shell."""
    pieces = {piece for secret in secrets for piece in (secret, *map(str.strip, secret.splitlines()))}
    forms = {form for piece in pieces if _may_be_in(text, piece) for form in _forms(piece)}
    spans = sorted(span for form in forms for span in _spans(text, form))
    if not spans:
        return text
    # Text may be masked twice, and a secret such as "value" must not be found in the first mask.
    spans = sorted([*spans, *_spans(text, MASK)])
    parts, position = [], 0
    for start, end in spans:
        if start >= position:  # Secrets that overlap share one mask.
            parts += [text[position:start], placeholder]
        position = max(position, end)
    return "".join(parts) + text[position:]


def redacted(url: str) -> str:
    """The URL or module source without its login, and without the query values that could be keys."""
    address, mark, query = url.partition("?")
    address = re.sub(r"(?<=://)(?!git@)[^/]*@", "", address)
    return address + mark + re.sub(r"(^|&)(?!(?:ref|depth|archive)=)([^&=]*=)?[^&]+", r"\1\2...", query)


def starred_urls(code: str) -> str:
    """Source text with a star for each character of a password or key in a URL, so that columns stay as they are."""
    return re.sub(_URL_SECRET, lambda match: (match[1] or match[3]) + "*" * len(match[2] or match[4]), code)


def _may_be_in(text: str, secret: str) -> bool:
    """No escape changes ASCII letters and digits, which rules out most secrets at little cost."""
    return SHORTEST_SECRET <= len(secret) <= len(text) and all(
        word in text for word in re.findall("[0-9A-Za-z]+", secret)
    )


def _forms(secret: str) -> set[str]:
    return {twice for once in _escapes(secret) for twice in _escapes(once)}


def _escapes(text: str) -> set[str]:
    import json

    data, as_json = text.encode(errors="replace"), json.dumps(text, ensure_ascii=False)[1:-1]
    # Python escapes a single quote only in a string that holds a double one too, as the text around a secret may.
    python = [repr(text)[1:-1], repr(text + '"')[1:-2], repr(data)[2:-1], repr(data + b'"')[2:-2], ascii(text)[1:-1]]
    in_json = [as_json, as_json.translate(_GO_JSON), text.replace("/", "\\/"), json.dumps(text)[1:-1]]
    in_url = [quote(data), quote(data, safe=""), quote_plus(data)]
    return {text, *python, *in_json, *in_url, text.translate(_XML), text.replace("'", "'\"'\"'")}


def _spans(text: str, form: str) -> Iterator[tuple[int, int]]:
    start = text.find(form)
    while start >= 0:
        yield start, start + len(form)
        start = text.find(form, start + 1)
