"""`generate`, and the part of `init` that writes bindings.

Bindings follow from the providers and modules that the configuration names, and a Python file needs its bindings to say
which those are. So a file that lacks them is first loaded as an outline: a run with stand-ins, or its last JSON.
"""

from __future__ import annotations

import posixpath
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import partial
from hashlib import sha256

from landform.addresses import BUILTIN_PROVIDER, ProviderSource
from landform.config.files import ORIGINS
from landform.config.model import Config
from landform.config.requirements import provider_names
from landform.diagnostics import ConfigError
from landform.events import Notice
from landform.operations.installation import installed_plugins, module_locator
from landform.operations.providers import requirements_of
from landform.operations.session import Building, Session
from landform.operations.suite_modules import modules_of_tests
from landform.schema import ProviderSchema
from landform.state.model import Snapshot
from landform.tfpy.bindings import is_intact, stamp_of, stored_stamp, write_bindings
from landform.tfpy.messages import BINDINGS

# Loads the root module's tree, and then any others.
Load = Callable[[Building], list[Config]]


def generate(session: Session) -> list[str]:
    """Returns the paths that it changed."""
    load = partial(_load, session)
    with Building(session, "outline") as building:
        configs = load(building)
    bindings = refresh_bindings(session, configs)
    if building.outlined or (bindings and building.built):
        _, building, later = rebuild(session, load)
        bindings += later
    building.write()
    return sorted({*bindings, *building.stale})


def check_generated(session: Session) -> None:
    with Building(session, "memory") as building:
        _load(session, building)
    if building.stale:
        listing = "".join(f"\n  - {path}" for path in building.stale)
        detail = f'These are missing, or differ from what their Python builds. Run "landform generate":{listing}'
        raise ConfigError("Generated JSON is out of date", detail)


def _load(session: Session, building: Building) -> list[Config]:
    inputs, locate = session.inputs(), module_locator(session.context)
    config = session.config(inputs, locate, lenient=True, building=building)
    return [config, *modules_of_tests(session, inputs, locate, building, None)]


def rebuild(
    session: Session, load: Load, install: Callable[[list[Config]], object] | None = None
) -> tuple[list[Config], Building, list[str]]:
    """Loads again, now that there are new bindings. Returns no outline, and any further bindings that it wrote.

    The earlier outline may have been partial, or a JSON that is behind its Python, so there may be one more.
    """
    with Building(session, "outline") as building:
        configs = load(building)
    if not building.outlined:
        return configs, building, []
    if install:
        install(configs)
    written = refresh_bindings(session, configs, building.outlined)
    with Building(session, "memory") as building:
        return load(building), building, written


def refresh_bindings(session: Session, configs: Sequence[Config], suspects: Collection[str] | None = None) -> list[str]:
    """Writes those that were made from something else, or may have been.

    Only the `suspects`, by default all folders, get bindings if they have none, or are looked at beyond their stamp.
    """
    return [path for config in configs for path in _refresh(session, config, suspects)]


def announce(session: Session, paths: Sequence[str]) -> None:
    for path in paths:
        session.context.emit(Notice(f"- Wrote {path}"))


def announce_stale(session: Session, building: Building) -> None:
    for path in building.stale:
        session.context.emit(Notice(f'- {path} is not current. "landform generate" writes it, and so does a plan.'))


def _refresh(session: Session, root: Config, suspects: Collection[str] | None) -> list[str]:
    from landform.build.generator import CalledModule, generate_bindings

    versions = _plugin_versions(session, root)

    def is_due(config: Config, stamp: str) -> bool:
        directory = config.module.directory
        stored = stored_stamp(session.context.directory / directory)
        if suspects is not None and directory not in suspects:
            return stored not in (None, stamp)
        # Without a version, as for a Python provider, nothing tells whether the schema has changed.
        versioned = {source.identity for source in (BUILTIN_PROVIDER, *versions)}
        is_fixed = all(source.identity in versioned for source in _providers(config).values())
        return not (stored == stamp and is_fixed and is_intact(session.context.directory, directory))

    stamps = {each.module.directory: (each, _stamp(each, versions)) for each in _with_bindings(root)}
    due = {directory: each for directory, each in stamps.items() if is_due(*each)}
    if not due:
        return []
    schemas, written = _schemas(session, root), []
    for directory, (config, stamp) in due.items():
        providers = {name: schemas[source] for name, source in _providers(config).items()}
        modules = [CalledModule(child.source or "", child.module) for child in config.children.values()]
        if write_bindings(session.context.directory, directory, generate_bindings(providers, modules), stamp):
            written.append(posixpath.normpath(posixpath.join(directory, BINDINGS)) + "/")
    return written


def _with_bindings(root: Config) -> Iterator[Config]:
    """The root module, where the first Python file may be yet to come, and each module whose Python was run."""
    for config in root.walk():
        if config.module.directory == "." or any(path + ORIGINS in root.sources for path in config.module.files):
            yield config


def _providers(config: Config) -> dict[str, ProviderSource]:
    """By their names in the module."""
    names = sorted(provider_names(config.module))
    return {"terraform": BUILTIN_PROVIDER} | {name: config.module.provider_source(name) for name in names}


def _plugin_versions(session: Session, root: Config) -> dict[ProviderSource, str]:
    plugins = installed_plugins(session.context, requirements_of(root, Snapshot()), session.kept_providers)
    return {source: plugin.version for source, plugin in plugins.items() if plugin.version}


def _stamp(config: Config, versions: Mapping[ProviderSource, str]) -> str:
    providers = _providers(config)
    others = [f"name {name} {source.short}" for name, source in providers.items()]
    for name, child in sorted(config.children.items()):
        others.append(f"module {name} {_interface_digest(child)}")
    used = {source.identity for source in providers.values()}
    return stamp_of({source.short: each for source, each in versions.items() if source.identity in used}, others)


def _interface_digest(called: Config) -> str:
    variables, outputs = called.module.variables.values(), called.module.outputs.values()
    parts = [
        called.source,
        [(each.name, each.constraint.type, each.default is None, each.description) for each in variables],
        [(each.name, each.constraint and each.constraint.type, each.description) for each in outputs],
    ]
    return sha256(repr(parts).encode()).hexdigest()[:16]


def _schemas(session: Session, root: Config) -> dict[ProviderSource, ProviderSchema]:
    from landform.bundled.terraform import builtin_schema
    from landform.operations.phase import open_phase

    with open_phase(session, root, Snapshot(), session.functions()) as phase:
        schemas = {source: phase.run.providers.schema(source) for source in requirements_of(root, Snapshot())}
    return schemas | {BUILTIN_PROVIDER: builtin_schema(with_store=True)}
