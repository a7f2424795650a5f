"""The patterns of `fileset`: `*`, `**`, `?`, `[a-z]`, `[^a]` and `{a,b}`. Hidden files match; links are followed."""

from __future__ import annotations

import os
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Final

from landform.language.function import CallError

_TOKEN: Final = r"(?s)\\.|\[(?:\\.|[^\]\\])+\]|\*+|."
_MAX_ALTERNATIVES: Final = 10_000


def find_files(directory: Path, pattern: str) -> Iterator[Path]:
    for alternative in _alternatives(re.findall(_TOKEN, pattern)):
        start = Path("/") if alternative.startswith("/") else directory
        for path in _walk(start, [segment for segment in alternative.split("/") if segment]):
            if stat.S_ISREG(path.stat().st_mode):
                yield path


def _malformed() -> CallError:
    return CallError("the pattern has an unfinished [ ], { } or \\", 1)


def _alternatives(tokens: Sequence[str]) -> list[str]:
    """Every pattern without braces that the tokens stand for."""
    open_braces: list[tuple[list[str], list[str]]] = []  # what came before each, and its finished choices
    current = [""]
    for token in tokens:
        if token in ("[", "\\"):
            raise _malformed()
        if token == "{":
            open_braces.append((current, []))
            current = [""]
        elif token == "," and open_braces:
            open_braces[-1][1].extend(current)
            current = [""]
        elif token == "}" and open_braces:
            before, choices = open_braces.pop()
            if len(before) * len(choices + current) > _MAX_ALTERNATIVES:
                raise CallError(f"the pattern has more than {_MAX_ALTERNATIVES:,} alternatives", 1)
            current = [head + choice for head in before for choice in choices + current]
        else:
            current = [head + token for head in current]
    if open_braces:
        raise _malformed()
    return current


def _class_expression(members: str) -> str:
    negated = members[0] in "^!"
    ranges = re.findall(r"(?s)\\?(.)(?:-\\?(.))?", members[negated:])
    body = "".join(f"{re.escape(low)}-{re.escape(high or low)}" for low, high in ranges if low <= (high or low))
    return f"[{'^' * negated}/{body}]"  # no name holds "/", which keeps the class from being empty


def _name_expression(segment: str) -> str:
    runs = [""]  # what stands between the stars
    for token in re.findall(_TOKEN, segment):
        if token[0] == "*":
            runs.append("")
        elif token[0] == "[" and len(token) > 1:
            runs[-1] += _class_expression(token[1:-1])
        else:
            runs[-1] += "." if token == "?" else re.escape(token[-1])
    # The earliest place for each inner run is as good as any, so many stars need no backtracking.
    return runs[0] + "".join(f"(?>.*?{run})" for run in runs[1:-1]) + (f".*{runs[-1]}" if runs[1:] else "")


def _children(directory: Path) -> list[Path]:
    try:
        return list(directory.iterdir())
    except OSError:  # like the peers, pass over what cannot be listed
        return []


def _descendants(directory: Path, ancestors: frozenset[Path] = frozenset()) -> Iterator[Path]:
    """The directory and all below it."""
    real = Path(os.path.realpath(directory))
    if real in ancestors:
        raise CallError("symbolic links form a loop", 0, quoting=str(directory))
    yield directory
    for child in _children(directory):
        if os.path.isdir(child):
            yield from _descendants(child, ancestors | {real})


def _walk(start: Path, segments: Sequence[str]) -> list[Path]:
    paths = [start]
    for segment in [*segments, "*"] if segments and segments[-1] == "**" else segments:
        if segment == "**":
            paths = list(dict.fromkeys(below for path in paths for below in _descendants(path)))
        elif re.search(r"[*?\[\\]", segment):
            matches = re.compile(_name_expression(segment), re.DOTALL).fullmatch
            paths = [child for path in paths for child in _children(path) if matches(child.name)]
        else:
            paths = [path / segment for path in paths if os.path.exists(path / segment)]
    return paths
