"""AWS clients for the `s3` backend, from its arguments and the run's environment."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Final
from urllib.parse import urlsplit

from botocore import credentials
from botocore.config import Config
from botocore.session import Session

from landform.context import Context
from landform.diagnostics import ConfigError
from landform.durations import parse_duration
from landform.storage.backends.arguments import required
from landform.storage.backends.base import Arguments
from landform.storage.backends.proxies import proxy_for

_OLDER_ENDPOINTS: Final = {"s3": "endpoint", "dynamodb": "dynamodb_endpoint", "sts": "sts_endpoint"}
_OLDER_ROLE: Final = {
    "role_arn": "role_arn",
    "session_name": "session_name",
    "external_id": "external_id",
    "policy": "assume_role_policy",
    "policy_arns": "assume_role_policy_arns",
    "tags": "assume_role_tags",
    "transitive_tag_keys": "assume_role_transitive_tag_keys",
    "duration": "assume_role_duration_seconds",
}


class _Supplied(credentials.CredentialProvider):  # type: ignore[misc]
    METHOD = "landform"

    def __init__(self, supplied: Any) -> None:
        self._supplied = supplied

    def load(self) -> Any:
        return self._supplied


class Clients:
    """Its methods raise botocore's exceptions."""

    def __init__(self, context: Context, arguments: Arguments) -> None:
        self._context, self._arguments, self._env = context, arguments, context.env
        self._region = required(arguments, "s3", "region", self._variable("AWS_REGION", "AWS_DEFAULT_REGION"))
        self._session = self._new_session(self._keys())
        if (role := arguments.get("assume_role_with_web_identity")) is not None:
            self._assume(self._web_identity_request(role))
        older = {name: arguments[old] for name, old in _OLDER_ROLE.items() if old in arguments}
        if role := arguments.get("assume_role") or (older if "role_arn" in older else None):
            sts, request = self.client("sts"), _role_request(role)
            self._assume(lambda: sts.assume_role(**request))
        self._check_account()

    def client(self, service: str) -> Any:
        arguments, endpoint = self._arguments, self._endpoint(service)
        checksums = "when_required" if arguments.get("skip_s3_checksum") else "when_supported"
        by_path = arguments.get("use_path_style") or arguments.get("force_path_style")
        proxy = proxy_for(endpoint or f"https://{service}.{self._region}.amazonaws.com", self._env, arguments)
        config = Config(
            retries={
                "max_attempts": int(arguments.get("max_retries", 5)),
                "mode": arguments.get("retry_mode", "standard"),
            },
            s3={"addressing_style": "path" if by_path else "virtual" if _has_name(endpoint) else "auto"},
            use_dualstack_endpoint=arguments.get("use_dualstack_endpoint"),
            use_fips_endpoint=arguments.get("use_fips_endpoint"),
            request_checksum_calculation=checksums,
            response_checksum_validation=checksums,
            proxies={"http": proxy, "https": proxy} if proxy else {},
        )
        bundle = arguments.get("custom_ca_bundle") or self._variable("AWS_CA_BUNDLE")
        verify = False if arguments.get("insecure") else bundle and str(self._path(bundle))
        region = (service == "sts" and arguments.get("sts_region")) or self._region
        return self._session.create_client(service, region, endpoint_url=endpoint, verify=verify, config=config)

    def _variable(self, *names: str) -> str | None:
        return next((self._env[name] for name in names if self._env.get(name)), None)

    def _path(self, text: str) -> Path:
        return self._context.home / text[2:] if text.startswith("~/") else self._context.directory / text

    def _endpoint(self, service: str) -> str | None:
        upper = service.upper()
        endpoint: str | None = (
            self._arguments.get("endpoints", {}).get(service)
            or self._arguments.get(_OLDER_ENDPOINTS[service])
            or self._variable(f"AWS_ENDPOINT_URL_{upper}", f"AWS_{upper}_ENDPOINT", "AWS_ENDPOINT_URL")
        )
        return f"https://{endpoint}" if endpoint and "://" not in endpoint else endpoint

    def _keys(self) -> Any:
        """Keys in the block come first, then its profile, then keys in the environment."""
        arguments = self._arguments
        keys = [arguments.get(name) for name in ("access_key", "secret_key", "token")]
        if not keys[0] and not arguments.get("profile"):
            keys = [self._variable(f"AWS_{name}") for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN")]
        return credentials.Credentials(*keys) if keys[0] and keys[1] else None

    def _new_session(self, supplied: Any) -> Any:
        arguments = self._arguments
        # botocore would read these from the process's environment, which is not the run's.
        settings = {
            "profile": arguments.get("profile") or self._variable("AWS_PROFILE", "AWS_DEFAULT_PROFILE"),
            "config_file": self._file("shared_config_files", "AWS_CONFIG_FILE", "~/.aws/config"),
            "credentials_file": self._file(
                "shared_credentials_files", "AWS_SHARED_CREDENTIALS_FILE", "~/.aws/credentials"
            ),
        }
        session = Session({name: (None, None, value, None) for name, value in settings.items()})
        for name in ("ec2_metadata_service_endpoint", "ec2_metadata_service_endpoint_mode"):
            if name in arguments:
                session.set_config_variable(name, arguments[name])
        resolver = session.get_component("credential_provider")
        resolver.remove("env")
        if arguments.get("skip_metadata_api_check") or self._env.get("AWS_EC2_METADATA_DISABLED", "").lower() == "true":
            resolver.remove("iam-role")
        if supplied:
            resolver.providers.insert(0, _Supplied(supplied))
        return session

    def _file(self, argument: str, variable: str, default: str) -> str:
        files = self._arguments.get(argument) or [self._arguments.get(argument.removesuffix("s"))]
        if len(files) > 1:
            raise ConfigError("Unsupported argument", f'landform reads only one file from "{argument}".')
        return str(self._path(files[0] or self._variable(variable) or default))

    def _web_identity_request(self, role: Mapping[str, Any]) -> Callable[[], Any]:
        inherited = {
            "role_arn": self._variable("AWS_ROLE_ARN"),
            "session_name": self._variable("AWS_ROLE_SESSION_NAME"),
        }
        sts, request = self.client("sts"), _role_request({**inherited, **role})
        token = role.get("web_identity_token") or self._variable("AWS_WEB_IDENTITY_TOKEN")
        file = role.get("web_identity_token_file") or self._variable("AWS_WEB_IDENTITY_TOKEN_FILE")
        path = self._path(required({}, "s3", "web_identity_token", token or file))
        return lambda: sts.assume_role_with_web_identity(**request, WebIdentityToken=token or path.read_text().strip())

    def _assume(self, call: Callable[[], Any]) -> None:
        """An apply can outlast a role's session, so the call is made again whenever that is about to end."""

        def refresh() -> dict[str, str]:
            granted = call()["Credentials"]
            return {
                "access_key": granted["AccessKeyId"],
                "secret_key": granted["SecretAccessKey"],
                "token": granted["SessionToken"],
                "expiry_time": granted["Expiration"].isoformat(),
            }

        self._session = self._new_session(credentials.DeferredRefreshableCredentials(refresh, "assume-role"))

    def _check_account(self) -> None:
        allowed, forbidden = (self._arguments.get(f"{kind}_account_ids") for kind in ("allowed", "forbidden"))
        if allowed or forbidden:
            account = self.client("sts").get_caller_identity()["Account"]
            if (allowed and account not in allowed) or account in (forbidden or ()):
                raise ConfigError("Invalid account ID", f"The backend's settings do not allow AWS account {account}.")


def _has_name(endpoint: str | None) -> bool:
    """Whether a bucket's name can go in front of this endpoint's host, as the peers put it."""
    return bool(endpoint and re.search(r"\.[a-z]+\Z", urlsplit(endpoint).hostname or ""))


def _role_request(role: Mapping[str, Any]) -> dict[str, Any]:
    request = {
        "RoleArn": required(role, "s3", "role_arn"),
        "RoleSessionName": role.get("session_name") or "landform",
        "DurationSeconds": role.get("duration") and _seconds(role["duration"]),
        "ExternalId": role.get("external_id"),
        "SourceIdentity": role.get("source_identity"),
        "Policy": role.get("policy"),
        "PolicyArns": [{"arn": arn} for arn in role.get("policy_arns", ())],
        "Tags": [{"Key": key, "Value": value} for key, value in role.get("tags", {}).items()],
        "TransitiveTagKeys": role.get("transitive_tag_keys"),
    }
    return {name: value for name, value in request.items() if value}


def _seconds(duration: str | float) -> int:
    try:
        return int(parse_duration(duration) if isinstance(duration, str) else duration)
    except ValueError as error:
        raise ConfigError("Invalid backend argument", f'A role\'s "duration" {error}.') from None
