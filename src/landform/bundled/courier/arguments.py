"""The nested arguments that the resource and the data sources share, and their plain forms.

The classes whose names begin with `Given` are for the data sources: they have no defaults, so what is unset stays null.
"""

import re
from collections.abc import Iterator, Sequence
from typing import Literal

from landform import sdk
from landform.bundled.courier.model import Login
from landform.durations import parse_duration
from landform.remote.address import Address, Kind, parse_address
from landform.remote.model import Hop, Route
from landform.sdk import attribute

Place = tuple[str | int, ...]

DEFAULT_TIMEOUT = "10m"

TEXT = sdk.matches("[^\0]*", "must not hold a NUL")
LINE = sdk.matches("[^\0\r\n]+", "must be one line, and not empty")
PORTS = sdk.each(sdk.between(1, 65535))
VOLUMES = sdk.each(LINE)

_ADDRESS = "`[scheme://]host[:port]`."
_HOST_SECRET = "A password, or for SSH a private key in PEM form."
_AGENT = "For SSH, use only the keys at `SSH_AUTH_SOCK`. For WinRM, use NTLM and not Basic."
_INSECURE = "Accept any SSH host key or TLS certificate."
_PROXIES = "Jump hosts and proxies, the nearest first."
URI = "The URL of a JAR or WAR, or the name of an image."
COMMAND = "The service's arguments, split as a shell would, with nothing expanded."
ENVS = "Environment variables. A name has letters, digits, `_`, `.` and `-`."
SOURCE = "A git repository, `URL[//subpath][?ref=REF]`. Unset or empty for the built-in classes."
CLASS = "The built-in classes are `docker`, `openjdk` and `tomcat`."
SKIP_TLS = "Skip the check of the TLS certificate."


def check_envs(envs: dict[str, str | None]) -> None:
    if not all(re.fullmatch(r"[A-Za-z_][A-Za-z0-9_.-]*", name) for name in envs):
        raise ValueError("must have names that match [A-Za-z_][A-Za-z0-9_.-]*")
    if any("\0" in value for value in envs.values() if value):
        raise ValueError("must not hold a NUL")


def duration(description: str = f"A duration such as `90s` or `1h30m`; `{DEFAULT_TIMEOUT}` if unset.") -> str | None:
    field: str | None = attribute(default=None, validate=parse_duration, description=description)
    return field


class ReadTimeout(sdk.Object):
    read: str | None = duration()


def seconds_for(timeouts: ReadTimeout | None, operation: str) -> float:
    return parse_duration(getattr(timeouts, operation, None) or DEFAULT_TIMEOUT)


class HostAuthn(sdk.Object):
    type: Literal["ssh", "winrm"] = "ssh"
    user: str = "root"
    secret: str = attribute(default="", sensitive=True, description=_HOST_SECRET)
    agent: bool = attribute(default=False, description=_AGENT)


class ProxyAuthn(sdk.Object):
    type: Literal["ssh", "proxy"] = attribute(default="proxy", description="`ssh` is a jump host.")
    user: str = ""
    secret: str = attribute(default="", sensitive=True, description=_HOST_SECRET)


class Proxy(sdk.Object):
    address: str = attribute(description=_ADDRESS)
    authn: ProxyAuthn
    insecure: bool = attribute(default=False, description=_INSECURE)


class Host(sdk.Object):
    address: str = attribute(description=_ADDRESS)
    authn: HostAuthn
    insecure: bool = attribute(default=False, description=_INSECURE)
    proxies: list[Proxy] | None = attribute(default=None, description=_PROXIES)


class GivenHostAuthn(sdk.Object):
    type: Literal["ssh", "winrm"]
    user: str | None = attribute(default=None, description="`root` if unset.")
    secret: str | None = attribute(default=None, sensitive=True, description=_HOST_SECRET)
    agent: bool | None = attribute(default=None, description=_AGENT)


class GivenProxyAuthn(sdk.Object):
    type: Literal["ssh", "proxy"] = attribute(description="`ssh` is a jump host.")
    user: str | None = None
    secret: str | None = attribute(default=None, sensitive=True, description=_HOST_SECRET)


class GivenProxy(sdk.Object):
    address: str = attribute(description=_ADDRESS)
    authn: GivenProxyAuthn
    insecure: bool | None = attribute(default=None, description=_INSECURE)


class GivenHost(sdk.Object):
    address: str = attribute(description=_ADDRESS)
    authn: GivenHostAuthn
    insecure: bool | None = attribute(default=None, description=_INSECURE)
    proxies: list[GivenProxy] | None = attribute(default=None, description=_PROXIES)


class GivenAuthn(sdk.Object):
    type: Literal["basic", "bearer"] | None = attribute(default=None, description="`basic` if unset.")
    user: str | None = attribute(default=None, description="`root` if unset.")
    secret: str = attribute(sensitive=True, validate=TEXT)

    def login(self) -> Login:
        return Login(self.type or "basic", "root" if self.user is None else self.user, self.secret)


class ReferAuthn(sdk.Object):
    type: Literal["basic", "bearer"] = "basic"
    user: str = attribute(default="", validate=TEXT)
    secret: str = attribute(sensitive=True, validate=TEXT)

    def login(self) -> Login:
        return Login(self.type, self.user, self.secret)


def check_token(authn: GivenAuthn | ReferAuthn) -> None:
    """Refuses a bearer token of several lines: the second would become a header, or an option of curl."""
    if authn.type == "bearer" and re.search("[\r\n]", authn.secret.strip()):
        raise ValueError("must have a bearer secret of one line")


_AnyHop = Host | GivenHost | Proxy | GivenProxy


def route_of(host: Host | GivenHost) -> Route:
    return tuple(_hop(given) for given, _ in _hops(host, ()))


def check_addresses(host: Host | GivenHost, place: Place) -> Address | None:
    """Returns the host's own address, if that is known yet."""
    address = None
    for given, inner in _hops(host, place) if host is not sdk.UNKNOWN else ():
        address = None
        if given.authn is not sdk.UNKNOWN and sdk.is_known([given.address, given.authn.type]):
            try:
                address = parse_address(given.address, given.authn.type)
            except ValueError as error:
                detail = f"{str(error)[0].upper()}{str(error)[1:]}."
                raise sdk.Failure("Invalid address", detail, attribute=(*inner, "address")) from error
    return address


def _hops(host: Host | GivenHost, place: Place) -> Iterator[tuple[_AnyHop, Place]]:
    if host.proxies is not sdk.UNKNOWN:
        proxies: Sequence[_AnyHop] = host.proxies or []
        for index, proxy in enumerate(proxies):
            if proxy is not sdk.UNKNOWN:
                yield proxy, (*place, "proxies", index)
    yield host, place


def _hop(given: _AnyHop) -> Hop:
    kind: Kind = given.authn.type
    agent = isinstance(given, Host | GivenHost) and bool(given.authn.agent)
    secret = "" if agent and kind == "ssh" else given.authn.secret or ""
    is_key = kind == "ssh" and "-----BEGIN " in secret
    return Hop(
        kind=kind,
        address=parse_address(given.address, kind),
        user=given.authn.user or ("" if kind == "proxy" else "root"),
        password="" if is_key else secret,
        private_key=secret if is_key else "",
        agent=agent and kind == "ssh",
        ntlm=agent and kind == "winrm",
        insecure=bool(given.insecure),
    )
