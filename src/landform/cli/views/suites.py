"""The progress and the results of `test`, for people and as the peers' stream of JSON messages."""

from __future__ import annotations

from typing import Final

from landform.cli.views.report import Report
from landform.cli.views.stream import MessageStream
from landform.diagnostics import Diagnostic
from landform.events import Event
from landform.plans.json.plan import plan_json
from landform.plans.json.state import state_json
from landform.plans.json.values import Json, present
from landform.render.diagnostics import diagnostic_json
from landform.render.paint import Style, printable
from landform.render.plan import PlanText
from landform.render.state import state_text
from landform.state.model import Slot
from landform.tftest.results import Evidence, Leftovers, Results, RunResult, Status, SuiteResult

_STYLES: Final[dict[str, Style]] = {"pass": "green", "fail": "red"}


def _word(status: Status) -> str:
    return "fail" if status == "error" else status


def _summary(results: Results) -> tuple[str, str]:
    failed, skipped = results.count("fail") + results.count("error"), results.count("skip")
    counts = f"{results.count('pass')} passed, {failed} failed" + (f", {skipped} skipped" if skipped else "")
    return "Success!" if results.succeeded else "Failure!", f"{counts}."


def _left_behind(path: str, left: Leftovers) -> str:
    saved = f" (saved in {left.saved_as})" if left.saved_as else ""
    return (
        f"landform left the following resources in state after executing {path}/{left.run}{saved}, "
        "and they need to be cleaned up manually:"
    )


class SuiteText(Report):
    warns_on_stdout = True

    def _line(self, subject: str, word: str) -> None:
        self.terminal.print(f"{printable(subject)}... {self.terminal.paint(word, _STYLES.get(word, 'dim'))}")

    def found(self, runs: dict[str, list[str]]) -> None:
        self.flush()

    def suite_started(self, path: str) -> None:
        self._line(path, "in progress")

    def run_started(self, path: str, name: str) -> None:
        self.terminal.out.status([f'  run "{name}"... in progress'])

    def run_finished(self, path: str, result: RunResult, evidence: Evidence | None) -> None:
        self.flush()
        self._line(f'  run "{result.name}"', _word(result.status))
        if evidence and self.flags.on("verbose"):
            changeset, state, paint = evidence.changeset, evidence.state, self.terminal.paint
            text = PlanText(changeset, paint).text() if state is None else state_text(state, changeset.schemas, paint)
            self.terminal.print(f"\n{text}\n")
        if result.diagnostics:
            self.show(result.diagnostics)

    def tearing_down(self, path: str) -> None:
        self._line(path, "tearing down")

    def suite_finished(self, result: SuiteResult) -> None:
        for left in result.leftovers:
            self.show(list(left.diagnostics))
            names = [*map(str, left.objects), *(f"{slot} (it may have been created)" for slot in left.in_doubt)]
            if names:
                lines = ["", _left_behind(result.path, left), *(f"  - {name}" for name in names)]
                self.terminal.err.line(printable("\n".join(lines)))
        self._line(result.path, _word(result.status))

    def finished(self, results: Results) -> None:
        verdict, counts = _summary(results)
        self.terminal.print(f"\n{self.terminal.paint(verdict, 'green' if results.succeeded else 'red')} {counts}")


class SuiteStream(MessageStream):
    def step(self, event: Event, text: str) -> None:
        """The peers do not report the single operations of a test."""

    def _about(self, path: str, run: str | None, kind: str, message: str, body: object, level: str = "info") -> None:
        fields = {"@testfile": path, **({"@testrun": run} if run else {}), kind: body}
        self.send(kind, message, level, **fields)

    def _diagnostic(self, path: str, run: str, diagnostic: Diagnostic) -> None:
        message = f"{diagnostic.severity.title()}: {diagnostic.summary}"
        level = "error" if diagnostic.is_error else "warn"
        self._about(path, run, "diagnostic", message, diagnostic_json(diagnostic), level)

    def found(self, runs: dict[str, list[str]]) -> None:
        self.flush()
        files, blocks = len(runs), sum(map(len, runs.values()))
        message = f"Found {files} file{'s' * (files != 1)} and {blocks} run block{'s' * (blocks != 1)}"
        self.send("test_abstract", message, test_abstract=runs)

    def suite_started(self, path: str) -> None:
        self._about(path, None, "test_file", f"{path}... in progress", {"path": path, "progress": "starting"})

    def run_started(self, path: str, name: str) -> None:
        body = {"path": path, "run": name, "progress": "starting", "elapsed": 0}
        self._about(path, name, "test_run", f'  "{name}"... in progress', body)

    def run_finished(self, path: str, result: RunResult, evidence: Evidence | None) -> None:
        name = result.name
        body = {"path": path, "run": name, "progress": "complete", "status": result.status}
        self._about(path, name, "test_run", f'  "{name}"... {_word(result.status)}', body)
        if evidence and self.flags.on("verbose"):
            kind, document = _evidence_json(evidence)
            self._about(path, name, f"test_{kind}", f"-verbose flag enabled, printing {kind}", document)
        for each in result.diagnostics:
            self._diagnostic(path, name, each)

    def tearing_down(self, path: str) -> None:
        self._about(path, None, "test_file", f"{path}... tearing down", {"path": path, "progress": "teardown"})

    def suite_finished(self, result: SuiteResult) -> None:
        path = result.path
        for left in result.leftovers:
            body = {"failed_resources": [*map(_slot_json, (*left.objects, *left.in_doubt))]}
            self._about(path, left.run, "test_cleanup", _left_behind(path, left), body, "error")
            for each in left.diagnostics:
                self._diagnostic(path, left.run, each)
        status = {"path": path, "progress": "complete", "status": result.status}
        self._about(path, None, "test_file", f"{path}... {_word(result.status)}", status)

    def finished(self, results: Results) -> None:
        self.flush()
        names: dict[str, Status] = {"passed": "pass", "failed": "fail", "errored": "error", "skipped": "skip"}
        body = {"status": results.status, **{name: results.count(status) for name, status in names.items()}}
        self.send("test_summary", " ".join(_summary(results)), test_summary=body)


def _slot_json(slot: Slot) -> Json:
    return present(instance=str(slot.address), deposed_key=slot.deposed)


def _evidence_json(evidence: Evidence) -> tuple[str, Json]:
    if evidence.state is None:
        plan = plan_json(evidence.changeset, evidence.config)
        kept = ("output_changes", "resource_changes", "resource_drift", "relevant_attributes")
        return "plan", {"plan_format_version": plan["format_version"], **{k: plan[k] for k in kept if k in plan}}
    state = state_json(evidence.state, evidence.changeset.schemas)
    return "state", {"state_format_version": state["format_version"], **state.get("values", {"root_module": {}})}
