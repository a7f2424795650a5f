"""Whether an imported object is the one that was applied, where the two need not be equal letter for letter."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from landform.sdk.pairing import means_the_same
from landform.sdk.shapes import Field
from landform.values.python import UNKNOWN, to_python
from landform.values.value import Value


def differing(applied: Value, imported: Value, fields: Mapping[str, Field]) -> list[str]:
    """The attributes that may mean something else. `fields` is empty unless the provider's class is at hand."""
    return [
        name
        for name, value in applied.raw.items()
        if _without_vacancies(to_python(value)) != _without_vacancies(to_python(imported.raw[name]))
        and not (name in fields and means_the_same(fields[name], value, imported.raw[name]))
    ]


def is_recovered(
    name: str,
    applied: Mapping[str, Any],
    imported: Mapping[str, Any],
    planned: Mapping[str, Any],
    arguments: Collection[str],
    fickle: Collection[str],
) -> bool:
    """Whether an attribute that differs is right all the same: the plan leaves it be, and no part of it is missing.

    A plan leaves any result be, so that proves something only for one of the `arguments`, whose spelling is the
    provider's to judge. What is `fickle` changes at every read, so its parts may come and go too.
    """
    is_whole = not Counter(_filled(applied[name])) - Counter(_filled(imported[name]))
    may_differ = name in fickle or (is_whole and (name in arguments or applied[name] is None))
    return may_differ and _stays(imported[name], planned[name])


def _without_vacancies(data: Any) -> Any:
    """An import cannot know whether the user wrote an empty collection, or none."""
    if isinstance(data, dict):
        return {key: _without_vacancies(item) for key, item in data.items()} or None
    return [_without_vacancies(item) for item in data] or None if isinstance(data, list) else data


def _filled(data: Any, path: tuple[str, ...] = ()) -> Iterator[tuple[str, ...]]:
    """The path of each part that holds something. It has no indexes, since spelling can reorder a set."""
    if isinstance(data, dict):
        for key, item in data.items():
            yield from _filled(item, (*path, key.casefold()))
    elif isinstance(data, list):
        for item in data:
            yield from _filled(item, path)
    elif data:
        yield path


def _stays(before: Any, after: Any) -> bool:
    """What an update for some other reason leaves unknown counts as staying."""
    if isinstance(before, dict) and isinstance(after, dict):
        return before.keys() == after.keys() and all(_stays(before[key], after[key]) for key in before)
    if isinstance(before, list) and isinstance(after, list):
        return len(before) == len(after) and all(map(_stays, before, after))
    return after is UNKNOWN or bool(_without_vacancies(before) == _without_vacancies(after))
