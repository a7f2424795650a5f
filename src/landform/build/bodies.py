"""The arguments of a block, and the nested blocks in it."""

from __future__ import annotations

import sys
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, TypeAlias, TypeVar, overload

from landform.build.checking import Convertible, checked, literal, shape_of, wrong_type
from landform.build.loops import LoopVariable
from landform.build.markers import REPR_PREFIX
from landform.build.mistakes import check_name, mistake, suggestion
from landform.build.nodes import Node, Section, Word, as_term
from landform.build.refs import AnyRef, ListRef, MapRef, R, Ref, SetRef, loop_arguments
from landform.build.shapes import ANY, STRING, Shape, annotated
from landform.build.terms import Term

B_co = TypeVar("B_co", covariant=True)
F = TypeVar("F", bound=Callable[..., None])
K = TypeVar("K")
Label: TypeAlias = Callable[[K, R], str | Ref[str]] | None

ELSEWHERE: Final = "A meta-argument goes to config.add, or to config.provider."
_META: Final = ("count", "for_each", "depends_on", "provider", "providers", "lifecycle", "provisioners", "alias")


class Body(Convertible):
    """The base of generated classes. The signature of a subclass's `__init__` is its schema."""

    _names: ClassVar[Mapping[str, str]] = {}  # of the arguments that Python spells differently
    _needs_all: ClassVar[bool] = False  # an object type, which needs a null for each attribute that is left out
    _section: Section
    _source: Node  # of a module call

    def _take(self, given: Mapping[str, object], signature: Any) -> None:
        cls, section = type(self), Section()
        annotations, optional = signature.__annotations__, signature.__kwdefaults__ or {}
        namespace = vars(sys.modules[signature.__module__])
        for keyword, value in given.items():
            if value is None and keyword in optional:
                continue
            shape, name = annotated(annotations[keyword], namespace), cls._names.get(keyword, keyword)
            if value is None and shape != ANY:
                raise mistake("Missing required argument", f'The argument "{keyword}" cannot be None.')
            _set(section, name, value, shape, f'The argument "{keyword}"')
            if name != keyword:
                section.keywords[name] = (section.call, keyword)
        if cls._needs_all:
            section |= {name: None for each in optional if (name := cls._names.get(each, each)) not in section}
        self._section = _dynamic_last(section)

    def _as_value(self, shape: Shape, what: str) -> Node:
        if not (shape == ANY or (shape.cls and isinstance(self, shape.cls))):
            raise wrong_type(shape, _title(type(self)), what)
        return self._section

    def __repr__(self) -> str:
        return f"{REPR_PREFIX}{_title(type(self))}>"

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            advice = "Attributes belong to the reference that config.add returns."
            raise AttributeError(f'{_title(type(self))} holds only arguments, and has no "{name}". {advice}')


def arguments(signature: F) -> F:
    """Makes an empty `__init__` check and keep the arguments that it declares."""

    def initialise(self: Body, /, *positional: object, **given: object) -> None:
        title = _title(type(self))
        declared = [name for name in signature.__annotations__ if name not in ("return", "_source")]
        if "_source" in signature.__annotations__:
            if len(positional) != 1:
                raise mistake("Module without a source", f'Write the source first, as in {title}("./path", ...).')
            self._source = checked(positional[0], STRING, "The source")
        elif positional:
            raise mistake("Argument without a name", f"{title} takes only keyword arguments.")
        for name in given:
            if name not in declared:
                advice = f" {ELSEWHERE}" if name in _META else suggestion(name, declared)
                raise mistake("Unsupported argument", f'{title} has no argument "{name}".{advice}')
        for name in declared:
            if name not in given and name not in (signature.__kwdefaults__ or ()):
                raise mistake("Missing required argument", f'{title} needs the argument "{name}".')
        self._take(given, signature)

    initialise.__wrapped__ = signature  # type: ignore[attr-defined]
    return initialise  # type: ignore[return-value]


class Dynamic(Convertible, Generic[B_co]):
    """A nested block for each element of a collection. `make` is given references to its key and its value."""

    @overload
    def __init__(
        self, for_each: ListRef[R], make: Callable[[Ref[float], R], B_co], *, label: Label[Ref[float], R] = None
    ) -> None: ...
    @overload
    def __init__(self, for_each: SetRef[R], make: Callable[[R, R], B_co], *, label: Label[R, R] = None) -> None: ...
    @overload
    def __init__(
        self, for_each: MapRef[R], make: Callable[[Ref[str], R], B_co], *, label: Label[Ref[str], R] = None
    ) -> None: ...
    @overload
    def __init__(
        self,
        for_each: AnyRef | Collection[object],
        make: Callable[[AnyRef, AnyRef], B_co],
        *,
        label: Label[AnyRef, AnyRef] = None,
    ) -> None: ...
    def __init__(self, for_each: object, make: Callable[..., B_co], *, label: Callable[..., object] | None = None):
        self._header = Section({"for_each": collection(for_each)})
        self._variable = LoopVariable()
        key, value = (f"{self._variable.stand_in}.{part}" for part in ("key", "value"))
        entry = loop_arguments(shape_of(self._header["for_each"]), key, value)
        self._content = make(*entry)
        self._labels = [checked(label(*entry), STRING, "The label")] if label else []

    def _as_block(self, name: str, shape: Shape, what: str) -> Section:
        content = _block(self._content, shape, what)
        iterator, (content, labels) = self._variable.bind(name, [content, self._labels], set(_iterators(content)))
        block = self._header.with_entries(self._header)
        if iterator != name:
            block["iterator"] = Word(iterator)
        if labels:
            block["labels"] = labels
        block["content"] = content
        return block

    def _as_value(self, shape: Shape, what: str) -> Node:
        """Some providers declare as a list of objects what is written as blocks. The JSON syntax needs a list there."""
        if shape.kind != "list" or not shape.element.cls:
            raise mistake("Dynamic outside a block", f"{what} is not a nested block. Write values.map(...).")
        content = as_term(checked(self._content, shape.element, what)).text
        key, value = LoopVariable(), LoopVariable()
        for part, variable in (("key", key), ("value", value)):
            content = content.replace(f"{self._variable.stand_in}.{part}", variable.stand_in)
        key_name, term = key.bind("key", Term(content))
        value_name, term = value.bind("value", term)
        return Term(f"[for {key_name}, {value_name} in {as_term(self._header['for_each']).operand} : {term.text}]")


def _iterators(node: Node) -> Iterator[str]:
    """The names that the dynamic blocks in a body may bind."""
    if isinstance(node, dict):
        if isinstance(node.get("dynamic"), dict):
            yield from node["dynamic"]
        if isinstance(node.get("iterator"), Word):
            yield node["iterator"]
    if isinstance(node, dict | list):
        for each in node.values() if isinstance(node, dict) else node:
            yield from _iterators(each)


def collection(value: object) -> Node:
    """What `for_each` takes. The JSON syntax has no sets."""
    node = checked(value, ANY, "for_each")
    if node is None or shape_of(node).kind in ("string", "number", "bool"):
        raise mistake("Incorrect value type", "for_each must be a collection.")
    if isinstance(node, list) and not isinstance(value, Sequence):
        return Term(f"toset({as_term(node).text})", Shape("set"))
    return node


def untyped_section(given: Mapping[Any, object]) -> Section:
    """With no schema, a dict may be a map or a block. The JSON syntax writes both alike, but for `dynamic`."""
    section = Section()
    for name, value in given.items():
        if value is None:
            continue
        kind = "blocks" if _holds_dynamic(value) else "any"
        _set(section, check_name(name, "argument"), value, Shape(kind), f'The argument "{name}"')
    return _dynamic_last(section)


def _holds_dynamic(value: object) -> bool:
    if isinstance(value, Mapping | list | tuple):
        return any(map(_holds_dynamic, value.values() if isinstance(value, Mapping) else value))
    return isinstance(value, Dynamic)


def _set(section: Section, name: str, value: object, shape: Shape, what: str) -> None:
    if shape.kind in ("block", "blocks", "labelled"):
        _set_blocks(section, name, value, shape, what)
    elif shape.kind == "list" and isinstance(value, list | tuple) and any(isinstance(each, Dynamic) for each in value):
        lists = [as_term(checked(each if isinstance(each, Dynamic) else [each], shape, what)).text for each in value]
        section[name] = Term(f"concat({', '.join(lists)})")
    else:
        section[name] = checked(value, shape, what)


def _set_blocks(section: Section, name: str, value: object, shape: Shape, what: str) -> None:
    element = shape.element
    if shape.kind == "labelled" and not isinstance(value, Dynamic):
        if not isinstance(value, Mapping):
            raise wrong_type(Shape("dict"), type(value).__name__, what)
        if value:
            labelled = {literal(key, STRING, "A label"): _block(each, element, what) for key, each in value.items()}
            section[name] = dict(sorted(labelled.items()))
        return
    several = shape.kind == "blocks" and isinstance(value, Sequence)
    static: list[Node] = []
    dynamic: list[Node] = []
    for each in value if isinstance(value, Sequence) and several else [value]:
        if isinstance(each, Dynamic):
            dynamic.append(each._as_block(name, element, what))
        elif dynamic:  # JSON cannot interleave two keys, so it keeps its place as a loop of one
            dynamic.append(Dynamic([0], lambda *_, each=each: each)._as_block(name, element, what))
        else:
            static.append(_block(each, element, what))
    if static:
        section[name] = static if several else static[0]
    if dynamic:
        section.setdefault("dynamic", {})[name] = dynamic if len(dynamic) > 1 else dynamic[0]


def _block(value: object, shape: Shape, what: str) -> Node:
    if isinstance(value, Ref):
        detail = (
            f"{what} is a nested block. To make blocks from a reference, write Dynamic(values, lambda key, value: ...)."
        )
        raise mistake("Reference used as a block", detail)
    if isinstance(value, Mapping) and not shape.cls:
        return untyped_section(value)
    if not isinstance(value, Body):
        raise wrong_type(shape if shape.cls else Shape("dict"), type(value).__name__, what)
    return checked(value, shape, what)


def _dynamic_last(section: Section) -> Section:
    """Blocks are read in the order of their keys."""
    if "dynamic" in section:
        section["dynamic"] = section.pop("dynamic")
    return section


def _title(cls: type) -> str:
    return cls.__name__.lstrip("_")
