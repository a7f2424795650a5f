"""All that passes through Temporal, and so may stay in its history: names, statuses, counts and digests.

No field takes text from a configuration's values, a state, a provider or an error. That goes on a `Shelf`.
"""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

from landform.events import StackStatus
from landform.plans.counts import Applied
from landform.plans.model import Refresh

Phase = Literal["plan", "review", "apply", "report", "ended"]
Operation = Literal["plan", "apply"]
# Why there is no report on the shelf. The worker's log has the error itself.
Trouble = Literal["unpushed", "checkout", "discovery", "graph", "backend", "internal", "lost"]


class Options(Struct, frozen=True, omit_defaults=True):
    """The arguments of `Workspace` that a client may choose. Others could make a worker run foreign code."""

    parallelism: int = 10
    parallelism_for: dict[str, int] | None = None
    lock: bool = True
    lock_timeout: float = 0
    local_providers: bool = True
    deprecations: Literal["all", "local", "none"] = "all"
    policies: tuple[str, ...] = ()  # from the estate's root; a worker takes only those within its checkout


class Variables(Struct, frozen=True):
    """Where the client's variables are. The key opens nothing without them, and they are removed with the previews."""

    stack: str
    digest: str
    key: bytes


class Request(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a worker must know of a run to work on any of its stacks."""

    run: str
    commit: str
    graph: str  # the digest of the stacks and edges that the client found
    folder: str = ""  # the estate's root, within the repository
    destroy: bool = False
    refresh: Refresh = True
    options: Options = Options()
    variables: Variables | None = None
    silence: float  # the seconds after which a worker counts as dead


class Outline(Struct, frozen=True):
    """The estate's graph. A stack is its place in `names`."""

    names: list[str]
    edges: list[tuple[int, int]]  # upstream first
    selected: list[int]


class Outcome(Struct, frozen=True, omit_defaults=True):
    stack: int
    status: StackStatus
    counts: Applied = Applied()
    report: str | None = None  # its digest on the stack's shelf
    trouble: Trouble | None = None
    worker: str | None = None  # the one that had the trouble


class Run(Struct, kw_only=True):
    """The workflow's input, the state that it continues from, and its result."""

    request: Request
    outline: Outline
    jobs: int
    events_per_history: int
    phase: Phase = "plan"
    planned: list[Outcome] = []  # in the order in which they ended
    applied: list[Outcome] = []
    is_approved: bool = False
    is_interrupted: bool = False
    refusal: Outcome | None = None  # why no stack could begin
    unswept: int = 0  # the stacks that may still have something on their shelves

    def log_of(self, operation: Operation) -> list[Outcome]:
        return self.planned if operation == "plan" else self.applied


class Progress(Struct, frozen=True):
    phase: Phase
    running: list[int]
    outcomes: list[Outcome]  # of the operation that was asked about, without those that the client has


class Job(Struct, frozen=True, omit_defaults=True):
    request: Request
    stack: int = 0
    name: str = ""
    reports: dict[str, str | None] = {}  # of the plans that it is likely to need: its own, and its nearest stacks'
    turn: int = 0  # how many workers were given this apply, and died before they began it


class Sweep(Struct, frozen=True):
    request: Request
    names: list[str]
