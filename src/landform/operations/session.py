"""What every operation starts from: settings, the configuration, the state's store and the providers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from typing import TYPE_CHECKING

from msgspec import Struct

from landform.config.inputs import Assignment, Inputs, collect_inputs
from landform.config.loader import Locator, load_config, load_module
from landform.config.model import Config, Module, Variable
from landform.context import Context
from landform.diagnostics import ConfigError, Range
from landform.engine.interrupt import Interrupt
from landform.language.functions.table import Functions
from landform.operations.selection import current_workspace
from landform.storage.options import StateOptions
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.language.scope import Scope
    from landform.storage.backends.registry import BackendSettings
    from landform.storage.store import Store

GivenValues = Mapping[str, tuple[Value, Range | None]]


class Settings(Struct, frozen=True, kw_only=True):
    assignments: Sequence[Assignment] = ()
    python_providers: Mapping[str, object] = {}
    local_providers: bool = True  # whether `providers/*.py` beside the configuration may be run
    state: StateOptions = StateOptions()
    parallelism: int = 10
    ask: Callable[[Variable], str] | None = None  # for a required variable that nothing sets


class Session:
    """Reads files anew for each operation, so a long-lived workspace sees edits."""

    def __init__(self, context: Context, settings: Settings) -> None:
        if settings.parallelism < 1:
            raise ConfigError("Invalid parallelism", f"Use 1 or more; got {settings.parallelism}.")
        self.context = context
        self.settings = settings
        self.interrupt = Interrupt()
        self._store: Store | None = None
        self._answers: dict[str, str] = {}

    def functions(self, *, pure: bool = False, plan_timestamp: str | None = None) -> Functions:
        return Functions(self.context.directory, self.context.home, pure=pure, plan_timestamp=plan_timestamp)

    def inputs(self) -> Inputs:
        return collect_inputs(self.context, self.settings.assignments)

    def variables(self, module: Module, inputs: Inputs) -> GivenValues:
        """The root variables that are set. Each missing one is asked for once, however many operations follow."""
        return inputs.resolve(module, self._ask_once if self.settings.ask else None, self.context.warn)

    def ask(self, variable: Variable) -> tuple[Value, Range | None] | None:
        """The value that the user types, if there is a user."""
        module = Module(directory=".", variables={variable.name: variable})
        return self.variables(module, Inputs()).get(variable.name)

    def _ask_once(self, variable: Variable) -> str:
        if self.settings.ask and variable.name not in self._answers:
            self._answers[variable.name] = self.settings.ask(variable)
        return self._answers[variable.name]

    def root_module(self) -> Module:
        return load_module(self.context.directory)

    def config(
        self, inputs: Inputs | None = None, locate: Locator | None = None, sources: dict[str, bytes] | None = None
    ) -> Config:
        from landform.operations.installation import module_locator

        return load_config(
            self.context.directory,
            inputs=inputs or self.inputs(),
            locate=locate or module_locator(self.context),
            functions=self.functions(),
            workspace=current_workspace(self.context),
            sources=sources,
        )

    def backend(self, module: Module, inputs: Inputs | None = None) -> BackendSettings | None:
        from landform.operations.storage import configured_backend

        def scope() -> Scope:
            from landform.config.static import static_scope

            return static_scope(module, inputs or self.inputs(), self.functions(), current_workspace(self.context))

        return configured_backend(self.context, module, scope)

    @contextmanager
    def store(
        self, operation: str | None = None, module: Module | None = None, inputs: Inputs | None = None
    ) -> Iterator[Store]:
        """The state's store, locked if an operation is named. Nested uses share the outermost one and its lock."""
        from landform.operations.storage import open_store

        outer = self._store
        store = outer or open_store(
            self.context, self.settings.state, self.backend(module or self.root_module(), inputs)
        )
        self._store = store
        store.is_interrupted = lambda: self.interrupt.requested
        try:
            with store.locked(operation) if operation else nullcontext():
                yield store
        finally:
            self._store = outer
            if outer is None:
                store.close()
