"""Puts the arguments of a block together with its meta-arguments."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Final, Generic, TypedDict, TypeVar

from landform.build.blocks import Declarable, ProviderBody, ProviderRef, attributes_of, escaped
from landform.build.bodies import Body, collection
from landform.build.checking import checked, literal, shape_of
from landform.build.meta import Lifecycle, Provisioner, addresses, connection_block, provisioner_blocks
from landform.build.mistakes import mistake, suggestion
from landform.build.nodes import Node, Section, Word, as_term, present
from landform.build.refs import R, Ref, reference
from landform.build.shapes import BOOL, NUMBER, STRING, Shape
from landform.build.terms import Term

B = TypeVar("B", bound=Body)

_SHARED: Final = frozenset({"count", "for_each", "depends_on", "provider", "lifecycle", "locals"})
_RESERVED: Final = {
    "resource": _SHARED | {"connection", "provisioner"},
    "module": _SHARED | {"source", "version", "providers", "ignore_nested_deprecations"},
    "provider": _SHARED - {"provider"} | {"alias", "version", "source"},
}
_OPTIONS: Final = {
    "resource": ("provider", "depends_on", "lifecycle", "provisioners", "connection"),
    "data": ("provider", "depends_on", "lifecycle"),
    "ephemeral": ("provider", "depends_on", "lifecycle"),
    "action": ("provider",),
    "module": ("version", "providers", "depends_on", "lifecycle", "ignore_nested_deprecations"),
}


class Options(TypedDict, Generic[R], total=False):
    """The meta-arguments of `Config.add`. What needs `self` is a function of it."""

    provider: ProviderRef | Callable[[Ref[str]], ProviderRef] | None
    depends_on: Sequence[Ref[Any] | str]
    lifecycle: Lifecycle | Callable[[R], Lifecycle] | None
    provisioners: Sequence[Provisioner] | Callable[[R], Sequence[Provisioner]]
    connection: Mapping[str, object] | Callable[[R], Mapping[str, object]] | None
    version: str | Ref[str] | None
    providers: Mapping[str, ProviderRef] | Callable[[Ref[str]], Mapping[str, ProviderRef]] | None
    ignore_nested_deprecations: bool


class Repetition:
    """`count` or `for_each`, and the references that a function of each instance is given."""

    def __init__(self, count: object = None, for_each: object = None, *, of_strings: bool = True) -> None:
        self.kind = "count" if count is not None else "for_each" if for_each is not None else None
        self.section = Section()
        self._arguments: tuple[Any, ...] = ()
        if count is not None and for_each is not None:
            raise mistake("Both count and for_each", "A block takes only one of them.")
        if count is not None:
            self.section["count"] = checked(count, NUMBER, "count")
            self._arguments = (reference(Term("count.index", NUMBER)),)
        elif for_each is not None:
            node = collection(for_each)
            shape = shape_of(node)
            if of_strings and (isinstance(node, list) or shape.kind == "list"):
                checked(for_each, Shape("list", STRING), "A list for for_each")
                node = Term(f"toset({as_term(node).text})")
            self.section["for_each"] = node
            key = Term("each.key", STRING) if of_strings else Term("each.key")
            self._arguments = (reference(key), reference(Term("each.value", shape.element)))

    def resolve(self, given: Any, arguments: int = 2) -> Any:
        if not callable(given) or isinstance(given, type | Ref):
            return given
        if not self.kind:
            raise mistake("Function without repetition", "A function of each instance needs count= or for_each=.")
        return given(*self._arguments[:arguments])

    def body(self, given: object, of: type[B], example: str) -> B:
        made = self.resolve(given)
        if not isinstance(made, of):
            raise mistake("Not a block", f"This takes a block such as {example}, not a {type(made).__name__}.")
        return made


def check_options(given: Collection[str], allowed: Collection[str], what: str) -> None:
    for name in given:
        if name not in allowed:
            raise mistake("Unsupported argument", f'{what} takes no "{name}".{suggestion(name, allowed)}')


def declaration(block: Declarable[Any], repetition: Repetition, options: Mapping[str, Any]) -> Section:
    kind = block._kind
    check_options(options, _OPTIONS[kind], f"config.add, for this {kind} block,")
    own = reference(Term("self", attributes_of(block)))

    def of_self(name: str, default: object = None) -> Any:
        given = options.get(name, default)
        return given(own) if callable(given) else given

    before = Section()
    if kind == "module":
        before = present(
            source=block._source,
            version=checked(options.get("version"), STRING, "The version"),
            providers=_passed_providers(repetition.resolve(options.get("providers"), 1)),
            ignore_nested_deprecations=literal(options.get("ignore_nested_deprecations"), BOOL, "This argument"),
        )
    elif provider := provider_address(repetition.resolve(options.get("provider"), 1)) or block._provider:
        before["provider"] = Word(provider)
    before.extend(repetition.section)
    after = present(
        depends_on=addresses(options.get("depends_on", ()), "depends_on"),
        lifecycle=_lifecycle(of_self("lifecycle")),
        connection=connection_block(of_self("connection")),
        provisioner=provisioner_blocks(of_self("provisioners", ())),
    )
    if kind == "action":
        return _joined(block, before, {"config": block._section}, after)
    return _joined(block, before, escaped(block, _RESERVED.get(kind, _SHARED)), after)


def provider_declaration(settings: ProviderBody, alias: str | None, repetition: Repetition) -> Section:
    before = present(alias=alias and Word(alias))
    before.extend(repetition.section)
    return _joined(settings, before, escaped(settings, _RESERVED["provider"]), Section())


def provider_address(given: object) -> Word | None:
    if given is not None and not isinstance(given, ProviderRef):
        detail = (
            'A provider is what config.provider returns, or aws.Provider.ref("west"), or ProviderRef("aws", "west").'
        )
        raise mistake("Incorrect value type", detail)
    return None if given is None else Word(given._address)


def _joined(block: Body, before: Section, own: Mapping[str, Node], after: Section) -> Section:
    joined = block._section.with_entries({})
    joined.extend(before)
    joined.update(own)
    joined.extend(after)
    return joined


def _passed_providers(given: Mapping[str, object] | None) -> Node:
    if given is None:
        return None
    if not isinstance(given, Mapping):
        raise mistake("Incorrect value type", "providers must be a dict.")
    return {provider_address(ProviderRef(*name.split(".", 1))): provider_address(given[name]) for name in sorted(given)}


def _lifecycle(given: object) -> Node:
    if given is None:
        return None
    if not isinstance(given, Lifecycle):
        raise mistake("Incorrect value type", "lifecycle must be a Lifecycle.")
    return given._section
