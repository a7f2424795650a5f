"""Finds the state: the backend block, and the store that it leads to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING, Any

from msgspec.structs import replace

from landform.context import Context
from landform.diagnostics import ConfigError, Error
from landform.state.model import Snapshot
from landform.storage.backends.arguments import kind_of, plain_argument, without_nulls
from landform.storage.backends.base import DEFAULT_WORKSPACE
from landform.storage.backends.local import LocalBackend
from landform.storage.backends.registry import BackendSettings, open_backend
from landform.storage.record import read_record
from landform.storage.store import Store
from landform.workspace.selection import StateOptions, checked_workspace_name, current_workspace

if TYPE_CHECKING:
    from landform.config.model import Module
    from landform.language.scope import Scope
    from landform.syntax.tree import Body
    from landform.values.value import Value

__all__ = [
    "BackendSettings",
    "Store",
    "configured_backend",
    "open_file_store",
    "open_store",
    "read_remote_state",
]


def configured_backend(context: Context, module: Module, scope: Callable[[], Scope]) -> BackendSettings | None:
    """The backend block, evaluated."""
    if module.backend is None:
        return None
    kind_of(module.backend.type, module.backend.range)
    arguments = evaluate_arguments(module.backend.type, module.backend.body, scope)
    return BackendSettings(module.backend.type, without_nulls(arguments))


def evaluate_arguments(backend: str, body: Body, scope: Callable[[], Scope]) -> dict[str, Any]:
    from landform.language.expression import Expression

    attributes = body.just_attributes()
    if not attributes:
        return {}
    arguments, within = {}, scope()
    for name, attribute in attributes.items():
        value = Expression(attribute.expr).evaluate(within)
        if value.deep_marks:
            detail = (
                f'"{name}" is sensitive or ephemeral, and the backend\'s settings are saved in the data directory. '
                "Pass secrets in the backend's environment variables."
            )
            raise ConfigError("Backend config contains sensitive values", detail, at=attribute.range)
        arguments[name] = plain_argument(backend, name, value, attribute.range)
    return arguments


def initialised_backend(context: Context, block: BackendSettings | None) -> BackendSettings:
    """The settings that `init` saved, if they still stand for this block."""
    record = read_record(context)
    if record is None and block is None:
        return BackendSettings()
    if record and block and record.matches(block):
        return record.settings
    if record is None:
        reason = 'The backend block is new. Run "landform init".'
    else:
        change = "has changed" if block else "is gone"
        reason = (
            f'The block of the {record.type} backend {change}. Run "landform init -migrate-state" to move the state, '
            'or "landform init -reconfigure" to leave it where it is.'
        )
    raise ConfigError('Backend initialization required, please run "landform init"', reason)


def open_store(context: Context, options: StateOptions, backend: BackendSettings | None) -> Store:
    return store_at(context, options, initialised_backend(context, backend), current_workspace(context))


def open_file_store(context: Context, options: StateOptions) -> Store:
    """The file `options.path`, whatever the configuration says."""
    return store_at(context, options, BackendSettings(), DEFAULT_WORKSPACE)


def store_at(context: Context, options: StateOptions, settings: BackendSettings, workspace: str) -> Store:
    if settings.type != "local" and (options.path or options.out or options.backup not in (None, "-")):
        detail = f"-state, -state-out and -backup name local files, and this state is in the {settings.type} backend."
        raise ConfigError("Incompatible command-line options", detail)
    backend = (
        LocalBackend(context, settings.arguments, workspace, options.path, options.out, options.backup)
        if settings.type == "local"
        else open_backend(context, settings, workspace)
    )
    return Store(context, backend, workspace, lock=options.lock, lock_timeout=options.lock_timeout)


@contextmanager
def _about(argument: str) -> Iterator[None]:
    """Points errors at an argument of `terraform_remote_state`."""
    try:
        yield
    except Error as error:
        raise Error(replace(each, attribute=(argument,)) for each in error.diagnostics) from None


def read_remote_state(context: Context, type: str, config: Value, workspace: str) -> Snapshot | None:
    """Another configuration's state, read without its lock. None if it has none."""
    with _about("backend"):
        kind_of(type)
    with _about("config"):
        if not config.is_null and not isinstance(config.raw, dict):
            raise ConfigError("Invalid backend configuration", "The configuration must be an object.")
        arguments = {name: plain_argument(type, name, value) for name, value in (config.raw or {}).items()}
    settings = BackendSettings(type, without_nulls(arguments))
    with closing(store_at(context, StateOptions(), settings, checked_workspace_name(workspace))) as store:
        snapshot = store.read()
        return snapshot if store.exists else None
