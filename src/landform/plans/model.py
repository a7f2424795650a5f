"""A plan, and the changes in it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import Final, Literal

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import InstanceAddress, InstanceKey, Mode, ModuleInstance, ProviderConfigAddress, ProviderSource
from landform.diagnostics import ConfigError, Diagnostic, Error, error_class
from landform.language.function_table import FileProbe
from landform.plans.invocations import PlannedInvocation
from landform.plans.policy import Policy
from landform.schema import ResourceSchema
from landform.state.model import CheckResult, Identity, Slot, Snapshot
from landform.values.paths import Path
from landform.values.value import Value

PLAN_MAGIC: Final = b"landform plan "  # how a saved plan begins
ESTATE_PLAN_MAGIC: Final = PLAN_MAGIC + b"of an estate "
PREVIEW: Final = "preview"  # the `backend` of a plan that was made on other stacks' planned outputs

PlanMode = Literal["normal", "destroy", "refresh-only", "invoke"]
Refresh = bool | Literal["changed"]  # "changed" reads only the objects that the plan would change
# By `ProviderSource.identity`, mode and type name.
Schemas = Mapping[tuple[ProviderSource, Mode, str], ResourceSchema]

# The peers' `action_reason`.
Reason = Literal[
    "replace_because_tainted",
    "replace_because_cannot_update",
    "replace_by_request",
    "replace_by_triggers",
    "delete_because_no_resource_config",
    "delete_because_no_module",
    "delete_because_wrong_repetition",
    "delete_because_count_index",
    "delete_because_each_key",
    "delete_because_no_move_target",
    "delete_because_enabled_false",
    "forgot_because_lifecycle_destroy_in_config",
    "forgot_because_lifecycle_destroy_in_state",
    "read_because_config_unknown",
    "read_because_dependency_pending",
    "read_because_check_nested",
]
# Terraform's `reason` of a deferred change.
DeferralReason = Literal[
    "instance_count_unknown",
    "resource_config_unknown",
    "provider_config_unknown",
    "absent_prereq",
    "deferred_prereq",
    "unknown",
]


class Action(StrEnum):
    NO_OP = "no-op"
    CREATE = "create"
    READ = "read"
    UPDATE = "update"
    DELETE = "delete"
    DELETE_THEN_CREATE = "delete-then-create"
    CREATE_THEN_DELETE = "create-then-delete"
    FORGET = "forget"
    FORGET_THEN_CREATE = "forget-then-create"

    @cached_property
    def replaces(self) -> bool:
        return self in (Action.DELETE_THEN_CREATE, Action.CREATE_THEN_DELETE, Action.FORGET_THEN_CREATE)

    @cached_property
    def creates(self) -> bool:
        return self is Action.CREATE or self.replaces

    @cached_property
    def deletes(self) -> bool:
        return self in (Action.DELETE, Action.DELETE_THEN_CREATE, Action.CREATE_THEN_DELETE)

    @cached_property
    def forgets(self) -> bool:
        return self in (Action.FORGET, Action.FORGET_THEN_CREATE)


class Cause(Struct, frozen=True):
    """An argument that forces a replacement, and the pending changes that it refers to."""

    argument: str
    unknown: bool
    sources: tuple[InstanceAddress, ...] = ()


class ResourceChange(Struct, frozen=True, kw_only=True, gc=False):
    """`before` and `after` carry their sensitive marks, the schema's included. An absent side is null."""

    address: InstanceAddress
    action: Action
    before: Value
    after: Value
    provider: ProviderConfigAddress
    provider_key: InstanceKey = None
    deposed: str | None = None
    moved_from: InstanceAddress | None = None
    reason: Reason | None = None
    replace_paths: tuple[Path, ...] = ()
    causes: tuple[Cause, ...] = ()
    private: bytes = b""
    identity: Identity | None = None
    importing: str | Value | None = None  # an id or an identity
    generated_config: str | None = None
    delete_deferred: bool = False  # a create-then-delete leaves the old object deposed, for a later round

    @property
    def slot(self) -> Slot:
        return Slot(self.address, self.deposed)


class Deferral(Struct, frozen=True):
    """A change that waits for a later round. `change` has what is known of it, and no apply acts on it.

    A key of its address that is not known is `ANY_KEY`.
    """

    change: ResourceChange
    reason: DeferralReason
    cause: str  # completes "It is deferred because"
    replacements: tuple[str, ...] = ()  # stored instances that -replace or a trigger has marked, for that round


class OutputChange(Struct, frozen=True):
    """A root output. The values are unmarked: an output is sensitive as a whole or not at all."""

    name: str
    action: Action
    before: Value
    after: Value
    before_sensitive: bool = False
    after_sensitive: bool = False


class PlanOptions(Struct, frozen=True, kw_only=True):
    mode: PlanMode = "normal"
    refresh: Refresh = True
    targets: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    replace: tuple[str, ...] = ()
    generate_config: bool = False
    invoke: str | None = None  # the address of an action, in the mode "invoke"
    allow_deferral: bool = False


def checked_refresh(refresh: Refresh) -> Refresh:
    if not isinstance(refresh, str):
        return bool(refresh)
    if refresh != "changed":
        raise ConfigError("Invalid refresh option", f'Use True, False or "changed"; got {refresh!r}.')
    return refresh


class Origin(Struct, frozen=True):
    """Where a plan for a local state was made. See `operations/plan_binding.py`."""

    place: str  # a digest of the machine's name and the state's path
    variable_files: dict[str, str]  # a digest of each one that loads by itself
    essential_files: tuple[str, ...]  # those of them that set a required variable


class FileRead(Struct, frozen=True):
    """What a file function found: a hash, a file's presence, or a set of names. None if it failed."""

    probe: FileProbe
    arguments: tuple[str, ...]
    answer: tuple[str, ...] | None
    sensitive: bool = False


class FilesRead(Struct, frozen=True):
    """The plan's folder and home are kept so that absolute paths can be found again in another checkout."""

    reads: tuple[FileRead, ...] = ()
    directory: str = ""
    home: str = ""


LocalValues = dict[tuple[ModuleInstance, str], Value]


class Changeset(Struct, frozen=True, kw_only=True):
    """All that an apply needs, and all that a view of the plan needs. Changes are in address order."""

    options: PlanOptions
    timestamp: str
    changes: tuple[ResourceChange, ...]  # no-ops included
    drift: tuple[ResourceChange, ...]
    outputs: tuple[OutputChange, ...]
    checks: tuple[CheckResult, ...]
    # After moves, imports and the refresh. Its lineage and serial are those of the state that was read.
    prior_state: Snapshot
    schemas: Schemas
    variables: dict[str, Value]  # root variables, less the ephemeral ones
    ephemeral_variables: tuple[str, ...] = ()  # were set, so must be set again for the apply
    dependencies: dict[str, tuple[str, ...]] = {}  # each resource block's nearest, as `str(ConfigResource)`
    relevant: dict[str, tuple[Path, ...]] = {}  # by `str(ConfigResource)`: attributes that feed a change
    sources: dict[str, bytes] = {}  # the configuration's files, by relative path
    files: FilesRead = FilesRead()  # those that expressions read, which must be the same for the apply
    module_directories: dict[str, str] = {}  # by dotted module path
    provider_versions: dict[str, str] = {}  # by `str(ProviderSource.identity)`
    workspace: str = "default"
    backend: str = ""  # a fingerprint of where the state was read
    origin: Origin | None = None
    deferrals: tuple[Deferral, ...] = ()
    deferred_blocks: dict[str, str] = {}  # each block at which deferring starts, and why; its dependents wait too
    deferred_outputs: tuple[str, ...] = ()  # they keep their stored values
    invocations: tuple[PlannedInvocation, ...] = ()  # by caller, and then in the order in which they run
    unread: int = 0  # objects that were planned as they are stored, for want of a refresh
    policy: Policy | None = None  # the rules that it was checked by, and what they found
    constant_locals: LocalValues = {}  # saves the apply some work, and is not in a plan file

    @property
    def has_changes(self) -> bool:
        """Whether applying it does anything that a user would call a change."""
        if self.invocations or (self.options.mode == "refresh-only" and self.drift):
            return True
        return any(output.action is not Action.NO_OP for output in self.outputs) or any(
            change.action is not Action.NO_OP or change.moved_from or change.importing is not None
            for change in self.changes
        )

    @property
    def defers(self) -> bool:
        """Whether another round must follow."""
        return bool(self.deferrals or self.deferred_blocks)

    @property
    def is_partly_read(self) -> bool:
        """Whether views must say how many objects were not read. As in the peers, none does for -refresh=false."""
        return self.options.refresh == "changed" and self.unread > 0

    def refuse_preview(self) -> None:
        if self.backend == PREVIEW:
            detail = "It was made on other stacks' planned outputs, and is only to look at. Use the estate's plan."
            raise ConfigError("A preview cannot be applied or saved", detail)

    def refresh_alone(self) -> Changeset:
        """Keeps only what making the plan has learned, which is what the `refresh` command saves."""
        options = replace(self.options, mode="refresh-only")
        return replace(self, options=options, changes=(), invocations=(), outputs=(), checks=self.prior_state.checks)


class PlanFailed(Error):
    """`partial` holds the changes that were planned all the same. It is for showing, not for applying.

    Like any `Error`, it is also of the class that its diagnostics call for. `partial` is never pickled.
    """

    def __new__(cls, diagnostics: Sequence[Diagnostic], partial: Changeset) -> PlanFailed:
        kind = error_class(diagnostics)
        return Exception.__new__(type(kind.__name__, (PlanFailed, kind), {"__module__": kind.__module__}))

    def __init__(self, diagnostics: Sequence[Diagnostic], partial: Changeset) -> None:
        super().__init__(diagnostics)
        self.partial = partial
