"""A checked configuration is a tree of nodes: None, bools, numbers, plain strings, terms, lists and dicts."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any, Final, TypeAlias

from landform.build.mistakes import NAME
from landform.build.origins import Call, current_call
from landform.build.terms import Term, quote

Node: TypeAlias = Any

_KEYWORDS: Final = frozenset({"for", "if", "in", "null", "true", "false"})


class Word(str):
    """Text for a place where the JSON syntax reads no template: a label, an address, a keyword or a default."""

    __slots__ = ()


class Section(dict[Any, Node]):
    """A body, which remembers the call that made it, and the call and keyword of each entry that another made."""

    __slots__ = ("call", "keywords")

    def __init__(self, entries: Mapping[Any, Node] | None = None) -> None:
        super().__init__(entries or {})
        self.call = current_call()
        self.keywords: dict[str, tuple[Call, str]] = {}

    def with_entries(self, entries: Mapping[Any, Node]) -> Section:
        made = Section(entries)
        made.call, made.keywords = self.call, dict(self.keywords)
        return made

    def extend(self, other: Section) -> None:
        self.update(other)
        self.keywords |= {name: other.keywords.get(name, (other.call, name)) for name in other}


def present(**entries: Node) -> Section:
    return Section({name: node for name, node in entries.items() if node is not None and node != []})


def as_term(node: Node) -> Term:
    """The node in the native syntax."""
    if isinstance(node, Term):
        return node
    if isinstance(node, str):
        return Term(quote(node))
    if isinstance(node, list):
        return Term(f"[{', '.join([as_term(each).text for each in node])}]")
    if isinstance(node, dict):
        entries = ", ".join([f"{_key(key)} = {as_term(each).text}" for key, each in node.items()])
        return Term(f"{{ {entries} }}" if entries else "{}")
    text = scalar(node)
    return Term(text, atomic=text[0] != "-")


def scalar(node: Node) -> str:
    """Both syntaxes write these alike."""
    return "null" if node is None else str(node).lower()


def _key(key: str | Term) -> str:
    if isinstance(key, Term):
        return key.text if key.parts else f"({key.text})"
    return key if key.isascii() and re.fullmatch(NAME, key) and key not in _KEYWORDS else quote(key)


def terms_in(node: Node) -> Iterator[Term]:
    if isinstance(node, Term):
        yield node
    elif isinstance(node, list | dict):
        for each in [*node, *node.values()] if isinstance(node, dict) else node:
            yield from terms_in(each)
