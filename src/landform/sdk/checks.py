"""Checks a configuration against what annotations and validators demand beyond the language's types."""

from __future__ import annotations

from collections.abc import Iterator

from landform.diagnostics import Diagnostic, Severity
from landform.sdk.shapes import Collection, Field, Leaf, ObjectShape, Shape
from landform.sdk.validators import choices_text, first_unmet
from landform.values.python import to_python
from landform.values.value import Value

Place = tuple[str | int, ...]


def check_config(shape: ObjectShape, config: Value, place: Place = ()) -> Iterator[Diagnostic]:
    """Runs the checks. No message shows a value, because only the engine knows which ones are sensitive."""
    for name, field in shape.fields.items():
        yield from check_field(field, config.raw[name], (*place, name))


def check_field(field: Field, value: Value, place: Place) -> Iterator[Diagnostic]:
    if not value.is_known:
        return
    if value.is_null:
        if field.is_required and not field.options.env:
            yield _error("Missing required argument", place, "is required")
        return
    if field.options.deprecated and value.raw not in ((), {}):
        yield Diagnostic(Severity.WARNING, "Deprecated argument", field.options.deprecated, attribute=place)
    found = [_error("Invalid attribute value", *each) for each in misfits(field.shape, value, place, deep=False)]
    if field.nested:
        for at, item in _items(field.shape, value, place):
            found += check_config(field.nested, item, at) if item.is_known and not item.is_null else ()
    yield from found
    # A validator may count on the annotation, and is asked again once everything is known.
    is_ready = field.options.validators and value.is_wholly_known and not any(each.is_error for each in found)
    if is_ready and (demand := first_unmet(field.options.validators, field.shape.decode(value))):
        yield _error("Invalid attribute value", place, demand)


def misfits(shape: Shape, value: Value, place: Place, *, deep: bool = True) -> Iterator[tuple[Place, str]]:
    """The paths that have the right type but break the annotation, as 1.5 does `int`, each with the reason."""
    if value.is_null or not value.is_known:
        return
    if isinstance(shape, Leaf):
        if demand := _leaf_misfit(shape, value):
            yield place, demand
    elif isinstance(shape, Collection):
        for at, item in _items(shape, value, place):
            if item.is_null and not shape.element.nullable:
                yield place, "must not hold a null"
            yield from misfits(shape.element, item, at, deep=deep)
    elif isinstance(shape, ObjectShape) and deep:
        for name, field in shape.fields.items():
            yield from misfits(field.shape, value.raw[name], (*place, name))


def _leaf_misfit(leaf: Leaf, value: Value) -> str | None:
    if leaf.python is int and not isinstance(value.raw, int):
        return "must be a whole number"
    if leaf.python is dict and not isinstance(value.raw, dict):
        return "must be a map or an object"
    if leaf.python is list and not isinstance(value.raw, tuple):
        return "must be a list"
    if leaf.choices and to_python(value) not in leaf.choices:
        return f"must be one of {choices_text(leaf.choices)}"
    return None


def _items(shape: Shape, value: Value, place: Place) -> list[tuple[Place, Value]]:
    if not isinstance(shape, Collection):
        return [(place, value)]
    if shape.kind == "list":
        return [((*place, index), item) for index, item in enumerate(value.raw)]
    # A set's item has no name, and a map's key may be a secret.
    return [(place, item) for item in (value.raw.values() if shape.kind == "map" else value.raw)]


def _error(summary: str, place: Place, demand: str) -> Diagnostic:
    name = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in place).removeprefix(".")
    joint = " " if demand.startswith(("must ", "is ")) else ": "
    return Diagnostic(Severity.ERROR, summary, f'"{name}"{joint}{demand.removesuffix(".")}.', attribute=place)
