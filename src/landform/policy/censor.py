"""Keeps secrets out of what a rule says."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Final

from landform.masking import MASK
from landform.plans.known_secrets import KnownSecrets
from landform.plans.model import Action
from landform.policy.watching import Watch
from landform.values.marks import marked_text, recognisable_text
from landform.values.value import Value, children

_WORD: Final = re.compile(r"\w+")


class Censor:
    """Masks each secret that the rule was given.

    A rule that has read one may also have cut, hashed or measured it. So its messages keep only the words that are
    public anyway: those of its own source, of the addresses, and of the values that are not secret.
    """

    def __init__(self, watch: Watch, source_words: frozenset[str], addresses: Iterable[str]) -> None:
        self._watch, self._source_words, self._addresses = watch, source_words, addresses

    def __call__(self, message: str) -> str:
        message = self._known.mask(message)
        if not self._watch.has_read_secret:
            return message
        message = re.sub(r"\S+", lambda token: token[0] if self._is_public(token[0]) else MASK, message)
        return re.sub(rf"{re.escape(MASK)}(\s*{re.escape(MASK)})+", MASK, message)

    def _is_public(self, token: str) -> bool:
        return all(
            word not in self._secrets and (word in self._source_words or word in self._public_words)
            for word in words_of(token) or [token]
        )

    @cached_property
    def _secrets(self) -> set[str]:
        """A bool has no text to be found by."""
        return {"True", "False", *(text for value in self._watch.values for text in marked_text(value, keys=False))}

    @cached_property
    def _known(self) -> KnownSecrets:
        known = KnownSecrets()
        for text in self._secrets - {"True", "False"}:
            known.add(text)
        return known

    @cached_property
    def _public_words(self) -> frozenset[str]:
        texts = [text for value in self._watch.values for text in _public_text(value)]
        return words_of(" ".join([MASK, *(each.value for each in Action), *self._addresses, *texts])) | {*"-:;,.=<>/&"}


def words_of(text: str) -> frozenset[str]:
    return frozenset(_WORD.findall(text))


def _public_text(value: Value) -> Iterator[str]:
    if value.marks or not value.is_known or value.is_null:
        return
    if value.type.is_primitive:
        yield recognisable_text(value)
        return
    yield from value.raw if type(value.raw) is dict else ()
    for child in children(value):
        yield from _public_text(child)
