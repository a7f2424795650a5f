"""Holds a block that is deferred whole: no provider is called, and its stored objects are not touched.

It is evaluated only to show what is known of it. An error may come from an instance that will never exist, so it only
leaves a value unknown.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping, Sequence
from contextlib import suppress

from landform.addresses import ConfigResource, InstanceAddress, InstanceKey, ModuleInstance
from landform.diagnostics import Error
from landform.engine.evaluate.expansion import Expansion, expand
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.module_values import Instances, ModuleValues
from landform.engine.evaluate.outputs import evaluate_output
from landform.engine.graph.nodes import (
    GeneratedNode,
    LocalNode,
    ModuleStart,
    Node,
    OrphanNode,
    OutputNode,
    ResourceNode,
    VariableNode,
)
from landform.engine.plan.context import PlanContext
from landform.engine.plan.deferrals import Deferrals, Why
from landform.plans.rules.deferral import ANY_KEY, module_pattern_text
from landform.state.model import Slot
from landform.values.value import EPHEMERAL, Value, unknown


class Holder:
    def __init__(
        self, context: PlanContext, deferrals: Deferrals, slots: Mapping[ConfigResource, Sequence[Slot]]
    ) -> None:
        self._context, self._evaluator, self._deferrals, self._slots = context, context.evaluator, deferrals, slots

    def hold(self, node: Node, why: Why) -> None:
        evaluator = self._evaluator
        modules = evaluator.modules.instances(node.config)
        match node:
            case ResourceNode():
                declared = {each.address for module in modules for each in self._hold_resource(node, module, why)}
                if node.mode == "managed":
                    self._hold_orphans(node.address, declared, why)
            case OrphanNode():
                self._hold_orphans(node.address, (), why)
            case GeneratedNode():
                self._deferrals.add_import(node, why)
            case ModuleStart():
                for caller in modules:
                    self._hold_call(node, caller)
            case OutputNode(output=output) if not node.config.path:
                self._deferrals.outputs.append(output.name)
            case OutputNode(output=output):
                for module in modules:
                    with suppress(Error):
                        module.outputs[output.name] = evaluate_output(output, module.scope, is_root=False)
            case LocalNode() | VariableNode():
                with suppress(Error):
                    evaluator.visit(node)

    def _hold_resource(self, node: ResourceNode, module: ModuleValues, why: Why) -> Iterable[Instance]:
        """Returns the instances that are known to be declared."""
        resource = node.address.resource
        if self._context.options.mode == "destroy":
            self._evaluator.expand_as_stored(node)
            return ()
        expansion = _expansion(node, module)
        module.resources[resource] = Instances(expansion, lambda _: unknown_instance(node))
        instances = [_instance(node, module, key, expansion.iterators(key)) for key in expansion.keys]
        if node.mode != "ephemeral":
            if call := _unknown_call(module.address):
                why = Why("instance_count_unknown", f"the instances of {call} are not known yet")
            for each in instances if expansion.known else [stand_in(node, module, expansion)]:
                if call or not expansion.known or self._context.targeting.includes(each.address):
                    self._deferrals.add_instance(each, why)
        return instances

    def _hold_orphans(self, address: ConfigResource, declared: Container[InstanceAddress], why: Why) -> None:
        for slot in self._slots.get(address, ()):
            is_orphan = slot.deposed or slot.address not in declared
            if is_orphan and not self._deferrals.unknown.covers(slot.address):
                self._deferrals.add_stored(slot, why)

    def _hold_call(self, node: ModuleStart, caller: ModuleValues) -> None:
        expansion = _expansion(node, caller)
        iterators = {key: expansion.iterators(key) for key in expansion.keys}
        caller.calls[node.call.name] = self._evaluator.modules.call(node, caller, expansion, iterators)
        if not expansion.known:
            self.add_stand_in(node, caller, expansion)

    def add_stand_in(self, node: ModuleStart, caller: ModuleValues, expansion: Expansion) -> None:
        """One module instance that stands for all the unknown ones. No reference leads to it."""
        self._evaluator.modules.call(node, caller, expansion, {ANY_KEY: expansion.unknown_iterators()})
        self._deferrals.add_module(caller.address.child(node.call.name, ANY_KEY))


def _expansion(node: ResourceNode | ModuleStart, module: ModuleValues) -> Expansion:
    repetition = node.call.repetition if isinstance(node, ModuleStart) else node.block.repetition
    try:
        return expand(repetition, module.scope, allow_unknown=True)
    except Error:
        return Expansion(repetition.kind if repetition else None, {}, known=False)


def _instance(node: ResourceNode, module: ModuleValues, key: InstanceKey, iterators: Mapping[str, Value]) -> Instance:
    address = InstanceAddress(module.address, node.address.resource, key)
    return Instance(node, module, address, lambda _: iterators)


def stand_in(node: ResourceNode, module: ModuleValues, expansion: Expansion) -> Instance:
    return _instance(node, module, ANY_KEY, expansion.unknown_iterators())


def unknown_instance(node: ResourceNode) -> Value:
    return unknown(node.parts.schema.block.type).marked(EPHEMERAL if node.mode == "ephemeral" else 0)


def _unknown_call(module: ModuleInstance) -> str | None:
    """The outermost call on the way to this module whose instances are not known."""
    for depth, (name, key) in enumerate(module.steps):
        if key == ANY_KEY:
            return module_pattern_text(ModuleInstance(module.steps[:depth]).child(name))
    return None
