"""`init`: modules first, since they name the providers; then the backend, whose state may name more."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from landform.config.inputs import Inputs
from landform.config.loader import Locator
from landform.config.model import Config, Module
from landform.config.requirements import provider_requirements
from landform.diagnostics import ConfigError
from landform.events import Notice
from landform.files import reporting
from landform.install.modules.installer import module_installer
from landform.install.modules.variants import with_variants
from landform.install.providers.installer import install_providers
from landform.operations.backend_init import Override, init_backend
from landform.operations.installation import module_locator
from landform.operations.providers import Requirements, requirements_of
from landform.operations.session import Building, Session
from landform.operations.suite_modules import modules_of_tests
from landform.state.model import Snapshot


class InitOptions(Struct, frozen=True, kw_only=True):
    upgrade: bool = False
    from_module: str | None = None
    get: bool = True
    backend: bool = True
    backend_config: Sequence[Override] = ()  # the session's own; see `backend_choice`
    backend_flags: Sequence[str] = ()  # -backend-config, which sets the backend of the data directory
    reconfigure: bool = False
    migrate_state: bool = False
    confirm: Callable[[str], bool] | None = None
    plugin_dirs: Sequence[str] = ()
    lockfile_readonly: bool = False
    test_directory: str | None = None


def initialise(session: Session, options: InitOptions) -> bool:
    """Returns whether the directory has any configuration."""
    with _taking_turns(session.context.directory):
        return _initialise(session, options)


@contextmanager
def _taking_turns(directory: Path) -> Iterator[None]:
    """One `init` at a time in a folder, since each reads and then rewrites the lock file and the data directory."""
    with reporting("Unreadable module directory", directory):
        descriptor = os.open(directory, os.O_RDONLY)
    try:
        with suppress(OSError):  # some network file systems cannot lock a directory
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _shares_folder(session: Session, options: InitOptions) -> bool:
    """Whether the caller has shown that other workspaces may use the same module."""
    context = session.context
    return bool(context.workspace or context.data_dir or options.backend_config or session.backend_choice.overrides)


@contextmanager
def _modules(session: Session, options: InitOptions) -> Iterator[Locator]:
    if not options.get:
        yield module_locator(session.context)
        return
    may_add = _shares_folder(session, options) and session.context.data_dir is None
    with module_installer(session.context, options.upgrade) as locate:
        yield with_variants(session.context, locate, may_add=may_add)


def _initialise(session: Session, options: InitOptions) -> bool:
    context = session.context
    if options.from_module:
        from landform.install.modules.copy import copy_module

        copy_module(context, options.from_module)
    inputs = session.inputs()
    # What was just copied is from elsewhere, and nobody has read its Python yet.
    # No JSON is written, or a `generate -check` that follows in CI could never fail.
    with Building(session, "stored" if options.from_module else "outline") as building:
        config, *tested = _load(session, inputs, options, building)
    if has_python := bool(building.built):
        from landform.operations.generation import announce, announce_stale, rebuild, refresh_bindings

        load = partial(_load, session, inputs, replace(options, upgrade=False))
        if building.outlined:
            install = partial(_install, session, options, Snapshot(), is_final=False)
            install([config, *tested])
            announce(session, refresh_bindings(session, [config, *tested], building.outlined))
            (config, *tested), building, written = rebuild(session, load, install)
            announce(session, written)
    if not config.module.files and not tested:
        return False
    state = _prepare_backend(session, config.module, inputs, options) if options.backend else Snapshot()
    _install(session, options, state, [config, *tested])
    if has_python:
        if written := refresh_bindings(session, [config, *tested], ()):
            _, building, later = rebuild(session, load)
            announce(session, written + later)
        announce_stale(session, building)
    return True


def _load(session: Session, inputs: Inputs, options: InitOptions, building: Building) -> list[Config]:
    """The configuration, and then the modules that its tests use."""
    with _modules(session, options) as locate:
        config = session.config(inputs, locate, lenient=True, building=building)
        return [config, *modules_of_tests(session, inputs, locate, building, options.test_directory)]


def _install(
    session: Session, options: InitOptions, state: Snapshot, configs: Sequence[Config], *, is_final: bool = True
) -> None:
    session.context.emit(Notice("Initializing provider plugins..."))
    shared = _shares_folder(session, options)
    selected = install_providers(
        session.context,
        _requirements(configs[0], state, configs[1:]),
        upgrade=options.upgrade,
        plugin_dirs=options.plugin_dirs,
        lockfile_readonly=options.lockfile_readonly,
        prune=is_final and not shared,
    )
    session.kept_providers = selected if shared else None


def install_modules(session: Session, upgrade: bool, test_directory: str | None = None) -> None:
    inputs, options = session.inputs(), InitOptions(upgrade=upgrade, test_directory=test_directory)
    with _taking_turns(session.context.directory), Building(session, "outline") as building:
        _load(session, inputs, options, building)


def _requirements(config: Config, state: Snapshot, tested: Sequence[Config]) -> Requirements:
    requirements = requirements_of(config, state)
    for each in tested:
        for source, constraints in provider_requirements(each).items():
            requirements[source] = list(dict.fromkeys([*requirements.get(source, ()), *constraints]))
    return requirements


def _prepare_backend(session: Session, module: Module, inputs: Inputs, options: InitOptions) -> Snapshot:
    session.context.emit(Notice("Initializing the backend..."))
    block, choice = session.backend(module, inputs), session.backend_choice
    own = [*session.settings.backend_config, *options.backend_config] if options.backend_config else choice.overrides
    if own and options.backend_flags:
        raise ConfigError("Incompatible backend options", "Use backend_config or backend_flags, not both.")
    if options.migrate_state:
        choice.check_can_migrate()
    if choice.claim(block, own, replaces=options.migrate_state or options.reconfigure):
        init_backend(
            session.context,
            block,
            overrides=own or options.backend_flags,
            reconfigure=options.reconfigure,
            migrate=options.migrate_state,
            confirm=options.confirm,
            options=session.settings.state,
            codec_of=partial(session.state_codec, module, inputs),
        )
        if options.backend_flags or (options.reconfigure and not own):
            choice.clear_note()
    choice.initialised(block, own)
    with session.store(None, module, inputs) as store:
        return store.read()
