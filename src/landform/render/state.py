"""A state, or one object of it, as `show` and `state show` print it."""

from __future__ import annotations

from functools import lru_cache

from landform.addresses import Resource
from landform.plans.echoes import Echoes
from landform.plans.json.state import stored_objects
from landform.plans.model import Schemas
from landform.plans.stored import stored_value
from landform.render.difference import compare, compare_blocks
from landform.render.layout import Layout
from landform.render.paint import Painter
from landform.state.model import Snapshot
from landform.values.marks import strip_marks
from landform.values.quoting import go_quote
from landform.values.value import SENSITIVE


@lru_cache(maxsize=64)
def block_header(resource: Resource) -> str:
    keyword = "resource" if resource.mode == "managed" else resource.mode
    return f"{keyword} {go_quote(resource.type)} {go_quote(resource.name)}"


def state_text(
    state: Snapshot, schemas: Schemas, paint: Painter, *, reveal: bool = False, part_of: Snapshot | None = None
) -> str:
    """`part_of` is the whole state, if this is only a part. Secrets from anywhere in it are hidden."""
    layout, echoes, parts = Layout(paint, signs=False, folds=False), Echoes(part_of or state), []
    for slot, stored, _, schema in stored_objects(state, schemas):
        value = stored_value(slot, stored, schema)
        value = strip_marks(value) if reveal else echoes.in_object(slot, stored, value)
        note = f" (deposed object {slot.deposed})" if slot.deposed else " (tainted)" if stored.tainted else ""
        body = layout.text(compare_blocks(None, value, schema.block))
        parts.append(f"# {slot.address}:{note}\n{block_header(slot.address.resource)} {body}")
    if state.outputs:
        values = {
            name: each.value if reveal else echoes.in_value(each.value).marked(SENSITIVE * each.sensitive)
            for name, each in state.outputs.items()
        }
        lines = [f"{name} = {layout.text(compare(None, values[name], values[name].type))}" for name in sorted(values)]
        parts.append("\n".join(["\nOutputs:\n", *lines]))
    return "\n\n".join(parts) or "The state file is empty. No resources are represented."
