"""`Estate`: many stacks, planned and applied together. Each method imports what it needs when it is called."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Error, StalePlanError, did_you_mean
from landform.engine.interrupt import Interrupt
from landform.estate.discovery import discover
from landform.estate.graph import Edge, Graph
from landform.estate.jobs import Job
from landform.estate.listing import Stack, public_stack
from landform.estate.policies import check_loads, check_previews, policy_paths, refuse_denied
from landform.estate.results import EstatePlan, EstateResult
from landform.estate.selection import select
from landform.estate.site import Site
from landform.estate.tasks import STILL_READ, MemoryPreviews, StackResult, Task
from landform.events import Event, Warned
from landform.files import reporting
from landform.operations.listeners import listener_for
from landform.operations.python_values import values_of
from landform.operations.session import Settings
from landform.plans.model import Refresh, checked_refresh
from landform.workspace.base import StrPath, policies_of, several

if TYPE_CHECKING:
    from landform.estate.temporal.client import TemporalRuns
    from landform.state.view import State


class Estate:
    """The stacks below a folder. Each method blocks until it is done, and an estate runs one at a time.

    A stack that fails is a result. Only what concerns the whole estate raises `landform.Error`.
    """

    def __init__(
        self,
        path: StrPath = ".",
        *,
        stacks: Iterable[str] = (),
        changed_since: str | None = None,
        jobs: int | None = None,
        variables: Mapping[str, object] | None = None,
        var_flags: Iterable[str] = (),
        env: Mapping[str, str] | None = None,
        on_event: Callable[[Event], object] | None = None,
        parallelism: int = 10,
        parallelism_for: Mapping[str, int] | None = None,
        lock: bool = True,
        lock_timeout: float = 0,
        local_providers: bool = True,
        deprecations: Literal["all", "local", "none"] = "all",
        temporal: str | None = None,
        policies: StrPath | Iterable[StrPath] = (),
    ) -> None:
        if not Path(path).is_dir():
            raise ConfigError("No such directory", f"{os.fspath(path)} is not a directory.")
        if jobs is not None and (not isinstance(jobs, int) or jobs < 1):
            raise ConfigError("Invalid number of jobs", f"Use 1 or more; got {jobs!r}.")
        limits = dict(parallelism_for or {})
        Settings(parallelism=parallelism, parallelism_for=limits, deprecations=deprecations).check()
        environment = dict(os.environ if env is None else env)
        self._site = Site(
            Path(path).absolute(),
            environment,
            several(var_flags),
            values_of(variables or {}),
            local_providers=local_providers,
        )
        self._patterns, self._changed_since, self._jobs = several(stacks), changed_since, jobs or _cores()
        self._options = {
            "parallelism": parallelism,
            "parallelism_for": limits,
            "lock": lock,
            "lock_timeout": lock_timeout,
            "local_providers": local_providers,
            "deprecations": deprecations,
        }
        self._policies = policy_paths(self._site, policies_of(policies))
        if self._policies:
            self._options["policies"] = self._policies
        self._emit, self._interrupt = listener_for(on_event), Interrupt()
        self._found: tuple[Graph, tuple[str, ...]] | None = None
        self._was_interrupted = False
        self._checked: EstatePlan | None = None  # the last that was made with its own rules
        self._warned: set[str] = set()
        self._temporal: TemporalRuns | None = None
        if temporal is not None:
            from landform.estate.temporal.extra import needing_temporal

            with needing_temporal():
                from landform.estate.temporal import client
            self._temporal = client.TemporalRuns(temporal, self._site, jobs, self._emit, self._interrupt)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """Rejects the plans that still wait on Temporal. Each local operation has already ended its own workers."""
        if self._temporal:
            self._temporal.close()

    def __repr__(self) -> str:
        return f"Estate({str(self._site.root)!r})"

    @property
    def stacks(self) -> list[Stack]:
        """The selected stacks in order, as the last operation found them."""
        graph, names = self._found or self._survey()
        return [public_stack(graph.by_name[name]) for name in names]

    @property
    def edges(self) -> list[Edge]:
        """What the selected stacks depend on."""
        graph, names = self._found or self._survey()
        selected = set(names)
        return [edge for edge in graph.edges if edge.downstream in selected]

    def init(
        self,
        *,
        upgrade: bool = False,
        reconfigure: bool = False,
        backend: bool = True,
        get: bool = True,
        lockfile_readonly: bool = False,
        plugin_dirs: Iterable[str] = (),
    ) -> EstateResult:
        """Initialises each stack. `plugin_dirs` are from the estate's root."""
        options = {
            "upgrade": upgrade,
            "reconfigure": reconfigure,
            "backend": backend,
            "get": get,
            "lockfile_readonly": lockfile_readonly,
            "plugin_dirs": [str(self._site.root / each) for each in several(plugin_dirs)],
        }
        try:
            return EstateResult(self._run(self._job(Task(operation="init", init_options=options))))
        finally:
            self._found = None  # a module that is now installed may read another stack

    def validate(self) -> EstateResult:
        return EstateResult(self._run(self._job(Task(operation="validate"))))

    def plan(self, *, destroy: bool = False, refresh: Refresh = True) -> EstatePlan:
        """Plans each stack on its upstreams' planned outputs or, for a destroy, on their stored ones."""
        if self._policies:
            check_loads(self._site, self._policies)
        job = self._job(Task(operation="plan", destroy=destroy, refresh=checked_refresh(refresh)))
        self._checked = _plan_of(job, self._run(job))
        return self._checked

    def load_plan(self, path: StrPath) -> EstatePlan:
        """Reads a saved plan of this estate, with the keys of its stacks."""
        from landform.estate.plan_file import decode_estate_plan

        with reporting("Failed to read plan file", os.fspath(path)):
            data = Path(path).read_bytes()
        return EstatePlan(*decode_estate_plan(data, os.fspath(path), self._site, self._survey()[0]))

    def apply(self, plan: EstatePlan | StrPath | None = None) -> EstateResult:
        """Applies each stack that stays within the plan, or the plan file. Given none, it plans first."""
        if plan is None:
            return self._apply_at_once(self.plan())
        if isinstance(plan, str | os.PathLike):
            plan = self.load_plan(plan)
        elif not isinstance(plan, EstatePlan):
            raise TypeError(f"apply takes an EstatePlan or the path of a plan file, not {type(plan).__name__}")
        planned = plan._job
        self._check_is_ours(planned)
        refuse_denied(plan.stacks)
        if self._policies and plan is not self._checked:
            check_previews(self._site, self._policies, planned)
        settled = {name: each for name, each in plan.stacks.items() if not each.succeeded}
        task = replace(planned.task, operation="apply")
        return EstateResult(self._run(replace(planned, site=self._site, task=task, settled=settled)))

    def destroy(self) -> EstateResult:
        return self._apply_at_once(self.plan(destroy=True))

    def attach(self, run: str, *, destroy: bool = False) -> EstateResult:
        """Follows a run on Temporal. Returns its `EstatePlan` if it still needs an approval, or else how it ended."""
        if self._temporal is None:
            raise ConfigError("No Temporal address", "Only a run on Temporal can be attached to.")
        with self._operating():
            job, results = self._temporal.attach(run, self._survey()[0], self._policies, destroy=destroy)
        return _plan_of(job, results) if job.task.operation == "plan" else EstateResult(results)

    def _apply_at_once(self, plan: EstatePlan) -> EstateResult:
        if self._was_interrupted:  # so the stacks that were planned in time must not start either
            self.interrupt()
        return self.apply(plan)

    def state(self, stack: str) -> State:
        """The state of one stack, whether or not it is selected."""
        from landform.estate.states import stored_state
        from landform.state.view import State

        known = (self._found or self._survey())[0].by_name
        if stack not in known:
            raise ConfigError("No such stack", f'There is no stack "{stack}".{did_you_mean(stack, known)}')
        return State(stored_state(self._site, known[stack]))

    def outputs(self) -> dict[str, dict[str, Any]]:
        """The stored outputs of each selected stack as plain values, the sensitive ones too."""
        return {name: self.state(name).outputs for name in self._survey()[1]}

    def interrupt(self, *, force: bool = False) -> None:
        """Stops the running operation or else the next, from any thread. It then returns what was done."""
        self._interrupt.request(force=force)

    def _survey(self) -> tuple[Graph, tuple[str, ...]]:
        survey = discover(self._site, self._interrupt)
        selection = select(self._site, survey, patterns=self._patterns, changed_since=self._changed_since)
        for each in (*survey.warnings, *selection.warnings):
            if str(each) not in self._warned:
                self._warned.add(str(each))
                self._emit(Warned(each))
        self._found = survey.graph, tuple(selection.names)
        return self._found

    def _job(self, task: Task) -> Job:
        return Job(self._site, *self._survey(), task, MemoryPreviews())

    def _check_is_ours(self, planned: Job) -> None:
        if planned.site.root.resolve() != self._site.root.resolve():
            raise StalePlanError(
                "Saved plan does not match the estate", "It was made for the estate in another folder."
            )
        is_narrowed = self._patterns or self._changed_since is not None
        if is_narrowed and {stack.name for stack in self.stacks} != set(planned.names):
            detail = "A plan is applied whole, and this one has other stacks than are selected."
            raise ConfigError("Can't select stacks when applying a plan", detail)

    def _run(self, job: Job) -> dict[str, StackResult]:
        from landform.estate.running import LocalRun

        job = replace(job, task=replace(job.task, workspace_options=self._options))
        with self._operating():
            if self._temporal and job.task.is_ordered:
                return self._temporal.run(job)
            return LocalRun(job, self._jobs, self._emit, self._interrupt).run()

    @contextmanager
    def _operating(self) -> Iterator[None]:
        try:
            yield
        finally:
            self._was_interrupted = self._interrupt.requested
            self._interrupt.clear()


def _plan_of(job: Job, results: Mapping[str, StackResult]) -> EstatePlan:
    if refusals := [d for each in results.values() for d in each.diagnostics if d.summary == STILL_READ]:
        raise Error(refusals)
    return EstatePlan(job, results)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
