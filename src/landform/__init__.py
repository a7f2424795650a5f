"""An infrastructure-as-code engine and library that runs Terraform and OpenTofu configurations.

Each name is imported when it is first used, so that a command pays only for what it needs.
"""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from landform import events as events
    from landform.diagnostics import Diagnostic as Diagnostic
    from landform.diagnostics import Error as Error
    from landform.plans.counts import Applied as Applied
    from landform.plans.model import Action as Action
    from landform.state.view import FilterResult as FilterResult
    from landform.state.view import State as State
    from landform.values.python import UNKNOWN as UNKNOWN
    from landform.version import VERSION as __version__  # noqa: F401
    from landform.workspace.asynchronous import AsyncWorkspace as AsyncWorkspace
    from landform.workspace.facade import Workspace as Workspace
    from landform.workspace.reading import Module as Module
    from landform.workspace.reading import evaluate as evaluate
    from landform.workspace.results import Change as Change
    from landform.workspace.results import Plan as Plan

_HOMES = {
    "Action": "plans.model",
    "Applied": "plans.counts",
    "AsyncWorkspace": "workspace.asynchronous",
    "Change": "workspace.results",
    "Diagnostic": "diagnostics",
    "Error": "diagnostics",
    "FilterResult": "state.view",
    "Module": "workspace.reading",
    "Plan": "workspace.results",
    "State": "state.view",
    "UNKNOWN": "values.python",
    "Workspace": "workspace.facade",
    "evaluate": "workspace.reading",
}

if not TYPE_CHECKING:
    __all__ = sorted([*_HOMES, "events"])

    def __getattr__(name):
        if name == "events":
            return import_module("landform.events")
        if name == "__version__":
            return import_module("landform.version").VERSION
        if name not in _HOMES:
            raise AttributeError(f"module 'landform' has no attribute {name!r}")
        return getattr(import_module(f"landform.{_HOMES[name]}"), name)

    def __dir__():
        return __all__
