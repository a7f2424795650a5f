"""`a ? b : c`.

Both results are evaluated, since together they decide the type and the marks. Only the problems of the chosen one are
reported, and those of neither while the condition is unknown.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any, Final

from landform.language.evaluation.frame import Code, Frame
from landform.syntax.tree import Conditional
from landform.values.convert import ConversionError, convert
from landform.values.refinements import facts_of, refined
from landform.values.types import BOOL, DYNAMIC, NUMBER, Type
from landform.values.unify import unify
from landform.values.value import MARKS, NULL, UNKNOWN, Refinements, Value, unknown

_INCONSISTENT: Final = "Inconsistent conditional result types"


def conditional(node: Conditional, condition: Code, if_true: Code, if_false: Code) -> Code:
    def evaluate(frame: Frame) -> Value:
        problems = frame.problems
        since = len(problems)
        yes = if_true(frame)
        yes_problems = frame.take_problems(since) if len(problems) > since else None
        no = if_false(frame)
        no_problems = frame.take_problems(since) if len(problems) > since else None
        of = yes.type if yes.type is no.type else _result_type(yes, no)
        if of is None:
            detail = partial(_describe_mismatch, yes.type, no.type, with_names=frame.may_show(yes, no))
            return frame.fail(_INCONSISTENT, detail, node.if_true.range.through(node.if_false.range))
        choice = condition(frame)
        marks = (choice.flags | yes.flags | no.flags) & MARKS
        if choice.flags & UNKNOWN:
            return _either(of, yes, no).marked(marks)
        truth = choice.raw if choice.type is BOOL and choice.raw is not None else _truth(frame, node, choice)
        if truth is None:
            return unknown(of)
        result, its_problems = (yes, yes_problems) if truth else (no, no_problems)
        if its_problems:
            problems.extend(its_problems)
        if result.type is not of:
            result = _converted(frame, node, result, of)
        return result.marked(marks) if marks else result

    return evaluate


def _result_type(yes: Value, no: Value) -> Type | None:
    if yes.type is not DYNAMIC and no.type is not DYNAMIC:
        return unify((yes.type, no.type))
    return no.type if yes == NULL else yes.type if no == NULL else DYNAMIC


def _truth(frame: Frame, node: Conditional, choice: Value) -> bool | None:
    if choice.raw is None:
        frame.fail("Null condition", "The condition must be true or false, and it is null.", node.condition.range)
        return None
    try:
        return bool(convert(choice, BOOL).raw)
    except ConversionError as error:
        frame.fail("Incorrect condition type", f"The condition is unsuitable: {error}.", node.condition.range)
        return None


def _converted(frame: Frame, node: Conditional, result: Value, of: Type) -> Value:
    try:
        return convert(result, of)
    except ConversionError as error:
        reason = error.message if frame.secret else error
        frame.fail(_INCONSISTENT, f"The chosen result is unsuitable: {reason}.", node.range)
        return unknown(of)


def _either(of: Type, yes: Value, no: Value) -> Value:
    """The result for an unknown condition: an unknown, refined by what is true of both results."""
    if yes.raw is None and no.raw is None:
        return Value(of, None)
    a, b = facts_of(yes), facts_of(no)
    not_null = a.not_null and b.not_null
    if yes.type is no.type and of is NUMBER:
        return refined(
            of, Refinements(not_null, lower=_wider(a.lower, b.lower, min), upper=_wider(a.upper, b.upper, max))
        )
    if yes.type is no.type and of.is_collection:
        most = None if a.max_length is None or b.max_length is None else max(a.max_length, b.max_length)
        return refined(of, Refinements(not_null, min_length=min(a.min_length, b.min_length), max_length=most))
    return refined(of, Refinements(not_null))


def _wider(a: tuple[Any, bool] | None, b: tuple[Any, bool] | None, pick: Callable[..., Any]) -> tuple[Any, bool] | None:
    if a is None or b is None:
        return None
    limit = pick(a[0], b[0])
    return limit, any(inclusive for each, inclusive in (a, b) if each == limit)


def _describe_mismatch(yes: Type, no: Type, *, with_names: bool) -> str:
    return f"The two results must convert to one type, but {_difference(yes, no, with_names)}."


def _difference(yes: Type, no: Type, with_names: bool) -> str:
    if with_names and yes.kind == no.kind == "object":
        if lone := yes.attributes.keys() ^ no.attributes.keys():
            return (
                f'only the {"true" if min(lone) in yes.attributes else "false"} result has an attribute "{min(lone)}"'
            )
        for name, each in yes.attributes.items():
            if unify((each, no.attributes[name])) is None:
                return f'in attribute "{name}", {_difference(each, no.attributes[name], with_names)}'
    if yes.kind == no.kind == "tuple":
        if len(yes.elements) != len(no.elements):
            return f"the tuples have {len(yes.elements)} and {len(no.elements)} elements, which are not all of one type"
        for index, pair in enumerate(zip(yes.elements, no.elements, strict=True)):
            if unify(pair) is None:
                return f"in element {index}, {_difference(*pair, with_names)}"
    if yes.kind == no.kind and yes.is_collection:
        return f"in the elements, {_difference(yes.element, no.element, with_names)}"
    if yes.kind == no.kind:
        return "something inside them differs"
    return f"the true result has type {yes.description} and the false result {no.description}"
