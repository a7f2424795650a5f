"""Writes a `Config` in Terraform's JSON syntax, and notes which line of Python each line came from."""

from __future__ import annotations

from json import dumps
from typing import Any, Final, NamedTuple

from landform.build.config import Config
from landform.build.nodes import Node, Section, Word, as_term, scalar
from landform.build.origins import Locator, Origin
from landform.build.terms import Term, json_template

_ORDER: Final = [
    "terraform",
    "provider",
    "variable",
    "locals",
    "data",
    "ephemeral",
    "resource",
    "action",
    "module",
    "check",
    "output",
]
_WIDTH: Final = 100


class Rendered(NamedTuple):
    text: str
    origins: tuple[Origin | None, ...]  # one for each line


def render(config: Config, comment: str | None = None) -> Rendered:
    """Blocks are sorted, so that the order in which Python declared them changes nothing."""
    document: dict[str, Any] = {"//": Word(comment)} if comment else {}
    for path in sorted(config._blocks, key=lambda path: (_ORDER.index(path[0]), path)):
        _place(document, path, config._blocks[path])
    for name, settings in document.get("provider", {}).items():
        document["provider"][name] = settings if len(settings) > 1 else settings[0]
    for keyword, section in sorted(config._unnamed, key=lambda each: (each[0], as_term(each[1]).text)):
        document.setdefault(keyword, []).append(section)
    writer = _Writer()
    writer.write("", document, "", "", None)
    return Rendered("".join(writer.lines), tuple(writer.origins))


def _place(document: dict[str, Any], path: tuple[str, ...], section: Section) -> None:
    if path[0] in ("locals", "terraform") and len(path) == 2:  # one argument of a shared block
        document.setdefault(path[0], section.with_entries({})).extend(section)
    elif path[0] == "provider":
        document.setdefault("provider", {}).setdefault(path[1], []).append(section)
    else:
        parent = document.setdefault(path[0], section.with_entries({}) if path[0] == "terraform" else {})
        for label in path[1:-1]:
            parent = parent.setdefault(label, {})
        parent[path[-1]] = section


class _Writer:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.origins: list[Origin | None] = []
        self._locator = Locator()

    def write(self, lead: str, node: Node, comma: str, indent: str, origin: Origin | None) -> None:
        if (text := _on_one_line(node)) is not None:
            self._line(f"{indent}{lead}{text}{comma}", self._origin(node) or origin)
            return
        origin = self._origin(node) or origin
        opener, closer = "{}" if isinstance(node, dict) else "[]"
        self._line(f"{indent}{lead}{opener}", origin or self._first_origin(node))
        for position, key in enumerate(node, 1):
            after = "," if position < len(node) else ""
            if isinstance(node, list):
                self.write("", key, after, f"{indent}  ", origin)
                continue
            inner = origin
            if isinstance(node, Section):
                inner = self._locator.origin(*node.keywords.get(key, (node.call, key)))
            self.write(f"{_string(key)}: ", node[key], after, f"{indent}  ", inner)
        self._line(f"{indent}{closer}{comma}", origin)

    def _line(self, text: str, origin: Origin | None) -> None:
        self.lines.append(f"{text}\n")
        self.origins.append(origin)

    def _origin(self, node: Node) -> Origin | None:
        return self._locator.origin(node.call) if isinstance(node, Section) else None

    def _first_origin(self, node: Node) -> Origin | None:
        """A label belongs to the first block under it."""
        while isinstance(node, dict | list) and node and not isinstance(node, Section):
            node = next(iter(node.values() if isinstance(node, dict) else node))
        return self._origin(node)


def _on_one_line(node: Node) -> str | None:
    if isinstance(node, str | Term):
        return _string(node)
    if isinstance(node, dict):
        return None if node else "{}"
    if not isinstance(node, list):
        return scalar(node)
    if any(isinstance(each, dict | list) for each in node):
        return None
    text = f"[{', '.join([_on_one_line(each) or '' for each in node])}]"
    return text if len(text) <= _WIDTH else None


def _string(node: str | Term) -> str:
    return dumps(node if isinstance(node, Word) else json_template(node), ensure_ascii=False)
