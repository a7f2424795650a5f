"""The verbs of `format` for numbers. Digits are those of the exact binary value, rounded half to even."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from msgspec import Struct

from landform.values.numbers import is_infinite, is_negative, number_text
from landform.values.value import Value

if TYPE_CHECKING:
    from decimal import Decimal

_PREFIXES: Final = {"b": "0b", "o": "0", "d": "", "x": "0x", "X": "0X"}


class Verb(Struct, frozen=True):
    letter: str
    index: int  # of its value, from 0
    flags: str
    width: int
    precision: int | None


def _sign(verb: Verb, negative: bool) -> str:
    return "-" if negative else "+" if "+" in verb.flags else " " if " " in verb.flags else ""


def _aligned(verb: Verb, sign: str, digits: str, *, zeros: bool) -> str:
    if zeros:
        return sign + digits.rjust(verb.width - len(sign), "0")
    return (sign + digits).ljust(verb.width) if "-" in verb.flags else (sign + digits).rjust(verb.width)


def format_whole(verb: Verb, whole: int) -> str:
    if whole == 0 and verb.precision == 0:
        return ""
    if whole.bit_length() > 10_000 and verb.letter == "d":  # `int` refuses to print so many digits
        from decimal import Decimal

        digits = str(Decimal(abs(whole)))
    else:
        digits = format(abs(whole), verb.letter)
    sign = _sign(verb, whole < 0) + (_PREFIXES[verb.letter] if "#" in verb.flags else "")
    zeros = "0" in verb.flags and "-" not in verb.flags and verb.precision is None
    return _aligned(verb, sign, digits.zfill(verb.precision or 0), zeros=zeros)


def format_fraction(verb: Verb, value: Value) -> str:
    sign = _sign(verb, is_negative(value))
    if is_infinite(value):
        return _aligned(verb, " " if sign == "+" and " " in verb.flags else sign or "+", "Inf", zeros=False)
    places = 6 if verb.precision is None else verb.precision
    if verb.letter == "f":
        digits = _rounded(value, f".{places}f")
    elif verb.letter in "eE":
        digits = _scientific(*_significant(value, places + 1))
    elif verb.precision is None:
        digits = shortest_general(value).lstrip("-")
    else:
        digits = _general(*_significant(value, places or 1), limit=places or 1)
    return _aligned(verb, sign, digits.upper() if verb.letter.isupper() else digits, zeros="0" in verb.flags)


def shortest_general(value: Value) -> str:
    """As `%g`: the fewest digits that identify the number, with an exponent from a million up."""
    text = number_text(value)
    if is_infinite(value) or value.raw == 0:
        return text
    whole, _, fraction = text.lstrip("-").partition(".")
    digits = (whole + fraction).lstrip("0")
    return "-" * is_negative(value) + _general(digits, len(digits) - len(fraction) - 1, limit=6)


def _magnitude(value: Value) -> Decimal:
    from decimal import Decimal

    numerator, denominator = value.raw.as_integer_ratio()
    places = denominator.bit_length() - 1
    return Decimal((0, Decimal(abs(numerator) * 5**places).as_tuple().digits, -places))


def _rounded(value: Value, specification: str) -> str:
    from decimal import ROUND_HALF_EVEN, localcontext

    with localcontext(rounding=ROUND_HALF_EVEN):
        return format(_magnitude(value), specification)


def _significant(value: Value, count: int) -> tuple[str, int]:
    """The first `count` significant digits, rounded, and the decimal exponent of the first."""
    mantissa, exponent = _rounded(value, f".{count - 1}e").split("e")
    return mantissa.replace(".", ""), int(exponent) if value.raw != 0 else 0


def _scientific(digits: str, exponent: int) -> str:
    return f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{exponent:+03}"


def _general(digits: str, exponent: int, *, limit: int) -> str:
    digits = digits.rstrip("0") or "0"
    if not -4 <= exponent < limit:
        return _scientific(digits, exponent)
    if exponent < 0:
        return "0." + "0" * (-exponent - 1) + digits
    return f"{digits[: exponent + 1].ljust(exponent + 1, '0')}.{digits[exponent + 1 :]}".rstrip(".")
