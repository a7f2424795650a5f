"""Values as ordinary Python objects, and back."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Set
from typing import Any, Final, Literal, final

from landform.values.convert import convert
from landform.values.numbers import NumberError, number
from landform.values.paths import ConversionError, Step
from landform.values.reals import Real
from landform.values.types import DYNAMIC, set_type
from landform.values.value import DYNAMIC_UNKNOWN, NULL, SENSITIVE, Value, boolean, integer, object_of, string, tuple_of

Use = Literal["tested for truth", "ordered", "formatted"]

# One for each provider method that is running. It is told of a use of `UNKNOWN`, and says whether to let that pass.
use_handlers: Final[set[Callable[[Use], bool]]] = set()


@final
class Unknown:
    """Stands for a value that will be known after apply. `UNKNOWN` is the only one.

    Truth, ordering and formatting raise `TypeError`, so that no check passes on a value that nobody knows.
    """

    __slots__ = ()

    def __repr__(self) -> str:
        return "UNKNOWN"

    def __reduce__(self) -> str:
        return "UNKNOWN"

    def __bool__(self) -> bool:
        _refuse("tested for truth")
        return True

    def __str__(self) -> str:
        _refuse("formatted")
        return "UNKNOWN"

    def __format__(self, spec: str) -> str:
        _refuse("formatted")
        return object.__format__(self, spec)

    def __lt__(self, other: object) -> bool:
        _refuse("ordered")
        return NotImplemented

    __le__ = __gt__ = __ge__ = __lt__


def _refuse(use: Use) -> None:
    if not any(handler(use) for handler in use_handlers.copy()):
        advice = "Check `value is landform.UNKNOWN` first" + (", or use `repr`" if use == "formatted" else "")
        raise TypeError(f"This value is not known until apply, so it cannot be {use}. {advice}.")


UNKNOWN: Final = Unknown()


@final
class Sensitive:
    """Marks an input as sensitive, as `sensitive()` does in the language. Printing it does not show the value."""

    __slots__ = ("value",)

    def __init__(self, value: object) -> None:
        self.value = value

    def __repr__(self) -> str:
        return "Sensitive(...)"


def to_python(value: Value) -> Any:
    """Lists, sets and tuples become lists; maps and objects, dicts; fractions, the nearest float. Marks are lost."""
    if not value.is_known:
        return UNKNOWN
    raw = value.raw
    if type(raw) is dict:
        return {key: to_python(item) for key, item in raw.items()}
    if type(raw) is tuple:
        return [to_python(item) for item in raw]
    return float(raw) if isinstance(raw, Real) else raw


def from_python(source: object) -> Value:
    """The value that the same data would be as a literal: lists become tuples, and dicts objects."""
    match source:
        case None:
            return NULL
        case bool():
            return boolean(source)
        case str():
            return _string(source)
        case int():
            return _number(int(source))
        case float():
            return _number(float.__repr__(source))
        case Value():
            return source
        case Sensitive():
            return _sensitive(source.value)
        case Unknown():
            return DYNAMIC_UNKNOWN
        case list() | tuple():
            return tuple_of([_child(integer(index), item) for index, item in enumerate(source)])
        case Mapping():
            if not all(isinstance(key, str) for key in source):
                raise ConversionError("the keys of a mapping must be strings")
            return object_of({_string(key).raw: _child(key, item) for key, item in source.items()})
        case Set():
            return convert(tuple_of(map(from_python, source)), set_type(DYNAMIC))
    return _from_library_type(source)


def _from_library_type(source: object) -> Value:
    from decimal import Decimal
    from os import PathLike, fsdecode

    if isinstance(source, Decimal):
        return _number(str(source))
    if isinstance(source, PathLike):
        return _string(fsdecode(source))
    raise ConversionError(f"a Python {type(source).__name__} has no counterpart in the language")


def _sensitive(source: object) -> Value:
    try:
        return from_python(source).marked(SENSITIVE)
    except ConversionError as error:
        raise ConversionError(error.message) from None  # the path would show its keys


def _child(step: Step, source: object) -> Value:
    try:
        return from_python(source)
    except ConversionError as error:
        raise error.within(step) from None


def _string(source: str) -> Value:
    try:
        return string(source.encode().decode())  # also turns a subclass, such as an enum's member, into plain text
    except UnicodeError:
        raise ConversionError("the text is not valid Unicode") from None


def _number(source: int | str) -> Value:
    try:
        return number(source)
    except NumberError as error:
        raise ConversionError(str(error)) from None
