"""`output`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

from landform.cli.command import JSON_FLAG, SHOW_SENSITIVE_FLAG, STATE_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag, UsageError
from landform.diagnostics import ConfigError, did_you_mean, warning
from landform.plans.json.state import output_json
from landform.render.state import outputs_text
from landform.render.values import primitive_text, value_text
from landform.state.model import StoredOutput
from landform.values.json_codec import to_plain
from landform.values.value import Value


def _run(invocation: Invocation) -> int:
    flags, terminal = invocation.flags, invocation.terminal
    invocation.refuse_together("json", "raw")
    if flags.on("raw") and not invocation.arguments:
        raise UsageError("Output name required", "With -raw, give the name of one output.")
    outputs = invocation.workspace().snapshot().outputs
    if not outputs and not flags.on("json"):
        invocation.context.warn(
            warning("No outputs found", 'The state has none. Declare one, then run "landform apply".')
        )
    elif not invocation.arguments:
        if flags.on("json"):
            terminal.json({name: output_json(output) for name, output in sorted(outputs.items())}, indent=2)
        else:
            terminal.print(outputs_text(outputs, reveal=flags.on("show-sensitive")))
    elif flags.on("json"):
        terminal.json(to_plain(_named(outputs, invocation.arguments[0])))
    elif flags.on("raw"):
        terminal.out.write(_raw(outputs, invocation.arguments[0]))
    else:
        terminal.print(value_text(_named(outputs, invocation.arguments[0])))
    return 0


def _named(outputs: Mapping[str, StoredOutput], name: str) -> Value:
    if name not in outputs:
        detail = f"The state gains an output at the first apply after it is declared.{did_you_mean(name, outputs)}"
        raise ConfigError(f'Output "{name}" not found', detail)
    return outputs[name].value


def _raw(outputs: Mapping[str, StoredOutput], name: str) -> str:
    value = _named(outputs, name)
    if value.is_null or not value.type.is_primitive:
        found = "null" if value.is_null else value.type.description
        detail = f'-raw prints a string, number or bool, but "{name}" is {found}. Use -json.'
        raise ConfigError("Unsupported value for raw output", detail)
    return primitive_text(value)


COMMAND: Final = Command(
    summary="Show the root module's outputs",
    description="A sensitive output is shown if it is asked for by name, or with -json.",
    usage="[NAME]",
    examples=("landform output", "landform output -raw address"),
    run=_run,
    flags=(
        JSON_FLAG,
        Flag("raw", "Print one string, number or bool, with no quotes and no newline."),
        SHOW_SENSITIVE_FLAG,
        STATE_FLAG,
        *VARIABLE_FLAGS,
    ),
    max_arguments=1,
)
