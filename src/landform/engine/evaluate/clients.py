"""Evaluates provider configurations, and gives each object a client of the one that manages it."""

from __future__ import annotations

from functools import cached_property

from landform.addresses import InstanceAddress, InstanceKey, ProviderConfigAddress, key_text
from landform.config.model import Repetition
from landform.diagnostics import ConfigError
from landform.engine.evaluate.expansion import SINGLE, Expansion, expand
from landform.engine.evaluate.instance import Instance
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.evaluate.run import Run
from landform.engine.findings import Findings, NotYet
from landform.engine.graph.bindings import Binding
from landform.engine.graph.model import Graph
from landform.engine.graph.nodes import ProviderNode
from landform.engine.graph.scheduler import Job
from landform.engine.providers.call_site import CallSite
from landform.engine.providers.client import ResourceClient
from landform.engine.providers.pool import ConfiguredProvider, ProviderHandle
from landform.language.scope import Scope
from landform.plans.rules.blocks import empty_object
from landform.schema import ResourceSchema
from landform.state.model import Slot
from landform.values.convert import convert
from landform.values.marks import strip_marks
from landform.values.paths import ConversionError
from landform.values.types import STRING
from landform.values.value import BORROWED, Value


def provider_expansion(node: ProviderNode, scope: Scope, *, allow_unknown: bool = False) -> Expansion:
    if node.block is None or node.block.for_each is None:
        return SINGLE
    return expand(Repetition("for_each", node.block.for_each), scope, allow_unknown=allow_unknown)


class Clients:
    def __init__(self, run: Run, graph: Graph, findings: Findings, *, defers: bool = False) -> None:
        self._run, self._graph, self._findings, self._defers = run, graph, findings, defers
        self._unexpanded: set[ProviderConfigAddress] = set()
        self._providers: dict[ProviderConfigAddress, dict[InstanceKey, ConfiguredProvider]] = {}

    def evaluate(self, node: ProviderNode, module: ModuleValues) -> None:
        expansion = provider_expansion(node, module.scope, allow_unknown=self._defers)
        if not expansion.known:
            self._unexpanded.add(node.address.identity)
        self._providers[node.address.identity] = {
            key: self._configured(node, key, module.scope_with(expansion.iterators(key))) for key in expansion.keys
        }

    def validations(self, node: ProviderNode) -> list[Job]:
        """Jobs that validate a provider block that resources use, even if they have no instances."""
        if node.body is None or node.address.identity not in self._named:
            return []
        return [each.validate for each in self._providers[node.address.identity].values()]

    @cached_property
    def _named(self) -> set[ProviderConfigAddress]:
        return {node.compiled.binding.address.identity for node in self._graph.resources.values() if node.compiled}

    def _configured(self, node: ProviderNode, key: InstanceKey, scope: Scope) -> ConfiguredProvider:
        pool, source = self._run.providers, node.address.source
        site = CallSite(self._findings, f"{node.address}{key_text(key)}", node.range, node.body)
        config = node.body.evaluate(scope) if node.body else empty_object(pool.schema(source).config)
        return ConfiguredProvider(pool, source, config, site, may_defer=self._defers)

    def of_instance(self, instance: Instance) -> ResourceClient:
        parts, address = instance.node.parts, instance.address
        site = CallSite(self._findings, address, instance.node.range, parts.body)
        key = provider_key(parts.binding, instance.module, instance.scope) if parts.binding.key else None
        client = self._client(Slot(address), parts.schema, parts.binding.address, key, site)
        if parts.meta:
            meta = parts.meta.evaluate(instance.module.scope)
            site.conceal(meta)
            client.meta = strip_marks(meta)
        return client

    def of_stored(self, slot: Slot, provider: ProviderConfigAddress, key: InstanceKey) -> ResourceClient:
        """The client for a stored object that has no instance in the configuration."""
        resource, node = slot.address.resource, self._graph.resources.get(slot.address.config)
        schema = self._run.providers.schema(provider.source).resources.get(resource.type)
        if schema is None:
            detail = f'The state has {slot}, and the provider {provider.source.short} has no type "{resource.type}".'
            raise ConfigError("Missing resource schema", detail)
        return self._client(slot, schema, provider, key, CallSite(self._findings, slot, node.range if node else None))

    def _client(
        self, slot: Slot, schema: ResourceSchema, provider: ProviderConfigAddress, key: InstanceKey, site: CallSite
    ) -> ResourceClient:
        return ResourceClient(
            slot=slot,
            schema=schema,
            provider=self.handle(slot.address, provider, key, site),
            provider_address=provider,
            provider_key=key,
            site=site,
            emit=self._run.emit,
        )

    def handle(
        self, address: InstanceAddress, provider: ProviderConfigAddress, key: InstanceKey, site: CallSite
    ) -> ProviderHandle:
        if self._run.intercept and (stand_in := self._run.intercept(address, provider)):
            return stand_in
        found = self._providers[provider.identity].get(key)
        if self._defers and (not found.config.is_wholly_known if found else provider.identity in self._unexpanded):
            cause = f"the configuration of {provider}{key_text(key)} is not known yet"
            raise NotYet("Invalid provider configuration", cause, "provider_config_unknown", cause, site.range)
        if found is None:
            raise ConfigError(
                "Provider instance not present",
                f"{address} needs {provider}{key_text(key)}, which the configuration does not have. An instance "
                "of a provider configuration must stay until every object that it manages is destroyed.",
            )
        # An error about any object may quote the provider's credentials.
        site.conceal_text(found.site.secrets)
        return self._run.probe.label(address, found) if self._run.probe else found


def provider_key(binding: Binding, module: ModuleValues, scope: Scope) -> InstanceKey:
    """The key of the provider configuration's instance that an instance with this scope uses."""
    if binding.key is None:
        return None
    if binding.key_module is not None:
        while module.parent and module.config.path != binding.key_module:
            module = module.parent
        scope = module.call_scope
    try:
        key: Value = convert(binding.key.evaluate(scope), STRING)
    except ConversionError as error:
        raise binding.key.fault("Invalid provider instance key", f"Unsuitable value: {error}.", scope) from None
    if not key.is_known:
        detail = "The key must be known when planning. With -allow-deferral, the resource waits until it is."
        cause = "the key of its provider is not known yet"
        raise NotYet("Invalid provider instance key", detail, "provider_config_unknown", cause, binding.key.range)
    if key.flags & ~BORROWED or key.is_null:
        detail = "The key must be a string, and neither null nor sensitive."
        raise binding.key.fault("Invalid provider instance key", detail, scope)
    return str(key.raw)
