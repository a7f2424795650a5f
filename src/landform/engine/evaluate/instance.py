"""One instance of a resource block, with the scope that its expressions see."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from msgspec import Struct

from landform.addresses import InstanceAddress, InstanceKey, ResourceAddress
from landform.diagnostics import ConfigError
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.graph.nodes import ActionNode, ResourceNode
from landform.language.scope import Scope
from landform.plans.rules.blocks import without_write_only
from landform.values.marks import marked_paths
from landform.values.paths import path_text, step_key
from landform.values.value import ANY_MARKS, EPHEMERAL, Value


class Instance(Struct, frozen=True, gc=False):
    node: ResourceNode
    module: ModuleValues
    address: InstanceAddress
    iterators: Callable[[InstanceKey], Mapping[str, Value]]  # gives `count` or `each`

    @property
    def scope(self) -> Scope:
        """Made when it is needed, since it takes more memory than the planned object does."""
        return self.module.scope_with(self.iterators(self.address.key))

    def arguments(self) -> Value:
        return evaluate_arguments(self.node, self.scope)

    def set_value(self, value: Value) -> None:
        """Sets the value that references to the instance give."""
        self.module.resources[self.address.resource].put(self.address.key, value)
        if value.flags & ANY_MARKS:
            self.module.exposure.note(self.address, value)

    def scope_with_self(self, value: Value | None = None) -> Scope:
        if value is None:
            value = self.module.resources[self.address.resource].get(self.address.key)
        return self.module.scope_with({**self.iterators(self.address.key), "self": value})


def keys_by_resource(addresses: Iterable[InstanceAddress]) -> dict[ResourceAddress, list[InstanceKey]]:
    keys: dict[ResourceAddress, list[InstanceKey]] = {}
    for address in addresses:
        keys.setdefault(address.whole, []).append(address.key)
    return keys


def evaluate_arguments(node: ResourceNode | ActionNode, scope: Scope) -> Value:
    """The block's arguments. Nothing that reaches a state or a plan may be ephemeral."""
    parts = node.parts
    config = parts.body.evaluate(scope)
    if config.deep_marks & EPHEMERAL and node.address.resource.mode != "ephemeral":
        for path in marked_paths(without_write_only(parts.schema.block, config), EPHEMERAL):
            keys = [key for key in map(step_key, path) if isinstance(key, str | int)]
            place = "plan" if isinstance(node, ActionNode) else "state"
            raise ConfigError(
                "Invalid use of ephemeral value",
                f'"{path_text(path[:1])[1:]}" is saved in the {place}. Only a write-only argument takes such a value.',
                at=parts.body.locate(keys) or node.range,
            )
    return config
