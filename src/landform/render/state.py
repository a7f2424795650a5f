"""A state, or one object of it, as `show` and `state show` print it."""

from __future__ import annotations

from collections.abc import Mapping

from landform.addresses import Resource
from landform.plans.json.state import stored_objects
from landform.plans.model import Schemas
from landform.plans.stored import stored_value
from landform.render.difference import compare, compare_blocks
from landform.render.layout import Layout
from landform.render.paint import Painter
from landform.render.values import quoted, value_text
from landform.schema import ResourceSchema
from landform.state.model import Slot, Snapshot, StoredObject, StoredOutput
from landform.values.marks import strip_marks
from landform.values.value import SENSITIVE


def block_header(resource: Resource) -> str:
    keyword = "resource" if resource.mode == "managed" else resource.mode
    return f"{keyword} {quoted(resource.type)} {quoted(resource.name)}"


def object_text(
    slot: Slot, stored: StoredObject, schema: ResourceSchema, paint: Painter, *, reveal: bool = False
) -> str:
    value = stored_value(slot, stored, schema)
    value = strip_marks(value) if reveal else value
    note = f" (deposed object {slot.deposed})" if slot.deposed else " (tainted)" if stored.tainted else ""
    body = Layout(paint, signs=False, folds=False).text(compare_blocks(None, value, schema.block))
    return f"# {slot.address}:{note}\n{block_header(slot.address.resource)} {body}"


def state_text(state: Snapshot, schemas: Schemas, paint: Painter, *, reveal: bool = False) -> str:
    parts = [
        object_text(slot, stored, schema, paint, reveal=reveal)
        for slot, stored, _, schema in stored_objects(state, schemas)
    ]
    if state.outputs:
        layout = Layout(paint, signs=False, folds=False)
        values = {
            name: each.value.marked(SENSITIVE * (each.sensitive and not reveal)) for name, each in state.outputs.items()
        }
        lines = [f"{name} = {layout.text(compare(None, values[name], values[name].type))}" for name in sorted(values)]
        parts.append("\n".join(["\nOutputs:\n", *lines]))
    return "\n\n".join(parts) or "The state file is empty. No resources are represented."


def outputs_text(outputs: Mapping[str, StoredOutput], *, reveal: bool = False) -> str:
    return "\n".join(
        f"{name} = {'<sensitive>' if output.sensitive and not reveal else value_text(output.value)}"
        for name, output in sorted(outputs.items())
    )
