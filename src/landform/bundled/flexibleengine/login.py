"""The two ways to prove who is asking: a token from IAM, or a signature by a key pair."""

from __future__ import annotations

from datetime import UTC, datetime
from functools import partial
from types import SimpleNamespace
from typing import Any
from urllib.parse import urlencode

import httpx
from msgspec import Struct
from msgspec.structs import replace

from landform import sdk
from landform.bundled.environment import needing_extra
from landform.bundled.flexibleengine.errors import RequestFailed
from landform.bundled.flexibleengine.settings import Settings
from landform.bundled.flexibleengine.transport import Call, Transport, decode


class _Project(Struct):
    id: str


class _Projects(Struct):
    projects: list[_Project]


class _Token(Struct):
    project: _Project


class _Issued(Struct):
    token: _Token


class TokenSession:
    """Trades a token or a password for a token that is good for one project."""

    def __init__(self, context: sdk.Context, settings: Settings, transport: Transport) -> None:
        self._transport = transport
        body = {"auth": {"identity": _identity(settings), "scope": {"project": _scope(settings)}}}
        self._login = Call(method="POST", url=f"{settings.iam_url}auth/tokens", purpose="log in", body=body)
        self._log_in(context)

    def send(self, context: sdk.Context, call: Call) -> httpx.Response:
        try:
            return self._send(context, call)
        except RequestFailed as failure:
            if failure.status != 401:
                raise
        self._log_in(context)  # A job can outlast a token.
        return self._send(context, call)

    def _send(self, context: sdk.Context, call: Call) -> httpx.Response:
        call = replace(call, secrets=[*call.secrets, self._token])
        return self._transport.send(context, call, self._authorize)

    def _authorize(self, request: httpx.Request) -> None:
        request.headers["X-Auth-Token"] = self._token

    def _log_in(self, context: sdk.Context) -> None:
        reply = self._transport.send(context, self._login)
        if "X-Subject-Token" not in reply.headers:
            raise sdk.Failure("Login failed", 'The reply holds no token. Check "auth_url".', attribute="auth_url")
        self._token: str = reply.headers["X-Subject-Token"]
        self.project_id = decode(self._login, reply, _Issued).token.project.id


class KeySession:
    """Signs each request with the official signer."""

    def __init__(self, context: sdk.Context, settings: Settings, transport: Transport, region: str) -> None:
        self._transport = transport
        self._settings = settings
        if region == settings.region:
            self.project_id = settings.tenant_id or self._find_project(context, settings.tenant_name or region)
        else:
            self.project_id = self._find_project(context, region)

    def send(self, context: sdk.Context, call: Call) -> httpx.Response:
        return self._transport.send(context, call, partial(_sign, self._settings, self.project_id))

    def _find_project(self, context: sdk.Context, name: str) -> str:
        url = f"{self._settings.iam_url}projects?{urlencode({'name': name})}"
        call = Call(method="GET", url=url, purpose=f'find the project "{name}"')
        reply = self._transport.send(context, call, partial(_sign, self._settings, None))
        if not (projects := decode(call, reply, _Projects).projects):
            raise sdk.Failure("Project not found", f'The account has no project "{name}".')
        return projects[0].id


def _sign(settings: Settings, project_id: str | None, request: httpx.Request) -> None:
    with needing_extra("flexibleengine"):
        from huaweicloudsdkcore.sdk_request import SdkRequest
        from huaweicloudsdkcore.signer.signer import Signer

    headers = {
        "Content-Type": request.headers["Content-Type"],
        "Host": request.headers["Host"],
        "X-Project-Id": project_id,
        "X-Sdk-Date": f"{datetime.now(UTC):%Y%m%dT%H%M%SZ}",
        "X-Security-Token": settings.security_token,
    }
    unsigned = SdkRequest(
        method=request.method,
        resource_path=request.url.raw_path.decode().partition("?")[0],
        query_params=request.url.params.multi_items(),
        header_params={name: value for name, value in headers.items() if value},
        body=request.content,
    )
    keys = SimpleNamespace(ak=settings.access_key, sk=settings.secret_key)
    request.headers.update(Signer(keys).sign(unsigned).header_params)


def _identity(settings: Settings) -> dict[str, Any]:
    if settings.token:
        return {"methods": ["token"], "token": {"id": settings.token}}
    user = {"id": settings.user_id} if settings.user_id else {"name": settings.user_name, **_domain(settings)}
    return {"methods": ["password"], "password": {"user": {**user, "password": settings.password}}}


def _scope(settings: Settings) -> dict[str, Any]:
    if settings.tenant_id:
        return {"id": settings.tenant_id}
    return {"name": settings.tenant_name or settings.region, **_domain(settings)}


def _domain(settings: Settings) -> dict[str, Any]:
    if settings.domain_id:
        return {"domain": {"id": settings.domain_id}}
    return {"domain": {"name": settings.domain_name}} if settings.domain_name else {}
