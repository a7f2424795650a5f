"""Provider configurations once they are evaluated, and which of them an object belongs to."""

from __future__ import annotations

from landform.addresses import InstanceKey, ProviderConfigAddress, key_text
from landform.config.model import Repetition
from landform.diagnostics import ConfigError
from landform.engine.evaluate.expansion import SINGLE, Expansion, expand
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.findings import Findings, Place
from landform.engine.graph.bindings import Binding
from landform.engine.graph.nodes import ProviderNode
from landform.engine.providers.pool import ConfiguredProvider, ProviderPool
from landform.language.scope import Scope
from landform.plans.rules.blocks import empty_object
from landform.values.convert import convert
from landform.values.paths import ConversionError
from landform.values.types import STRING
from landform.values.value import Value


def provider_expansion(node: ProviderNode, scope: Scope, *, allow_unknown: bool = False) -> Expansion:
    if node.block is None or node.block.for_each is None:
        return SINGLE
    return expand(Repetition("for_each", node.block.for_each), scope, allow_unknown=allow_unknown)


class Configurations:
    def __init__(self, pool: ProviderPool, findings: Findings) -> None:
        self._pool, self._findings = pool, findings
        self._instances: dict[ProviderConfigAddress, dict[InstanceKey, ConfiguredProvider]] = {}

    def evaluate(self, node: ProviderNode, module: ModuleValues) -> None:
        expansion = provider_expansion(node, module.scope)
        self._instances[node.address.identity] = {
            key: self._configured(node, key, module.scope_with(expansion.iterators(key))) for key in expansion.keys
        }

    def _configured(self, node: ProviderNode, key: InstanceKey, scope: Scope) -> ConfiguredProvider:
        schema = self._pool.schema(node.address.source).config
        place = Place(self._findings, f"{node.address}{key_text(key)}", node.range, node.body)
        config = node.body.evaluate(scope) if node.body else empty_object(schema)
        return ConfiguredProvider(self._pool, node.address.source, config, place)

    def get(self, address: ProviderConfigAddress, key: InstanceKey, user: object) -> ConfiguredProvider:
        found = self._instances[address.identity].get(key)
        if found is None:
            raise ConfigError(
                "Provider instance not present",
                f"{user} needs {address}{key_text(key)}, which the configuration does not have. An instance of a "
                "provider configuration must stay until every object that it manages is destroyed.",
            )
        return found


def provider_key(binding: Binding, module: ModuleValues, scope: Scope) -> InstanceKey:
    """Which instance of the configuration a resource instance picks."""
    if binding.key is None:
        return None
    if binding.key_module is not None:
        while module.parent and module.config.path != binding.key_module:
            module = module.parent
        scope = module.call_scope
    try:
        key: Value = convert(binding.key.evaluate(scope), STRING)
    except ConversionError as error:
        raise ConfigError(
            "Invalid provider instance key", f"Unsuitable value: {error}.", at=binding.key.range
        ) from None
    if key.flags or key.is_null:
        detail = "The key must be a string that is known, and neither null nor sensitive."
        raise ConfigError("Invalid provider instance key", detail, at=binding.key.range)
    return str(key.raw)
