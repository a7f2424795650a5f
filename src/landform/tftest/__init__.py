"""Runs test files against a module, in states that live only in memory. What `Workspace.test` reports is public."""

from __future__ import annotations

from typing import TYPE_CHECKING

from landform.exports import lazy_exports

if TYPE_CHECKING:
    from landform.tftest.results import Evidence as Evidence
    from landform.tftest.results import FailedCleanup as FailedCleanup
    from landform.tftest.results import Observer as Observer
    from landform.tftest.results import Results as Results
    from landform.tftest.results import RunResult as RunResult
    from landform.tftest.results import SuiteResult as SuiteResult

_HOMES = {
    ".results": "Evidence FailedCleanup Observer Results RunResult SuiteResult",
}

if not TYPE_CHECKING:
    __all__, __getattr__ = lazy_exports(_HOMES, __name__)
    __dir__ = __all__.copy
