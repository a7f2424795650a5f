"""What plan and apply print while they work: a line for each step and, on a terminal, what is running now."""

from __future__ import annotations

from collections.abc import Mapping
from time import monotonic
from typing import Final

from msgspec import Struct

from landform import Applied, Plan, State
from landform.cli.flags import Flags
from landform.cli.terminal import Terminal
from landform.cli.views.clock import REMINDER_SECONDS, Clock
from landform.cli.views.report import Report
from landform.events import (
    ApplyStarted,
    Event,
    InvocationFinished,
    InvocationOutput,
    InvocationStarted,
    Operation,
    OperationFinished,
    OperationOutput,
    OperationStarted,
    ProvisionerFinished,
    ProvisionerOutput,
    ProvisionerStarted,
)
from landform.render import apply_summary, printable

Step = (
    OperationStarted
    | OperationOutput
    | OperationFinished
    | ProvisionerStarted
    | ProvisionerOutput
    | ProvisionerFinished
)
InvocationStep = InvocationStarted | InvocationOutput | InvocationFinished

_MAX_RUNNING_SHOWN: Final = 10
_PIECE: Final = 1 << 20  # characters of a plan; writing all at once would copy it twice
_COUNTED: Final = ("create", "update", "delete", "read")
# While it runs, and once it has.
WORDS: Final[Mapping[Operation, tuple[str, str]]] = {
    "refresh": ("Refreshing state", "Refresh"),
    "import": ("Preparing import", "Import"),
    "read": ("Reading", "Read"),
    "create": ("Creating", "Creation"),
    "update": ("Modifying", "Modifications"),
    "delete": ("Destroying", "Destruction"),
    "open": ("Opening", "Opening"),
    "renew": ("Renewing", "Renewal"),
    "close": ("Closing", "Closing"),
}


def duration(seconds: float) -> str:
    minutes, rest = divmod(int(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}h{minutes}m{rest}s" if hours else f"{minutes}m{rest}s" if minutes else f"{rest}s"


def _subject(event: OperationStarted | OperationOutput | OperationFinished) -> str:
    return f"{event.address} (deposed object {event.deposed})" if event.deposed else event.address


def step_text(event: Step) -> str:
    match event:
        case OperationStarted():
            return f"{_subject(event)}: {WORDS[event.operation][0]}..." + (f" [id={event.id}]" if event.id else "")
        case OperationOutput():
            # Several may run at once, so each line says whose it is.
            return "\n".join(f"{_subject(event)}: {line}" for line in event.message.strip("\r\n").splitlines())
        case OperationFinished():
            outcome = f"{WORDS[event.operation][1]} {'errored' if event.failed else 'complete'}"
            named = f" [id={event.id}]" if event.id and event.operation != "delete" else ""
            return f"{_subject(event)}: {outcome} after {duration(event.seconds)}{named}"
        case ProvisionerStarted():
            return f"{event.address}: Provisioning with '{event.provisioner}'..."
        case ProvisionerOutput():
            return f"{event.address} ({event.provisioner}): {event.line}"
        case ProvisionerFinished():
            return f"{event.address}: ({event.provisioner}) Provisioning {'errored' if event.failed else 'complete'}"


def _invocation_subject(event: InvocationStep) -> str:
    source = event.caller if event.occasion else f"CLI, called from {event.caller}" if event.caller else "CLI"
    return f"{event.address} (triggered by {source})"


def invocation_lines(event: InvocationStep) -> list[str]:
    subject = _invocation_subject(event)
    match event:
        case InvocationStarted():
            return [f"Action started: {subject}"]
        case InvocationOutput():
            # Several may run at once, so each line says whose it is.
            return [f"Action {subject}: {line}" for line in event.message.strip("\r\n").splitlines()]
        case InvocationFinished(error=None):
            return [f"Action complete: {subject}"]
    return [f"Action failed: {subject} - {event.error}"]


def reminder_text(event: OperationStarted, seconds: float) -> str:
    named = f"id={event.id}, " if event.id else ""
    return f"{_subject(event)}: Still {WORDS[event.operation][0].lower()}... [{named}{duration(seconds)} elapsed]"


def doing(event: OperationStarted | InvocationStarted) -> str:
    if isinstance(event, InvocationStarted):
        return f"Invoking {_invocation_subject(event)}"
    return f"{WORDS[event.operation][0]} {_subject(event)}"


class _Running(Struct):
    event: OperationStarted | InvocationStarted
    since: float
    reminders: int = 0


class Progress(Report):
    """The view of a plan or an apply for people."""

    warns_on_stdout = True

    def __init__(self, terminal: Terminal, flags: Flags) -> None:
        super().__init__(terminal, flags)
        self.live = terminal.out.is_terminal
        self._concise = flags.on("concise")
        self._running: dict[tuple[str, str | None, object], _Running] = {}
        self._total: int | None = None
        self._done = self._failed = 0
        self._since = monotonic()
        self._clock = Clock(self._tick)

    def event(self, event: Event) -> None:
        if isinstance(event, OperationStarted):
            self._running[event.address, event.deposed, event.operation] = _Running(event, monotonic())
            self._clock.start(live=self.live)
        elif isinstance(event, OperationFinished):
            self._running.pop((event.address, event.deposed, event.operation), None)
            self._failed += event.failed
            self._done += not event.failed and event.operation in _COUNTED
        elif isinstance(event, ApplyStarted):
            self._total, self._done, self._failed, self._since = event.total, 0, 0, monotonic()
        elif isinstance(event, InvocationStarted):
            self._running[event.address, event.caller, event.occasion] = _Running(event, monotonic())
            self._clock.start(live=self.live)
        elif isinstance(event, InvocationFinished):
            self._running.pop((event.address, event.caller, event.occasion), None)
        if isinstance(event, Step):
            self.step(event)
        elif isinstance(event, InvocationStep):
            self.invocation(event)
        else:
            super().event(event)

    def step(self, event: Step) -> None:
        if isinstance(event, (OperationStarted, OperationFinished)) and event.operation in ("refresh", "import"):
            if isinstance(event, OperationFinished) or self._concise:
                return
        elif isinstance(event, ProvisionerFinished):
            return
        self.terminal.out.line(printable(step_text(event)))

    def invocation(self, event: InvocationStep) -> None:
        for line in invocation_lines(event):
            self.terminal.out.line(printable(line))

    def remind(self, event: OperationStarted, seconds: float) -> None:
        self.terminal.out.line(printable(reminder_text(event, seconds)))

    def plan(self, plan: Plan, *, saved: bool = False) -> None:
        """Prints the plan, unless it is a saved one, which was printed when it was made."""
        if saved:
            return
        if text := plan.render(colour=self.terminal.paint.colour, show_sensitive=self.flags.on("show-sensitive")):
            for start in range(0, len(text), _PIECE):
                self.terminal.out.write(text[start : start + _PIECE])
            self.terminal.print()

    def aside(self, message: str) -> None:
        """A notice that stands apart from the steps."""
        self.terminal.print()
        self.terminal.print(printable(message), "bold")

    def applied(self, counts: Applied, *, destroy: bool) -> None:
        self.terminal.print()
        self.terminal.print(apply_summary(counts, destroy=destroy), "bold", "green")

    def outputs(self, state: State) -> None:
        from landform.render import outputs_text

        if text := outputs_text(state, show_sensitive=self.flags.on("show-sensitive")):
            self.terminal.print(f"\n{self.terminal.paint('Outputs:', 'bold', 'green')}\n\n{text}")

    def rest(self) -> None:
        self._clock.stop()
        self._running.clear()
        super().rest()

    def _tick(self) -> None:
        now, running = monotonic(), list(self._running.values())
        if self.live:
            self.terminal.out.status(self._status(running, now))
            return
        for each in running:
            is_due = now - each.since >= (each.reminders + 1) * REMINDER_SECONDS
            if is_due and isinstance(each.event, OperationStarted):  # an action reports its own progress
                each.reminders += 1
                self.remind(each.event, each.reminders * REMINDER_SECONDS)

    def _status(self, running: list[_Running], now: float) -> list[str]:
        if self._total is None and not running:
            return []
        headline = "Planning" if self._total is None else f"Applying: {self._done} of {self._total} done"
        failed = f", {self._failed} failed" if self._failed else ""
        lines = ["", f"{headline}{failed}, {len(running)} running, {duration(now - self._since)}"]
        lines += [f"{duration(now - each.since):>7}  {doing(each.event)}" for each in running[:_MAX_RUNNING_SHOWN]]
        return lines
