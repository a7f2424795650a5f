"""Warns where a `lifecycle` block will not do what it seems to say. It only reads the finished plan."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Final

from landform.addresses import InstanceAddress
from landform.diagnostics import Diagnostic, Error, Range, warning
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.trigger_paths import misspelt_path
from landform.engine.plan.context import PlanContext
from landform.engine.plan.triggers import created_by, watched_object
from landform.plans.model import Action, ResourceChange

_MOST_NAMED: Final = 10


def surprises(context: PlanContext) -> list[Diagnostic]:
    return [*_overruled_orders(context), *_idle_triggers(context)]


def _overruled_orders(context: PlanContext) -> Iterator[Diagnostic]:
    reordered = {each.address.config for each in context.builder.changes if each.action is Action.CREATE_THEN_DELETE}
    for address, node in context.graph.resources.items():
        if node.block.deletes_first_at and address in reordered:
            detail = (
                f"{context.creates_first[node.id]} depends on {node} and sets create_before_destroy = true. That "
                f"spreads to all that it depends on, so the new {node} is created before the old one is destroyed. "
                "If the two cannot exist at once, remove that setting or the dependency."
            )
            yield warning("create_before_destroy = false is overruled", detail, at=node.block.deletes_first_at)


def _idle_triggers(context: PlanContext) -> list[Diagnostic]:
    misspelt: dict[Range, list[Diagnostic]] = {}
    staying: dict[Range, tuple[InstanceAddress, list[InstanceAddress]]] = {}
    for change, instance in _watchers(context):
        stays = change.action is not Action.CREATE and change.importing is None
        for trigger in instance.node.block.replace_triggered_by:
            # Once one trigger has fired, the plan does not evaluate the others. A warning must not make it fail.
            with suppress(Error):
                if stays and (created := created_by(trigger, instance, context.builder)):
                    staying.setdefault(trigger.range, (created, []))[1].append(change.address)
                if len(trigger.path) > 1 and not misspelt.get(trigger.range):
                    watched = watched_object(trigger, instance)
                    misspelt[trigger.range] = [*misspelt_path(trigger, watched, instance.scope.exposes)]
    return [each for found in misspelt.values() for each in found] + [
        _new_trigger(created, watchers, at) for at, (created, watchers) in staying.items()
    ]


def _watchers(context: PlanContext) -> Iterator[tuple[ResourceChange, Instance]]:
    """The declared instances that have triggers and are not replaced."""
    for change in context.builder.changes:
        address = change.address
        node = context.graph.resources.get(address.config)
        if node and node.block.replace_triggered_by and change.action in (Action.CREATE, Action.UPDATE, Action.NO_OP):
            module = context.evaluator.modules.find(address.module)
            if module and address.key in (expansion := module.resources[address.resource].expansion).keys:
                yield change, Instance(node, module, address, expansion.iterators)


def _new_trigger(created: InstanceAddress, watchers: Sequence[InstanceAddress], at: Range) -> Diagnostic:
    named = sorted(watchers, key=lambda address: address.order)[:_MOST_NAMED]
    flags = [f"  -replace={shlex.quote(str(address))}" for address in named]
    if len(watchers) > len(named):
        flags.append(f"  (and {len(watchers) - len(named)} more; [*] stands for any key)")
    detail = (
        f"{created} is to be created, and only an update or a replacement triggers. So what watches it here is not "
        "replaced, now or in a later plan. To replace that, plan again with:"
    )
    return warning("A new trigger replaces nothing", "\n".join([detail, "", *flags]), at=at)
