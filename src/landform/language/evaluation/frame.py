"""The state of one evaluation.

Code does not raise for a mistake in an expression. It notes a problem and gives a stand-in of the type that it would
have had, because the language carries on past mistakes: in `false ? [a[9]] : []` the branch that fails is not
reported, yet still decides the type of the result.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable

from msgspec import Struct

from landform.diagnostics import Diagnostic, Error, Range, Severity
from landform.language.scope import Scope
from landform.values.value import ANY_MARKS, DYNAMIC_UNKNOWN, Value


class Problem(Struct, frozen=True, gc=False):
    """A mistake in an expression. `try` and conditionals drop most, so a costly `detail` may be a function."""

    summary: str
    detail: str | Callable[[], str]
    at: Range

    def diagnostic(self) -> Diagnostic:
        detail = self.detail if isinstance(self.detail, str) else self.detail()
        return Diagnostic(Severity.ERROR, self.summary, detail, self.at)


class Frame(Struct, gc=False):
    scope: Scope
    bound: dict[int, Value]  # the variables of `for` and `dynamic`, by the slots that the compiler gave them
    problems: list[Problem]
    secret: bool = False  # inside a loop over a marked collection, whose elements carry no marks of their own

    def fail(self, summary: str, detail: str | Callable[[], str], at: Range) -> Value:
        self.problems.append(Problem(summary, detail, at))
        return DYNAMIC_UNKNOWN

    def take_problems(self, since: int) -> list[Problem]:
        taken = self.problems[since:]
        del self.problems[since:]
        return taken

    def may_show(self, *values: Value) -> bool:
        """Whether an error may quote these values, or their keys."""
        return not self.secret and not any(value.flags & ANY_MARKS for value in values)


Code = Callable[[Frame], Value]


def run(code: Code, scope: Scope, at: Range) -> Value:
    frame = Frame(scope, {}, [])
    try:
        value = code(frame)
    except RecursionError:
        value = frame.fail("Value nested too deeply", "Use fewer levels of lists, maps and templates.", at)
    if frame.problems:
        # A loop repeats its mistakes: one report for each place is enough.
        first = {(problem.summary, problem.at): problem for problem in reversed(frame.problems)}
        raise Error(
            [problem.diagnostic() for problem in frame.problems if first[problem.summary, problem.at] is problem]
        )
    return value


def note_files(frame: Frame, slots: Iterable[int], *body: Code | None) -> None:
    """Runs the body of a loop once, on unknowns, so that a plan notes the files that only its apply will read."""
    if frame.scope.functions and frame.scope.functions.on_file_read:
        since = len(frame.problems)
        frame.bound.update(dict.fromkeys(slots, DYNAMIC_UNKNOWN))
        for code in filter(None, body):
            code(frame)
        frame.take_problems(since)


def constant(value: Value) -> Code:
    return lambda frame: value


def failing(summary: str, detail: str, at: Range) -> Code:
    return lambda frame: frame.fail(summary, detail, at)
