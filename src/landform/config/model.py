"""The classes of a loaded configuration. Overrides are merged and meta-arguments checked, but nothing is evaluated.

`range` is the header of a block. A `body` holds only what the provider's schema, or the called module, defines.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from landform.addresses import ModulePath, ProviderSource, Resource
from landform.addresses.parse import Target, implied_provider
from landform.diagnostics import Diagnostic, Range, Speller
from landform.events import OnFailure, TriggerEvent
from landform.language.constraints import TypeConstraint
from landform.language.expression import Expression
from landform.language.references import Reference
from landform.language.scope import Scope
from landform.syntax.tree import Body
from landform.values.paths import Path, Step
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.config.encryption import EncryptionConfig

RepetitionKind = Literal["count", "for_each", "enabled"]


class Condition(Struct, frozen=True):
    """A validation, precondition, postcondition or assertion."""

    condition: Expression
    error_message: Expression
    range: Range


class Repetition(Struct, frozen=True):
    kind: RepetitionKind
    expression: Expression


class Variable(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    constraint: TypeConstraint
    default: Value | None = None  # already converted; None if the variable is required
    literal_input: bool = True  # text from a flag or the environment is a string, not an expression
    description: str = ""
    sensitive: bool = False
    ephemeral: bool = False
    nullable: bool = True
    const: bool | None = None  # None if the block does not say: it may be used early if its value allows
    deprecated: str | None = None
    validations: tuple[Condition, ...] = ()


class Local(Struct, frozen=True):
    name: str
    expression: Expression
    range: Range


class Output(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    expression: Expression
    constraint: TypeConstraint | None = None
    description: str = ""
    sensitive: bool = False
    ephemeral: bool = False
    deprecated: str | None = None
    depends_on: tuple[Reference, ...] = ()
    preconditions: tuple[Condition, ...] = ()


class ProviderRef(Struct, frozen=True):
    """A reference to a provider configuration, `name.alias[key]`, where `name` is local to the module."""

    name: str
    alias: str | None = None
    key: Expression | None = None
    range: Range | None = None  # None if it is implied by the resource's type


class ProviderRequirement(Struct, frozen=True):
    source: ProviderSource
    range: Range
    version: str | None = None
    configuration_aliases: tuple[str, ...] = ()


class ProviderBlock(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    body: Body
    alias: str | None = None
    version: str | None = None
    for_each: Expression | None = None


class ProvisionerBlock(Struct, frozen=True, kw_only=True):
    type: str
    range: Range
    body: Body
    connection: Body | None = None
    on_destroy: bool = False
    continue_on_failure: bool = False


class Trigger(Struct, frozen=True):
    """An entry of `replace_triggered_by`: `resource[key].path`."""

    resource: Resource
    key: Expression | None
    path: tuple[Step | Expression, ...]
    range: Range

    def path_in(self, scope: Scope) -> Path:
        """The path for one instance, since a key in it may use `count` or `each`."""
        return tuple([step.evaluate(scope) if isinstance(step, Expression) else step for step in self.path])


class ActionBlock(Struct, frozen=True, kw_only=True):
    address: Resource
    range: Range
    type_range: Range
    body: Body  # of its `config` block
    provider: ProviderRef
    repetition: Repetition | None = None


class ActionRef(Struct, frozen=True):
    action: Resource
    key: Expression | None
    range: Range


class ActionTrigger(Struct, frozen=True):
    events: tuple[TriggerEvent, ...]
    actions: tuple[ActionRef, ...]
    condition: Expression | None
    on_failure: OnFailure
    range: Range


class ResourceBlock(Struct, frozen=True, kw_only=True):
    address: Resource
    range: Range
    type_range: Range
    body: Body
    provider: ProviderRef
    repetition: Repetition | None = None
    depends_on: tuple[Reference, ...] = ()
    create_before_destroy: bool = False
    deletes_first_at: Range | None = None  # where `create_before_destroy = false` is written
    prevent_destroy: bool | Expression = False
    skip_destroy: bool = False  # `destroy = false`: its objects are forgotten, never deleted
    ignore_changes: tuple[tuple[Path, Range], ...] = ()
    ignore_all_changes: bool = False
    replace_triggered_by: tuple[Trigger, ...] = ()
    action_triggers: tuple[ActionTrigger, ...] = ()
    preconditions: tuple[Condition, ...] = ()
    postconditions: tuple[Condition, ...] = ()
    provisioners: tuple[ProvisionerBlock, ...] = ()
    connection: Body | None = None
    check: str | None = None  # the check block that a data source is nested in


class Argument(Struct, frozen=True):
    expression: Expression
    range: Range  # of the name


class ModuleCall(Struct, frozen=True, kw_only=True):
    name: str
    range: Range
    source: Expression
    version: Expression | None = None
    arguments: Mapping[str, Argument] = {}
    repetition: Repetition | None = None
    depends_on: tuple[Reference, ...] = ()
    providers: Mapping[tuple[str, str | None], ProviderRef] | None = None  # by the child's name and alias
    ignore_nested_deprecations: bool = False


class Check(Struct, frozen=True):
    name: str
    range: Range
    assertions: tuple[Condition, ...]


class Moved(Struct, frozen=True):
    source: Target
    destination: Target
    range: Range


class Removed(Struct, frozen=True, kw_only=True):
    source: Target
    range: Range
    destroy: bool | None = None  # None if the block does not say
    provisioners: tuple[ProvisionerBlock, ...] = ()
    connection: Body | None = None


class Import(Struct, frozen=True, kw_only=True):
    """An `import` block. `to` is kept as `modules`, `resource` and `key`, since each key in it may be an expression."""

    modules: tuple[tuple[str, Expression | None], ...]
    resource: Resource
    key: Expression | None
    range: Range
    to_range: Range
    id: Expression | None = None
    identity: Expression | None = None
    for_each: Expression | None = None
    provider: ProviderRef | None = None


class BackendBlock(Struct, frozen=True):
    type: str
    body: Body
    range: Range


class Module(Struct, kw_only=True, dict=True):
    """The declarations in the files of one directory."""

    directory: str  # `path.module`: relative to the root module, which is "."
    files: tuple[str, ...] = ()
    variables: dict[str, Variable] = {}
    locals: dict[str, Local] = {}
    outputs: dict[str, Output] = {}
    resources: dict[Resource, ResourceBlock] = {}
    actions: dict[Resource, ActionBlock] = {}
    calls: dict[str, ModuleCall] = {}
    providers: dict[tuple[str, str | None], ProviderBlock] = {}  # by name and alias
    required_providers: dict[str, ProviderRequirement] = {}
    provider_meta: dict[str, Body] = {}
    checks: dict[str, Check] = {}
    moved: list[Moved] = []
    removed: list[Removed] = []
    imports: list[Import] = []
    backend: BackendBlock | None = None
    encryption: EncryptionConfig | None = None
    warnings: list[Diagnostic] = []

    def provider_source(self, name: str) -> ProviderSource:
        if required := self.required_providers.get(name):
            return required.source
        return implied_provider(name)

    def did_you_mean(self, kind: str, name: str) -> str:
        """A hint for a name that is not declared. `kind` is var, local, module, resource or action."""
        return self._spellers[kind].did_you_mean(name)

    @cached_property
    def _spellers(self) -> dict[str, Speller]:
        return {
            "var": Speller(self.variables),
            "local": Speller(self.locals),
            "module": Speller(self.calls),
            "resource": Speller([*map(str, self.resources)]),
            "action": Speller([*map(str, self.actions)]),
        }


class Config(Struct, kw_only=True):
    """A module at its place in the tree of calls."""

    module: Module
    path: ModulePath = ()
    call: ModuleCall | None = None
    source: str = ""  # the call's source and version constraint, evaluated
    version_constraint: str | None = None
    children: dict[str, Config] = {}
    sources: dict[str, bytes] = {}  # on the root: every file of the tree, by its path
    warnings: list[Diagnostic] = []  # on the root: those of every module, and of the calls between them

    def walk(self) -> Iterator[Config]:
        """This module and all below it, parents first."""
        yield self
        for child in self.children.values():
            yield from child.walk()

    def nearest(self, path: ModulePath) -> Config:
        """The module at this path or, if the configuration has none, its closest ancestor."""
        return self.descendant(path) or self.nearest(path[:-1])

    def descendant(self, path: ModulePath) -> Config | None:
        found: Config | None = self
        for name in path:
            found = found.children.get(name) if found else None
        return found
