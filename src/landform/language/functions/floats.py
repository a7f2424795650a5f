"""Logarithms and powers of 64-bit floats, rounded as on the peers' x86-64 builds.

The C library is more accurate, and so differs in the last digit: `log(243, 3)` must be 5, or its `floor` is wrong.
"""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Final

# ln 2 in two parts, so that its product with an exponent is nearly exact; and fdlibm's polynomial for ln.
_LOG_LN2: Final = (6.93147180369123816490e-01, 1.90821492927058770002e-10)
_EXP_LN2: Final = (0.6931471805596629565116018, 0.2823529056303157712258845e-12)
_ODD_TERMS: Final = (0.1479819860511658591, 0.1818357216161805012, 0.2857142874366239149, 0.6666666666666735130)
_EVEN_TERMS: Final = (0.1531383769920937332, 0.2222219843214978396, 0.3999999999940941908)


def _polynomial(coefficients: tuple[float, ...], x: float) -> float:
    total = 0.0
    for coefficient in coefficients:
        total = total * x + coefficient
    return total


def _fused(a: float, b: float, c: float) -> float:
    """`a * b + c` with a single rounding."""
    return float(Fraction(a) * Fraction(b) + Fraction(c))


def quotient(a: float, b: float) -> float:
    return a / b if b else a * math.copysign(math.inf, b)


def ln(x: float) -> float:
    if not 0 < x < math.inf:
        return -math.inf if x == 0 else math.nan if x < 0 else x
    # The peers take the bits of a subnormal number for those of a normal one.
    mantissa, exponent = math.frexp(x) if x >= 2.0**-1022 else (0.5 + x * 2.0**1021, -1022)
    if mantissa < math.sqrt(0.5):
        mantissa, exponent = mantissa * 2, exponent - 1
    f = mantissa - 1
    s = f / (2 + f)
    square = s * s
    fourth = square * square
    series = square * _polynomial(_ODD_TERMS, fourth) + fourth * _polynomial(_EVEN_TERMS, fourth)
    half_square = 0.5 * f * f
    return exponent * _LOG_LN2[0] - ((half_square - (s * (half_square + series) + exponent * _LOG_LN2[1])) - f)


def _exp(x: float) -> float:
    """A Taylor series for a sixteenth of the reduced argument, then four squarings of one plus the sum."""
    exponent = round(x * math.log2(math.e))
    for part in _EXP_LN2:
        x = _fused(-exponent, part, x)
    x /= 16
    series = 0.0
    for term in range(8, 0, -1):
        series = _fused(series, x, 1 / math.factorial(term))
    x *= series
    for _ in range(3):
        x *= x + 2
    return math.ldexp(_fused(x, x + 2, 1), exponent)


def _is_odd(y: float) -> bool:
    return abs(math.fmod(y, 2)) == 1


def power(x: float, y: float) -> float:
    """`x ** y` as Go computes it. Gives NaN or an infinity where Python would raise."""
    if x == 0 and y < 0:
        return math.copysign(math.inf, x) if math.isfinite(y) and _is_odd(y) else math.inf
    if x in (0, 1) or y in (0, 1) or math.isinf(x) or math.isinf(y):
        return math.pow(x, y)
    if x < 0 and not y.is_integer():
        return math.nan
    if abs(y) == 0.5:
        return math.sqrt(x) if y > 0 else 1 / math.sqrt(x)
    fraction, whole = math.modf(abs(y))
    if fraction > 0.5:
        fraction, whole = fraction - 1, whole + 1
    mantissa, exponent = _times_power(_exp(fraction * ln(x)) if fraction else 1.0, x, int(whole))
    if y < 0:
        mantissa, exponent = 1 / mantissa, -exponent
    try:
        return math.ldexp(mantissa, exponent)
    except OverflowError:
        return math.copysign(math.inf, mantissa)


def _times_power(factor: float, x: float, times: int) -> tuple[float, int]:
    """`factor * x**times` by repeated squaring, with the power of two kept apart so that nothing overflows."""
    exponent = 0
    square, square_exponent = math.frexp(x)
    while times:
        if times & 1:
            factor, carry = math.frexp(factor * square)
            exponent += square_exponent + carry
        square, carry = math.frexp(square * square)
        square_exponent = 2 * square_exponent + carry
        times >>= 1
    return factor, exponent
