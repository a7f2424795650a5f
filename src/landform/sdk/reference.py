"""A provider's reference page, made from its classes so that it cannot drift from them."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from landform.schema import FunctionSchema
from landform.sdk.resources import Provider, Resource, overrides, type_name_of
from landform.sdk.schemas import description_of
from landform.sdk.shapes import Choice, Collection, Field, Leaf, ObjectShape
from landform.sdk.validators import Rule, choices_text
from landform.values.json_codec import to_plain


def reference(provider: type[Provider], name: str) -> str:
    """Markdown that lists every argument, result and function of the provider `landform.local/python/NAME`."""
    return "\n\n".join(filter(None, _sections(provider, name))) + "\n"


def _sections(provider: type[Provider], name: str) -> Iterator[str]:
    yield f"# Reference: the `{name}` provider"
    yield f"Its source address is `landform.local/python/{name}`."
    yield from _object_shape(provider._object_shape)
    for resource in provider._resources:
        yield f"## Resource `{type_name_of(resource, name)}`"
        yield from _object_shape(resource._object_shape)
        if not overrides(resource, "update"):
            yield (
                "A change of any argument" + (" but `timeouts`" if resource._timeouts else "") + " forces replacement."
            )
        yield _importing(resource)
        if resource._moved_from_types:
            sources = " or ".join(f"`{each}`" for each in resource._moved_from_types)
            yield f"A `moved` block can bring an object from {sources}."
    kinds = {
        "Data source": provider._data_sources,
        "Ephemeral resource": provider._ephemeral_classes,
        "Action": provider._action_classes,
    }
    for kind, members in kinds.items():
        for member in members:
            yield f"## {kind} `{type_name_of(member, name)}`"
            yield from _object_shape(member._object_shape, can_replace=False)
    for function in provider._functions:
        schema = function.schema()
        yield f"## Function `provider::{name}::{function.name}`"
        yield f"`{function.name}({_parameters(schema)})` returns `{schema.returns!r}`."
        yield schema.description


def _importing(resource: type[Resource]) -> str:
    has_id = overrides(resource, "import_id")
    if resource._identity_shape is None:
        return "It can be imported." if has_id else "It cannot be imported."
    parts = resource._identity_shape.block.attributes
    names = ", ".join(f"`{name}`" + ("" if part.required else " (optional)") for name, part in parts.items())
    return f"It can be imported by {'id, or by ' if has_id else ''}its identity: {names}."


def _object_shape(shape: ObjectShape, *, can_replace: bool = True) -> Iterator[str]:
    yield description_of(shape)
    if shape.fields:
        yield "\n".join(["| Name | Type | Use | Notes |", "|---|---|---|---|", *_rows(shape, "", False, can_replace)])


def _rows(shape: ObjectShape, prefix: str, in_result: bool, can_replace: bool) -> Iterator[str]:
    for name, field in shape.fields.items():
        is_result = in_result or not field.options.configurable
        use = "result" if is_result else _use(field)
        notes = " ".join(filter(None, _notes(field, can_replace))).replace("\n", " ")
        cells = (f"`{prefix}{name}`", _type(field), use, notes)
        yield "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"
        if field.nested:
            inner = f"{prefix}{name}{'[*]' if isinstance(field.shape, Collection) else ''}."
            yield from _rows(field.nested, inner, is_result, can_replace)


def _type(field: Field) -> str:
    if field.nested is None:
        return f"`{field.shape.type!r}`"
    noun = "block" if field.options.is_block else "object"
    return f"{field.shape.kind} of {noun}s" if isinstance(field.shape, Collection) else noun


def _use(field: Field) -> str:
    if field.default:
        return f"default `{msgspec.json.encode(to_plain(field.default)).decode()}`"
    if field.options.computed:
        return "optional, else computed"
    return "required" if field.is_required else "optional"


def _notes(field: Field, can_replace: bool) -> Iterator[str]:
    options = field.options
    yield options.description
    if isinstance(field.shape, Leaf) and field.shape.choices:
        yield f"One of {choices_text(field.shape.choices)}."
    elif isinstance(field.shape, Collection) and isinstance(item := field.shape.element, Choice):
        yield f"Each is one of {choices_text(item.choices)}."
    for rule in options.validators:
        if isinstance(rule, Rule):
            yield f"{rule.demand[:1].upper()}{rule.demand[1:]}."
    if options.env:
        yield f"Falls back on {', '.join(f'`{name}`' for name in options.env)}."
    facts = {
        f"At least {options.min_items}.": options.min_items,
        f"At most {options.max_items}.": options.max_items,
        "Sensitive.": options.sensitive,
        "Write-only.": options.write_only,
        "Forces replacement.": options.forces_replacement and can_replace,
        f"Deprecated: {options.deprecated}": options.deprecated,
    }
    yield from (text for text, holds in facts.items() if holds)


def _parameters(schema: FunctionSchema) -> str:
    variadic = [f"{schema.variadic.name}: {schema.variadic.type!r}..."] if schema.variadic else []
    return ", ".join([*(f"{each.name}: {each.type!r}" for each in schema.parameters), *variadic])
