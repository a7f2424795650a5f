"""No real plugin at hand asks for a renewal, so a stand-in does."""

import asyncio
from contextlib import nullcontext
from types import SimpleNamespace

from landform.diagnostics import ProviderError
from landform.engine.findings import Findings, Place
from landform.engine.providers.ephemerals import Ephemerals
from landform.provider import Reply
from landform.schema import Block
from landform.values.value import object_of

EMPTY = object_of({})
LONG_AGO = 1.0


class Vault:
    def __init__(self, renewals):
        self.renewals, self.calls, self.exhausted = list(renewals), [], asyncio.Event()

    async def get(self):
        return self

    async def validate(self, *_):
        return ()

    async def open_ephemeral(self, *_):
        return Reply(EMPTY, b"first", renew_at=LONG_AGO)

    async def renew_ephemeral(self, _, private):
        self.calls.append(("renew", private))
        answer = self.renewals.pop(0)
        if not self.renewals:
            self.exhausted.set()
        if isinstance(answer, Exception):
            raise answer
        return answer

    async def close_ephemeral(self, _, private):
        self.calls.append(("close", private))
        return ()


def lease(*renewals):
    vault, findings = Vault(renewals), Findings()
    subject = SimpleNamespace(
        provider=vault,
        type_name="vault_token",
        schema=SimpleNamespace(block=Block()),
        place=Place(findings, "ephemeral.vault_token.a"),
        announce=lambda _: nullcontext(),
        ask=lambda call, *_: call,
    )

    async def phase():
        ephemerals = Ephemerals(findings)
        await ephemerals.open(subject, EMPTY)
        await vault.exhausted.wait()
        await ephemerals.close()

    asyncio.run(phase())
    return vault.calls, [each.summary for each in findings.errors]


def test_each_renewal_passes_its_private_data_on_and_the_close_waits_for_no_more():
    never = 1e12
    calls, errors = lease(Reply(EMPTY, b"second", renew_at=LONG_AGO), Reply(EMPTY, b"third", renew_at=never))
    assert calls == [("renew", b"first"), ("renew", b"second"), ("close", b"third")]
    assert errors == []


def test_a_failed_renewal_is_reported_and_the_lease_is_still_closed():
    assert lease(ProviderError("Lease revoked")) == ([("renew", b"first"), ("close", b"first")], ["Lease revoked"])
