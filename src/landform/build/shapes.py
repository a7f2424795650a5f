"""What is known at run time of a reference's type, or of what an argument takes.

Bindings state each type once, as an annotation. Type checkers read it, and so does `annotated`.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Final, NamedTuple, get_args, get_origin

from landform.build.mistakes import mistake


class Shape(NamedTuple):
    kind: str  # string, number, bool, any, list, set, map or object; for an argument also block, blocks or labelled
    inner: Shape | None = None
    cls: Any = None  # of an object: the class of its arguments, or of its attributes

    @property
    def element(self) -> Shape:
        return self.inner or ANY

    def describe(self) -> str:
        if self.kind in ("list", "set", "map") and self.element.kind != "any":
            return f"{self.kind} of {self.element.describe()}"
        return self.kind

    def accepts(self, given: Shape) -> bool:
        kinds = {self.kind, given.kind}
        if "any" in kinds or kinds == {"map", "object"}:
            return True
        if len(kinds) > 1 and kinds != {"list", "set"}:
            return False
        return self.inner is None or self.inner.accepts(given.element)


ANY: Final = Shape("any")
STRING: Final = Shape("string")
NUMBER: Final = Shape("number")
BOOL: Final = Shape("bool")

_SIMPLE: Final = {
    **dict.fromkeys(["Str", "str"], STRING),
    **dict.fromkeys(["Number", "float"], NUMBER),
    **dict.fromkeys(["Bool", "bool"], BOOL),
    **dict.fromkeys(["object", "AnyRef"], ANY),
}
_CONTAINERS: Final = {
    **dict.fromkeys(["List", "Objects", "ListRef"], "list"),
    **dict.fromkeys(["Map", "MapRef"], "map"),
    "SetRef": "set",
    "Block": "block",
    "Blocks": "blocks",
    "Labelled": "labelled",
}
_PRIMITIVES: Final[dict[object, Shape]] = {str: STRING, int: NUMBER, float: NUMBER, bool: BOOL, object: ANY, Any: ANY}


def annotated(annotation: str, namespace: Mapping[str, Any]) -> Shape:
    """Reads an annotation such as `_b.List[_b.Str] | None`. Any other name is a class in `namespace`."""
    head, _, rest = annotation.removesuffix(" | None").partition("[")
    name = head.removeprefix("_b.")
    if not rest:
        return _SIMPLE.get(name) or Shape("object", cls=namespace[name])
    inner = annotated(rest[:-1], namespace)
    return inner if name in ("Ref", "Object") else Shape(_CONTAINERS[name], inner)


def of_python_type(written: object) -> Shape:
    origin, arguments = get_origin(written) or written, get_args(written) or (str, object)
    if isinstance(origin, type) or origin is Any:
        if origin in _PRIMITIVES:
            return _PRIMITIVES[origin]
        if origin in (list, set) or (origin is dict and arguments[0] is str):
            return Shape({list: "list", set: "set"}.get(origin, "map"), of_python_type(arguments[-1]))
    detail = f"{written!r} is none of str, int, float, bool, object, list[T], set[T] and dict[str, T]."
    raise mistake("Invalid type", detail)


def as_constraint(shape: Shape) -> str:
    return f"{shape.kind}({as_constraint(shape.inner)})" if shape.inner else shape.kind
