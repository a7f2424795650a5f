"""Declares functions, and wraps every call to one.

A function states its parameters' types with `@function`, and its body is written for ordinary values only. The
wrapper deals with the rest, in the same way for all:

    wrong type        converted, or refused
    null              refused
    unknown           the body is not run, and the result is an unknown of the return type
    marked            the body gets the value unmarked, and the result gets the marks

A function that handles one of the last three itself says so in that `Param`. A call whose arguments are all ordinary,
as most are, skips these steps.
"""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Final

from msgspec import Struct

from landform.values.convert import convert
from landform.values.marks import strip_marks
from landform.values.numbers import NumberError
from landform.values.paths import ConversionError, path_text
from landform.values.refinements import not_null
from landform.values.types import DYNAMIC, NUMBER, STRING, Type
from landform.values.value import (
    ANY_MARKS,
    ANY_UNKNOWN,
    DYNAMIC_UNKNOWN,
    UNKNOWN,
    Value,
    boolean,
    string,
    unknown,
)

if TYPE_CHECKING:
    from landform.schema import FunctionSchema, Parameter


class CallError(Exception):
    """A call failed. `argument` is the position of the argument at fault, if there is one.

    `message` never quotes an argument. `quoting` may, and is left out when any argument is sensitive or ephemeral.
    """

    def __init__(self, message: str, argument: int | None = None, *, quoting: str = "") -> None:
        self.discreet = message
        self.message = f"{message}: {quoting}" if quoting else message
        self.argument = argument
        super().__init__(self.message)


class Param(Struct, frozen=True):
    """A parameter's type, and which special values the function accepts and handles itself."""

    type: Type
    null: bool = False
    unknown: bool = False
    marked: bool = False
    untyped: bool = False  # a value whose very type is not known yet
    whole: bool = False  # handed over as an `int`, which must fit 64 bits
    plain: bool = False  # handed over as a `str`, not as a `Value`


WHOLE: Final = Param(NUMBER, whole=True)
ANYTHING: Final = Param(DYNAMIC, null=True, unknown=True, marked=True, untyped=True)

# A fixed type, or a function of the arguments, as possibly unknown values, that also checks them.
Returns = Type | Callable[..., Type]


class Function:
    """An implementation and its contract. It may return a `Value`, or a `str` or `bool` if it is declared to."""

    def __init__(
        self,
        implementation: Callable[..., Value | str | bool],
        parameters: Sequence[Param],
        variadic: Param | None,
        returns: Returns,
        *,
        nullable: bool = False,
        wholly_known: bool = False,
        takes_table: bool = False,
    ) -> None:
        self.parameters = tuple(parameters)
        self.variadic = variadic
        self._implementation = implementation
        self._returns = returns
        self._nullable = nullable
        self.takes_table = takes_table
        self._unknown_flags = ANY_UNKNOWN if wholly_known else UNKNOWN
        self._typed = [(at, each.type, each.plain) for at, each in enumerate(parameters) if each.type is not DYNAMIC]
        # The numbers of arguments for which `call` need look at no type but those.
        self._fewest = len(parameters)
        self._most = sys.maxsize if variadic and variadic.type is DYNAMIC else len(parameters)
        if takes_table or any(param.whole for param in parameters):
            self._most = -1

    @property
    def return_type(self) -> Type:
        """The type of the result, or DYNAMIC if it depends on the arguments."""
        return self._returns if isinstance(self._returns, Type) else DYNAMIC

    @property
    def parameter_names(self) -> list[str]:
        """The names of the fixed parameters, followed by that of the variadic one."""
        from inspect import signature

        names = list(signature(self._implementation).parameters)[self.takes_table :]
        return names + names[-1:] * (len(self.parameters) + (self.variadic is not None) - len(names))

    def call(self, arguments: Sequence[Value], table: object) -> Value:
        """`table` is the caller's `Functions`. It is only handed on, to a function declared with `takes_table`."""
        if not self._fewest <= len(arguments) <= self._most:
            return self._call_carefully(arguments, table)
        for value in arguments:
            if value.flags or value.raw is None:
                return self._call_carefully(arguments, table)
        given: list[object] = [*arguments]
        for position, of, is_plain in self._typed:
            if (value := arguments[position]).type is not of:
                return self._call_carefully(arguments, table)
            if is_plain:
                given[position] = value.raw
        return self._invoke(arguments, given)

    def _call_carefully(self, arguments: Sequence[Value], table: object) -> Value:
        """The slow path of `call`, for arguments that need converting or are null, unknown or marked."""
        params = self.parameters if len(arguments) == len(self.parameters) else self._params_for(len(arguments))
        values = list(arguments)
        flags = 0
        for position, value in enumerate(arguments):
            param = params[position]
            if value.type is not param.type and param.type is not DYNAMIC:
                value = values[position] = converted(value, param.type, position)
            if value.raw is None and not param.null:
                raise CallError("the argument must not be null", position)
            flags |= value.flags
        if not flags:
            return self._run(params, values, table)
        try:
            return self._call_special(params, values, table)
        except CallError as error:
            if flags & ANY_MARKS:
                raise CallError(error.discreet, error.argument) from None
            raise

    def _params_for(self, count: int) -> tuple[Param, ...]:
        fixed = len(self.parameters)
        if count < fixed or self.variadic is None:
            bound = "at least " if self.variadic else ""
            raise CallError(f"it takes {bound}{fixed} argument{'s' * (fixed != 1)}, and was given {count}")
        return self.parameters + (self.variadic,) * (count - fixed)

    def _call_special(self, params: Sequence[Param], values: list[Value], table: object) -> Value:
        """Calls with unknown or marked arguments: skips the body for an unknown, and moves marks to the result."""
        marks = 0
        blocked = untyped = False
        for position, (param, value) in enumerate(zip(params, values, strict=True)):
            if value.flags & ANY_MARKS and not param.marked:
                marks |= value.deep_marks
                values[position] = strip_marks(value)
            if value.flags & self._unknown_flags:
                blocked |= not param.unknown
                untyped |= value.type is DYNAMIC and not param.untyped
        if untyped:
            return DYNAMIC_UNKNOWN.marked(marks)
        if blocked:
            result = unknown(self._returns if isinstance(self._returns, Type) else self._returns(*values))
        else:
            result = self._run(params, values, table)
        return (result if self._nullable else not_null(result)).marked(marks)

    def _run(self, params: Sequence[Param], values: Sequence[Value], table: object) -> Value:
        given: list[object] = [table] if self.takes_table else []
        for position, value in enumerate(values):
            param = params[position]
            if param.whole:
                given.append(whole_number(value.raw, position))
            else:
                given.append(value.raw if param.plain else value)
        return self._invoke(values, given)

    def _invoke(self, values: Sequence[Value], given: Sequence[object]) -> Value:
        if callable(self._returns):
            self._returns(*values)
        try:
            result = self._implementation(*given)
        except (ConversionError, NumberError) as error:
            raise CallError(error.args[0]) from None
        if type(result) is Value:
            return result
        if isinstance(result, str):
            return Value(STRING, result) if result.isascii() else string(result)
        return boolean(result) if type(result) is bool else result


def converted(value: Value, wanted: Type, position: int) -> Value:
    try:
        return convert(value, wanted)
    except ConversionError as error:
        # The path may hold keys of a value whose marks are off for now.
        place = f"at {path_text(error.path).removeprefix('.')}" if error.path else ""
        raise CallError(error.message, position, quoting=place) from None


def whole_number(number: object, position: int) -> int:
    if type(number) is not int or not -(2**63) <= number < 2**63:
        raise CallError("a whole number that fits 64 bits is required", position)
    return number


def function(
    *parameters: Type | Param,
    variadic: Type | Param | None = None,
    returns: Returns,
    nullable: bool = False,
    wholly_known: bool = False,
    takes_table: bool = False,
) -> Callable[[Callable[..., Value | str | bool]], Function]:
    """Declares a built-in function.

    `nullable`: an unknown result is not refined as "not null". A few functions that never return null say so too,
    because the peers leave theirs unrefined.
    `wholly_known`: an unknown anywhere inside an argument makes the result unknown.
    `takes_table`: the `Functions` of the calling scope comes before the arguments.
    """

    def param(given: Type | Param) -> Param:
        return given if isinstance(given, Param) else Param(given, plain=given is STRING)

    return lambda implementation: Function(
        implementation,
        [param(each) for each in parameters],
        param(variadic) if variadic else None,
        returns,
        nullable=nullable,
        wholly_known=wholly_known,
        takes_table=takes_table,
    )


def from_schema(schema: FunctionSchema, implementation: Callable[[Sequence[Value]], Value]) -> Function:
    """Wraps a provider's function. The implementation gets converted, unmarked values, and may raise `CallError`."""

    def param(declared: Parameter) -> Param:
        return Param(declared.type, null=declared.allow_null, unknown=True, untyped=True)

    def call(*arguments: Value) -> Value:
        for position, argument in enumerate(arguments):
            declared = schema.parameters[position] if position < len(schema.parameters) else schema.variadic
            if not argument.is_wholly_known and not (declared and declared.allow_unknown):
                return unknown(schema.returns)
        return implementation(arguments)

    variadic = param(schema.variadic) if schema.variadic else None
    return Function(call, [param(each) for each in schema.parameters], variadic, schema.returns, nullable=True)
