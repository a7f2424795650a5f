"""`count`, `for_each` and `enabled`: from an expression to instance keys."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Final

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import InstanceKey
from landform.config.model import Repetition
from landform.diagnostics import ConfigError, Error
from landform.language.scope import Scope
from landform.limits import MAX_INSTANCES
from landform.values.convert import convert
from landform.values.paths import ConversionError
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, object_type
from landform.values.value import (
    BORROWED,
    DYNAMIC_UNKNOWN,
    EPHEMERAL,
    NULL,
    SENSITIVE,
    Value,
    integer,
    object_of,
    tuple_of,
    unknown,
)


class Expansion(Struct, frozen=True):
    """`keys` holds `each.value` for each instance. It is empty if the expansion is not known."""

    kind: str | None
    keys: Mapping[InstanceKey, Value]
    known: bool = True

    def iterators(self, key: InstanceKey) -> dict[str, Value]:
        """`count` or `each` for one instance."""
        return iterators_of(key, self.keys[key])

    def unknown_iterators(self) -> dict[str, Value]:
        if self.kind == "count":
            return {"count": object_of({"index": unknown(NUMBER)})}
        return (
            {"each": object_of({"key": unknown(STRING), "value": DYNAMIC_UNKNOWN})} if self.kind == "for_each" else {}
        )

    def with_keys(self, keys: Iterable[InstanceKey]) -> Expansion:
        """A copy with these keys. Keys of the wrong type are left out, and the gaps in a count are filled."""
        if not self.known:
            return self
        if self.kind == "count":
            size = max((key + 1 for key in keys if isinstance(key, int)), default=0)
            return Expansion(self.kind, dict.fromkeys(range(min(size, MAX_INSTANCES)), NULL))
        if self.kind == "for_each":
            return Expansion(self.kind, dict.fromkeys(sorted(key for key in keys if isinstance(key, str)), NULL))
        return self

    def combine(self, values: Mapping[InstanceKey, Value]) -> Value:
        """What a reference to the whole block gives."""
        if not self.known:
            return DYNAMIC_UNKNOWN
        if self.kind == "count":
            return tuple_of([values[key] for key in self.keys])
        if self.kind == "for_each":
            return object_of({str(key): values[key] for key in self.keys})
        return values[None] if self.keys else NULL


SINGLE: Final = Expansion(None, {None: NULL})
_COUNT: Final = object_type({"index": NUMBER})


def iterators_of(key: InstanceKey, value: Value = DYNAMIC_UNKNOWN) -> dict[str, Value]:
    if key is None:
        return {}
    if isinstance(key, int):
        return {"count": Value(_COUNT, {"index": integer(key)})}
    return {"each": object_of({"key": Value(STRING, key), "value": value})}


def expand(repetition: Repetition | None, scope: Scope, *, allow_unknown: bool = False) -> Expansion:
    if repetition is None:
        return SINGLE
    value = repetition.expression.evaluate(scope)
    try:
        keys = _keys(repetition, value)
    except Error as error:
        raise repetition.expression.explain(error, scope) from None
    if keys is None and not allow_unknown:
        detail = (
            "It depends on values that are known only after an apply, so the instances cannot be planned. Build it "
            "from values that the configuration gives, or first apply what it depends on with -target. "
            "-allow-deferral does that for you, in rounds."
        )
        (unknowable,) = _invalid(repetition, detail).diagnostics
        raise Error([replace(unknowable, values=repetition.expression.values_in(scope, needs_known=True))])
    return Expansion(repetition.kind, keys or {}, known=keys is not None)


def _keys(repetition: Repetition, value: Value) -> dict[InstanceKey, Value] | None:
    if value.is_null:
        raise _invalid(repetition, "It cannot be null.")
    if value.deep_marks & EPHEMERAL:
        raise _invalid(
            repetition, "It cannot be ephemeral, since instances must be the same in the plan and the apply."
        )
    return {"count": _count_keys, "for_each": _each_keys, "enabled": _enabled_keys}[repetition.kind](repetition, value)


def _invalid(repetition: Repetition, detail: str) -> ConfigError:
    return ConfigError(f"Invalid {repetition.kind} argument", detail, at=repetition.expression.range)


def _converted(repetition: Repetition, value: Value, wanted: Type) -> Value:
    try:
        return convert(value, wanted)
    except ConversionError as error:
        raise _invalid(repetition, f"Unsuitable value: {error}.") from None


def _within_limit(repetition: Repetition, size: int) -> None:
    if size > MAX_INSTANCES:
        raise _invalid(repetition, f"One block can have at most {MAX_INSTANCES:,} instances. Split it into several.")


def _count_keys(repetition: Repetition, value: Value) -> dict[InstanceKey, Value] | None:
    count = _converted(repetition, value, NUMBER)
    if not count.is_known:
        return None
    if not isinstance(count.raw, int) or count.raw < 0:
        raise _invalid(repetition, "Use a whole number, zero or more.")
    _within_limit(repetition, count.raw)
    return dict.fromkeys(range(count.raw), NULL)


def _enabled_keys(repetition: Repetition, value: Value) -> dict[InstanceKey, Value] | None:
    if value.marks & SENSITIVE:
        raise _invalid(repetition, "It cannot be sensitive, since the plan would show it.")
    enabled = _converted(repetition, value, BOOL)
    if not enabled.is_known:
        return None
    return {None: NULL} if enabled.raw else {}


def _each_keys(repetition: Repetition, value: Value) -> dict[InstanceKey, Value] | None:
    of = value.type
    if value.marks & SENSITIVE:
        raise _invalid(repetition, "It cannot be sensitive, since its keys become part of addresses.")
    if of.kind not in ("map", "object", "set", "dynamic"):
        advice = " Wrap it in toset()." if of.kind in ("list", "tuple") else ""
        raise _invalid(repetition, f"Use a map or a set of strings, not a {of.kind}.{advice}")
    if not value.is_known or (of.kind == "set" and not value.is_wholly_known):
        return None
    _within_limit(repetition, len(value.raw))
    if of.kind != "set":
        return {key: item.marked(BORROWED) for key, item in value.raw.items()} if value.marks else dict(value.raw)
    if value.raw and of.element not in (STRING, DYNAMIC):
        raise _invalid(repetition, f"A set must hold strings, and this one holds values of type {of.element!r}.")
    if any(member.is_null for member in value.raw):
        raise _invalid(repetition, "The set cannot hold null.")
    return {member.raw: member.marked(value.marks) for member in value.raw}
