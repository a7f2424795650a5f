"""What the views of a plan say about the findings of its rules."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Final

from landform.plans.model import Changeset
from landform.plans.policy import Finding, Verdict
from landform.render.layout import counted
from landform.render.paint import Style, one_line

# The page's kind of banner, and what is counted.
_GROUPS: Final[dict[Verdict, tuple[str, str]]] = {
    "denied": ("failed", "denial"),
    "warned": ("advice", "warning"),
    "waiting": ("deferred", "waiting check"),
}
STYLES: Final[dict[str, Style]] = {"failed": "red", "skipped": "yellow", "advice": "yellow", "deferred": "cyan"}


def findings_of(changeset: Changeset) -> list[tuple[Verdict, str]]:
    findings: Iterable[Finding] = changeset.policy.findings if changeset.policy else ()
    return [(each.verdict, str(each)) for each in findings]


def grouped(findings: list[tuple[Verdict, str]]) -> list[tuple[str, str, list[str]]]:
    """For each verdict that there is: a kind, a heading, and a line for each finding."""
    groups = [(*_GROUPS[verdict], [one_line(text) for its, text in findings if its == verdict]) for verdict in _GROUPS]
    return [(kind, f"The rules have {counted(len(lines), noun)}", lines) for kind, noun, lines in groups if lines]
