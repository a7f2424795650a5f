"""A shape is what an annotation means: a type of the language, and how its values convert to Python objects."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Mapping
from enum import Enum
from typing import Any, Final, Literal

from landform.sdk.options import NO_DEFAULT, Options
from landform.sdk.unknowns import UNKNOWN
from landform.values.convert import collection_of, convert
from landform.values.paths import ConversionError
from landform.values.python import from_python, to_python
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Type, collection_type, object_type
from landform.values.value import Value, null, object_of, string, unknown

PRIMITIVES: Final[Mapping[object, Type]] = {str: STRING, int: NUMBER, float: NUMBER, bool: BOOL}


class Shape(ABC):
    type: Type
    nullable = False

    def decode(self, value: Value) -> Any:
        if not value.is_known:
            return UNKNOWN
        return None if value.is_null else self._decode(value)

    def encode(self, source: object) -> Value:
        """The value for a Python object. Raises `ConversionError`."""
        if source is UNKNOWN:
            return unknown(self.type)
        return null(self.type) if source is None else self._encode(source)

    @abstractmethod
    def _decode(self, value: Value) -> Any: ...

    @abstractmethod
    def _encode(self, source: Any) -> Value: ...


class Leaf(Shape):
    """A primitive or, for `Any` and for collections of it, data of whichever type it comes in."""

    def __init__(self, python: type, choices: tuple[object, ...] = ()) -> None:
        self.python = python
        self.choices = choices
        self.type = PRIMITIVES.get(python, DYNAMIC)

    def _decode(self, value: Value) -> Any:
        plain = to_python(value)
        return float(plain) if self.python is float else plain

    def _encode(self, source: Any) -> Value:
        return convert(from_python(source), self.type)


class Choice(Leaf):
    """An `Enum`, which is stored by value.

    A value that no member has stays plain data, so that an object which holds one can still be changed or deleted.
    """

    def __init__(self, enum: type[Enum]) -> None:
        self._enum = enum
        self._members = {member.value: member for member in enum}
        super().__init__(type(next(iter(self._members))), tuple(self._members))

    def _decode(self, value: Value) -> Any:
        plain = super()._decode(value)
        return self._members.get(plain, plain)

    def _encode(self, source: Any) -> Value:
        return super()._encode(source.value if isinstance(source, self._enum) else source)


class Collection(Shape):
    def __init__(self, python: type, element: Shape) -> None:
        self.python = python
        self.element = element
        self.kind: Literal["list", "set", "map"] = "map" if python is dict else "list" if python is list else "set"
        self.type = collection_type(self.kind, element.type)

    def of(self, items: list[Value], keys: list[str]) -> Value:
        return collection_of(self.kind, items, keys, self.element.type)

    def _decode(self, value: Value) -> Any:
        if self.kind == "map":
            return {key: self.element.decode(item) for key, item in value.raw.items()}
        return self.python(map(self.element.decode, value.raw))

    def _encode(self, source: Any) -> Value:
        if self.kind != "map":
            if not isinstance(source, list | tuple | set | frozenset):
                raise ConversionError(f"a {self.kind} is required, not {type(source).__name__}")
            return self.of([self.element.encode(item) for item in source], [])
        if not isinstance(source, Mapping) or not all(isinstance(key, str) for key in source):
            raise ConversionError("a dict with keys that are strings is required")
        entries = {string(key).raw: item for key, item in source.items()}
        keys = sorted(entries)
        return self.of([self.element.encode(entries[key]) for key in keys], keys)


class Field:
    """A named field and its shape. `nested` is the shape of the objects that it holds, if it holds any."""

    def __init__(self, python_name: str, shape: Shape, options: Options) -> None:
        self.python_name = python_name
        self.name = python_name.removesuffix("_")  # `class_` is `class`
        self.shape = shape
        self.options = options
        self.is_secret = options.sensitive or options.write_only
        inner = shape.element if isinstance(shape, Collection) else shape
        self.nested = inner if isinstance(inner, ObjectShape) else None
        has_default = options.default is not NO_DEFAULT and options.default is not None
        self.default = shape.encode(options.default) if has_default else None

    @property
    def is_required(self) -> bool:
        if self.options.is_block and isinstance(self.shape, Collection):
            return self.options.min_items > 0
        return not (self.shape.nullable or self.options.computed or self.options.default is not NO_DEFAULT)

    @property
    def is_stable(self) -> bool:
        stable = self.options.stable
        return self.name == "id" or self.options.configurable if stable is None else stable

    def walk(self) -> Iterator[Field]:
        """This field, and those within it at every depth."""
        yield self
        if self.nested:
            yield from self.nested.walk()

    def encode(self, source: object) -> Value:
        """What is to be stored: absent blocks are empty, and what is write-only is null."""
        if self.options.write_only:
            return null(self.shape.type)
        if source is None and self.options.is_block and isinstance(self.shape, Collection):
            return self.shape.of([], [])
        try:
            return self.shape.encode(source)
        except ConversionError as error:
            raise error.within(self.name) from None


class ObjectShape(Shape):
    def __init__(self, python: type, fields: Mapping[str, Field]) -> None:
        self.python = python
        self.fields = fields
        self.type = object_type({name: field.shape.type for name, field in fields.items()})

    def walk(self) -> Iterator[Field]:
        """The fields at every depth."""
        for field in self.fields.values():
            yield from field.walk()

    def _decode(self, value: Value) -> Any:
        made: object = object.__new__(self.python)
        vars(made).update(
            {field.python_name: field.shape.decode(value.raw[name]) for name, field in self.fields.items()}
        )
        return made

    def _encode(self, source: Any) -> Value:
        if not isinstance(source, self.python):
            raise ConversionError(f"a {self.python.__name__} is required, not {type(source).__name__}")
        return object_of(
            {name: field.encode(getattr(source, field.python_name)) for name, field in self.fields.items()}
        )


def frozen(plain: Any) -> Hashable:
    """A hashable stand-in for decoded data."""
    if isinstance(plain, dict):
        return dict, frozenset((key, frozen(item)) for key, item in plain.items())
    if isinstance(plain, list | tuple):
        return list, tuple(map(frozen, plain))
    if isinstance(plain, set):
        return frozenset(plain)
    return (bool, plain) if isinstance(plain, bool) else plain  # Python holds that True == 1.
