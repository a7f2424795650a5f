"""Arithmetic, comparison and logic."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from operator import ge, gt, le, lt
from typing import Final

from landform.diagnostics import Range
from landform.language.evaluation.frame import Code, Frame
from landform.values import numbers
from landform.values.convert import ConversionError, convert
from landform.values.equality import equals
from landform.values.refinements import UNKNOWN_BOOL, facts_of, rules_out
from landform.values.types import BOOL, NUMBER, Type
from landform.values.value import FALSE, MARKS, NOT_NULL, TRUE, UNKNOWN, Value, unknown

# Takes the left operand and the number of problems that there were before it, and evaluates the right one.
Operator = Callable[[Frame, Value, int], Value]

_UNKNOWN_NUMBER: Final = unknown(NUMBER, NOT_NULL)
_ARITHMETIC: Final[dict[str, Callable[[Value, Value], Value]]] = {
    "+": numbers.add,
    "-": numbers.subtract,
    "*": numbers.multiply,
    "/": numbers.divide,
    "%": numbers.modulo,
}
_ORDERINGS: Final = {"<": lt, "<=": le, ">": gt, ">=": ge}


def chain(first: Code, operators: Sequence[Operator]) -> Code:
    if len(operators) == 1:
        (only,) = operators

        def evaluate_one(frame: Frame) -> Value:
            since = len(frame.problems)
            return only(frame, first(frame), since)

        return evaluate_one

    def evaluate(frame: Frame) -> Value:
        since = len(frame.problems)
        value = first(frame)
        for operator in operators:
            value = operator(frame, value, since)
        return value

    return evaluate


def binary(symbol: str, right: Code, left_at: Range, right_at: Range) -> Operator:
    if symbol in ("==", "!="):
        return _equality(right, negated=symbol == "!=")
    if symbol in ("&&", "||"):
        return _logic(right, left_at, right_at, decisive=symbol == "||")
    return _numeric(symbol, right, left_at, right_at)


def unary(symbol: str, operand: Code, at: Range) -> Code:
    of = NUMBER if symbol == "-" else BOOL

    def evaluate(frame: Frame) -> Value:
        since = len(frame.problems)
        value = _operand(frame, operand(frame), of, at)
        if value is None or len(frame.problems) > since:
            return unknown(of)
        if value.raw is None:
            return _null_operand(frame, of, at)
        if value.flags & UNKNOWN:
            return unknown(of, NOT_NULL).marked(value.marks)
        result = numbers.negate(value) if of is NUMBER else FALSE if value.raw else TRUE
        return result.marked(value.flags) if value.flags else result

    return evaluate


def _operand(frame: Frame, value: Value, of: Type, at: Range) -> Value | None:
    try:
        return convert(value, of)
    except ConversionError as error:
        frame.fail("Invalid operand", f"This operand is unsuitable: {error}.", at)
        return None


def _null_operand(frame: Frame, of: Type, at: Range) -> Value:
    frame.fail("Operation failed", "An operand must not be null.", at)
    return unknown(of)


def _equality(right: Code, *, negated: bool) -> Operator:
    def apply(frame: Frame, a: Value, since: int) -> Value:
        b = right(frame)
        if len(frame.problems) > since:
            return unknown(BOOL).marked(a.marks | b.marks)
        if a.type is b.type and type(a.raw) in (str, int) and not a.flags | b.flags:
            return TRUE if (a.raw == b.raw) is not negated else FALSE
        result = equals(a, b)
        if negated and not result.flags & UNKNOWN:
            return Value(BOOL, not result.raw, result.flags)
        return result

    return apply


def _numeric(symbol: str, right: Code, left_at: Range, right_at: Range) -> Operator:
    calculate = _ARITHMETIC.get(symbol) or _comparison(symbol)
    result_type = NUMBER if symbol in _ARITHMETIC else BOOL

    def apply(frame: Frame, a: Value, since: int) -> Value:
        b = right(frame)
        if a.type is not NUMBER or b.type is not NUMBER:
            first, second = _operand(frame, a, NUMBER, left_at), _operand(frame, b, NUMBER, right_at)
            if first is None or second is None:
                return unknown(result_type)
            a, b = first, second
        flags = a.flags | b.flags
        if len(frame.problems) > since:
            return unknown(result_type).marked(flags & MARKS)
        if a.raw is None or b.raw is None:
            return _null_operand(frame, result_type, left_at.through(right_at))
        if flags & UNKNOWN:
            return (_UNKNOWN_NUMBER if result_type is NUMBER else _compare_bounds(symbol, a, b)).marked(flags & MARKS)
        try:
            return calculate(a, b).marked(flags) if flags else calculate(a, b)
        except numbers.NumberError as error:
            frame.fail("Operation failed", f"There is no result: {error}.", left_at.through(right_at))
            return unknown(result_type)

    return apply


def _comparison(symbol: str) -> Callable[[Value, Value], Value]:
    holds = _ORDERINGS[symbol]
    return lambda a, b: TRUE if holds(a.raw, b.raw) else FALSE


def _compare_bounds(symbol: str, a: Value, b: Value) -> Value:
    """Orders unknown numbers by their bounds. As in the peers, `length(unknown) >= 0` stays unknown."""
    small, large = (a.unmarked(), b.unmarked()) if symbol[0] == "<" else (b.unmarked(), a.unmarked())
    if _lies_below(small, large):
        return TRUE
    if not _lies_below(large, small):
        return UNKNOWN_BOOL
    if len(symbol) == 1:
        return FALSE
    # "Or equal" must be ruled out too, which the peers never do for two unknowns.
    pending, other = (large, small) if small.is_known else (small, large)
    return FALSE if other.is_known and rules_out(pending, other) else UNKNOWN_BOOL


def _lies_below(a: Value, b: Value) -> bool:
    upper, lower = facts_of(a).upper, facts_of(b).lower
    return bool(upper and lower and upper[0] < lower[0])


def _logic(right: Code, left_at: Range, right_at: Range, *, decisive: bool) -> Operator:
    """`&&` and `||` evaluate both sides, for their marks. The side that decides hides the problems of the other."""
    decided, undecided = (TRUE, FALSE) if decisive else (FALSE, TRUE)

    def apply(frame: Frame, left: Value, since: int) -> Value:
        problems = frame.problems
        between = len(problems)
        given = right(frame)
        a, b = _operand(frame, left, BOOL, left_at), _operand(frame, given, BOOL, right_at)
        if a is None or b is None:
            return unknown(BOOL)
        marks = (a.flags | b.flags) & MARKS
        # The peers take null for false here, and object to it only if nothing decides.
        if not a.flags & UNKNOWN and bool(a.raw) is decisive:
            del problems[between:]
            return decided.marked(marks)
        if not b.flags & UNKNOWN and bool(b.raw) is decisive:
            del problems[since:between]
            return decided.marked(marks)
        if a.flags & UNKNOWN and (between == since or not b.flags & UNKNOWN):
            del problems[between:]
            return UNKNOWN_BOOL.marked(marks)
        if b.flags & UNKNOWN and not a.flags & UNKNOWN:
            del problems[since:between]
            return UNKNOWN_BOOL.marked(marks)
        if len(problems) > since:
            return unknown(BOOL).marked(marks)
        if a.raw is None or b.raw is None:
            return _null_operand(frame, BOOL, left_at.through(right_at))
        return undecided.marked(marks)

    return apply
