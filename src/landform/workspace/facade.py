"""`Workspace`: the one way in, for programs and for the command line.

Each method imports what it needs when it is called, so that a command pays only for what it uses.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import TYPE_CHECKING, Self

from landform.addresses.parse import parse_action
from landform.diagnostics import ConfigError, Diagnostic
from landform.operations.python_values import overrides_of
from landform.plans.counts import Applied
from landform.plans.model import Changeset, PlanMode, PlanOptions, Refresh, checked_refresh
from landform.workspace.base import StrPath, path_text, plain_callback, several
from landform.workspace.results import Plan, changeset_of, config_of
from landform.workspace.state_methods import StateMethods
from landform.workspace.tool_methods import ToolMethods

if TYPE_CHECKING:
    from landform.config.model import Config
    from landform.tftest.results import Observer, Results
    from landform.workspace.profile import Profile


class Workspace(StateMethods, ToolMethods):
    """A root module and its state. Each method blocks until it is done, and raises `landform.Error` on failure.

    Many workspaces may run at once, also on one folder. One workspace runs one operation at a time.
    """

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Each operation has already released its own plugins and lock."""

    def __repr__(self) -> str:
        return f"Workspace({str(self._session.context.directory)!r})"

    def init(
        self,
        *,
        upgrade: bool = False,
        backend_config: Mapping[str, object] | None = None,
        backend_flags: Iterable[str] = (),
        backend: bool = True,
        reconfigure: bool = False,
        migrate_state: bool = False,
        confirm: Callable[[str], bool] | None = None,
        get: bool = True,
        from_module: str | None = None,
        plugin_dirs: Iterable[str] = (),
        lockfile_readonly: bool = False,
        test_directory: StrPath | None = None,
    ) -> bool:
        """Installs modules and providers, and prepares the backend. Returns whether there is any configuration.

        A state is copied to a new backend only if `confirm`, which is given the question, says so.
        """
        from landform.operations.initialise import InitOptions, initialise

        options = InitOptions(
            upgrade=upgrade,
            backend_config=overrides_of(backend_config),
            backend_flags=several(backend_flags),
            backend=backend,
            reconfigure=reconfigure,
            migrate_state=migrate_state,
            confirm=confirm and plain_callback("confirm", confirm),
            get=get,
            from_module=from_module,
            plugin_dirs=several(plugin_dirs),
            lockfile_readonly=lockfile_readonly,
            test_directory=path_text(test_directory),
        )
        return initialise(self._session, options)

    def validate(self, *, tests: bool = False, test_directory: StrPath | None = None) -> list[Diagnostic]:
        """Checks the configuration without variable values or state, and returns the warnings."""
        from landform.operations.suite_modules import check_tests
        from landform.operations.validation import validate

        warnings = validate(self._session)
        return warnings + check_tests(self._session, path_text(test_directory)) if tests else warnings

    def plan(
        self,
        *,
        destroy: bool = False,
        refresh_only: bool = False,
        refresh: Refresh = True,
        targets: Iterable[str] = (),
        excludes: Iterable[str] = (),
        replace: Iterable[str] = (),
        generate_config: bool = False,
        invoke: str | None = None,
        allow_deferral: bool = False,
    ) -> Plan:
        """Works out what an apply would do, and changes nothing. With `invoke`, that is to run only this action."""
        from landform.operations.lifecycle import plan

        if destroy and refresh_only:
            raise ConfigError("Incompatible plan mode options", "A plan either destroys or only refreshes.")
        mode: PlanMode = "destroy" if destroy else "refresh-only" if refresh_only else "normal"
        if invoke is not None:
            if destroy:
                raise ConfigError("Incompatible plan options", "A plan either destroys or invokes an action.")
            mode, invoke = "invoke", str(parse_action(invoke))
        options = PlanOptions(
            mode=mode,
            refresh=checked_refresh(refresh),
            targets=several(targets),
            excludes=several(excludes),
            replace=several(replace),
            generate_config=generate_config,
            invoke=invoke,
            allow_deferral=allow_deferral,
        )
        return self._as_plan(*plan(self._session, options))

    def next_round(self, applied: Plan) -> Plan | None:
        """Plans what an applied plan has deferred, from the same files and variables. None if there is no more to do.

        Raises if the new plan would bring the end no nearer.
        """
        changeset = changeset_of(applied)
        if not changeset.defers or changeset.options.mode not in ("normal", "destroy"):
            return None
        from landform.operations.lifecycle import plan_again
        from landform.plans.rules.deferral import steps_of
        from landform.workspace.rounds import check_progress, options_after

        plan = self._as_plan(*plan_again(self._session, options_after(changeset), changeset, config_of(applied)))
        plan._earlier = applied._earlier | steps_of(changeset)
        check_progress(changeset_of(plan), plan._earlier)
        return plan

    def _as_plan(self, changeset: Changeset, config: Config) -> Plan:
        encryption = self._session.encryption(config.module)
        return Plan(changeset, config, encrypt=encryption.plan.encrypt if encryption and encryption.plan else None)

    def load_plan(self, source: StrPath | bytes, name: str | None = None) -> Plan:
        """Reads a plan file or its content, with this workspace's keys if it is encrypted. `name` is for errors."""
        from landform.workspace.stored_files import load_plan

        changeset, encrypt = load_plan(self._session, source, name)
        return Plan(changeset, encrypt=encrypt)

    def apply(self, plan: Plan | StrPath | None = None, *, allow_deferral: bool = False) -> Applied:
        """Carries out the plan, or the plan file, and no more.

        Given none, it plans and applies under one lock: with `allow_deferral`, in rounds until nothing is deferred.
        """
        from landform.operations.lifecycle import apply

        if plan is None:
            with self._session.store("apply"):
                return self._apply_rounds(self.plan(allow_deferral=allow_deferral))
        if isinstance(plan, str | os.PathLike):
            plan = self.load_plan(plan)
        elif not isinstance(plan, Plan):
            raise TypeError(f"apply takes a Plan or the path of a plan file, not {type(plan).__name__}")
        return apply(self._session, changeset_of(plan), config_of(plan))

    def destroy(
        self, *, targets: Iterable[str] = (), excludes: Iterable[str] = (), allow_deferral: bool = False
    ) -> Applied:
        with self._session.store("apply"):
            return self._apply_rounds(
                self.plan(destroy=True, targets=targets, excludes=excludes, allow_deferral=allow_deferral)
            )

    def _apply_rounds(self, first: Plan, is_cancelled: Callable[[], object] = bool) -> Applied:
        plan: Plan | None = first
        total = Applied()
        while plan and not is_cancelled():
            total += self.apply(plan)
            plan = self.next_round(plan)
        return total

    def refresh(self, *, targets: Iterable[str] = (), excludes: Iterable[str] = ()) -> None:
        """Records in the state what has changed outside landform."""
        from landform.operations.lifecycle import plan

        with self._session.store("apply"):
            # As in the peers, this is the first half of a normal plan, so outputs take the values that it knows.
            options = PlanOptions(targets=several(targets), excludes=several(excludes))
            changeset, config = plan(self._session, options, checked=False)
            self.apply(Plan(changeset.refresh_alone(), config))

    def import_resource(self, address: str, id: str) -> None:
        """Puts an existing object into the state. Its resource block must exist."""
        from landform.operations.lifecycle import import_object

        import_object(self._session, address, id)

    def test(
        self, files: Iterable[str] = (), *, directory: StrPath | None = None, observer: Observer | None = None
    ) -> Results:
        """Runs the module's test files, or only these. A test that fails is a result, and raises nothing."""
        from landform.tftest.results import Observer
        from landform.tftest.runner import SuiteRunner

        try:
            return SuiteRunner(self._session, observer or Observer(), path_text(directory)).run(several(files))
        finally:
            self._session.interrupt.clear()

    @contextmanager
    def locked(self, plan: Plan | None = None) -> Iterator[None]:
        """Holds the state's lock across several operations, as from a plan through its review to its apply.

        Given a plan, it finds the backend in that plan's files, which may have been edited since.
        """
        from landform.operations.lifecycle import planned_root

        root = (None, None) if plan is None else planned_root(self._session, changeset_of(plan), config_of(plan))
        with self._session.hold_lock("apply", *root):
            yield

    def profile(self, path: StrPath | None = None) -> AbstractContextManager[Profile]:
        """Times the operations within the block. At its end, even after a failure, it writes their trace to `path`."""
        from pathlib import Path

        from landform.workspace.profile import profiling

        return profiling(self._session, None if path is None else Path(path).absolute())

    def interrupt(self, *, force: bool = False) -> None:
        """Stops the running operation, from any thread. Calls in flight finish and are saved, unless forced."""
        self._session.interrupt.request(force=force)
