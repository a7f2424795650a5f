"""The store works with any `Journal`: here one that its backend keeps, and that sends nothing before a sync."""

import asyncio

import pytest
from msgspec.structs import replace

from landform.state.recorder import Intent, Update
from landform.storage.backends.http import HttpBackend
from landform.storage.codec import CLEAR
from landform.storage.journal import AbandonedJournal, Journal
from landform.storage.journaling import JournalingRecorder
from landform.storage.options import StateOptions
from landform.storage.store import Store
from tests.support.states import BUILTIN, addresses_in, slot, stored


class ListJournal(Journal):
    location = "a list"

    def __init__(self, durable):
        self.durable, self.unsent = durable, []

    def read(self):
        self.end = len(self.durable)
        return AbandonedJournal([*self.durable], 0, b"\n".join(self.durable)) if self.durable else None

    def append(self, batch):
        self.unsent += batch
        self.end += len(batch)

    def sync(self):
        self.durable += self.unsent
        self.unsent = []

    async def synced(self):
        self.sync()

    def discard(self, through):
        self.sync()
        del self.durable[:through]
        self.end -= through

    def reserve(self, size):
        pass

    def close(self):
        self.unsent = []


@pytest.fixture
def store_on_a_new_disk(context, new_backend, tmp_path_factory):
    backends = []

    def make(entries):
        machine = replace(context, directory=tmp_path_factory.mktemp("disk"))
        backends.append(backend := HttpBackend(machine, new_backend("http").arguments, "default"))
        backend.journal = ListJournal(entries)
        return Store(machine, backend, "default", CLEAR, StateOptions())

    yield make
    for backend in backends:
        backend.close()


def test_another_machine_recovers_the_work(store_on_a_new_disk, http_server, warnings):
    async def apply(store):
        done, doubtful = (Intent(slot(address), "create") for address in ("a.done", "a.doubtful"))
        with store.locked("apply"):
            async with JournalingRecorder(store, store.read()) as recorder:
                await recorder.intend(done)
                recorder.record(Update(done.slot, stored(), BUILTIN), settles=done)
                await recorder.intend(doubtful)
                return http_server.state, [*store.journal.durable]  # what a kill would leave

    first = store_on_a_new_disk([])
    http_server.state, entries = asyncio.run(apply(first))
    assert b'"done"' not in http_server.state
    assert not list(first.context.directory.rglob("*.journal"))

    warnings.clear()
    second = store_on_a_new_disk(entries)
    with second.locked("plan"):
        assert addresses_in(second.read()) == ["a.done"]
    assert b'"done"' in http_server.state
    assert "a.doubtful: create began" in warnings[-1].detail
