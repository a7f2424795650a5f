"""What every operation starts from: settings, the configuration, the state's store and the providers."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from typing import TYPE_CHECKING, Final, Self

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses.parse import is_identifier
from landform.config.inputs import Assignment, Inputs, collect_inputs
from landform.config.loader import Locator, load_config, load_module
from landform.config.model import Config, Module, Variable
from landform.context import Context
from landform.diagnostics import ConfigError, Range
from landform.engine.interrupt import Interrupt
from landform.language.function_table import Functions
from landform.operations.selection import current_workspace
from landform.operations.shared_store import SharedStore
from landform.storage.options import StateOptions
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.encryption.targets import Encryption
    from landform.engine.graph.deprecations import DeprecationLevel
    from landform.install.providers.lockfile import Locks
    from landform.language.scope import Scope
    from landform.operations.backend_choice import BackendChoice
    from landform.operations.backend_init import Override
    from landform.operations.neighbours import Neighbours
    from landform.operations.profiling.profiler import Profiler
    from landform.plans.policy import Policy
    from landform.storage.backends.registry import BackendSettings
    from landform.storage.codec import StateCodec
    from landform.storage.store import Store
    from landform.tfpy.builder import Builder, Built, Mode

GivenValues = Mapping[str, tuple[Value, Range | None]]

_LOCAL_PROVIDERS: Final = "LANDFORM_LOCAL_PROVIDERS"


class Settings(Struct, frozen=True, kw_only=True):
    assignments: Sequence[Assignment] = ()
    python_providers: Mapping[str, object] = {}
    local_providers: bool = True  # whether `providers/*.py` and `*.tf.py` may be run
    backend_config: Sequence[Override] = ()
    state: StateOptions = StateOptions()
    parallelism: int = 10
    parallelism_for: Mapping[str, int] = {}
    deprecations: DeprecationLevel = "all"
    policies: Sequence[object] = ()  # paths, and rules
    ask: Callable[[Variable], str] | None = None  # for a required variable that nothing sets

    def check(self) -> None:
        for limit in (self.parallelism, *self.parallelism_for.values()):
            if not isinstance(limit, int) or limit < 1:
                raise ConfigError("Invalid parallelism", f"Use 1 or more; got {limit!r}.")
        for pattern in self.parallelism_for:
            if not is_identifier(pattern.replace("*", "_")):
                detail = f'"{pattern}" is not a resource type, or a pattern of types such as "aws_route53_*".'
                raise ConfigError("Invalid parallelism", detail)
        if self.deprecations not in ("all", "local", "none"):
            raise ConfigError("Invalid deprecations", 'Use "all", "local" or "none".')


class Session:
    """Reads files anew for each operation, so a long-lived workspace sees edits."""

    def __init__(self, context: Context, settings: Settings) -> None:
        settings.check()
        self.context = context
        self.settings = settings if _allows_local_providers(context) else replace(settings, local_providers=False)
        self.kept_providers: Locks | None = None  # what its own `init` selected, if others share the lock file
        self.interrupt = Interrupt()
        self.neighbours: Neighbours | None = None
        self.profiler: Profiler | None = None
        self.remembered_policy: Policy | None = None  # that of the preview which its plan is to follow
        self._shared = SharedStore()
        self._answers: dict[str, str] = {}
        self._built_for_lock: dict[str, Built] = {}

    @cached_property
    def backend_choice(self) -> BackendChoice:
        from landform.operations.backend_choice import BackendChoice

        return BackendChoice(self.context, self.settings.backend_config, private=self.context.data_dir is None)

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
        """For the commands that only need to find the state, which go on beside a fault that `init` lets pass."""
        with self._surveying() as building:
            return load_module(self.context.directory, lenient=True, generate=building.sources)

    def _surveying(self, *, runs_python: bool = True) -> Building:
        """Python may name a backend or a key that its JSON lacks as yet. If it may not run, the JSON must do."""
        return Building(self, "survey" if runs_python and self.settings.local_providers else "stored")

    def config(
        self,
        inputs: Inputs | None = None,
        locate: Locator | None = None,
        *,
        lenient: bool = False,
        building: Building | None = None,
    ) -> Config:
        """Runs the Python files and keeps their JSON current, unless the caller's `building` is to do otherwise."""
        from landform.operations.installation import module_locator

        earlier, self._built_for_lock = self._built_for_lock, {}
        scope = nullcontext(building) if building else Building(self, "write", earlier)
        with self.context.timed("Load the configuration"), scope as building:
            return load_config(
                self.context.directory,
                inputs=inputs or self.inputs(),
                locate=locate or module_locator(self.context),
                functions=self.functions(),
                workspace=current_workspace(self.context),
                lenient=lenient,
                generate=building.sources,
            )

    def _built_root_module(self) -> Module:
        """Python may name the backend, so it runs before an apply takes the lock. The plan that follows reuses that."""
        with Building(self, "memory") as building:
            module = load_module(self.context.directory, lenient=True, generate=building.sources)
        self._built_for_lock = building.built
        return module

    def backend(self, module: Module, inputs: Inputs | None = None) -> BackendSettings | None:
        from landform.operations.storage import configured_backend

        def scope() -> Scope:
            from landform.config.static import static_scope

            return static_scope(module, inputs or self.inputs(), self.functions(), current_workspace(self.context))

        return configured_backend(self.context, module, scope)

    def backend_settings(self, module: Module | None = None, inputs: Inputs | None = None) -> BackendSettings:
        """The backend block, completed by what `init` or the caller has added to it."""
        return self.backend_choice.settings(self.backend(module or self.root_module(), inputs))

    def encryption(
        self,
        module: Module | None = None,
        inputs: Inputs | None = None,
        workspace: str | None = None,
        *,
        runs_python: bool = True,
    ) -> Encryption | None:
        """The keys and methods of `module`, or of the files on disk, with those of TF_ENCRYPTION. None if none."""
        from landform.operations.encryption import configured_encryption, module_with_encryption

        with self._surveying(runs_python=runs_python) as building:
            if (root := module or module_with_encryption(self.context, building.sources)) is None:
                return None

        def unset(variable: Variable) -> tuple[Value, Range | None] | None:
            """A saved plan's `inputs` lack the ephemeral variables."""
            given = self.inputs().value_of(variable) if variable.ephemeral else None
            return given or (self.ask(variable) if variable.default is None else None)

        def scope() -> Scope:
            from landform.config.static import StaticValues

            name = workspace or current_workspace(self.context)
            return StaticValues.of_root(root, inputs or self.inputs(), self.functions(), name, unset).scope

        return configured_encryption(self.context, root, scope)

    def state_codec(
        self, module: Module | None = None, inputs: Inputs | None = None, workspace: str | None = None
    ) -> StateCodec:
        """A key may depend on `terraform.workspace`, so the state of another workspace needs a codec of its own."""
        from landform.storage.codec import CLEAR

        encryption = self.encryption(module, inputs, workspace)
        return (encryption and encryption.state) or CLEAR

    @contextmanager
    def store(
        self, operation: str | None = None, module: Module | None = None, inputs: Inputs | None = None
    ) -> Iterator[Store]:
        """The state's store, locked if an operation is named. Nested uses share the outermost one and its lock."""
        if operation is None:
            with self._shared.reading(partial(self._open_store, module, inputs)) as store:
                yield store
        else:
            with self._shared.running(), self.hold_lock(operation, module, inputs) as store:
                yield store

    @contextmanager
    def hold_lock(self, operation: str, module: Module | None = None, inputs: Inputs | None = None) -> Iterator[Store]:
        """Keeps the lock for the operations to come, which may run on any thread."""

        def open_store() -> Store:
            return self._open_store(module or (self._built_root_module() if operation == "apply" else None), inputs)

        try:
            with self._shared.holding(operation, open_store) as store:
                yield store
        finally:
            self._built_for_lock = {}

    def _open_store(self, module: Module | None, inputs: Inputs | None) -> Store:
        from landform.storage.opening import store_at

        module = module or self.root_module()
        settings, codec = self.backend_settings(module, inputs), self.state_codec(module, inputs)
        store = store_at(self.context, self.settings.state, settings, current_workspace(self.context), codec)
        store.is_interrupted = lambda: self.interrupt.requested
        return store


class Building:
    """One load's Python files. It loads nothing until it meets one."""

    def __init__(self, session: Session, mode: Mode, earlier: dict[str, Built] | None = None) -> None:
        self._session, self._mode, self._earlier = session, mode, earlier or {}
        self._builder: Builder | None = None

    def sources(self, directory: str, names: Collection[str]) -> Mapping[str, bytes]:
        if self._builder is None:
            from landform.tfpy.builder import Builder

            session = self._session
            allowed = session.settings.local_providers
            self._builder = Builder(session.context, session.interrupt, self._mode, self._earlier, is_allowed=allowed)
        return self._builder.sources(directory, names)

    @property
    def built(self) -> dict[str, Built]:
        return self._builder.built if self._builder else {}

    @property
    def outlined(self) -> set[str]:
        return self._builder.outlined if self._builder else set()

    @property
    def stale(self) -> list[str]:
        """The JSON files that were missing or out of date."""
        return self._builder.stale if self._builder else []

    def write(self) -> None:
        if self._builder:
            self._builder.write()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type[BaseException] | None, *details: object) -> None:
        if self._builder:
            self._builder.close()
            if not failure:
                self._builder.finish()


def _allows_local_providers(context: Context) -> bool:
    """Reads the switch from the environment. An unknown word is an error, so that a typo does not run the files."""
    text = context.env.get(_LOCAL_PROVIDERS) or "true"
    if text.lower() not in ("0", "false", "1", "true"):
        raise ConfigError(f"Invalid {_LOCAL_PROVIDERS}", f'Use "true" or "false"; got "{text}".')
    return text.lower() in ("1", "true")
