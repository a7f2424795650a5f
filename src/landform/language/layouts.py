"""Derives from a schema what bodies.py needs: required arguments, block types, and the values of what is left out."""

from __future__ import annotations

from functools import lru_cache

from msgspec import Struct

from landform.schema import Attribute, Block, Nested
from landform.values.types import Kind, Type, collection_type, object_type
from landform.values.value import Value, list_of, object_of, tuple_of


class Layout(Struct, frozen=True):
    required: tuple[str, ...]
    nested: dict[str, Nested]  # everything that may be written as a block
    labels: dict[str, tuple[str, ...]]  # the same, and `dynamic`, with the names of their labels
    absent: dict[str, Value]  # the attributes of an empty body, in order


@lru_cache(maxsize=4096)
def layout_of(schema: Block) -> Layout:
    nested = _attributes_as_blocks(schema) | dict(schema.blocks)
    labels: dict[str, tuple[str, ...]] = {name: ("key",) * (each.nesting == "map") for name, each in nested.items()}
    absent = {name: Value(attribute.type, None) for name, attribute in schema.attributes.items()}
    absent |= {name: _no_blocks(each) for name, each in schema.blocks.items()}
    return Layout(
        required=tuple([name for name, attribute in schema.attributes.items() if attribute.required]),
        nested=nested,
        labels=labels | {"dynamic": ("type",)},
        absent={name: absent[name] for name in sorted(absent)},
    )


def accepted_type(attribute: Attribute) -> Type:
    """The type that an argument is converted to. In a nested attribute, what is not required may be left out."""
    if attribute.nested is None:
        return attribute.type
    inner, nesting = attribute.nested.block.attributes, attribute.nested.nesting
    optional = frozenset(name for name, each in inner.items() if not each.required)
    element = object_type({name: accepted_type(each) for name, each in inner.items()}, optional)
    return element if nesting == "single" or nesting == "group" else collection_type(nesting, element)


def _no_blocks(nested: Nested) -> Value:
    element = nested.block.type
    if nested.nesting == "single":
        return Value(element, None)
    if nested.nesting == "group":
        return object_of(layout_of(nested.block).absent)
    if nested.nesting == "list":
        return tuple_of(()) if element.has_dynamic else list_of(element, ())
    if nested.nesting == "map":
        return object_of({}) if element.has_dynamic else Value(nested.type, {})
    return Value(nested.type, ())


def _attributes_as_blocks(schema: Block) -> dict[str, Nested]:
    """The lists and sets of objects that may also be written as blocks, if the schema has no nested attributes."""
    if any(attribute.nested for attribute in schema.attributes.values()):
        return {}
    return {
        name: _as_blocks(attribute.type.kind, attribute.type.element)
        for name, attribute in schema.attributes.items()
        if attribute.type.kind in ("list", "set") and attribute.type.element.kind == "object"
    }


def _as_blocks(kind: Kind, element: Type) -> Nested:
    block = Block({name: Attribute(type=each, optional=True) for name, each in element.attributes.items()})
    return Nested("list" if kind == "list" else "set", block)
