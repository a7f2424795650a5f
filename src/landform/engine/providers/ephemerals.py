"""Ephemeral resources that are open: renewed while a phase lasts, and closed at its end, last first."""

from __future__ import annotations

import asyncio
import time

from landform.diagnostics import Error
from landform.engine.findings import Findings
from landform.engine.providers.client import Subject
from landform.engine.providers.objects import sensitive_paths, with_marks
from landform.values.marks import strip_marks
from landform.values.value import EPHEMERAL, Value


class _Lease:
    def __init__(self, subject: Subject, private: bytes, renew_at: float | None) -> None:
        self.subject, self.private = subject, private
        self.renewing = asyncio.create_task(self._renew(renew_at))

    async def _renew(self, renew_at: float | None) -> None:
        subject = self.subject
        while renew_at is not None:
            await asyncio.sleep(renew_at - time.time())
            with subject.announce("renew"):
                provider = await subject.provider.get()
                reply = await subject.ask(provider.renew_ephemeral(subject.type_name, self.private))
            self.private, renew_at = reply.private or self.private, reply.renew_at


class Ephemerals:
    def __init__(self, findings: Findings) -> None:
        self._findings = findings
        self._leases: list[_Lease] = []

    async def open(self, subject: Subject, config: Value) -> Value:
        provider, plain = await subject.provider.get(), strip_marks(config)
        subject.place.check(await provider.validate("ephemeral", subject.type_name, plain), config)
        with subject.announce("open"):
            reply = await subject.ask(provider.open_ephemeral(subject.type_name, plain), config)
        self._leases.append(_Lease(subject, reply.private, reply.renew_at))
        if reply.value.is_null or not reply.value.is_wholly_known:
            subject.place.fault("Provider produced invalid object", ["the opened object is null, or holds an unknown"])
        return with_marks(subject.schema.block, reply.value, sensitive_paths(config)).marked(EPHEMERAL)

    async def close(self) -> None:
        while self._leases:
            lease = self._leases.pop()
            lease.renewing.cancel()
            (ended,) = await asyncio.gather(lease.renewing, return_exceptions=True)
            if isinstance(ended, Error):
                self._findings.add_error(ended)
            subject = lease.subject
            try:
                with subject.announce("close"):
                    provider = await subject.provider.get()
                    subject.place.check(await provider.close_ephemeral(subject.type_name, lease.private))
            except Error as error:
                self._findings.add_error(error)
