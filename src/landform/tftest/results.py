"""What became of each test file and each run in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, Literal, Protocol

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


class Leftovers(Struct, frozen=True):
    """A state that could not be emptied."""

    run: str  # the last one to apply to it
    diagnostics: Sequence[Diagnostic]
    objects: Sequence[Slot]
    in_doubt: Sequence[Slot]  # their creation was begun, and never answered
    saved_as: str | None


class SuiteResult(Struct):
    path: str
    runs: list[RunResult] = []
    leftovers: list[Leftovers] = []

    @property
    def status(self) -> Status:
        if self.leftovers:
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


class Observer(Protocol):
    """Is told of each step as it happens."""

    def found(self, runs: dict[str, list[str]]) -> None: ...

    def suite_started(self, path: str) -> None: ...

    def run_started(self, path: str, name: str) -> None: ...

    def run_finished(self, path: str, result: RunResult, evidence: Evidence | None) -> None: ...

    def tearing_down(self, path: str) -> None: ...

    def suite_finished(self, result: SuiteResult) -> None: ...
