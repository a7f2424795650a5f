"""Which objects and modules of a run are mocked or overridden, and with what."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from landform.addresses import InstanceAddress, ModuleInstance, ProviderConfigAddress
from landform.addresses.parse import Target
from landform.config.model import Config
from landform.config.suites.model import Fake, Mock, Override
from landform.diagnostics import ConfigError, Diagnostic, warning
from landform.language.scope import Scope
from landform.tftest.stand_in import Script
from landform.values.marks import strip_marks
from landform.values.value import NULL, SENSITIVE, Value


class Fakes:
    """`overrides` are in order of precedence, and `mocks` are by the identity of a provider configuration.

    Where a file has no `override_during`, Terraform leaves a new object's results unknown in the plan and OpenTofu
    makes them known. `early` says which to do, and `left_unknown` whether that has mattered.
    """

    def __init__(
        self,
        mocks: Mapping[ProviderConfigAddress, Mock],
        overrides: Sequence[Sequence[Override]] = (),
        scope: Scope | None = None,
        seed: str = "",
    ) -> None:
        self._mocks, self._overrides, self._scope, self._seed = mocks, overrides, scope or Scope(), seed
        self._values: dict[Fake, Value] = {}
        self.early = False
        self.left_unknown = False

    def covers(self, address: InstanceAddress, provider: ProviderConfigAddress) -> bool:
        return self._fake(address, self._mocks.get(provider.identity)) is not None

    def script(self, address: InstanceAddress, provider: ProviderConfigAddress, *, applying: bool) -> Script | None:
        mock = self._mocks.get(provider.identity)
        fake = self._fake(address, mock)
        if fake is None:
            return None
        during = fake.during or (mock.during if mock else None)
        known = applying or (self.early if during is None else during == "plan")
        self.left_unknown |= during is None and not known
        return Script(self._evaluate(fake), fake.values.range if fake.values else None, self._seed, known)

    def module_outputs(self, address: ModuleInstance, config: Config) -> dict[str, Value] | None:
        override = _closest(self._overrides, Target(address))
        if override is None:
            return None
        values = self._evaluate(override.fake)
        given = values.raw if values else {}
        declared = config.module.outputs
        return {name: given.get(name, NULL).marked(SENSITIVE * each.sensitive) for name, each in declared.items()}

    def warnings(self, config: Config) -> Iterator[Diagnostic]:
        """Warns of overrides that match nothing, since the real object would be used."""
        for override in [each for group in self._overrides for each in group]:
            target = override.target
            found = config.descendant(target.module.path)
            if found is None or (target.resource and target.resource not in found.module.resources):
                yield warning("Invalid override target", f"The configuration has no {target}.", at=override.range)

    def _fake(self, address: InstanceAddress, mock: Mock | None) -> Fake | None:
        groups = [*self._overrides, mock.overrides if mock else ()]
        if override := _closest(groups, Target(address.module, address.resource, address.key)):
            return override.fake
        return mock.types.get((address.resource.mode, address.resource.type), Fake()) if mock else None

    def _evaluate(self, fake: Fake) -> Value | None:
        if fake.values and fake not in self._values:
            value = strip_marks(fake.values.evaluate(self._scope))
            if not value.is_wholly_known or type(value.raw) is not dict:
                raise ConfigError("Invalid mocked values", "This must be an object, and known.", at=fake.values.range)
            self._values[fake] = value
        return self._values.get(fake)


def _closest(groups: Sequence[Sequence[Override]], wanted: Target) -> Override | None:
    """From the first group that has any, the override that names the most keys."""
    for group in groups:
        if matching := [each for each in group if _matches(each.target, wanted)]:
            return max(matching, key=lambda each: sum(key is not None for key in _keys(each.target)))
    return None


def _matches(pattern: Target, wanted: Target) -> bool:
    """A missing key, at any level, stands for every instance."""
    same_block = (pattern.module.path, pattern.resource) == (wanted.module.path, wanted.resource)
    return same_block and all(key in (None, actual) for key, actual in zip(_keys(pattern), _keys(wanted), strict=True))


def _keys(target: Target) -> list[object]:
    return [*(key for _, key in target.module.steps), target.key]
