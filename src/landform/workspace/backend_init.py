"""The backend's part of `init`: settle its settings, and move the states if it has changed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import Any

from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ConfigError, warning
from landform.events import Notice
from landform.language.expression import Expression
from landform.language.scope import Scope
from landform.state.compare import same_content
from landform.state.model import Snapshot
from landform.storage.backends.arguments import kind_of, plain_argument, without_nulls
from landform.storage.backends.base import DEFAULT_WORKSPACE
from landform.storage.backends.local import LocalBackend
from landform.storage.backends.registry import BackendSettings, open_backend
from landform.storage.files import reporting
from landform.storage.record import read_record, remove_record, write_record
from landform.storage.store import Store
from landform.syntax.parser import parse_expression, parse_file
from landform.values.value import Value, string
from landform.workspace.selection import StateOptions, current_workspace
from landform.workspace.storage import evaluate_arguments, store_at
from landform.workspace.workspaces import remember_selection, workspace_names


def init_backend(
    context: Context,
    backend: BackendSettings | None,
    *,
    overrides: Sequence[str],
    reconfigure: bool,
    migrate: bool,
    force_copy: bool,
    confirm: Callable[[str], bool] | None,
    options: StateOptions,
) -> None:
    if reconfigure and migrate:
        raise ConfigError("Incompatible command-line options", "Use -migrate-state or -reconfigure, not both.")
    if overrides and backend is None:
        context.warn(warning("Missing backend configuration", "-backend-config has no backend block to add to."))
    record = None if reconfigure else read_record(context)
    if backend is None and record is None:
        remove_record(context)
        return
    if backend and record and record.matches(backend) and not overrides:
        wanted = record.settings
    else:
        wanted = _completed(context, backend, overrides) if backend else BackendSettings()
    changed = record is None or backend is None or wanted != record.settings
    if record and changed and not (migrate or force_copy):
        detail = (
            'Run "landform init -migrate-state" to move the state to the new backend, '
            'or "landform init -reconfigure" to leave it where it is.'
        )
        raise ConfigError("Backend configuration changed", detail)
    if changed:
        source = record.settings if record else BackendSettings()
        locking = StateOptions(lock=options.lock, lock_timeout=options.lock_timeout)
        _Migration(context, source, wanted, locking, (lambda _: True) if force_copy else confirm, record is None).run()
    if backend is None:
        remove_record(context)
        context.emit(Notice("Successfully unset the backend. The state is now kept locally."))
    elif changed:
        write_record(context, backend, wanted)
        context.emit(Notice(f'Successfully configured the backend "{wanted.type}"!'))
    elif record and not record.matches(backend):
        write_record(context, backend, wanted)


def _completed(context: Context, block: BackendSettings, overrides: Sequence[str]) -> BackendSettings:
    """The block with each -backend-config, a `NAME=VALUE` or a file, laid over it."""
    arguments = dict(block.arguments)
    for override in filter(None, overrides):
        name, equals, text = override.partition("=")
        name = name.strip()
        if equals:
            arguments[name] = plain_argument(block.type, name, _flag_value(block.type, name, text))
        else:
            arguments |= _file_arguments(context, block.type, override)
    return BackendSettings(block.type, without_nulls(arguments))


def _flag_value(backend: str, name: str, text: str) -> Value:
    wanted = kind_of(backend).types.get(name)
    if wanted is None or wanted.is_primitive:
        return string(text)
    return Expression(parse_expression(text, f"<-backend-config={name}>")).evaluate(Scope({}, None, None))


def _file_arguments(context: Context, backend: str, name: str) -> dict[str, Any]:
    with reporting("Failed to read the -backend-config file", name):
        data = (context.directory / name).read_bytes()
    return evaluate_arguments(backend, parse_file(name, data, is_secret=True), lambda: Scope({}, None, None))


class _Migration(Struct):
    context: Context
    source: BackendSettings
    target: BackendSettings
    options: StateOptions
    confirm: Callable[[str], bool] | None
    is_first_backend: bool

    def run(self) -> None:
        selected, names = current_workspace(self.context), workspace_names(self.context, self.source)
        with closing(open_backend(self.context, self.target, DEFAULT_WORKSPACE)) as backend:
            single = not backend.has_workspaces
            backend.read()  # settings that do not work are not saved
        if not single:
            for name in names:
                self._move(name, name)
            if selected not in workspace_names(self.context, self.target):
                self.context.warn(warning("Workspace not found", f'The backend has no state for "{selected}" yet.'))
            return
        self._move(selected, DEFAULT_WORKSPACE)
        if others := [name for name in names if name not in (selected, DEFAULT_WORKSPACE)]:
            detail = f"The {self.target.type} backend holds one state. These stay where they are: {', '.join(others)}."
            self.context.warn(warning("Workspaces not migrated", detail))
        if selected != DEFAULT_WORKSPACE:
            remember_selection(self.context, DEFAULT_WORKSPACE)

    def _move(self, name: str, new_name: str) -> None:
        with (
            closing(store_at(self.context, self.options, self.source, name)) as source,
            closing(store_at(self.context, self.options, self.target, new_name)) as target,
        ):
            if source.backend.identity == target.backend.identity or self._has_nothing(source):
                return
            with source.locked("migration source state"), target.locked("migration destination state"):
                snapshot = source.read()
                copied = self._copy(snapshot, source, target)
                declined = not copied and not snapshot.is_empty
                if (copied or declined) and self.is_first_backend and isinstance(source.backend, LocalBackend):
                    # Left in place, it would be offered again, stale, by the next init in a fresh data directory.
                    source.backend.set_aside()
                    self.context.emit(Notice(f"The local state is now only in {source.backend.location}.backup."))

    def _has_nothing(self, store: Store) -> bool:
        if self.is_first_backend and not store.backend.read():
            return True  # the peers empty a local state that they have moved
        return store.read().is_empty and (store.workspace == DEFAULT_WORKSPACE or not store.exists)

    def _copy(self, snapshot: Snapshot, source: Store, target: Store) -> bool:
        present = target.read() if target.backend.read() else Snapshot()
        if present.lineage == snapshot.lineage and same_content(present, snapshot):
            return True
        if snapshot.is_empty and target.backend.read():
            return False
        if not snapshot.is_empty and not self._approved(source, target, present):
            return False
        target.overwrite(snapshot)
        self.context.emit(Notice(f"Copied the state from {source.backend.location} to {target.backend.location}."))
        return True

    def _approved(self, source: Store, target: Store, present: Snapshot) -> bool:
        question = f"Do you want to copy the state in {source.backend.location} to {target.backend.location}?"
        if not present.is_empty:
            question += f" That overwrites a state with {len(present.resources)} resource(s), serial {present.serial}."
        if self.confirm is None:
            detail = f"{question}\n\nAnswer by running init with input enabled, or with -force-copy for yes."
            raise ConfigError("Can't ask approval for state migration when interactive input is disabled", detail)
        return self.confirm(question)
