"""What became of each test file and each run in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, Literal

from msgspec import Struct

from landform.config.model import Config
from landform.diagnostics import Diagnostic
from landform.plans.model import Changeset
from landform.state.model import Slot, Snapshot

# A run fails if an assertion is false. Anything else that goes wrong is an error, and skips the rest of its file.
Status = Literal["pending", "skip", "pass", "fail", "error"]
_WORST_FIRST: Final[tuple[Status, ...]] = ("error", "fail", "pass", "skip")


def _overall(statuses: Iterable[Status]) -> Status:
    found = set(statuses)
    return next((status for status in _WORST_FIRST if status in found), "pending")


class Evidence(Struct, frozen=True):
    """What a run planned and, if it applied that, the state that came of it."""

    config: Config
    changeset: Changeset
    state: Snapshot | None = None


class RunResult(Struct):
    name: str
    status: Status = "skip"
    diagnostics: list[Diagnostic] = []
    started: float = 0  # seconds since the epoch
    seconds: float = 0


class FailedCleanup(Struct, frozen=True):
    """The objects that a test created and could not destroy."""

    run: str  # the last one that applied to their state
    diagnostics: Sequence[Diagnostic]
    objects: Sequence[Slot]
    in_doubt: Sequence[Slot]  # their creation began, and its outcome is unknown
    saved_as: str | None


class SuiteResult(Struct):
    path: str
    runs: list[RunResult] = []
    failed_cleanups: list[FailedCleanup] = []

    @property
    def status(self) -> Status:
        if self.failed_cleanups:
            return "error"
        return _overall(run.status for run in self.runs) if self.runs else "pass"


class Results(Struct, frozen=True):
    suites: list[SuiteResult]
    interrupted: bool

    @property
    def status(self) -> Status:
        return "error" if self.interrupted else _overall(suite.status for suite in self.suites)

    @property
    def succeeded(self) -> bool:
        return self.status not in ("fail", "error")

    def count(self, status: Status) -> int:
        return sum(run.status == status for suite in self.suites for run in suite.runs)


class Observer:
    """Is told of each step as it happens. A subclass overrides the methods that it cares for."""

    def found(self, runs: dict[str, list[str]]) -> None:
        """The names of the runs in each file."""

    def suite_started(self, path: str) -> None:
        """Before the first run of a file."""

    def run_started(self, path: str, name: str) -> None:
        """Not called for a run that is skipped."""

    def run_finished(self, path: str, result: RunResult, evidence: Evidence | None) -> None:
        """There is evidence if the run got as far as a plan."""

    def tearing_down(self, path: str) -> None:
        """Before the objects of a file are destroyed."""

    def suite_finished(self, result: SuiteResult) -> None:
        """After the objects of a file are destroyed."""
