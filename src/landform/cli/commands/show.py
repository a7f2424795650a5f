"""`show`."""

from __future__ import annotations

from itertools import combinations
from typing import Final

from landform.cli.command import JSON_FLAG, SHOW_SENSITIVE_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag, UsageError
from landform.diagnostics import ExternalError
from landform.plans.file import decode_plan, is_plan
from landform.plans.model import Changeset
from landform.state.formats import decode_state
from landform.state.model import Snapshot
from landform.workspace.results import Plan


def _run(invocation: Invocation) -> int:
    flags = invocation.flags
    for group in (("json", "html", "markdown"), ("state", "plan", "config"), ("html", "markdown", "show-sensitive")):
        for first, second in combinations(group, 2):
            invocation.refuse_together(first, second)
    if invocation.arguments and any(map(flags.is_set, ("state", "plan", "config"))):
        raise UsageError("Too many command line arguments", "Give a file, or one of -state, -plan and -config.")
    if flags.on("config"):
        _show_config(invocation)
        return 0
    name = invocation.arguments[0] if invocation.arguments else flags.text("plan")
    if name is None:
        _show_state(invocation, invocation.workspace().snapshot())
        return 0
    try:
        data = invocation.path(name).read_bytes()
    except OSError as error:
        summary = "Failed to read the given file as a state or plan file"
        raise ExternalError(summary, f"{name}: {error.strerror}.") from error
    if "plan" in flags or is_plan(data):
        _show_plan(invocation, decode_plan(data, name))
    else:
        _show_state(invocation, decode_state(data, name))
    return 0


def _show_plan(invocation: Invocation, changeset: Changeset) -> None:
    flags, terminal = invocation.flags, invocation.terminal
    if flags.on("json"):
        from landform.plans.json.plan import plan_json

        terminal.json(plan_json(changeset, invocation.workspace().config(Plan(changeset))))
    elif flags.on("html"):
        from landform.render.html import plan_html

        terminal.out.write(plan_html(changeset))
    elif flags.on("markdown"):
        from landform.render.markdown import plan_markdown

        terminal.print(plan_markdown(changeset))
    else:
        from landform.render.plan import PlanText

        terminal.print(PlanText(changeset, terminal.paint, reveal=flags.on("show-sensitive")).text())


def _show_state(invocation: Invocation, state: Snapshot) -> None:
    from landform.plans.json.state import state_json
    from landform.render.state import state_text

    flags, terminal = invocation.flags, invocation.terminal
    if flags.on("html") or flags.on("markdown"):
        raise UsageError("A saved plan is required", '-html and -markdown show a file from "landform plan -out=FILE".')
    schemas = invocation.workspace().schemas_for(state) if state.resources else {}
    if flags.on("json"):
        terminal.json(state_json(state, schemas))
    else:
        terminal.print(state_text(state, schemas, terminal.paint, reveal=flags.on("show-sensitive")))


def _show_config(invocation: Invocation) -> None:
    from landform.plans.json.configuration import config_json

    if not invocation.flags.on("json"):
        raise UsageError("JSON output required for configuration", "Use -config together with -json.")
    invocation.terminal.json(config_json(invocation.workspace().config(), {}))


COMMAND: Final = Command(
    summary="Show the state, or a saved plan",
    description="Without a file it shows the current state. Only JSON holds sensitive values in clear.",
    usage="[FILE]",
    examples=("landform show", "landform show -json tfplan", "landform show -html tfplan > plan.html"),
    run=_run,
    flags=(
        JSON_FLAG,
        Flag("html", "Print a plan as one self-contained page for reviewers."),
        Flag("markdown", "Print a plan as a comment for a pull request."),
        Flag("plan", "Show this saved plan.", "FILE"),
        Flag("state", "Show the current state."),
        Flag("config", "Show the configuration. Needs -json."),
        SHOW_SENSITIVE_FLAG,
        *VARIABLE_FLAGS,
    ),
    max_arguments=1,
)
