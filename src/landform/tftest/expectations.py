"""`expect_failures`, and the rule that in a test a failed `check` is an error."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Final

from msgspec.structs import replace

from landform.addresses.parse import parse_instance
from landform.config.model import Config
from landform.config.suites.model import ExpectedFailure
from landform.diagnostics import Diagnostic, Severity
from landform.plans.model import Changeset

_CHECK_FAILED: Final = "Check block assertion failed"
_CHECK_UNKNOWN: Final = "Check block assertion known after apply"
_CONDITION_FAILURES: Final = (
    "Invalid value for variable",
    "Resource precondition failed",
    "Resource postcondition failed",
    "Module output value precondition failed",
)


def failed_check(diagnostic: Diagnostic, config: Config) -> str | None:
    """The address of the check block, if this is the failure of its assertion or of its data source."""
    if diagnostic.summary in (_CHECK_FAILED, _CHECK_UNKNOWN):
        return diagnostic.address
    if diagnostic.is_error or not (diagnostic.address or "").startswith("data."):
        return None
    block = config.module.resources.get(parse_instance(diagnostic.address or "").resource)
    return f"check.{block.check}" if block and block.check else None


def undecided_checks(changeset: Changeset) -> Iterator[Diagnostic]:
    for check in changeset.checks:
        for each in check.objects:
            if check.kind == "check" and each.status == "unknown":
                detail = "Its condition needs values that only an apply can give."
                yield Diagnostic(Severity.WARNING, _CHECK_UNKNOWN, detail, address=each.address)


def unexpected(
    diagnostics: Sequence[Diagnostic], expected: Sequence[ExpectedFailure], config: Config
) -> list[Diagnostic]:
    """Leaves out the failures that are expected, and adds an error for each of those that did not happen."""
    kept, met = [], set()
    for each in diagnostics:
        check = failed_check(each, config)
        address = check or (each.address if each.summary in _CONDITION_FAILURES else None)
        if covering := [failure for failure in expected if failure.covers(address)]:
            met.update(covering)
        else:
            kept.append(replace(each, severity=Severity.ERROR) if check else each)
    return kept + [_missing(failure) for failure in expected if failure not in met]


def _missing(failure: ExpectedFailure) -> Diagnostic:
    detail = f"{failure.address} was expected to fail, and it did not."
    return Diagnostic(Severity.ERROR, "Missing expected failure", detail, failure.range)
