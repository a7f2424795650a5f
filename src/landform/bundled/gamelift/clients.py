"""The AWS clients of one provider configuration."""

from __future__ import annotations

import threading
from contextlib import ExitStack
from typing import Any, Final

from botocore.config import Config
from botocore.credentials import Credentials
from botocore.exceptions import BotoCoreError, ClientError, HTTPClientError
from botocore.exceptions import ConnectionError as NoConnection

from landform import sdk
from landform.bundled.gamelift.blocks import Json
from landform.bundled.gamelift.errors import CallFailed
from landform.bundled.gamelift.models import model_loader
from landform.bundled.gamelift.settings import Settings
from landform.outbound.aws import AwsSession

_SERVICES: Final = ("gamelift", "autoscaling", "sts")


class Clients:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._made: dict[tuple[str, str], Any] = {}
        self._lock = threading.Lock()
        chosen = {"profile": settings.profile, "region": settings.region}
        endpoints = {
            service: next(filter(None, (getattr(each, service) for each in settings.endpoints)), None)
            for service in _SERVICES
        }
        config = Config(retries={"mode": "standard", "max_attempts": settings.max_retries})
        try:
            with ExitStack() as opened:
                self._session = AwsSession(settings.context.env, settings.context.directory, chosen, endpoints, config)
                opened.callback(self._session.close)
                self._session.register_component("data_loader", model_loader())
                self.region: str = self._session.get_config_variable("region")
                if not self.region:
                    detail = 'Set "region", AWS_REGION, or a profile that has one.'
                    raise sdk.Failure("Missing required argument", detail)
                self._sign_in()
                opened.pop_all()
        except (BotoCoreError, ClientError) as error:
            raise sdk.Failure("Invalid AWS settings", f"{str(error).removesuffix('.')}.") from None

    def call(self, service: str, region: str, operation: str, subject: str, request: Json) -> Json:
        with self._lock:
            if (service, region) not in self._made:
                self._made[service, region] = self._session.create_client(service, region)
        client = self._made[service, region]
        name = client.meta.method_to_api_mapping[operation]
        self._settings.context.log.debug("%s for %s", name, subject)
        try:
            reply: Json = getattr(client, operation)(**request)
        except ClientError as error:
            cause, facts = error.response["Error"], error.response["ResponseMetadata"]
            unsure = facts.get("RetryAttempts", 0) > 0 or facts["HTTPStatusCode"] >= 500
            raise CallFailed(subject, name, cause["Code"], cause["Message"] or "", may_have_acted=unsure) from None
        except BotoCoreError as error:
            unsure = isinstance(error, HTTPClientError | NoConnection)
            raise CallFailed(subject, name, type(error).__name__, str(error), may_have_acted=unsure) from None
        return reply

    def close(self) -> None:
        self._session.close()

    def _sign_in(self) -> None:
        settings, session = self._settings, self._session
        if settings.access_key:
            session.identity = Credentials(settings.access_key, settings.secret_key, settings.token)
        else:
            session.identity = session.find_credentials(ask_instance=not settings.skip_metadata_api_check)
        if session.identity is None:
            detail = 'Set "access_key" and "secret_key", a "profile", or the usual AWS environment variables.'
            raise sdk.Failure("No AWS credentials", detail)
        for role in settings.assume_role:
            if role.role_arn:
                session.assume_role(role.to_api())
        session.identity.get_frozen_credentials()  # A role that cannot be assumed should fail the plan, not the apply.
