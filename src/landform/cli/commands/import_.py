"""`import`."""

from __future__ import annotations

from typing import Final

from landform.cli.command import INPUT_FLAG, STATE_WRITE_FLAGS, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag
from landform.cli.views.progress import Progress


def _run(invocation: Invocation) -> int:
    address, identifier = invocation.arguments
    invocation.report = Progress(invocation.terminal, invocation.flags)
    workspace = invocation.workspace()
    with invocation.interruptible(workspace):
        workspace.import_resource(address, identifier)
    invocation.report.flush()
    invocation.terminal.print("\nImport successful!", "green")
    invocation.terminal.print(f"\n{address} is now in the state. Plan to see whether its configuration matches.")
    return 0


COMMAND: Final = Command(
    summary="Put an existing object into the state",
    description="The resource block must exist. The provider's documentation gives the form of the ID.",
    usage="ADDRESS ID",
    examples=("landform import aws_instance.web i-0abc123",),
    run=_run,
    flags=(*VARIABLE_FLAGS, INPUT_FLAG, Flag("parallelism", value="N"), *STATE_WRITE_FLAGS),
    min_arguments=2,
    max_arguments=2,
)
