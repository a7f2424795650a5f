"""Plans the end of an object: a delete, or only its removal from the state."""

from __future__ import annotations

from landform.engine.plan.context import PlanContext
from landform.engine.plan.orphans import Orphan
from landform.plans.model import Action


async def plan_orphan(context: PlanContext, orphan: Orphan) -> None:
    removed = orphan.block is None and context.removals.forgets(orphan.client.slot.address.config)
    if removed or (orphan.stored.extra or {}).get("skip_destroy"):
        _add(context, orphan, Action.FORGET)
    else:
        await plan_delete(context, orphan)


async def plan_delete(context: PlanContext, orphan: Orphan) -> None:
    _add(context, orphan, Action.DELETE, await orphan.client.plan_delete(orphan.current))


def _add(context: PlanContext, orphan: Orphan, action: Action, private: bytes = b"") -> None:
    client = orphan.client
    change = context.builder.change(
        client, action, orphan.current.value, client.absent, reason=orphan.reason, private=private
    )
    context.add_change(client, change, orphan.block, orphan.stored)
