"""Checks on the kind and length of a collection, shared by the other modules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from landform.language.function import CallError, Param
from landform.values.refinements import has_known_length, refined
from landform.values.types import DYNAMIC, STRING, Type, list_type
from landform.values.value import Refinements, Value, list_of, string

ORDERED: Final = ("list", "tuple")
SEQUENCES: Final = ("list", "tuple", "set")
MAPPINGS: Final = ("map", "object")

ANY_LIST: Final = list_type(DYNAMIC)
STRINGS: Final = list_type(STRING)
# A collection whose elements keep their own marks in the result.
MARKED: Final = Param(DYNAMIC, marked=True)


def require_kind(value: Value, kinds: tuple[str, ...], position: int) -> Type:
    if value.type.kind not in kinds:
        raise CallError(f"a {' or '.join(kinds)} is required, and this is of type {value.type.kind}", position)
    return value.type


def unknown_collection(of: Type, fewest: int, most: int | None) -> Value:
    return refined(of, Refinements(not_null=True, min_length=fewest, max_length=most))


def length_bounds(collection: Value) -> tuple[int, int | None]:
    """The fewest and the most elements that the collection can turn out to have."""
    if collection.type.kind == "tuple":
        return len(collection.type.elements), len(collection.type.elements)
    if not collection.is_known:
        return collection.raw.min_length, collection.raw.max_length
    size = len(collection.raw)
    return (size if has_known_length(collection) else 1), size


def is_countable(collection: Value) -> bool:
    return collection.is_known and has_known_length(collection)


def string_list(texts: Iterable[str]) -> Value:
    return list_of(STRING, map(string, texts))


def texts_of(strings: Value, position: int) -> list[str]:
    """The Python strings in a wholly known list of strings."""
    texts = [item.raw for item in strings.raw]
    if None in texts:
        raise CallError(f"element {texts.index(None)} is null, and must be a string", position)
    return texts
