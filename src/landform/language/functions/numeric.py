"""Functions of numbers."""

from __future__ import annotations

import math
import sys
from collections.abc import Callable, Sequence
from functools import reduce
from operator import attrgetter
from string import ascii_lowercase, ascii_uppercase, digits
from typing import Any, Final

from landform.language.function import WHOLE, CallError, converted, function
from landform.language.functions.limits import MAX_RANGE_LENGTH
from landform.language.functions.shapes import SEQUENCES, require_kind
from landform.values import numbers
from landform.values.types import DYNAMIC, NUMBER, STRING, Type, list_type
from landform.values.value import Value, integer, list_of, unknown

_PAYLOAD: Final = attrgetter("raw")
_DIGITS: Final = digits + ascii_lowercase + ascii_uppercase
_MAX_DIGITS: Final = 2000


@function(NUMBER, returns=NUMBER)
def abs_(value: Value) -> Value:
    return numbers.negate(value) if numbers.is_negative(value) else value


def _rounded(value: Value, to_whole: Callable[[Any], int]) -> Value:
    if numbers.is_infinite(value):
        return value
    return numbers.with_precision(to_whole(value.raw), numbers.precision_of(value))


@function(NUMBER, returns=NUMBER)
def ceil(value: Value) -> Value:
    return _rounded(value, math.ceil)


@function(NUMBER, returns=NUMBER)
def floor(value: Value) -> Value:
    return _rounded(value, math.floor)


@function(WHOLE, returns=NUMBER)
def signum(whole: int) -> Value:
    return integer((whole > 0) - (whole < 0))


def _some(values: Sequence[Value]) -> Sequence[Value]:
    if not values:
        raise CallError("at least one number is required")
    return values


@function(variadic=NUMBER, returns=NUMBER)
def max_(*values: Value) -> Value:
    return max(_some(values), key=_PAYLOAD)


@function(variadic=NUMBER, returns=NUMBER)
def min_(*values: Value) -> Value:
    return min(_some(values), key=_PAYLOAD)


@function(DYNAMIC, returns=NUMBER)
def sum_(items: Value) -> Value:
    require_kind(items, SEQUENCES, 0)
    if not items.is_wholly_known:
        return unknown(NUMBER)
    terms = [converted(item, NUMBER, 0) for item in _some(items.raw)]
    if any(term.is_null for term in terms):
        raise CallError("an element is null, and must be a number", 0)
    return reduce(numbers.add, terms)


def _float(value: Value, position: int) -> float:
    if not (numbers.is_infinite(value) or abs(int(value.raw)) <= sys.float_info.max):
        raise CallError("the number is too large for a 64-bit float", position)
    return math.copysign(float(value.raw), -1 if numbers.is_negative(value) else 1)


@function(NUMBER, NUMBER, returns=NUMBER)
def log(value: Value, base: Value) -> Value:
    from landform.language.functions.floats import ln, quotient

    return numbers.number(quotient(ln(_float(value, 0)), ln(_float(base, 1))))


@function(NUMBER, NUMBER, returns=NUMBER)
def pow_(base: Value, exponent: Value) -> Value:
    from landform.language.functions.floats import power

    return numbers.number(power(_float(base, 0), _float(exponent, 1)))


def _parseint_type(text: Value, _base: Value) -> Type:
    if text.type is not STRING:
        raise CallError("a string is required", 0)
    return NUMBER


@function(DYNAMIC, WHOLE, returns=_parseint_type)
def parseint(given: Value, base: int) -> Value:
    if not 2 <= base <= len(_DIGITS):
        raise CallError(f"the base must be between 2 and {len(_DIGITS)}", 1)
    text = given.raw[1:] if given.raw.startswith(("+", "-")) else given.raw
    if len(text) > _MAX_DIGITS:
        raise CallError(f"the number has more than {_MAX_DIGITS} digits", 0)
    values = [_DIGITS.find(digit) for digit in (text.lower() if base <= 36 and text.isascii() else text)]
    if not values or not all(0 <= value < base for value in values):
        raise CallError("this is not a whole number in the given base", 0, quoting=f'"{given.raw}"')
    whole = reduce(lambda total, value: total * base + value, values)
    return integer(-whole if given.raw[0] == "-" else whole)


@function(variadic=NUMBER, returns=list_type(NUMBER))
def range_(*bounds: Value) -> Value:
    if not 1 <= len(bounds) <= 3:
        raise CallError("it takes one, two or three arguments")
    current, limit = bounds[:2] if len(bounds) > 1 else (numbers.number(0.0), bounds[0])
    step = bounds[2] if len(bounds) == 3 else integer(-1 if limit.raw < current.raw else 1)
    down = step.raw < 0
    if limit.raw > current.raw if down else limit.raw < current.raw:
        raise CallError("the step leads away from the limit", 1)
    items: list[Value] = []
    while current.raw > limit.raw if down else current.raw < limit.raw:
        if len(items) == MAX_RANGE_LENGTH:
            raise CallError(f"a range can have at most {MAX_RANGE_LENGTH} numbers")
        items.append(current)
        current = numbers.add(current, step)
    return list_of(NUMBER, items)
