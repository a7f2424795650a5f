"""Python's names for the things of a schema, and its literals for their texts."""

from __future__ import annotations

import re
from collections.abc import Iterable
from keyword import iskeyword
from typing import Final

# An attribute of such a name would hide the type in the annotations after it.
_TYPES: Final = frozenset({"str", "float", "bool"})


class Namespace:
    """Gives out names, each once. `fold` is for files, since some file systems ignore case."""

    def __init__(self, taken: Iterable[str] = (), *, fold: bool = False) -> None:
        self._taken = set(taken)
        self._fold = fold

    def claim(self, wanted: str) -> str:
        name = wanted.lower() if self._fold else wanted
        while name in self._taken or iskeyword(name):
            name += "_"
        self._taken.add(name)
        return name

    def claim_numbered(self, wanted: str) -> str:
        name, number = wanted, 1
        while name in self._taken:
            number += 1
            name = f"{wanted}{number}"
        return self.claim(name)


def identifier(name: str) -> str:
    """Names that start with an underscore are ours."""
    plain = re.sub(r"\W", "_", name, flags=re.ASCII)
    return plain if plain[:1].isalpha() else f"x{plain}"


def class_name(name: str) -> str:
    joined = "".join([word[:1].upper() + word[1:] for word in re.split(r"[\W_]+", name, flags=re.ASCII)])
    return joined if joined[:1].isalpha() else f"X{joined}"


def member_names(names: Iterable[str]) -> dict[str, str]:
    """For each name, Python's. Those that need no change have the first choice."""
    namespace = Namespace(_TYPES)
    ordered = sorted(names, key=lambda name: (identifier(name) != name or iskeyword(name) or name in _TYPES, name))
    return {name: namespace.claim(identifier(name)) for name in ordered}


def docstring(text: str, indent: str) -> str:
    """A literal that holds the text and can end nowhere inside it."""
    lines = [_escaped(line.rstrip()) for line in text.strip().split("\n")]
    if len(lines) == 1:
        return f'{indent}"""{lines[0]}"""\n'
    rest = "".join([f"{indent}{line}\n" if line else "\n" for line in lines[1:]])
    return f'{indent}"""{lines[0]}\n{rest}{indent}"""\n'


def _escaped(line: str) -> str:
    line = re.sub(r'"(?="|\Z)', r'\\"', line.replace("\\", "\\\\"))
    return line if line.isprintable() else "".join([c if c.isprintable() else ascii(c)[1:-1] for c in line])
