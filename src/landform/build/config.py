"""The object that `build(config)` fills."""

# mypy: disable-error-code="overload-overlap"

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, Generic, TypeAlias, TypedDict, TypeVar, Unpack, overload

from landform.build.blocks import Declarable, ProviderBody, ProviderRef, block_reference
from landform.build.bodies import untyped_section
from landform.build.checking import checked, literal, shape_of
from landform.build.declaring import (
    Options,
    Repetition,
    check_options,
    declaration,
    provider_address,
    provider_declaration,
)
from landform.build.expressions import check_syntax
from landform.build.loops import check_bound
from landform.build.meta import (
    Condition,
    Provisioner,
    address,
    addresses,
    conditions,
    connection_block,
    provisioner_blocks,
)
from landform.build.mistakes import check_name, mistake
from landform.build.nodes import Node, Section, Word, as_term, present, terms_in
from landform.build.refs import AnyRef, ListRef, MapRef, R, Ref, SetRef, reference
from landform.build.shapes import ANY, BOOL, STRING, Shape, as_constraint, of_python_type
from landform.build.terms import Term

V = TypeVar("V", bound=Ref[Any])
T = TypeVar("T")
Target: TypeAlias = Ref[Any] | str
ForEach: TypeAlias = Ref[Any] | Collection[object]
PerInstance: TypeAlias = T | Callable[[AnyRef, AnyRef], T]


class VariableOptions(TypedDict, Generic[R], total=False):
    default: object
    description: str
    sensitive: bool
    ephemeral: bool
    nullable: bool
    const: bool
    deprecated: str
    validation: Callable[[R], Sequence[Condition]]


_VARIABLE_SETTINGS = {"description": STRING, "deprecated": STRING} | dict.fromkeys(
    ("sensitive", "ephemeral", "nullable", "const"), BOOL
)


class Config:
    """The blocks of one file. Each method checks what it is given, so that a mistake is raised at its line."""

    def __init__(self) -> None:
        self._blocks: dict[tuple[str, ...], Section] = {}  # by their keyword and labels
        self._unnamed: list[tuple[str, Section]] = []
        self._repeating = False  # while the function of a block with count or for_each runs

    @overload
    def add(self, name: str, block: Declarable[R], **options: Unpack[Options[R]]) -> R: ...
    @overload
    def add(
        self,
        name: str,
        block: Declarable[R] | Callable[[Ref[float]], Declarable[R]],
        *,
        count: int | Ref[float],
        **options: Unpack[Options[R]],
    ) -> ListRef[R]: ...
    @overload
    def add(
        self,
        name: str,
        block: Declarable[R] | Callable[[Ref[str], V], Declarable[R]],
        *,
        for_each: MapRef[V] | SetRef[V] | ListRef[V],
        **options: Unpack[Options[R]],
    ) -> MapRef[R]: ...
    @overload
    def add(
        self,
        name: str,
        block: Declarable[R] | Callable[[Ref[str], AnyRef], Declarable[R]],
        *,
        for_each: AnyRef | Collection[object],
        **options: Unpack[Options[R]],
    ) -> MapRef[R]: ...
    def add(self, name: str, block: object, *, count: object = None, for_each: object = None, **options: Any) -> Any:
        """Declares a resource, data source, ephemeral resource, action or module call, and returns a reference to it.

        With `count`, `block` may be a function of the index. With `for_each`, it may be one of the key and the value.
        """
        repetition = Repetition(count, for_each)
        outer = self._repeating
        if outer and repetition.kind:  # both would speak of each.key, and mean the inner one
            detail = "The function of a repeated block runs only once. Declare this one outside it, or in a module."
            raise mistake("Repeated block inside another", detail)
        self._repeating = outer or bool(repetition.kind)
        try:
            made = repetition.body(block, Declarable, "aws.Vpc(...)")
        finally:
            self._repeating = outer
        name = check_name(name, made._kind)
        labels = (name,) if made._kind == "module" else (made._type, name)
        self._declare((made._kind, *labels), declaration(made, repetition, options))
        return block_reference(made, name, repetition.kind)

    def provider(
        self, settings: PerInstance[ProviderBody], *, alias: str | None = None, for_each: ForEach | None = None
    ) -> ProviderRef:
        """Configures a provider."""
        repetition = Repetition(for_each=for_each)
        made = repetition.body(settings, ProviderBody, "aws.Provider(...)")
        configuration = ProviderRef(made._type, alias)
        self._declare(("provider", made._type, alias or ""), provider_declaration(made, alias, repetition))
        return configuration

    @overload
    def variable(self, name: str, type: type[str], **options: Unpack[VariableOptions[Ref[str]]]) -> Ref[str]: ...
    @overload
    def variable(self, name: str, type: type[bool], **options: Unpack[VariableOptions[Ref[bool]]]) -> Ref[bool]: ...
    @overload
    def variable(
        self, name: str, type: type[int] | type[float], **options: Unpack[VariableOptions[Ref[float]]]
    ) -> Ref[float]: ...
    @overload
    def variable(
        self, name: str, type: type[list[str]], **options: Unpack[VariableOptions[ListRef[Ref[str]]]]
    ) -> ListRef[Ref[str]]: ...
    @overload
    def variable(
        self, name: str, type: type[set[str]], **options: Unpack[VariableOptions[SetRef[Ref[str]]]]
    ) -> SetRef[Ref[str]]: ...
    @overload
    def variable(
        self, name: str, type: type[dict[str, str]], **options: Unpack[VariableOptions[MapRef[Ref[str]]]]
    ) -> MapRef[Ref[str]]: ...
    @overload
    def variable(
        self, name: str, type: type[list[Any]], **options: Unpack[VariableOptions[ListRef[AnyRef]]]
    ) -> ListRef[AnyRef]: ...
    @overload
    def variable(
        self, name: str, type: type[set[Any]], **options: Unpack[VariableOptions[SetRef[AnyRef]]]
    ) -> SetRef[AnyRef]: ...
    @overload
    def variable(
        self, name: str, type: type[dict[str, Any]], **options: Unpack[VariableOptions[MapRef[AnyRef]]]
    ) -> MapRef[AnyRef]: ...
    @overload
    def variable(
        self, name: str, type: str | type[object] | None = None, **options: Unpack[VariableOptions[AnyRef]]
    ) -> AnyRef: ...
    def variable(self, name: str, type: object = None, **options: Any) -> Any:
        """Declares an input variable. `type` is a Python type, or a constraint such as "object({ a = string })"."""
        check_options(options, [*_VARIABLE_SETTINGS, "default", "validation"], "A variable")
        shape, constraint = _constraint(type)
        name = check_name(name, "variable")
        variable = reference(Term(f"var.{name}", shape))
        section = present(type=constraint)
        for key, takes in (_VARIABLE_SETTINGS | {"default": shape}).items():
            if options.get(key) is not None or (key == "default" and key in options):
                section[key] = literal(options[key], takes, f'The argument "{key}"')
        if (validation := options.get("validation")) is not None:
            if not callable(validation):
                raise mistake("Incorrect value type", "Write validation=lambda value: [Condition(...)].")
            section["validation"] = conditions(validation(variable), "The result of validation")
        self._declare(("variable", name), section)
        return variable

    @overload
    def local(self, name: str, value: R) -> R: ...
    @overload
    def local(self, name: str, value: str) -> Ref[str]: ...
    @overload
    def local(self, name: str, value: object) -> AnyRef: ...
    def local(self, name: str, value: object) -> Any:
        """Declares a local value, which other files can refer to."""
        name, node = check_name(name, "local value"), checked(value)
        self._declare(("locals", name), Section({name: node}))
        return reference(Term(f"local.{name}", shape_of(node)))

    def output(
        self,
        name: str,
        value: object,
        *,
        type: object = None,
        description: str | None = None,
        sensitive: bool | None = None,
        ephemeral: bool | None = None,
        deprecated: str | None = None,
        depends_on: Sequence[Target] = (),
        preconditions: Sequence[Condition] = (),
    ) -> None:
        """Declares an output."""
        shape, constraint = _constraint(type)
        section = Section({"value": checked(value, shape, "The value")})
        section |= present(
            type=constraint,
            description=literal(description, STRING, "The description"),
            sensitive=literal(sensitive, BOOL, "sensitive"),
            ephemeral=literal(ephemeral, BOOL, "ephemeral"),
            deprecated=literal(deprecated, STRING, "deprecated"),
            depends_on=addresses(depends_on, "depends_on"),
            precondition=conditions(preconditions, "preconditions"),
        )
        self._declare(("output", check_name(name, "output")), section)

    @overload
    def check(self, name: str, assertions: Sequence[Condition]) -> None: ...
    @overload
    def check(
        self,
        name: str,
        assertions: Callable[[R], Sequence[Condition]],
        *,
        data: Declarable[R],
        **options: Unpack[Options[R]],
    ) -> None: ...
    def check(self, name: str, assertions: Any, *, data: object = None, **options: Any) -> None:
        """Declares a check. With a data source of its own, which takes its name, `assertions` is a function of that."""
        name, section = check_name(name, "check"), Section()
        if data is None:
            check_options(options, (), "A check without data")
        elif isinstance(data, Declarable) and data._kind == "data" and callable(assertions):
            section["data"] = {data._type: {name: declaration(data, Repetition(), options)}}
            assertions = assertions(block_reference(data, name, None))
        else:
            raise mistake("Invalid check", "data must be a data source, and assertions a function of it.")
        section["assert"] = conditions(assertions, "assertions")
        self._declare(("check", name), section)

    def moved(self, source: Target, to: Target) -> None:
        """Says that what the state has at `source` is now declared at `to`."""
        self._append("moved", Section({"from": address(source, "moved"), "to": address(to, "moved")}))

    def import_(
        self,
        to: PerInstance[Target],
        *,
        id: PerInstance[str | Ref[str]] | None = None,
        identity: PerInstance[Mapping[str, object] | Ref[Any]] | None = None,
        provider: ProviderRef | None = None,
        for_each: ForEach | None = None,
    ) -> None:
        """Adopts an existing object. With `for_each`, the others may be functions of the key and the value."""
        if (id is None) == (identity is None):
            raise mistake("Invalid import", "Give exactly one of id and identity.")
        repetition = Repetition(for_each=for_each, of_strings=False)
        repetition.section |= present(
            to=address(repetition.resolve(to), "import_"),
            id=checked(repetition.resolve(id), STRING, "The id"),
            identity=checked(repetition.resolve(identity), Shape("map"), "The identity"),
            provider=provider_address(provider),
        )
        self._append("import", repetition.section)

    def removed(
        self,
        source: Target,
        *,
        destroy: bool,
        provisioners: Sequence[Provisioner] = (),
        connection: Mapping[str, object] | None = None,
    ) -> None:
        """Says that a resource or module is no longer declared, and whether its objects are destroyed or forgotten."""
        section = Section({"from": address(source, "removed")})
        if not isinstance(destroy, bool):
            raise mistake("Incorrect value type", "destroy must be True or False.")
        section |= present(
            lifecycle={"destroy": destroy},
            connection=connection_block(connection),
            provisioner=provisioner_blocks(provisioners),
        )
        self._append("removed", section)

    def terraform(
        self,
        *,
        required_version: str | None = None,
        required_providers: Mapping[str, Mapping[str, str | Sequence[str]]] | None = None,
        provider_meta: Mapping[str, Mapping[str, object]] | None = None,
        encryption: Mapping[str, object] | None = None,
    ) -> None:
        """Adds to the `terraform` block."""
        settings = present(
            required_version=literal(required_version, STRING, "required_version"),
            encryption=checked(encryption, Shape("map"), "encryption"),
        )
        for key, node in settings.items():
            self._declare(("terraform", key), Section({key: node}))
        by_provider = Shape("map", Shape("map"))
        for key, entries in (
            ("required_providers", literal(required_providers, by_provider, "required_providers")),
            ("provider_meta", checked(provider_meta, by_provider, "provider_meta")),
        ):
            for name, entry in (entries or {}).items():
                self._declare(("terraform", key, check_name(name, "provider")), Section(entry))

    def backend(self, type: str, /, **settings: object) -> None:
        """Says where the state is kept."""
        body = untyped_section(settings)
        if any(terms_in(body)) or re.search(r"\$\$\{|%%\{|\$\{\"", as_term(body).text):
            detail = "OpenTofu reads a template there and Terraform does not, so they would use different states."
            raise mistake("Backend setting with a reference, ${ or %{", f"{detail} Pass it with -backend-config.")
        self._declare(("terraform", "backend"), Section({"backend": {check_name(type, "backend"): body}}))

    def _declare(self, path: tuple[str, ...], section: Section) -> None:
        check_bound(section)
        if (first := self._blocks.get(path)) is not None:
            file = first.call.code.co_filename.rpartition("/")[2]
            detail = f"{'.'.join(filter(None, path))} is already declared, in {file} line {first.call.line}."
            raise mistake("Duplicate declaration", detail)
        self._blocks[path] = section

    def _append(self, keyword: str, section: Section) -> None:
        check_bound(section)
        self._unnamed.append((keyword, section))


def _constraint(written: object) -> tuple[Shape, Node]:
    if written is None:
        return ANY, None
    if isinstance(written, str):
        text = literal(written, STRING, "The type")
        check_syntax(text)
        return ANY, text
    shape = of_python_type(written)
    return shape, Word(as_constraint(shape))
