"""Two values of one field, side by side: which of their objects correspond, and whether they mean the same."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator

from landform.sdk.callbacks import call_back
from landform.sdk.shapes import Collection, Field, Leaf, ObjectShape, Shape, frozen
from landform.values.value import Value, object_of

# Makes an object from one, and from its counterpart if it has any.
Merge = Callable[[ObjectShape, Value, Value | None], Value]


def is_present(value: Value) -> bool:
    return value.is_known and not value.is_null


def merge_objects(field: Field, value: Value, other: Value | None, merge: Merge) -> Value:
    """Rebuilds each object that the field holds. Lists pair by index, dicts by key, and sets by their arguments."""
    nested, shape = field.nested, field.shape
    if nested is None or not is_present(value):
        return value
    merged = [merge(nested, item, twin) if is_present(item) else item for item, twin in _pairs(field, value, other)]
    if not isinstance(shape, Collection):
        return merged[0]
    return shape.of(merged, list(value.raw) if shape.kind == "map" else [])


def merge_fields(
    shape: ObjectShape, value: Value, other: Value | None, merge: Callable[[Field, Value, Value | None], Value]
) -> Value:
    return object_of(
        {
            name: merge(field, value.raw[name], other.raw[name] if other else None)
            for name, field in shape.fields.items()
        }
    )


def _pairs(field: Field, value: Value, other: Value | None) -> Iterator[tuple[Value, Value | None]]:
    others = other.raw if other and is_present(other) else None
    twins: list[Value | None]
    if not isinstance(field.shape, Collection):
        items, twins = [value], [other]
    elif field.shape.kind == "map":
        items, twins = list(value.raw.values()), [others.get(key) if others else None for key in value.raw]
    elif field.shape.kind == "list":
        items, twins = value.raw, [*(others or ()), *[None] * len(value.raw)]
    else:
        assert field.nested
        items, twins = value.raw, _set_twins(field.nested, value.raw, others or ())
    for item, twin in zip(items, twins, strict=False):
        yield item, twin if twin and is_present(twin) else None


def _set_twins(shape: ObjectShape, items: tuple[Value, ...], others: tuple[Value, ...]) -> list[Value | None]:
    unused: defaultdict[Hashable, list[Value]] = defaultdict(list)
    for other in filter(is_present, others):
        unused[_arguments(shape, other)].append(other)
    results = [name for name, field in shape.fields.items() if field.options.computed]

    def take(item: Value) -> Value | None:
        candidates = unused[_arguments(shape, item)]
        for index, other in enumerate(candidates):
            pairs = [(item.raw[name], other.raw[name]) for name in results]
            if all(a == b for a, b in pairs if is_present(a) and is_present(b)):
                return candidates.pop(index)
        return None

    return [take(item) if is_present(item) else None for item in items]


def _arguments(shape: ObjectShape, value: Value) -> Hashable:
    """What identifies an item of a set, before and after its results are filled in."""
    parts: list[Hashable] = []
    for name, field in shape.fields.items():
        part = field.default if value.raw[name].is_null and field.default else value.raw[name]
        if field.options.computed:
            continue
        if field.nested and is_present(part):
            inner = [item for item, _ in _pairs(field, part, None) if is_present(item)]
            parts.append(frozenset(_arguments(field.nested, item) for item in inner))
        else:
            parts.append(_meaning(field, part))
    return tuple(parts)


def means_the_same(field: Field, a: Value, b: Value) -> bool:
    return a.is_wholly_known and b.is_wholly_known and (a == b or _meaning(field, a) == _meaning(field, b))


def keep_spelling(shape: ObjectShape, new: Value, old: Value | None) -> Value:
    """What a method returned, in the old spelling wherever only the spelling differs.

    Services seldom tell an empty collection from none, so in an argument those two count as one.
    """

    def respell(field: Field, new: Value, old: Value | None) -> Value:
        if old is None:
            return new
        are_vacant = field.options.configurable and all(each.raw in (None, (), {}) for each in (new, old))
        is_first_result = field.options.computed and old.is_null
        if (are_vacant and not is_first_result) or means_the_same(field, new, old):
            return old
        return merge_objects(field, new, old, keep_spelling)

    return merge_fields(shape, new, old, respell)


def _meaning(field: Field, value: Value) -> Hashable:
    options = field.options
    if (options.normalize or options.same_as_unset) and value.is_wholly_known and not value.is_null:
        plain = field.shape.decode(value)
        if plain in options.same_as_unset:
            return None
        if options.normalize:
            return frozen(call_back(options.normalize, plain))
    return _shape_meaning(field.shape, value)


def _shape_meaning(shape: Shape, value: Value) -> Hashable:
    if isinstance(shape, Leaf) or not is_present(value):
        return frozen(shape.decode(value))
    if isinstance(shape, ObjectShape):
        return tuple([_meaning(field, value.raw[name]) for name, field in shape.fields.items()])
    assert isinstance(shape, Collection)
    if shape.kind == "map":
        return tuple([(key, _shape_meaning(shape.element, item)) for key, item in value.raw.items()])
    return (frozenset if shape.kind == "set" else tuple)(_shape_meaning(shape.element, item) for item in value.raw)
