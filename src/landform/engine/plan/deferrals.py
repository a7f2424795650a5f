"""Collects what a plan defers. An end that is certain, and that `prevent_destroy` forbids, is refused at once."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import ROOT, ConfigResource, InstanceAddress, ModuleInstance
from landform.config.model import ResourceBlock
from landform.diagnostics import Error
from landform.engine.evaluate.expansion import iterators_of
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.protection import is_protected
from landform.engine.graph.nodes import GeneratedNode
from landform.engine.plan.context import PlanContext
from landform.engine.plan.triggers import fires
from landform.engine.providers.objects import sensitive_paths, with_marks
from landform.plans.model import Action, Deferral, DeferralReason, ResourceChange
from landform.plans.rules.blocks import with_computed_unknown, without_write_only
from landform.plans.rules.deferral import ANY_KEY, InstanceIndex, Patterns
from landform.plans.rules.safeguards import check_destroy_allowed, why_kept
from landform.plans.stored import stored_value
from landform.state.model import Slot
from landform.values.marks import borrowed_like, strip_marks
from landform.values.value import DYNAMIC_UNKNOWN, NULL, Value


class Why(Struct, frozen=True):
    reason: DeferralReason
    cause: str


class Hindsight(Struct, frozen=True):
    """What a walk found out too late, and another must know from the start."""

    held: frozenset[ConfigResource] = frozenset()  # blocks that take part in a move that waits
    staying: frozenset[Slot] = frozenset()  # objects whose delete waits, so that no read should wait for it
    awaiting_actions: dict[ConfigResource, Why] = {}  # blocks whose actions cannot be planned yet


class Deferrals:
    def __init__(self, context: PlanContext, hindsight: Hindsight | None) -> None:
        self._context, self._state = context, context.builder.state
        self.hindsight = hindsight or Hindsight()
        context.builder.staying = self.hindsight.staying
        self.unwalked = self._state.copy()  # after the moves, and before any refresh
        self.blocks: dict[str, str] = {}
        self.outputs: list[str] = []
        self.planned: set[ConfigResource] = set()  # blocks that a planner has seen an instance of
        self.unknown = Patterns()  # the expansions that are not known
        self.declared = Patterns()  # those, and the deferred instances
        self.orphans: set[Slot] = set()
        self.found: list[Deferral] = []
        self.awaiting_actions = dict(self.hindsight.awaiting_actions)

    def add_module(self, pattern: ModuleInstance) -> None:
        self.unknown.add(pattern)
        self.declared.add(pattern)

    def add_instance(self, instance: Instance, why: Why) -> None:
        address, node = instance.address, instance.node
        self.declared.add(address)
        if address.key == ANY_KEY:
            self.unknown.add(address)
        action = Action.UPDATE if self._state.get(Slot(address)) else Action.CREATE
        change = ResourceChange(
            address=address,
            action=action if node.mode == "managed" else Action.READ,
            before=self._stored(Slot(address)) if node.mode == "managed" else NULL,
            after=_known_arguments(instance),
            provider=node.parts.binding.address,
        )
        kind = change.provider.source.identity, node.mode, address.resource.type
        self._context.builder.schemas[kind] = node.parts.schema
        replacements = list(self._to_replace(instance))
        if node.block.prevent_destroy and not node.block.skip_destroy:
            for each in (*replacements, *self._tainted(address)):
                self._check_protection(replace(change, address=each, action=Action.DELETE_THEN_CREATE))
        self.found.append(Deferral(change, why.reason, why.cause, tuple(map(str, replacements))))

    def add_import(self, node: GeneratedNode, why: Why) -> None:
        address, provider = InstanceAddress(ROOT, node.address.resource), node.binding.address
        change = ResourceChange(
            address=address, action=Action.NO_OP, before=NULL, after=DYNAMIC_UNKNOWN, provider=provider
        )
        self.found.append(Deferral(change, why.reason, why.cause))

    def add_stored(self, slot: Slot, why: Why) -> None:
        """Defers the end of a stored object, if this plan would have seen to it."""
        context, address = self._context, slot.address
        if context.targeting.includes(address) and context.targeting.destroys(address):
            self.orphans.add(slot)
            node = context.graph.resources.get(address.config)
            forgets = None if node else context.removals.forgets(address.config)
            if forgets is None:
                forgets = why_kept(node.block if node else None, self.unwalked.get(slot)) is not None
            action = Action.FORGET if forgets else Action.DELETE
            change = ResourceChange(
                address=address,
                deposed=slot.deposed,
                action=Action.NO_OP if context.options.mode == "refresh-only" else action,
                before=self._stored(slot),
                after=NULL,
                provider=self.unwalked.resources[address.whole].provider,
            )
            self._check_protection(change)
            self.found.append(Deferral(change, why.reason, why.cause))

    def protects(self, block: ResourceBlock, address: InstanceAddress) -> bool | None:
        """None if only a later round can tell."""
        with suppress(Error):
            return is_protected(block, self._context.evaluator.modules.find(address.module))
        return None

    def _check_protection(self, change: ResourceChange) -> None:
        """Were it left to its own round, the rounds before would have destroyed what goes with the object."""
        node = self._context.graph.resources.get(change.address.config)
        if node and self._context.targeting.includes(change.address) and self.protects(node.block, change.address):
            check_destroy_allowed(node.block, change, None, protected=True, has_module=True)

    def _stored(self, slot: Slot) -> Value:
        """Null if it cannot be decoded without its provider's help."""
        if stored := self.unwalked.get(slot):
            schemas = self._context.run.providers.schema(self.unwalked.resources[slot.address.whole].provider.source)
            if schema := schemas.resources.get(slot.address.resource.type):
                with suppress(Error):
                    return stored_value(slot, stored, schema)
        return NULL

    def _to_replace(self, instance: Instance) -> Iterator[InstanceAddress]:
        """A trigger fires only in the round in which its subject changes, so the round that is to act must be told."""
        context, whole = self._context, instance.address.whole
        if context.options.mode != "normal" or instance.node.mode != "managed":
            return
        if not (context.replacing or instance.node.block.replace_triggered_by):
            return
        for address in self._stored_instances.under(instance.address):
            if context.replacing and context.replacing.names(address):
                yield address
            elif address.whole == whole:  # inside an unknown module, the subject is deferred too
                stored = replace(instance, address=address, iterators=iterators_of)
                if self._is_triggered(stored):
                    yield address

    def _tainted(self, pattern: InstanceAddress) -> Iterator[InstanceAddress]:
        for address in self._stored_instances.under(pattern) if self._context.options.mode == "normal" else ():
            if (stored := self.unwalked.get(Slot(address))) and stored.tainted:
                yield address

    def _is_triggered(self, instance: Instance) -> bool:
        for trigger in instance.node.block.replace_triggered_by:
            with suppress(Error):
                if fires(trigger, instance, self._context.builder):
                    return True
        return False

    @cached_property
    def _stored_instances(self) -> InstanceIndex:
        return InstanceIndex(slot.address for slot, _, _ in self.unwalked.objects() if not slot.deposed)


def _known_arguments(instance: Instance) -> Value:
    """Nothing of an ephemeral resource may be saved, and no write-only argument."""
    block = instance.node.parts.schema.block
    if instance.node.mode != "ephemeral":
        with suppress(Error):
            config = without_write_only(block, instance.arguments())
            value = with_marks(block, with_computed_unknown(block, strip_marks(config)), sensitive_paths(config))
            return borrowed_like(value, config)
    return DYNAMIC_UNKNOWN
