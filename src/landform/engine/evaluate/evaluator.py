"""What every walk does alike: values flow through variables, locals, modules, outputs and provider configurations.

On its own, a walk takes resources from the state as they are. Its subclasses validate, plan or apply them.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from landform.addresses import (
    ROOT,
    InstanceAddress,
    InstanceKey,
    ModuleInstance,
    ModulePath,
    ProviderConfigAddress,
    ResourceAddress,
)
from landform.config.model import Condition, Config, Repetition, Variable
from landform.diagnostics import ConfigError, Error, Range, Severity
from landform.engine.evaluate.conditions import Conditions
from landform.engine.evaluate.expansion import Expansion, expand
from landform.engine.evaluate.instance import Instance, evaluate_arguments
from landform.engine.evaluate.module_values import Called, Instances, ModuleValues
from landform.engine.evaluate.outputs import evaluate_output
from landform.engine.evaluate.provider_configs import Configurations, provider_key
from landform.engine.evaluate.run import Run
from landform.engine.evaluate.variables import settle_variable
from landform.engine.findings import Findings, Place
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
from landform.engine.providers.client import Subject
from landform.engine.providers.ephemerals import Ephemerals
from landform.engine.providers.pool import ProviderHandle
from landform.language.functions.base import Function
from landform.language.functions.table import Functions
from landform.language.scope import Scope
from landform.limits import MAX_TOTAL_INSTANCES
from landform.plans.dag import Dag
from landform.plans.stored import stored_value
from landform.state.model import Slot, Snapshot
from landform.values.marks import strip_marks
from landform.values.value import EPHEMERAL, Value, boolean, string, unknown

GivenValues = Mapping[str, tuple[Value, Range | None]]


class Walk:
    # With nothing being created, objects may be missing, and so may the counts and keys that come from them.
    allows_unknown_expansion = True
    conditions_only_warn = True
    applying = False
    is_inspected = True

    def __init__(self, run: Run, graph: Graph, state: Snapshot, variables: GivenValues) -> None:
        self.run, self.graph, self.state, self.given = run, graph, state, variables
        self.findings = Findings()
        self.conditions = Conditions(graph.nodes())
        self.configurations = Configurations(run.providers, self.findings)
        self.ephemerals = Ephemerals(self.findings)
        self._surroundings: dict[ModulePath, tuple[Functions, dict[tuple[str, str], Value]]] = {}
        self._instance_count = 0
        self.root = self.new_module(run.config, ROOT)
        self.modules: dict[ModulePath, list[ModuleValues]] = {(): [self.root]}

    async def walk(self, only: Collection[int] | None = None) -> None:
        await self.walk_graph(self.graph.dag, self.visit, only)

    async def walk_graph(self, dag: Dag[T], visit: Callable[[T], Sequence[Job]], only: Collection[int] | None) -> None:
        """Raises all the errors at the end, so that one failure does not stop unrelated work."""
        run = self.run
        try:
            await Scheduler(dag, visit, self.findings.add_error, run.interrupt, run.parallelism, only).run()
            if run.inspect and self.is_inspected:
                run.inspect(self.root)
        finally:
            if not run.interrupt.forced:
                await self.ephemerals.close()
            for each in self.findings.warnings:
                run.warn(each)
        if run.interrupt.requested:
            self.findings.add_error(run.interrupt.error())
        if self.findings.errors:
            raise Error(self.findings.errors)

    def visit(self, node: Node) -> Sequence[Job]:
        if node.problems:
            raise Error(node.problems)
        modules = self.modules.get(node.config.path, ())
        match node:
            case ResourceNode():
                return self.visit_resource(node)
            case ProviderNode():
                # Only an empty provider block can be in a module that has no instance, or several.
                return self.visit_provider(node, modules[0] if modules else self.root)
            case LocalNode(local=local):
                for module in modules:
                    module.locals[local.name] = local.expression.evaluate(module.scope)
            case VariableNode(variable=variable):
                for module in modules:
                    module.variables[variable.name] = self.variable(node, module)
            case ModuleStart():
                self.modules[node.child.path] = [
                    child for each in self._expand(node, node.call.repetition) for child in self._call(node, *each)
                ]
            case ValidationNode() | OutputNode() | CheckNode():
                self.conditions.expect(node, (_within(module, node) for module in modules))
                for module in modules:
                    self.visit_checked(node, module)
        return ()

    def new_module(
        self,
        config: Config,
        address: ModuleInstance,
        parent: ModuleValues | None = None,
        call_scope: Scope | None = None,
    ) -> ModuleValues:
        if config.path not in self._surroundings:
            ambient = {
                ("path", "module"): string(config.module.directory),
                ("path", "root"): string(self.run.config.module.directory),
                ("path", "cwd"): string(self.run.launch_directory),
                ("terraform", "workspace"): string(self.run.workspace),
                ("terraform", "applying"): boolean(self.applying).marked(EPHEMERAL),
            }
            functions = self.run.functions.with_provider(partial(self._provider_function, config))
            self._surroundings[config.path] = (functions, ambient)
        return ModuleValues(address, config, *self._surroundings[config.path], parent, call_scope)

    def _provider_function(self, config: Config, name: str) -> Function | None:
        provider, _, function = name.removeprefix("provider::").partition("::")
        required = config.module.required_providers.get(provider)
        return self.run.providers.function(required.source, function) if required else None

    def _expand(self, node: Node, repetition: Repetition | None) -> list[tuple[ModuleValues, Expansion]]:
        """In each instance of the node's module. All are counted before any instance is made."""
        expansions = []
        for module in self.modules.get(node.config.path, ()):
            expansion = expand(repetition, module.scope, allow_unknown=self.allows_unknown_expansion)
            self._instance_count += len(expansion.keys)
            if self._instance_count > MAX_TOTAL_INSTANCES:
                detail = f"A configuration can have at most {MAX_TOTAL_INSTANCES:,} instances of resources and modules."
                raise ConfigError("Too many instances", detail, at=node.range)
            expansions.append((module, expansion))
        return expansions

    def _call(self, node: ModuleStart, caller: ModuleValues, expansion: Expansion) -> Iterator[ModuleValues]:
        called = caller.calls[node.call.name] = Called(expansion, {})
        for key, iterators in self.module_iterators(expansion).items():
            address = caller.address.child(node.call.name, key)
            called.instances[key] = self.new_module(node.child, address, caller, caller.scope_with(iterators))
            given = self.run.module_outputs(address, node.child) if self.run.module_outputs else None
            if given is None:
                yield called.instances[key]
            else:
                called.instances[key].outputs = given

    def module_iterators(self, expansion: Expansion) -> Mapping[InstanceKey, Mapping[str, Value]]:
        """The instances of a module to evaluate, each with its `count` or `each`."""
        return {key: expansion.iterators(key) for key in expansion.keys}

    def variable(self, node: VariableNode, module: ModuleValues) -> Value:
        variable, call = node.variable, node.config.call
        if call is None:
            return self.root_variable(variable)
        argument = call.arguments.get(variable.name)
        if argument is None:
            return settle_variable(variable, None)
        return settle_variable(variable, argument.expression.evaluate(module.call_scope), argument.expression.range)

    def root_variable(self, variable: Variable) -> Value:
        return settle_variable(variable, *self.given.get(variable.name, (None, None)))

    def visit_checked(self, node: ValidationNode | OutputNode | CheckNode, module: ModuleValues) -> None:
        address, scope = _within(module, node), module.scope
        if isinstance(node, ValidationNode):
            at = self._place_of_value(node.variable, node.config)
            rules = node.variable.validations
            self.findings.check(self.conditions.test(node, address, rules, scope, "Invalid value for variable", at=at))
        elif isinstance(node, CheckNode):
            self.test(node, address, node.check.assertions, scope, "Check block assertion failed", only_warn=True)
        else:
            self.test(node, address, node.output.preconditions, scope, "Module output value precondition failed")
            module.outputs[node.output.name] = evaluate_output(node.output, scope, is_root=module is self.root)

    def _place_of_value(self, variable: Variable, config: Config) -> Range:
        if config.call and (argument := config.call.arguments.get(variable.name)):
            return argument.expression.range
        _, at = self.given.get(variable.name, (None, None))
        # The source line of a sensitive value would show it.
        return at if at and not config.call and not (variable.sensitive or variable.ephemeral) else variable.range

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
        if not rules:
            return
        severity = Severity.WARNING if only_warn or self.conditions_only_warn else Severity.ERROR
        found = self.conditions.test(node, address, rules, scope, summary, severity=severity)
        if self.allows_unknown_expansion:
            # What a rule refers to may be missing too, which must not stand in the way of a destroy.
            self.findings.add_as_warnings(Error(found))
        else:
            self.findings.check(found)

    def fail_check_or_raise(self, instance: Instance, error: Error) -> None:
        """A data source inside a check cannot stop a run: its failure is that of the check."""
        if instance.node.block.check is None:
            raise error
        self.findings.add_as_warnings(error)
        check = self.graph.checks[instance.node.config.path, instance.node.block.check]
        self.conditions.fail(check, _within(instance.module, check), error)

    def test_preconditions(self, instance: Instance) -> None:
        node = instance.node
        self.test(node, instance.address, node.block.preconditions, instance.scope, "Resource precondition failed")

    def test_postconditions(self, instance: Instance, value: Value) -> None:
        if rules := instance.node.block.postconditions:
            scope = instance.scope_with_self(value)
            self.test(instance.node, instance.address, rules, scope, "Resource postcondition failed")

    def visit_provider(self, node: ProviderNode, module: ModuleValues) -> Sequence[Job]:
        self.configurations.evaluate(node, module)
        return ()

    def visit_resource(self, node: ResourceNode) -> Sequence[Job]:
        instances = self.expand_resource(node)
        return [partial(self.open_ephemeral, each) for each in instances if each.address.resource.mode == "ephemeral"]

    def expand_resource(self, node: ResourceNode) -> list[Instance]:
        resource, instances = node.address.resource, []
        for module, expansion in self._expand(node, node.block.repetition):
            module.resources[resource] = Instances(expansion, partial(self._stored_value, node, module.address))
            for key in expansion.keys:
                scope = module.scope if key is None else module.scope_with(expansion.iterators(key))
                instances.append(Instance(node, module, InstanceAddress(module.address, resource, key), scope))
        self.conditions.expect(node, (each.address for each in instances))
        return instances

    def show_keys(self, node: ResourceNode, keys: Callable[[ResourceAddress], Iterable[InstanceKey]]) -> None:
        """Makes references to an expanded resource give these instances, in place of the declared ones."""
        resource = node.address.resource
        for module in self.modules.get(node.config.path, ()):
            module.resources[resource].present = partial(keys, ResourceAddress(module.address, resource))

    def show_stored_keys(self, node: ResourceNode) -> None:
        """For a walk with no plan. A resource that the state lacks keeps its declared instances, as unknowns."""
        resource = node.address.resource
        declared = {each.address: each.resources[resource].expansion for each in self.modules.get(node.config.path, ())}
        self.show_keys(node, lambda address: self.stored_keys(address) or declared[address.module].keys)

    def stored_keys(self, address: ResourceAddress) -> list[InstanceKey]:
        resource = self.state.resources.get(address)
        return [key for key, _ in resource.objects] if resource else []

    def _stored_value(self, node: ResourceNode, module: ModuleInstance, key: InstanceKey) -> Value:
        address, schema = InstanceAddress(module, node.address.resource, key), node.parts.schema
        if stored := self.state.get(Slot(address)):
            return stored_value(Slot(address), stored, schema)
        return unknown(schema.block.type).marked(EPHEMERAL if address.resource.mode == "ephemeral" else 0)

    def subject(self, instance: Instance, deposed: str | None = None) -> Subject:
        parts, address = instance.node.parts, instance.address
        key = provider_key(parts.binding, instance.module, instance.scope)
        return Subject(
            slot=Slot(address, deposed),
            schema=parts.schema,
            provider=self._provider(address, parts.binding.address, key),
            provider_address=parts.binding.address,
            provider_key=key,
            place=Place(self.findings, address, instance.node.range, parts.body),
            emit=self.run.emit,
            meta=strip_marks(parts.meta.evaluate(instance.module.scope)) if parts.meta else None,
        )

    def stored_subject(self, slot: Slot, provider: ProviderConfigAddress, key: InstanceKey) -> Subject:
        """For an object that no instance in the configuration stands for."""
        resource, node = slot.address.resource, self.graph.resources.get(slot.address.config)
        schema = self.run.providers.schema(provider.source).resources.get(resource.type)
        if schema is None:
            detail = f'The state has {slot}, and the provider {provider.source.short} has no type "{resource.type}".'
            raise ConfigError("Missing resource schema", detail)
        return Subject(
            slot=slot,
            schema=schema,
            provider=self._provider(slot.address, provider, key),
            provider_address=provider,
            provider_key=key,
            place=Place(self.findings, slot, node.range if node else None),
            emit=self.run.emit,
        )

    def _provider(self, address: InstanceAddress, provider: ProviderConfigAddress, key: InstanceKey) -> ProviderHandle:
        stand_in = self.run.intercept(address, provider) if self.run.intercept else None
        return stand_in or self.configurations.get(provider, key, address)

    async def open_ephemeral(self, instance: Instance) -> None:
        self.test_preconditions(instance)
        config, subject = evaluate_arguments(instance.node, instance.scope), self.subject(instance)
        if config.is_wholly_known and subject.provider.config.is_wholly_known:
            instance.set_value(await self.ephemerals.open(subject, config))
        self.test_postconditions(instance, instance.siblings.get(instance.address.key))


def _within(module: ModuleValues, node: Node) -> str:
    return f"{module.address}.{node.name}" if module.address.steps else node.name
