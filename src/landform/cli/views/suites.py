"""The progress and the results of `test`, for people and as the peers' stream of JSON messages."""

from __future__ import annotations

from typing import Final

from landform import Diagnostic
from landform.cli.views.progress import Step
from landform.cli.views.report import Report
from landform.cli.views.stream import MessageStream
from landform.render import Style, diagnostic_json, evidence_json, evidence_text, printable
from landform.tftest import Evidence, FailedCleanup, Observer, Results, RunResult, SuiteResult

_STYLES: Final[dict[str, Style]] = {"pass": "green", "fail": "red"}


def _word(status: str) -> str:
    return "fail" if status == "error" else status


def _summary(results: Results) -> tuple[str, str]:
    failed, skipped = results.count("fail") + results.count("error"), results.count("skip")
    counts = f"{results.count('pass')} passed, {failed} failed" + (f", {skipped} skipped" if skipped else "")
    return "Success!" if results.succeeded else "Failure!", f"{counts}."


def _left_behind(path: str, left: FailedCleanup) -> str:
    saved = f" (saved in {left.saved_as})" if left.saved_as else ""
    return (
        f"landform left the following resources in state after executing {path}/{left.run}{saved}, "
        "and they need to be cleaned up manually:"
    )


class SuiteText(Report, Observer):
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
            self.terminal.print(f"\n{evidence_text(evidence, self.terminal.paint)}\n")
        if result.diagnostics:
            self.show(result.diagnostics)

    def tearing_down(self, path: str) -> None:
        self._line(path, "tearing down")

    def suite_finished(self, result: SuiteResult) -> None:
        for left in result.failed_cleanups:
            self.show(list(left.diagnostics))
            names = [*map(str, left.objects), *(f"{slot} (it may have been created)" for slot in left.in_doubt)]
            if names:
                lines = ["", _left_behind(result.path, left), *(f"  - {name}" for name in names)]
                self.terminal.err.line(printable("\n".join(lines)))
        self._line(result.path, _word(result.status))

    def finished(self, results: Results) -> None:
        verdict, counts = _summary(results)
        self.terminal.print(f"\n{self.terminal.paint(verdict, 'green' if results.succeeded else 'red')} {counts}")


class SuiteStream(MessageStream, Observer):
    def step(self, event: Step) -> None:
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
            kind, document = evidence_json(evidence)
            self._about(path, name, f"test_{kind}", f"-verbose flag enabled, printing {kind}", document)
        for each in result.diagnostics:
            self._diagnostic(path, name, each)

    def tearing_down(self, path: str) -> None:
        self._about(path, None, "test_file", f"{path}... tearing down", {"path": path, "progress": "teardown"})

    def suite_finished(self, result: SuiteResult) -> None:
        path = result.path
        for left in result.failed_cleanups:
            failed = [
                {"instance": str(each.address), **({"deposed_key": each.deposed} if each.deposed else {})}
                for each in (*left.objects, *left.in_doubt)
            ]
            body = {"failed_resources": failed}
            self._about(path, left.run, "test_cleanup", _left_behind(path, left), body, "error")
            for each in left.diagnostics:
                self._diagnostic(path, left.run, each)
        status = {"path": path, "progress": "complete", "status": result.status}
        self._about(path, None, "test_file", f"{path}... {_word(result.status)}", status)

    def finished(self, results: Results) -> None:
        self.flush()
        body = {
            "status": results.status,
            "passed": results.count("pass"),
            "failed": results.count("fail"),
            "errored": results.count("error"),
            "skipped": results.count("skip"),
        }
        self.send("test_summary", " ".join(_summary(results)), test_summary=body)
