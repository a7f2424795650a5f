"""Converts a job's fields to the arguments that MRS takes, and back.

MRS shows a list as `[a, b]` and a map as `{k=v, l=w}`, with nothing escaped. So the way back is a guess, fit only for
an import. No error here quotes an argument, since they often hold keys.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import chain
from typing import Final

from msgspec import Struct

_SEPARATOR: Final = ", "

# For each type that runs a program: the words before its options, and the pair that ends them.
_FRAMES: Final[Mapping[str, tuple[list[str], list[str]]]] = {
    "MapReduce": ([], []),
    "SparkSubmit": ([], ["--master", "yarn-cluster"]),
    "Flink": (["run", "-d"], ["-m", "yarn-cluster"]),
}
SQL_TYPES: Final = ("HiveSql", "HiveScript", "SparkSql", "SparkScript")
TYPES: Final = (*_FRAMES, *SQL_TYPES)


class Unreadable(ValueError):
    """No configuration of the resource gives these arguments."""


class Launch(Struct, frozen=True, kw_only=True):
    """What a job runs. The fields are named after the resource's."""

    program_path: str | None = None
    parameters: str | None = None
    sql: str | None = None
    program_parameters: dict[str, str] | None = None


def fields_used_by(job_type: str) -> tuple[str, ...]:
    """The fields that this type of job uses. The first is required."""
    if job_type in SQL_TYPES:
        return "sql", "program_parameters"
    if job_type == "MapReduce":
        return "program_path", "parameters"
    return "program_path", "parameters", "program_parameters"


def words_of(parameters: str) -> list[str]:
    return [word for word in parameters.split(" ") if word]


def build_arguments(job_type: str, launch: Launch) -> list[str]:
    options = list(chain.from_iterable(sorted((launch.program_parameters or {}).items())))
    if job_type in SQL_TYPES:
        assert launch.sql
        return [*options, launch.sql]
    assert launch.program_path
    opening, marker = _FRAMES[job_type]
    return [*opening, *(options if marker else ()), *marker, launch.program_path, *words_of(launch.parameters or "")]


def parse_arguments(job_type: str, shown: str) -> Launch:
    if job_type not in TYPES:
        raise Unreadable(f'its type is "{job_type}", which is not supported')
    items = _items(shown, "[", "]")
    return _parse_query(items) if job_type in SQL_TYPES else _parse_program(items, *_FRAMES[job_type])


def parse_properties(shown: str) -> dict[str, str]:
    entries: list[str] = []
    for piece in _items(shown, "{", "}"):
        if "=" in piece:
            entries.append(piece)
        elif entries:
            entries[-1] += _SEPARATOR + piece
        else:
            raise Unreadable("its properties do not start with a key")
    return dict(entry.split("=", 1) for entry in entries)


def shows_arguments(shown: str, arguments: Sequence[str]) -> bool:
    """Whether MRS shows these arguments. It may mask the value of an `@name=value`."""
    patterns = (_maskable(*each.split("=", 1)) if re.match("@.*=", each) else re.escape(each) for each in arguments)
    return re.fullmatch(rf"\[{_SEPARATOR.join(patterns)}\]", shown) is not None


def shows_properties(shown: str, properties: Mapping[str, str]) -> bool:
    """Whether MRS shows these properties. It may reorder or mask them."""
    return all(re.search(rf"(\{{|, ){_maskable(*entry)}(, |\}})", shown) for entry in properties.items())


def _maskable(name: str, value: str) -> str:
    return rf"{re.escape(name)}=(?:{re.escape(value)}|\*+)"


def _items(shown: str, opening: str, closing: str) -> list[str]:
    inner = shown.removeprefix(opening).removesuffix(closing)
    return inner.split(_SEPARATOR) if inner else []


def _parse_query(items: list[str]) -> Launch:
    end = 0
    while len(items) - end > 2 and items[end].startswith("-") and items[end].split() == [items[end]]:
        end += 2
    if not (sql := _SEPARATOR.join(items[end:])):
        raise Unreadable("its arguments hold no SQL")
    return Launch(sql=sql, program_parameters=_options(items[:end]))


def _parse_program(items: list[str], opening: list[str], marker: list[str]) -> Launch:
    if items[: len(opening)] != opening:
        raise Unreadable(f'its arguments do not start with "{" ".join(opening)}"')
    items = items[len(opening) :]
    end = next((at for at in range(0, len(items) + 1, 2) if items[at : at + len(marker)] == marker), None)
    if end is None:
        raise Unreadable(f'its arguments have no "{" ".join(marker)}" after their options')
    path, *words = items[end + len(marker) :] or [""]
    if not path:
        raise Unreadable("its arguments name no program")
    return Launch(program_path=path, parameters=" ".join(words) or None, program_parameters=_options(items[:end]))


def _options(items: list[str]) -> dict[str, str] | None:
    options = dict(zip(items[::2], items[1::2], strict=True))
    if 2 * len(options) < len(items):
        raise Unreadable('it repeats an option, which "program_parameters" cannot express')
    return options or None
