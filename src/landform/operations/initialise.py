"""`init`: modules first, since they name the providers; then the backend, whose state may name more."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import nullcontext

from msgspec import Struct

from landform.config.inputs import Inputs
from landform.config.model import Config, Module
from landform.config.requirements import provider_requirements
from landform.events import Notice
from landform.install.modules.installer import module_installer
from landform.install.providers.installer import install_providers
from landform.operations.backend_init import init_backend
from landform.operations.installation import module_locator
from landform.operations.providers import Requirements, requirements_of
from landform.operations.session import Session
from landform.operations.suite_modules import modules_of_tests
from landform.state.model import Snapshot


class InitOptions(Struct, frozen=True, kw_only=True):
    upgrade: bool = False
    from_module: str | None = None
    get: bool = True
    backend: bool = True
    backend_config: Sequence[str] = ()
    reconfigure: bool = False
    migrate_state: bool = False
    force_copy: bool = False
    confirm: Callable[[str], bool] | None = None
    plugin_dirs: Sequence[str] = ()
    lockfile_readonly: bool = False
    test_directory: str | None = None


def initialise(session: Session, options: InitOptions) -> bool:
    """Returns whether the directory has any configuration."""
    context = session.context
    if options.from_module:
        from landform.install.modules.copy import copy_module

        copy_module(context, options.from_module)
    inputs = session.inputs()
    with module_installer(context, options.upgrade) if options.get else nullcontext(module_locator(context)) as locate:
        config = session.config(inputs, locate)
        tested = modules_of_tests(session, inputs, locate, options.test_directory)
    if not config.module.files and not tested:
        return False
    state = _prepare_backend(session, config.module, inputs, options) if options.backend else Snapshot()
    context.emit(Notice("Initializing provider plugins..."))
    install_providers(
        context,
        _requirements(config, state, tested),
        upgrade=options.upgrade,
        plugin_dirs=options.plugin_dirs,
        lockfile_readonly=options.lockfile_readonly,
    )
    return True


def install_modules(session: Session, upgrade: bool, test_directory: str | None = None) -> None:
    inputs = session.inputs()
    with module_installer(session.context, upgrade) as locate:
        session.config(inputs, locate)
        modules_of_tests(session, inputs, locate, test_directory)


def _requirements(config: Config, state: Snapshot, tested: Sequence[Config]) -> Requirements:
    requirements = requirements_of(config, state)
    for each in tested:
        for source, constraints in provider_requirements(each).items():
            requirements[source] = list(dict.fromkeys([*requirements.get(source, ()), *constraints]))
    return requirements


def _prepare_backend(session: Session, module: Module, inputs: Inputs, options: InitOptions) -> Snapshot:
    session.context.emit(Notice("Initializing the backend..."))
    init_backend(
        session.context,
        session.backend(module, inputs),
        overrides=options.backend_config,
        reconfigure=options.reconfigure,
        migrate=options.migrate_state,
        force_copy=options.force_copy,
        confirm=options.confirm,
        options=session.settings.state,
    )
    with session.store(None, module, inputs) as store:
        return store.read()
