"""What a run reports while it works. A listener is called on the thread that does the work."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal

from msgspec import Struct

from landform.diagnostics import Diagnostic

Operation = Literal["refresh", "import", "read", "create", "update", "delete", "open", "renew", "close"]
TriggerEvent = Literal[
    "before_create", "after_create", "before_update", "after_update", "before_destroy", "after_destroy"
]
OnFailure = Literal["halt", "continue", "taint"]
StackOperation = Literal["init", "validate", "plan", "apply"]
# "done" is for init and validate. "planned" means that there are changes, or deferred ones.
StackStatus = Literal["done", "planned", "applied", "unchanged", "failed", "skipped"]


class Event(Struct, frozen=True):
    """The base of every event. Later releases may add kinds, so a listener should pass over those it does not know."""


class Notice(Event, frozen=True):
    """A line of progress, as from `init`."""

    message: str


class Warned(Event, frozen=True):
    diagnostic: Diagnostic


class Downloading(Event, frozen=True):
    name: str
    received: int
    total: int | None
    done: bool = False


class ApplyStarted(Event, frozen=True):
    total: int  # creates, updates, deletes and reads; a replacement counts twice


class OperationStarted(Event, frozen=True):
    address: str
    operation: Operation
    id: str | None = None  # None also if it is sensitive
    deposed: str | None = None


class OperationOutput(Event, frozen=True):
    """What a Python provider says with `context.progress`."""

    address: str
    operation: Operation
    message: str  # may have many lines
    deposed: str | None = None


class OperationFinished(Event, frozen=True):
    address: str
    operation: Operation
    seconds: float
    id: str | None = None
    deposed: str | None = None
    failed: bool = False


class ProvisionerStarted(Event, frozen=True):
    address: str
    provisioner: str


class ProvisionerOutput(Event, frozen=True):
    address: str
    provisioner: str
    line: str


class ProvisionerFinished(Event, frozen=True):
    address: str
    provisioner: str
    failed: bool = False


class Occasion(Struct, frozen=True):
    """Why an action runs: an event of its caller, and its place among the caller's `action_trigger` blocks."""

    event: TriggerEvent
    trigger_index: int
    action_index: int
    on_failure: OnFailure = "halt"


class InvocationStarted(Event, frozen=True):
    """A provider action begins. With -invoke it has no occasion, and a caller only if it uses `caller`."""

    address: str
    caller: str | None
    occasion: Occasion | None


class InvocationOutput(Event, frozen=True):
    address: str
    caller: str | None
    occasion: Occasion | None
    message: str  # may have many lines


class InvocationFinished(Event, frozen=True):
    address: str
    caller: str | None
    occasion: Occasion | None
    error: str | None = None  # the summary, if it failed


class StackStarted(Event, frozen=True):
    stack: str
    operation: StackOperation


class StackEvent(Event, frozen=True):
    """An event of one stack of an estate."""

    stack: str
    event: Event


class StackFinished(Event, frozen=True):
    """A stack that is skipped finishes without having started."""

    stack: str
    operation: StackOperation
    status: StackStatus


class RunStarted(Event, frozen=True):
    """An estate's run has begun on Temporal. `Estate.attach` takes its name."""

    run: str


Listener = Callable[[Event], None]
