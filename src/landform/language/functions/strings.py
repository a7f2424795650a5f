"""Functions of text."""

from __future__ import annotations

from itertools import pairwise
from typing import Final

from landform.language.function import WHOLE, CallError, Param, function
from landform.language.functions.graphemes import graphemes
from landform.language.functions.limits import check_text_size
from landform.language.functions.shapes import STRINGS, string_list, texts_of
from landform.values.types import BOOL, STRING
from landform.values.value import Value, unknown

# Unicode's White_Space. `str.strip()` would also take the separators U+001C to U+001F.
_SPACES: Final = "\t\n\v\f\r \x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))


def _title_letter(letter: str) -> str:
    """A letter in title case. As in the peers, one that would become several, such as "ß", is left as it is."""
    titled = letter.title()
    return titled if len(titled) == 1 else letter


def _upper_letter(letter: str) -> str:
    capital = letter.upper()
    return capital if len(capital) == 1 else _title_letter(letter)


@function(STRING, returns=STRING)
def upper(text: str) -> str:
    return text.upper() if text.isascii() else "".join(map(_upper_letter, text))


@function(STRING, returns=STRING)
def lower(text: str) -> str:
    return text.lower() if text.isascii() else "".join(letter.lower()[0] for letter in text)


def _ends_word(character: str) -> bool:
    return not (character.isalnum() or character == "_") if character.isascii() else character in _SPACES


@function(STRING, returns=STRING)
def title(text: str) -> str:
    return "".join(_title_letter(this) if _ends_word(before) else this for before, this in pairwise(" " + text))


@function(STRING, returns=STRING)
def chomp(text: str) -> str:
    return text.rstrip("\r\n")


@function(STRING, STRING, returns=STRING)
def trim(text: str, characters: str) -> str:
    return text.strip(characters)


@function(STRING, returns=STRING)
def trimspace(text: str) -> str:
    return text.strip(_SPACES)


@function(STRING, STRING, returns=STRING)
def trimprefix(text: str, prefix: str) -> str:
    return text.removeprefix(prefix)


@function(STRING, STRING, returns=STRING)
def trimsuffix(text: str, suffix: str) -> str:
    return text.removesuffix(suffix)


@function(Param(STRING, unknown=True), STRING, returns=BOOL)
def startswith(text: Value, prefix: str) -> bool | Value:
    if text.is_known:
        return bool(text.raw.startswith(prefix))
    certain = text.raw.prefix
    if certain.startswith(prefix):
        return True
    return False if len(certain.encode()) >= len(prefix.encode()) else unknown(BOOL)


@function(STRING, STRING, returns=BOOL)
def endswith(text: str, suffix: str) -> bool:
    return text.endswith(suffix)


@function(STRING, STRING, returns=BOOL, nullable=True)
def strcontains(text: str, part: str) -> bool:
    return part in text


@function(STRING, returns=STRING)
def strrev(text: str) -> str:
    return "".join(reversed(graphemes(text)))


@function(STRING, WHOLE, WHOLE, returns=STRING)
def substr(text: str, offset: int, length: int) -> str:
    rest = graphemes(text)[offset:]
    # In the peers, a length of zero after a negative offset means all the rest.
    return "".join(rest if length < 0 or (length == 0 and offset < 0) else rest[:length])


@function(WHOLE, STRING, returns=STRING)
def indent(spaces: int, text: str) -> str:
    if spaces < 0:
        raise CallError("the number of spaces must not be negative", 0)
    check_text_size(spaces * max(1, text.count("\n")))
    return text.replace("\n", "\n" + " " * spaces)


@function(STRING, STRING, returns=STRINGS)
def split(separator: str, text: str) -> Value:
    return string_list(text.split(separator) if separator else text)


@function(STRING, variadic=STRINGS, returns=STRING, wholly_known=True)
def join(separator: str, *lists: Value) -> str:
    if not lists:
        raise CallError("at least one list is required")
    return separator.join([text for position, each in enumerate(lists, 1) for text in texts_of(each, position)])
