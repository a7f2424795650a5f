"""The provider's arguments, and the URLs that follow from them."""

from __future__ import annotations

from typing import Final

from landform import sdk
from landform.sdk import attribute

HOST_PART: Final = sdk.matches("[A-Za-z0-9.-]+", "must be letters, digits, dots and dashes")
_URL: Final = sdk.matches(r"\s*(https?://)?([\w.-]+|\[\S+\])(:[0-9]+)?(/\S*)?\s*", "must be a host name or a URL")

# An argument, and those of which it needs one.
_NEEDS: Final = {
    "secret_key": ("access_key",),
    "password": ("user_name", "user_id"),
    "cert": ("key",),
    "key": ("cert",),
}


class Settings(sdk.Provider):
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

    @property
    def uses_token(self) -> bool:
        return bool(self.token or self.password)

    @property
    def iam_url(self) -> str:
        return _base_url(self.auth_url or f"iam.eu-west-0.{self.cloud}/v3")

    def endpoint_in(self, region: str) -> str:
        endpoints = self.endpoints or {}
        custom = endpoints.get("mrs") or endpoints.get("mrsv2")
        if region != self.region and (custom or self.uses_token):
            detail = f"A job outside the provider's region, {self.region}, needs a key pair and no custom endpoint."
            raise sdk.Failure("Region out of reach", detail, attribute="region")
        return _base_url(custom or f"mrs.{region}.{self.cloud}")


def _base_url(text: str) -> str:
    url = text.strip().removesuffix("/") + "/"
    return url if "://" in url else f"https://{url}"
