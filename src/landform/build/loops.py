"""Names the variables of `for` expressions and dynamic blocks.

The body of a loop is built around a stand-in. The real name is chosen afterwards, so that it hides nothing there.
"""

from __future__ import annotations

import os
import re
from collections.abc import Collection
from itertools import count
from typing import Final

from landform.build.mistakes import mistake
from landform.build.nodes import Node, Section, terms_in
from landform.build.terms import Term

_EDGE: Final = "\ud900"
_TAKEN: Final = frozenset({"for", "if", "in", "null", "true", "false", "_"})


class LoopVariable:
    def __init__(self) -> None:
        self.stand_in = f"{_EDGE}{int.from_bytes(os.urandom(8))}{_EDGE}"

    def bind(self, wanted: str, body: Node, taken: Collection[str] = ()) -> tuple[str, Node]:
        """The variable's name, and the body that uses it."""
        texts = " ".join([term.text for term in terms_in(body)])
        used = {*re.findall(r"(?<![\w.])\w+", re.sub(r"\\.|\.\.\.", " ", texts)), *_TAKEN, *taken}
        wanted = wanted if wanted.isascii() and wanted.isidentifier() else "item"
        name = next(each for number in count(1) if (each := f"{wanted}{number if number > 1 else ''}") not in used)
        return name, self._renamed(body, name)

    def _renamed(self, node: Node, name: str) -> Node:
        if isinstance(node, Term):
            parts = tuple([self._renamed(part, name) for part in node.parts])
            return node._replace(text=node.text.replace(self.stand_in, name), parts=parts)
        if isinstance(node, list):
            return [self._renamed(each, name) for each in node]
        if isinstance(node, dict):
            entries = {self._renamed(key, name): self._renamed(each, name) for key, each in node.items()}
            return node.with_entries(entries) if isinstance(node, Section) else entries
        return node


def without_stand_ins(text: str) -> str:
    return re.sub(f"{_EDGE}[0-9]+{_EDGE}", "item", text)


def check_bound(node: Node) -> None:
    if any(_EDGE in term.text for term in terms_in(node)):
        detail = "An argument of the function that was given to map or Dynamic can be used only in its result."
        raise mistake("Loop variable used outside its loop", detail)
