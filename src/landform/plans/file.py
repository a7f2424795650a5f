"""The saved plan: a line that names the format and its version, then one compressed msgpack document."""

from __future__ import annotations

import zlib
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any, Final, TypeVar

from msgspec import MsgspecError, Raw, Struct, msgpack
from msgspec.structs import asdict, replace

from landform.addresses import InstanceAddress, InstanceKey, Mode, ProviderConfigAddress, ProviderSource
from landform.diagnostics import ConfigError, ExternalError
from landform.events import Occasion
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import (
    ESTATE_PLAN_MAGIC,
    PLAN_MAGIC,
    Action,
    Cause,
    Changeset,
    Deferral,
    DeferralReason,
    FilesRead,
    Origin,
    OutputChange,
    PlanOptions,
    Reason,
    ResourceChange,
)
from landform.plans.policy import Policy
from landform.schema import ResourceSchema
from landform.state.formats import decode_state, encode_state
from landform.state.model import CheckResult, Identity
from landform.values.json_codec import type_from_json, type_to_json
from landform.values.marks import mark_paths, marked_paths, strip_marks
from landform.values.msgpack_codec import decode_msgpack, encode_msgpack
from landform.values.paths import ConversionError, Path
from landform.values.types import Type
from landform.values.value import SENSITIVE, Value

T = TypeVar("T")

# A reader skips the fields that it does not know, so a field that changes what an apply does needs a new version.
_VERSION: Final = 3
_READABLE: Final = ("1", "2", "3")


class _Value(Struct, array_like=True, gc=False):
    type: Type
    data: bytes
    sensitive: list[list[str | _Value]]


_Path = list[str | _Value]


class _Change(Struct, array_like=True, gc=False):
    address: InstanceAddress
    action: Action
    before: _Value
    after: _Value
    provider: ProviderConfigAddress
    provider_key: InstanceKey
    deposed: str | None
    moved_from: InstanceAddress | None
    reason: Reason | None
    replace_paths: list[_Path]
    causes: tuple[Cause, ...]
    private: bytes
    identity: Identity | None
    importing: str | _Value | None
    generated_config: str | None
    delete_deferred: bool = False


class _Deferral(Struct, array_like=True, gc=False):
    change: _Change
    reason: DeferralReason
    cause: str
    replacements: tuple[str, ...]


class _Output(Struct, array_like=True, gc=False):
    name: str
    action: Action
    before: _Value
    after: _Value
    before_sensitive: bool
    after_sensitive: bool


class _Invocation(Struct, array_like=True, gc=False):
    address: InstanceAddress
    config: _Value
    provider: ProviderConfigAddress
    provider_key: InstanceKey
    caller: InstanceAddress | None
    occasion: Occasion | None
    conditional: bool
    deposed: str | None = None


class _Plan(Struct):
    """The fields of `Changeset`, in forms that can be stored."""

    options: PlanOptions
    timestamp: str
    changes: list[_Change]
    drift: list[_Change]
    outputs: list[_Output]
    checks: tuple[CheckResult, ...]
    prior_state: tuple[str, int, bytes]  # a state that was never written has no lineage, which its format demands
    schemas: list[tuple[tuple[ProviderSource, Mode, str], ResourceSchema]]
    variables: dict[str, _Value]
    ephemeral_variables: tuple[str, ...]
    dependencies: dict[str, tuple[str, ...]]
    relevant: dict[str, list[_Path]]
    sources: dict[str, bytes]
    module_directories: dict[str, str]
    provider_versions: dict[str, str]
    workspace: str
    backend: str
    origin: Origin | None = None
    files: FilesRead = FilesRead()  # older plans have none
    invocations: list[_Invocation] = []
    # Since version 2.
    deferrals: list[_Deferral] = []
    deferred_blocks: dict[str, str] = {}
    deferred_outputs: tuple[str, ...] = ()
    # Since version 3.
    unread: int = 0
    # Since version 3.
    policy: Policy | None = None


class _Document(Struct):
    """Each type is stored once, and the plan refers to it by number."""

    types: list[Any]
    plan: Raw


def _pack_value(value: Value) -> _Value:
    if not value.deep_marks:
        return _Value(value.type, encode_msgpack(value, value.type), [])
    paths = [_pack_path(path) for path in marked_paths(value, SENSITIVE)]
    return _Value(value.type, encode_msgpack(strip_marks(value), value.type), paths)


def _unpack_value(packed: _Value) -> Value:
    value = decode_msgpack(packed.data, packed.type)
    return mark_paths(value, tuple(map(_unpack_path, packed.sensitive)), SENSITIVE) if packed.sensitive else value


def _pack_path(path: Path) -> _Path:
    return [step if isinstance(step, str) else _pack_value(step) for step in path]


def _unpack_path(path: _Path) -> Path:
    return tuple([step if isinstance(step, str) else _unpack_value(step) for step in path])


def _pack_change(change: ResourceChange) -> _Change:
    fields = asdict(change)
    fields.update(before=_pack_value(change.before), after=_pack_value(change.after))
    fields["replace_paths"] = [_pack_path(path) for path in change.replace_paths]
    if isinstance(change.importing, Value):
        fields["importing"] = _pack_value(change.importing)
    return _Change(**fields)


@lru_cache(maxsize=256)
def _shared(part: T) -> T:
    """The first of equal parts. The file repeats them for each change, and the copies would double its memory."""
    return part


def _unpack_change(change: _Change) -> ResourceChange:
    fields, address = asdict(change), change.address
    fields["address"] = InstanceAddress(_shared(address.module), _shared(address.resource), address.key)
    fields["provider"] = _shared(change.provider)
    fields.update(before=_unpack_value(change.before), after=_unpack_value(change.after))
    fields["replace_paths"] = tuple(map(_unpack_path, change.replace_paths))
    if isinstance(change.importing, _Value):
        fields["importing"] = _unpack_value(change.importing)
    return ResourceChange(**fields)


def _pack_invocation(invocation: PlannedInvocation) -> _Invocation:
    fields = asdict(invocation)
    fields["config"] = _pack_value(invocation.config)
    return _Invocation(**fields)


def _unpack_invocation(invocation: _Invocation) -> PlannedInvocation:
    fields = asdict(invocation)
    fields["config"] = _unpack_value(invocation.config)
    return PlannedInvocation(**fields)


def _pack(changeset: Changeset) -> _Plan:
    fields, state = asdict(changeset), changeset.prior_state
    del fields["constant_locals"]
    fields.update(
        changes=[_pack_change(change) for change in changeset.changes],
        drift=[_pack_change(change) for change in changeset.drift],
        deferrals=[_Deferral(_pack_change(d.change), d.reason, d.cause, d.replacements) for d in changeset.deferrals],
        outputs=[
            _Output(
                o.name, o.action, _pack_value(o.before), _pack_value(o.after), o.before_sensitive, o.after_sensitive
            )
            for o in changeset.outputs
        ],
        prior_state=(state.lineage, state.serial, encode_state(state)),
        schemas=list(changeset.schemas.items()),
        invocations=[_pack_invocation(each) for each in changeset.invocations],
        variables={name: _pack_value(value) for name, value in changeset.variables.items()},
        relevant={name: [_pack_path(path) for path in paths] for name, paths in changeset.relevant.items()},
    )
    return _Plan(**fields)


def _drained(items: list[T]) -> Iterator[T]:
    """Takes the items out as it goes, so that what is made of them can have their memory."""
    items.reverse()
    while items:
        yield items.pop()


def _unpack(plan: _Plan, name: str) -> Changeset:
    fields, (lineage, serial, state) = asdict(plan), plan.prior_state
    fields.update(
        changes=tuple(map(_unpack_change, _drained(plan.changes))),
        drift=tuple(map(_unpack_change, plan.drift)),
        deferrals=tuple(Deferral(_unpack_change(d.change), d.reason, d.cause, d.replacements) for d in plan.deferrals),
        outputs=tuple(
            OutputChange(
                o.name, o.action, _unpack_value(o.before), _unpack_value(o.after), o.before_sensitive, o.after_sensitive
            )
            for o in plan.outputs
        ),
        prior_state=replace(decode_state(state, name), lineage=lineage, serial=serial),
        schemas=dict(plan.schemas),
        invocations=tuple(map(_unpack_invocation, plan.invocations)),
        variables={name: _unpack_value(value) for name, value in plan.variables.items()},
        relevant={name: tuple(map(_unpack_path, paths)) for name, paths in plan.relevant.items()},
    )
    return Changeset(**fields)


def encode_plan(changeset: Changeset) -> bytes:
    if changeset.policy and changeset.policy.functions:
        names = ", ".join(each.name for each in changeset.policy.functions)
        detail = f"These rules were given as functions, which no file can hold: {names}. Give the path of their file."
        raise ConfigError("The plan cannot be saved or pickled", detail)
    numbers: dict[Type, int] = {}

    def storable(item: Type | Mapping[str, object]) -> object:
        return numbers.setdefault(item, len(numbers)) if isinstance(item, Type) else dict(item)

    plan = Raw(msgpack.encode(_pack(changeset), enc_hook=storable))
    document = msgpack.encode(_Document([type_to_json(each) for each in numbers], plan))
    return b"%s%d\n%s" % (PLAN_MAGIC, _VERSION, zlib.compress(document, 1))


def encode_value(value: Value) -> bytes:
    """One value on its own, with its type, its unknowns and its sensitive marks."""
    return msgpack.encode(_pack_value(value), enc_hook=type_to_json)


def decode_value(data: bytes) -> Value:
    return _unpack_value(msgpack.decode(data, type=_Value, dec_hook=lambda _, described: type_from_json(described)))


def is_plan(data: bytes) -> bool:
    """Whether this is meant as a saved plan: ours, or a peer's zip archive."""
    return data.startswith((PLAN_MAGIC, b"PK"))


def decode_plan(data: bytes, name: str) -> Changeset:
    header, _, body = data.partition(b"\n")
    if data.startswith(b"PK"):
        raise _unreadable(f"{name} looks like a plan of Terraform or OpenTofu. Make the plan again with landform.")
    if header.startswith(ESTATE_PLAN_MAGIC):
        raise _unreadable(f'{name} is the plan of an estate. Use "landform all apply" in the estate\'s folder.')
    if not header.startswith(PLAN_MAGIC):
        raise _unreadable(f'{name} is not a saved plan. "landform plan -out=FILE" makes one.')
    if (version := header.removeprefix(PLAN_MAGIC)[:20].decode(errors="replace")) not in _READABLE:
        raise _unreadable(f"{name} has format version {version}, and this landform reads up to version {_VERSION}.")
    try:
        document = msgpack.decode(zlib.decompress(body), type=_Document)
        types = [type_from_json(each) for each in document.types]
        return _unpack(msgpack.decode(document.plan, type=_Plan, dec_hook=lambda _, number: types[number]), name)
    except (zlib.error, MsgspecError, ConversionError, IndexError, ValueError) as error:
        raise _unreadable(f"{name} is damaged or cut short. Make the plan again.") from error


def _unreadable(detail: str) -> ExternalError:
    return ExternalError("Failed to read the plan file", detail)
