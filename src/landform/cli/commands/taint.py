"""`landform taint` and `landform untaint`."""

from __future__ import annotations

from functools import partial

from landform.cli.command import STATE_WRITE_FLAGS, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag

_FLAGS = (
    Flag("allow-missing", "Succeed even if the instance is not in the state."),
    *STATE_WRITE_FLAGS,
    *VARIABLE_FLAGS,
    Flag("ignore-remote-version"),
)


def _run(invocation: Invocation, *, tainted: bool) -> int:

    address, allow_missing = invocation.arguments[0], invocation.flags.on("allow-missing")
    workspace = invocation.workspace()
    if (workspace.taint if tainted else workspace.untaint)(address, allow_missing=allow_missing):
        outcome = "marked as tainted" if tainted else "successfully untainted"
        invocation.terminal.print(f"Resource instance {address} has been {outcome}.")
    return 0


COMMAND = Command(
    summary="Mark a resource instance to be replaced",
    run=partial(_run, tainted=True),
    usage="ADDRESS",
    examples=("landform taint 'aws_instance.web[0]'",),
    flags=_FLAGS,
    min_arguments=1,
    max_arguments=1,
)
UNTAINT = Command(
    summary="Take the tainted mark off a resource instance",
    run=partial(_run, tainted=False),
    usage="ADDRESS",
    examples=("landform untaint 'aws_instance.web[0]'",),
    flags=_FLAGS,
    min_arguments=1,
    max_arguments=1,
)
