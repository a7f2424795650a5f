"""`apply`, and its two special cases, `destroy` and `refresh`."""

from __future__ import annotations

from typing import Final

from landform import Applied, ConfigError, Plan, Workspace
from landform.cli.command import STATE_WRITE_FLAGS, Command, Invocation
from landform.cli.commands.plan import (
    DEFERRAL_FLAG,
    MODE_FLAGS,
    POLICY_FLAG,
    RUN_FLAGS,
    PlanArguments,
    plan_options,
    planning,
    require_refresh,
    start_view,
)
from landform.cli.flags import Flag, UsageError
from landform.cli.views.progress import Progress

_APPROVE_FLAG: Final = Flag("auto-approve", "Do not ask for approval.")
_FORGET_FLAG: Final = Flag("suppress-forget-errors", "Exit with 0 if a destroy forgets what has destroy = false.")
_QUESTIONS: Final = {
    "normal": "Do you want to perform these actions",
    "destroy": "Do you really want to destroy all resources",
    "refresh-only": "Would you like to update the state to reflect these detected changes",
    "invoke": "Would you like to invoke the specified actions",
}


def _apply(invocation: Invocation, *, destroy: bool = False) -> int:
    """`destroy` is for the command of that name: `apply -destroy` reports as an apply does."""
    view, workspace = start_view(invocation), invocation.workspace()
    options = plan_options(invocation, destroy=destroy)
    if invocation.arguments:
        plan = workspace.load_plan(invocation.path(invocation.arguments[0]))
        _refuse_other_options(options, plan)
        view.plan(plan, saved=True)
        with workspace.locked(plan):
            total = _carry_out(invocation, view, workspace, plan)
            _conclude(view, workspace, plan, total, destroy=destroy)
        return check_nothing_is_left(invocation, left_behind(plan) if total.forgotten else [])
    approved = invocation.flags.on("auto-approve")
    if invocation.flags.on("json") and not approved:
        raise UsageError("Plan file or auto-approve required", "With -json, nobody can be asked to approve the plan.")
    with workspace.locked():
        with planning(invocation, view, workspace):
            plan = workspace.plan(**options)
        total, number, left = Applied(), 1, list[str]()
        while True:
            view.plan(plan)
            if plan.has_changes:
                view.flush()
                if not approved and not _approves(invocation, plan):
                    earlier = " The earlier rounds stay applied." if number > 1 else ""
                    invocation.terminal.print(f"{'Destroy' if options['destroy'] else 'Apply'} cancelled.{earlier}")
                    return 1
            total += _carry_out(invocation, view, workspace, plan)
            left += left_behind(plan) if total.forgotten else []
            following = None
            if plan.deferrals:
                flags = _replace_flags(plan)
                view.aside(f"End of round {number}.{flags and f' If the next is not applied, plan again with{flags}'}")
                with planning(invocation, view, workspace):
                    following = workspace.next_round(plan)
            if following is None:
                _conclude(view, workspace, plan, total, destroy=destroy)
                return check_nothing_is_left(invocation, left)
            plan, number = following, number + 1


def _refuse_other_options(given: PlanArguments, plan: Plan) -> None:
    """A saved plan is applied whole, so a -target or the like that differs from its own is an error."""
    saved = plan.options
    mode = "destroy" if given["destroy"] else "refresh-only" if given["refresh_only"] else saved.mode
    lists = [(given["targets"], saved.targets), (given["excludes"], saved.excludes), (given["replace"], saved.replace)]
    other_action = given["invoke"] not in (None, saved.invoke)
    if mode != saved.mode or other_action or any(ours and set(ours) != set(theirs) for ours, theirs in lists):
        detail = (
            "A saved plan is applied as it is. Give options such as -destroy, -target, -replace and -invoke to plan."
        )
        raise UsageError("Cannot change the options of a saved plan", detail)


def _approves(invocation: Invocation, plan: Plan) -> bool:
    """As in the peers, -input=false does not silence this question."""
    where = "" if plan.workspace == "default" else f' in workspace "{plan.workspace}"'
    invocation.terminal.print()
    question = f"{_QUESTIONS[plan.options.mode]}{where}?"
    return invocation.terminal.confirm(question, "Only 'yes' will be accepted to approve.")


def _carry_out(invocation: Invocation, view: Progress, workspace: Workspace, plan: Plan) -> Applied:
    with invocation.interruptible(workspace):
        counts = workspace.apply(plan)
    view.flush()
    return counts


def _conclude(view: Progress, workspace: Workspace, last: Plan, counts: Applied, *, destroy: bool) -> None:
    view.applied(counts, destroy=destroy)
    if not destroy:
        view.outputs(workspace.state())
    if last.deferrals:
        flags = _replace_flags(last)
        view.aside(f"More remains: {len(last.deferrals)} deferred. Plan again with -allow-deferral{flags}")


def _replace_flags(plan: Plan) -> str:
    """The state does not record the replacements that a round hands on."""
    from shlex import quote

    return "".join(f" -replace={quote(address)}" for each in plan.deferrals for address in each.replacements)


def left_behind(plan: Plan) -> list[str]:
    changes = plan.changes if plan.options.mode == "destroy" else ()
    return [each.address for each in changes if (each.reason or "").startswith("forgot_because_")]


def check_nothing_is_left(invocation: Invocation, left: list[str]) -> int:
    """A script may take a successful destroy to mean that nothing costs money any more."""
    if left and not invocation.flags.on("suppress-forget-errors"):
        detail = "These have lifecycle.destroy = false. They are out of the state, and still exist:\n"
        detail += "".join(f"  {address}\n" for address in left) + "To accept that, use -suppress-forget-errors."
        raise ConfigError("Destroy was successful but left behind forgotten instances", detail)
    return 0


def _refresh(invocation: Invocation) -> int:
    view, workspace = start_view(invocation), invocation.workspace()
    require_refresh(invocation)
    options = plan_options(invocation)
    with workspace.locked():
        with invocation.interruptible(workspace):
            workspace.refresh(targets=options["targets"], excludes=options["excludes"])
        view.flush()
        view.outputs(workspace.state())
    return 0


COMMAND: Final = Command(
    summary="Create, update and destroy objects to match the configuration",
    description="It makes a plan and asks for approval. Given a saved plan, it carries that out without asking.",
    usage="[PLAN]",
    examples=("landform apply", "landform apply tfplan", "landform apply -replace='aws_instance.web[0]'"),
    run=_apply,
    flags=(_APPROVE_FLAG, _FORGET_FLAG, *MODE_FLAGS, *RUN_FLAGS, DEFERRAL_FLAG, POLICY_FLAG, *STATE_WRITE_FLAGS),
    max_arguments=1,
)
DESTROY: Final = Command(
    summary="Destroy every object in the state",
    description='The same as "landform apply -destroy".',
    examples=("landform destroy", "landform destroy -target=module.scratch"),
    run=lambda invocation: _apply(invocation, destroy=True),
    flags=(_APPROVE_FLAG, _FORGET_FLAG, *RUN_FLAGS, DEFERRAL_FLAG, POLICY_FLAG, *STATE_WRITE_FLAGS),
)
REFRESH: Final = Command(
    summary="Update the state to match the real objects",
    description='It does not ask first. To review what it finds, use "landform apply -refresh-only".',
    examples=("landform refresh -var-file=prod.tfvars",),
    run=_refresh,
    flags=(*RUN_FLAGS, *STATE_WRITE_FLAGS),
)
