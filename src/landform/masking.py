"""Takes secrets out of text that another program wrote, such as a provider's error or a script's output."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Iterator
from typing import Final
from urllib.parse import quote, quote_plus

MASK: Final = "(sensitive value)"
# Anything shorter would match ordinary words, and masking those would itself give the secret away.
SHORTEST_SECRET: Final = 4


def mask(text: str, secrets: Iterable[str]) -> str:
    """Replaces each secret with `MASK`, also where it is escaped as in Python, JSON or a URL, or split into lines."""
    found = {form for secret in secrets for form in _forms(secret) if len(form) >= SHORTEST_SECRET and form in text}
    if not found:
        return text
    # One pass, longest first, so that no secret is looked for inside the mask of another.
    return re.sub("|".join(map(re.escape, sorted({*found, MASK}, key=len, reverse=True))), MASK, text)


def _forms(secret: str) -> Iterator[str]:
    if len(secret) < SHORTEST_SECRET:
        return
    data = secret.encode(errors="replace")
    yield from (secret, repr(secret)[1:-1], repr(data)[2:-1], quote(data), quote(data, safe=""), quote_plus(data))
    yield from (json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
    yield from (line.strip() for line in secret.splitlines())
