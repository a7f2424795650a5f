"""Ephemeral resources that are open: renewed while a phase lasts, and closed at its end, last first."""

from __future__ import annotations

import time

from landform.diagnostics import Error
from landform.engine.findings import Findings
from landform.engine.providers.client import ResourceClient
from landform.values.value import Value


class _Lease:
    def __init__(self, client: ResourceClient, private: bytes, renew_at: float | None) -> None:
        import asyncio

        self.client, self.private = client, private
        self.renewing = asyncio.create_task(self._renew(renew_at))

    async def _renew(self, renew_at: float | None) -> None:
        import asyncio

        while renew_at is not None:
            await asyncio.sleep(renew_at - time.time())
            reply = await self.client.renew(self.private)
            self.private, renew_at = reply.private or self.private, reply.renew_at


class Ephemerals:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._leases: list[_Lease] = []

    async def open(self, client: ResourceClient, config: Value) -> Value:
        reply = await client.open(config)
        self._leases.append(_Lease(client, reply.private, reply.renew_at))
        return client.opened_value(reply, config)

    async def close(self) -> None:
        while self._leases:
            import asyncio

            lease = self._leases.pop()
            lease.renewing.cancel()
            (ended,) = await asyncio.gather(lease.renewing, return_exceptions=True)
            if isinstance(ended, Error):
                self._findings.add_error(ended)
            try:
                await lease.client.close(lease.private)
            except Error as error:
                self._findings.add_error(error)
