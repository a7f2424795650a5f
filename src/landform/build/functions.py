"""`fn`, which turns a call in Python into a call in the plan."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, cast

from landform.build.checking import checked
from landform.build.mistakes import NAME, mistake, suggestion
from landform.build.nodes import Node, as_term
from landform.build.refs import reference
from landform.build.shapes import ANY, Shape, annotated
from landform.build.terms import Term

if TYPE_CHECKING:
    from landform.build.signatures import Functions

_VARIADIC = 4  # a flag of a code object


class _Caller:
    def call(self, name: str, /, *arguments: object, expand: bool = False) -> Any:
        if not (isinstance(name, str) and re.fullmatch(f"{NAME}(::{NAME})*", name)):
            raise mistake("Invalid function name", 'Write a name such as "upper" or "provider::aws::arn_parse".')
        return _call(name, [checked(each) for each in arguments], ANY, " ..." * expand)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.startswith("_") or name not in dir(self):
            raise AttributeError(f'There is no function "{name}".{suggestion(name, dir(self))}')
        from landform.build.signatures import Functions

        return lambda *arguments: _checked_call(getattr(Functions, name), arguments)

    def __dir__(self) -> list[str]:
        from landform.build.signatures import Functions

        return [name for name in vars(Functions) if not name.startswith("_")]


def _checked_call(signature: Any, arguments: Sequence[object]) -> Any:
    name = signature.__name__
    *parameters, (_, result) = [(key, annotated(text, {})) for key, text in signature.__annotations__.items()]
    fixed, variadic = signature.__code__.co_argcount - 1, signature.__code__.co_flags & _VARIADIC
    if len(arguments) < fixed - len(signature.__defaults__ or ()) or (len(arguments) > fixed and not variadic):
        names = ", ".join([key for key, _ in parameters]) or "no arguments"
        raise mistake("Wrong number of arguments", f"fn.{name} takes {names}.")
    nodes = []
    for position, value in enumerate(arguments):
        key, shape = parameters[min(position, fixed)]
        nodes.append(checked(value, shape, f'The argument "{key}" of fn.{name}'))
    return _call(name.rstrip("_"), nodes, result)


def _call(name: str, arguments: Sequence[Node], result: Shape, suffix: str = "") -> Any:
    return reference(Term(f"{name}({', '.join([as_term(each).text for each in arguments])}{suffix})", result))


fn = cast("Functions", _Caller())
