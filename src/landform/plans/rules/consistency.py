"""Checks that a provider's plan fits the configuration, and that its result fits its plan.

Each check yields complaints. A complaint names a path and never shows a value, which may be secret.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import chain

from landform.plans.rules.blocks import is_concrete
from landform.schema import Attribute, Block, Nested
from landform.values.paths import Path, get_path, path_text, steps_into
from landform.values.types import DYNAMIC, conforms
from landform.values.value import NULL, Value

_Members = dict[tuple[Value | None, ...], list[Value]]


def _complaint(path: Path, problem: str) -> str:
    return f"{path_text(path).removeprefix('.') or 'the object'} {problem}"


def plan_faults(block: Block, prior: Value, config: Value, planned: Value, path: Path = ()) -> Iterator[str]:
    """Complains unless each argument is planned as configured or as before. Unset computed ones may be anything."""
    if planned.is_null != config.is_null:
        yield _complaint(path, "is planned to be absent" if planned.is_null else "is planned but not configured")
    elif not planned.is_known and config.is_known:
        yield _complaint(path, "is unknown as a whole")
    elif is_concrete(planned) and is_concrete(config):
        priors = prior.raw if is_concrete(prior) else {}
        for name, given in config.raw.items():
            before, after, attribute = priors.get(name, NULL), planned.raw[name], block.attributes.get(name)
            if attribute is None:
                if not _alike(given, after):
                    yield from _nested_faults(block.blocks[name], before, given, after, (*path, name))
            elif attribute.write_only:
                if not after.is_null:
                    yield _complaint((*path, name), "is write-only, so must be planned as null")
            elif after is not given and not _is_allowed(attribute, before, given, after):
                yield from _attribute_faults(attribute, before, given, after, (*path, name))


def _alike(a: Value, b: Value) -> bool:
    """Equal but for refinements, which providers drop."""
    if a == b or (a.is_null and b.is_null):
        return True
    return not a.is_wholly_known and not any(differences(a, b)) and not any(differences(b, a))


def _is_allowed(attribute: Attribute, prior: Value, config: Value, planned: Value) -> bool:
    if attribute.computed and (not attribute.optional or config.is_null):
        return True
    # Keeping the prior value is how a provider says that the two mean the same.
    return _alike(config, planned) or (planned == prior and not prior.is_null and not config.is_null)


def _attribute_faults(attribute: Attribute, prior: Value, config: Value, planned: Value, path: Path) -> Iterator[str]:
    if config.is_null:
        yield _complaint(path, "is planned, but is neither configured nor computed")
    elif attribute.nested:
        yield from _nested_faults(attribute.nested, prior, config, planned, path)
    else:
        yield _complaint(path, "is planned to be neither its configured nor its prior value")


def _nested_faults(nested: Nested, prior: Value, config: Value, planned: Value, path: Path) -> Iterator[str]:
    if not config.is_known:
        if planned.is_known:
            yield _complaint(path, "is planned as known, though its configuration is not")
    elif nested.nesting in ("single", "group") or not is_concrete(planned) or config.is_null:
        yield from plan_faults(nested.block, prior, config, planned, path)
    elif nested.nesting == "set":
        # Members cannot be paired up, and unknown ones may turn out to be the same member.
        if config.is_wholly_known and planned.is_wholly_known and len(config.raw) != len(planned.raw):
            yield _complaint(path, f"has {len(planned.raw)} planned members for {len(config.raw)} configured")
    elif len(config.raw) != len(planned.raw):
        yield _complaint(path, f"has {len(planned.raw)} planned items for {len(config.raw)} configured")
    else:
        for step, given in steps_into(config):
            before, after = get_path(prior, (step,)) or NULL, get_path(planned, (step,)) or NULL
            yield from plan_faults(nested.block, before, given, after, (*path, step))


def differences(promised: Value, actual: Value, path: Path = ()) -> Iterator[str]:
    """Complains of each part that is known in `promised` and is not the same in `actual`."""
    if promised == actual or (promised.raw is None and actual.raw is None):
        return
    if not promised.is_known:
        if actual.type not in (DYNAMIC, promised.type) and not conforms(actual.type, promised.type):
            yield _complaint(path, f"was to be of type {promised.type!r}, and is now of type {actual.type!r}")
    elif not actual.is_known:
        yield _complaint(path, "was known, and is now unknown")
    elif promised.is_null or actual.is_null:
        yield _complaint(path, "was null, and now has a value" if promised.is_null else "had a value, and is now null")
    elif promised.type.is_primitive or promised.type.kind != actual.type.kind:
        yield _complaint(path, "has changed")
    elif promised.type.kind == "set":
        yield from _set_differences(promised, actual, path)
    elif len(promised.raw) != len(actual.raw):
        yield _complaint(path, f"had {len(promised.raw)} items, and now has {len(actual.raw)}")
    else:
        for step, item in steps_into(promised):
            if (found := get_path(actual, (step,))) is None:
                yield _complaint((*path, step), "is gone")
            elif found is not item:
                yield from differences(item, found, (*path, step))


def _set_differences(promised: Value, actual: Value, path: Path) -> Iterator[str]:
    def fits(before: Value, after: Value) -> bool:
        return not any(differences(before, after))

    same = set(promised.raw) & set(actual.raw)
    pending = [member for member in promised.raw if not member.is_wholly_known]
    # Trying every pair is slow, so the pairs that agree in what was known of all pending members come first.
    known = _known_in_all(pending)
    befores, afters = _by_parts(pending, known), _by_parts(actual.raw, known)

    def likely_first(member: Value, likely: _Members, members: Sequence[Value]) -> Iterator[Value]:
        return chain(likely.get(_parts(member, known), ()), members)

    changed, new = ([member for member in side.raw if member not in same] for side in (promised, actual))
    if not all(any(fits(member, each) for each in likely_first(member, afters, actual.raw)) for member in changed):
        yield _complaint(path, "has lost a planned member")
    elif not all(any(fits(each, member) for each in likely_first(member, befores, pending)) for member in new):
        yield _complaint(path, "has a member that was not planned")
    elif len(actual.raw) > len(promised.raw):
        yield _complaint(path, f"had {len(promised.raw)} members, and now has {len(actual.raw)}")


def _known_in_all(members: Sequence[Value]) -> list[Path]:
    """The attributes, at any depth, that are wholly known in each of the objects."""
    objects = [member.raw for member in members if type(member.raw) is dict]
    paths: list[Path] = []
    for name in objects[0] if objects else ():
        parts = [each.get(name, NULL) for each in objects]
        inner = [()] if all(part.is_wholly_known for part in parts) else _known_in_all(parts)
        paths += [(name, *path) for path in inner]
    return paths


def _parts(member: Value, paths: Sequence[Path]) -> tuple[Value | None, ...]:
    return tuple([get_path(member, path) for path in paths])


def _by_parts(members: Sequence[Value], paths: Sequence[Path]) -> _Members:
    found: _Members = {}
    for member in members:
        found.setdefault(_parts(member, paths), []).append(member)
    return found


def unknown_paths(value: Value, path: Path = ()) -> Iterator[Path]:
    if not value.is_known:
        yield path
    elif not value.is_wholly_known:
        for step, child in steps_into(value):
            yield from unknown_paths(child, (*path, step))
