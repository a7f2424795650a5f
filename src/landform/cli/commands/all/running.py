"""What the commands that run stacks share: the progress, interrupts, and the end of a run."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

from landform import Applied
from landform.cli.command import Invocation
from landform.cli.commands.all.options import open_estate
from landform.cli.commands.plan import refresh_option
from landform.cli.signals import signals
from landform.cli.views.estate_progress import EstateProgress
from landform.cli.views.estate_results import diagnostics_of, resources, summary_text
from landform.render import with_stacks

if TYPE_CHECKING:
    from landform import Estate, EstateResult

T = TypeVar("T")


class EstateRun:
    """A context manager, as its estate is."""

    def __init__(self, invocation: Invocation) -> None:
        terminal, flags = invocation.terminal, invocation.flags
        self.invocation = invocation
        self.json = invocation.json_output
        self.prints_document = any(map(flags.on, ("json", "markdown", "html")))
        self.view = EstateProgress(terminal, flags, terminal.err if self.prints_document else terminal.out)
        invocation.report = self.view
        self.estate: Estate = open_estate(invocation)
        if "temporal" in flags:
            signals.end_on_hang_up()
        self._shown: set[tuple[str, str]] = set()

    def __enter__(self) -> EstateRun:
        self.estate.__enter__()
        return self

    def __exit__(self, *details: object) -> None:
        self.estate.__exit__(*details)

    def perform(self, operation: Callable[[], T], stacks: int | None = None) -> T:
        """`stacks` is how many it runs, if not the selected ones. Asking for those now would find them twice."""
        self.view.total = lambda: len(self.estate.stacks) if stacks is None else stacks
        with self.invocation.interruptible(self.estate):
            return operation()

    def plan(self, *, destroy: bool) -> EstateResult:
        """An `EstatePlan`, unless -attach names a run that is already approved. It then gives that run's end."""
        flags = self.invocation.flags
        if (run := flags.text("attach")) is not None:
            return self.perform(lambda: self.estate.attach(run, destroy=destroy))
        return self.perform(lambda: self.estate.plan(destroy=destroy, refresh=refresh_option(self.invocation)))

    def show_diagnostics(self, result: EstateResult) -> None:
        """An apply repeats those of its plan, which are left out."""
        fresh = [(name, each) for name, each in diagnostics_of(result) if (name, str(each)) not in self._shown]
        self._shown.update((name, str(each)) for name, each in fresh)
        self.view.flush(with_stacks(fresh))

    def conclude_apply(self, result: EstateResult, *, destroy: bool) -> int:
        total = sum((each.counts for each in result.stacks.values() if each.status == "applied"), Applied())
        outcome = f"{'Destroy' if destroy else 'Apply'} "
        outcome += f"complete! Resources: {resources(total, destroy)}" if result.succeeded else "incomplete."
        return self.conclude(result, summary_text(result, self.invocation.terminal.paint, outcome, destroy=destroy))

    def conclude(self, result: EstateResult, summary: str) -> int:
        self.show_diagnostics(result)
        if self.json:
            self.json.json(result.to_json(), indent=2)
        if not self.prints_document:
            self.invocation.terminal.print(summary)
        return 0 if result.succeeded else 1
