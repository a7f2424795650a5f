"""Function calls, and `try`, `can` and `convert`, which look like calls but take an expression or a type."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from operator import is_

from landform.diagnostics import did_you_mean
from landform.language.constraints import TypeConstraint
from landform.language.evaluation.frame import Code, Frame, Problem, constant, failing
from landform.language.function import CallError, Function
from landform.language.function_table import FileProbe, file_probe
from landform.syntax.tree import Call
from landform.values.convert import ConversionError, convert
from landform.values.marks import strip_marks
from landform.values.types import BOOL, DYNAMIC, STRING
from landform.values.value import (
    ANY_MARKS,
    ANY_UNKNOWN,
    DYNAMIC_UNKNOWN,
    EPHEMERAL,
    FALSE,
    TRUE,
    UNKNOWN,
    Value,
    unknown,
)


def call(node: Call, arguments: Sequence[Code], *, may_repeat: bool) -> Code:
    """If its arguments `may_repeat`, a pure function is not called again on the very same values.

    Each instance that says `keys(local.m)[count.index]` has the same map, so this keeps the total cost linear.
    """
    name, probe = node.name, file_probe(node.name)
    built_in: Function | None = None  # the same in every table, unlike a provider's
    last: tuple[Sequence[Value], Value] | None = None

    def evaluate(frame: Frame) -> Value:
        nonlocal built_in, last
        functions, problems = frame.scope.functions, frame.problems
        if functions is None or (function := built_in or functions.get(name)) is None:
            return _no_function(frame, node)
        if built_in is None and "::" not in name:
            built_in = function
        since = len(problems)
        values = []
        for argument in arguments:  # Before Python 3.12, a comprehension costs a call.
            values.append(argument(frame))
        if node.expand_final and values:
            if (expanded := _expanded(frame, node, values)) is None:
                return DYNAMIC_UNKNOWN
            values = expanded
        if len(problems) > since:
            return DYNAMIC_UNKNOWN
        if probe:
            _report_file_read(frame, probe, values)
        if (known := last) and len(known[0]) == len(values) and all(map(is_, known[0], values)):
            return known[1]
        try:
            result = function.call(values, functions)
        except CallError as error:
            return _failed(frame, node, function, len(values), error)
        if may_repeat and built_in and not built_in.takes_table:
            last = (values, result)
        return result

    return evaluate


def _report_file_read(frame: Frame, probe: FileProbe, values: Sequence[Value]) -> None:
    """Reports the file, even if unknown variables delay its reading. An ephemeral path is not reported."""
    functions, wanted = frame.scope.functions, 2 if probe == "fileset" else 1
    if functions is None or functions.on_file_read is None or frame.secret:
        return
    given = [each for each in values[:wanted] if each.type is STRING and each.raw is not None]
    if len(given) == wanted and not any(each.flags & (UNKNOWN | EPHEMERAL) for each in given):
        sensitive = any(each.flags & ANY_MARKS for each in given)
        functions.on_file_read(probe, tuple(each.raw for each in given), sensitive)


def _no_function(frame: Frame, node: Call) -> Value:
    functions, name = frame.scope.functions, node.name
    if functions is None:
        return frame.fail("Function calls not allowed", "Only a literal value can be used here.", node.range)
    if name.startswith("provider::"):
        detail = f'There is no function "{name}". Its provider must have it, and be listed in required_providers.'
        return frame.fail("Call to unknown function", detail, node.name_range)
    return frame.fail(
        "Call to unknown function",
        lambda: f'There is no function named "{name}".{did_you_mean(name, functions.names())}',
        node.name_range,
    )


def _expanded(frame: Frame, node: Call, values: list[Value]) -> list[Value] | None:
    """The arguments of `f(a, rest...)`, or None if `rest` is unknown or not a sequence."""
    *first, last = values
    if last.raw is None or not (last.type is DYNAMIC or last.type.kind in ("list", "set", "tuple")):
        detail = 'The argument before "..." must be a list, a set or a tuple, and not null.'
        frame.fail("Invalid expanding argument value", detail, node.arguments[-1].range)
        return None
    return None if last.flags & UNKNOWN else [*first, *(item.marked(last.marks) for item in last.raw)]


def _failed(frame: Frame, node: Call, function: Function, given: int, error: CallError) -> Value:
    reason = (error.discreet if frame.secret else error.message).rstrip(".")
    if error.argument is not None and error.argument < given:
        at = node.arguments[min(error.argument, len(node.arguments) - 1)].range
        detail = f'Argument {error.argument + 1} of "{node.name}" is unsuitable: {reason}.'
        return frame.fail("Invalid function argument", detail, at, node.range)
    summary = "Error in function call"
    if given < len(function.parameters):
        summary = "Not enough function arguments"
    elif given > len(function.parameters) and function.variadic is None:
        summary = "Too many function arguments"
    return frame.fail(summary, f'The call to "{node.name}" failed: {reason}.', node.range)


def expanding(node: Call, arguments: Sequence[Code], build: Callable[[Call, Sequence[Code]], Code]) -> Code:
    """A `try` or `can` with "...". The last argument is evaluated beforehand, so its errors are not caught."""

    def evaluate(frame: Frame) -> Value:
        rest = _expanded(frame, node, [arguments[-1](frame)])
        return DYNAMIC_UNKNOWN if rest is None else build(node, [*arguments[:-1], *map(constant, rest)])(frame)

    return evaluate


def miscounted(node: Call, given: int, wanted: int) -> Code:
    summary = "Not enough function arguments" if given < wanted else "Too many function arguments"
    return failing(summary, f'"{node.name}" takes {wanted} argument{"s" * (wanted > 1)}.', node.range)


def try_form(node: Call, attempts: Sequence[Code]) -> Code:
    def evaluate(frame: Frame) -> Value:
        if frame.scope.functions is None:
            return _no_function(frame, node)
        problems = frame.problems
        since = len(problems)
        for attempt in attempts:
            before = len(problems)
            value = attempt(frame)
            if len(problems) == before:
                del problems[since:]
                # An unknown part may yet fail, and then a later attempt, of any type, would be the result.
                return DYNAMIC_UNKNOWN if value.flags & ANY_UNKNOWN else value
        return frame.fail("Error in function call", partial(_describe_attempts, frame.take_problems(since)), node.range)

    return evaluate


def _describe_attempts(problems: Sequence[Problem]) -> str:
    reasons = "".join([f"\n- {problem.diagnostic()}" for problem in problems])
    return f'The call to "try" needs at least one argument that has no error.{reasons}'


def can_form(node: Call, attempts: Sequence[Code]) -> Code:
    if len(attempts) != 1:
        return miscounted(node, len(attempts), 1)
    (attempt,) = attempts

    def evaluate(frame: Frame) -> Value:
        if frame.scope.functions is None:
            return _no_function(frame, node)
        since = len(frame.problems)
        value = attempt(frame)
        if frame.take_problems(since):
            return FALSE
        return unknown(BOOL) if value.flags & ANY_UNKNOWN else TRUE

    return evaluate


def convert_form(node: Call, source: Code, constraint: TypeConstraint) -> Code:
    def evaluate(frame: Frame) -> Value:
        if frame.scope.functions is None:
            return _no_function(frame, node)
        since = len(frame.problems)
        value = source(frame)
        if len(frame.problems) > since:
            return DYNAMIC_UNKNOWN
        try:
            # Unlike a variable, this converts first and fills in defaults afterwards.
            return constraint.with_defaults(convert(strip_marks(value), constraint.type)).marked(value.deep_marks)
        except ConversionError as error:
            if value.flags & UNKNOWN:
                return DYNAMIC_UNKNOWN.marked(value.marks)
            detail = f"This does not convert to the type: {error if frame.may_show(value) else error.message}."
            return frame.fail("Invalid function argument", detail, node.arguments[0].range)

    return evaluate
