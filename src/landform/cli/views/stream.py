"""The peers' machine-readable view of a plan or an apply: one JSON message on each line."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Final

from landform.addresses import InstanceAddress, key_text
from landform.addresses.parse import parse_instance
from landform.cli.flags import Flags
from landform.cli.terminal import Terminal
from landform.cli.views.progress import Progress, reminder_text
from landform.diagnostics import Diagnostic
from landform.events import (
    Event,
    OperationFinished,
    OperationStarted,
    ProvisionerFinished,
    ProvisionerOutput,
    ProvisionerStarted,
)
from landform.plans.counts import Applied, tally
from landform.plans.json.plan import importing_json
from landform.plans.json.state import output_json
from landform.plans.json.values import Json, present
from landform.plans.model import Action, Changeset, ResourceChange
from landform.render import wording
from landform.render.diagnostics import diagnostic_json
from landform.state.model import StoredOutput
from landform.version import TERRAFORM_VERSION, VERSION

_REASONS: Final[dict[str | None, str]] = {
    "replace_because_tainted": "tainted",
    "replace_by_request": "requested",
    "replace_because_cannot_update": "cannot_update",
    "replace_by_triggers": "replace_triggered_by",
}
_EPHEMERAL: Final = ("open", "renew", "close")


class MessageStream(Progress):
    def __init__(self, terminal: Terminal, flags: Flags) -> None:
        super().__init__(terminal, flags)
        self.live = False
        self.send("version", f"landform {VERSION}", landform=VERSION, terraform=TERRAFORM_VERSION, ui="1.2")

    def send(self, kind: str, message: str, level: str = "info", **fields: object) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        header = {"@level": level, "@message": message, "@module": "landform.ui", "@timestamp": now}
        self.terminal.json({**header, **fields, "type": kind})

    def notice(self, message: str) -> None:
        self.send("log", message)

    def show(self, diagnostics: list[Diagnostic]) -> None:
        for each in diagnostics:
            message = f"{each.severity.title()}: {each.summary}"
            self.send("diagnostic", message, "error" if each.is_error else "warn", diagnostic=diagnostic_json(each))

    def step(self, event: Event, text: str) -> None:
        match event:
            case OperationStarted(operation="import") | OperationFinished(operation="import"):
                pass  # the peers' format has no message for it
            case OperationStarted():
                self.send(f"{_family(event)}_start", text, hook=_operation(event))
            case OperationFinished():
                hook = _operation(event) | {"elapsed_seconds": round(event.seconds)}
                self.send(f"{_family(event)}_{'errored' if event.failed else 'complete'}", text, hook=hook)
            case ProvisionerStarted():
                self.send("provision_start", text, hook=_provisioner(event))
            case ProvisionerOutput():
                text = f"{event.address}: ({event.provisioner}): {event.line}"
                self.send("provision_progress", text, hook=_provisioner(event) | {"output": event.line})
            case ProvisionerFinished():
                self.send("provision_errored" if event.failed else "provision_complete", text, hook=_provisioner(event))

    def remind(self, event: OperationStarted, seconds: float) -> None:
        if event.operation not in ("refresh", "import"):
            hook = _operation(event) | {"elapsed_seconds": round(seconds)}
            self.send(f"{_family(event)}_progress", reminder_text(event, seconds), hook=hook)

    def failed_plan(self, partial: Changeset) -> None:
        self.plan(partial, saved=True)

    def plan(self, changeset: Changeset, *, saved: bool = False) -> None:
        for change in changeset.drift:
            fields = _change(change)
            self.send("resource_drift", f"{change.address}: Drift detected ({fields['action']})", change=fields)
        for change in filter(wording.is_shown, changeset.changes):
            fields = _change(change)
            self.send("planned_change", f"{change.address}: Plan to {fields['action']}", change=fields)
        if saved:
            return
        counts = tally(changeset.changes)
        self._summary(wording.plan_summary(counts), counts, "plan")
        outputs = {
            each.name: {
                "sensitive": each.before_sensitive or each.after_sensitive,
                "action": each.action.replace("-", ""),
            }
            for each in changeset.outputs
        }
        if outputs:
            self.send("outputs", f"Outputs: {len(outputs)}", outputs=outputs)

    def applied(self, counts: Applied, *, destroy: bool) -> None:
        self._summary(wording.apply_summary(counts, destroy=destroy), counts, "destroy" if destroy else "apply")

    def _summary(self, message: str, counts: Applied, operation: str) -> None:
        changes = {
            "add": counts.added,
            "change": counts.changed,
            "import": counts.imported,
            "remove": counts.destroyed,
            "forget": counts.forgotten,
            "operation": operation,
        }
        self.send("change_summary", message, changes=changes)

    def outputs(self, outputs: Mapping[str, StoredOutput]) -> None:
        documents = {name: output_json(output) for name, output in sorted(outputs.items())}
        for document in documents.values():
            if document["sensitive"]:
                del document["value"]
        self.send("outputs", f"Outputs: {len(documents)}", outputs=documents)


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


def _family(event: OperationStarted | OperationFinished) -> str:
    if event.operation in _EPHEMERAL:
        return "ephemeral_op"
    return "refresh" if event.operation == "refresh" else "apply"


def _operation(event: OperationStarted | OperationFinished) -> Json:
    return {"resource": _resource(parse_instance(event.address))} | present(
        action=_family(event) != "refresh" and event.operation, id_key=event.id and "id", id_value=event.id
    )


def _provisioner(event: ProvisionerStarted | ProvisionerOutput | ProvisionerFinished) -> Json:
    return {"resource": _resource(parse_instance(event.address)), "provisioner": event.provisioner}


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
