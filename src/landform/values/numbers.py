"""Making, printing and calculating with numbers, digit for digit as the peers' binary floats do.

A result has the greater precision of its operands. Whole numbers that fit it are exact, so they stay Python ints.
"""

from __future__ import annotations

import math
import re
from typing import Any, Final

from landform.values.reals import (
    FLOAT_PRECISION,
    INFINITY,
    NEGATIVE_INFINITY,
    PRECISION,
    Real,
    arithmetic,
    decimal_text,
    make_binary,
    shortest_text,
)
from landform.values.types import NUMBER
from landform.values.value import SizedNumber, Value

# A number is printed in full, so without a limit `1e999999999` would fill the memory.
MAX_EXPONENT: Final = 100_000
_MAX_BINARY_EXPONENT: Final = math.ceil(MAX_EXPONENT * math.log2(10))
_OUT_OF_RANGE: Final = f"the number is out of range: its decimal exponent must be within ±{MAX_EXPONENT}"
# Every decimal this short survives a trip through PRECISION bits.
_SAFE_DIGITS: Final = 150
# A positive result below this, from a plain operand, is exact and has no sign or precision to keep.
_USUAL: Final = 2**62
_SYNTAX: Final = r"([+-]?)(?=\.?[0-9])([0-9]*)\.?([0-9]*)(?:([eEpP])([+-]?[0-9]{1,18}))?"


class NumberError(ValueError):
    """Invalid text or an undefined operation. The message never shows an operand, which may be secret."""


def number(source: Any) -> Value:
    """The number for an int, a text, a float (which keeps its 53 bits), a `Real` or an mpfr."""
    if isinstance(source, int):
        if source.bit_length() <= PRECISION:
            return Value(NUMBER, source)
        return _from_binary(make_binary(source, PRECISION))
    if isinstance(source, str):
        return parse_number(source)
    if isinstance(source, float):
        return _from_float(source)
    return Value(NUMBER, source) if isinstance(source, Real) else _from_binary(source)


def parse_number(text: str) -> Value:
    if text.isascii() and text.isdigit() and len(text) <= _SAFE_DIGITS:
        return Value(NUMBER, int(text))
    if text in ("inf", "Inf", "+inf", "+Inf", "-inf", "-Inf"):
        return _from_float(float(text))
    match = re.fullmatch(_SYNTAX, text)
    if match is None:
        raise NumberError("a number is required")
    sign, whole, fraction, letter, power = match.groups("")
    sign = sign.strip("+")
    digits = (whole + fraction).lstrip("0")
    if not digits:
        return _whole(0, PRECISION, negative_zero=bool(sign))
    binary_power, decimal_power = (int(power), 0) if letter in ("p", "P") else (0, int(power or 0))
    exponent = decimal_power - len(fraction)
    if abs(exponent + len(digits) - 1) > MAX_EXPONENT or abs(binary_power) > _MAX_BINARY_EXPONENT:
        raise NumberError(_OUT_OF_RANGE)
    if binary_power or len(digits) + max(exponent, 0) > _SAFE_DIGITS:
        scaled = arithmetic(PRECISION).mul(make_binary(f"{sign}{digits}e{exponent}", PRECISION), _two_to(binary_power))
        return _from_binary(scaled)
    plain = sign + decimal_text(digits, exponent)
    return Value(NUMBER, Real(PRECISION, text=plain) if "." in plain else int(plain))


def number_text(value: Value) -> str:
    """A known number as the peers convert it to a string."""
    raw = value.raw
    if type(raw) is Real:
        return raw.text
    if 0 < raw.bit_length() <= FLOAT_PRECISION:
        return str(raw)
    if raw.bit_length() > (bits := precision_of(value)):
        return shortest_text(raw, 1, bits)
    return "-0" if not raw and is_negative(value) else str(raw)


def precision_of(value: Value) -> int:
    if type(value) is SizedNumber:
        return value.precision
    return value.raw.precision if type(value.raw) is Real else PRECISION


def is_negative(value: Value) -> bool:
    """The sign bit, which a zero has too."""
    return bool(value.raw < 0) or (isinstance(value, SizedNumber) and value.negative_zero)


def is_infinite(value: Value) -> bool:
    return isinstance(value.raw, Real) and value.raw.is_infinite


def with_precision(whole: int, precision: int) -> Value:
    """A whole number that is known to fit the precision, such as the floor of a fraction that has it."""
    return _whole(whole, precision)


def to_binary(value: Value) -> Any:
    """The exact value as an mpfr."""
    raw = value.raw
    source = raw.binary if isinstance(raw, Real) else raw or (-0.0 if is_negative(value) else 0)
    return make_binary(source, precision_of(value))


def add(a: Value, b: Value) -> Value:
    if type(a.raw) is type(b.raw) is int and Value in (type(a), type(b)) and 0 < (usual := a.raw + b.raw) < _USUAL:
        return Value(NUMBER, usual)
    bits = _shared_precision(a, b)
    if type(a.raw) is type(b.raw) is int and (total := a.raw + b.raw).bit_length() <= bits:
        return _whole(total, bits, not total and is_negative(a) and is_negative(b))
    return _calculated(arithmetic(bits).add(to_binary(a), to_binary(b)), "infinities of opposite signs have no sum")


def subtract(a: Value, b: Value) -> Value:
    return add(a, negate(b))


def negate(a: Value) -> Value:
    raw = a.raw
    if not isinstance(raw, Real):
        return _whole(-raw, precision_of(a), negative_zero=not raw and not is_negative(a))
    if raw.is_infinite:
        return Value(NUMBER, NEGATIVE_INFINITY if raw is INFINITY else INFINITY)
    # The shortest text identifies the number, so changing its sign is exact.
    return Value(NUMBER, Real(raw.precision, text=raw.text[1:] if raw.text[0] == "-" else "-" + raw.text))


def multiply(a: Value, b: Value) -> Value:
    """Unlike the other operations, a product gains the bits that it needs, up to PRECISION."""
    if type(a.raw) is type(b.raw) is int and Value in (type(a), type(b)) and 0 < (usual := a.raw * b.raw) < _USUAL:
        return Value(NUMBER, usual)
    bits = _shared_precision(a, b)
    if type(a.raw) is type(b.raw) is int and (exact := a.raw * b.raw).bit_length() <= bits:
        return _whole(exact, bits, not exact and is_negative(a) != is_negative(b))
    product = arithmetic(PRECISION).mul(to_binary(a), to_binary(b))
    if product.is_regular():
        mantissa = product.as_mantissa_exp()[0]
        bits = max(bits, mantissa.bit_length() - mantissa.bit_scan1())
    return _calculated(make_binary(product, bits), "zero cannot be multiplied by infinity")


def divide(a: Value, b: Value) -> Value:
    bits = _shared_precision(a, b)
    if type(a.raw) is int and type(b.raw) is int and a.raw and b.raw and not a.raw % b.raw:
        return _whole(a.raw // b.raw, bits)
    quotient = arithmetic(bits).div(to_binary(a), to_binary(b))
    return _calculated(quotient, "zero cannot be divided by zero, nor infinity by infinity")


def modulo(a: Value, b: Value) -> Value:
    """`a - b * trunc(a / b)`, rounded at each step to the precision of `a`; `a` itself if `b` is zero."""
    bits = precision_of(a)
    if type(a.raw) is type(b.raw) is int and b.raw and a.raw.bit_length() < bits:
        if a.raw > 0 and b.raw > 0:
            return _whole(a.raw % b.raw, bits)
        remainder = abs(a.raw) % abs(b.raw)
        return _whole(-remainder if a.raw < 0 else remainder, bits, not a.raw and is_negative(a) and b.raw > 0)
    if is_infinite(a) or is_infinite(b):
        raise NumberError("infinity has no remainder")
    if b.raw == 0:
        return a
    context = arithmetic(bits)
    times = make_binary(int(divide(a, b).raw), bits)
    return _from_binary(context.sub(to_binary(a), context.mul(to_binary(b), times)))


def _shared_precision(a: Value, b: Value) -> int:
    if type(b) is Value and type(b.raw) is int:
        return PRECISION
    return max(precision_of(a), precision_of(b))


def _two_to(power: int) -> Any:
    return arithmetic(PRECISION).pow(make_binary(2, PRECISION), power)


def _whole(whole: int, precision: int, negative_zero: bool = False) -> Value:
    if precision == PRECISION and not negative_zero:
        return Value(NUMBER, whole)
    return SizedNumber(NUMBER, whole, 0, precision, negative_zero)


def _calculated(result: Any, undefined: str) -> Value:
    if result.is_nan():
        raise NumberError(undefined)
    return _from_binary(result)


def _from_float(source: float) -> Value:
    if math.isnan(source):
        raise NumberError("the result is not a number")
    if math.isinf(source):
        return Value(NUMBER, INFINITY if source > 0 else NEGATIVE_INFINITY)
    if source.is_integer():
        return _whole(int(source), FLOAT_PRECISION, negative_zero=not source and math.copysign(1, source) < 0)
    return Value(NUMBER, Real(FLOAT_PRECISION, binary=source))


def _from_binary(source: Any) -> Value:
    if not source.is_finite():
        return _from_float(float(source))
    if source.is_zero():
        return _whole(0, source.precision, negative_zero=source.is_signed())
    if abs(source.as_mantissa_exp()[1] + source.precision - 1) > _MAX_BINARY_EXPONENT:
        raise NumberError(_OUT_OF_RANGE)
    if source.is_integer():
        return _whole(int(source), source.precision)
    return Value(NUMBER, Real(source.precision, binary=source))
