"""Functions of sets."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain, product
from math import prod
from typing import Final

from landform.language.function import CallError, Param, converted, function
from landform.language.functions.limits import check_element_count
from landform.language.functions.shapes import (
    SEQUENCES,
    is_countable,
    length_bounds,
    require_kind,
    unknown_collection,
)
from landform.values.convert import unify
from landform.values.sets import set_of
from landform.values.types import DYNAMIC, Type, list_type, set_type, tuple_type
from landform.values.value import Value, flags_around, list_of, unknown

_ANY_SET: Final = Param(set_type(DYNAMIC), untyped=True)


def _shared_type(*sets: Value) -> Type:
    # An empty `[]` has no say in the type of the elements.
    elements = [each.type.element for each in sets if each.raw != () or each.type.element is not DYNAMIC]
    shared = unify(elements) if elements else DYNAMIC
    if shared is None:
        raise CallError("the elements of all the sets must be of one type")
    return set_type(shared)


def _members(sets: Sequence[Value]) -> tuple[Type, list[tuple[Value, ...]]]:
    shared = _shared_type(*sets)
    alike = [converted(each, shared, position) for position, each in enumerate(sets)]
    if len({each.type for each in alike}) > 1:
        raise CallError("the elements of all the sets must be of one type")
    return alike[0].type.element, [each.raw for each in alike]


@function(_ANY_SET, variadic=_ANY_SET, returns=_shared_type)
def setunion(*sets: Value) -> Value:
    element, members = _members(sets)
    return set_of(element, chain(*members))


@function(_ANY_SET, variadic=_ANY_SET, returns=_shared_type, wholly_known=True)
def setintersection(*sets: Value) -> Value:
    element, (first, *others) = _members(sets)
    common = set(first).intersection(*others)
    return set_of(element, [item for item in first if item in common])


@function(_ANY_SET, _ANY_SET, returns=_shared_type, wholly_known=True)
def setsubtract(*sets: Value) -> Value:
    element, (first, second) = _members(sets)
    unwanted = set(second)
    return set_of(element, [item for item in first if item not in unwanted])


def _factor_type(factor: Value, position: int) -> Type:
    of = require_kind(factor, SEQUENCES, position)
    shared = unify(of.elements) if of.elements else of.element
    if shared is None:
        raise CallError("all the elements must be of one type", position)
    return shared


def _unknown_product(of: Type, factors: Sequence[Value]) -> Value:
    """An unknown result of `setproduct`. As in the peers, its length is bounded only if all factors are small."""
    sizes = [length_bounds(factor)[1] for factor in factors if is_countable(factor) or not factor.is_known]
    small = [size for size in sizes if size is not None and size <= 1024]
    most = prod(small)
    return unknown_collection(of, min(1, most), most) if len(small) == len(factors) and most <= 2048 else unknown(of)


@function(variadic=Param(DYNAMIC, unknown=True, marked=True), returns=DYNAMIC)
def setproduct(*factors: Value) -> Value:
    if len(factors) < 2:
        raise CallError("at least two collections are required")
    row = tuple_type(tuple([_factor_type(factor, position) for position, factor in enumerate(factors)]))
    is_set = any(factor.type.kind == "set" for factor in factors)
    marks = 0
    for factor in factors:
        marks |= factor.marks
    if not all(map(is_countable, factors)):
        return _unknown_product(set_type(row) if is_set else list_type(row), factors).marked(marks)
    check_element_count(prod(len(factor.raw) for factor in factors))
    columns = [
        [converted(item, row.elements[position], position) for item in factor.raw]
        for position, factor in enumerate(factors)
    ]
    if row.has_dynamic and all(columns):
        row = _settled_row(columns)
    if any(factor.flags for factor in factors):
        rows = [Value(row, items, flags_around(items)) for items in product(*columns)]
    else:
        rows = [Value(row, items) for items in product(*columns)]
    return (set_of(row, rows) if is_set else list_of(row, rows)).marked(marks)


def _settled_row(columns: Sequence[Sequence[Value]]) -> Type:
    """The tuple type of the product's rows, taken from the elements, for when the arguments' types do not give it."""
    for position, column in enumerate(columns):
        if len({item.type for item in column}) > 1:
            raise CallError("all the elements must be of one type", position)
    return tuple_type(tuple([column[0].type for column in columns]))
