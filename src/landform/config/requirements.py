"""Lists the providers that a configuration needs."""

from __future__ import annotations

from collections.abc import Iterator

from landform.addresses import ProviderSource
from landform.config.model import Config, Module


def provider_requirements(config: Config) -> dict[ProviderSource, list[str]]:
    """Every provider that the tree names or implies, as it is spelled, with its version constraints."""
    requirements: dict[ProviderSource, list[str]] = {}
    for each in config.walk():
        for name, version in _mentions(each):
            constraints = requirements.setdefault(each.module.provider_source(name), [])
            if version and version not in constraints:
                constraints.append(version)
    return requirements


def module_requirements(module: Module) -> dict[ProviderSource, list[str]]:
    """The providers and version constraints of one module, without those of the modules that it calls."""
    return provider_requirements(Config(module=module))


def provider_names(module: Module) -> set[str]:
    return {name for name, _ in _mentions(Config(module=module))}


def _mentions(config: Config) -> Iterator[tuple[str, str | None]]:
    module = config.module
    yield from [(name, requirement.version) for name, requirement in module.required_providers.items()]
    yield from [(block.name, block.version) for block in module.providers.values()]
    yield from [(resource.provider.name, None) for resource in module.resources.values()]
    yield from [(action.provider.name, None) for action in module.actions.values()]
    for each in module.imports:
        # Without a resource block, the import is one whose configuration is to be generated.
        if not each.modules and each.resource not in module.resources:
            yield each.provider.name if each.provider else each.resource.type.partition("_")[0], None
