"""Paths into values."""

from __future__ import annotations

from collections.abc import Iterable

from landform.addresses import quote
from landform.values.numbers import number_text
from landform.values.types import DYNAMIC, NUMBER, STRING
from landform.values.value import UNKNOWN, Value, integer, unknown

# A `str` names an attribute of an object. A `Value` is an index, a map's key or a set's element.
Step = str | Value
Path = tuple[Step, ...]


class ConversionError(Exception):
    """A value does not fit a type. Neither the message nor the path shows anything sensitive."""

    def __init__(self, message: str, path: Path = ()) -> None:
        super().__init__(message, path)
        self.message = message
        self.path = path

    def within(self, step: Step) -> ConversionError:
        return ConversionError(self.message, (step, *self.path))

    def __str__(self) -> str:
        return f"at {path_text(self.path).removeprefix('.')}: {self.message}" if self.path else self.message


def steps_into(value: Value) -> Iterable[tuple[Step, Value]]:
    """The children of a known container, each with the step that leads to it."""
    kind, raw = value.type.kind, value.raw
    if kind == "object":
        return raw.items()  # type: ignore[no-any-return]
    if kind == "map":
        return [(Value(STRING, key), item) for key, item in raw.items()]
    if kind == "set":
        return zip(raw, raw, strict=True)
    return [(integer(index), item) for index, item in enumerate(raw)]


def step_key(step: Step) -> object:
    """The dict key or tuple index of a step. An attribute name and a string key give the same."""
    return step if isinstance(step, str) else step.raw


def get_path(value: Value, path: Path) -> Value | None:
    """The value at the path, with the marks of what holds it; None if there is none. An unknown holds unknowns."""
    for step in path:
        child = _unknown_child(value, step) if value.flags & UNKNOWN else _child(value, step)
        if child is None:
            return None
        value = child.marked(value.marks) if value.flags else child
    return value


def _child(value: Value, step: Step) -> Value | None:
    raw, key = value.raw, step_key(step)
    if type(raw) is dict:
        return raw.get(key)
    if type(raw) is not tuple:
        return None
    if value.type.kind == "set":
        return step if isinstance(step, Value) and step in raw else None
    return raw[key] if type(key) is int and 0 <= key < len(raw) else None


def _unknown_child(value: Value, step: Step) -> Value | None:
    of, key = value.type, step_key(step)
    if of.kind == "object":
        return unknown(of.attributes[key]) if isinstance(key, str) and key in of.attributes else None
    if of.kind == "tuple":
        return unknown(of.elements[key]) if type(key) is int and 0 <= key < len(of.elements) else None
    return unknown(of.element) if of.is_collection or of is DYNAMIC else None


def path_text(path: Path) -> str:
    """As it follows an address: `.tags["a"][0]`."""
    return "".join([f".{step}" if isinstance(step, str) else f"[{_key_text(step)}]" for step in path])


def _key_text(key: Value) -> str:
    if key.flags or key.raw is None:
        return "..."
    if key.type is STRING:
        return quote(key.raw)
    return number_text(key) if key.type is NUMBER else "..."
