"""What an ephemeral resource has opened is closed, once, whatever goes wrong."""

import asyncio
import threading

import pytest

from landform import sdk
from landform.context import Context
from landform.sdk.adapter import PythonProvider
from landform.values.python import from_python
from tests.support.plugins import synchronously

NO_ARGUMENTS = from_python({"port": None})


class Tunnel(sdk.Ephemeral):
    port: int = sdk.computed()

    def close(self):
        self.provider.calls.append("close")


async def opened(tmp_path, ephemeral, calls):
    cls = type("T", (sdk.Provider,), {"calls": calls}, ephemerals=[ephemeral])
    provider = PythonProvider(cls, "t", Context(tmp_path, {}, calls.append, tmp_path))
    await provider.configure(from_python({}))
    (type_name,) = (await provider.schema()).ephemerals
    return provider, await provider.open_ephemeral(type_name, NO_ARGUMENTS)


class Fails(Tunnel):
    def open(self):
        raise OSError


class FailsAfterKeep(Tunnel):
    def open(self):
        self.context.keep(self)
        raise OSError


class Misfits(Tunnel):
    def open(self):
        self.port = "many"


@pytest.mark.parametrize(("ephemeral", "closes"), [(Fails, []), (FailsAfterKeep, ["close"]), (Misfits, ["close"])])
@synchronously
async def test_a_failed_open_closes_what_it_has_taken(tmp_path, ephemeral, closes):
    provider, reply = await opened(tmp_path, ephemeral, calls := [])
    assert reply.diagnostics[0].is_error and reply.value.is_null and calls == closes
    await provider.close()
    assert calls == closes


@synchronously
async def test_what_the_engine_leaves_open_is_closed_with_the_provider(tmp_path):
    class Left(Tunnel):
        def open(self):
            self.port = 40123

        def close(self):
            raise OSError(f"{self.port} is stuck")

    provider, _ = await opened(tmp_path, Left, calls := [])
    await provider.close()
    assert [each.diagnostic.detail.partition("\n")[0] for each in calls] == ["OSError: (sensitive value) is stuck"]


@synchronously
async def test_close_waits_for_a_renewal_that_the_engine_has_dropped(tmp_path):
    began, may_end = threading.Event(), threading.Event()

    class Renews(Tunnel):
        def open(self):
            self.context.renew_in(0)

        def renew(self):
            began.set()
            may_end.wait(30)
            calls.append("renew")

        async def close(self):
            calls.append("close")

    provider, reply = await opened(tmp_path, Renews, calls := [])
    renewing = asyncio.create_task(provider.renew_ephemeral("t_renews", reply.private))
    await asyncio.to_thread(began.wait, 30)
    renewing.cancel()
    closing = asyncio.create_task(provider.close_ephemeral("t_renews", reply.private))
    await asyncio.sleep(0)
    may_end.set()
    await closing
    await provider.close()
    assert calls == ["renew", "close"]


@synchronously
async def test_results_stay_masked_when_they_are_overwritten(tmp_path):
    class Swaps(Tunnel):
        def open(self):
            self.port = self.first = 40123

        def renew(self):
            self.port = 50123

        def close(self):
            last, self.port = self.port, None
            raise OSError(f"{self.first} and {last}")

    provider, reply = await opened(tmp_path, Swaps, [])
    await provider.renew_ephemeral("t_swaps", reply.private)
    (error,) = await provider.close_ephemeral("t_swaps", reply.private)
    await provider.close()
    assert error.detail.startswith("OSError: (sensitive value) and (sensitive value)\n")


@pytest.mark.parametrize("is_forced", [False, True])
@synchronously
async def test_a_close_may_wait_after_an_interrupt_unless_that_was_forced(tmp_path, is_forced):
    class Drains(Tunnel):
        def open(self):
            pass

        def close(self):
            self.context.sleep(30 if is_forced else 0)
            calls.append("close")

    provider, reply = await opened(tmp_path, Drains, calls := [])
    await provider.stop()
    if not is_forced:
        await provider.close_ephemeral("t_drains", reply.private)
    await provider.close()
    assert [each if each == "close" else each.diagnostic.summary for each in calls] == [
        "Operation interrupted" if is_forced else "close"
    ]


def test_a_base_that_an_ephemeral_shares_keeps_its_results_plain():
    class Login(sdk.Object):
        word: str = sdk.computed()

    class Brief(Login, sdk.Ephemeral):
        pass

    class Lasting(Login, sdk.DataSource):
        pass

    assert (repr(Brief(word="a")), repr(Lasting(word="a"))) == ("Brief(word=<hidden>)", "Lasting(word='a')")
