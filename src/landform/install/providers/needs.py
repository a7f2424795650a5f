"""Which plugins a configuration needs, and the names under which each may be found."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from msgspec import Struct

from landform.addresses import BUILTIN_PROVIDER, ProviderSource
from landform.addresses.providers import OPENTOFU_REGISTRY, TERRAFORM_REGISTRY
from landform.context import Context
from landform.diagnostics import ConfigError, warning
from landform.install.cli_config import CliConfig
from landform.install.providers.lockfile import LOCK_FILE, Locks
from landform.versions import Constraints, Version

Requirements = Mapping[ProviderSource, Sequence[str]]


class Need(Struct, frozen=True):
    home: ProviderSource  # with the host of the registry that would be asked
    constraints: str  # as the lock file spells them

    def allows(self, version: str) -> bool:
        return Constraints.parse(self.constraints).allows(Version.parse(version))

    def spellings(self, locks: Locks) -> list[ProviderSource]:
        """The provider's address on each public registry, with the one in the lock file first."""
        hosts = [self.home.host] if self.home.identity.host else [self.home.host, OPENTOFU_REGISTRY, TERRAFORM_REGISTRY]
        sources = [ProviderSource(host, self.home.namespace, self.home.type) for host in dict.fromkeys(hosts)]
        return sorted(sources, key=lambda source: source not in locks)

    def locked_version(self, locks: Locks) -> str | None:
        lock = locks.get(self.spellings(locks)[0])
        if lock and not self.allows(lock.version):
            raise ConfigError(
                "Inconsistent dependency lock file",
                f"{LOCK_FILE} selects {self.home.short} {lock.version}, but the configuration asks for "
                f'{self.constraints or "a final release"}. Run "landform init -upgrade" to select another version.',
            )
        return lock.version if lock else None


def plugin_needs(requirements: Requirements, context: Context) -> list[Need]:
    """The providers to install. Those that are built in, in Python or already running are left out."""
    running = _already_running(context)
    spellings: dict[ProviderSource, list[ProviderSource]] = {}
    for source in requirements:
        if source != BUILTIN_PROVIDER and not source.is_python and source.identity not in running:
            spellings.setdefault(source.identity, []).append(source)
    return [_need(spellings[identity], requirements) for identity in sorted(spellings, key=str)]


def _need(spellings: list[ProviderSource], requirements: Requirements) -> Need:
    first = spellings[0]
    if (first.host, first.namespace) == (BUILTIN_PROVIDER.host, BUILTIN_PROVIDER.namespace):
        raise ConfigError("Invalid dependency on built-in provider", f'No provider named "{first.type}" is built in.')
    hosts = {source.host or OPENTOFU_REGISTRY for source in spellings}
    home = ProviderSource(OPENTOFU_REGISTRY if OPENTOFU_REGISTRY in hosts else first.host, first.namespace, first.type)
    texts = [text for source in spellings for text in requirements[source] if text.strip()]
    return Need(home, str(Constraints.parse(",".join(texts))))


def _already_running(context: Context) -> set[ProviderSource]:
    if not context.env.get("TF_REATTACH_PROVIDERS"):
        return set()
    from landform.plugins.reattach import reattached_providers

    return set(reattached_providers(context))


def warn_of_overrides(needs: list[Need], config: CliConfig, context: Context) -> None:
    overridden = [need.home for need in needs if need.home.identity in config.dev_overrides]
    if overridden:
        lines = "".join(f"\n - {source.short} in {config.dev_overrides[source.identity]}" for source in overridden)
        detail = f"These providers run from local builds, whatever their versions and checksums:{lines}"
        context.warn(warning("Provider development overrides are in effect", detail))
