"""The validate walk: each block once, with every variable and every resource unknown."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial

from landform.addresses import InstanceKey
from landform.config.model import Condition, Variable
from landform.diagnostics import ConfigError, warning
from landform.engine.evaluate.evaluator import Walk
from landform.engine.evaluate.expansion import Expansion, expand
from landform.engine.evaluate.instance import evaluate_arguments
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.evaluate.provider_configs import provider_expansion
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.variables import unknown_variable
from landform.engine.findings import Place
from landform.engine.graph.builder import build_graph
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import (
    CheckNode,
    ModuleStart,
    Node,
    OutputNode,
    ProviderNode,
    ResourceNode,
    ValidationNode,
    VariableNode,
)
from landform.engine.graph.scheduler import Job
from landform.language.scope import Scope
from landform.state.model import Snapshot
from landform.values.marks import strip_marks
from landform.values.paths import get_path, path_text
from landform.values.value import Value, unknown


async def validate_config(run: Run) -> None:
    await ValidateWalk(run, build_graph(run)).walk()


class ValidateWalk(Walk):
    is_inspected = False

    def __init__(self, run: Run, graph: Graph, *, before_plan: bool = False) -> None:
        super().__init__(run, graph, Snapshot(), {})
        self._before_plan = before_plan
        self._arguments: dict[tuple[ModuleValues, str], Value] = {}
        self.findings.add(*graph.warnings, *run.config.warnings)

    def root_variable(self, variable: Variable) -> Value:
        return unknown_variable(variable)

    def variable(self, node: VariableNode, module: ModuleValues) -> Value:
        """A module must be valid for any input. Only a variable's own rules see the argument."""
        self._arguments[module, node.variable.name] = super().variable(node, module)
        return unknown_variable(node.variable)

    def visit_checked(self, node: ValidationNode | OutputNode | CheckNode, module: ModuleValues) -> None:
        if not isinstance(node, ValidationNode):
            super().visit_checked(node, module)
            return
        name = node.variable.name
        module.variables[name] = self._arguments[module, name]
        try:
            super().visit_checked(node, module)
        finally:
            module.variables[name] = unknown_variable(node.variable)

    def module_iterators(self, expansion: Expansion) -> Mapping[InstanceKey, Mapping[str, Value]]:
        return {None: expansion.unknown_iterators()}

    def visit(self, node: Node) -> Sequence[Job]:
        jobs = super().visit(node)
        if isinstance(node, ModuleStart) and node.call.repetition:
            # One stand-in was evaluated, and says nothing about how many instances there are.
            for caller in self.modules.get(node.config.path, ()):
                del caller.calls[node.call.name]
        return jobs

    def test(
        self,
        node: Node,
        address: object,
        rules: Sequence[Condition],
        scope: Scope,
        summary: str,
        *,
        only_warn: bool = False,
    ) -> None:
        """A condition may be false here, since its block may have no instance; it only has to be well formed."""
        for rule in rules:
            rule.condition.evaluate(scope)
            rule.error_message.evaluate(scope)

    def visit_provider(self, node: ProviderNode, module: ModuleValues) -> Sequence[Job]:
        if node.body is None:
            return ()
        expansion = provider_expansion(node, module.scope, allow_unknown=True)
        config = node.body.evaluate(module.scope_with(expansion.unknown_iterators()))
        # A plan asks again with the real values, and some providers take seconds to answer.
        return () if self._before_plan else [partial(self._validate_provider, node, config)]

    async def _validate_provider(self, node: ProviderNode, config: Value) -> None:
        diagnostics = await self.run.providers.any_of(node.address.source).validate_config(strip_marks(config))
        Place(self.findings, node.address, node.range, node.body).check(diagnostics, config)

    def visit_resource(self, node: ResourceNode) -> Sequence[Job]:
        return [self._check_resource(node, module) for module in self.modules.get(node.config.path, ())]

    def _check_resource(self, node: ResourceNode, module: ModuleValues) -> Job:
        block, parts = node.block, node.parts
        iterators = expand(block.repetition, module.scope, allow_unknown=True).unknown_iterators()
        scope = module.scope_with(iterators)
        with_self = module.scope_with({**iterators, "self": unknown(parts.schema.block.type)})
        config = evaluate_arguments(node, scope)
        self._check_ignored(node)
        self.test(node, node.address, (*block.preconditions, *block.postconditions), with_self, "")
        for provisioner in parts.provisioners:
            provisioner.validate(with_self, self.findings, node.address)
        return partial(self._validate_resource, node, config)

    async def _validate_resource(self, node: ResourceNode, config: Value) -> None:
        provider, resource = self.run.providers.any_of(node.parts.binding.address.source), node.address.resource
        diagnostics = await provider.validate(resource.mode, resource.type, strip_marks(config))
        Place(self.findings, node.address, node.range, node.parts.body).check(diagnostics, config)

    def _check_ignored(self, node: ResourceNode) -> None:
        schema = node.parts.schema.block
        for path, at in node.block.ignore_changes:
            name = path_text(path).removeprefix(".")
            if get_path(unknown(schema.type), path) is None:
                detail = f'{node.address.resource.type} has no attribute "{name}".'
                raise ConfigError("Unsupported attribute", detail, at=at)
            holder = get_path(unknown(schema.type), path[:-1])
            if holder and holder.type.kind == "map" and isinstance(path[-1], str):
                detail = f'A key of a map is ignored only in brackets: {path_text(path[:-1])[1:]}["{path[-1]}"].'
                self.findings.add(warning("Ineffective ignore_changes element", detail, at=at))
            attribute = schema.attributes.get(name)
            if attribute and attribute.computed and not attribute.optional:
                detail = f'Only the provider sets "{name}", so there is no change to ignore.'
                self.findings.add(warning("Redundant ignore_changes element", detail, at=node.range))
