"""Functions of maps and objects."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence

from landform.language.function import ANYTHING, CallError, Param, converted, function
from landform.language.functions.shapes import MAPPINGS, MARKED, ORDERED, STRINGS, require_kind, string_list, texts_of
from landform.values.marks import strip_marks
from landform.values.misreading import why_absent
from landform.values.types import DYNAMIC, STRING, Type, list_type, map_type, object_type, tuple_type
from landform.values.value import MARKS, UNKNOWN, Value, map_of, object_of, string, tuple_of, unknown


def _keys_type(mapping: Value) -> Type:
    of = require_kind(mapping, MAPPINGS, 0)
    return STRINGS if of.kind == "map" else tuple_type((STRING,) * len(of.attributes))


@function(Param(DYNAMIC, unknown=True, marked=True), returns=_keys_type)
def keys(mapping: Value) -> Value:
    if mapping.type.kind == "object":
        return tuple_of(map(string, mapping.type.attributes)).marked(mapping.marks)
    return (string_list(mapping.raw) if mapping.is_known else unknown(STRINGS)).marked(mapping.marks)


def _values_type(mapping: Value) -> Type:
    of = require_kind(mapping, MAPPINGS, 0)
    return list_type(of.element) if of.kind == "map" else tuple_type(tuple(of.attributes.values()))


@function(MARKED, returns=_values_type)
def values(mapping: Value) -> Value:
    return Value(_values_type(mapping), tuple(mapping.raw.values()), mapping.flags)


def _lookup_type(mapping: Value, key: Value, *default: Value) -> Type:
    if len(default) > 1:
        raise CallError("it takes two or three arguments")
    of = require_kind(mapping, MAPPINGS, 0)
    if of.kind == "map":
        if default:
            converted(default[0], of.element, 2)
        return of.element
    if not key.is_known:
        return DYNAMIC
    if key.raw in of.attributes:
        return of.attributes[key.raw]
    if not default:
        raise _missing(key, of.attributes)
    return default[0].type


def _missing(key: Value, keys: Collection[str]) -> CallError:
    if cause := why_absent([key.raw], keys):
        return CallError(f"there is no such key; {cause}", 1)
    return CallError("no default is given, and there is no such key", 1, quoting=f'"{key.raw}"')


@function(
    Param(DYNAMIC, unknown=True, marked=True),
    Param(STRING, unknown=True, marked=True),
    variadic=ANYTHING,
    returns=_lookup_type,
    nullable=True,
)
def lookup(mapping: Value, key: Value, *default: Value) -> Value:
    marks = mapping.marks | key.marks
    if (mapping.flags | key.flags) & UNKNOWN:
        return unknown(_lookup_type(mapping, key, *default)).marked(marks)
    found: Value | None = mapping.raw.get(key.raw)
    if found is None:
        if not default:
            raise _missing(key, mapping.raw)
        found = converted(default[0], mapping.type.element, 2) if mapping.type.kind == "map" else default[0]
    return found.marked(marks)


def _merge_type(*mappings: Value) -> Type:
    """The result type of `merge`: the arguments' type if they all have the same, and otherwise DYNAMIC."""
    shared = mappings[0].type if mappings else DYNAMIC
    for position, mapping in enumerate(mappings):
        if mapping.type is DYNAMIC:
            return DYNAMIC
        if type(mapping.raw) is not dict:
            require_kind(mapping, MAPPINGS, position)
        if mapping.type is not shared:
            shared = DYNAMIC
    return shared


def _unknown_merge_type(mappings: Sequence[Value]) -> Type:
    attributes: dict[str, Type] = {}
    for mapping in mappings:
        if mapping.type is DYNAMIC or (mapping.type.kind == "map" and not mapping.is_known):
            return DYNAMIC
        if not mapping.is_null:
            is_map = mapping.type.kind == "map"
            attributes |= dict.fromkeys(mapping.raw, mapping.type.element) if is_map else mapping.type.attributes
    return object_type(attributes)


@function(variadic=ANYTHING, returns=DYNAMIC)
def merge(*mappings: Value) -> Value:
    shared = _merge_type(*mappings)
    merged: dict[str, Value] = {}
    marks = 0
    for position, mapping in enumerate(mappings):
        if type(mapping.raw) is dict:
            merged |= mapping.raw
            marks |= mapping.flags & MARKS
        elif not mapping.is_known:
            return unknown(_unknown_merge_type(mappings) if shared is DYNAMIC else shared)
        elif mapping.raw not in (None, ()):  # after an untyped null, the peers let an empty list pass
            require_kind(mapping, MAPPINGS, position)
    return (map_of(shared.element, merged) if shared.kind == "map" else object_of(merged)).marked(marks)


@function(map_type(STRINGS), returns=map_type(STRINGS), wholly_known=True)
def transpose(lists: Value) -> Value:
    keys_by_text = defaultdict(list)
    for key, texts in lists.raw.items():
        if texts.is_null:
            raise CallError("a list in the map is null", 0, quoting=f'"{key}"')
        for text in texts_of(texts, 0):
            keys_by_text[text].append(key)
    return map_of(STRINGS, {text: string_list(found) for text, found in keys_by_text.items()})


def _pair(names: Value, count: int) -> list[str]:
    if len(names.raw) != count:
        raise CallError(f"there are {len(names.raw)} keys and {count} values")
    return texts_of(strip_marks(names), 0)


def _zipmap_type(names: Value, items: Value) -> Type:
    of = require_kind(items, ORDERED, 1)
    if of.kind == "list":
        return map_type(of.element)
    if not names.is_wholly_known:
        return DYNAMIC
    return object_type(dict(zip(_pair(names, len(of.elements)), of.elements, strict=True)))


@function(Param(STRINGS, marked=True), MARKED, returns=_zipmap_type)
def zipmap(names: Value, items: Value) -> Value:
    if not names.is_wholly_known:
        return unknown(_zipmap_type(names, items)).marked(names.marks | items.marks)
    pairs = dict(zip(_pair(names, len(items.raw)), items.raw, strict=True))
    result = map_of(items.type.element, pairs) if items.type.kind == "list" else object_of(pairs)
    return result.marked(names.deep_marks | items.marks)
