"""Recognises secrets by their value, at a cost that does not grow with how many there are.

A stack may hold thousands of secrets and show thousands of values, so trying each pair is too slow. Two indexes rule
pairs out, and neither can change an answer:

- No escape changes a run of ASCII letters and digits. So each secret is filed under one short run, the least used so
  far, and only a text that has that run can hold it.
- A text can be a piece of a secret only if each of its short windows is found in some secret.
"""

from __future__ import annotations

import re
from base64 import b64decode, b64encode
from collections.abc import Iterator
from contextlib import suppress
from typing import Final

from msgspec import json

from landform.masking import SHORTEST_SECRET, mask

_SHORTEST_PIECE: Final = 6  # shorter words are found in a long secret by chance
_WINDOW: Final = 5
_WORD: Final = re.compile("[0-9A-Za-z]+")


class KnownSecrets:
    def __init__(self) -> None:
        self._exact: set[str] = set()
        self._folded: set[str] = set()
        self._by_run: dict[str, list[str]] = {}
        self._windows: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._exact)

    def add(self, secret: str) -> None:
        """Adds it as it is, in base64, and decoded from base64."""
        forms = {secret, b64encode(secret.encode(errors="replace")).decode()}
        with suppress(ValueError):
            forms.add(b64decode(secret, validate=True).decode() or secret)
        for form in sorted(forms - self._exact):
            self._exact.add(form)
            self._folded.add(form.lower())
            self._windows.update(_windows(form.lower(), _WINDOW))
            # `mask` looks for each line too.
            for piece in {form, *map(str.strip, form.splitlines())}:
                if len(piece) >= SHORTEST_SECRET:
                    self._file(piece)

    def _file(self, secret: str) -> None:
        words = (word.lower() for word in _WORD.findall(secret))
        runs = (run for word in words for run in _windows(word, min(len(word), _WINDOW)))
        rarest = min(runs, key=lambda run: (len(self._by_run.get(run, ())), -len(run)), default="")
        self._by_run.setdefault(rarest, []).append(secret)

    def _candidates(self, text: str) -> set[str]:
        words = _WORD.findall(text.lower())
        runs = {run for word in words for size in range(1, _WINDOW + 1) for run in _windows(word, size)}
        return {secret for run in ("", *runs) for secret in self._by_run.get(run, ())}

    def mask(self, text: str) -> str:
        return mask(text, self._candidates(text)) if self else text

    def are_in(self, text: str) -> bool:
        """Whether the text holds a secret, even one that is escaped or in another case."""
        candidates, folded = self._candidates(text), text.lower()
        return mask(text, candidates) != text or mask(folded, map(str.lower, candidates)) != folded

    def are_revealed_by(self, text: str) -> bool:
        """Whether the text is a secret, holds one, or is a piece of one."""
        folded = text.lower()
        if folded in self._folded or self.are_in(text):
            return True
        return len(text) >= _SHORTEST_PIECE and any(map(self._is_piece, {folded, json.encode(folded).decode()[1:-1]}))

    def _is_piece(self, folded: str) -> bool:
        return self._windows.issuperset(_windows(folded, _WINDOW)) and any(folded in each for each in self._folded)


def _windows(text: str, size: int) -> Iterator[str]:
    return (text[start : start + size] for start in range(len(text) - size + 1))
