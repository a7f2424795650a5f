"""Why an object is replaced: `replace_triggered_by`, and the changes behind an argument that forces it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import islice

from landform.addresses import ConfigResource, InstanceAddress, InstanceKey
from landform.config.model import Config, Trigger
from landform.diagnostics import ConfigError
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.plan.builder import PlanBuilder
from landform.engine.plan.relevance import behind
from landform.language.references import Reference
from landform.plans.model import Action, Cause, ResourceChange
from landform.plans.rules.actions import is_unchanged
from landform.plans.rules.ignore import takes_step
from landform.values.marks import strip_marks
from landform.values.paths import Path, get_path, path_text, step_key
from landform.values.types import DYNAMIC
from landform.values.value import NULL, Value

# A cause names a few changes, so that N replacements behind M changes do not cost N times M.
_MOST_SOURCES = 3


def is_triggered(instance: Instance, builder: PlanBuilder) -> bool:
    triggers = instance.node.block.replace_triggered_by
    return bool(triggers) and any(fires(trigger, instance, builder) for trigger in triggers)


def fires(trigger: Trigger, instance: Instance, builder: PlanBuilder) -> bool:
    module = instance.address.module
    if trigger.key is None and not trigger.path:
        return any(map(_alters, builder.pending(ConfigResource(module.path, trigger.resource), module)))
    address = InstanceAddress(module, trigger.resource, _key(trigger, instance))
    change = builder.pending_at(address)
    if change is None and address.key not in instance.module.resources[trigger.resource].expansion.keys:
        raise ConfigError("Invalid replace_triggered_by expression", f"There is no {address}.", at=trigger.range)
    if change is None or not _alters(change):
        return False
    if not trigger.path:
        return True
    path = trigger.path_in(instance.scope)
    before, after = (_watched(strip_marks(side), path) for side in (change.before, change.after))
    return before is not after if before is None or after is None else not is_unchanged(before, after)


def created_by(trigger: Trigger, instance: Instance, builder: PlanBuilder) -> InstanceAddress | None:
    """An instance that the trigger watches and the plan creates."""
    module = instance.address.module
    if trigger.key is None and not trigger.path:
        changes: Iterable[ResourceChange | None] = builder.pending(
            ConfigResource(module.path, trigger.resource), module
        )
    else:
        changes = [builder.pending_at(InstanceAddress(module, trigger.resource, _key(trigger, instance)))]
    return next((each.address for each in changes if each and each.action is Action.CREATE), None)


def watched_object(trigger: Trigger, instance: Instance) -> Value:
    """The planned object that a trigger with a path watches, or null if there is none."""
    instances, key = instance.module.resources[trigger.resource], _key(trigger, instance)
    return instances.get(key) if key in instances.expansion.keys else NULL


def _watched(value: Value, path: Path) -> Value | None:
    for step in path:
        child = get_path(value, (step,)) if value.type is DYNAMIC or takes_step(value, step) else None
        if child is None:
            return None
        value = child
    return value


def _alters(change: ResourceChange) -> bool:
    return change.action is Action.UPDATE or change.action.replaces


def _key(trigger: Trigger, instance: Instance) -> InstanceKey:
    if trigger.key is None:
        return None
    key = trigger.key.evaluate(instance.scope)
    if key.is_known and type(key.raw) in (int, str):
        return key.raw  # type: ignore[no-any-return]
    raise ConfigError(
        "Invalid replace_triggered_by expression", "The key must be a known index or string.", at=trigger.range
    )


def causes_of(instance: Instance, config: Value, paths: Iterable[Path], builder: PlanBuilder) -> tuple[Cause, ...]:
    causes = []
    for path in paths:
        references = instance.node.parts.body.argument_references.get(str(step_key(path[0])), ()) if path else ()
        sources = _Tracer(builder, instance.address.key).sources(references, instance.module)
        value = get_path(config, path)
        unknown = value is not None and not value.is_wholly_known
        causes.append(Cause(path_text(path).removeprefix("."), unknown, tuple(islice(sources, _MOST_SOURCES))))
    return tuple(causes)


class _Tracer:
    """Follows references through locals, variables and outputs, to the resources that will change."""

    def __init__(self, builder: PlanBuilder, key: InstanceKey) -> None:
        self._builder, self._key = builder, key

    def sources(self, references: Iterable[Reference], module: ModuleValues) -> Iterator[InstanceAddress]:
        queue = [(reference, module) for reference in references]
        seen = set()
        for reference, where in queue:
            if (mark := (str(reference), reference.rest, where.address)) in seen:
                continue
            seen.add(mark)
            if reference.resource:
                yield from self._changing(reference, where)
            else:
                caller = where.parent.config if where.parent else where.config
                inner = behind(where.config, caller, reference)
                queue += [(each, module) for each, config in inner for module in _instances_of(config, where)]

    def _changing(self, reference: Reference, module: ModuleValues) -> list[InstanceAddress]:
        """The changing instances that a reference names. For a computed key, it guesses the referrer's own key."""
        assert reference.resource
        first = reference.rest[0] if reference.rest else ""
        key = self._key if isinstance(first, str) else first.raw
        exact = self._builder.pending_at(InstanceAddress(module.address, reference.resource, key))
        if exact or not isinstance(first, str):
            return [exact.address] if exact else []
        changes = self._builder.pending(ConfigResource(module.config.path, reference.resource), module.address)
        return [change.address for change in changes[:_MOST_SOURCES]]


def _instances_of(config: Config, seen_from: ModuleValues) -> Iterable[ModuleValues]:
    """The instances of a module that is this one, its caller, or one that it calls."""
    if config is seen_from.config:
        return [seen_from]
    if seen_from.parent and config is seen_from.parent.config:
        return [seen_from.parent]
    return islice(seen_from.calls[config.path[-1]].instances.values(), _MOST_SOURCES)
