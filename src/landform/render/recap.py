"""Everything that a plan destroys, each with its cause traced back."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from sys import intern
from typing import Final

from landform.addresses import InstanceAddress
from landform.plans.model import Action, Cause, Changeset, ResourceChange
from landform.render.wording import is_shown, why_gone

# Each link of a longer chain has a line of its own in the recap anyway.
_MAX_DEPTH: Final = 3
_MAX_SOURCES: Final = 3
_PARTICIPLES: Final = {
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.READ: "read during apply",
    Action.DELETE: "destroyed",
    Action.DELETE_THEN_CREATE: "replaced",
    Action.CREATE_THEN_DELETE: "replaced",
    Action.FORGET_THEN_CREATE: "replaced",
}
_REASONS: Final[dict[str | None, str]] = {
    "replace_because_tainted": "it is tainted",
    "replace_by_request": "-replace asks for it",
    "replace_by_triggers": "`replace_triggered_by` fires",
}

Pending = Mapping[InstanceAddress, ResourceChange]


def losses(changeset: Changeset) -> list[tuple[ResourceChange, str]]:
    """The objects that the plan destroys, each with a phrase such as "replaced because `zone` changes"."""
    lost = [
        change
        for change in changeset.changes
        if change.action.deletes and is_shown(change) and not change.delete_deferred
    ]
    is_traced = any(change.causes for change in lost)
    pending = {change.address: change for change in changeset.changes if not change.deposed} if is_traced else {}
    unexplained = "this plan destroys everything" if changeset.options.mode == "destroy" else "it is no longer wanted"
    if changeset.options.mode == "destroy" and (changeset.options.targets or changeset.options.excludes):
        unexplained = "this plan destroys what is selected, and all that depends on it"
    return [
        (change, intern(f"{_PARTICIPLES[change.action]} because {_why(change, pending, _MAX_DEPTH) or unexplained}"))
        for change in lost
    ]


def forgets(changeset: Changeset) -> list[tuple[ResourceChange, str]]:
    """The objects that leave the state and go on existing, each with a phrase as in `losses`."""
    found = []
    for change in changeset.changes:
        if change.action is Action.FORGET_THEN_CREATE:
            found.append((change, "replaced, and the old object is forgotten"))
        elif change.action is Action.FORGET:
            found.append((change, f"forgotten because {why}" if (why := why_gone(change)) else "forgotten"))
    return found


def _why(change: ResourceChange, pending: Pending, depth: int) -> str | None:
    if change.deposed:
        return "it is left over from a replacement"
    if not change.action.replaces:
        return why_gone(change)
    causes = _innermost(change.causes)[: None if depth == _MAX_DEPTH else 1]
    if change.reason == "replace_by_triggers" and causes:
        return _REASONS[change.reason] + _sources(causes[0], pending, depth)
    if change.reason in _REASONS:
        return _REASONS[change.reason]
    phrases = [
        f"`{cause.argument}` {'is unknown' if cause.unknown else 'changes'}{_sources(cause, pending, depth)}"
        for cause in causes
    ]
    return ("; and " if any(cause.sources for cause in causes) else " and ").join(
        phrases
    ) or "its provider cannot update it"


def _innermost(causes: Sequence[Cause]) -> list[Cause]:
    """Drops a path that contains another, since a provider may name both a block and its argument."""
    outer = {cause.argument[:at] for cause in causes for at, each in enumerate(cause.argument) if each in ".["}
    return [cause for cause in causes if cause.argument not in outer]


def _sources(cause: Cause, pending: Pending, depth: int) -> str:
    sources = [pending[each] for each in cause.sources[:_MAX_SOURCES] if each in pending]
    phrases = [f"`{each.address}` is {_PARTICIPLES.get(each.action, 'changed')}" for each in sources]
    if not phrases:
        return ""
    if len(cause.sources) > len(phrases):
        phrases.append(f"{len(cause.sources) - len(phrases)} more change")
    text = f", because {' and '.join(phrases)}"
    if len(phrases) == 1 and depth > 1 and sources[0].action.replaces:
        text += f", because {_why(sources[0], pending, depth - 1)}"
    return text
