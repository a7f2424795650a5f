"""`all apply` and `all destroy`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

import landform
from landform.cli.command import Command, Invocation
from landform.cli.commands import apply as single
from landform.cli.commands.all.options import JOBS_FLAG, SELECTION_FLAGS, TEMPORAL_FLAGS, flags_for
from landform.cli.commands.all.plan import RUN_FLAG_NAMES, print_text
from landform.cli.commands.all.running import EstateRun
from landform.cli.flags import Flag, UsageError

if TYPE_CHECKING:
    from landform import EstatePlan, EstateResult


def _apply(invocation: Invocation, *, destroy: bool = False) -> int:
    flags = invocation.flags
    destroy = destroy or flags.on("destroy")
    if flags.on("json") and not (flags.on("auto-approve") or invocation.arguments):
        raise UsageError("Plan file or auto-approve required", "With -json, nobody can be asked to approve the plan.")
    if invocation.arguments and "attach" in flags:
        raise UsageError("Incompatible command-line options", "Give a saved plan or -attach, not both.")
    with EstateRun(invocation) as run:
        if invocation.arguments:
            plan = _saved(run, destroy=destroy)
        else:
            if not isinstance(found := run.plan(destroy=destroy), landform.EstatePlan):
                return _conclude_attached(run, found, destroy=destroy)
            plan = found
            if not run.prints_document:
                print_text(invocation, plan)
            run.show_diagnostics(plan)
            if plan.is_denied:
                return 1
            if plan.has_changes and not flags.on("auto-approve") and not _approves(invocation, plan):
                invocation.terminal.print(f"{'Destroy' if destroy else 'Apply'} cancelled.")
                return 1
        return carry_out(run, plan)


def _conclude_attached(run: EstateRun, result: EstateResult, *, destroy: bool) -> int:
    """The previews may be gone, so what a destroy has left behind is only counted."""
    status = run.conclude_apply(result, destroy=destroy)
    left = [f"{name}: {count} in all" for name, each in result.stacks.items() if (count := each.counts.forgotten)]
    return single.check_nothing_is_left(run.invocation, left if destroy else []) or status


def _saved(run: EstateRun, *, destroy: bool) -> EstatePlan:
    """A saved plan is applied whole, so an option that would narrow or reverse it is an error."""
    invocation = run.invocation
    plan = run.estate.load_plan(invocation.path(invocation.arguments[0]))
    if any(flag.name in invocation.flags for flag in SELECTION_FLAGS) or (destroy and not plan.destroy):
        detail = 'A saved plan is applied as it is. Give -stack, -changed-since and -destroy to "landform all plan".'
        raise UsageError("Cannot change the options of a saved plan", detail)
    return plan


def _approves(invocation: Invocation, plan: EstatePlan) -> bool:
    count = sum(each.status == "planned" for each in plan.stacks.values())
    action = "really want to destroy all resources" if plan.destroy else "want to perform these actions"
    question = f"Do you {action} in {count} stack{'s' * (count != 1)}?"
    caveat = "" if plan.succeeded else "The stacks that failed or were skipped stay as they are.\n"
    invocation.terminal.print()
    return invocation.terminal.confirm(question, f"{caveat}Only 'yes' will be accepted to approve.")


def carry_out(run: EstateRun, plan: EstatePlan) -> int:
    """Applies an approved plan, and prints how that ended."""
    result = run.perform(lambda: run.estate.apply(plan), len(plan.stacks))
    status = run.conclude_apply(result, destroy=plan.destroy)
    return single.check_nothing_is_left(run.invocation, _left_behind(plan, result)) or status


def _left_behind(plan: EstatePlan, result: EstateResult) -> list[str]:
    names = [name for name, each in result.stacks.items() if plan.destroy and each.counts.forgotten]
    previews = [(name, preview) for name in names if (preview := plan.preview(name))]
    return [f"{name}: {address}" for name, preview in previews for address in single.left_behind(preview)]


_KEPT: Final = f"auto-approve suppress-forget-errors destroy {RUN_FLAG_NAMES}"
_FLAGS: Final = (
    *SELECTION_FLAGS,
    JOBS_FLAG,
    *TEMPORAL_FLAGS,
    Flag("json", "Print how each stack ended, as one JSON document."),
)

COMMAND: Final = Command(
    summary="Plan all stacks, ask once, and apply them in order",
    description=(
        "A stack is applied only if its final plan stays within the reviewed one. A stack that fails stops only "
        "those that depend on it. Given a saved plan, it does not ask."
    ),
    usage="[PLAN]",
    examples=("landform all apply", "landform all apply estate.plan", "landform all apply -stack='prod/**' -jobs=8"),
    run=_apply,
    flags=flags_for(single.COMMAND, _KEPT, *_FLAGS),
    max_arguments=1,
)
DESTROY: Final = Command(
    summary="Destroy all stacks, in reverse order",
    description="It refuses to destroy a stack that another still reads.",
    examples=("landform all destroy -stack='preview/**'",),
    run=lambda invocation: _apply(invocation, destroy=True),
    flags=flags_for(single.DESTROY, _KEPT, *_FLAGS),
)
