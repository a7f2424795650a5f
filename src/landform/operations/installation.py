"""What is installed in a working directory. Each part loads when it is first used, to keep start-up quick."""

from __future__ import annotations

from functools import cache
from typing import TYPE_CHECKING

from landform.context import Context

if TYPE_CHECKING:
    from landform.addresses import ProviderSource
    from landform.config.loader import Locator
    from landform.install.providers.installed import InstalledPlugin
    from landform.install.providers.lockfile import Locks
    from landform.install.providers.needs import Requirements


def module_locator(context: Context) -> Locator:
    """Finds installed modules only."""

    @cache
    def locator() -> Locator:
        from landform.install.modules.locator import InstalledModules
        from landform.install.modules.variants import with_variants

        return with_variants(context, InstalledModules(context).locate)

    return lambda request: locator()(request)


def installed_plugins(
    context: Context, requirements: Requirements, kept: Locks | None
) -> dict[ProviderSource, InstalledPlugin]:
    """The installed plugins, checked against the lock file. Built-in, Python and reattached providers are left out."""
    from landform.install.providers import installed

    return installed.installed_plugins(context, requirements, kept)
