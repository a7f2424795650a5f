"""The provider's arguments, and the sessions that its jobs share."""

from __future__ import annotations

import threading
from collections.abc import Collection
from typing import TYPE_CHECKING, Final

from landform import sdk
from landform.bundled.flexibleengine.job import HOST_PART, MrsJob
from landform.sdk import attribute

if TYPE_CHECKING:
    from landform.bundled.flexibleengine.api import Jobs
    from landform.bundled.flexibleengine.login import KeySession, TokenSession

_URL: Final = sdk.matches(r"\s*(https?://)?([\w.-]+|\[\S+\])(:[0-9]+)?(/\S*)?\s*", "must be a host name or a URL")

# An argument, and those of which it needs one.
_NEEDS: Final = {
    "secret_key": ("access_key",),
    "password": ("user_name", "user_id"),
    "cert": ("key",),
    "key": ("cert",),
}


class FlexibleEngine(sdk.Provider, resources=[MrsJob], version="1.0.0"):
    """It logs in with the first that is set of `token`, `password`, and `access_key` with `secret_key`."""

    region: str = attribute(env="OS_REGION_NAME", validate=HOST_PART)
    cloud: str = attribute(
        default="prod-cloud-ocb.orange-business.com",
        env="OS_CLOUD",
        validate=HOST_PART,
        description="The suffix of every host.",
    )
    auth_url: str | None = attribute(
        env="OS_AUTH_URL", validate=_URL, description="Defaults to `https://iam.eu-west-0.CLOUD/v3` in every region."
    )
    access_key: str | None = attribute(env="OS_ACCESS_KEY", sensitive=True)
    secret_key: str | None = attribute(env="OS_SECRET_KEY", sensitive=True)
    security_token: str | None = attribute(env="OS_SECURITY_TOKEN", sensitive=True, description="For temporary keys.")
    token: str | None = attribute(env="OS_AUTH_TOKEN", sensitive=True)
    user_name: str | None = attribute(env=["OS_USER_NAME", "OS_USERNAME"])
    user_id: str | None = attribute(env="OS_USER_ID")
    password: str | None = attribute(env="OS_PASSWORD", sensitive=True)
    tenant_id: str | None = attribute(env=["OS_TENANT_ID", "OS_PROJECT_ID"], description="The project's id.")
    tenant_name: str | None = attribute(
        env=["OS_TENANT_NAME", "OS_PROJECT_NAME"], description="The project's name. Defaults to the region."
    )
    domain_id: str | None = attribute(
        env=["OS_USER_DOMAIN_ID", "OS_PROJECT_DOMAIN_ID", "OS_DOMAIN_ID"], description="The account's id."
    )
    domain_name: str | None = attribute(
        env=["OS_USER_DOMAIN_NAME", "OS_PROJECT_DOMAIN_NAME", "OS_DOMAIN_NAME", "OS_DEFAULT_DOMAIN"],
        description="The account's name.",
    )
    endpoints: dict[str, str] | None = attribute(
        validate=sdk.each(_URL), description="The key `mrs`, or `mrsv2`, replaces `https://mrs.REGION.CLOUD/`."
    )
    insecure: bool = attribute(default=False, env="OS_INSECURE", description="Trusts any server's certificate.")
    cacert_file: str | None = attribute(env="OS_CACERT", description="Authorities to trust: a path or PEM text.")
    cert: str | None = attribute(env="OS_CERT", description="A client certificate: a path or PEM text.")
    key: str | None = attribute(env="OS_KEY", sensitive=True, description="Its key: a path or PEM text.")
    max_retries: int = attribute(default=5, env="OS_MAX_RETRIES", validate=sdk.between(0))

    def validate(self) -> None:
        for name, partners in _NEEDS.items():
            is_set = getattr(self, name) not in (None, "", sdk.UNKNOWN)
            if is_set and all(getattr(self, partner) in (None, "") for partner in partners):
                needed = " or ".join(f'"{partner}"' for partner in partners)
                raise sdk.Failure("Missing required argument", f'"{name}" needs {needed}.', attribute=name)

    def configure(self) -> None:
        from landform.bundled.flexibleengine.submitter import Submitter
        from landform.bundled.flexibleengine.tls import tls_settings
        from landform.bundled.flexibleengine.transport import Transport

        if not (self._uses_token or (self.access_key and self.secret_key)):
            detail = 'Set "token", or "password" with "user_name", or "access_key" with "secret_key".'
            raise sdk.Failure("No Flexible Engine credentials", detail)
        self._transport = Transport(tls_settings(self), self.max_retries)
        self._sessions: dict[str, KeySession | TokenSession] = {}
        self._lock = threading.Lock()
        self.submitter = Submitter()
        try:
            self._session(self.context, self.region)  # A wrong login should fail the plan, not the apply.
        except Exception:
            self.close()
            raise

    def close(self) -> None:
        self._transport.close()

    @property
    def iam_url(self) -> str:
        return _base_url(self.auth_url or f"iam.eu-west-0.{self.cloud}/v3")

    def endpoint_in(self, region: str) -> str:
        endpoints = self.endpoints or {}
        custom = endpoints.get("mrs") or endpoints.get("mrsv2")
        if region != self.region and (custom or self._uses_token):
            detail = f"A job outside the provider's region, {self.region}, needs a key pair and no custom endpoint."
            raise sdk.Failure("Region out of reach", detail, attribute="region")
        return _base_url(custom or f"mrs.{region}.{self.cloud}")

    def jobs(self, context: sdk.Context, region: str, cluster_id: str, secrets: Collection[str]) -> Jobs:
        from landform.bundled.flexibleengine.api import Jobs

        endpoint = self.endpoint_in(region)
        return Jobs(context, self._session(context, region), endpoint, cluster_id, secrets)

    @property
    def _uses_token(self) -> bool:
        return bool(self.token or self.password)

    def _session(self, context: sdk.Context, region: str) -> KeySession | TokenSession:
        from landform.bundled.flexibleengine.login import KeySession, TokenSession

        with self._lock:
            if region not in self._sessions:
                self._sessions[region] = (
                    TokenSession(context, self, self._transport)
                    if self._uses_token
                    else KeySession(context, self, self._transport, region)
                )
            return self._sessions[region]


def _base_url(text: str) -> str:
    url = text.strip().removesuffix("/") + "/"
    return url if "://" in url else f"https://{url}"
