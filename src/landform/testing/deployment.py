"""A copy of a module, to plan and apply in a test."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, Final, Self

from landform.config.inputs import Assignment, VarFile, VarValue
from landform.context import Context
from landform.diagnostics import Error, ExternalError
from landform.events import Event
from landform.operations.initialise import InitOptions, initialise
from landform.operations.listeners import listener_for
from landform.operations.python_values import values_of
from landform.operations.session import Session, Settings
from landform.plans.counts import Applied, tally
from landform.plans.model import Changeset, PlanOptions
from landform.policy import Rule
from landform.state.view import State
from landform.testing.copying import copy_module
from landform.testing.mocks import Mock, with_mocks
from landform.tftest.fakes import Fakes
from landform.tftest.sandbox import Outcome, Sandbox, Setup
from landform.workspace.base import Policies, StrPath, policies_of
from landform.workspace.results import Plan

# These would point the copy at the files of a real deployment.
_NOT_INHERITED: Final = ("TF_DATA_DIR", "TF_WORKSPACE")


class Deployment:
    """Copies the module at `path` into `directory` and initialises it. Leaving a `with` block destroys its objects.

    The state lives in memory: the module's backend is never opened. `root` is a directory above the module to copy
    instead, for one that calls its neighbours. `variables` may be changed between operations. `policies` hold
    for `plan` and `apply`, and not for the clean-up.
    """

    def __init__(
        self,
        path: StrPath,
        *,
        directory: StrPath,
        root: StrPath | None = None,
        variables: Mapping[str, object] | None = None,
        var_files: Iterable[StrPath] = (),
        mocks: Mapping[str, Mock] | None = None,
        providers: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        on_event: Callable[[Event], object] | None = None,
        policies: Policies = (),
    ) -> None:
        self.path = copy_module(Path(path), Path(path if root is None else root), Path(directory))
        self.variables = dict(variables or {})
        self._var_files = [VarFile(os.fspath(file)) for file in var_files]
        self._mocks, self._providers = dict(mocks or {}), dict(providers or {})
        self._policies = [each if isinstance(each, Rule) else Path(each).absolute() for each in policies_of(policies)]
        self._context = Context(self.path, isolated(env), listener_for(on_event), self.path)
        self._sandbox, self._applies = Sandbox(), 0
        initialise(self._session(), InitOptions(backend=False))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.destroy()

    def plan(self) -> Plan:
        session = self._session()
        setup = self._setup(session)
        return Plan(self._plan(session, setup), setup.config)

    def apply(self) -> Applied:
        session = self._session()
        setup = self._setup(session)
        changeset = self._plan(session, setup)
        self._applies += 1
        with self._sandbox.apply(session, setup, changeset) as outcome:
            return tally(self._checked(outcome).changes)

    def outputs(self) -> dict[str, Any]:
        return self.state().outputs

    def state(self) -> State:
        return State(self._sandbox.state.copy())

    def destroy(self) -> None:
        """Destroys with the last apply's configuration and variables. Objects that remain are named and saved."""
        sandbox = self._sandbox
        session = Session(self._context, Settings(python_providers=self._providers))
        try:
            errors = sandbox.destroy(session)
        finally:
            saved = f" Their state is in {self.path / sandbox.save(session)}." if sandbox.objects else ""
        if left := [*sandbox.objects, *sandbox.in_doubt]:
            detail = f"These may still exist: {', '.join(map(str, left))}.{saved}"
            errors += ExternalError("Objects left behind", detail).diagnostics
        if errors:
            raise Error(errors)

    def _session(self) -> Session:
        assignments: list[Assignment] = [*self._var_files]
        assignments += [VarValue(name, value) for name, value in values_of(self.variables).items()]
        return Session(
            self._context, Settings(assignments=assignments, python_providers=self._providers, policies=self._policies)
        )

    def _setup(self, session: Session) -> Setup:
        inputs = session.inputs()
        config, mocks = with_mocks(session.config(inputs), self._mocks)
        name = f"apply {self._applies + 1}"
        return Setup(name, config, session.variables(config.module, inputs), Fakes(mocks, seed=name))

    def _plan(self, session: Session, setup: Setup) -> Changeset:
        with self._sandbox.plan(session, setup, PlanOptions()) as outcome:
            return self._checked(outcome)

    def _checked(self, outcome: Outcome) -> Changeset:
        for each in outcome.diagnostics:
            if not each.is_error:
                self._context.warn(each)
        if outcome.errors or outcome.changeset is None:
            raise Error(outcome.errors)
        return outcome.changeset


def isolated(env: Mapping[str, str] | None) -> dict[str, str]:
    return {name: value for name, value in (os.environ if env is None else env).items() if name not in _NOT_INHERITED}
