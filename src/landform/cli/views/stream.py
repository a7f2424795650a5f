"""The peers' machine-readable view of a plan or an apply: one JSON message on each line."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Final

from landform import Applied, Diagnostic, Plan, State
from landform.cli.flags import Flags
from landform.cli.terminal import Terminal
from landform.cli.views.progress import InvocationStep, Progress, Step, reminder_text, step_text
from landform.events import (
    OperationFinished,
    OperationOutput,
    OperationStarted,
    ProvisionerFinished,
    ProvisionerOutput,
    ProvisionerStarted,
)
from landform.render import (
    Message,
    applied_message,
    diagnostic_json,
    invocation_message,
    outputs_message,
    resource_json,
)
from landform.version import VERSION

_EPHEMERAL: Final = ("open", "renew", "close")


class MessageStream(Progress):
    def __init__(self, terminal: Terminal, flags: Flags) -> None:
        super().__init__(terminal, flags)
        self.live = False

    def announce(self, release: str) -> None:
        """Each peer gives its version under its own name, and a reader looks for one of the two."""
        self.send("version", f"landform {VERSION}", landform=VERSION, terraform=release, tofu=release, ui="1.2")

    def send(self, kind: str, message: str, level: str = "info", **fields: object) -> None:
        now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
        header = {"@level": level, "@message": message, "@module": "landform.ui", "@timestamp": now}
        self.terminal.json({**header, **fields, "type": kind})

    def notice(self, message: str) -> None:
        self.send("log", message)

    aside = notice

    def show(self, diagnostics: list[Diagnostic]) -> None:
        for each in diagnostics:
            message = f"{each.severity.title()}: {each.summary}"
            self.send("diagnostic", message, "error" if each.is_error else "warn", diagnostic=diagnostic_json(each))

    def step(self, event: Step) -> None:
        text = step_text(event)
        match event:
            case OperationStarted(operation="import") | OperationFinished(operation="import"):
                pass  # the peers' format has no message for it
            case OperationStarted():
                self.send(f"{_family(event)}_start", text, hook=_operation(event))
            case OperationFinished():
                hook = _operation(event) | {"elapsed_seconds": round(event.seconds)}
                self.send(f"{_family(event)}_{'errored' if event.failed else 'complete'}", text, hook=hook)
            case OperationOutput():
                hook = {"resource": resource_json(event.address), "action": event.operation, "output": event.message}
                self.send("operation_output", text, hook=hook)
            case ProvisionerStarted():
                self.send("provision_start", text, hook=_provisioner(event))
            case ProvisionerOutput():
                text = f"{event.address}: ({event.provisioner}): {event.line}"
                self.send("provision_progress", text, hook=_provisioner(event) | {"output": event.line})
            case ProvisionerFinished():
                self.send("provision_errored" if event.failed else "provision_complete", text, hook=_provisioner(event))

    def invocation(self, event: InvocationStep) -> None:
        self._send(invocation_message(event))

    def remind(self, event: OperationStarted, seconds: float) -> None:
        if event.operation not in ("refresh", "import"):
            hook = _operation(event) | {"elapsed_seconds": round(seconds)}
            self.send(f"{_family(event)}_progress", reminder_text(event, seconds), hook=hook)

    def plan(self, plan: Plan, *, saved: bool = False) -> None:
        for message in plan.messages(summary=not saved):
            self._send(message)

    def applied(self, counts: Applied, *, destroy: bool) -> None:
        self._send(applied_message(counts, destroy=destroy))

    def outputs(self, state: State) -> None:
        self._send(outputs_message(state))

    def _send(self, message: Message) -> None:
        self.send(message.kind, message.text, **message.fields)


def _family(event: OperationStarted | OperationFinished) -> str:
    if event.operation in _EPHEMERAL:
        return "ephemeral_op"
    return "refresh" if event.operation == "refresh" else "apply"


def _operation(event: OperationStarted | OperationFinished) -> dict[str, object]:
    action = {} if event.operation == "refresh" else {"action": event.operation}
    named = {"id_key": "id", "id_value": event.id} if event.id else {}
    return {"resource": resource_json(event.address), **action, **named}


def _provisioner(event: ProvisionerStarted | ProvisionerOutput | ProvisionerFinished) -> dict[str, object]:
    return {"resource": resource_json(event.address), "provisioner": event.provisioner}
