"""One change or one invocation of a plan, in plain Python values."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from landform.events import Occasion
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, Changeset, ResourceChange
from landform.values.paths import Path, get_path, step_key
from landform.values.python import to_python
from landform.values.value import INSIDE, SENSITIVE, UNKNOWN, Value

Keys = tuple[str | int, ...]


class Change(Struct, frozen=True, kw_only=True):
    """What will happen to one object. An absent side is None, and what only the apply can tell is `UNKNOWN`.

    Each path is the keys and indexes that lead into `before` or `after`.
    """

    address: str
    action: Action
    before: Any
    after: Any
    deposed: str | None = None
    moved_from: str | None = None
    importing: bool = False
    type: str = ""
    name: str = ""
    module: str = ""  # the address of the module instance; empty for the root
    provider: str = ""  # its source address
    reason: str | None = None  # the peers' `action_reason`
    replace_paths: tuple[Keys, ...] = ()
    unknown_paths: tuple[Keys, ...] = ()
    sensitive_paths: tuple[Keys, ...] = ()  # on either side

    def __repr__(self) -> str:
        # The values may be sensitive, and a repr ends up in logs.
        return f"Change({self.address!r}, {self.action.value!r})"


class ActionInvocation(Struct, frozen=True, kw_only=True):
    """One run of a provider action. What only the apply can tell of `config` is `UNKNOWN`."""

    address: str
    config: Any
    caller: str | None = None  # the object that triggers it, or that `caller` stands for
    occasion: Occasion | None = None  # None if `invoke` asks for it
    conditional: bool = False  # whether the apply may yet find its trigger's condition false
    type: str = ""
    name: str = ""
    module: str = ""
    provider: str = ""
    unknown_paths: tuple[Keys, ...] = ()
    sensitive_paths: tuple[Keys, ...] = ()

    def __repr__(self) -> str:
        return f"ActionInvocation({self.address!r})"


def public_invocation(invocation: PlannedInvocation) -> ActionInvocation:
    address, config = invocation.address, invocation.config
    return ActionInvocation(
        address=str(address),
        config=to_python(config),
        caller=str(invocation.caller) if invocation.caller else None,
        occasion=invocation.occasion,
        conditional=invocation.conditional,
        type=address.resource.type,
        name=address.resource.name,
        module=str(address.module),
        provider=str(invocation.provider.source),
        unknown_paths=tuple(_flagged(config, UNKNOWN)),
        sensitive_paths=tuple(_flagged(config, SENSITIVE)),
    )


class Deferred(Struct, frozen=True, kw_only=True):
    """Something that waits for a later round. `[*]` in its address stands for keys that are not known."""

    address: str
    reason: str  # Terraform's, such as "instance_count_unknown"
    cause: str  # for people
    change: Change | None = None  # what is known of it; None for a module call
    replacements: tuple[str, ...] = ()  # stored instances that a later round is to replace


def public_deferrals(changeset: Changeset, hidden: Changeset) -> Iterator[Deferred]:
    from landform.plans.rules.deferral import listed, module_pattern_text, pattern_text

    for each, shown in zip(listed(changeset), listed(hidden), strict=True):
        found = Deferred(address=each.address, reason=each.reason, cause=each.cause)
        if each.deferral and shown.deferral:
            address, change = each.deferral.change.address, public_change(each.deferral.change, shown.deferral.change)
            change = replace(change, address=pattern_text(address), module=module_pattern_text(address.module))
            found = replace(found, change=change, replacements=each.deferral.replacements)
        yield found


def public_change(change: ResourceChange, shown: ResourceChange) -> Change:
    """`shown` is the same change with the marks that rendering adds. Those on unknown values hide nothing."""
    address, unknown = change.address, tuple(_flagged(change.after, UNKNOWN))
    sensitive = [*_flagged(change.before, SENSITIVE), *_flagged(change.after, SENSITIVE)]
    sensitive += _flagged(shown.before, SENSITIVE)
    sensitive += [path for path in _flagged(shown.after, SENSITIVE) if path not in unknown]
    return Change(
        address=str(address),
        action=change.action,
        before=to_python(change.before),
        after=to_python(change.after),
        deposed=change.deposed,
        moved_from=str(change.moved_from) if change.moved_from else None,
        importing=change.importing is not None,
        type=address.resource.type,
        name=address.resource.name,
        module=str(address.module),
        provider=str(change.provider.source),
        reason=change.reason,
        replace_paths=_distinct(_keys(path, change.after) for path in change.replace_paths),
        unknown_paths=unknown,
        sensitive_paths=_distinct(sensitive),
    )


def _distinct(paths: Iterable[Keys]) -> tuple[Keys, ...]:
    return tuple(dict.fromkeys(paths))


def _keys(path: Path, within: Value) -> Keys:
    """An element of a set has no key, so a path into one ends at the set."""
    keys: list[str | int] = []
    value: Value | None = within
    for step in path:
        key = step_key(step)
        if not isinstance(key, str | int) or (value is not None and value.type.kind == "set"):
            break
        keys.append(key)
        value = None if value is None else get_path(value, (step,))
    return tuple(keys)


def _flagged(value: Value, flag: int) -> Iterator[Keys]:
    """The outermost parts that have the flag. A set's elements are numbered, as in the list that stands for it."""
    if value.flags & flag:
        yield ()
    elif value.flags >> INSIDE & flag:
        for key, child in value.raw.items() if type(value.raw) is dict else enumerate(value.raw):
            yield from ((key, *path) for path in _flagged(child, flag))
