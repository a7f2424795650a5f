import asyncio
import json
import threading
from itertools import count

import pytest

from landform import sdk
from landform.sdk import attribute, computed
from landform.state.model import StoredObject
from landform.values.python import to_python
from tests.support.sdk import Inert


def test_an_exception_names_the_resource_and_the_line_and_no_secret(bench):
    class Login(Inert):
        password: str = attribute(sensitive=True)

        def create(self):
            json.loads("{") if not self.password else int(self.password)

    login = bench(Login)
    (error,) = login.apply(password="hunter\n2")
    assert (error.summary, error.blame, login.state) == ("Failed to create t_login", "provider", None)
    assert "ValueError" in error.detail
    assert "test_calls.py" in error.detail
    assert "hunter" not in error.detail
    assert "hunter" not in repr(Login(password="hunter"))


@pytest.mark.parametrize(
    "raised", [StopIteration(), SystemExit(3), asyncio.CancelledError(), KeyboardInterrupt(), pytest.fail.Exception()]
)
def test_unusual_exceptions_are_errors_too(bench, raised):
    class Odd(Inert):
        def create(self):
            raise raised

    (error,) = bench(Odd).apply()
    assert type(raised).__name__ in error.detail


def test_warnings_and_several_errors_arrive_together(bench):
    class Pair(Inert):
        async def create(self):
            self.context.warn("Careful")
            raise ExceptionGroup("", [sdk.Failure("One", attribute="a"), sdk.Failure("Two", attribute=("b", 0))])

    found = [(each.severity, each.summary, each.attribute) for each in bench(Pair).apply()]
    assert found == [("warning", "Careful", ()), ("error", "One", ("a",)), ("error", "Two", ("b", 0))]


class Fragile(sdk.Resource):
    id: str = computed()
    stage: str = computed()
    mode: str

    def create(self):
        self.id = "made"
        self.context.private["tries"] = self.context.private.get("tries", 0) + 1
        if self.mode == "keep":
            self.context.keep(self)
        self.stage = "half"
        if self.mode != "work":
            raise sdk.Failure("Broke")

    update = create

    def delete(self):
        self.context.keep(sdk.replace(self, stage="going"))
        raise sdk.Failure("Stuck")


def test_a_failed_create_stores_only_what_was_kept(bench):
    lost, kept = bench(Fragile), bench(Fragile)
    assert lost.apply(mode="fail")
    assert kept.apply(mode="keep")
    assert (lost.state, kept.state) == (None, {"id": "made", "stage": "half", "mode": "keep"})


def test_a_failed_update_stores_the_prior_object_and_the_private_data(bench):
    fragile = bench(Fragile)
    fragile.apply(mode="work")
    assert fragile.apply(mode="fail")
    assert (fragile.state["mode"], fragile.stored.private) == ("work", b'{"tries":2}')
    assert fragile.delete()
    assert fragile.state["stage"] == "going"


def test_a_write_only_argument_reaches_the_method_and_not_the_state(bench):
    class Login(sdk.Object):
        password: str = attribute(write_only=True)

    class Database(Inert):
        logins: list[Login]
        seen: int = computed()

        def create(self):
            self.seen = len(self.logins[0].password)

    database = bench(Database)
    database.apply(logins=[{"password": "secret"}])
    assert database.state == {"logins": [{"password": None}], "seen": 6}


def test_blocking_methods_do_not_stall_each_other(bench):
    everyone = threading.Barrier(50, timeout=60)

    class Slow(Inert):
        def create(self):
            everyone.wait()

    slow = bench(Slow)
    calls = [slow.applying() for _ in range(everyone.parties)]

    async def together():
        return await asyncio.gather(*calls)

    assert not any(reply.diagnostics for reply in slow.run(together()))


async def _pending():
    return "PENDING"


class Waiting(Inert, timeouts=sdk.Timeouts(create="1h")):
    id: str = computed()
    how: str

    def create(self):
        self.id = "made"
        self.context.keep(self)
        return getattr(self, self.how)()

    def polling(self):
        self.context.wait(lambda: "PENDING", "DONE".__eq__, what=lambda last: f"the end of {last}", interval=600)

    def sleeping(self):
        self.context.sleep(600)

    async def polling_async(self):
        await self.context.wait_async(_pending, "DONE".__eq__, what=lambda last: f"the end of {last}", interval=600)

    async def interruptibly(self):
        async with self.context.interruptible():
            await asyncio.sleep(600)


WAYS = ["polling", "sleeping", "polling_async", "interruptibly"]


@pytest.mark.parametrize("how", WAYS)
def test_a_timeout_ends_a_wait_and_keeps_the_object(bench, how):
    waiting = bench(Waiting)
    (error,) = waiting.apply(how=how, timeouts={"create": "20ms"})
    assert (error.summary, waiting.state["id"]) == ("Operation timed out", "made")
    assert "20ms" in error.detail


@pytest.mark.parametrize("how", WAYS)
def test_a_stop_ends_a_wait_and_keeps_the_object(bench, how):
    waiting = bench(Waiting)
    call = waiting.applying(how=how)

    async def interrupted():
        task = asyncio.create_task(call)
        await asyncio.sleep(0.02)
        await waiting.provider.stop()
        return await task

    reply = waiting.run(interrupted())
    assert (reply.diagnostics[0].summary, to_python(reply.value)["id"]) == ("Operation interrupted", "made")
    assert ("the end of PENDING" in reply.diagnostics[0].detail) == how.startswith("polling")


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("kind", "attempts", "tried", "fails"),
    [(ConnectionError, None, 3, False), (ConnectionError, 2, 2, True), (KeyError, None, 1, True)],
)
def test_retry_repeats_only_passing_errors(bench, is_async, kind, attempts, tried, fails):
    tries = count(1)

    def action():
        if next(tries) < 3:
            raise kind

    async def action_async():
        action()

    class Flaky(Inert):
        def create(self):
            retry, work = (self.context.retry_async, action_async) if is_async else (self.context.retry, action)
            return retry(work, lambda error: isinstance(error, ConnectionError), attempts=attempts, interval=0.001)

    assert (bool(bench(Flaky).apply()), next(tries) - 1) == (fails, tried)


class Versioned(Inert, version=2):
    steps: list[int]
    added: str = "default"

    @classmethod
    def upgrade(cls, version, attributes):
        return attributes | {"steps": [*attributes["steps"], version]}


@pytest.mark.parametrize(("version", "steps"), [(0, [0, 1]), (1, [1]), (2, [])])
def test_a_state_is_upgraded_one_version_at_a_time(bench, version, steps):
    versioned = bench(Versioned)
    stored = StoredObject(attributes=b'{"steps": [], "dropped": 1}', schema_version=version, private=b"opaque")
    reply = versioned.run(versioned.provider.upgrade("t_versioned", stored))
    assert (to_python(reply.value), reply.private) == ({"steps": steps, "added": "default"}, b"opaque")


def test_a_newer_state_and_an_import_that_is_not_written_are_refused(bench):
    versioned = bench(Versioned)
    upgraded = versioned.run(
        versioned.provider.upgrade("t_versioned", StoredObject(attributes=b"{}", schema_version=3))
    )
    assert "newer provider version" in upgraded.diagnostics[0].summary
    imported = versioned.run(versioned.provider.import_object("t_versioned", "x"))
    assert "has no `import_id` method" in imported.diagnostics[0].detail
