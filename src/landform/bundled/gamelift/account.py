"""The configured provider, as its groups use it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from landform import sdk
from landform.bundled.environment import needing_extra
from landform.bundled.gamelift.settings import Settings

if TYPE_CHECKING:
    from landform.bundled.gamelift.clients import Clients


class Account(Settings):
    def configure(self) -> None:
        with needing_extra("aws"):
            from landform.bundled.gamelift.clients import Clients
        self._clients = Clients(self)

    def close(self) -> None:
        self._clients.close()

    @property
    def clients(self) -> Clients:
        if not sdk.is_known(self):
            detail = "This plan has to ask AWS. Apply what the provider's arguments depend on first, with -target."
            raise sdk.Failure("Provider configuration is not known", detail)
        return self._clients

    def default_region(self) -> str:
        """The provider's region, which may be unknown during a plan."""
        if sdk.is_known(self):
            return self._clients.region
        region: str = sdk.UNKNOWN if self.region in (None, "") else self.region
        return region
