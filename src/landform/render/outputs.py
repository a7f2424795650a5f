"""The root outputs of a state, as `output` prints them."""

from __future__ import annotations

from typing import Literal

from msgspec import json

from landform.diagnostics import ConfigError, did_you_mean
from landform.plans.echoes import Echoes
from landform.plans.json.state import output_json
from landform.render.values import primitive_text, value_text
from landform.state.model import Snapshot
from landform.state.view import State, snapshot_of
from landform.values.json_codec import to_plain
from landform.values.value import Value


def outputs_text(
    state: State,
    name: str | None = None,
    *,
    format: Literal["text", "json", "raw"] = "text",
    show_sensitive: bool = False,
) -> str:
    """All the outputs, or one. A sensitive value is shown if it is asked for by name, and in JSON."""
    snapshot = snapshot_of(state)
    if format not in ("text", "json", "raw") or (format == "raw" and name is None):
        raise ConfigError("Unsupported format", 'Outputs are rendered as "text" or "json", and one also as "raw".')
    if name is not None:
        return _one(snapshot, name, format)
    outputs = sorted(snapshot.outputs.items())
    if format == "json":
        return json.format(json.encode({name: output_json(output) for name, output in outputs}), indent=2).decode()
    if show_sensitive:
        return "\n".join(f"{name} = {value_text(output.value)}" for name, output in outputs)
    echoes = Echoes(snapshot)
    return "\n".join(
        f"{name} = {'<sensitive>' if output.sensitive else value_text(echoes.in_value(output.value))}"
        for name, output in outputs
    )


def _one(snapshot: Snapshot, name: str, format: str) -> str:
    if name not in snapshot.outputs:
        hint = did_you_mean(name, snapshot.outputs)
        detail = f"The state gains an output at the first apply after it is declared.{hint}"
        raise ConfigError(f'Output "{name}" not found', detail)
    value = snapshot.outputs[name].value
    if format == "json":
        return json.encode(to_plain(value)).decode()
    return _raw(name, value) if format == "raw" else value_text(value)


def _raw(name: str, value: Value) -> str:
    if value.is_null or not value.type.is_primitive:
        found = "null" if value.is_null else value.type.description
        detail = f'-raw prints a string, number or bool, but "{name}" is {found}. Use -json.'
        raise ConfigError("Unsupported value for raw output", detail)
    return primitive_text(value)
