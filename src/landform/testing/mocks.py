"""Mocked providers, described in Python."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct
from msgspec.structs import replace

from landform.addresses import Mode, ProviderConfigAddress, ProviderSource
from landform.config.model import Config
from landform.config.requirements import provider_requirements
from landform.config.suites import model
from landform.diagnostics import ConfigError, Range, SourceFile, did_you_mean
from landform.language.expression import Expression
from landform.operations.python_values import values_of
from landform.syntax.tree import Literal
from landform.tftest.rewiring import without_settings


class Mock(Struct, frozen=True, kw_only=True):
    """A provider that creates and reads nothing. Both fields give results by type; the other results are made up."""

    resources: Mapping[str, Mapping[str, object]] = {}
    data: Mapping[str, Mapping[str, object]] = {}


def with_mocks(config: Config, mocks: Mapping[str, Mock]) -> tuple[Config, dict[ProviderConfigAddress, model.Mock]]:
    """Mocks every configuration of each named provider, in whichever module it stands."""
    by_source = {source: _as_declared(mock) for name, mock in mocks.items() for source in _sources(config, name)}
    addresses = {ProviderConfigAddress((), source): mock for source, mock in by_source.items()}

    def rewire(each: Config) -> Config:
        providers = dict(each.module.providers)
        for (name, alias), block in each.module.providers.items():
            if (source := each.module.provider_source(name).identity) in by_source:
                addresses[ProviderConfigAddress(each.path, source, alias)] = by_source[source]
                providers[name, alias] = without_settings(block)
        children = {name: rewire(child) for name, child in each.children.items()}
        return replace(each, module=replace(each.module, providers=providers), children=children)

    return rewire(config), addresses


def _sources(config: Config, name: str) -> set[ProviderSource]:
    """The mocked providers' sources. An unknown name is refused, or the real provider would do the work."""
    used = {source.identity for source in provider_requirements(config)}
    if found := used & {each.module.provider_source(name).identity for each in config.walk()}:
        return found
    hint = did_you_mean(name, [source.type for source in used])
    raise ConfigError("Mock of an unused provider", f'The module uses no provider named "{name}".{hint}')


def _as_declared(mock: Mock) -> model.Mock:
    nowhere = Range(SourceFile("<mock>", ""), 0, 0)
    modes: dict[Mode, Mapping[str, object]] = {"managed": mock.resources, "data": mock.data}
    return model.Mock(
        {
            (mode, type_name): model.Fake(Expression(Literal(nowhere, value)))
            for mode, types in modes.items()
            for type_name, value in values_of(types).items()
        }
    )
