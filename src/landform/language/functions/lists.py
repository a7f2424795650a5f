"""Functions that make lists and tuples."""

from __future__ import annotations

from collections.abc import Sequence

from landform.language.function import WHOLE, CallError, Param, converted, function, whole_number
from landform.language.functions.shapes import (
    ANY_LIST,
    MARKED,
    ORDERED,
    SEQUENCES,
    STRINGS,
    is_countable,
    length_bounds,
    require_kind,
    string_list,
    texts_of,
    unknown_collection,
)
from landform.values.convert import collection_of, unify
from landform.values.types import DYNAMIC, NUMBER, STRING, Type, list_type, tuple_type
from landform.values.value import DYNAMIC_UNKNOWN, Value, list_of, tuple_of, unknown


def _like(original: Value, items: Sequence[Value]) -> Value:
    """Makes a tuple of `items` if `original` is a tuple, and otherwise a list. It gets the original's marks."""
    result = tuple_of(items) if original.type.kind == "tuple" else list_of(original.type.element, items)
    return result.marked(original.marks)


@function(Param(ANY_LIST, marked=True), Param(NUMBER, marked=True), returns=lambda items, _: list_type(items.type))
def chunklist(items: Value, size: Value) -> Value:
    step = whole_number(size.raw, 1)
    if step < 0:
        raise CallError("the size must not be negative", 1)
    step = step or len(items.raw) or 1
    chunks = [list_of(items.type.element, items.raw[at : at + step]) for at in range(0, len(items.raw), step)]
    return list_of(items.type, chunks).marked(items.marks | size.marks)


def _coalescelist_type(*lists: Value) -> Type:
    if not lists:
        raise CallError("at least one list is required")
    for position, each in enumerate(lists):
        if not each.is_known:
            return DYNAMIC
        require_kind(each, ORDERED, position)
    return lists[0].type if len({each.type for each in lists}) == 1 else DYNAMIC


@function(variadic=Param(DYNAMIC, null=True, unknown=True, untyped=True), returns=_coalescelist_type)
def coalescelist(*lists: Value) -> Value:
    for each in lists:
        if not each.is_known:
            return DYNAMIC_UNKNOWN
        if each.raw:
            return each
    raise CallError("every argument is null or empty")


@function(STRINGS, returns=STRINGS, wholly_known=True)
def compact(texts: Value) -> Value:
    return list_of(STRING, [text for text in texts.raw if text.raw])


def _shared_list_type(sequences: Sequence[Value]) -> Type | None:
    all_lists = all(each.type.kind == "list" for each in sequences)
    return unify([each.type for each in sequences]) if all_lists else None


def _concat_type(*sequences: Value) -> Type:
    if not sequences:
        raise CallError("at least one list is required")
    if shared := _shared_list_type(sequences):
        return shared
    types: list[Type] = []
    for position, each in enumerate(sequences):
        of = require_kind(each, ORDERED, position)
        if of.kind == "list" and not each.is_known:
            return DYNAMIC
        types += of.elements if of.kind == "tuple" else [of.element] * len(each.raw)
    return tuple_type(tuple(types))


@function(variadic=MARKED, returns=_concat_type)
def concat(*sequences: Value) -> Value:
    shared = _shared_list_type(sequences)
    items: list[Value] = []
    marks = 0
    for position, each in enumerate(sequences):
        items += (converted(each, shared, position) if shared else each).raw
        marks |= each.marks
    return (collection_of("list", items, empty=shared.element) if shared else tuple_of(items)).marked(marks)


@function(ANY_LIST, returns=lambda items: items.type, wholly_known=True)
def distinct(items: Value) -> Value:
    return list_of(items.type.element, dict.fromkeys(items.raw))


def _element_type(items: Value, index: Value) -> Type:
    of = require_kind(items, ORDERED, 0)
    if of.kind == "list" or not index.is_known:
        return of.element
    return of.elements[_wrapped(whole_number(index.raw, 1), len(of.elements))]


def _wrapped(index: int, size: int) -> int:
    if not size:
        raise CallError("the list is empty", 0)
    return index % size


@function(MARKED, WHOLE, returns=_element_type, nullable=True)
def element(items: Value, index: int) -> Value:
    found: Value = items.raw[_wrapped(index, len(items.raw))]
    return found.marked(items.marks)


def _flatten_type(items: Value) -> Type:
    if items.is_wholly_known:
        require_kind(items, SEQUENCES, 0)
    return DYNAMIC


@function(MARKED, returns=_flatten_type)
def flatten(items: Value) -> Value:
    require_kind(items, SEQUENCES, 0)
    leaves: list[Value] = []
    pending = [items]
    marks = 0
    certain = True
    while pending:
        item = pending.pop()
        if item.type.kind not in SEQUENCES or item.raw is None:
            certain = certain and item != DYNAMIC_UNKNOWN
            leaves.append(item)
            continue
        marks |= item.marks
        if not item.flags or is_countable(item):
            pending += reversed(item.raw)
        else:
            certain = False
    return (tuple_of(leaves) if certain else DYNAMIC_UNKNOWN).marked(marks)


def _key_type(keys: Value, wanted: Value) -> Type:
    shared = unify([keys.type, wanted.type])
    if shared is None:
        raise CallError("the keys and the searched values must be of one type", 2)
    return shared


def _matchkeys_type(items: Value, keys: Value, wanted: Value) -> Type:
    _key_type(keys, wanted)
    return items.type


@function(ANY_LIST, ANY_LIST, ANY_LIST, returns=_matchkeys_type)
def matchkeys(items: Value, keys: Value, wanted: Value) -> Value:
    if len(items.raw) != len(keys.raw):
        raise CallError(f"there are {len(items.raw)} values and {len(keys.raw)} keys")
    if not wanted.raw:
        return list_of(items.type.element, ())
    # With an unknown among the searched values, the peers guess "no match", which could plan a destruction.
    if not (items.is_wholly_known and keys.is_wholly_known and wanted.is_wholly_known):
        return unknown(items.type)
    shared = _key_type(keys, wanted)
    searched = set(converted(wanted, shared, 2).raw)
    pairs = zip(items.raw, converted(keys, shared, 1).raw, strict=True)
    return list_of(items.type.element, [item for item, key in pairs if key in searched])


def _reverse_type(items: Value) -> Type:
    of = require_kind(items, SEQUENCES, 0)
    return tuple_type(of.elements[::-1]) if of.kind == "tuple" else list_type(of.element)


@function(MARKED, returns=_reverse_type)
def reverse(items: Value) -> Value:
    return _like(items, items.raw[::-1])


def _slice_type(items: Value, start: Value, end: Value) -> Type:
    of = require_kind(items, ORDERED, 0)
    size = len(of.elements) if of.kind == "tuple" else len(items.raw) if items.is_known else None
    for position, index in enumerate((start, end), 1):
        if index.is_known and (whole_number(index.raw, position) < 0 or (size is not None and index.raw > size)):
            raise CallError("the index must be between zero and the length of the list", position)
    if not (start.is_known and end.is_known):
        return of if of.kind == "list" else DYNAMIC
    if start.raw > end.raw:
        raise CallError("the start must not be after the end", 1)
    return of if of.kind == "list" else tuple_type(of.elements[start.raw : end.raw])


@function(MARKED, WHOLE, WHOLE, returns=_slice_type)
def slice_(items: Value, start: int, end: int) -> Value:
    return _like(items, items.raw[start:end])


@function(Param(STRINGS, unknown=True), returns=STRINGS)
def sort(texts: Value) -> Value:
    if not texts.is_wholly_known:
        return unknown_collection(STRINGS, *length_bounds(texts))
    return string_list(sorted(texts_of(texts, 0)))
