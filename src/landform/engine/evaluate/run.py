"""What the engine is handed for one operation."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Protocol

from msgspec import Struct

from landform.addresses import InstanceAddress, ModuleInstance, ProviderConfigAddress
from landform.config.model import Config
from landform.diagnostics import Diagnostic
from landform.engine.evaluate.module_values import ModuleValues
from landform.engine.graph.builder import build_graph
from landform.engine.graph.deprecations import DeprecationLevel
from landform.engine.graph.model import Graph
from landform.engine.graph.provisioners import FindProvisioner
from landform.engine.graph.scheduler import Job, T
from landform.engine.guard import Guard
from landform.engine.interrupt import Interrupt
from landform.engine.providers.pool import ProviderHandle, ProviderPool
from landform.events import Listener
from landform.language.function_table import Functions
from landform.plans.dag import Dag
from landform.values.value import Value


class Probe(Protocol):
    """Times the jobs of a walk, for a profile."""

    def watch(self, dag: Dag[T], visit: Callable[[T], Sequence[Job]]) -> Callable[[T], Sequence[Job]]: ...

    def label(self, address: InstanceAddress, handle: ProviderHandle) -> ProviderHandle:
        """The handle, with its calls noted as that object's."""


class Run(Struct, frozen=True, kw_only=True):
    config: Config
    providers: ProviderPool
    provisioner: FindProvisioner
    functions: Functions
    emit: Listener
    warn: Callable[[Diagnostic], None]
    interrupt: Interrupt
    parallelism: int
    parallelism_for: Mapping[str, int] = {}  # by a pattern of resource types
    in_place: bool = False  # no job ever waits, and there is no event loop
    probe: Probe | None = None
    deprecations: DeprecationLevel = "all"
    workspace: str
    launch_directory: str
    awaits_other_stacks: bool = False  # a data source may look for what their applies have yet to make
    guard: Guard | None = None  # for an apply
    # For tests of a configuration: stand-ins for an object's provider and for a module, and a last look at the values.
    intercept: Callable[[InstanceAddress, ProviderConfigAddress], ProviderHandle | None] | None = None
    module_outputs: Callable[[ModuleInstance, Config], dict[str, Value] | None] | None = None
    inspect: Callable[[ModuleValues], None] | None = None
    is_test: bool = False  # a module that is written to be called may have ephemeral outputs

    def graph(self) -> Graph:
        return build_graph(self.config, self.providers, self.provisioner)
