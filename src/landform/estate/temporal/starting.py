"""Makes a workflow's input of a job, or says why workers could not run it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Final

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Diagnostic, warning
from landform.estate.graph import Stack
from landform.estate.jobs import Job
from landform.estate.opening import check_state, open_stack
from landform.estate.site import Site
from landform.estate.temporal.commits import check_clean, check_in_commit, committed
from landform.estate.temporal.connection import Payloads
from landform.estate.temporal.course import graph_digest, outline_of
from landform.estate.temporal.messages import Options, Outline, Request, Run
from landform.estate.temporal.reports import check_backends, shelf_of
from landform.estate.temporal.variables import send_variables
from landform.storage.backends.base import DEFAULT_WORKSPACE
from landform.storage.saved_backend import read_saved_backend

# docs/temporal.md sets these beside Temporal's own limits.
MAX_STACKS: Final = 10_000
MAX_JOBS: Final = 500
MAX_GRAPH_BYTES: Final = 1_000_000
EVENTS_PER_HISTORY: Final = 7_000
SILENCE_SECONDS: Final = 30
_DEFAULT_JOBS: Final = 100
_OTHER_STATE: Final = "Workers would use another state"
_LOADED: Final = (".tf", ".tf.json", ".tf.py", ".tofu", ".tofu.json", ".auto.tfvars", ".auto.tfvars.json")


def new_run(job: Job, jobs: int | None) -> Run:
    site, stacks = job.site, [job.graph.by_name[name] for name in job.names]
    outline = outline_of(job.graph, job.names)
    check_size(outline, jobs or _DEFAULT_JOBS)
    check_backends(stacks)
    check_backends([stack for stack in _neighbours(job) if stack.backend == "local"])
    commit, folder = committed(site.root, site.env)
    check_clean(site.root, site.env)
    check_in_commit(site.root, site.env, _files_read(job))
    _check_same_states(job)
    request = Request(
        run=os.urandom(6).hex(),
        commit=commit,
        graph=graph_digest(job.graph),
        folder=folder,
        destroy=job.task.destroy,
        refresh=job.task.refresh,
        options=_options(job, stacks[0]),
        silence=SILENCE_SECONDS,
    )
    return Run(request=request, outline=outline, jobs=jobs or _DEFAULT_JOBS, events_per_history=EVENTS_PER_HISTORY)


def with_first_shelf(job: Job, run: Run) -> Run:
    """Leaves the variables there. A client that cannot use the backend learns it now, and not after the whole plan."""
    first = job.graph.by_name[job.names[0]]
    with shelf_of(job.site, first, run.request.run) as shelf:
        shelf.clear()
    return replace(run, request=replace(run.request, variables=send_variables(job.site, first, run.request.run)))


def check_size(outline: Outline, jobs: int) -> None:
    if jobs > MAX_JOBS:
        raise ConfigError("Too many jobs", f"A run on Temporal has at most {MAX_JOBS} stacks under way.")
    if len(outline.selected) > MAX_STACKS:
        detail = f"A run on Temporal has at most {MAX_STACKS:,}, and this one {len(outline.selected):,}. Select fewer."
        raise ConfigError("Too many stacks", detail)
    if (size := Payloads().to_payloads([outline])[0].ByteSize()) > MAX_GRAPH_BYTES:
        detail = f"Its names and edges take {size:,} bytes, and a run on Temporal has room for {MAX_GRAPH_BYTES:,}."
        raise ConfigError("The estate's graph is too large", detail)


def unsent_variables(job: Job) -> Iterator[Diagnostic]:
    """A worker that lacks one would quietly plan with its default."""
    declared = {name for each in job.names for name in job.graph.by_name[each].variables} - job.site.given_names()
    if names := sorted(f"TF_VAR_{name}" for name in declared if f"TF_VAR_{name}" in job.site.env):
        detail = f"They use their own, and not your {', '.join(names)}. To send a value, give it with -var."
        yield warning("Workers do not get your environment", detail)


def _options(job: Job, stack: Stack) -> Options:
    """The environment may forbid local providers too, and workers do not get that."""
    settings = open_stack(job.site, stack, **job.task.workspace_options)._session.settings
    policies = from_root(job.site, job.task.workspace_options.get("policies", ()))
    return replace(Options(**job.task.workspace_options), local_providers=settings.local_providers, policies=policies)


def from_root(site: Site, paths: Iterable[str]) -> tuple[str, ...]:
    """As they are in any checkout."""
    return tuple(os.path.relpath(os.path.realpath(each), site.root.resolve()) for each in paths)


def _neighbours(job: Job) -> list[Stack]:
    """Those whose states the run reads. To a worker, a local one looks empty, and so would not hold up a destroy."""
    graph = job.graph
    names = {each for name in job.names for each in graph.upstreams[name]}
    names.update(graph.with_dependents(job.names) if job.task.destroy else ())
    return [stack for stack in graph.stacks if stack.name in names]


def _check_same_states(job: Job) -> None:
    """Workers know nothing of this machine's `init -backend-config`, or of its selected workspace."""
    site = replace(job.site, needs_no_init=True)
    for stack in job.graph.stacks:
        if not stack.is_pinned and stack.workspace != DEFAULT_WORKSPACE:
            detail = f'"{stack.name}" is in the workspace "{stack.workspace}" here. Name it in landform.toml.'
            raise ConfigError(_OTHER_STATE, detail)
        if not stack.backend_config and read_saved_backend(site.context(stack.path)):
            try:
                check_state(site, stack, open_stack(site, stack))
            except ConfigError:
                detail = f'"{stack.name}" was initialised with -backend-config. Put those settings in landform.toml.'
                raise ConfigError(_OTHER_STATE, detail) from None


def _files_read(job: Job) -> Iterator[Path]:
    """Those that a .gitignore commonly hides."""
    yield from (job.site.root / "landform.toml", *job.site.var_files())
    for path in job.task.workspace_options.get("policies", ()):
        from landform.policy.sources import Sources

        yield from Sources(Path(path), path).texts
    for stack in map(job.graph.by_name.__getitem__, job.names):
        folder = job.site.root / stack.path
        yield from (folder / name for name in (*stack.var_files, "terraform.tfvars", "terraform.tfvars.json"))
        yield from (folder / name for name in os.listdir(folder) if name.endswith(_LOADED) and name[0] != ".")
