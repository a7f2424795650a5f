"""Compares two values, by their schema where they have one.

The result is a tree of `Difference`s, which the text, Markdown and HTML views all lay out. Each node has a sign, and a
shape that says how to draw it. The walk stops at a sensitive value and keeps only whether it changed, so no view can
show one. `pairing` decides which old and new elements of a collection belong together.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Final, Literal

from msgspec import Struct

from landform.render import pairing
from landform.render.values import primitive_text
from landform.schema import Block, Nested
from landform.values.json_codec import decode_implied
from landform.values.marks import strip_marks
from landform.values.paths import ConversionError, Path, step_key
from landform.values.quoting import go_quote
from landform.values.types import DYNAMIC, STRING, Type
from landform.values.value import MARKS, UNKNOWN, Value

Sign = Literal["+", "-", "~", " "]
Shape = Literal[
    "text",  # `text` says it all
    "becomes",  # two children, the old and the new
    "hidden",  # sensitive
    "hidden block",
    "lines",  # a string of several lines, each a child
    "json",  # one child, the document that a string holds
    "list",
    "set",
    "indexed",  # a list of nested attributes
    "map",
    "object",
    "nested",  # an object of nested attributes
    "block",
]
# The paths that force a replacement, as a tree of steps. The key None marks the end of one.
Forcing = dict[Any, "Forcing"]

_NOT_FORCING: Final[Forcing] = {}
_UNKNOWN_TEXT: Final = "(known after apply)"


class Difference(Struct, gc=False):
    shape: Shape
    sign: Sign
    text: str = ""  # for what is hidden: "marked" or "unmarked", if that changes
    children: Sequence[tuple[str, Difference]] = ()
    blocks: Sequence[tuple[str, str, Difference]] = ()  # type, label, body
    forces: bool = False
    same_value: bool = False  # only its sensitivity, or the spacing of its JSON, changes


def forcing_tree(paths: Iterable[Path]) -> Forcing:
    root: Forcing = {}
    for path in paths:
        node = root
        for step in path:
            node = node.setdefault(
                step if isinstance(step, Value) and not step.type.is_primitive else step_key(step), {}
            )
        node[None] = {}
    return root


def _sign(old: object, new: object, entries: Iterable[tuple[Any, ...]] = ()) -> Sign:
    if old is None or new is None:
        return "+" if old is None else "-"
    return "~" if any(entry[-1].sign != " " for entry in entries) else " "


def _container(shape: Shape, old: object, new: object, children: list[tuple[str, Difference]]) -> Difference:
    return Difference(shape, _sign(old, new, children), "", children)


def _raw(value: Value | None, empty: Any) -> Any:
    return empty if value is None or value.raw is None else value.raw


def _present(value: Value) -> Value | None:
    return None if value.raw is None else value


def compare(
    old: Value | None, new: Value | None, declared: Type | Nested = DYNAMIC, forcing: Forcing = _NOT_FORCING
) -> Difference:
    """The difference between two values. One of them may be None, which means absent and is not null.

    As in the peers, what has no declared type is shown as JSON would hold it: a map as an object, a set as a list.
    """
    # These two are most of a large plan.
    if old is None and new is not None and not forcing and (text := _one_line(new)):
        return Difference("text", "+", text)
    if new is None and old is not None and not forcing and not old.flags and (text := _one_line(old)):
        return Difference("text", "-", text)
    flags = (0 if old is None else old.flags) | (0 if new is None else new.flags)
    if flags & MARKS:
        result = _hidden("hidden", old, new)
    elif flags & UNKNOWN:
        result = Difference("text", "+", _UNKNOWN_TEXT)
        if old is not None and old.raw is not None and old.is_known:
            result = Difference("becomes", "~", "", [("", compare(old, None, declared)), ("", result)])
    elif isinstance(declared, Nested):
        result = _nested(old, new, forcing, declared)
    else:
        result = _known(old, new, declared, forcing)
    if forcing:
        # What cannot be seen inside must say so itself.
        result.forces = None in forcing or result.shape in ("hidden", "becomes", "text", "set")
    return result


def _one_line(value: Value) -> str | None:
    """The text of a value that is neither sensitive nor compared in parts."""
    raw = value.raw
    if value.flags:
        return _UNKNOWN_TEXT if value.flags == UNKNOWN else None
    if type(raw) is str:
        return None if "\n" in raw or raw.startswith(("{", "[")) else go_quote(raw)
    return primitive_text(value) if isinstance(raw, int) else None


def _hidden(shape: Shape, old: Value | None, new: Value | None) -> Difference:
    if old is None or new is None:
        return Difference(shape, _sign(old, new))
    same = new.is_wholly_known and strip_marks(old) == strip_marks(new)
    marking = "" if old.marks == new.marks else "marked" if new.marks else "unmarked"
    return Difference(shape, " " if same and not marking else "~", marking, same_value=same)


def _form(value: Value) -> object:
    """The shape of a value. Two values of one shape are compared element by element."""
    return type(value.raw) if value.raw is None or not value.type.is_primitive else value.type


def _known(old: Value | None, new: Value | None, of: Type, forcing: Forcing) -> Difference:
    if old is not None and new is not None and _form(old) is not _form(new):
        return _becomes(old, new, of)
    value = old if new is None else new
    assert value is not None
    raw = value.raw
    if raw is None:
        return Difference("text", _sign(old, new), "null")
    if value.type is STRING:
        return _string(_raw(old, None), _raw(new, None))
    if type(raw) is dict:
        return _mapping(old, new, of, forcing)
    if type(raw) is tuple:
        return _sequence(old, new, of, forcing)
    if old is not None and new is not None and old.raw != new.raw:
        return _becomes(old, new)
    return Difference("text", _sign(old, new), primitive_text(value))


def _becomes(old: Value, new: Value, of: Type = DYNAMIC) -> Difference:
    return Difference("becomes", "~", "", [("", compare(old, None, of)), ("", compare(None, new, of))])


def _mapping(old: Value | None, new: Value | None, of: Type, forcing: Forcing) -> Difference:
    olds, news = _raw(old, {}), _raw(new, {})
    if of.kind == "object":  # where null only means unset
        olds, news = ({name: each for name, each in side.items() if not each.is_null} for side in (olds, news))
    children = [
        (key, compare(a, b, of.attributes.get(key, of.element), forcing.get(key, _NOT_FORCING)))
        for key, a, b in pairing.by_key(olds, news)
    ]
    return _container("map" if of.kind == "map" else "object", old, new, children)


def _sequence(old: Value | None, new: Value | None, of: Type, forcing: Forcing) -> Difference:
    is_set = of.kind == "set"
    pairs = (pairing.by_membership if is_set else pairing.by_order)(_raw(old, ()), _raw(new, ()))
    children, index = [], 0
    for a, b in pairs:
        element = of.elements[index] if index < len(of.elements) else of.element
        children.append(("", compare(a, b, element, _NOT_FORCING if is_set else forcing.get(index, _NOT_FORCING))))
        index += new is None or b is not None
    return _container("set" if is_set else "list", old, new, children)


def _string(old: str | None, new: str | None) -> Difference:
    sides = [text for text in (old, new) if text is not None]
    changed = len(sides) == 2 and old != new
    documents = [_document(text) for text in sides]
    if all(documents):
        inner = compare(None if old is None else documents[0], None if new is None else documents[-1])
        sign = "~" if changed else _sign(old, new)
        return Difference("json", sign, "", [("", inner)], same_value=changed and inner.sign == " ")
    if any(documents) or not any("\n" in text for text in sides):
        if changed:
            return _becomes(Value(STRING, old), Value(STRING, new))
        return Difference("text", _sign(old, new), go_quote(sides[0]))
    if not changed:
        return Difference("lines", _sign(old, new), "", _lines(" ", sides[0].strip().split("\n")))
    # Space at the ends is left out, unless it is all that changes.
    trimmed = [text.strip() for text in sides]
    before, after = (text.split("\n") for text in (sides if trimmed[0] == trimmed[1] else trimmed))
    lines = []
    for removed, added, kept in pairing.runs(before, after, str):
        lines += [*_lines("-", removed), *_lines("+", added), *_lines(" ", [line for line, _ in kept])]
    return Difference("lines", "~", "", lines)


def _lines(sign: Sign, lines: Iterable[str]) -> list[tuple[str, Difference]]:
    return [("", Difference("text", sign, line)) for line in lines]


def _document(text: str) -> Value | None:
    if not text.startswith(("{", "[")):
        return None
    try:
        return decode_implied(text.encode())
    except ConversionError:
        return None


def _nested(old: Value | None, new: Value | None, forcing: Forcing, nested: Nested) -> Difference:
    if nested.nesting in ("single", "group"):
        return _container("nested", old, new, _attributes(old, new, nested.block, forcing))
    element = Nested("single", nested.block)
    children = [(key, compare(a, b, element, inner)) for key, a, b, inner in _elements(old, new, nested, forcing)]
    shapes: dict[str, Shape] = {"list": "indexed", "set": "set", "map": "map"}
    return _container(shapes[nested.nesting], old, new, children)


def _elements(
    old: Value | None, new: Value | None, nested: Nested, forcing: Forcing
) -> list[tuple[str, Value | None, Value | None, Forcing]]:
    """The objects of a nested block or attribute, each with its key in a map and the paths that concern it."""
    if nested.nesting == "map":
        pairs = pairing.by_key(_raw(old, {}), _raw(new, {}))
        return [(key, a, b, forcing.get(key, _NOT_FORCING)) for key, a, b in pairs]
    if nested.nesting == "set":
        return [("", a, b, _NOT_FORCING) for a, b in pairing.by_membership(_raw(old, ()), _raw(new, ()))]
    indexed = enumerate(pairing.by_index(_raw(old, ()), _raw(new, ())))
    return [("", a, b, forcing.get(index, _NOT_FORCING)) for index, (a, b) in indexed]


def _attributes(
    old: Value | None, new: Value | None, block: Block, forcing: Forcing, *, legacy: bool = False
) -> list[tuple[str, Difference]]:
    """With `legacy`, an empty string counts as unset, since the old SDK cannot tell the two apart."""
    olds, news, children = _raw(old, {}), _raw(new, {}), []
    for name in olds or news:
        if (attribute := block.attributes.get(name)) is None:
            continue
        a, b = olds.get(name), news.get(name)
        inner = forcing.get(name, _NOT_FORCING)
        blank = legacy and not inner
        if a is not None and (a.raw is None or (blank and a.raw == "")):
            a = None
        if b is not None and (b.raw is None or (blank and b.raw == "")):
            b = None
        if a is not None or b is not None:
            children.append((name, compare(a, b, attribute.nested or attribute.type, inner)))
        elif attribute.write_only and (inner or old is None or new is None):
            sign = "~" if inner else _sign(old, new)
            children.append((name, Difference("text", sign, "(write-only attribute)", forces=bool(inner))))
    return children


def compare_blocks(old: Value | None, new: Value | None, block: Block, forcing: Forcing = _NOT_FORCING) -> Difference:
    """The bodies of two blocks, or of two resources."""
    old, new = old and _present(old), new and _present(new)
    if (old and old.marks) or (new and new.marks):
        return _forcing(_hidden("hidden block", old, new), bool(forcing))
    if new is not None and not new.is_known:
        return Difference("text", "+" if old is None else "~", _UNKNOWN_TEXT, forces=bool(forcing))
    attributes = _attributes(old, new, block, forcing, legacy=True)
    if not block.blocks:
        return Difference("block", _sign(old, new, attributes), "", attributes, (), None in forcing)
    olds, news = _raw(old, {}), _raw(new, {})
    blocks = [
        (name, label, body)
        for name in sorted(block.blocks)
        for label, body in _blocks(olds.get(name), news.get(name), block.blocks[name], forcing.get(name, _NOT_FORCING))
    ]
    return Difference("block", _sign(old, new, [*attributes, *blocks]), "", attributes, blocks, None in forcing)


def _forcing(difference: Difference, forces: bool) -> Difference:
    difference.forces |= forces and difference.sign != " "
    return difference


def _blocks(old: Value | None, new: Value | None, nested: Nested, forcing: Forcing) -> list[tuple[str, Difference]]:
    old, new = (side if side and side.raw else None for side in (old, new))
    if old is None and new is None:
        return []
    if nested.nesting in ("single", "group") or any(side and side.marks for side in (old, new)):
        return [("", compare_blocks(old, new, nested.block, forcing))]
    if new is not None and not new.is_known:
        return [("", compare_blocks(old, new, nested.block, forcing)), *_blocks(old, None, nested, _NOT_FORCING)]
    forces = None in forcing or (nested.nesting == "set" and bool(forcing))
    return [
        (key, _forcing(compare_blocks(a, b, nested.block, inner), forces))
        for key, a, b, inner in _elements(old, new, nested, forcing)
    ]
