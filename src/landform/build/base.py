"""All that generated bindings import. Bindings are committed, so a change here that breaks them needs a new FORMAT."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Set
from importlib import import_module
from typing import TYPE_CHECKING, Any, Final, Protocol, TypeAlias, TypeVar

from landform.build.blocks import Declarable, ProviderBody
from landform.build.bodies import Body, Dynamic, arguments
from landform.build.mistakes import mistake, suggestion
from landform.build.refs import AnyRef, ListRef, MapRef, ObjectRef, Ref, SetRef

__all__ = [
    "FORMAT",
    "AnyRef",
    "Block",
    "Blocks",
    "Body",
    "Bool",
    "Declarable",
    "Labelled",
    "List",
    "ListRef",
    "Map",
    "MapRef",
    "Number",
    "Object",
    "ObjectRef",
    "Objects",
    "ProviderBody",
    "Ref",
    "SetRef",
    "Str",
    "arguments",
    "lazy",
]

FORMAT: Final = 1

if TYPE_CHECKING:
    from collections.abc import Sequence
    from decimal import Decimal

    T = TypeVar("T")
    T_co = TypeVar("T_co", covariant=True)

    class Items(Protocol[T_co]):
        """A sequence that is not a string, whose `__contains__` takes only strings."""

        def __iter__(self) -> Iterator[T_co]: ...
        def __contains__(self, value: object, /) -> bool: ...
        def __getitem__(self, index: int, /) -> T_co: ...

    Str: TypeAlias = str | Ref[str]
    Number: TypeAlias = float | Decimal | Ref[float]
    Bool: TypeAlias = bool | Ref[bool]
    List: TypeAlias = Items[T] | Set[T] | Ref[Sequence[T]]
    Map: TypeAlias = Mapping[str, T | None] | Ref[Mapping[str, T]]
    Object: TypeAlias = T | Ref[Mapping[str, Any]]
    Objects: TypeAlias = Sequence[Object[T] | Dynamic[T]] | Dynamic[T] | Ref[Sequence[Ref[Mapping[str, Any]]]]
    Block: TypeAlias = T | Dynamic[T]
    Blocks: TypeAlias = Sequence[Block[T]] | Block[T]
    Labelled: TypeAlias = Mapping[str, T] | Dynamic[T]
else:  # annotations are never evaluated
    Str = Number = Bool = List = Map = Object = Objects = Block = Blocks = Labelled = Any


def lazy(package: str, version: int, names: str) -> tuple[Callable[[str], object], Callable[[], list[str]]]:
    """A package's `__getattr__` and `__dir__`. `names` has subpackages, and classes as `Class:module`."""
    if version != FORMAT:
        detail = f"They have format {version}, and this landform reads format {FORMAT}. Run landform generate."
        raise mistake("Bindings from another version of landform", detail)
    homes = dict(each.partition(":")[::2] for each in names.split())

    def find(name: str) -> object:
        if name not in homes:
            advice = "" if name.startswith("_") else suggestion(name, homes) or " If it is new, run landform generate."
            raise AttributeError(f'{package} has no "{name}".{advice}')
        module = import_module(f".{homes[name] or name}", package)
        found = getattr(module, name) if homes[name] else module
        setattr(sys.modules[package], name, found)
        return found

    return find, lambda: sorted(homes)
