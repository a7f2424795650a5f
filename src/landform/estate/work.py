"""The one function for one stack, which every runner calls."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from traceback import format_exception
from typing import Final

from landform.config.inputs import VarFile, explicit_names
from landform.diagnostics import Blame, ConfigError, Diagnostic, Error, ExternalError, Severity, StalePlanError
from landform.engine.file_reads import changed_files
from landform.engine.interrupt import Interrupt
from landform.estate.graph import Graph
from landform.estate.opening import from_root, keep_to_state, open_stack
from landform.estate.previews import (
    Handover,
    as_preview,
    decode_handover,
    encode_handover,
    exposed_secrets,
    handover_of,
)
from landform.estate.site import Site
from landform.estate.states import check_unread
from landform.estate.tasks import Previews, StackResult, Task
from landform.estate.upstreams import Upstreams
from landform.estate.within import changed_upstreams, excesses, is_idle
from landform.events import Event, Listener, OperationFinished, StackStatus, Warned
from landform.plans.counts import Applied, count_deferred, tally
from landform.plans.file import decode_plan, encode_plan
from landform.plans.model import Changeset
from landform.plans.policy import as_diagnostic
from landform.values.value import Value
from landform.workspace.facade import Workspace
from landform.workspace.results import changeset_of

_MOST_LINES: Final = 20
_AGAIN: Final = "Nothing in this stack was changed. Run again to review what it would do now."
_WAS_DEFERRED: Final = "Part of it could not be planned until the stacks upstream were applied."

_Outcome = tuple[StackStatus, Applied]


def run_task(
    site: Site, graph: Graph, name: str, task: Task, previews: Previews, emit: Listener, interrupt: Interrupt
) -> StackResult:
    """Blocks until the stack is done, and returns a failure as a result. Any number may run at once."""
    stack, finished = graph.by_name[name], Counter[str]()
    found: dict[str, Diagnostic] = {}  # by their text, since the plan and the apply both find a warning

    def listen(event: Event) -> None:
        if isinstance(event, Warned):
            event = Warned(*from_root([event.diagnostic], stack.path))
            found[str(event.diagnostic)] = event.diagnostic
        elif isinstance(event, OperationFinished) and not event.failed:
            finished[event.operation] += 1
        emit(event)

    try:
        status, counts = _StackRun(site, graph, name, task, previews, listen, interrupt).perform()
    except Exception as error:
        status, counts = "failed", Applied(finished["create"], finished["update"], finished["delete"])
        found |= {str(each): each for each in from_root(_as_error(error).diagnostics, stack.path)}
    return StackResult(name, status, counts, tuple(found.values()))


def _as_error(error: Exception) -> Error:
    """Even a bug fails one stack alone, since the others may be in the middle of an apply."""
    match error:
        case Error():
            return error
        case RecursionError():
            return ConfigError("Value nested too deeply", "Use fewer levels of lists, maps and objects.")
        case OSError():
            return ExternalError("Operating system error", str(error))
    detail = (
        f"This is a bug in landform; please report it.\n\n{''.join(format_exception(error, limit=-3, chain=False))}"
    )
    return Error([Diagnostic(Severity.ERROR, "Internal error", detail.rstrip(), blame=Blame.LANDFORM)])


def _given_names(site: Site) -> set[str]:
    """The variables that the caller has set, by name or in a file."""
    return site.given_names() | explicit_names(site.context("."), [VarFile(each) for each in site.var_files()])


class _StackRun:
    def __init__(
        self, site: Site, graph: Graph, name: str, task: Task, previews: Previews, emit: Listener, interrupt: Interrupt
    ) -> None:
        self._site, self._graph, self._name, self._stack = site, graph, name, graph.by_name[name]
        self._task, self._previews, self._emit, self._interrupt = task, previews, emit, interrupt
        self._upstreams = Upstreams(site, graph, self._stack, task, previews)

    def perform(self) -> _Outcome:
        match self._task.operation:
            case "init":
                with self._workspace({}) as workspace:
                    workspace.init(**self._task.init_options)
                return "done", Applied()
            case "validate":
                with self._workspace({}) as workspace:
                    workspace.validate()
                return "done", Applied()
            case _ if self._task.destroy and self._is_empty():
                # Its upstreams may be gone too, and then its configuration cannot be evaluated.
                return "unchanged", Applied()
            case "plan":
                return self._preview()
            case "apply":
                return self._apply()

    @contextmanager
    def _workspace(self, inputs: Mapping[str, Value]) -> Iterator[Workspace]:
        interrupt, options = self._interrupt, self._task.workspace_options
        workspace = open_stack(self._site, self._stack, inputs=inputs, on_event=self._emit, **options)
        workspace._session.neighbours, self._upstreams.context = self._upstreams, workspace._session.context
        with interrupt.watched_by(lambda: workspace.interrupt(force=interrupt.forced)):
            if interrupt.requested:
                raise interrupt.error()
            if self._task.is_ordered:
                keep_to_state(self._site, self._stack, workspace)
            yield workspace

    def _is_empty(self) -> bool:
        with self._workspace({}) as workspace, workspace._session.store() as store:
            return store.read().is_empty

    def _preview(self) -> _Outcome:
        task, previews, upstreams = self._task, self._previews, self._upstreams
        if task.destroy:
            check_unread(self._site, self._graph, self._name, lambda name: previews.get(name, "outputs") is not None)
        given = _given_names(self._site)
        inputs = upstreams.inputs(given)
        with self._workspace(inputs) as workspace:
            plan = workspace.plan(destroy=task.destroy, refresh=task.refresh, allow_deferral=upstreams.have_unknowns)
        for each in exposed_secrets(changeset_of(plan)):
            self._emit(Warned(each))
        preview = as_preview(changeset_of(plan), upstreams.secrets)
        if not (preview.has_changes or preview.defers):  # so no report shows its plan
            for finding in plan.findings:
                self._emit(Warned(as_diagnostic(finding)))
        if preview.defers:
            upstreams.refuse_missing()  # a provider needs one, and without it might look for its objects elsewhere
        unfiled = (name for name in preview.variables if name in given or f"TF_VAR_{name}" in self._site.env)
        handover = handover_of(
            preview, upstream_changes=upstreams.are_changing, given=set(unfiled) - inputs.keys(), read=upstreams.read
        )
        previews.put(self._name, "plan", encode_plan(preview))
        previews.put(self._name, "outputs", encode_handover(handover))
        counts = tally(preview.changes, invoked=len(preview.invocations), deferred=count_deferred(preview))
        return "planned" if preview.has_changes or preview.defers else "unchanged", counts

    def _apply(self) -> _Outcome:
        task, upstreams = self._task, self._upstreams
        plan, notes = (self._previews.get(self._name, part) for part in ("plan", "outputs"))
        if plan is None or notes is None:
            raise _beyond_review(["Its state was empty when the destroy was reviewed, and now it is not."])
        reviewed, handover = decode_plan(plan, f'The preview of "{self._name}"'), decode_handover(notes)
        if task.destroy:
            check_unread(self._site, self._graph, self._name, lambda _: False)
        # As with a saved plan, a variable need not be given again.
        given = _given_names(self._site)
        kept = {name: reviewed.variables[name] for name in handover.given if name not in given}
        upstreams.timestamp = reviewed.timestamp
        with self._workspace(kept | upstreams.inputs(given | kept.keys())) as workspace, workspace.locked():
            workspace._session.remembered_policy = reviewed.policy
            final = workspace.plan(destroy=task.destroy, refresh=task.refresh)
            self._check_within(workspace, reviewed, handover, changeset_of(final))
            shown = set(reviewed.policy.findings if reviewed.policy else ())
            for finding in final.findings:
                if finding.verdict == "warned" and finding not in shown:
                    self._emit(Warned(as_diagnostic(finding)))
            counts = workspace.apply(final)
        return "applied" if final.has_changes else "unchanged", counts

    def _check_within(self, workspace: Workspace, reviewed: Changeset, handover: Handover, final: Changeset) -> None:
        complaints = list(excesses(reviewed, final))
        if not is_idle(final):
            files = changed_files(reviewed.files, workspace._session.functions())
            complaints += [f"{what} changed since it was reviewed." for what in files]
            complaints += changed_upstreams(handover.read, self._upstreams.read)
        if complaints:
            raise _beyond_review(complaints, was_deferred=reviewed.defers)


def _beyond_review(complaints: list[str], *, was_deferred: bool = False) -> Error:
    lines = [f"  - {each}" for each in complaints[:_MOST_LINES]]
    lines += [f"  - And {len(complaints) - _MOST_LINES} more."] if len(complaints) > _MOST_LINES else []
    advice = f"{_WAS_DEFERRED} {_AGAIN}" if was_deferred else _AGAIN
    return StalePlanError("Final plan differs from the reviewed one", "\n".join([*lines, "", advice]))
