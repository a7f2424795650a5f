"""`all plan`, and `all show` for the plan that it saves."""

from __future__ import annotations

from itertools import combinations
from shlex import quote
from typing import TYPE_CHECKING, Final

import landform
from landform.cli.command import Command, Invocation
from landform.cli.commands import plan as single
from landform.cli.commands import show
from landform.cli.commands.all.options import JOBS_FLAG, SELECTION_FLAGS, TEMPORAL_FLAGS, flags_for
from landform.cli.commands.all.running import EstateRun
from landform.cli.flags import Flag

if TYPE_CHECKING:
    from landform import EstatePlan

RUN_FLAG_NAMES: Final = "refresh parallelism parallelism-for lock lock-timeout json-into show-sensitive policy"
_VIEW_FLAGS: Final = (
    Flag("json", "Print the report as one JSON document. It holds secrets in clear."),
    Flag("markdown", "Print the report as a comment for a pull request."),
    Flag("html", "Print the report as one self-contained page for reviewers."),
)


def print_text(invocation: Invocation, plan: EstatePlan) -> None:
    terminal = invocation.terminal
    terminal.print(plan.render(colour=terminal.paint.colour, show_sensitive=invocation.flags.on("show-sensitive")))


def _check_views(invocation: Invocation) -> None:
    for group in (("json", "html", "markdown"), ("html", "markdown", "show-sensitive")):
        for first, second in combinations(group, 2):
            invocation.refuse_together(first, second)


def _print_report(run: EstateRun, plan: EstatePlan) -> None:
    flags, terminal = run.invocation.flags, run.invocation.terminal
    if run.json:
        run.json.print(plan.render("json"))
    if flags.on("html"):
        terminal.out.write(plan.render("html"))
    elif flags.on("markdown"):
        terminal.print(plan.render("markdown"))
    elif not flags.on("json"):
        print_text(run.invocation, plan)
    run.show_diagnostics(plan)


def _plan(invocation: Invocation) -> int:
    _check_views(invocation)
    flags, saved = invocation.flags, invocation.flags.text("out")
    with EstateRun(invocation) as run:
        if not isinstance(plan := run.plan(destroy=flags.on("destroy")), landform.EstatePlan):
            return run.conclude_apply(plan, destroy=flags.on("destroy"))
        _print_report(run, plan)
        if not plan.succeeded:
            if saved:
                run.view.notice(f"\nThe plan is incomplete, so {saved} was not written.")
            return 1
        if saved:
            plan.save(invocation.path(saved))
    if saved and plan.has_changes and not run.prints_document and not invocation.env.get("TF_IN_AUTOMATION"):
        hint = f"To apply what you have reviewed, run:\n    landform all apply {quote(saved)}"
        run.view.notice(f"\nSaved the plan to: {saved}\n\n{hint}")
    return 2 if plan.has_changes and flags.on("detailed-exitcode") else 0


def _show(invocation: Invocation) -> int:
    _check_views(invocation)
    with EstateRun(invocation) as run:
        _print_report(run, run.estate.load_plan(invocation.path(invocation.arguments[0])))
    return 0


COMMAND: Final = Command(
    summary="Show the changes in all stacks, in one report",
    description="Each stack is planned on the planned outputs of those that it reads. It changes nothing.",
    examples=("landform all plan -out=estate.plan", "landform all plan -changed-since=origin/main -markdown"),
    run=_plan,
    flags=flags_for(
        single.COMMAND,
        f"destroy out detailed-exitcode {RUN_FLAG_NAMES}",
        *SELECTION_FLAGS,
        JOBS_FLAG,
        *TEMPORAL_FLAGS,
        *_VIEW_FLAGS,
    ),
)
SHOW: Final = Command(
    summary="Show a saved plan of all stacks",
    description="Only JSON holds sensitive values in clear.",
    usage="FILE",
    examples=("landform all show -html estate.plan > plan.html",),
    run=_show,
    flags=flags_for(show.COMMAND, "json-into show-sensitive", *_VIEW_FLAGS),
    min_arguments=1,
    max_arguments=1,
)
