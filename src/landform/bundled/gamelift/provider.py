"""The provider's arguments: those of the AWS plugin that bear on a game server group."""

from __future__ import annotations

from typing import TYPE_CHECKING, Final

from landform import sdk
from landform.bundled.environment import needing_extra
from landform.bundled.gamelift.group import GameServerGroup
from landform.bundled.gamelift.settings import AssumeRole, DefaultTags, Endpoints, IgnoreTags
from landform.bundled.gamelift.tags import TagPolicy
from landform.sdk import attribute, block

if TYPE_CHECKING:
    from landform.bundled.gamelift.clients import Clients

_DEFAULT_TAG: Final = "TF_AWS_DEFAULT_TAGS_"
_NEVER_DONE: Final = "For blocks copied from the AWS plugin. This provider always skips it."


class GameLift(sdk.Provider, resources=[GameServerGroup], version="1.0.0"):
    """Keys in the block come first, then its `profile`, then the usual AWS sources, in the AWS plugin's order."""

    region: str | None = attribute(env=["AWS_REGION", "AWS_DEFAULT_REGION"], description="Defaults to the profile's.")
    profile: str | None = attribute(description="A profile in the shared AWS files.")
    access_key: str | None = attribute(sensitive=True)
    secret_key: str | None = attribute(sensitive=True)
    token: str | None = attribute(sensitive=True, description="The session token of temporary keys.")
    assume_role: list[AssumeRole] = block(description="Each role is assumed as the one before it.")
    endpoints: list[Endpoints] = block(description="URLs that replace those of AWS.")
    default_tags: list[DefaultTags] = block(max_items=1, description="Tags for every group.")
    ignore_tags: list[IgnoreTags] = block(max_items=1, description="Tags that are neither read nor written.")
    max_retries: int = attribute(
        default=5, validate=sdk.between(0), description="After throttling, a 5xx or a connection error."
    )
    skip_metadata_api_check: bool | None = attribute(description="Never asks an EC2 instance for its credentials.")
    skip_credentials_validation: bool | None = attribute(description=_NEVER_DONE)
    skip_requesting_account_id: bool | None = attribute(description=_NEVER_DONE)

    def validate(self) -> None:
        if sdk.is_known([self.access_key, self.secret_key]) and bool(self.access_key) != bool(self.secret_key):
            raise sdk.Failure("Incomplete AWS keys", 'Set both "access_key" and "secret_key", or neither.')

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

    def tag_policy(self) -> TagPolicy:
        env = self.context.env
        inherited = {name.removeprefix(_DEFAULT_TAG): env[name] for name in env if name.startswith(_DEFAULT_TAG)}
        defaults = self.default_tags[0].tags if self.default_tags else None

        def ignored(name: str) -> list[str]:
            listed = (item for each in self.ignore_tags for item in getattr(each, name) or ())
            more = map(str.strip, env.get(f"TF_AWS_IGNORE_TAGS_{name.upper()}", "").split(","))
            return [*listed, *filter(None, more)]

        return TagPolicy({**inherited, **(defaults or {})}, frozenset(ignored("keys")), tuple(ignored("key_prefixes")))
