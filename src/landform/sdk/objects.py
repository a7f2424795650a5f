"""The base of every annotated class: it derives the fields, and makes the class a dataclass."""

from __future__ import annotations

import dataclasses
import inspect
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from copy import deepcopy
from typing import TYPE_CHECKING, Any, ClassVar, Final, dataclass_transform, get_origin, get_type_hints

from landform.sdk.annotations import field_of
from landform.sdk.errors import DefinitionError
from landform.sdk.options import NO_DEFAULT, Options, attribute
from landform.sdk.shapes import Collection, Field, ObjectShape, frozen

# The SDK calls these only in a resource that has an identity or `moved_from`. In any other the names are free.
_OPTIONAL_METHODS: Final = ("import_identity", "upgrade_identity", "move_state")

_assigned: Final[ContextVar[set[int] | None]] = ContextVar("assigned", default=None)


# With the default of `eq`, a type checker would take the classes for unhashable, and refuse a set of them.
@dataclass_transform(eq_default=False, kw_only_default=True, field_specifiers=(attribute,))
class Object:
    """A group of fields inside a resource, or an argument or result of a function."""

    _object_shape: ClassVar[ObjectShape]

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        fields: dict[str, Field] = {}
        for base in reversed(cls.__mro__[1:]):
            fields |= vars(base)["_object_shape"].fields if "_object_shape" in vars(base) else {}
        for name, annotation in _own_annotations(cls).items():
            field = _declare(cls, name, annotation)
            if field.name in fields and fields[field.name].python_name != name:
                raise DefinitionError(f"{cls.__name__}.{name}: another field is called `{field.name}` too")
            fields[field.name] = field
        cls._object_shape = ObjectShape(cls, fields)
        for name, value in vars(cls).items():
            if isinstance(value, Options):
                raise DefinitionError(f"{cls.__name__}.{name}: a field needs an annotation")
        dataclasses.dataclass(cls, kw_only=True, repr=False, eq=False)

    if not TYPE_CHECKING:  # A type checker would then allow assignment to any name.

        def __setattr__(self, name, value):
            if (assigned := _assigned.get()) is not None and name.removesuffix("_") in self._object_shape.fields:
                assigned.add(id(self))
            super().__setattr__(name, value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Object) and type(other) is type(self) and self._values() == other._values()

    def __hash__(self) -> int:
        """So that objects can form a set. Do not change one while it is in a set."""
        return hash(frozen(self._values()))

    def __repr__(self) -> str:
        shown = [
            f"{field.python_name}={'<hidden>' if field.is_secret else repr(value)}"
            for field, value in zip(self._object_shape.fields.values(), self._values(), strict=True)
        ]
        return f"{type(self).__name__}({', '.join(shown)})"

    def _values(self) -> list[Any]:
        return [getattr(self, field.python_name) for field in self._object_shape.fields.values()]


@contextmanager
def noting_assignments() -> Iterator[set[int]]:
    """Gathers the `id` of each object in which the enclosed code assigns to a field."""
    assigned: set[int] = set()
    token = _assigned.set(assigned)
    try:
        yield assigned
    finally:
        _assigned.reset(token)


def walk(data: object, *, is_secret: bool = False) -> Iterator[tuple[object, bool]]:
    """The data and all within it, each with whether it is in a secret field. Cycles and unset fields do no harm."""
    pending, seen = [(data, is_secret)], set()
    while pending:
        part, is_secret = pending.pop()
        if (id(part), is_secret) in seen:
            continue
        seen.add((id(part), is_secret))
        yield part, is_secret
        if isinstance(part, Object):
            fields = part._object_shape.fields.values()
            pending += [(vars(part).get(field.python_name), is_secret or field.is_secret) for field in fields]
        elif isinstance(part, dict | list | tuple | set | frozenset):
            pending += [(item, is_secret) for item in list(part.values() if isinstance(part, dict) else part)]


def _own_annotations(cls: type) -> dict[str, Any]:
    # A postponed annotation may name a class that is local to the function in which this class is being defined.
    frame = sys._getframe(1)
    while frame.f_code.co_name == "__init_subclass__" and frame.f_back:
        frame = frame.f_back
    try:
        holder = type(cls.__name__, (), {"__annotations__": inspect.get_annotations(cls)})
        hints = get_type_hints(holder, frame.f_globals, dict(frame.f_locals))
    except NameError as error:
        raise DefinitionError(
            f"{cls.__name__}: {error}; define a field's class before the class that holds it"
        ) from None
    return {name: hint for name, hint in hints.items() if not _is_pseudo_field(hint)}


def _is_pseudo_field(hint: object) -> bool:
    return ClassVar in (hint, get_origin(hint)) or isinstance(hint, dataclasses.InitVar)


def _declare(cls: type, name: str, annotation: Any) -> Field:
    """Reads a field's options from the class, and leaves in their place what `dataclass` expects."""
    given = vars(cls).get(name, NO_DEFAULT)
    try:
        bases = [base for base in cls.__mro__ if base.__module__ == "landform.sdk.resources"]
        if name not in _OPTIONAL_METHODS and any(name in vars(base) for base in bases):
            raise DefinitionError(name_in_use(name))
        field = field_of(name, annotation, given if isinstance(given, Options) else Options(default=given))
    except DefinitionError as error:
        raise DefinitionError(f"{cls.__name__}.{name}: {error}") from None
    setattr(cls, name, _dataclass_field(field))
    return field


def name_in_use(name: str) -> str:
    return f"the SDK uses this name; write `{name}_`, which is `{name}` in a configuration"


def _dataclass_field(field: Field) -> Any:
    if field.options.is_block and isinstance(field.shape, Collection):
        return dataclasses.field(default_factory=field.shape.python)
    if field.default is not None:
        return dataclasses.field(default_factory=lambda: deepcopy(field.options.default))
    return (
        dataclasses.field() if field.is_required and not field.options.write_only else dataclasses.field(default=None)
    )
