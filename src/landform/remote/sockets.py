"""Opens TCP sockets, and presents a TLS stream or an SSH channel as a plain socket."""

from __future__ import annotations

import asyncio
import socket
from contextlib import AsyncExitStack, suppress
from typing import Protocol

from landform.remote.address import Address
from landform.remote.output import Readable

_CHUNK_BYTES = 64 * 1024
_SECONDS_BEFORE_NEXT_ADDRESS = 4


class Writable(Protocol):
    def write(self, data: bytes, /) -> None: ...

    async def drain(self) -> None: ...

    def close(self) -> None: ...


async def dial_directly(address: Address) -> socket.socket:
    *others, last = await asyncio.get_running_loop().getaddrinfo(address.host, address.port, type=socket.SOCK_STREAM)
    for family, *_, where in others:
        with suppress(OSError):
            return await asyncio.wait_for(_connect(family, where), _SECONDS_BEFORE_NEXT_ADDRESS)
    return await _connect(last[0], last[4])


async def _connect(family: socket.AddressFamily, where: tuple[object, ...]) -> socket.socket:
    connected = socket.socket(family)
    try:
        connected.setblocking(False)
        connected.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(connected, where)
    except BaseException:
        connected.close()
        raise
    return connected


async def as_socket(reader: Readable, writer: Writable, owner: AsyncExitStack) -> socket.socket:
    """A socket that carries the stream until either end closes, or `owner` does."""
    near, far = socket.socketpair()
    near.setblocking(False)
    far_reader, far_writer = await asyncio.open_connection(sock=far)
    for copying in (_copy(reader, far_writer), _copy(far_reader, writer)):
        owner.push_async_callback(_end_task, asyncio.create_task(copying))
    return near


async def _copy(reader: Readable, writer: Writable) -> None:
    # Whatever breaks the stream, its user learns of it by the closed socket.
    with suppress(Exception):
        try:
            while chunk := await reader.read(_CHUNK_BYTES):
                writer.write(chunk)
                await writer.drain()
        finally:
            writer.close()


async def _end_task(task: asyncio.Task[object]) -> None:
    task.cancel()
    await asyncio.gather(task, return_exceptions=True)
