"""`plan`, and the options that it shares with `apply`."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Final, Literal, TypedDict

from landform import Error, Plan, Workspace
from landform.cli.command import (
    INPUT_FLAG,
    JSON_INTO_FLAG,
    LOCK_FLAGS,
    SHOW_SENSITIVE_FLAG,
    STATE_FLAG,
    VARIABLE_FLAGS,
    Command,
    Invocation,
)
from landform.cli.flags import Flag, UsageError
from landform.cli.view_choice import use_view
from landform.cli.views.progress import Progress

MODE_FLAGS: Final = (
    Flag("destroy", "Plan to destroy every object."),
    Flag("refresh-only", "Only record in the state what has changed outside landform."),
    Flag("replace", "Replace this instance; * is a wildcard. May be repeated.", "ADDRESS"),
    Flag("invoke", "Only run this action.", "ADDRESS"),
)
DEFERRAL_FLAG: Final = Flag("allow-deferral", "Leave what cannot be planned yet to a later round, and go on.")
POLICY_FLAG: Final = Flag(
    "policy", "Check the changes by the Python rules in this file or folder. May be repeated.", "PATH"
)
RUN_FLAGS: Final = (
    Flag("target", "Act only on this and what it needs; * is a wildcard. May be repeated.", "ADDRESS"),
    Flag("target-file", "Read targets from a file, one on each line.", "FILE"),
    Flag("exclude", "Leave out this and what needs it; * is a wildcard. May be repeated.", "ADDRESS"),
    Flag("exclude-file", "Read exclusions from a file, one on each line.", "FILE"),
    Flag(
        "refresh",
        "Trust the state instead of reading each object. -refresh=changed reads only those that would change.",
        default=True,
        word="changed",
    ),
    *VARIABLE_FLAGS,
    INPUT_FLAG,
    Flag("parallelism", "Run at most this many operations at once. The default is 10.", "N"),
    Flag(
        "parallelism-for",
        "Run at most N at once for these resource types; * is a wildcard. May be repeated.",
        "'TYPE=N'",
    ),
    Flag("profile", "Write a trace for Perfetto to this file, and print where the time went.", "FILE"),
    Flag("json", "Print one JSON message on each line."),
    JSON_INTO_FLAG,
    Flag("concise", "Print no line for each refreshed object."),
    SHOW_SENSITIVE_FLAG,
)


class PlanArguments(TypedDict):
    destroy: bool
    refresh_only: bool
    refresh: bool | Literal["changed"]
    targets: tuple[str, ...]
    excludes: tuple[str, ...]
    replace: tuple[str, ...]
    generate_config: bool
    invoke: str | None
    allow_deferral: bool


def start_view(invocation: Invocation) -> Progress:
    return use_view(invocation, Progress)


def plan_options(invocation: Invocation, *, destroy: bool = False) -> PlanArguments:
    flags = invocation.flags
    invocation.refuse_together("destroy", "refresh-only")
    if flags.on("refresh-only"):
        require_refresh(invocation)
    if len(flags.all("invoke")) > 1:
        raise UsageError("Invalid arguments", "-invoke takes one action at a time.")
    return PlanArguments(
        destroy=destroy or flags.on("destroy"),
        refresh_only=flags.on("refresh-only"),
        refresh=refresh_option(invocation),
        targets=_addresses(invocation, "target"),
        excludes=_addresses(invocation, "exclude"),
        replace=tuple(flags.all("replace")),
        generate_config="generate-config-out" in flags,
        invoke=flags.text("invoke"),
        allow_deferral=flags.on("allow-deferral"),
    )


def refresh_option(invocation: Invocation) -> bool | Literal["changed"]:
    return "changed" if invocation.flags.text("refresh") == "changed" else invocation.flags.on("refresh")


def require_refresh(invocation: Invocation) -> None:
    if (refresh := refresh_option(invocation)) is not True:
        detail = f"With -refresh={refresh or 'false'}, a refresh has nothing to do."
        raise UsageError("Incompatible refresh options", detail)


def _addresses(invocation: Invocation, flag: str) -> tuple[str, ...]:
    addresses = invocation.flags.all(flag)
    for name in invocation.flags.all(f"{flag}-file"):
        try:
            lines = [line.strip() for line in invocation.path(name).read_text("utf-8-sig").splitlines()]
        except UnicodeError:
            raise UsageError(f"Invalid -{flag}-file", f"{name} is not UTF-8 text.") from None
        listed = [line for line in lines if line and not line.startswith("#")]
        if not listed and flag == "target":
            # No targets would mean every object.
            raise UsageError("Invalid -target-file", f"{name} lists no address.")
        addresses += listed
    return tuple(addresses)


@contextmanager
def planning(invocation: Invocation, view: Progress, workspace: Workspace) -> Iterator[None]:
    """Lets a plan be interrupted, and shows what it had found if it fails."""
    try:
        with invocation.interruptible(workspace):
            yield
    except Error as error:
        if partial := Plan.from_error(error):
            view.plan(partial)
        raise


def _run(invocation: Invocation) -> int:
    view, flags = start_view(invocation), invocation.flags
    options = plan_options(invocation)
    generated, saved = flags.text("generate-config-out"), flags.text("out")
    if generated is not None and invocation.path(generated).exists():
        raise UsageError("Target generated file already exists", f"Remove {generated}, or choose another name.")
    workspace = invocation.workspace()
    with planning(invocation, view, workspace):
        plan = workspace.plan(**options)
    if saved:
        plan.save(invocation.path(saved))
    view.plan(plan)
    if generated:
        _write_generated(invocation, generated, plan.generated_config)
    view.flush()
    if saved and plan.has_changes and not flags.on("json") and not invocation.env.get("TF_IN_AUTOMATION"):
        from shlex import quote

        hint = f"To perform exactly these actions, run:\n    landform apply {quote(saved)}"
        invocation.terminal.print(f"\n{'─' * 77}\n\nSaved the plan to: {saved}\n\n{hint}")
    return 2 if (plan.has_changes or plan.deferrals) and flags.on("detailed-exitcode") else 0


def _write_generated(invocation: Invocation, name: str, blocks: str) -> None:
    if blocks:
        header = "# Generated by landform. Review these blocks, then move them into your configuration."
        with invocation.path(name).open("x", encoding="utf-8") as file:
            file.write(f"{header}\n\n{blocks}\n")
        invocation.report.notice(
            f"\nWrote the configuration of the imported objects to {name}. Review it before you apply."
        )


COMMAND: Final = Command(
    summary="Show the changes that the configuration calls for",
    description="It changes nothing. Save the plan with -out to apply exactly what you reviewed.",
    examples=("landform plan -out=tfplan", "landform plan -var-file=prod.tfvars -target='module.web_*'"),
    run=_run,
    flags=(
        *MODE_FLAGS,
        *RUN_FLAGS,
        DEFERRAL_FLAG,
        POLICY_FLAG,
        Flag("out", "Save the plan. Unless it is encrypted, it holds secrets in clear.", "FILE"),
        Flag("detailed-exitcode", "Exit with 2 if there are changes, 0 if there are none."),
        Flag("generate-config-out", "Write resource blocks for import blocks that have none to this new file.", "FILE"),
        STATE_FLAG,
        *LOCK_FLAGS,
    ),
)
