"""No real plugin at hand asks for a renewal, so the fake provider does."""

import pytest
from msgspec.structs import replace

from landform.diagnostics import Error, ProviderError

LONG_AGO, NEVER = 1.0, 1e12
# Each create in the chain yields to the event loop, which gives the renewals their turns.
CONFIG = """
ephemeral "fake_thing" "lease" {}
resource "fake_thing" "r0" { password_wo = ephemeral.fake_thing.lease.id }
""" + "".join(f'resource "fake_thing" "r{n + 1}" {{ value = fake_thing.r{n}.id }}\n' for n in range(9))


def apply_with_renewals(engine, renew):
    changeset = engine.plan(CONFIG)
    engine.provider.calls.clear()
    engine.provider.on("open_ephemeral", lambda reply, *_: replace(reply, private=b"first", renew_at=LONG_AGO))
    engine.provider.on("renew_ephemeral", renew)
    engine.carry_out(changeset)


def private_data(engine):
    return [(call[0], call[2]) for call in engine.provider.calls if call[0] in ("renew_ephemeral", "close_ephemeral")]


def test_each_renewal_passes_its_private_data_on_and_the_close_waits_for_no_more(engine):
    following = {
        b"first": {"private": b"second", "renew_at": LONG_AGO},
        b"second": {"private": b"third", "renew_at": NEVER},
    }
    apply_with_renewals(engine, lambda reply, _, private: replace(reply, **following[private]))
    assert private_data(engine) == [
        ("renew_ephemeral", b"first"),
        ("renew_ephemeral", b"second"),
        ("close_ephemeral", b"third"),
    ]


def test_a_failed_renewal_is_reported_and_the_lease_is_still_closed(engine):
    def revoked(*_):
        raise ProviderError("Lease revoked")

    with pytest.raises(Error, match="Lease revoked"):
        apply_with_renewals(engine, revoked)
    assert private_data(engine) == [("renew_ephemeral", b"first"), ("close_ephemeral", b"first")]
