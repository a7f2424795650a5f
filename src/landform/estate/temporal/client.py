"""The runner that hands an estate's plans and applies to Temporal."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import closing, suppress
from typing import Final, TypeVar

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Error, StalePlanError, warning
from landform.engine.interrupt import Interrupt
from landform.estate.graph import Graph
from landform.estate.jobs import Job
from landform.estate.site import Site
from landform.estate.tasks import MemoryPreviews, Previews, StackResult, Task
from landform.estate.temporal.collecting import results_of, trouble_of, unplanned
from landform.estate.temporal.commits import committed
from landform.estate.temporal.connection import connect, reporting_calls, task_queue
from landform.estate.temporal.following import Follower, wait_for_worker, workflow_id
from landform.estate.temporal.messages import Run
from landform.estate.temporal.starting import from_root, new_run, unsent_variables, with_first_shelf
from landform.estate.temporal.variables import withdraw_variables
from landform.estate.temporal.workflow import EstateRun
from landform.estate.waiting import patiently
from landform.events import Listener, RunStarted, Warned

T = TypeVar("T")
Results = dict[str, StackResult]

_SWEEP_SECONDS: Final = 60  # after which the client goes, and the run cleans up without it


class TemporalRuns:
    """A plan starts a run, which then waits. An apply of that plan approves it, and `close` rejects the others."""

    def __init__(self, address: str, site: Site, jobs: int | None, emit: Listener, interrupt: Interrupt) -> None:
        self._address, self._site, self._jobs, self._emit, self._interrupt = address, site, jobs, emit, interrupt
        self._waiting: dict[Previews, Run] = {}

    def run(self, job: Job) -> Results:
        if not job.names:
            return {}
        return self._plan(job) if job.task.operation == "plan" else self._apply(job)

    def attach(self, name: str, graph: Graph, policies: list[str], *, destroy: bool) -> tuple[Job, Results]:
        """The job is a plan if the run still needs an approval, and otherwise the apply that followed."""
        run = self._following(name, Follower.state)
        names = [run.outline.names[place] for place in run.outline.selected]
        _check_is_here(run, self._site, destroy=destroy, is_known=all(each in graph.by_name for each in names))
        if added := sorted(set(from_root(self._site, policies)) - set(run.request.options.policies)):
            detail = f"Its workers do not run {', '.join(added)}. Start a new run with that policy."
            raise ConfigError("The run has other rules", detail)
        task = Task(operation="plan", destroy=destroy, refresh=run.request.refresh)
        job = Job(self._site, graph, names, task, MemoryPreviews())
        if run.is_approved:
            job = replace(job, task=replace(task, operation="apply"), settled=unplanned(job, run))
            return job, self._applied(job, run)
        if run.phase == "ended" and not run.refusal:
            raise _ended(run)
        run = self._planned(job, run)
        results = results_of(job, run, "plan")
        self._waiting[job.previews] = run  # only now, since a client that cannot read a plan must not reject it
        return job, results

    def close(self) -> None:
        while self._waiting:
            self._reject(self._waiting.popitem()[1])

    def _plan(self, job: Job) -> Results:
        run = new_run(job, self._jobs)
        for each in unsent_variables(job):
            self._emit(Warned(each))

        async def start() -> Run:
            client, queue = await connect(self._address, job.site.env), task_queue(job.site.env)
            await wait_for_worker(client, queue, self._emit, self._interrupt)
            ready = with_first_shelf(job, run)
            await client.start_workflow(EstateRun.run, ready, id=workflow_id(run.request.run), task_queue=queue)
            return ready

        started = self._blocking(start)
        self._emit(RunStarted(run.request.run))
        self._waiting[job.previews] = planned = self._planned(job, started)
        return results_of(job, planned, "plan")

    def _planned(self, job: Job, run: Run) -> Run:
        planned = self._following(run.request.run, lambda follower: follower.follow(run, "plan"))
        if planned.refusal:
            withdraw_variables(job.site, job.graph, run.request)
            raise Error(trouble_of(planned, planned.refusal, "plan"))
        return planned

    def _apply(self, job: Job) -> Results:
        if (run := self._waiting.pop(job.previews, None)) is None:
            detail = (
                "Workers apply only the previews of a run that waits for approval, and not a saved plan. "
                "Plan on Temporal again, or apply this one without Temporal."
            )
            raise ConfigError("The plan is not waiting on Temporal", detail)
        if run.is_interrupted or self._interrupt.requested:
            self._dismiss(run)
            return results_of(job, run, "apply")
        self._following(run.request.run, lambda follower: follower.approve(run))
        return self._applied(job, run)

    def _applied(self, job: Job, run: Run) -> Results:
        run = self._following(run.request.run, lambda follower: follower.follow(run, "apply"))
        if not run.is_approved and not run.is_interrupted:
            raise _ended(run)
        results = results_of(job, run, "apply")
        self._dismiss(run)
        return results

    def _reject(self, run: Run) -> None:
        """Another client may have approved it meanwhile, and must then still be able to read how it ends."""
        name = run.request.run
        with suppress(Error):  # the dismissal reports it
            if not self._following(name, lambda follower: follower.reject(_SWEEP_SECONDS)):
                detail = f"It was not rejected. To follow its apply, or to interrupt it, attach to {name}."
                self._emit(Warned(warning("Another client has approved the run", detail)))
                return
        self._dismiss(run)

    def _dismiss(self, run: Run) -> None:
        """The results are in hand, so a failure here is only a warning."""
        try:
            ended = self._following(run.request.run, lambda follower: follower.dismiss(_SWEEP_SECONDS))
        except Error as error:
            self._emit(Warned(warning(f"Run {run.request.run} may not have ended", str(error))))
            return
        if ended and ended.unswept:
            detail = f'{ended.unswept} stacks may have objects named "{run.request.run}-..." beside their states.'
            self._emit(Warned(warning("Previews are left", f"{detail} The workers' logs have the reason.")))

    def _following(self, run: str, step: Callable[[Follower], Awaitable[T]]) -> T:
        async def follow() -> T:
            client = await connect(self._address, self._site.env)
            with closing(Follower(client, run, self._emit, self._interrupt)) as follower:
                return await step(follower)

        return self._blocking(follow)

    def _blocking(self, work: Callable[[], Awaitable[T]]) -> T:
        async def reported() -> T:
            with reporting_calls():
                return await work()

        return patiently(lambda: asyncio.run(reported()), self._interrupt)


def _check_is_here(run: Run, site: Site, *, destroy: bool, is_known: bool) -> None:
    request = run.request
    if request.destroy != destroy:
        detail = f'Attach to {request.run} with "landform all {"destroy" if request.destroy else "apply"}".'
        raise ConfigError("The run is of another kind", detail)
    if committed(site.root, site.env) != (request.commit, request.folder) or not is_known:
        detail = f'Check out {request.commit}, and attach from its folder "{request.folder or "."}".'
        raise ConfigError("The run is of other files", detail)


def _ended(run: Run) -> Error:
    detail = f"{run.request.run} was rejected or interrupted, or nobody approved it in time. It applied nothing."
    return StalePlanError("The run has ended", detail)
