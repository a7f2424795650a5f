"""Checks Python values against what an argument takes, and copies them into nodes."""

from __future__ import annotations

import os
from collections.abc import Mapping, MappingView, Sequence, Set
from enum import Enum
from math import isfinite
from typing import TYPE_CHECKING, Final

from landform.build.loops import without_stand_ins
from landform.build.markers import split
from landform.build.mistakes import mistake
from landform.build.nodes import Node, Word, as_term
from landform.build.shapes import ANY, BOOL, NUMBER, STRING, Shape
from landform.build.terms import Term, template

_CONVERSIONS: Final = {"string": ' To make a string, write f"{value}".', "number": " fn.tonumber converts a string."}


class Convertible:
    """An object of this package that may stand for a value."""

    __slots__ = ()

    def _as_value(self, shape: Shape, what: str) -> Node:
        raise NotImplementedError

    if not TYPE_CHECKING:

        def __setattr__(self, name, value):
            if not name.startswith("_"):
                detail = f'A block cannot be changed once it is made. Pass "{name}" when you make it.'
                raise mistake("Assignment to an attribute", detail)
            object.__setattr__(self, name, value)


def checked(value: object, shape: Shape = ANY, what: str = "This value") -> Node:
    """`what` starts a sentence. No message shows the value, which may be a secret."""
    if isinstance(value, Enum):
        value = value.value
    if value is None:
        return None
    if isinstance(value, Convertible):
        return value._as_value(shape, what)
    if isinstance(value, str):
        expect(shape, STRING, what)
        return _string(value)
    if isinstance(value, bool):
        expect(shape, BOOL, what)
        return value
    if isinstance(value, Mapping) and shape.kind != "object":
        expect(shape, Shape("map"), what)
        entries = {key_node(key, what): checked(each, shape.element, _inside(what)) for key, each in value.items()}
        return dict(sorted(entries.items(), key=lambda entry: _order(entry[0])))
    if isinstance(value, Sequence | Set) and not isinstance(value, bytes | bytearray):
        expect(shape, Shape("list"), what)
        nodes = [checked(each, shape.element, _inside(what)) for each in value]
        return sorted(nodes, key=_order) if isinstance(value, Set) and not isinstance(value, MappingView) else nodes
    return _number(value, shape, what)


def undecided(condition: object, what: str = "The condition") -> Node:
    """A plain bool here is mostly Python's answer to a question that was meant for the plan."""
    if isinstance(condition, bool):
        detail = (
            f"{what} is a plain bool, so Python has already decided it. To test a reference, write x == None and not "
            "x is None, and use fn on a string that holds one. For a plain condition, use Python's if."
        )
        raise mistake("Condition without a reference", detail)
    if condition is None:
        raise wrong_type(BOOL, "None", what)
    return checked(condition, BOOL, what)


def expect(shape: Shape, given: Shape, what: str) -> None:
    if not shape.accepts(given):
        advice = _CONVERSIONS.get(shape.kind, "") if given in (STRING, NUMBER, BOOL) else ""
        raise wrong_type(shape, given.describe(), what, advice)


def wrong_type(shape: Shape, given: str, what: str, advice: str = "") -> Exception:
    wanted = shape.cls.__name__.lstrip("_") if shape.cls else shape.describe()
    return mistake("Incorrect value type", f"{what} must be of type {wanted}, not {given}.{advice}")


def key_node(key: object, what: str) -> Node:
    if not isinstance(key, str):
        raise mistake("Invalid key", f"{what} has a key of type {type(key).__name__}. Keys are strings.")
    return _string(key)


def literal(value: object, shape: Shape, what: str) -> Node:
    """For a place where nothing can be referred to, and so nothing is escaped."""

    def plain(node: Node) -> Node:
        if isinstance(node, Term):
            raise mistake("Reference not allowed", f"{what} must be a plain Python value, with no reference in it.")
        if isinstance(node, list):
            return [plain(each) for each in node]
        if isinstance(node, dict):
            return {plain(key): plain(each) for key, each in node.items()}
        return Word(node) if isinstance(node, str) else node

    return plain(checked(value, shape, what))


def shape_of(node: Node) -> Shape:
    if isinstance(node, Term):
        return node.shape
    if isinstance(node, list):
        return Shape("list")
    if node is None or isinstance(node, dict):  # a dict may be used as a map or as an object
        return ANY
    return STRING if isinstance(node, str) else BOOL if isinstance(node, bool) else NUMBER


def _string(text: str) -> Node:
    parts = split(text)
    if len(parts) > 1:
        return template(parts)
    if parts and isinstance(only := parts[0], Term) and only.shape != STRING:
        return Term(f"tostring({only.text})", STRING)  # a template of one part would keep that part's type
    return parts[0] if parts else ""


def _number(value: object, shape: Shape, what: str) -> Node:
    if isinstance(value, int):
        expect(shape, NUMBER, what)
        return int(value)
    from decimal import Decimal

    if not isinstance(value, float | Decimal):
        if shape != ANY:
            raise wrong_type(shape, type(value).__name__, what)
        advice = " Write a path as a string." if isinstance(value, os.PathLike) else ""
        detail = f"{what} is of type {type(value).__name__}. Use strings, numbers, bools, lists, sets and dicts."
        raise mistake("Unsupported value", detail + advice)
    expect(shape, NUMBER, what)
    if not (value.is_finite() if isinstance(value, Decimal) else isfinite(value)):
        raise mistake("Invalid number", f"{what} is {value}. A number must be finite.")
    return value if isinstance(value, Decimal) else float(value)


def _inside(what: str) -> str:
    return what if what.startswith("Each element") else f"Each element of {what[0].lower()}{what[1:]}"


def _order(node: Node) -> tuple[int, float | str]:
    if isinstance(node, str):
        return 1, node
    return (0, node) if isinstance(node, int | float) else (2, without_stand_ins(as_term(node).text))
