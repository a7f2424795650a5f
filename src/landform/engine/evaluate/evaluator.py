"""Moves values through the graph: variables, locals, module calls, outputs and provider configurations.

The graph has one node for each block, and a node is evaluated in every instance of its module at once. A resource's
instances are expanded inside its node, so the graph does not grow with `count` or `for_each`.

The evaluator does not know whether it serves a plan, an apply or anything else. Its owner walks the graph with a
`visit` of its own, deals with managed resources and data sources there, and passes the other nodes to
`Evaluator.visit`. An instance that the owner gives no value has the one in the state, or else is unknown.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Sequence
from functools import partial

from landform.addresses import InstanceAddress, InstanceKey, ModuleInstance, ResourceAddress
from landform.config.model import Output, Repetition
from landform.diagnostics import ConfigError, Diagnostic, Error
from landform.engine.evaluate.clients import Clients
from landform.engine.evaluate.conditions import Conditions
from landform.engine.evaluate.expansion import Expansion, expand
from landform.engine.evaluate.exposure import Exposure
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.module_tree import ModuleTree
from landform.engine.evaluate.module_values import Instances, ModuleValues
from landform.engine.evaluate.outputs import evaluate_output
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.strictness import Strictness
from landform.engine.evaluate.variables import GivenValues, Variables
from landform.engine.findings import Findings, in_each
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import (
    CheckNode,
    LocalNode,
    ModuleStart,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    ValidationNode,
    VariableNode,
)
from landform.engine.graph.scheduler import Job, Scheduler, T
from landform.engine.providers.ephemerals import Ephemerals
from landform.limits import MAX_TOTAL_INSTANCES
from landform.plans.dag import Dag
from landform.plans.model import LocalValues
from landform.plans.stored import stored_value
from landform.state.model import Slot, Snapshot
from landform.values.value import EPHEMERAL, Value, unknown


class Evaluator:
    def __init__(
        self,
        run: Run,
        graph: Graph,
        state: Snapshot,
        variables: GivenValues,
        strictness: Strictness,
        *,
        applying: bool = False,
        reported: Iterable[Diagnostic] = (),
        constant_locals: LocalValues | None = None,
    ) -> None:
        self._run, self._state, self._strictness = run, state, strictness
        self.findings = Findings(reported)
        self.modules = ModuleTree(run, Exposure(state), applying=applying)
        self.conditions = Conditions(graph, strictness, self.findings)
        self.variables = Variables(variables, graph, None if applying else self.findings)
        self.clients = Clients(run, graph, self.findings, defers=strictness.defers)
        self._ephemerals = Ephemerals(self.findings)
        self._constant_locals = constant_locals or {}
        self._instance_count = 0

    async def walk(
        self,
        dag: Dag[T],
        visit: Callable[[T], Sequence[Job]],
        only: Collection[int] | None = None,
        is_operation: Callable[[T], bool] | None = None,
    ) -> None:
        """Raises all the errors at the end, so that one failure does not stop unrelated work."""

        def visit_if_sound(item: T) -> Sequence[Job]:
            if isinstance(item, Node) and item.problems:
                raise Error(item.problems)
            return visit(item)

        run, findings, limits = self._run, self.findings, self._run.parallelism_for
        if run.probe:
            visit = run.probe.watch(dag, visit)
        try:
            scheduler = Scheduler(
                dag, visit_if_sound, findings.add_error, run.interrupt, run.parallelism, only, limits, is_operation
            )
            await (scheduler.run_in_place() if run.in_place else scheduler.run())
            if run.inspect:
                run.inspect(self.modules.root)
        finally:
            if not run.interrupt.forced:
                await self._ephemerals.close()
            for each in findings.warnings:
                run.warn(each)
        if run.interrupt.requested:
            findings.add_error(run.interrupt.error())
        if findings.errors:
            raise Error(findings.errors)

    def visit(self, node: Node) -> Sequence[Job]:
        modules, root = self.modules.instances(node.config), self.modules.root
        match node:
            case LocalNode(local=local):
                for module, value in in_each(modules, partial(self._local, node)):
                    module.locals[local.name] = value
            case VariableNode(variable=variable):
                for module, value in in_each(modules, partial(self.variables.value, node)):
                    module.variables[variable.name] = value
            case ValidationNode():
                self.conditions.test_variable(node, modules, self.variables.where_set(node))
            case OutputNode(output=output):
                self.conditions.expect(node, modules)
                self.conditions.test_output(node, modules)
                for module, value in in_each(modules, partial(self.output, output)):
                    module.outputs[output.name] = value
            case CheckNode():
                self.conditions.test_check(node, modules)
            case ModuleStart(call=call):
                for caller, expansion in self.expand(node, call.repetition):
                    iterators = {key: expansion.iterators(key) for key in expansion.keys}
                    caller.calls[call.name] = self.modules.call(node, caller, expansion, iterators)
            case ProviderNode():
                # Only an empty provider block can be in a module that has no instance, or several.
                self.clients.evaluate(node, modules[0] if modules else root)
            case ResourceNode(mode="ephemeral"):
                return [partial(self.open_ephemeral, each) for each in self.expand_resource(node)]
        return ()

    def _local(self, node: LocalNode, module: ModuleValues) -> Value:
        known = self._constant_locals.get((module.address, node.local.name))
        return known or node.local.expression.evaluate(module.scope)

    def output(self, output: Output, module: ModuleValues) -> Value:
        is_stored = module is self.modules.root and not (output.ephemeral and self._run.is_test)
        scope = module.scope.for_secret() if output.sensitive or output.ephemeral else module.scope
        try:
            return evaluate_output(output, scope, is_root=is_stored)
        except Error as error:
            raise output.expression.explain(error, scope) from None

    def expand(self, node: Node, repetition: Repetition | None) -> list[tuple[ModuleValues, Expansion]]:
        """Evaluates `count` or `for_each` in each module instance, and enforces the limit on instances."""
        expansions = []
        for module in self.modules.instances(node.config):
            expansion = expand(repetition, module.scope, allow_unknown=self._strictness.allows_unknown_expansion)
            self._instance_count += len(expansion.keys)
            if self._instance_count > MAX_TOTAL_INSTANCES:
                detail = f"A configuration can have at most {MAX_TOTAL_INSTANCES:,} instances of resources and modules."
                raise ConfigError("Too many instances", detail, at=node.range)
            expansions.append((module, expansion))
        return expansions

    def expand_resource(self, node: ResourceNode) -> list[Instance]:
        resource, instances = node.address.resource, []
        for module, expansion in self.expand(node, node.block.repetition):
            module.resources[resource] = Instances(expansion, partial(self._stored_value, node, module.address))
            at, iterators = module.address, expansion.iterators
            instances += [
                Instance(node, module, InstanceAddress(at, resource, key), iterators) for key in expansion.keys
            ]
        self.conditions.results.expect(node, (each.address for each in instances))
        return instances

    def use_keys(self, node: ResourceNode, keys: Callable[[ResourceAddress], Iterable[InstanceKey]]) -> None:
        """Makes references to an expanded resource give these instances, in place of the declared ones."""
        resource = node.address.resource
        for module in self.modules.instances(node.config):
            module.resources[resource].present = partial(keys, ResourceAddress(module.address, resource))

    def expand_as_stored(self, node: ResourceNode) -> list[Instance]:
        """References give the stored instances. A resource that has none keeps its declared ones, as unknowns."""
        instances, resource = self.expand_resource(node), node.address.resource
        declared = {each.address: each.resources[resource].expansion for each in self.modules.instances(node.config)}
        self.use_keys(node, lambda address: self.stored_keys(address) or declared[address.module].keys)
        return instances

    def stored_keys(self, address: ResourceAddress) -> list[InstanceKey]:
        resource = self._state.resources.get(address)
        return [key for key, _ in resource.objects] if resource else []

    def _stored_value(self, node: ResourceNode, module: ModuleInstance, key: InstanceKey) -> Value:
        slot, schema = Slot(InstanceAddress(module, node.address.resource, key)), node.parts.schema
        if stored := self._state.get(slot):
            return stored_value(slot, stored, schema)
        return unknown(schema.block.type).marked(EPHEMERAL if node.mode == "ephemeral" else 0)

    async def open_ephemeral(self, instance: Instance) -> None:
        self.conditions.test_preconditions(instance)
        config, client = instance.arguments(), self.clients.of_instance(instance)
        if client.can_call_with(config):
            instance.set_value(await self._ephemerals.open(client, config))
        self.conditions.test_postconditions(instance)
