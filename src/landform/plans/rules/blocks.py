"""Rebuilding an object along its schema."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from landform.schema import Attribute, Block, Nested
from landform.values.sets import set_of
from landform.values.types import sorted_object_type
from landform.values.value import (
    MARKS,
    SENSITIVE,
    UNKNOWN,
    Value,
    flags_around,
    list_of,
    map_of,
    null,
    object_of,
    tuple_of,
    unknown,
)


def is_concrete(value: Value) -> bool:
    """Whether there is anything inside to look at."""
    return value.raw is not None and not value.flags & UNKNOWN


def with_attributes(value: Value, changed: Mapping[str, Value]) -> Value:
    raw, of = value.raw | changed, value.type
    for name, item in changed.items():
        if item.type is not of.attributes[name]:
            of = sorted_object_type(tuple(raw), tuple([each.type for each in raw.values()]))
            break
    return Value(of, raw, flags_around(raw.values()) | value.flags & MARKS)


def with_items(container: Value, items: Mapping[object, Value]) -> Value:
    """A container of the same kind around other items, which are keyed by position or by name."""
    kind = container.type.kind
    element = next(iter(items.values())).type if items else container.type.element
    uniform = all(item.type is element for item in items.values())
    if kind == "set":
        rebuilt = set_of(element if uniform else container.type.element, items.values())
    elif kind in ("list", "tuple"):
        rebuilt = list_of(element, items.values()) if kind == "list" and uniform else tuple_of(items.values())
    else:
        named = {str(name): item for name, item in items.items()}
        rebuilt = map_of(element, named) if kind == "map" and uniform else object_of(named)
    return rebuilt.marked(container.marks)


def items_of(container: Value) -> dict[object, Value]:
    """A copy, keyed by position or by name."""
    raw = container.raw
    return dict(raw if isinstance(raw, dict) else enumerate(raw))


def map_nested(nested: Nested, value: Value, change: Callable[[Block, Value], Value]) -> Value:
    """Applies `change` to each object that a nested block or attribute holds."""
    if not is_concrete(value):
        return value
    if nested.nesting in ("single", "group"):
        return change(nested.block, value)
    items = {key: change(nested.block, item) for key, item in items_of(value).items()}
    return with_items(value, items)


def _map_attributes(
    block: Block,
    value: Value,
    change: Callable[[Attribute, Value], Value | None],
    descend: Callable[[Nested], bool] = lambda nested: True,
) -> Value:
    """Replaces each attribute, at any depth, for which `change` gives a value."""
    if not is_concrete(value):
        return value
    changed = {}
    for name, attribute in block.attributes.items():
        if (replacement := change(attribute, value.raw[name])) is not None:
            changed[name] = replacement
    for name, nested in block.children.items():
        if name not in changed and descend(nested):
            changed[name] = map_nested(
                nested, value.raw[name], lambda inner, item: _map_attributes(inner, item, change, descend)
            )
    return with_attributes(value, changed) if changed else value


def mark_sensitive(block: Block, value: Value) -> Value:
    """Adds the marks that the schema asks for."""
    if not block.has_sensitive:
        return value
    return _map_attributes(
        block,
        value,
        lambda attribute, item: item.marked(SENSITIVE) if attribute.sensitive else None,
        lambda nested: nested.block.has_sensitive,
    )


def without_write_only(block: Block, value: Value) -> Value:
    if not block.has_write_only:
        return value
    return _map_attributes(
        block,
        value,
        lambda attribute, item: null(item.type) if attribute.write_only else None,
        lambda nested: nested.block.has_write_only,
    )


def without_read_only(block: Block, value: Value) -> Value:
    """Nulls what no configuration could have set."""
    return _map_attributes(
        block, value, lambda attribute, item: null(item.type) if attribute.computed and not attribute.optional else None
    )


def with_computed_unknown(block: Block, config: Value) -> Value:
    """What is known of a data source that is not read yet. Members of a set stay as they are, as in the peers."""
    return _map_attributes(
        block,
        config,
        lambda attribute, item: unknown(attribute.type) if attribute.computed and item.is_null else None,
        lambda nested: nested.nesting != "set",
    )


def empty_object(block: Block) -> Value:
    attributes = {name: null(attribute.type) for name, attribute in block.attributes.items()}
    return object_of(attributes | {name: _no_blocks(nested) for name, nested in block.blocks.items()})


def _no_blocks(nested: Nested) -> Value:
    if nested.nesting == "single":
        return null(nested.block.type)
    if nested.nesting == "group":
        return empty_object(nested.block)
    return Value(nested.type, {} if nested.nesting == "map" else ())


def with_empty_blocks(block: Block, value: Value) -> Value:
    """Old SDKs answer null for a collection of no blocks, which a configuration can never equal."""
    if not block.blocks or not is_concrete(value):
        return value
    changed = {}
    for name, nested in block.blocks.items():
        item = value.raw[name]
        if item.is_null and not nested.block.type.has_dynamic:
            changed[name] = _no_blocks(nested)
        elif nested.block.blocks:
            changed[name] = map_nested(nested, item, with_empty_blocks)
    return with_attributes(value, changed)
