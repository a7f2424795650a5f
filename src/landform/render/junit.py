"""The results of `test` in JUnit's format, laid out as Terraform's are."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from landform.diagnostics import Diagnostic
from landform.render.diagnostics import diagnostic_text
from landform.render.paint import Painter, printable
from landform.tftest.results import Results, RunResult, SuiteResult


def junit_xml(results: Results) -> bytes:
    root = Element("testsuites")
    root.extend([_suite(each) for each in results.suites])
    indent(root)
    document: bytes = tostring(root, encoding="UTF-8", xml_declaration=True)
    return document + b"\n"


def _suite(suite: SuiteResult) -> Element:
    statuses, name = [run.status for run in suite.runs], printable(suite.path)
    counts = {"skipped": statuses.count("skip"), "failures": statuses.count("fail"), "errors": statuses.count("error")}
    element = Element("testsuite", name=name, tests=str(len(statuses)))
    element.attrib |= {key: str(count) for key, count in counts.items()}
    element.extend([_case(name, run) for run in suite.runs])
    if suite.failed_cleanups:
        SubElement(element, "system-err").text = _text(
            each for left in suite.failed_cleanups for each in left.diagnostics
        )
    return element


def _case(path: str, run: RunResult) -> Element:
    case = Element("testcase", name=run.name, classname=path)
    if run.status == "skip":
        SubElement(case, "skipped", message="Testcase skipped due to an earlier error or an interrupt")
        return case
    case.set("time", f"{run.seconds:.3f}")
    case.set("timestamp", datetime.fromtimestamp(run.started, UTC).strftime("%Y-%m-%dT%H:%M:%SZ"))
    if run.status == "fail":
        first = next(each for each in run.diagnostics if each.is_error)
        SubElement(case, "failure", message=printable(first.detail.partition("\n")[0])).text = _text(run.diagnostics)
    elif run.status == "error":
        SubElement(case, "error", message="Encountered an error").text = _text(run.diagnostics)
    elif run.diagnostics:
        SubElement(case, "system-err").text = _text(run.diagnostics)
    return case


def _text(diagnostics: Iterable[Diagnostic]) -> str:
    """The text without control characters, which XML cannot hold even when escaped."""
    return printable("".join([diagnostic_text(each, Painter()) for each in diagnostics]))
