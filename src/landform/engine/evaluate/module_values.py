"""The values of one module instance, which is what references resolve against.

The value of a whole resource or module call is built once, so `a.b[each.key]` costs O(1) for each instance.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from landform.addresses import InstanceKey, ModuleInstance, Resource
from landform.config.model import Config
from landform.engine.evaluate.expansion import Expansion
from landform.engine.evaluate.exposure import Exposure
from landform.engine.graph.references import check_subject, literal_key, named_output
from landform.language.function_table import Functions
from landform.language.references import Reference
from landform.language.scope import Scope
from landform.values.value import DYNAMIC_UNKNOWN, Value, object_of


class Instances:
    """One resource in one module instance. `fallback` stands in for an instance that the walk has not set.

    A walk that does not bring about every declared instance sets `present`, which gives the keys that will exist.
    """

    __slots__ = ("_fallback", "_stale", "_values", "_whole", "expansion", "present")

    def __init__(self, expansion: Expansion, fallback: Callable[[InstanceKey], Value]) -> None:
        self.expansion = expansion
        self.present: Callable[[], Iterable[InstanceKey]] | None = None
        self._fallback = fallback
        self._values: dict[InstanceKey, Value] = {}
        self._whole: Value | None = None
        self._stale: set[InstanceKey] = set()

    def put(self, key: InstanceKey, value: Value) -> None:
        self._values[key] = value
        if self._whole is not None:
            self._stale.add(key)

    def get(self, key: InstanceKey) -> Value:
        if key not in self._values:
            self._values[key] = self._fallback(key)
        return self._values[key]

    def whole(self, wanted: InstanceKey = None) -> Value:
        """The value of the whole resource. If only the key `wanted` will be read, the others may be out of date."""
        is_narrow = wanted is not None and wanted in self.expansion.keys
        if self._whole is None or (wanted in self._stale if is_narrow else self._stale):
            shape = self.expansion.with_keys(self.present()) if self.present else self.expansion
            self._whole = shape.combine({key: self.get(key) for key in shape.keys})
            self._stale.clear()
        return self._whole


class Called:
    """One module call in one module instance."""

    __slots__ = ("_built", "expansion", "instances")

    def __init__(self, expansion: Expansion, instances: dict[InstanceKey, ModuleValues]) -> None:
        self.expansion = expansion
        self.instances = instances
        self._built: dict[str | int, Value] = {}

    def value(self, output: str | None) -> Value:
        """The call's value, with only this output if one is named. The others may not be evaluated yet."""
        # `module.m[*].o` may be evaluated before the other outputs, so the whole is good only until there are more.
        version = output or next((len(module.outputs) for module in self.instances.values()), 0)
        if version not in self._built:
            objects = {key: module.outputs_object(output) for key, module in self.instances.items()}
            self._built[version] = self.expansion.combine(objects)
        return self._built[version]


class ModuleValues:
    __slots__ = (
        "address",
        "ambient",
        "call_scope",
        "calls",
        "config",
        "exposure",
        "functions",
        "locals",
        "outputs",
        "parent",
        "resources",
        "scope",
        "variables",
    )

    def __init__(
        self,
        address: ModuleInstance,
        config: Config,
        functions: Functions,
        ambient: Mapping[tuple[str, str], Value],
        exposure: Exposure,
        parent: ModuleValues | None = None,
        call_scope: Scope | None = None,
    ) -> None:
        self.address, self.config, self.functions, self.parent = address, config, functions, parent
        self.ambient = ambient  # `path.*` and `terraform.*`
        self.exposure = exposure
        self.variables: dict[str, Value] = {}
        self.locals: dict[str, Value] = {}
        self.outputs: dict[str, Value] = {}
        self.resources: dict[Resource, Instances] = {}
        self.calls: dict[str, Called] = {}
        self.scope = Scope({}, self.resolve, functions, exposure.exposes)
        self.call_scope = call_scope or self.scope  # the caller's, with this instance's `count` or `each`

    def scope_with(self, variables: Mapping[str, Value]) -> Scope:
        return Scope(variables, self.scope.resolve, self.functions, self.scope.exposes)

    def resolve(self, reference: Reference) -> Value:
        try:
            if reference.resource:
                return self.resources[reference.resource].whole(literal_key(reference))
            if reference.kind == "var":
                return self.variables[reference.name]
            if reference.kind == "local":
                return self.locals[reference.name]
            if reference.kind == "module":
                output = named_output(self.config.module.calls[reference.name], reference)
                called = self.calls[reference.name]
                return called.value(output if output in self.config.children[reference.name].module.outputs else None)
            return self.ambient[reference.kind, reference.name]
        except KeyError:
            # The graph has checked a configuration's references, but not those typed into a console.
            check_subject(self.config.module, reference)
            return DYNAMIC_UNKNOWN

    def outputs_object(self, only: str | None = None) -> Value:
        declared = self.config.module.outputs
        names = [only] if only is not None and only in declared else declared
        return object_of({name: self.outputs.get(name, DYNAMIC_UNKNOWN) for name in names})
