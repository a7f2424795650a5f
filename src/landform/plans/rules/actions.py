"""Chooses a change's action by comparing the prior object with the planned one."""

from __future__ import annotations

from collections.abc import Iterable

from landform.diagnostics import ProviderError
from landform.plans.model import Action, Reason
from landform.schema import Block
from landform.values.equality import equals
from landform.values.paths import Path, get_path, path_text
from landform.values.value import NULL, TRUE, Value


def is_unchanged(before: Value, after: Value) -> bool:
    """Whether two unmarked values are sure to be equal. An unknown counts as a change."""
    return after.is_wholly_known and (before == after or equals(before, after) == TRUE)


def choose_action(prior: Value, planned: Value, *, replace: bool, create_first: bool) -> Action:
    if prior.is_null:
        return Action.CREATE
    if replace:
        return replacement(create_first=create_first)
    return Action.NO_OP if is_unchanged(prior, planned) else Action.UPDATE


def replacement(*, create_first: bool) -> Action:
    return Action.CREATE_THEN_DELETE if create_first else Action.DELETE_THEN_CREATE


def replace_reason(action: Action, *, tainted: bool, triggered: bool, requested: bool) -> Reason | None:
    if triggered:
        return "replace_by_triggers"
    if not action.replaces:
        return None
    if tainted:
        return "replace_because_tainted"
    return "replace_by_request" if requested else "replace_because_cannot_update"


def real_replace_paths(block: Block, prior: Value, planned: Value, reported: Iterable[Path]) -> tuple[Path, ...]:
    """The reported paths whose values do change. Providers report others too, which must not force a replacement."""
    if prior.is_null:
        return ()
    kept = []
    for path in dict.fromkeys(reported):
        before, after = get_path(prior, path), get_path(planned, path)
        if before is None and after is None:
            raise ProviderError(
                "Provider produced invalid plan",
                f"It asks for a replacement because of {path_text(path)}, which neither the object nor its plan has.",
            )
        if _is_write_only(block, path) or not is_unchanged(before or NULL, after or NULL):
            kept.append(path)
    return tuple(kept)


def _is_write_only(block: Block, path: Path) -> bool:
    for name in (step for step in path if isinstance(step, str)):
        if name in block.attributes and block.attributes[name].write_only:
            return True
        if name not in block.children:
            break
        block = block.children[name].block
    return False
