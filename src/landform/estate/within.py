"""Whether a final plan is within the reviewed one. It may do less, and may fill in what was unknown.

A complaint names an address and at most an argument. It shows no value, and no key inside one, which may be secret.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Final

from landform.config.files import ORIGINS
from landform.plans.invocations import PlannedInvocation
from landform.plans.model import Action, Changeset, ResourceChange
from landform.plans.rules.consistency import differences
from landform.values.marks import strip_marks
from landform.values.value import NULL, Value

_VERBS: Final = {
    Action.NO_OP: "left as it is",
    Action.CREATE: "created",
    Action.UPDATE: "updated",
    Action.DELETE: "destroyed",
    Action.DELETE_THEN_CREATE: "destroyed and then created",
    Action.CREATE_THEN_DELETE: "created and then destroyed",
    Action.FORGET: "forgotten",
    Action.FORGET_THEN_CREATE: "forgotten and then created",
}


def is_idle(final: Changeset) -> bool:
    """Even a plan with no changes saves its refresh, which drops the objects that a redirected provider cannot find."""
    return not (final.has_changes or final.drift or final.options.mode == "destroy")


def excesses(reviewed: Changeset, final: Changeset) -> Iterator[str]:
    """Each way in which `final` goes beyond `reviewed`."""
    then, now = reviewed.prior_state, final.prior_state
    if then.lineage and then.lineage != now.lineage:
        yield "The state is not the one that was reviewed: its lineage differs."
    yield from _in_settled_outputs(reviewed, final)
    if is_idle(final):
        return
    by_slot = {change.slot: change for change in reviewed.changes}
    is_same_state = (then.lineage, then.serial) == (now.lineage, now.serial)
    for change in final.changes:
        # A read changes nothing. What it finds counts where it is used.
        if change.address.resource.mode == "managed":
            found = _in_change(by_slot.get(change.slot), change, is_same_state=is_same_state)
            yield from (f"{change.slot} {each}." for each in found)
    yield from _in_invocations(reviewed, final)
    yield from _in_outputs(reviewed, final)
    yield from _in_inputs(reviewed, final)


def _in_change(reviewed: ResourceChange | None, final: ResourceChange, *, is_same_state: bool) -> Iterator[str]:
    if final.moved_from and not (reviewed and reviewed.moved_from == final.moved_from):
        yield f"would be moved from {final.moved_from}, which was not reviewed"
    if final.importing is not None and not (reviewed and _is_same_import(reviewed.importing, final.importing)):
        yield "would be imported, and that import was not reviewed"
    if final.action is Action.NO_OP:
        return
    if reviewed is None or reviewed.action is Action.NO_OP:
        yield f"would be {_VERBS[final.action]}, which was not reviewed"
        return
    # What was to force a replacement may have turned out the same, or the old object may be gone already.
    is_lesser = reviewed.action.replaces and final.action in (Action.UPDATE, Action.CREATE)
    if final.action is not reviewed.action and not is_lesser:
        yield f"would be {_VERBS[final.action]}, and was to be {_VERBS[reviewed.action]}"
        return
    if reviewed.delete_deferred and final.action.deletes and not final.delete_deferred:
        yield "would have its old object destroyed, which was not reviewed"
    if (reviewed.provider.identity, reviewed.provider_key) != (final.provider.identity, final.provider_key):
        yield "would use another provider configuration"
    names = _differing(reviewed.after, final.after)
    if is_lesser and final.action is Action.UPDATE:
        names = [name for name in names if name in _differing(final.before, final.after)]
    if names:
        yield f"would get other values than were reviewed, in {', '.join(names)}"
    # The other stacks' applies may show in an object that is to end. An untouched state says that it is the same one.
    may_drift = final.before.is_null or (is_same_state and final.action is not Action.UPDATE)
    if not may_drift and (drifted := [each for each in _differing(reviewed.before, final.before) if each not in names]):
        yield f"has changed since it was reviewed, in {', '.join(drifted)}"
    elif final.action.deletes and not is_same_state:
        # One that was made anew under the same name looks the same, and an old plan must not destroy it.
        yield "may not be the object that was reviewed, since the state has been written"


def _is_same_import(reviewed: str | Value | None, final: str | Value) -> bool:
    return _fits(reviewed, final) if isinstance(reviewed, Value) and isinstance(final, Value) else reviewed == final


def _fits(reviewed: Value, final: Value) -> bool:
    return not any(differences(strip_marks(reviewed), strip_marks(final)))


def _differing(reviewed: Value, final: Value) -> list[str]:
    """The arguments of an object that were known, and are not the same."""
    if not (isinstance(reviewed.raw, dict) and isinstance(final.raw, dict)):
        return [] if _fits(reviewed, final) else ["the whole object"]
    return [f'"{name}"' for name, value in final.raw.items() if not _fits(reviewed.raw.get(name, NULL), value)]


def _in_invocations(reviewed: Changeset, final: Changeset) -> Iterator[str]:
    def key(each: PlannedInvocation) -> object:
        return each.address, each.caller, each.deposed, each.occasion, each.provider.identity, each.provider_key

    left = {key(each): each for each in reviewed.invocations}
    for each in final.invocations:
        name = f"{each.address} would be invoked" + (f" by {each.caller}" if each.caller else "")
        if (match := left.pop(key(each), None)) is None:
            yield f"{name}, which was not reviewed."
        elif names := _differing(match.config, each.config):
            yield f"{name} with other values than were reviewed, in {', '.join(names)}."


def _in_outputs(reviewed: Changeset, final: Changeset) -> Iterator[str]:
    by_name = {each.name: each for each in reviewed.outputs if each.action is not Action.NO_OP}
    for output in final.outputs:
        # A deferred output was shown as not known yet.
        if output.action is Action.NO_OP or output.name in reviewed.deferred_outputs:
            continue
        if (match := by_name.get(output.name)) is None:
            yield f"output.{output.name} would be {_VERBS[output.action]}, which was not reviewed."
        elif not _fits(match.after, output.after) or match.after_sensitive != output.after_sensitive:
            yield f"output.{output.name} would get another value than was reviewed."


def _in_settled_outputs(reviewed: Changeset, final: Changeset) -> Iterator[str]:
    """Someone else may have applied another value meanwhile. The stacks downstream were reviewed on the planned one."""
    then, now = ({each.name: each.after for each in plan.outputs} for plan in (reviewed, final))
    changing = {each.name for each in final.outputs if each.action is not Action.NO_OP}
    for name in sorted((then.keys() | now.keys()) - changing - set(reviewed.deferred_outputs)):
        if not _fits(then.get(name, NULL), now.get(name, NULL)):
            yield f"output.{name} would be left with another value than was reviewed."


def _in_inputs(reviewed: Changeset, final: Changeset) -> Iterator[str]:
    """Provisioners and the settings of providers are in no change, so all that they are made from must be the same."""
    then, now = _texts(reviewed.sources), _texts(final.sources)
    for name in sorted(then.keys() | now.keys()):
        if then.get(name) != now.get(name):
            yield f"{name} has changed since it was reviewed."
    for name, value in final.variables.items():
        if name in reviewed.variables and not _fits(reviewed.variables[name], value):
            yield f"var.{name} has another value than was reviewed."
    for source, version in final.provider_versions.items():
        if (earlier := reviewed.provider_versions.get(source, version)) != version:
            yield f"The plan was reviewed with {source} {earlier}, and {version} is installed."


def changed_upstreams(reviewed: Mapping[str, Value], final: Mapping[str, Value]) -> Iterator[str]:
    """Given the stored outputs that each plan read, by stack. They too may feed a provisioner or a provider."""
    for stack in sorted(reviewed.keys() & final.keys()):
        then, now = reviewed[stack].raw, final[stack].raw
        for name in then | now:  # a new one may take the place of a default
            if not _fits(then.get(name, NULL), now.get(name, NULL)):
                yield f'The output "{name}" of "{stack}" has another value than was reviewed.'


def _texts(sources: Mapping[str, bytes]) -> dict[str, bytes]:
    """Checkouts may differ in their line endings."""
    return {name: data.replace(b"\r\n", b"\n") for name, data in sources.items() if not name.endswith(ORIGINS)}
