"""`Workspace`: the one way in, for programs and for the command line."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from landform.config.inputs import Assignment, VarFile, VarValue
from landform.context import Context
from landform.diagnostics import ConfigError, Diagnostic
from landform.events import Event
from landform.operations.python_values import overrides_of, values_of
from landform.operations.selection import checked_workspace_name
from landform.operations.session import Session, Settings
from landform.plans.counts import Applied
from landform.plans.model import PlanMode, PlanOptions
from landform.storage.options import StateOptions
from landform.values.python import to_python
from landform.workspace.results import Plan, changeset_of, config_of

if TYPE_CHECKING:
    from landform.state.view import State

StrPath = str | os.PathLike[str]


class Workspace:
    """A root module and its state. Each method blocks until it is done, and raises `landform.Error` on failure.

    Workspaces share nothing, so many may run at once; one workspace runs one operation at a time.
    """

    def __init__(
        self,
        path: StrPath = ".",
        *,
        variables: Mapping[str, object] | None = None,
        var_files: Iterable[StrPath] = (),
        providers: Mapping[str, object] | None = None,
        env: Mapping[str, str] | None = None,
        on_event: Callable[[Event], object] | None = None,
        parallelism: int = 10,
        lock_timeout: float = 0,
        name: str | None = None,
        data_dir: StrPath | None = None,
        backend_config: Mapping[str, object] | None = None,
        local_providers: bool = True,
    ) -> None:
        directory = Path(path).absolute()
        if not directory.is_dir():
            raise ConfigError("No such directory", f"{os.fspath(path)} is not a directory.")

        def emit(event: Event) -> None:
            if on_event:
                on_event(event)

        files = [var_files] if isinstance(var_files, str | os.PathLike) else var_files
        assignments: list[Assignment] = [VarFile(os.fspath(file)) for file in files]
        assignments += [VarValue(name, value) for name, value in values_of(variables or {}).items()]
        settings = Settings(
            assignments=assignments,
            python_providers=dict(providers or {}),
            local_providers=local_providers,
            backend_config=overrides_of(backend_config),
            state=StateOptions(lock_timeout=lock_timeout),
            parallelism=parallelism,
        )
        context = Context(
            directory,
            dict(os.environ if env is None else env),
            emit,
            directory,
            data_dir=None if data_dir is None else os.fspath(data_dir),
            workspace=None if name is None else checked_workspace_name(name),
        )
        self._session = Session(context, settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Each operation has already released its own plugins and lock."""

    def __repr__(self) -> str:
        return f"Workspace({str(self._session.context.directory)!r})"

    def init(self, *, upgrade: bool = False, backend_config: Mapping[str, str] | None = None) -> None:
        """Installs modules and providers, and prepares the backend."""
        from landform.operations.initialise import InitOptions, initialise

        initialise(self._session, InitOptions(upgrade=upgrade, backend_config=overrides_of(backend_config)))

    def validate(self) -> list[Diagnostic]:
        """Checks the configuration without variable values or state, and returns the warnings."""
        from landform.operations.lifecycle import validate

        return validate(self._session)

    def plan(
        self,
        *,
        destroy: bool = False,
        refresh_only: bool = False,
        refresh: bool = True,
        targets: Iterable[str] = (),
        excludes: Iterable[str] = (),
        replace: Iterable[str] = (),
    ) -> Plan:
        """Works out what an apply would do, and changes nothing."""
        from landform.operations.lifecycle import plan

        if destroy and refresh_only:
            raise ConfigError("Incompatible plan mode options", "A plan either destroys or only refreshes.")
        mode: PlanMode = "destroy" if destroy else "refresh-only" if refresh_only else "normal"
        options = PlanOptions(
            mode=mode,
            refresh=refresh,
            targets=_addresses(targets),
            excludes=_addresses(excludes),
            replace=_addresses(replace),
        )
        return Plan(*plan(self._session, options))

    def apply(self, plan: Plan | None = None) -> Applied:
        """Carries out the plan. Given none, it plans and applies under one lock."""
        from landform.operations.lifecycle import apply

        if plan is not None:
            return apply(self._session, changeset_of(plan), config_of(plan))
        with self.locked():
            return self.apply(self.plan())

    def destroy(self, *, targets: Iterable[str] = (), excludes: Iterable[str] = ()) -> Applied:
        with self.locked():
            return self.apply(self.plan(destroy=True, targets=targets, excludes=excludes))

    def outputs(self) -> dict[str, Any]:
        """The root outputs in the state as plain values, the sensitive ones too."""
        with self._session.store() as store:
            return {name: to_python(output.value) for name, output in store.read().outputs.items()}

    def state(self) -> State:
        from landform.state.view import State

        with self._session.store() as store:
            return State(store.read())

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Holds the state's lock across several operations, as from a plan through its review to its apply."""
        with self._session.store("apply"):
            yield

    def interrupt(self, *, force: bool = False) -> None:
        """Stops the running operation, from any thread. Calls in flight finish and are saved, unless forced."""
        self._session.interrupt.request(force=force)


def _addresses(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
