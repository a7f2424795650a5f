"""What a worker does for each activity. These block, and know nothing of Temporal."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import Literal

from msgspec.structs import asdict, replace

from landform.diagnostics import Error, ExternalError, warning
from landform.engine.interrupt import Interrupt
from landform.estate.tasks import Part, StackResult, Task
from landform.estate.temporal.messages import Job, Operation, Options, Outcome, Sweep
from landform.estate.temporal.reports import ShelvedPreviews, backend_of, lost_apply_error, put_report, shelf_of
from landform.estate.temporal.trees import Tree, trouble
from landform.estate.work import run_task
from landform.events import Event, Listener, StackEvent, Warned


def run_stack(
    tree: Tree,
    job: Job,
    operation: Operation,
    report_of: Callable[[str], str | None],
    emit: Listener,
    interrupt: Interrupt,
) -> tuple[StackResult, dict[Part, bytes]]:
    """The result, and the parts of the preview if this was a plan."""
    request, name = job.request, job.name
    with trouble("discovery"):
        if name not in tree.graph.by_name:
            raise ExternalError("No such stack", f'The commit has no stack "{name}".')
    previews = ShelvedPreviews(tree.site, tree.graph, request.run, report_of)

    def relay(event: Event) -> None:
        emit(StackEvent(name, event))

    def run(step: Literal["init", "plan", "apply"]) -> StackResult:
        options = _workspace_options(request.options, step) | {"policies": tree.policies}
        task = Task(operation=step, destroy=request.destroy, refresh=request.refresh, workspace_options=options)
        return run_task(tree.site, tree.graph, name, task, previews, relay, interrupt)

    if name not in tree.initialised:
        if not (result := run("init")).succeeded:
            return result, {}
        tree.initialised.add(name)
    if operation == "apply" and not _takes_turn(tree, job):
        error = ExternalError("The apply is no longer this worker's", "It was given up for dead, or the run has ended.")
        return StackResult(name, "failed", diagnostics=error.diagnostics), {}
    result = run(operation)
    errored = tree.site.root / tree.graph.by_name[name].path / "errored.tfstate"
    if errored.exists() and not result.succeeded:
        tree.is_kept = True
        kept = warning("The unsaved state is on a worker", f"It is kept at {errored}, on {os.uname().nodename}.")
        result = replace(result, diagnostics=(*result.diagnostics, kept))
    return result, previews.parts


def _takes_turn(tree: Tree, job: Job) -> bool:
    """Temporal cannot tell whether a silent worker has begun an apply. Whoever takes the turn in the backend can."""
    with (
        trouble("backend"),
        shelf_of(tree.site, tree.graph.by_name[job.name], job.request.run, with_keys=False) as shelf,
    ):
        return shelf.claim(f"turn{job.turn}")


def _workspace_options(options: Options, step: str) -> dict[str, object]:
    # A preview is never applied, so it needs no lock, and a planner that dies leaves none for its successor to meet.
    return asdict(options) | {"lock": options.lock and step == "apply"}


def store(tree: Tree, job: Job, result: StackResult, parts: dict[Part, bytes]) -> Outcome:
    """Puts on the shelf all that Temporal may not have."""
    if not parts and not result.diagnostics:
        return Outcome(job.stack, result.status, result.counts)
    with trouble("backend"), shelf_of(tree.site, tree.graph.by_name[job.name], job.request.run) as shelf:
        return Outcome(job.stack, result.status, result.counts, put_report(shelf, result, parts))


def lost_apply(tree: Tree, job: Job) -> Outcome:
    """A skip means that the apply has not begun, and that the lost worker no longer can begin it."""
    if _takes_turn(tree, job):
        return Outcome(job.stack, "skipped")
    stack = tree.graph.by_name[job.name]
    with trouble("backend"), backend_of(tree.site, stack) as backend:
        holder = backend.holder()
    where = f'in the folder "{stack.path}"' + f' and the workspace "{stack.workspace}"' * (stack.workspace != "default")
    lock = (
        f'{holder}\n\nOnce you are sure that the worker has ended, run "landform force-unlock {holder.id}" {where}.'
        if holder
        else f"{stack.state} is not locked now."
    )
    return store(tree, job, StackResult(job.name, "failed", diagnostics=lost_apply_error(lock)), {})


def sweep(tree: Tree, batch: Sweep, emit: Listener) -> int:
    """Returns the number of stacks that could not be swept."""
    left = 0
    for name in batch.names:
        try:
            if stack := tree.graph.by_name.get(name):
                with shelf_of(tree.site, stack, batch.request.run, with_keys=False) as shelf:
                    shelf.clear()
        except Error as error:
            left += 1
            emit(StackEvent(name, Warned(warning("Failed to remove a preview", str(error)))))
    return left
