"""References: values that only the plan will know."""

# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import re
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NoReturn, Protocol, TypeAlias, TypeVar, overload

from landform.build.checking import Convertible, checked, expect, shape_of, undecided
from landform.build.loops import LoopVariable, without_stand_ins
from landform.build.markers import REPR_PREFIX, marker
from landform.build.mistakes import NAME, mistake, suggestion
from landform.build.nodes import Node, Section, as_term
from landform.build.shapes import ANY, BOOL, NUMBER, STRING, Shape, annotated
from landform.build.terms import Term, quote

T_co = TypeVar("T_co", covariant=True)
R = TypeVar("R", bound="Ref[Any]")
R_co = TypeVar("R_co", bound="Ref[Any]", covariant=True)


class _Arguments(Protocol):
    """An object of the bindings."""

    _section: Section


# Not `object`: where several overloads fit a lambda, mypy gives up on the result.
Plain: TypeAlias = _Arguments | Mapping[str, object] | list[Any] | tuple[object, ...] | float | None


def _refusal(use: str, advice: str) -> Callable[..., NoReturn]:
    def refuse(self: Ref[Any], *_: object) -> NoReturn:
        raise mistake(f"Reference used as {use}", f"{_shown(self)} has no value until the plan. {advice}")

    return refuse


class Ref(Convertible, Generic[T_co]):
    """A value that only the plan will know. It can be passed on, put in an f-string, and used with operators."""

    __slots__ = ("_term",)
    _term: Term

    def _as_value(self, shape: Shape, what: str) -> Node:
        expect(shape, self._term.shape, what)
        return self._term

    def __format__(self, spec: str) -> str:
        if spec:
            detail = f'{_shown(self)} has no value to format yet. Write fn.format("%5s", value), or the like.'
            raise mistake("Format of a reference", detail)
        if self._term.shape not in (STRING, NUMBER, BOOL, ANY):
            detail = f"{_shown(self)} is of type {self._term.shape.describe()}. Use a part, fn.join or fn.jsonencode."
            raise mistake("Reference cannot be part of a string", detail)
        return marker(self._term)

    def __str__(self) -> str:
        return format(self)

    def __repr__(self) -> str:
        return f"{REPR_PREFIX}Ref {_shown(self)}>"

    def __eq__(self, other: object) -> Ref[bool]:  # type: ignore[override]
        return _equality(self, "==", other)

    def __ne__(self, other: object) -> Ref[bool]:  # type: ignore[override]
        return _equality(self, "!=", other)

    def __lt__(self: Ref[float], other: float | Ref[float]) -> Ref[bool]:
        return _operation(self, "<", other, NUMBER, BOOL)

    def __le__(self: Ref[float], other: float | Ref[float]) -> Ref[bool]:
        return _operation(self, "<=", other, NUMBER, BOOL)

    def __gt__(self: Ref[float], other: float | Ref[float]) -> Ref[bool]:
        return _operation(self, ">", other, NUMBER, BOOL)

    def __ge__(self: Ref[float], other: float | Ref[float]) -> Ref[bool]:
        return _operation(self, ">=", other, NUMBER, BOOL)

    @overload
    def __add__(self: Ref[str], other: str | Ref[str]) -> Ref[str]: ...
    @overload
    def __add__(self: Ref[float], other: float | Ref[float]) -> Ref[float]: ...
    def __add__(self, other: object) -> Any:
        return _sum(self, other)

    @overload
    def __radd__(self: Ref[str], other: str) -> Ref[str]: ...
    @overload
    def __radd__(self: Ref[float], other: float) -> Ref[float]: ...
    def __radd__(self, other: object) -> Any:
        return _sum(other, self)

    def __sub__(self: Ref[float], other: float | Ref[float]) -> Ref[float]:
        return _operation(self, "-", other, NUMBER, NUMBER)

    def __rsub__(self: Ref[float], other: float) -> Ref[float]:
        return _operation(other, "-", self, NUMBER, NUMBER)

    def __mul__(self: Ref[float], other: float | Ref[float]) -> Ref[float]:
        return _operation(self, "*", other, NUMBER, NUMBER)

    def __rmul__(self: Ref[float], other: float) -> Ref[float]:
        return _operation(other, "*", self, NUMBER, NUMBER)

    def __truediv__(self: Ref[float], other: float | Ref[float]) -> Ref[float]:
        return _operation(self, "/", other, NUMBER, NUMBER)

    def __rtruediv__(self: Ref[float], other: float) -> Ref[float]:
        return _operation(other, "/", self, NUMBER, NUMBER)

    def __mod__(self: Ref[float], other: float | Ref[float]) -> Ref[float]:
        return _operation(self, "%", other, NUMBER, NUMBER)

    def __rmod__(self: Ref[float], other: float) -> Ref[float]:
        return _operation(other, "%", self, NUMBER, NUMBER)

    def __neg__(self: Ref[float]) -> Ref[float]:
        return _unary("-", self, NUMBER)

    def __and__(self: Ref[bool], other: bool | Ref[bool]) -> Ref[bool]:
        return _operation(self, "&&", other, BOOL, BOOL)

    def __rand__(self: Ref[bool], other: bool) -> Ref[bool]:
        return _operation(other, "&&", self, BOOL, BOOL)

    def __or__(self: Ref[bool], other: bool | Ref[bool]) -> Ref[bool]:
        return _operation(self, "||", other, BOOL, BOOL)

    def __ror__(self: Ref[bool], other: bool) -> Ref[bool]:
        return _operation(other, "||", self, BOOL, BOOL)

    def __invert__(self: Ref[bool]) -> Ref[bool]:
        return _unary("!", self, BOOL)

    if not TYPE_CHECKING:  # so that type checkers refuse these too
        __bool__ = _refusal(
            "a Python truth",
            "To choose a value, write when(condition, a, b). To make a block optional, pass count=when(condition, 1, 0)"
            ". For and, or and not, write &, | and ~. For in, write fn.contains(values, value). For any, all, min, "
            "max and sorted, write fn.anytrue, fn.alltrue, fn.min, fn.max and fn.sort.",
        )
        __iter__ = __reversed__ = _refusal(
            "a Python loop",
            "To make a value of each element, write values.map(lambda value: ...). To repeat a block, pass for_each= "
            "or count=. To repeat a nested block, write Dynamic(values, lambda key, value: ...). "
            "For join, sum and sorted, write fn.join, fn.sum and fn.sort. "
            'For *values, write fn.call("merge", values, expand=True).',
        )
        __len__ = _refusal("a Python collection", "Write fn.length(value).")
        __contains__ = _refusal("a Python collection", "Write fn.contains(values, value), or fn.strcontains.")
        __hash__ = _refusal("a Python key", 'For a key of a dict, write f"{value}". To look one up, use fn.lookup.')
        __index__ = __int__ = __float__ = __round__ = _refusal(
            "a Python number", "Write count= for a range, fn.element for an index, and fn.tonumber or fn.floor."
        )
        __floordiv__ = __rfloordiv__ = __pow__ = __rpow__ = __abs__ = _refusal(
            "a Python number", "Write fn.floor(a / b), fn.pow(a, b) or fn.abs(a)."
        )
        # yaml.dump would write out this object's fields.
        __reduce_ex__ = _refusal("Python data", "Write fn.yamlencode(data) or fn.jsonencode(data).")
        __copy__ = __deepcopy__ = lambda self, *_: self
        __getitem__ = _refusal("a Python sequence", "For a part of a string, write fn.substr. For a set, fn.tolist.")

        def __getattr__(self, name):
            if name.startswith("_"):
                raise AttributeError(name)
            return self._attribute(name)

    def _attribute(self, name: str) -> Any:
        kind = self._term.shape.kind
        advice = "Its value is not known yet, so use the functions in fn."
        if kind in ("list", "set", "map"):
            advice = f"Pick an element, write .map(lambda each: each.{name}), or use the functions in fn."
        raise AttributeError(f'{_shown(self)} is a reference to a {kind}, and has no attribute "{name}". {advice}')


class _Elements(Ref[Sequence[R_co]]):
    __slots__ = ()

    @overload
    def map(self, make: Callable[[R_co], R], *, where: Callable[[R_co], Ref[bool]] | None = None) -> ListRef[R]: ...
    @overload
    def map(
        self, make: Callable[[R_co], str], *, where: Callable[[R_co], Ref[bool]] | None = None
    ) -> ListRef[Ref[str]]: ...
    @overload
    def map(
        self, make: Callable[[R_co], Plain], *, where: Callable[[R_co], Ref[bool]] | None = None
    ) -> ListRef[AnyRef]: ...
    @overload
    def map(
        self, make: Callable[[AnyRef, R_co], object], *, where: Callable[[AnyRef, R_co], Ref[bool]] | None = None
    ) -> ListRef[AnyRef]: ...
    def map(self, make: Callable[..., object], *, where: Callable[..., object] | None = None) -> Any:
        """A list of what `make` gives for each element. A function of two parameters is given the index first."""
        return _loop(self, make, where)

    @overload
    def to_map(
        self,
        make: Callable[[R_co], tuple[str | Ref[str], object]],
        *,
        where: Callable[[R_co], Ref[bool]] | None = None,
        group: bool = False,
    ) -> MapRef[AnyRef]: ...
    @overload
    def to_map(
        self,
        make: Callable[[AnyRef, R_co], tuple[str | Ref[str], object]],
        *,
        where: Callable[[AnyRef, R_co], Ref[bool]] | None = None,
        group: bool = False,
    ) -> MapRef[AnyRef]: ...
    def to_map(
        self, make: Callable[..., object], *, where: Callable[..., object] | None = None, group: bool = False
    ) -> Any:
        """A map of the key and value that `make` gives for each element. With `group`, each key has a list."""
        return _loop(self, make, where, keyed=True, group=group)


class SetRef(_Elements[R_co]):
    """A reference to a set. The parameter is the reference to one element, as in `SetRef[Ref[str]]`."""

    __slots__ = ()


class ListRef(_Elements[R_co]):
    """A reference to a list, or to a block with `count`."""

    __slots__ = ()

    def __getitem__(self, index: int | Ref[float]) -> R_co:
        return _index(self, index, NUMBER)  # type: ignore[no-any-return]


class MapRef(Ref[Mapping[str, R_co]]):
    """A reference to a map, or to a block with `for_each`. Its loops take a function of the key and the value."""

    __slots__ = ()

    def __getitem__(self, key: str | Ref[str]) -> R_co:
        return _index(self, key, STRING)  # type: ignore[no-any-return]

    @overload
    def map(
        self, make: Callable[[Ref[str], R_co], R], *, where: Callable[[Ref[str], R_co], Ref[bool]] | None = None
    ) -> ListRef[R]: ...
    @overload
    def map(
        self, make: Callable[[Ref[str], R_co], str], *, where: Callable[[Ref[str], R_co], Ref[bool]] | None = None
    ) -> ListRef[Ref[str]]: ...
    @overload
    def map(
        self, make: Callable[[Ref[str], R_co], Plain], *, where: Callable[[Ref[str], R_co], Ref[bool]] | None = None
    ) -> ListRef[AnyRef]: ...
    def map(self, make: Callable[..., object], *, where: Callable[..., object] | None = None) -> Any:
        """A list of what `make` gives for each entry."""
        return _loop(self, make, where)

    def to_map(
        self,
        make: Callable[[Ref[str], R_co], tuple[str | Ref[str], object]],
        *,
        where: Callable[[Ref[str], R_co], Ref[bool]] | None = None,
        group: bool = False,
    ) -> MapRef[AnyRef]:
        """A map of the key and value that `make` gives for each entry. With `group`, each key has a list."""
        return _loop(self, make, where, keyed=True, group=group)  # type: ignore[no-any-return]


class AnyRef(Ref[Any]):
    """A reference of unknown type. It fits every argument, and has every attribute and element."""

    __slots__ = ()

    if TYPE_CHECKING:

        def __getattr__(self, name: str) -> AnyRef: ...
        def __add__(self, other: object) -> AnyRef: ...
        def __radd__(self, other: object) -> AnyRef: ...

    else:
        __call__ = _refusal("a Python method", "Use the functions in fn.")

    def _attribute(self, name: str) -> Any:
        return _step(self, name, ANY)

    def __getitem__(self, key: str | int | Ref[str] | Ref[float]) -> AnyRef:
        return _index(self, key, ANY)  # type: ignore[no-any-return]

    @overload
    def map(
        self, make: Callable[[AnyRef], object], *, where: Callable[[AnyRef], Ref[bool]] | None = None
    ) -> ListRef[AnyRef]: ...
    @overload
    def map(
        self, make: Callable[[AnyRef, AnyRef], object], *, where: Callable[[AnyRef, AnyRef], Ref[bool]] | None = None
    ) -> ListRef[AnyRef]: ...
    def map(self, make: Callable[..., object], *, where: Callable[..., object] | None = None) -> Any:
        """As for a list. A function of two parameters is given the key or the index first."""
        return _loop(self, make, where)

    @overload
    def to_map(
        self,
        make: Callable[[AnyRef], tuple[str | Ref[str], object]],
        *,
        where: Callable[[AnyRef], Ref[bool]] | None = None,
        group: bool = False,
    ) -> MapRef[AnyRef]: ...
    @overload
    def to_map(
        self,
        make: Callable[[AnyRef, AnyRef], tuple[str | Ref[str], object]],
        *,
        where: Callable[[AnyRef, AnyRef], Ref[bool]] | None = None,
        group: bool = False,
    ) -> MapRef[AnyRef]: ...
    def to_map(
        self, make: Callable[..., object], *, where: Callable[..., object] | None = None, group: bool = False
    ) -> Any:
        return _loop(self, make, where, keyed=True, group=group)


class ObjectRef(Ref[Mapping[str, Any]]):
    """The base of the generated references to objects, whose annotations are their attributes."""

    __slots__ = ()
    _names: ClassVar[Mapping[str, str]] = {}  # of the attributes that Python spells differently

    def _attribute(self, name: str) -> Any:
        annotations = type(self).__annotations__
        if name not in annotations:
            raise AttributeError(f'{_shown(self)} has no attribute "{name}".{suggestion(name, annotations)}')
        shape = annotated(annotations[name], vars(sys.modules[type(self).__module__]))
        return _step(self, self._names.get(name, name), shape)


_CLASSES: dict[str, type[Ref[Any]]] = {"list": ListRef, "set": SetRef, "map": MapRef, "any": AnyRef}


def reference(term: Term) -> Any:
    made = object.__new__(term.shape.cls or _CLASSES.get(term.shape.kind, Ref))
    made._term = term
    return made


def loop_arguments(shape: Shape, key: str, value: str) -> tuple[Any, Any]:
    """References to the key and the value of each element of a collection."""
    key_shape = {"list": NUMBER, "map": STRING, "set": shape.element}.get(shape.kind, ANY)
    return reference(Term(key, key_shape)), reference(Term(value, shape.element))


def _shown(ref: Ref[Any]) -> str:
    # An expression with a quote in it may hold a secret.
    text = without_stand_ins(ref._term.text)
    return text if re.fullmatch(r'([^"]|\["[^"]*"\])*', text) else "This expression"


def _step(source: Ref[Any], name: str, shape: Shape) -> Any:
    step = f".{name}" if re.fullmatch(NAME, name) else f"[{quote(name)}]"
    return reference(Term(source._term.operand + step, shape))


def _index(source: Ref[Any], key: object, shape: Shape) -> Any:
    if isinstance(key, slice) or (isinstance(key, int) and key < 0):
        detail = "There are no slices or negative indexes. Use fn.slice, fn.substr, fn.reverse or fn.length."
        raise mistake("Invalid index", detail)
    index = as_term(checked(key, shape, "The index"))
    return reference(Term(f"{source._term.operand}[{index.text}]", source._term.shape.element))


def _unary(sign: str, operand: Ref[Any], shape: Shape) -> Ref[Any]:
    text = sign + checked(operand, shape, "The operand").operand
    return reference(Term(text, shape, atomic=False))  # type: ignore[no-any-return]


def _operation(left: object, sign: str, right: object, takes: Shape, gives: Shape) -> Ref[Any]:
    operands = [as_term(checked(each, takes, f"Each operand of {sign}")).operand for each in (left, right)]
    return reference(Term(f" {sign} ".join(operands), gives, atomic=False))  # type: ignore[no-any-return]


def _equality(left: Ref[Any], sign: str, right: object) -> Ref[bool]:
    """HCL converts nothing here, so values of two types are never equal. `[]` is a tuple to it, and `{}` an object."""
    node = checked(right)
    kinds = {left._term.shape.kind, shape_of(node).kind}
    literal = isinstance(node, list | dict) and left._term.shape.kind not in ("any", "object")
    if literal or ("any" not in kinds and len(kinds) > 1):
        detail = (
            "Values of two types are never equal. Convert with fn.tostring, fn.tonumber or fn.tobool. "
            "For collections, compare fn.length, or pass both through fn.tolist, fn.toset or fn.tomap."
        )
        raise mistake("Comparison of different types", detail)
    return _operation(left, sign, right, ANY, BOOL)


def _sum(left: object, right: object) -> Any:
    shapes = {shape_of(checked(each)) for each in (left, right)}
    if NUMBER in shapes and STRING not in shapes:
        return _operation(left, "+", right, NUMBER, NUMBER)
    if STRING not in shapes or not all(isinstance(each, str | Ref) for each in (left, right)):
        detail = 'For strings write f"{a}{b}", for numbers fn.tonumber(a) + b, and for lists fn.concat(a, b).'
        raise mistake("Unclear meaning of +", detail)
    for shape in shapes:
        expect(STRING, shape, "What is added to a string")
    return reference(checked(f"{left}{right}"))


def _loop(
    source: Ref[Any],
    make: Callable[..., Any],
    where: Callable[..., object] | None,
    *,
    keyed: bool = False,
    group: bool = False,
) -> Any:
    collection = source._term
    variables = [LoopVariable(), LoopVariable()]
    arguments = loop_arguments(collection.shape, *[each.stand_in for each in variables])
    parameters = _parameters(make)
    skipped = 0 if collection.shape.kind == "map" or len(parameters) == 2 else 1
    made = make(*arguments[skipped:])
    if keyed and not (isinstance(made, tuple) and len(made) == 2):
        raise mistake("Invalid result for to_map", "The function must return a tuple of a key and a value.")
    results = [checked(made[0], STRING, "The key"), checked(made[1])] if keyed else [checked(made)]
    shape = Shape("map", ANY) if keyed else Shape("list", shape_of(results[0]))
    body = [as_term(each) for each in results]
    if where:
        body.append(as_term(undecided(where(*arguments[skipped:]), "The result of where")))
    splat = re.fullmatch(rf"{variables[1].stand_in}((?:\.{NAME})+)", body[0].text)
    if splat and len(body) == 1 and collection.shape.kind in ("list", "set"):
        return reference(Term(f"{collection.operand}[*]{splat[1]}", shape, atomic=False))
    names: list[str] = []
    for variable, wanted in zip(variables[skipped:], (*parameters, "key", "value"), strict=False):
        name, body = variable.bind(wanted, body, names)
        names.append(name)
    result = f"{body[0].text} => {body[1].operand}{' ...' * group}" if keyed else body[0].text
    inside = f"for {', '.join(names)} in {collection.operand} : {result}{f' if {body[-1].text}' if where else ''}"
    return reference(Term(f"{{ {inside} }}" if keyed else f"[{inside}]", shape))


def _parameters(function: Callable[..., Any]) -> tuple[str, ...]:
    """Those that have no default."""
    if not (code := getattr(function, "__code__", None)):
        return ()
    required = code.co_argcount - len(function.__defaults__ or ())
    return code.co_varnames[hasattr(function, "__self__") : required]  # type: ignore[no-any-return]
