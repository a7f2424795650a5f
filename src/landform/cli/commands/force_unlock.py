"""`landform force-unlock`."""

from __future__ import annotations

from landform.cli.command import VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag

_CAUTION = (
    "If the run that holds the lock is still going, another may now change the state beside it.\n"
    "Only 'yes' will be accepted to confirm."
)


def _run(invocation: Invocation) -> int:

    workspace, terminal = invocation.workspace(), invocation.terminal
    if not invocation.flags.on("force") and not terminal.confirm("Do you really want to force-unlock?", _CAUTION):
        terminal.print("force-unlock cancelled.")
        return 1
    workspace.force_unlock(invocation.arguments[0])
    terminal.print("The state has been successfully unlocked!", "bold", "green")
    return 0


COMMAND = Command(
    summary="Release a lock that a dead run left on the state",
    run=_run,
    usage="LOCK_ID",
    description="The error about the lock shows its ID. Local and PostgreSQL locks end with their process.",
    examples=("landform force-unlock 6f1c0d52-3b7e-4a19-9c44-0e5d2a8b7f30",),
    flags=(Flag("force", "Do not ask for approval."), *VARIABLE_FLAGS),
    min_arguments=1,
    max_arguments=1,
)
