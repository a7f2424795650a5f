"""Expressions that start from no block of this file: names from other files, conditionals and raw HCL."""

# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import re
from typing import Any, overload

from landform.build.checking import checked, shape_of, undecided
from landform.build.markers import split
from landform.build.meta import address as checked_address
from landform.build.mistakes import NAME, mistake
from landform.build.nodes import as_term
from landform.build.refs import AnyRef, ListRef, MapRef, R, Ref, SetRef, reference
from landform.build.shapes import ANY, Shape, of_python_type
from landform.build.terms import Term


@overload
def ref(address: str, type: type[str]) -> Ref[str]: ...
@overload
def ref(address: str, type: type[bool]) -> Ref[bool]: ...
@overload
def ref(address: str, type: type[int] | type[float]) -> Ref[float]: ...
@overload
def ref(address: str, type: type[list[str]]) -> ListRef[Ref[str]]: ...
@overload
def ref(address: str, type: type[set[str]]) -> SetRef[Ref[str]]: ...
@overload
def ref(address: str, type: type[dict[str, str]]) -> MapRef[Ref[str]]: ...
@overload
def ref(address: str, type: type[list[Any]]) -> ListRef[AnyRef]: ...
@overload
def ref(address: str, type: type[set[Any]]) -> SetRef[AnyRef]: ...
@overload
def ref(address: str, type: type[dict[str, Any]]) -> MapRef[AnyRef]: ...
@overload
def ref(address: str, type: type[object] = ...) -> AnyRef: ...
def ref(address: str, type: object = object) -> Any:
    """Refers to something by its address, such as "var.region", "local.tags" or "path.module"."""
    return reference(Term(str(checked_address(address, "ref")), of_python_type(type)))


@overload
def when(condition: Ref[bool], then: R, otherwise: R) -> R: ...
@overload
def when(condition: Ref[bool], then: str | Ref[str], otherwise: str | Ref[str]) -> Ref[str]: ...
@overload
def when(condition: Ref[bool], then: object, otherwise: object) -> AnyRef: ...
def when(condition: Ref[bool], then: object, otherwise: object) -> Any:
    """The conditional expression."""
    nodes = [undecided(condition), checked(then), checked(otherwise)]
    first, second = map(shape_of, nodes[1:])
    text = "{} ? {} : {}".format(*[as_term(node).operand for node in nodes])
    alike = first.kind == second.kind != "object"
    shape = first if first == second else Shape(first.kind) if alike else ANY
    return reference(Term(text, shape, atomic=False))


def hcl(expression: str) -> AnyRef:
    """An expression in HCL's own syntax. This is code, so never give it text from outside. It may be an f-string."""
    if not isinstance(expression, str):
        raise mistake("Incorrect value type", "hcl takes a string.")
    parts = split(expression)
    if len(parts) > 1 and any(isinstance(part, str) and "<<" in part for part in parts):
        raise mistake("Reference in a heredoc", "It would turn into text there. Use the f-string without hcl.")
    # It would between quotes too. There, this stand-in is a syntax error.
    check_syntax("".join([part if isinstance(part, str) else '("x")' for part in parts]))
    text = "".join([part if isinstance(part, str) else part.operand for part in parts]).strip()
    if re.search(r"\n|#|//", text):  # a heredoc or a comment needs the end of its line
        return reference(Term(f"({text}\n)"))  # type: ignore[no-any-return]
    return reference(Term(text, atomic=bool(re.fullmatch(rf"{NAME}(\.{NAME})*", text))))  # type: ignore[no-any-return]


def check_syntax(expression: str) -> None:
    from landform.diagnostics import Error
    from landform.syntax.parser import parse_expression

    try:
        parse_expression(f"{expression}\n", "expression")
    except Error as error:
        first = error.diagnostics[0]
        raise mistake("Invalid HCL expression", f"{first.summary}. {first.detail}") from None
