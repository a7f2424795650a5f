"""Parses and applies type constraints, such as `list(object({port = optional(number, 80)}))`.

A `Type` says which attributes are optional but holds no values, so the defaults are kept in a tree beside it. Applying
a constraint takes two passes: fill in the defaults, from the outside in, and then convert the result to the type.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, Final

from msgspec import Struct

from landform.diagnostics import ConfigError, Range, did_you_mean
from landform.syntax import tree
from landform.syntax.static import as_native
from landform.values.convert import ConversionError, collection_of, convert
from landform.values.refinements import not_null
from landform.values.types import BOOL, DYNAMIC, NUMBER, STRING, Kind, Type, collection_type, object_type, tuple_type
from landform.values.unify import unify
from landform.values.value import UNKNOWN, Value, children, object_of, tuple_of

_Evaluate = Callable[[tree.Expr], Value]
# Is told of each default as it was written: its value, the type that it is converted to, and its place.
_OnDefault = Callable[[Value, Type, Range], None] | None

_KEYWORDS: Final = {"string": STRING, "number": NUMBER, "bool": BOOL, "any": DYNAMIC}
_COLLECTIONS: Final[dict[str, Kind]] = {"list": "list", "set": "set", "map": "map"}
_EXAMPLES: Final = {
    **{name: f"{name}(string)" for name in _COLLECTIONS},
    "tuple": "tuple([string, number])",
    "object": "object({name = string})",
}


class TypeConstraint(Struct, frozen=True):
    """A type, and the defaults of its optional attributes."""

    type: Type
    defaults: Mapping[str, Value] = {}
    # The parts that have defaults somewhere: by attribute, by position, or under None for every element.
    parts: Mapping[str | int | None, TypeConstraint] = {}

    def convert(self, value: Value) -> Value:
        """Fills in the defaults and converts the value to the type. Raises `ConversionError`."""
        return convert(self.with_defaults(value), self.type)

    def with_defaults(self, value: Value) -> Value:
        """Fills in optional attributes that are absent or null. What does not fit the type is left as it is."""
        raw = value.raw
        if not (self.defaults or self.parts) or type(raw) not in (dict, tuple):
            return value
        if type(raw) is tuple:
            filled = tuple_of([self._part_with_defaults(index, item) for index, item in enumerate(raw)])
        else:
            entries = dict(raw)
            for name, default in self.defaults.items():
                given = entries.get(name)
                if given is None or given.raw is None:
                    entries[name] = default
                elif given.flags & UNKNOWN and default.raw is not None:
                    entries[name] = not_null(given)
            filled = object_of({name: self._part_with_defaults(name, item) for name, item in entries.items()})
        return (_same_kind(value, filled) if value.type.is_collection else filled).marked(value.marks)

    def _part_with_defaults(self, key: str | int, item: Value) -> Value:
        part = self.parts.get(key) or self.parts.get(None)
        return item if part is None else part.with_defaults(item)


ANY: Final = TypeConstraint(DYNAMIC)


def _same_kind(original: Value, filled: Value) -> Value:
    """Turns `filled` back into the kind of collection that `original` was, if its elements have a common type."""
    if not filled.raw:
        return original
    common = unify([item.type for item in children(filled)])
    if common is None:
        return filled
    try:
        items = [convert(item, common) for item in children(filled)]
        return collection_of(original.type.kind, items, tuple(filled.type.attributes))
    except ConversionError:
        return filled


def parse_constraint(expr: tree.Expr, evaluate: _Evaluate, on_default: _OnDefault = None) -> TypeConstraint:
    """Parses a type. `evaluate` gives the defaults' values, and is passed in because the compiler calls this too."""
    expr = as_native(expr)
    if isinstance(expr, tree.Name) and expr.name in _KEYWORDS:
        return TypeConstraint(_KEYWORDS[expr.name])
    if not isinstance(expr, tree.Name | tree.Call):
        raise _invalid("Write a type, such as string or list(number), without quotes.", expr)
    if expr.name == "optional":
        raise _invalid("optional() can be used only for an attribute of an object type.", expr)
    if expr.name in _KEYWORDS:
        raise _invalid(f"The type {expr.name} takes no arguments.", expr)
    if expr.name not in _EXAMPLES:
        raise _invalid(f'There is no type "{expr.name}".{did_you_mean(expr.name, [*_KEYWORDS, *_EXAMPLES])}', expr)
    argument = expr.arguments[0] if isinstance(expr, tree.Call) and len(expr.arguments) == 1 else None
    if expr.name in _COLLECTIONS and argument is not None:
        element = parse_constraint(argument, evaluate, on_default)
        return _composite(collection_type(_COLLECTIONS[expr.name], element.type), {None: element})
    if expr.name == "tuple" and isinstance(argument, tree.TupleExpr):
        elements = [parse_constraint(item, evaluate, on_default) for item in argument.items]
        return _composite(tuple_type(tuple([each.type for each in elements])), dict(enumerate(elements)))
    if expr.name == "object" and isinstance(argument, tree.ObjectExpr):
        return _parse_object(argument, evaluate, on_default)
    raise _invalid(f"The type {expr.name} takes one argument, as in {_EXAMPLES[expr.name]}.", expr)


def _parse_object(node: tree.ObjectExpr, evaluate: _Evaluate, on_default: _OnDefault) -> TypeConstraint:
    parts: dict[str, TypeConstraint] = {}
    defaults: dict[str, Value] = {}
    optional = set()
    for key, item in node.items:
        name = _attribute_name(key)
        if name in parts:
            raise _invalid(f'The attribute "{name}" is declared twice.', key)
        if not (isinstance(item, tree.Call) and item.name == "optional"):
            parts[name] = parse_constraint(item, evaluate, on_default)
            continue
        if len(item.arguments) not in (1, 2):
            raise _invalid("optional() takes the attribute's type and, if it has one, its default.", item)
        optional.add(name)
        parts[name] = parse_constraint(item.arguments[0], evaluate, on_default)
        if len(item.arguments) == 2:
            defaults[name] = _default(item.arguments[1], parts[name].type, evaluate, on_default)
    of = object_type({name: part.type for name, part in parts.items()}, frozenset(optional))
    return _composite(of, parts, defaults)


def _attribute_name(key: tree.Expr) -> str:
    name = key.value.raw if isinstance(key, tree.Literal) else None
    # Quotes would take room. The range's own text is no guide, since an escape in a JSON string shifts it.
    if not isinstance(name, str) or len(name) != key.range.end - key.range.start:
        raise _invalid("An attribute of an object type must be a bare name, without quotes.", key)
    return name


def _default(expr: tree.Expr, of: Type, evaluate: _Evaluate, on_default: _OnDefault) -> Value:
    value = evaluate(expr)
    if on_default:
        on_default(value, of, expr.range)
    try:
        return convert(value, of)
    except ConversionError as error:
        detail = f"The default does not fit the attribute's type: {error}."
        raise ConfigError("Invalid default value for optional attribute", detail, at=expr.range) from None


def _composite(of: Type, parts: Mapping[Any, TypeConstraint], defaults: Mapping[str, Value] = {}) -> TypeConstraint:
    return TypeConstraint(of, defaults, {key: part for key, part in parts.items() if part.defaults or part.parts})


def _invalid(detail: str, expr: tree.Expr) -> ConfigError:
    return ConfigError("Invalid type specification", detail, at=expr.range)
