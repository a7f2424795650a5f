"""How a rule is declared, and what it can say."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable, Iterable
from contextvars import ContextVar
from fnmatch import fnmatchcase
from types import FunctionType
from typing import Any, Final, Literal, get_args

from msgspec import Struct

from landform.plans.public import ActionInvocation, Change

Event = Literal["create", "update", "delete", "forget", "import", "move"]
Kind = Literal["change", "invocation", "plan"]
_EVENTS: Final = frozenset(get_args(Event))


class WholePlan(Struct, frozen=True, kw_only=True):
    """What a `plan_rule` is given. Data sources, and what is deferred to a later round, are not in it."""

    changes: list[Change]
    invocations: list[ActionInvocation]
    workspace: str
    mode: str  # "normal", "destroy", "refresh-only" or "invoke"

    def __repr__(self) -> str:
        return f"<WholePlan with {len(self.changes)} changes>"


class Rule(Struct, frozen=True, eq=False):
    """What `rule`, `action_rule` and `plan_rule` make of a function."""

    _function: FunctionType
    _kind: Kind
    _types: tuple[str, ...] = ()
    _events: frozenset[str] = frozenset()

    @property
    def name(self) -> str:
        return self._function.__name__

    def _covers(self, type_name: str) -> bool:
        return any(fnmatchcase(type_name, pattern) for pattern in self._types)

    def __repr__(self) -> str:
        return f"<Rule {self.name}>"


class Deny(BaseException):
    """Raise it to refuse the plan. A `plan_rule` may name the changes or invocations that are at fault.

    It is no `Exception`, so that a rule's own `except Exception` does not swallow it.
    """

    def __init__(self, message: str, *about: Change | ActionInvocation) -> None:
        super().__init__(str(message))
        self._remark = Remark(str(message), _addresses(about))
        if remarks := current_remarks.get():
            remarks.denials.append(self)


def warn(message: str, *about: Change | ActionInvocation) -> None:
    """Adds a warning to the plan. The rule goes on."""
    if (remarks := current_remarks.get()) is None:
        raise RuntimeError("warn() is for a rule that landform runs. To try one, use landform.testing.try_rules.")
    remarks.warnings.append(Remark(str(message), _addresses(about)))


class Remark(Struct, frozen=True):
    message: str
    addresses: tuple[str, ...] = ()


class Remarks(Struct):
    """What the running rule has said so far."""

    warnings: list[Remark] = []
    denials: list[Deny] = []


current_remarks: Final[ContextVar[Remarks | None]] = ContextVar("remarks", default=None)
# While files are loaded. A rule that is made in a loop, or has the name of another, is in no module's namespace.
declared_rules: Final[ContextVar[list[Rule] | None]] = ContextVar("rules", default=None)


def rule(
    *types: str, on: Event | Iterable[Event] = ("create", "update")
) -> Callable[[Callable[[Change], object]], Rule]:
    """Runs the function on each change to a resource whose type matches one of these globs.

    A replacement counts both as a create and as a delete, and is seen once.
    """
    events = frozenset([on] if isinstance(on, str) else on)
    if not events or not events <= _EVENTS:
        raise ValueError(f'"on" takes one or more of {", ".join(map(repr, get_args(Event)))}')
    _check_types("rule", types)
    return lambda function: _declare(function, "change", types, events)


def action_rule(*types: str) -> Callable[[Callable[[ActionInvocation], object]], Rule]:
    """Runs the function on each invocation of a provider action whose type matches one of these globs."""
    _check_types("action_rule", types)
    return lambda function: _declare(function, "invocation", types)


def plan_rule(function: Callable[[WholePlan], object]) -> Rule:
    """Runs the function once on each plan."""
    return _declare(function, "plan")


def _check_types(decorator: str, types: tuple[object, ...]) -> None:
    if not types or not all(isinstance(each, str) for each in types):
        raise TypeError(f'name the types, as in @{decorator}("aws_*", "random_id") or @{decorator}("*")')
    for each in types:
        if not re.fullmatch(r"[\w*?\[\]!-]+", str(each)):
            raise ValueError(f'"{each}" is not a type, or a glob of types such as "aws_s3_*"')


def _declare(function: Any, kind: Kind, types: tuple[str, ...] = (), events: frozenset[str] = frozenset()) -> Rule:
    if not isinstance(function, FunctionType):
        raise TypeError(f"a rule is made once, from a function, and not from {function!r}")
    lazy = (inspect.iscoroutinefunction, inspect.isgeneratorfunction, inspect.isasyncgenfunction)
    if any(test(function) for test in lazy):
        raise TypeError(f"{function.__name__} must be a plain function, without async or yield, or it would not run")
    made = Rule(function, kind, types, events)
    if (declared := declared_rules.get()) is not None:
        declared.append(made)
    return made


def _addresses(about: Iterable[Change | ActionInvocation]) -> tuple[str, ...]:
    if not all(isinstance(each, Change | ActionInvocation) for each in about):
        raise TypeError("a message is followed only by the changes or invocations that it is about")
    return tuple(dict.fromkeys(each.address for each in about))
