"""What can be declared: the bases of generated classes, and the forms that need no bindings."""

from __future__ import annotations

from typing import Any, ClassVar, Generic, Literal, overload

from landform.build.bodies import ELSEWHERE, Body, untyped_section
from landform.build.checking import checked
from landform.build.markers import REPR_PREFIX
from landform.build.mistakes import check_name, mistake
from landform.build.nodes import Node, as_term
from landform.build.refs import AnyRef, ListRef, MapRef, R_co, Ref, reference
from landform.build.shapes import ANY, STRING, Shape
from landform.build.terms import Term


class Declarable(Body, Generic[R_co]):
    """A resource, data source, ephemeral resource, action or module call. The parameter is its reference."""

    _kind: ClassVar[str]  # the keyword of its block
    _type: str  # but not of a module
    _provider: ClassVar[str | None] = None  # its local name, if the type does not start with that
    Ref: ClassVar[Any] = AnyRef

    @overload
    @classmethod
    def ref(cls, name: str) -> R_co: ...
    @overload
    @classmethod
    def ref(cls, name: str, *, count: Literal[True]) -> ListRef[R_co]: ...
    @overload
    @classmethod
    def ref(cls, name: str, *, for_each: Literal[True]) -> MapRef[R_co]: ...
    @classmethod
    def ref(cls, name: str, *, count: bool = False, for_each: bool = False) -> Any:
        """Refers to a block of this type that another file declares."""
        if issubclass(cls, _Untyped):
            raise mistake("Reference without a type", 'Without bindings, write ref("TYPE.NAME").')
        return block_reference(cls, check_name(name, cls._kind), "count" if count else "for_each" if for_each else None)

    def _as_value(self, shape: Shape, what: str) -> Node:
        raise mistake("Block used as a value", f"{what} is a block. Use the reference that config.add returns for it.")


def attributes_of(block: Declarable[Any] | type[Declarable[Any]]) -> Shape:
    return ANY if block.Ref is AnyRef else Shape("object", cls=block.Ref)


def block_reference(block: Declarable[Any] | type[Declarable[Any]], name: str, repetition: str | None) -> Any:
    prefix = "module" if block._kind == "module" else f"{block._kind}.{block._type}".removeprefix("resource.")
    shape = attributes_of(block)
    if repetition:
        shape = Shape("list" if repetition == "count" else "map", shape)
    return reference(Term(f"{prefix}.{name}", shape))


class _Untyped(Declarable[AnyRef]):
    def __init__(self, type: str, /, **arguments: object) -> None:
        self._type = check_name(type, f"{self._kind} type")
        self._section = untyped_section(arguments)


class Resource(_Untyped):
    """A resource of a type that has no bindings."""

    _kind = "resource"


class Data(_Untyped):
    """A data source of a type that has no bindings."""

    _kind = "data"


class Ephemeral(_Untyped):
    """An ephemeral resource of a type that has no bindings."""

    _kind = "ephemeral"


class Action(_Untyped):
    """An action of a type that has no bindings."""

    _kind = "action"


class Module(Declarable[AnyRef]):
    """A call of a module that has no bindings, or none yet."""

    _kind = "module"

    def __init__(self, source: str | Ref[str], /, **arguments: object) -> None:
        self._source = checked(source, STRING, "The source")
        self._section = untyped_section(arguments)


class ProviderRef:
    """A provider configuration. One with `for_each` takes a key."""

    def __init__(self, name: str, alias: str | None = None) -> None:
        self._name = check_name(name, "provider")
        self._address = self._name if alias is None else f"{name}.{check_name(alias, 'alias')}"

    def __getitem__(self, key: str | Ref[str]) -> ProviderRef:
        instance = ProviderRef(self._name)
        instance._address = f"{self._address}[{as_term(checked(key, STRING, 'The key')).text}]"
        return instance

    def __repr__(self) -> str:
        return f"{REPR_PREFIX}ProviderRef {self._name}>"


class ProviderBody(Body):
    """The base of the generated settings of a provider."""

    _type: str  # its local name

    @classmethod
    def ref(cls, alias: str | None = None) -> ProviderRef:
        """Refers to a configuration that another file declares, or that the calling module passes."""
        return ProviderRef(cls._type, alias)


class Provider(ProviderBody):
    """The settings of a provider that has no bindings."""

    def __init__(self, name: str, /, **arguments: object) -> None:
        self._type = check_name(name, "provider")
        self._section = untyped_section(arguments)


def escaped(block: Body, reserved: frozenset[str]) -> dict[str, Node]:
    """Moves the arguments that are named like meta-arguments into the block `_`, which exists for that."""
    clashing = {name: node for name, node in block._section.items() if name in reserved}
    if clashing and isinstance(block, _Untyped | Module | Provider):  # no schema says that it is the provider's own
        raise mistake("Unsupported argument", f'"{min(clashing)}" is a meta-argument. {ELSEWHERE}')
    rest = {name: node for name, node in block._section.items() if name not in reserved}
    return {"_": clashing} | rest if clashing else rest
