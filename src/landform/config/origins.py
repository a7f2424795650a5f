"""The line of Python behind each line of a generated JSON file.

They lie among a configuration's sources, under the JSON's name and `ORIGINS`, so a saved plan has them too.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import Final, Literal

from msgspec import DecodeError, Struct, json

from landform.diagnostics import Range, SourceFile

FORMAT_VERSION: Final = 1


class Origins(Struct, frozen=True):
    texts: dict[str, str]  # of the Python files, by their path from the root module
    lines: list[tuple[str, int] | None]
    version: Literal[1] = FORMAT_VERSION


def encode_origins(texts: dict[str, str], lines: list[tuple[str, int] | None]) -> bytes:
    """A plan is passed around, and a line that declares nothing may hold a secret. Blanks keep the others' offsets."""
    named = set(lines)

    def blanked(name: str, text: str) -> str:
        numbered = enumerate(text.split("\n"), 1)
        return "\n".join(line if (name, number) in named else " " * len(line.encode()) for number, line in numbered)

    return json.encode(Origins({name: blanked(name, text) for name, text in texts.items()}, lines))


def whole_line(file: SourceFile, number: int) -> Range:
    """Without its indentation."""
    lines = file.text.split("\n")[:number]
    start = sum(map(len, lines[:-1])) + len(lines) - 1
    return Range(file, start + len(lines[-1]) - len(lines[-1].lstrip()), start + len(lines[-1]))


def origin_finder(data: bytes) -> Callable[[int], Range | None]:
    return _Finder(data).find


class _Finder:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._files: dict[str, SourceFile] = {}

    @cached_property
    def _origins(self) -> Origins:
        try:
            return json.decode(self._data, type=Origins)
        except DecodeError:  # a later version's, so errors point at the JSON
            return Origins({}, [])

    def find(self, line: int) -> Range | None:
        origins = self._origins
        if line > len(origins.lines) or (origin := origins.lines[line - 1]) is None:
            return None
        name, number = origin
        return whole_line(self._files.setdefault(name, SourceFile(name, origins.texts.get(name, ""))), number)
