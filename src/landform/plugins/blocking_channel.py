"""A connection to a plugin for a thread that may block. It needs no asyncio, so a plugin can start without it."""

from __future__ import annotations

import socket
from typing import Final

from landform.plugins.endpoint import Endpoint
from landform.plugins.http2 import UNAVAILABLE, UNKNOWN, Call, RpcError, Session

LOST: Final = "the connection was lost"


def only_reply(replies: list[bytes], failure: RpcError | None) -> bytes:
    if failure:
        raise RpcError(failure.status, str(failure))  # A copy, since a lost connection gives every call the same one.
    if len(replies) != 1:
        raise RpcError(UNKNOWN, f"{len(replies)} replies came instead of one")
    return replies[0]


def connect(endpoint: Endpoint) -> socket.socket:
    try:
        return endpoint.connect()
    except OSError as error:
        raise RpcError(UNAVAILABLE, f"cannot connect to {endpoint.address}: {error.strerror or error}") from error


def session_for(endpoint: Endpoint) -> Session:
    if not endpoint.certificate:
        return Session()
    from landform.plugins.secured import SecuredSession

    return SecuredSession(endpoint.certificate)


class BlockingChannel:
    """A connection whose calls block. One thread at a time may use it."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._session = session_for(endpoint)
        self._socket = connect(endpoint)

    def fileno(self) -> int:
        return self._socket.fileno()

    def call(self, method: str, request: bytes) -> bytes:
        replies: list[bytes] = []
        ends: list[RpcError | None] = []
        self.start(Call(method, request, replies.append, ends.append))
        while not ends:
            self.receive()
        return only_reply(replies, ends[0])

    def start(self, call: Call) -> None:
        self._session.start(call)
        self._flush()

    def receive(self) -> bool:
        """Waits for data and acts on it. Tells whether the connection is still open."""
        try:
            data = self._socket.recv(1 << 18)
        except OSError:
            data = b""
        if not data:
            self._session.lose(LOST)
            return False
        self._session.receive(data)
        self._flush()
        return True

    def close(self) -> None:
        self._socket.close()

    def _flush(self) -> None:
        try:
            self._socket.sendall(self._session.output())
        except OSError:
            self._session.lose(LOST)
