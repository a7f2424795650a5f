"""Test files, one after another: the runs of each in order, and then its clean-up, whatever has happened."""

from __future__ import annotations

import posixpath
import time
from collections.abc import Sequence

from landform.config.inputs import Inputs, VarFile, automatic_files, collect_inputs
from landform.config.model import Config
from landform.config.suites.discovery import DEFAULT_DIRECTORY, find_suites, module_key
from landform.config.suites.model import RunBlock, Suite
from landform.config.suites.reader import read_suites
from landform.diagnostics import Error, warning
from landform.operations.installation import module_locator
from landform.operations.session import Building, Session
from landform.operations.suite_modules import load_other_module
from landform.plans.echoes import Echoes
from landform.tftest.results import Evidence, FailedCleanup, Observer, Results, RunResult, SuiteResult
from landform.tftest.sandbox import Sandbox
from landform.tftest.scopes import RunValues, SuiteValues
from landform.tftest.trial import Trial, prepare, status_of


class SuiteRunner:
    """An interrupt of the session ends the current run and skips the rest. Only a forced one stops a clean-up."""

    def __init__(self, session: Session, observer: Observer, directory: str | None = None) -> None:
        self._context, self._interrupt, self._observer = session.context, session.interrupt, observer
        self._testing = Session(session.context, session.settings)
        self._cleaning = Session(session.context, session.settings)
        self._directory = posixpath.normpath(directory or DEFAULT_DIRECTORY)
        self._inputs = session.inputs()
        self._session = session
        self._locate = module_locator(session.context)

    def run(self, only: Sequence[str] = ()) -> Results:
        # Every module is loaded first, so that a missing `init` is found before anything is created.
        with Building(self._session, "write") as building:
            self._root = self._session.config(self._inputs, building=building)
            suites = read_suites(self._context.directory, self._select(only))
            configs = [[self._config(suite, run, building) for run in suite.runs] for suite in suites]
        self._observer.found({suite.path: [run.name for run in suite.runs] for suite in suites})
        with self._interrupt.watched_by(self._pass_on_interrupt):
            results = [self._run_suite(*each) for each in zip(suites, configs, strict=True)]
        return Results(results, self._interrupt.requested)

    def _pass_on_interrupt(self) -> None:
        self._testing.interrupt.request(force=self._interrupt.forced)
        if self._interrupt.forced:
            self._cleaning.interrupt.request(force=True)

    def _select(self, only: Sequence[str]) -> list[str]:
        context = self._context
        if self._directory != DEFAULT_DIRECTORY and not (context.directory / self._directory).is_dir():
            context.warn(warning("Test directory does not exist", f"There is no directory {self._directory}."))
        found, wanted = find_suites(context.directory, self._directory), set(map(posixpath.normpath, only))
        for name in sorted(wanted.difference(found)):
            context.warn(warning("Unknown test file", f"{name} is not a test file. Give its path from the module."))
        return [path for path in found if path in wanted or not wanted]

    def _config(self, suite: Suite, run: RunBlock, building: Building) -> Config:
        if run.module is None:
            return self._root
        key = module_key(suite.path, run.name)
        return load_other_module(self._testing, self._inputs, self._locate, building, key, run.module)

    def _inputs_for(self, suite: Suite) -> Inputs:
        """In both peers, the test directory's own variable files outrank even the command line."""
        directory = posixpath.dirname(suite.path)
        if not directory:
            return self._inputs
        files = [VarFile(f"{directory}/{each.path}") for each in automatic_files(self._context.directory / directory)]
        return collect_inputs(self._context, [*self._testing.settings.assignments, *files])

    def _run_suite(self, suite: Suite, configs: list[Config]) -> SuiteResult:
        result, observer = SuiteResult(suite.path), self._observer
        values = SuiteValues(suite, self._inputs_for(suite), self._testing.functions())
        sandboxes: dict[str, Sandbox] = {}
        observer.suite_started(suite.path)
        for each in suite.warnings:
            self._context.warn(each)
        try:
            for run, config in zip(suite.runs, configs, strict=True):
                outcome, evidence = RunResult(run.name), None
                if not self._interrupt.requested and all(each.status != "error" for each in result.runs):
                    observer.run_started(suite.path, run.name)
                    outcome, evidence = self._run_block(run, config, values, _sandbox_for(run, sandboxes))
                result.runs.append(outcome)
                observer.run_finished(suite.path, outcome, evidence)
        finally:
            observer.tearing_down(suite.path)
            result.failed_cleanups = [*filter(None, map(self._clean_up, reversed(sandboxes.values())))]
            observer.suite_finished(result)
        return result

    def _run_block(
        self, run: RunBlock, config: Config, shared: SuiteValues, sandbox: Sandbox
    ) -> tuple[RunResult, Evidence | None]:
        started, began = time.time(), time.monotonic()
        values, evidence = RunValues(shared, run, config.module), None
        try:
            trial = Trial(self._testing, sandbox, run, prepare(shared.suite, run, config, values), values)
            diagnostics, evidence = trial.perform(self._interrupt), trial.evidence
        except Error as error:
            diagnostics = list(error.diagnostics)
        echoes = Echoes(sandbox.state)
        diagnostics = [echoes.in_diagnostic(each) for each in diagnostics] if echoes else diagnostics
        return RunResult(run.name, status_of(diagnostics), diagnostics, started, time.monotonic() - began), evidence

    def _clean_up(self, sandbox: Sandbox) -> FailedCleanup | None:
        diagnostics, saved_as = [], None
        try:
            if not self._interrupt.forced:
                diagnostics = sandbox.destroy(self._cleaning)
        finally:
            try:
                saved_as = sandbox.save(self._cleaning) if sandbox.objects else None
            except Error as error:
                diagnostics += error.diagnostics
        if sandbox.last_applied is None or not (diagnostics or sandbox.objects or sandbox.in_doubt):
            return None
        return FailedCleanup(sandbox.last_applied.name, diagnostics, sandbox.objects, sandbox.in_doubt, saved_as)


def _sandbox_for(run: RunBlock, sandboxes: dict[str, Sandbox]) -> Sandbox:
    """The run's sandbox. `sandboxes` is kept in the order of the last applies, which the clean-up reverses."""
    if run.command == "plan":
        return sandboxes.get(run.state_key) or Sandbox()
    sandbox = sandboxes[run.state_key] = sandboxes.pop(run.state_key, Sandbox())
    return sandbox
