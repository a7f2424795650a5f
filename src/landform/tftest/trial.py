"""One run block: its plan, its apply if it asks for one, and the verdict."""

from __future__ import annotations

from msgspec.structs import asdict, replace

from landform.config.model import Config
from landform.config.suites.model import RunBlock, Suite
from landform.diagnostics import Diagnostic, warning
from landform.engine.interrupt import Interrupt
from landform.operations.session import Session
from landform.plans.model import PlanOptions
from landform.tftest.assertions import ASSERTION_FAILED, assertion_scope, check_assertion
from landform.tftest.expectations import failed_check, undecided_checks, unexpected
from landform.tftest.fakes import Fakes
from landform.tftest.results import Evidence, Status
from landform.tftest.rewiring import with_hollow_modules, with_providers
from landform.tftest.sandbox import Outcome, Sandbox, Setup
from landform.tftest.scopes import RunValues


def status_of(diagnostics: list[Diagnostic]) -> Status:
    summaries = {each.summary for each in diagnostics if each.is_error}
    return "pass" if not summaries else "fail" if summaries == {ASSERTION_FAILED} else "error"


def prepare(suite: Suite, run: RunBlock, config: Config, values: RunValues) -> Setup:
    config, mocks = with_providers(config, suite, run, values.scope)
    targets = [each.target for each in (*run.overrides, *suite.overrides)]
    whole = [t.module.path for t in targets if t.resource is None and all(key is None for _, key in t.module.steps)]
    fakes = Fakes(mocks, (run.overrides, suite.overrides), values.scope, f"{suite.path} {run.name}")
    return Setup(run.name, with_hollow_modules(config, whole), values.module_variables(), fakes)


class Trial:
    def __init__(self, session: Session, sandbox: Sandbox, run: RunBlock, setup: Setup, values: RunValues) -> None:
        self._session, self._sandbox, self._run, self._setup, self._values = session, sandbox, run, setup, values
        self.evidence: Evidence | None = None

    def perform(self, interrupt: Interrupt) -> list[Diagnostic]:
        fakes = self._setup.fakes
        diagnostics = self._plan()
        if status_of(diagnostics) == "error" and fakes.left_unknown and not interrupt.requested:
            # The test may be written for OpenTofu, where mocked results are known in the plan.
            fakes.early = True
            if status_of(second := self._plan()) != "error":
                diagnostics = second
        if self._run.command == "apply" and self.evidence:
            diagnostics += interrupt.error().diagnostics if interrupt.requested else self._apply(self.evidence)
        # An override of the file need not apply to the other modules that its runs name.
        misspelt = () if self._run.module else fakes.warnings(self._setup.config)
        return list(dict.fromkeys([*misspelt, *diagnostics]))

    def _plan(self) -> list[Diagnostic]:
        config, options = self._setup.config, PlanOptions(**asdict(self._run.options))
        with self._sandbox.plan(self._session, self._setup, options) as outcome:
            self.evidence = Evidence(config, outcome.changeset) if outcome.changeset else None
            if self._run.command == "plan":
                outcome.diagnostics += undecided_checks(outcome.changeset) if outcome.changeset else ()
                return self._judge(outcome)
        # Checks are judged once the apply has tested them again.
        diagnostics = [each for each in outcome.diagnostics if not failed_check(each, config)]
        return diagnostics + [
            warning("Expected failure while planning", "So nothing can be applied. Set command = plan.", at=each.range)
            for each in self._run.expected_failures
            if any(each.covers(error.address) for error in outcome.errors)
        ]

    def _apply(self, planned: Evidence) -> list[Diagnostic]:
        with self._sandbox.apply(self._session, self._setup, planned.changeset) as outcome:
            self.evidence = replace(planned, state=self._sandbox.state.copy())
            return self._judge(outcome)

    def _judge(self, outcome: Outcome) -> list[Diagnostic]:
        diagnostics = unexpected(outcome.diagnostics, self._run.expected_failures, self._setup.config)
        if outcome.root is None or status_of(diagnostics) == "error":
            return diagnostics
        self._values.remember(outcome.root.outputs_object())
        scope = assertion_scope(outcome.root, self._values.scope)
        return diagnostics + [each for rule in self._run.assertions for each in check_assertion(rule, scope)]
