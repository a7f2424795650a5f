"""Functions that measure, test or search a collection, or pick one value."""

from __future__ import annotations

from landform.language.function import CallError, Param, converted, function
from landform.language.functions.graphemes import graphemes
from landform.language.functions.shapes import MAPPINGS, ORDERED, SEQUENCES, is_countable, require_kind
from landform.values.convert import unify
from landform.values.equality import equals
from landform.values.refinements import length_of
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, list_type
from landform.values.value import Refinements, Value, integer, null, unknown


@function(list_type(BOOL), returns=BOOL)
def alltrue(conditions: Value) -> bool | Value:
    for condition in conditions.raw:
        if not condition.is_known:
            return unknown(BOOL)
        if not condition.raw:
            return False
    return True


@function(list_type(BOOL), returns=BOOL)
def anytrue(conditions: Value) -> bool | Value:
    if any(condition.raw is True for condition in conditions.raw):
        return True
    return False if conditions.is_wholly_known else unknown(BOOL)


def _coalesce_type(*choices: Value) -> Type:
    shared = unify([choice.type for choice in choices]) if choices else None
    if shared is None:
        raise CallError("one or more arguments, all of one type, are required")
    return shared


@function(variadic=Param(DYNAMIC, null=True, unknown=True, untyped=True), returns=DYNAMIC)
def coalesce(*choices: Value) -> Value:
    shared = _coalesce_type(*choices)
    for position, given in enumerate(choices):
        choice = converted(given, shared, position)
        if not choice.is_known:
            return unknown(shared)
        if not choice.is_null and not (shared is STRING and choice.raw == ""):
            return choice
    raise CallError("every argument is null or an empty string")


@function(DYNAMIC, Param(DYNAMIC, null=True), returns=BOOL)
def contains(items: Value, wanted: Value) -> bool | Value:
    require_kind(items, SEQUENCES, 0)
    if not items.flags and wanted.type is STRING and not wanted.is_null:
        return wanted in items.raw
    certain = True
    for item in items.raw:
        same = equals(item, wanted)
        if same.raw is True:
            return True
        certain = certain and same.is_known
    return False if certain else unknown(BOOL)


@function(DYNAMIC, DYNAMIC, returns=NUMBER)
def index(items: Value, wanted: Value) -> Value:
    require_kind(items, ORDERED, 0)
    for position, item in enumerate(items.raw):
        same = equals(item, wanted)
        if not same.is_known:
            return unknown(NUMBER)
        if same.raw:
            return integer(position)
    raise CallError("the list does not hold this value", 1)


@function(Param(DYNAMIC, unknown=True, marked=True, untyped=True), returns=NUMBER)
def length(value: Value) -> Value:
    if value.type is DYNAMIC:
        size = unknown(NUMBER)
    elif value.type is not STRING:
        require_kind(value, ("string", *SEQUENCES, *MAPPINGS), 0)
        size = length_of(value)
    elif value.is_known:
        size = integer(len(graphemes(value.raw)))
    else:
        size = unknown(NUMBER, Refinements(lower=(len(graphemes(value.raw.prefix)), True)))
    return size.marked(value.marks)


def _too_many() -> CallError:
    return CallError("the collection must have one element or none", 0)


def _one_type(items: Value) -> Type:
    of = require_kind(items, SEQUENCES, 0)
    if len(of.elements) > 1:
        raise _too_many()
    return of.elements[0] if of.elements else of.element


@function(DYNAMIC, returns=_one_type, nullable=True)
def one(items: Value) -> Value:
    if not is_countable(items):
        return unknown(items.type.element)
    if len(items.raw) > 1:
        raise _too_many()
    return next(iter(items.raw), null(items.type.element))
