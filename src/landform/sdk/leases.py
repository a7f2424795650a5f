"""The ephemeral resources that are open.

Each stays in memory as the instance that `open` left, so that it can hold a connection or a process. The engine gets
only a number for it, and hands that back to renew and to close.
"""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Final

from landform.provider import Diagnostics, Reply
from landform.sdk.calls import Call
from landform.sdk.context import SharedContext
from landform.sdk.resources import Ephemeral
from landform.sdk.secrets import secrets_in
from landform.values.value import NULL, Value, null

_LAST_WAIT_SECONDS: Final = 1  # The peers kill a plugin two seconds after they have asked it to end.


class _Lease:
    def __init__(self, type_name: str, instance: Ephemeral, private: dict[str, object]) -> None:
        self.type_name, self.instance, self.private = type_name, instance, private
        self.renewing: asyncio.Task[None] | None = None


class Leases:
    def __init__(self, shared: SharedContext, make_call: Callable[..., Call]) -> None:
        self._shared, self._make_call = shared, make_call
        # An interrupt is what brings a close about, so it must not cut short the waits and retries in one.
        self._closing = shared.stopped_apart()
        self._open: dict[bytes, _Lease] = {}
        self._numbers = count(1)

    async def open(self, type_name: str, cls: type[Ephemeral], config: Value) -> Reply:
        call, key = self._make_call("open", type_name, cls, config), b"%d" % next(self._numbers)
        nothing = Reply(null(cls._object_shape.type))

        async def opening() -> Reply:
            start = await call.with_defaults(config)
            call.begin(config=config)
            instance = call.bind(start)
            returned = await call.run(instance.open)
            if call.errors and call.context._kept is None:
                return nothing
            opened = call.outcome(call.context._kept if call.errors else returned, instance)
            self._open[key] = _Lease(type_name, opened, call.context.private)
            self._shared.opened.append(opened)
            value = await call.results(opened, start)
            self._shared.opened.append(cls._object_shape.decode(value))  # `renew` and `close` may overwrite a field.
            return Reply(value, key, renew_at=call.context._renew_at)

        reply = await call.answer(opening(), nothing)
        if call.errors:  # An engine does not close what failed to open.
            return Reply(nothing.value, diagnostics=[*reply.diagnostics, *await self.close(key)])
        return reply

    async def renew(self, key: bytes) -> Reply:
        if (lease := self._open.get(key)) is None:
            return Reply(NULL, key)  # It was closed while the request was on its way.
        call = self._resume("renew", lease)
        # An engine drops this request when it wants to close, and a thread would carry on unseen.
        lease.renewing = asyncio.create_task(call.run(lease.instance.renew))
        await asyncio.shield(lease.renewing)
        return Reply(NULL, key, diagnostics=call.diagnostics(), renew_at=call.context._renew_at)

    async def close(self, key: bytes) -> Diagnostics:
        if (lease := self._open.pop(key, None)) is None:
            return []
        if lease.renewing:
            await asyncio.wait([lease.renewing])
        call = self._resume("close", lease)
        call.context._shared = self._closing
        await call.run(lease.instance.close)
        return call.diagnostics()

    async def close_all(self) -> Diagnostics:
        """Closes what the engine has left open, last first. The peers leave all open when they are interrupted."""
        hurrying = asyncio.get_running_loop().call_later(_LAST_WAIT_SECONDS, self._closing.stop)
        try:
            return [each for key in reversed(list(self._open)) for each in await self.close(key)]
        finally:
            hurrying.cancel()
            self._closing.stop()  # for a close whose caller was cancelled

    def _resume(self, operation: str, lease: _Lease) -> Call:
        call = self._make_call(operation, lease.type_name, type(lease.instance))
        call.context.private = lease.private
        call.adopt(lease.instance)
        call.hide([*secrets_in(lease.instance)])  # what an earlier `renew` has set, which this call may overwrite
        return call
