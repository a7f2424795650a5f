"""What the views of a plan say about a change, and how they count them."""

from __future__ import annotations

from typing import Final

from landform.addresses import key_text
from landform.plans.counts import Applied
from landform.plans.model import Action, ResourceChange

SYMBOLS: Final = {
    Action.CREATE: "+",
    Action.UPDATE: "~",
    Action.DELETE: "-",
    Action.DELETE_THEN_CREATE: "-/+",
    Action.CREATE_THEN_DELETE: "+/-",
    Action.READ: "<=",
    Action.FORGET: ".",
    Action.FORGET_THEN_CREATE: "./+",
    Action.NO_OP: "",
}
MEANINGS: Final = {
    Action.CREATE: "create",
    Action.UPDATE: "update in-place",
    Action.DELETE: "destroy",
    Action.DELETE_THEN_CREATE: "destroy and then create replacement",
    Action.CREATE_THEN_DELETE: "create replacement and then destroy",
    Action.READ: "read (data resources)",
    Action.FORGET: "forget",
    Action.FORGET_THEN_CREATE: "forget and then create replacement",
}
_FATES: Final = {
    Action.CREATE: "will be created",
    Action.READ: "will be read during apply",
    Action.UPDATE: "will be updated in-place",
    Action.DELETE: "will be destroyed",
    Action.FORGET: "will be removed from the state but will not be destroyed",
}
_REPLACEMENTS: Final[dict[str | None, str]] = {
    "replace_because_tainted": "is tainted, so it must be replaced",
    "replace_by_request": "will be replaced, as requested",
    "replace_by_triggers": "will be replaced due to changes in replace_triggered_by",
}
_READS: Final[dict[str | None, str]] = {
    "read_because_config_unknown": "config refers to values not yet known",
    "read_because_dependency_pending": "depends on a resource or a module with changes pending",
    "read_because_check_nested": "config will be reloaded to verify a check block",
}


def is_shown(change: ResourceChange) -> bool:
    if change.action is Action.NO_OP:
        return change.moved_from is not None or change.importing is not None
    return change.action is not Action.DELETE or change.address.resource.mode == "managed"


def heading(change: ResourceChange) -> tuple[str, str]:
    """The subject of the line above a change, and the rest of it."""
    if change.action is Action.NO_OP:
        if change.moved_from:
            return str(change.moved_from), f"has moved to {change.address}"
        return str(change.slot), "will be imported"
    fate = _REPLACEMENTS.get(change.reason, "must be replaced") if change.action.replaces else _FATES[change.action]
    return str(change.slot), fate


def notes(change: ResourceChange) -> list[str]:
    found = []
    if change.reason in _READS:
        found.append(_READS[change.reason])
    elif change.reason and (reason := why_gone(change)):
        found.append(f"because {reason}")
    if change.action is Action.FORGET_THEN_CREATE:
        found.append("the old object will be forgotten, not destroyed, because lifecycle.destroy is false")
    if change.deposed and change.action is Action.DELETE:
        found.append("left over from a partially-failed replacement of this instance")
    if change.delete_deferred:
        found.append("the old object stays, deposed, until a later round")
    if change.moved_from and change.action is not Action.NO_OP:
        found.append(f"moved from {change.moved_from}")
    if isinstance(change.importing, str) and change.action is not Action.NO_OP:
        found.append(f'imported from "{change.importing}"')
    if change.generated_config:
        found.append("config will be generated")
    return found


def why_gone(change: ResourceChange) -> str | None:
    address = change.address
    match change.reason:
        case "delete_because_no_resource_config":
            return f"{address.resource} is not in configuration"
        case "delete_because_no_module":
            return f"{address.module} is not in configuration"
        case "delete_because_no_move_target":
            return f"{change.moved_from} was moved to {address}, which is not in configuration"
        case "delete_because_count_index":
            return f"index {key_text(address.key)} is out of range for count"
        case "delete_because_each_key":
            return f"key {key_text(address.key)} is not in for_each map"
        case "forgot_because_lifecycle_destroy_in_config":
            return "lifecycle.destroy is false"
        case "forgot_because_lifecycle_destroy_in_state":
            return "lifecycle.destroy was false when it was last applied"
        case "delete_because_enabled_false":
            return "enabled is false"
        case "delete_because_wrong_repetition" if address.key is None:
            return "resource uses count or for_each"
        case "delete_because_wrong_repetition":
            return f"resource does not use {'count' if isinstance(address.key, int) else 'for_each'}"
    return None


def unread_note(count: int) -> str:
    subject = "1 object was" if count == 1 else f"{count} objects were"
    return f"{subject} not read (-refresh=changed)."


def plan_summary(counts: Applied) -> str:
    imports = f"{counts.imported} to import, " if counts.imported else ""
    forgets = f", {counts.forgotten} to forget" if counts.forgotten else ""
    changes = f"{counts.added} to add, {counts.changed} to change, {counts.destroyed} to destroy"
    invocations = f" Actions: {counts.invoked} to invoke." if counts.invoked else ""
    return f"Plan: {imports}{changes}{forgets}.{invocations}"


def apply_summary(counts: Applied, *, destroy: bool) -> str:
    forgets = f", {counts.forgotten} forgotten" if counts.forgotten else ""
    failures = f", {counts.failed_invocations} failed" if counts.failed_invocations else ""
    invocations = f" Actions: {counts.invoked} invoked{failures}." if counts.invoked else ""
    if destroy:
        return f"Destroy complete! Resources: {counts.destroyed} destroyed{forgets}.{invocations}"
    imports = f"{counts.imported} imported, " if counts.imported else ""
    changes = f"{counts.added} added, {counts.changed} changed, {counts.destroyed} destroyed"
    return f"Apply complete! Resources: {imports}{changes}{forgets}.{invocations}"
