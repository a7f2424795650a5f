"""What is installed in a working directory. Each part loads when it is first used, to keep start-up quick."""

from __future__ import annotations

from typing import TYPE_CHECKING

from landform.context import Context

if TYPE_CHECKING:
    from landform.addresses import ProviderSource
    from landform.config.loader import Locator
    from landform.config.model import Module
    from landform.install.providers.installed import InstalledPlugin
    from landform.install.providers.lockfile import Locks
    from landform.install.providers.needs import Requirements


def module_locator(context: Context) -> Locator:
    """Finds installed modules only."""
    from landform.install.modules.locator import InstalledModules
    from landform.install.modules.variants import with_variants

    return with_variants(context, InstalledModules(context).locate)


def installed_plugins(
    context: Context, requirements: Requirements, kept: Locks | None
) -> dict[ProviderSource, InstalledPlugin]:
    """By identity, checked against the lock file. Built-in, Python and reattached providers are passed over."""
    from landform.install.providers import installed

    return installed.installed_plugins(context, requirements, kept)


def module_providers(module: Module) -> dict[ProviderSource, str]:
    """The providers that one module uses, each with its version constraints in one text."""
    from landform.config.requirements import module_requirements
    from landform.versions import Constraints

    requirements = module_requirements(module)
    return {source: str(Constraints.parse(",".join(texts))) for source, texts in requirements.items()}


def locked_versions(context: Context) -> dict[str, str]:
    """The version of each provider in the lock file, by its address."""
    from landform.install.providers.lockfile import read_locks

    return dict(sorted((str(source), lock.version) for source, lock in read_locks(context).items()))


def current_platform() -> str:
    from landform.install import machine

    return machine.current_platform()
