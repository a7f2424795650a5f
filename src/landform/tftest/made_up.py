"""The results that a mocked object gets: those that the test gives, and made-up ones for the rest."""

from __future__ import annotations

from collections.abc import Callable
from hashlib import sha256

from landform.plans.rules.blocks import is_concrete, items_of, with_attributes, with_items
from landform.schema import Block, Nested
from landform.values.convert import convert
from landform.values.paths import ConversionError
from landform.values.types import BOOL, NUMBER, STRING, Type
from landform.values.value import FALSE, Value, null, object_of, string, tuple_of, unknown

# From the type of an unset result, what the test gives for it, and a seed.
Maker = Callable[[Type, Value | None, str], Value]


def with_results(block: Block, value: Value, given: Value | None, seed: str, make: Maker) -> Value:
    """Sets each computed attribute that is null. Raises `ConversionError` for a given value that does not fit."""
    if not is_concrete(value):
        return value
    supplied, changed = _entries(given), {}
    for name, item in value.raw.items():
        attribute = block.attributes.get(name)
        try:
            if attribute and attribute.computed and item.is_null:
                changed[name] = make(attribute.type, supplied.get(name), f"{seed}.{name}")
            elif name in block.children:
                changed[name] = _within(block.children[name], item, supplied.get(name), f"{seed}.{name}", make)
        except ConversionError as error:
            raise error.within(name) from None
    return with_attributes(value, changed)


def _within(nested: Nested, value: Value, given: Value | None, seed: str, make: Maker) -> Value:
    """One given object serves every nested object; a given list is matched with them by position."""
    if nested.nesting in ("single", "group") or not is_concrete(value):
        return with_results(nested.block, value, given, seed, make)
    listed = items_of(given) if given is not None and type(given.raw) is tuple else None
    items = {
        # The position of a set's member changes as its values become known, so it cannot be part of the seed.
        key: with_results(
            nested.block,
            item,
            given if listed is None else listed.get(key),
            seed if nested.nesting == "set" else f"{seed}[{key}]",
            make,
        )
        for key, item in items_of(value).items()
    }
    return with_items(value, items)


def without_given(block: Block, value: Value, config: Value, given: Value | None) -> Value:
    """Nulls each result of an existing object that the test gives a value for, so that it is set anew."""
    unset = [name for name in _entries(given) if name in block.attributes and config.raw[name].is_null]
    return with_attributes(value, {name: config.raw[name] for name in unset})


def left_unknown(of: Type, given: Value | None, seed: str) -> Value:
    return unknown(of)


def made_up(of: Type, given: Value | None, seed: str) -> Value:
    """A placeholder value. It depends only on the seed, so an apply agrees with its plan."""
    if given is not None:
        return convert(_completed(of, given, seed), of)
    if of is STRING:
        return string(sha256(seed.encode()).hexdigest()[:8])
    if of.kind == "object":
        return object_of({name: made_up(each, None, f"{seed}.{name}") for name, each in of.attributes.items()})
    if of.kind == "tuple":
        return tuple_of([made_up(each, None, f"{seed}[{index}]") for index, each in enumerate(of.elements)])
    if of.is_collection:
        return Value(of, {} if of.kind == "map" else ())
    return {NUMBER: Value(NUMBER, 0), BOOL: FALSE}.get(of, null(of))


def _completed(of: Type, given: Value, seed: str) -> Value:
    """Makes up the attributes that given objects leave out."""
    raw = given.raw
    if type(raw) is dict and of.kind == "object":
        return object_of({name: made_up(each, raw.get(name), f"{seed}.{name}") for name, each in of.attributes.items()})
    if type(raw) is dict and of.kind == "map":
        return object_of({key: _completed(of.element, item, f"{seed}.{key}") for key, item in raw.items()})
    if type(raw) is tuple and of.is_collection:
        return tuple_of([_completed(of.element, item, f"{seed}[{index}]") for index, item in enumerate(raw)])
    return given


def _entries(given: Value | None) -> dict[str, Value]:
    if given is None or given.is_null:
        return {}
    if type(given.raw) is not dict:
        raise ConversionError("an object is required")
    return given.raw
