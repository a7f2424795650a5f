"""An infrastructure-as-code engine and library that runs Terraform and OpenTofu configurations."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

from landform.exports import lazy_exports

if TYPE_CHECKING:
    from landform import events as events
    from landform.diagnostics import Blame as Blame
    from landform.diagnostics import ConfigError as ConfigError
    from landform.diagnostics import Diagnostic as Diagnostic
    from landform.diagnostics import Error as Error
    from landform.diagnostics import ExternalError as ExternalError
    from landform.diagnostics import LockError as LockError
    from landform.diagnostics import PolicyError as PolicyError
    from landform.diagnostics import ProviderError as ProviderError
    from landform.diagnostics import Severity as Severity
    from landform.diagnostics import StalePlanError as StalePlanError
    from landform.estate.facade import Estate as Estate
    from landform.estate.graph import Edge as Edge
    from landform.estate.listing import Stack as Stack
    from landform.estate.results import EstatePlan as EstatePlan
    from landform.estate.results import EstateResult as EstateResult
    from landform.estate.tasks import StackResult as StackResult
    from landform.estate.temporal.worker import TemporalWorker as TemporalWorker
    from landform.operations.state_recovery import DoubtfulObject as DoubtfulObject
    from landform.plans.counts import Applied as Applied
    from landform.plans.model import Action as Action
    from landform.plans.model import PlanOptions as PlanOptions
    from landform.plans.policy import Finding as Finding
    from landform.plans.public import ActionInvocation as ActionInvocation
    from landform.plans.public import Change as Change
    from landform.plans.public import Deferred as Deferred
    from landform.state.view import FilterResult as FilterResult
    from landform.state.view import State as State
    from landform.storage.history import EarlierState as EarlierState
    from landform.values.python import UNKNOWN as UNKNOWN
    from landform.values.python import Sensitive as Sensitive
    from landform.version import VERSION as __version__  # noqa: F401
    from landform.workspace.asynchronous import AsyncWorkspace as AsyncWorkspace
    from landform.workspace.console import Console as Console
    from landform.workspace.facade import Workspace as Workspace
    from landform.workspace.profile import Profile as Profile
    from landform.workspace.reading import Module as Module
    from landform.workspace.reading import Variable as Variable
    from landform.workspace.reading import evaluate as evaluate
    from landform.workspace.results import Plan as Plan

_HOMES = {
    ".diagnostics": (
        "Blame ConfigError Diagnostic Error ExternalError LockError PolicyError ProviderError Severity StalePlanError"
    ),
    ".estate.temporal.worker": "TemporalWorker",
    ".estate.facade": "Estate",
    ".estate.graph": "Edge",
    ".estate.listing": "Stack",
    ".estate.results": "EstatePlan EstateResult",
    ".estate.tasks": "StackResult",
    ".plans.counts": "Applied",
    ".plans.model": "Action PlanOptions",
    ".plans.policy": "Finding",
    ".plans.public": "ActionInvocation Change Deferred",
    ".state.view": "FilterResult State",
    ".operations.state_recovery": "DoubtfulObject",
    ".storage.history": "EarlierState",
    ".values.python": "UNKNOWN Sensitive",
    ".workspace.asynchronous": "AsyncWorkspace",
    ".workspace.console": "Console",
    ".workspace.facade": "Workspace",
    ".workspace.profile": "Profile",
    ".workspace.reading": "Module Variable evaluate",
    ".workspace.results": "Plan",
}

if not TYPE_CHECKING:
    _names, _find = lazy_exports(_HOMES, __name__)
    __all__ = sorted([*_names, "events"])
    __dir__ = __all__.copy

    def __getattr__(name):
        if name == "events":
            return import_module("landform.events")
        return import_module("landform.version").VERSION if name == "__version__" else _find(name)
