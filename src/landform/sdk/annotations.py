"""From annotations to shapes and fields, refusing what no schema can express."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence, Set
from copy import copy
from enum import Enum, Flag
from types import NoneType, UnionType
from typing import Any, Final, Literal, Union, get_args, get_origin

from landform.sdk.checks import check_field
from landform.sdk.errors import DefinitionError
from landform.sdk.options import NO_DEFAULT, Options
from landform.sdk.shapes import PRIMITIVES, Choice, Collection, Field, Leaf, ObjectShape, Shape
from landform.values.paths import ConversionError
from landform.values.types import DYNAMIC

_COLLECTIONS: Final[Mapping[object, type]] = {
    **dict.fromkeys((list, Sequence), list),
    **dict.fromkeys((dict, Mapping), dict),
    **dict.fromkeys((set, Set), set),
    frozenset: frozenset,
}
_SUPPORTED: Final = "str, int, float, bool, Literal, Any, an Enum, an Object, or a list, set or dict[str, ...] of those"


def shape_of(annotation: Any) -> Shape:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin in (Union, UnionType):
        others = [each for each in arguments if each is not NoneType]
        if len(others) > 1:
            raise DefinitionError("a value has one type, so the only union is `T | None`; `Any` takes them all")
        shape = copy(shape_of(others[0]))
        shape.nullable = True
        return shape
    if origin is Literal and len({type(each) for each in arguments}) == 1 and type(arguments[0]) in PRIMITIVES:
        return Leaf(type(arguments[0]), arguments)
    if origin in _COLLECTIONS and arguments:
        return _collection(_COLLECTIONS[origin], arguments)
    if annotation is Any or annotation is object:
        return Leaf(object)
    if isinstance(annotation, type) and annotation in PRIMITIVES:
        return Leaf(annotation)
    if isinstance(annotation, type) and issubclass(annotation, Enum):
        return _choice(annotation)
    if isinstance(declared := getattr(annotation, "_object_shape", None), ObjectShape):
        return declared
    raise DefinitionError(f"{annotation!r} has no counterpart in the language; use {_SUPPORTED}")


def _choice(enum: type[Enum]) -> Shape:
    if issubclass(enum, Flag):
        raise DefinitionError(f"{enum.__name__} is a Flag, whose members combine; use a set of an Enum")
    types = {type(member.value) for member in enum}
    if len(types) != 1 or types.pop() not in PRIMITIVES:
        raise DefinitionError(f"{enum.__name__} needs members whose values are all str, all int, all float or all bool")
    return Choice(enum)


def _collection(python: type, arguments: tuple[Any, ...]) -> Shape:
    if python is dict and arguments[0] is not str:
        raise DefinitionError("the keys of a dict must be `str`")
    element = shape_of(arguments[-1])
    is_set = python in (set, frozenset)
    if element.type is DYNAMIC and not is_set:
        return Leaf(python)  # Its items may differ in type, which no collection of the language allows.
    if element.type.has_dynamic:
        raise DefinitionError("the items of a collection must be of one type, so they cannot hold `Any`")
    if is_set and isinstance(element, Collection) and element.python is not frozenset:
        raise DefinitionError("the items of a set must be hashable")
    return Collection(python, element)


def field_of(python_name: str, annotation: Any, options: Options) -> Field:
    try:
        field = Field(python_name, shape_of(annotation), options)
    except ConversionError as error:
        raise DefinitionError(f"the default does not fit the type: {error}") from None
    for problem in _problems(field):
        raise DefinitionError(problem)
    return field


def _problems(field: Field) -> Iterator[str]:
    options = field.options
    if not re.fullmatch(r"[a-z][a-z0-9_]*", field.name):
        yield "a name is lower-case letters, digits and underscores, and starts with a letter"
    if options.default is None and not field.shape.nullable and field.shape.type is not DYNAMIC:
        yield "the default is None, so the type must end in `| None`"
    if options.write_only and (field.nested or field.shape.type.kind == "set"):
        yield "a set or an Object cannot be write-only as a whole; mark the Object's fields instead"
    if options.write_only and (options.forces_replacement or options.default not in (NO_DEFAULT, None)):
        yield "a write-only argument is never stored, so it can neither force replacement nor have a default"
    if not options.configurable and options.validators:
        yield "only what a user can set is validated; add `optional=True`"
    if field.nested is None and _holds_objects(field.shape):
        yield "an Object may lie within one collection, not within two"
    if field.default and (found := next(check_field(field, field.default, ("default",)), None)) and found.is_error:
        yield "the " + found.detail.replace('"', "", 2).removesuffix(".")
    if options.is_block:
        yield from _block_problems(field)
    for inner in field.nested.walk() if field.nested else ():
        if inner.options.is_block and not options.is_block:
            yield f"its Object has the block `{inner.name}`, so it must be a block too"
        if inner.options.write_only and (field.shape.type.kind == "set" or options.computed or field.default):
            yield f"the write-only `{inner.name}` cannot lie within a set, a result or a default"
        if inner.options.env:
            yield f"`{inner.name}` is nested, and `env` works only on the provider's own arguments"


def _block_problems(field: Field) -> Iterator[str]:
    low, high = field.options.min_items, field.options.max_items
    if field.nested is None:
        yield "a block is an Object, or a list, set or dict of them"
    if (low or high) and field.shape.type.kind not in ("list", "set"):
        yield "only a list or set of blocks has `min_items` and `max_items`"
    if low < 0 or high < 0 or 0 < high < low:
        yield "no number of blocks lies between `min_items` and `max_items`"


def _holds_objects(shape: Shape) -> bool:
    return isinstance(shape, ObjectShape) or (isinstance(shape, Collection) and _holds_objects(shape.element))
