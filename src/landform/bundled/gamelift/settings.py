"""The provider's arguments and blocks: those of the AWS plugin that bear on a game server group."""

from __future__ import annotations

import re
from typing import Final

from landform import sdk
from landform.bundled.gamelift.blocks import Json, only_set
from landform.bundled.gamelift.tags import TagPolicy, within_limits
from landform.sdk import attribute, block

ROLE_ARN: Final = sdk.matches(r"arn:[\w-]+:[\w-]+:[\w-]*:[\w-]*:role/.+", "must be the ARN of a role")
REGION: Final = sdk.matches(r"[a-z]+(-[a-z]+)+-[0-9]+", "must be a region, such as eu-west-1")

_DEFAULT_TAG: Final = "TF_AWS_DEFAULT_TAGS_"
_NEVER_DONE: Final = "For blocks copied from the AWS plugin. This provider always skips it."
_SECONDS: Final = {"h": 3600, "m": 60, "s": 1}
_TERM: Final = r"([0-9]+(?:\.[0-9]+)?)([hms])"


class AssumeRole(sdk.Object):
    role_arn: str | None = attribute(description="Without it, the block does nothing.")
    session_name: str | None = None
    duration: str | None = attribute(validate=sdk.matches(f"({_TERM})+", 'must be a duration, such as "1h30m"'))
    external_id: str | None = None
    source_identity: str | None = None
    policy: str | None = None
    policy_arns: set[str] | None = None
    tags: dict[str, str] | None = None
    transitive_tag_keys: set[str] | None = None

    def to_api(self) -> Json:
        terms = re.findall(_TERM, self.duration or "")
        return only_set(
            RoleArn=self.role_arn,
            RoleSessionName=self.session_name or "landform",
            DurationSeconds=int(sum(float(amount) * _SECONDS[unit] for amount, unit in terms)) or None,
            ExternalId=self.external_id,
            SourceIdentity=self.source_identity,
            Policy=self.policy,
            PolicyArns=[{"arn": arn} for arn in sorted(self.policy_arns or ())],
            Tags=[{"Key": key, "Value": value} for key, value in (self.tags or {}).items()],
            TransitiveTagKeys=sorted(self.transitive_tag_keys or ()),
        )


class Endpoints(sdk.Object):
    gamelift: str | None = None
    autoscaling: str | None = None
    sts: str | None = None


class DefaultTags(sdk.Object):
    tags: dict[str, str | None] | None = attribute(
        validate=within_limits, description="Each `TF_AWS_DEFAULT_TAGS_key` variable adds one."
    )


class IgnoreTags(sdk.Object):
    keys: set[str] | None = attribute(description="`TF_AWS_IGNORE_TAGS_KEYS` adds more, separated by commas.")
    key_prefixes: set[str] | None = attribute(description="`TF_AWS_IGNORE_TAGS_KEY_PREFIXES` does likewise.")


class Settings(sdk.Provider):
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

    def tag_policy(self) -> TagPolicy:
        env = self.context.env
        inherited = {name.removeprefix(_DEFAULT_TAG): env[name] for name in env if name.startswith(_DEFAULT_TAG)}
        defaults = self.default_tags[0].tags if self.default_tags else None

        def ignored(name: str) -> list[str]:
            listed = (item for each in self.ignore_tags for item in getattr(each, name) or ())
            more = map(str.strip, env.get(f"TF_AWS_IGNORE_TAGS_{name.upper()}", "").split(","))
            return [*listed, *filter(None, more)]

        return TagPolicy({**inherited, **(defaults or {})}, frozenset(ignored("keys")), tuple(ignored("key_prefixes")))
