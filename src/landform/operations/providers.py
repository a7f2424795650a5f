"""Which providers an operation needs, and where each comes from."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from landform.addresses import BUILTIN_PROVIDER, ProviderSource
from landform.config.inputs import Inputs
from landform.config.model import Config
from landform.config.requirements import provider_requirements
from landform.context import Context
from landform.diagnostics import ConfigError, Error, Range
from landform.operations.installation import installed_plugins
from landform.operations.session import Session
from landform.provider import Provider, ProviderFactories
from landform.state.model import Snapshot
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.bundled.terraform import StateReader
    from landform.operations.python_providers import PythonFactory

Requirements = dict[ProviderSource, list[str]]


def requirements_of(config: Config, state: Snapshot) -> Requirements:
    """The providers of the configuration, and those of the state, which destroy its orphans."""
    requirements = provider_requirements(config)
    known = {source.identity for source in requirements}
    for resource in state.resources.values():
        source = resource.provider.source.identity
        if source.namespace == "-":
            source = config.nearest(resource.provider.module).module.provider_source(source.type).identity
        if source not in known:
            requirements[source] = []
    return requirements


def _state_reader(session: Session, config: Config, inputs: Inputs | None) -> StateReader:
    encryption = cache(partial(session.encryption, config.module, inputs))

    def read(address: str, backend: str, arguments: Value, workspace: str) -> Snapshot | None:
        from landform.operations.storage import read_remote_state

        def stored() -> Snapshot | None:
            codec = keys.remote_state(address) if (keys := encryption()) else None
            return read_remote_state(session.context, backend, arguments, workspace, codec)

        neighbours = session.neighbours
        return neighbours.remote_state(backend, arguments, workspace, stored) if neighbours else stored()

    return read


def _constraints_on(source: ProviderSource, config: Config) -> Iterator[tuple[str, Range]]:
    """Each version constraint that any module puts on the provider, with its place."""
    for each in config.walk():
        module = each.module
        for requirement in module.required_providers.values():
            if requirement.version and requirement.source == source:
                yield requirement.version, requirement.range
        for block in module.providers.values():
            if block.version and module.provider_source(block.name) == source:
                yield block.version, block.range


def _python_provider(session: Session, config: Config, state: Snapshot, source: ProviderSource) -> PythonFactory:
    from landform.operations.python_providers import module_folders, python_provider

    modules = module_folders(config)
    if config.module.directory != ".":  # A test's own module also has the providers of the configuration under test.
        with suppress(Error):  # which may need variables that only a run sets
            modules += module_folders(session.config(lenient=True))
    return python_provider(
        source.type,
        session.context,
        session.settings.python_providers,
        modules=modules,
        stored=(str(address) for address, each in state.resources.items() if each.provider.source == source),
        constraints=_constraints_on(source, config),
        local_providers=session.settings.local_providers,
    )


def _plugin_factory(
    executable: Path, source: ProviderSource, context: Context, cleanup: ExitStack
) -> Callable[[], Provider]:
    """The first process starts now, and gets ready while asyncio and the client are imported."""
    from landform.plugins.process import PluginProcess

    started = [PluginProcess(executable, source, context)]
    cleanup.callback(started[0].end)

    def make() -> Provider:
        from landform.plugins.client import PluginProvider

        return PluginProvider(executable, source, context, started.pop() if started else None)

    return make


def provider_factories(
    session: Session, config: Config, state: Snapshot, inputs: Inputs | None, cleanup: ExitStack
) -> tuple[ProviderFactories, dict[str, str]]:
    """A factory for each provider that is needed, and the version of each plugin. `inputs` are a plan's.

    The plugins are already starting. `cleanup` ends any that no provider has taken over and closed.
    """
    context, requirements = session.context, requirements_of(config, state)
    factories: dict[ProviderSource, Callable[[], Provider]] = {}
    versions: dict[str, str] = {}
    for source in requirements:
        if source == BUILTIN_PROVIDER:
            from landform.bundled.terraform import BuiltinProvider, uses_store

            factories[source] = partial(
                BuiltinProvider, _state_reader(session, config, inputs), with_store=uses_store(config, state)
            )
        elif source.is_python:
            factories[source] = python = _python_provider(session, config, state, source)
            if revision := python.revision():
                versions[str(source)] = revision
        elif (source.host, source.namespace) == (BUILTIN_PROVIDER.host, BUILTIN_PROVIDER.namespace):
            raise ConfigError("Invalid built-in provider", f'There is no built-in provider "{source.type}".')
    if any(source not in factories for source in requirements):
        from landform.plugins.reattach import reattached_providers

        for source, plugin in installed_plugins(context, requirements, session.kept_providers).items():
            factories[source] = _plugin_factory(plugin.executable, source, context, cleanup)
            versions[str(source)] = plugin.version or ""
        factories |= reattached_providers(context)
    return {source.identity: factories[source.identity] for source in requirements}, versions
