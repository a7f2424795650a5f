"""`landform get`."""

from __future__ import annotations

from landform.cli.command import JSON_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag


def _run(invocation: Invocation) -> int:
    if invocation.flags.on("json"):
        from landform.cli.views.stream import MessageStream

        invocation.report = MessageStream(invocation.terminal, invocation.flags)
    flags = invocation.flags
    invocation.workspace().install_modules(upgrade=flags.on("update"), test_directory=flags.text("test-directory"))
    return 0


COMMAND = Command(
    summary="Install modules only",
    examples=("landform get -update",),
    run=_run,
    flags=(
        Flag("update", "Fetch every module again, at the newest version that is allowed."),
        *VARIABLE_FLAGS,
        JSON_FLAG,
        Flag("test-directory", 'Install the modules that the test files here name. The default is "tests".', "DIR"),
    ),
)
