"""The messages about plans and their results in the peers' machine-readable stream."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from msgspec import Struct, to_builtins

from landform.addresses import InstanceAddress, key_text
from landform.addresses.parse import parse_action, parse_instance
from landform.events import InvocationFinished, InvocationOutput, InvocationStarted
from landform.plans.counts import Applied, count_deferred, tally
from landform.plans.invocations import PlannedInvocation
from landform.plans.json.invocations import event_name, on_failure_name, place_json
from landform.plans.json.plan import importing_json
from landform.plans.json.state import output_json
from landform.plans.json.values import Json, present
from landform.plans.model import Action, Changeset, ResourceChange
from landform.render import wording
from landform.state.view import State, snapshot_of

_REASONS: Final[dict[str | None, str]] = {
    "replace_because_tainted": "tainted",
    "replace_by_request": "requested",
    "replace_because_cannot_update": "cannot_update",
    "replace_by_triggers": "replace_triggered_by",
}


class Message(Struct, frozen=True):
    kind: str
    text: str
    fields: Json  # for `msgspec.json.encode`, which writes long numbers exactly


def plan_messages(changeset: Changeset, *, summary: bool) -> Iterator[Message]:
    for change in changeset.drift:
        fields = _change(change)
        yield Message("resource_drift", f"{change.address}: Drift detected ({fields['action']})", {"change": fields})
    for change in filter(wording.is_shown, changeset.changes):
        fields = _change(change)
        yield Message("planned_change", f"{change.address}: Plan to {fields['action']}", {"change": fields})
    for invocation in changeset.invocations:
        text = f"planned action invocation: {invocation.address}"
        yield Message("planned_action_invocation", text, {"invocation": _invocation(invocation)})
    if changeset.defers:
        yield from _deferred(changeset)
    for finding in changeset.policy.findings if changeset.policy else ():
        yield Message("policy_finding", f"{finding.verdict.title()}: {finding}", {"finding": to_builtins(finding)})
    if not summary:
        return
    counts = tally(changeset.changes, invoked=len(changeset.invocations), deferred=count_deferred(changeset))
    message = _summary(wording.plan_summary(counts), counts, "plan")
    if changeset.is_partly_read:
        text = f"{message.text} {wording.unread_note(changeset.unread)}"
        message = Message(message.kind, text, {"changes": message.fields["changes"] | {"unread": changeset.unread}})
    yield message
    outputs = {
        each.name: {"sensitive": each.before_sensitive or each.after_sensitive, "action": each.action.replace("-", "")}
        for each in changeset.outputs
    }
    if outputs:
        yield Message("outputs", f"Outputs: {len(outputs)}", {"outputs": outputs})


def applied_message(counts: Applied, *, destroy: bool) -> Message:
    return _summary(wording.apply_summary(counts, destroy=destroy), counts, "destroy" if destroy else "apply")


def invocation_message(event: InvocationStarted | InvocationOutput | InvocationFinished) -> Message:
    hook: Json = {"action": _action(parse_action(event.address))}
    prefix = ""
    if (occasion := event.occasion) and event.caller:
        number = occasion.trigger_index
        prefix = event.caller + (f".trigger[{number}]: " if isinstance(event, InvocationStarted) else f" ({number}): ")
        hook["lifecycle"] = {
            "resource": resource_json(event.caller),
            "trigger_index": number,
            "actions_index": occasion.action_index,
            "trigger_event": event_name(occasion),
            "on_failure": on_failure_name(occasion),
        }
    else:
        hook["invoke"] = {}
    match event:
        case InvocationStarted():
            kind, text = "start", f"Action started: {event.address}"
        case InvocationOutput():
            kind, text, hook["message"] = "progress", f"{event.address} - {event.message}", event.message
        case InvocationFinished(error=None):
            kind, text = "complete", f"Action complete: {event.address}"
        case InvocationFinished():
            kind, text, hook["error"] = "errored", f"Action errored: {event.address} - {event.error}", event.error
    return Message(f"action_{kind}", prefix + text, {"hook": hook})


def outputs_message(state: State) -> Message:
    """Without the values of sensitive outputs."""
    documents = {name: output_json(output) for name, output in sorted(snapshot_of(state).outputs.items())}
    for document in documents.values():
        if document["sensitive"]:
            del document["value"]
    return Message("outputs", f"Outputs: {len(documents)}", {"outputs": documents})


def resource_json(address: str) -> Json:
    """The parts of an instance's address."""
    return _resource(parse_instance(address))


def _deferred(changeset: Changeset) -> Iterator[Message]:
    from landform.plans.rules.deferral import listed

    for each in listed(changeset):
        fields = {"addr": each.address, "reason": each.reason, "cause": each.cause}
        yield Message("deferred_change", f"{each.address}: Deferred because {each.cause}", {"change": fields})


def _summary(text: str, counts: Applied, operation: str) -> Message:
    changes = {
        "add": counts.added,
        "change": counts.changed,
        "import": counts.imported,
        "remove": counts.destroyed,
        "forget": counts.forgotten,
        **present(action_invocation=counts.invoked, action_fail=counts.failed_invocations, deferred=counts.deferred),
        "operation": operation,
    }
    return Message("change_summary", text, {"changes": changes})


def _resource(address: InstanceAddress) -> Json:
    resource = address.resource
    return {
        "addr": str(address),
        "module": str(address.module),
        "resource": f"{resource}{key_text(address.key)}",
        "implied_provider": resource.type.partition("_")[0],
        "resource_type": resource.type,
        "resource_name": resource.name,
        "resource_key": address.key,
    }


def _action(address: InstanceAddress) -> Json:
    return {name.replace("resource", "action"): part for name, part in _resource(address).items()}


def _invocation(invocation: PlannedInvocation) -> Json:
    fields = {"action_addr": _action(invocation.address)}
    if (occasion := invocation.occasion) and invocation.caller:
        trigger = {"triggering_resource": _resource(invocation.caller), "triggering_event": event_name(occasion)}
        return fields | {"lifecycle_trigger": trigger | place_json(occasion)}
    return fields | {"action_trigger": {}}


def _change(change: ResourceChange) -> Json:
    action = (
        "replace" if change.action.replaces else "remove" if change.action is Action.FORGET else change.action.value
    )
    if change.action is Action.NO_OP:
        action = "move" if change.moved_from else "import"
    return {"resource": _resource(change.address), "action": action} | present(
        previous_resource=change.moved_from and _resource(change.moved_from),
        reason=_REASONS.get(change.reason, change.reason),
        importing=importing_json(change),
        generated_config=change.generated_config,
    )
