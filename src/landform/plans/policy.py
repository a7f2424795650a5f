"""What a plan keeps of the rules that it was checked by. `landform.policy` runs them."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

from landform.diagnostics import Diagnostic, Range, Severity

Verdict = Literal["denied", "warned", "waiting"]


class Finding(Struct, frozen=True, kw_only=True):
    """What one rule said of one object, or of the whole plan. A rule that passes leaves none."""

    verdict: Verdict
    rule: str  # the name of its function
    rule_at: str  # such as "policy/disks.py:7"
    message: str
    address: str | None = None
    at: str | None = None  # the object's block, such as "main.tf:12"; None if that is gone

    def __str__(self) -> str:
        subject = " ".join(filter(None, [self.address, self.at and f"({self.at})"]))
        message = " ".join(self.message.split())
        return f"{subject}{subject and ': '}{message} [{self.rule}, {self.rule_at}]"


def as_diagnostic(finding: Finding, at: Range | None = None) -> Diagnostic:
    detail = f"{finding.message}\n\nThe rule is {finding.rule}, at {finding.rule_at}."
    if finding.verdict == "denied":
        return Diagnostic(Severity.ERROR, "Denied by a rule", detail, at, finding.address, kind="policy")
    return Diagnostic(Severity.WARNING, "Warning from a rule", detail, at, finding.address)


class PolicyPath(Struct, frozen=True):
    """A file or folder of rules."""

    relative: str  # from the root module, so that it holds in another checkout
    absolute: str | None  # if it was given so; for rules that lie outside the checkout
    digests: dict[str, str]  # of its files and of the helpers that they import, by path from its folder


class Policy(Struct, frozen=True):
    paths: tuple[PolicyPath, ...] = ()
    functions: tuple[Any, ...] = ()  # rules that were given as objects, which no file can hold
    findings: tuple[Finding, ...] = ()

    @property
    def denies(self) -> bool:
        return any(each.verdict == "denied" for each in self.findings)
