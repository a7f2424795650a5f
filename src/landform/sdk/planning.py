"""The pure rules by which the SDK plans: defaults, unknown results, and what forces replacement."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

from landform.sdk.pairing import is_present, means_the_same, merge_fields, merge_objects
from landform.sdk.shapes import Collection, Field, ObjectShape
from landform.values.marks import unknown_as_null
from landform.values.paths import Path, Step
from landform.values.value import Value, integer, null, string, unknown


def propose(shape: ObjectShape, config: Value, prior: Value | None, *, updating: bool = False) -> Value:
    """The object that the configuration asks for. An update may change each result that is not stable."""

    def propose_field(field: Field, value: Value, old: Value | None) -> Value:
        if field.options.write_only:
            return null(field.shape.type)
        if value.is_null and field.options.computed:
            keeps = old is not None and (not updating or (field.is_stable and not old.is_null))
            return old if old and keeps else unknown(field.shape.type)
        if value.is_null and field.default:
            value = field.default
        value = merge_objects(field, value, old, propose_object)
        return old if old and means_the_same(field, value, old) else value

    def propose_object(shape: ObjectShape, value: Value, old: Value | None) -> Value:
        return merge_fields(shape, value, old, propose_field)

    return propose_object(shape, config, prior)


def with_defaults(shape: ObjectShape, config: Value, _: Value | None = None) -> Value:
    def fill(field: Field, value: Value, _: Value | None) -> Value:
        return merge_objects(field, field.default if value.is_null and field.default else value, None, with_defaults)

    return merge_fields(shape, config, None, fill)


def with_write_only(shape: ObjectShape, planned: Value, config: Value | None) -> Value:
    """The planned value with its write-only arguments, which only the configuration holds."""

    def restore(field: Field, value: Value, given: Value | None) -> Value:
        return given if given and field.options.write_only else merge_objects(field, value, given, with_write_only)

    return merge_fields(shape, planned, config, restore)


def without_unknowns(shape: ObjectShape, planned: Value, prior: Value | None) -> Value:
    """What `create` and `update` start from: a result that they do not set stays as it was, or null."""

    def fill(field: Field, value: Value, old: Value | None) -> Value:
        if not value.is_known and old:
            return old
        return value if value.is_wholly_known else unknown_as_null(merge_objects(field, value, old, without_unknowns))

    return merge_fields(shape, planned, prior, fill)


def replacing_paths(
    shape: ObjectShape, planned: Value, prior: Value, path: Path = (), always: frozenset[str] = frozenset()
) -> Iterator[Path]:
    """Either object may be null, for a nested one that comes or goes. `always` names more fields that force it."""
    for name, field in shape.fields.items():
        new, old = (each.raw[name] if is_present(each) else null(field.shape.type) for each in (planned, prior))
        if means_the_same(field, new, old):
            continue
        if field.options.forces_replacement or name in always:
            if not (old.is_null and _is_vacant(field, new)) and not (new.is_null and _is_vacant(field, old)):
                yield (*path, name)
        elif field.nested and any(inner.options.forces_replacement for inner in field.nested.walk()):
            yield from _nested_replacing_paths(field, field.nested, new, old, (*path, name))


def _is_vacant(field: Field, value: Value) -> bool:
    """Going from no collection to an empty one, as after an import, is no reason to destroy anything."""
    return isinstance(field.shape, Collection) and value.raw in ((), {})


def _nested_replacing_paths(field: Field, shape: ObjectShape, new: Value, old: Value, path: Path) -> Iterator[Path]:
    if not new.is_known or (
        field.shape.type.kind == "set" and _forcing_parts(field, new) != _forcing_parts(field, old)
    ):
        yield path
    elif not isinstance(field.shape, Collection):
        yield from replacing_paths(shape, new, old, path)
    elif field.shape.kind != "set":
        news, olds, nothing = _by_step(new), _by_step(old), null(shape.type)
        for step in news | olds:
            item = news.get(step, nothing)
            inner = (*path, step)
            yield from replacing_paths(shape, item, olds.get(step, nothing), inner) if item.is_known else [inner]


def _by_step(collection: Value) -> dict[Step, Value]:
    if isinstance(collection.raw, dict):
        return {string(key): item for key, item in collection.raw.items()}
    return {integer(index): item for index, item in enumerate(collection.raw or ())}


def _forcing_parts(field: Field, items: Value) -> Counter[Value]:
    """The items of a set cannot be told apart, so they are compared with all else blanked out."""

    def blank(field: Field, value: Value, _: Value | None) -> Value:
        if field.options.forces_replacement:
            return value
        if field.nested and any(inner.options.forces_replacement for inner in field.nested.walk()):
            return merge_objects(field, value, None, blank_object)
        return null(field.shape.type)

    def blank_object(shape: ObjectShape, value: Value, _: Value | None) -> Value:
        return merge_fields(shape, value, None, blank)

    assert field.nested
    return Counter(blank_object(field.nested, item, None) if is_present(item) else item for item in items.raw or ())
