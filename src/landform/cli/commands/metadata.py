"""`metadata functions`, which editors read."""

from __future__ import annotations

from typing import Final

from landform.cli.command import JSON_FLAG, Command, Invocation
from landform.cli.flags import UsageError
from landform.tools import function_signatures


def _functions(invocation: Invocation) -> int:
    if not invocation.flags.on("json"):
        raise UsageError("The -json option is required", "The signatures of functions are printed only as JSON.")

    invocation.terminal.json({"format_version": "1.0", "function_signatures": function_signatures()})
    return 0


COMMAND: Final = Command(
    summary="Describe the language to other programs",
    subcommands={
        "functions": Command(
            summary="Show the signatures of the built-in functions",
            examples=("landform metadata functions -json",),
            run=_functions,
            flags=(JSON_FLAG,),
        )
    },
)
