"""Writes the resource block that describes an imported object."""

from __future__ import annotations

from collections.abc import Iterator

from landform.addresses import Resource, quote
from landform.addresses.parse import is_identifier
from landform.plans.rules.blocks import items_of
from landform.schema import Attribute, Block, Nested
from landform.syntax.formatter import format_source
from landform.values.numbers import number_text
from landform.values.types import BOOL, NUMBER, STRING
from landform.values.value import Value


def block_text(resource: Resource, provider: tuple[str, str | None] | None, schema: Block, value: Value) -> str:
    lines = [f"resource {quote(resource.type)} {quote(resource.name)} {{"]
    if provider:
        lines.append(f"provider = {'.'.join(filter(None, provider))}")
    # Old SDKs declare `id` as optional, though no configuration may set it.
    attributes = {name: each for name, each in schema.attributes.items() if not (name == "id" and each.computed)}
    lines += [*_body(Block(attributes, schema.blocks), value), "}", ""]
    return format_source("generated.tf", "\n".join(lines).encode()).decode()


def _body(schema: Block, value: Value) -> Iterator[str]:
    for name, attribute in sorted(schema.attributes.items()):
        if attribute.required or attribute.optional:
            yield f"{name} = {_argument(attribute, value.raw[name])}"
    for name, nested in sorted(schema.blocks.items()):
        for key, item in _members(nested, value.raw[name]).items():
            yield f"{name} {quote(str(key))} {{" if nested.nesting == "map" else f"{name} {{"
            yield from _body(nested.block, item)
            yield "}"


def _members(nested: Nested, value: Value) -> dict[object, Value]:
    if value.is_null:
        return {}
    return {None: value} if nested.nesting in ("single", "group") else items_of(value)


def _argument(attribute: Attribute, value: Value) -> str:
    if value.marks or attribute.write_only:
        return "null # sensitive"
    nested = attribute.nested
    if nested is None or value.is_null:
        return "null # sensitive" if value.deep_marks else _literal(value)
    objects = {key: "\n".join(["{", *_body(nested.block, item), "}"]) for key, item in _members(nested, value).items()}
    if nested.nesting in ("single", "group"):
        return objects[None]
    return (
        _entries(objects)
        if nested.nesting == "map"
        else "[\n" + "".join(f"{each},\n" for each in objects.values()) + "]"
    )


def _literal(value: Value) -> str:
    if value.is_null:
        return "null"
    if value.type is STRING:
        return quote(value.raw)
    if value.type is NUMBER:
        return number_text(value)
    if value.type is BOOL:
        return "true" if value.raw else "false"
    if isinstance(value.raw, dict):
        return _entries({key: _literal(item) for key, item in value.raw.items()})
    return f"[{', '.join(map(_literal, value.raw))}]"


def _entries(items: dict[object, str]) -> str:
    keys = {key: key if is_identifier(str(key)) and key != "for" else quote(str(key)) for key in items}
    return "{\n" + "".join(f"{keys[key]} = {text}\n" for key, text in items.items()) + "}" if items else "{}"
