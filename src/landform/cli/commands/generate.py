"""`landform generate`."""

from __future__ import annotations

from landform.cli.command import JSON_FLAG, JSON_INTO_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag
from landform.cli.view_choice import use_view
from landform.cli.views.report import Report


def _run(invocation: Invocation) -> int:
    use_view(invocation, Report)
    written = invocation.workspace().generate(check=invocation.flags.on("check"))
    invocation.report.notice("\n".join(f"Wrote {path}" for path in written) or "Nothing is out of date.")
    return 0


COMMAND = Command(
    summary="Write the bindings and the JSON of the Python files",
    description="Writes bindings/ for the installed providers and modules, and NAME.tf.json for each NAME.tf.py.",
    examples=("landform generate", "landform generate -check"),
    run=_run,
    flags=(
        Flag("check", "Write nothing, and fail if any JSON is missing or out of date."),
        *VARIABLE_FLAGS,
        JSON_FLAG,
        JSON_INTO_FLAG,
    ),
)
