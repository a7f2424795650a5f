"""Makes pypsrp, which is blocking and built on requests, send through our own sockets."""

from __future__ import annotations

from collections.abc import Callable
from socket import socket
from typing import Any

import requests
from pypsrp.negotiate import HTTPNegotiateAuth
from pypsrp.wsman import WSMan
from requests.adapters import HTTPAdapter
from urllib3 import HTTPConnectionPool
from urllib3.connection import HTTPConnection

from landform.remote.model import Hop


def wsman_over(connect: Callable[[], socket], hop: Hop) -> WSMan:
    """`connect` gives a socket to the host, with TLS already on it if the address asks for that."""
    secure = hop.address.scheme == "https"
    wsman = WSMan(
        hop.address.host,
        port=hop.address.port,
        ssl=secure,
        username=hop.user,
        password=hop.password,
        auth="ntlm" if hop.ntlm else "basic",
        encryption="auto" if hop.ntlm else "never",
    )
    session = requests.Session()
    session.trust_env = False
    session.headers["Accept-Encoding"] = "identity"
    session.mount("https://" if secure else "http://", _Adapter(connect, hop))
    if hop.ntlm:
        session.auth = HTTPNegotiateAuth(hop.user, hop.password, auth_provider="ntlm", wrap_required=not secure)
    else:
        session.auth = requests.auth.HTTPBasicAuth(hop.user.encode(), hop.password.encode())
    wsman.transport.session = session
    return wsman


class _Adapter(HTTPAdapter):
    def __init__(self, connect: Callable[[], socket], hop: Hop) -> None:
        class Connection(HTTPConnection):
            def connect(self) -> None:
                self.sock = connect()

        class Pool(HTTPConnectionPool):
            ConnectionCls = Connection

        super().__init__()
        self._pool = Pool(hop.address.host, hop.address.port)

    def get_connection_with_tls_context(self, *_: Any, **__: Any) -> HTTPConnectionPool:
        return self._pool

    def cert_verify(self, *_: Any, **__: Any) -> None:
        """Does nothing, since `connect` has already checked the certificate."""

    def close(self) -> None:
        self._pool.close()
