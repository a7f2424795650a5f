"""Plans the end of an object: a delete, or only its removal from the state."""

from __future__ import annotations

from landform.config.model import ResourceBlock
from landform.engine.plan.context import PlanContext
from landform.engine.plan.orphans import Orphan
from landform.engine.providers.client import ResourceClient
from landform.plans.model import Action, Reason
from landform.plans.rules.safeguards import check_destroy_allowed
from landform.provider import Reply


async def plan_orphan(context: PlanContext, orphan: Orphan) -> None:
    client, builder = orphan.client, context.builder
    removed = orphan.block is None and context.removals.forgets(client.slot.address.config)
    if removed or (orphan.stored.extra or {}).get("skip_destroy"):
        change = builder.change(client, Action.FORGET, orphan.current.value, client.absent, reason=orphan.reason)
        builder.add(client, change)
    else:
        await plan_delete(context, client, orphan.current, orphan.block, orphan.reason)


async def plan_delete(
    context: PlanContext, client: ResourceClient, current: Reply, block: ResourceBlock | None, reason: Reason | None
) -> None:
    private = await client.plan_delete(current)
    change = context.builder.change(client, Action.DELETE, current.value, client.absent, reason=reason, private=private)
    context.builder.add(client, change)
    check_destroy_allowed(block, change)
