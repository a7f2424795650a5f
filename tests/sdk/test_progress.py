"""`context.progress`, as a program that listens sees it."""

import threading

import pytest

import landform
from landform import events, sdk
from tests.support.commands import write_files
from tests.support.sdk import Inert

MODULE = """
terraform {
  required_providers {
    t = { source = "landform.local/python/t" }
  }
}
resource "t_slow" "a" { name = sensitive("marked by the user") }
"""


def workspace(path, env, resource, listener):
    write_files(path, {"main.tf": MODULE})
    provider = type("T", (sdk.Provider,), {}, resources=[resource])
    return landform.Workspace(path, env=env, providers={"t": provider}, on_event=listener)


def test_it_arrives_masked_while_the_method_runs_and_on_the_engines_thread(tmp_path, env):
    seen, threads, heard = [], set(), threading.Event()

    class Slow(Inert):
        name: str
        token: str = sdk.computed(sensitive=True)

        def create(self):
            self.token = "made just now"
            for message in ("waiting", "waiting", "", f"{self.name}, {self.token}"):
                self.context.progress(message)
            assert heard.wait(30)

        async def delete(self):
            self.context.progress("going")

    def listen(event):
        if isinstance(event, events.OperationOutput):
            heard.set()
        if getattr(event, "operation", None) in ("create", "delete"):
            seen.append(getattr(event, "message", type(event)))
            threads.add(threading.get_ident())

    ws = workspace(tmp_path, env, Slow, listen)
    ws.apply()
    assert seen == [
        events.OperationStarted,
        "waiting",
        "(sensitive value), (sensitive value)",
        events.OperationFinished,
    ]
    assert len(threads) == 1
    ws.destroy()
    assert seen[4:] == [events.OperationStarted, "going", events.OperationFinished]


def test_a_listener_that_raises_loses_no_object(tmp_path, env):
    class Slow(Inert):
        name: str

        async def create(self):
            self.context.progress("made")

    def listen(event):
        if isinstance(event, events.OperationOutput):
            raise KeyError

    ws = workspace(tmp_path, env, Slow, listen)
    with pytest.raises(KeyError):
        ws.apply()
    assert not ws.plan().changes
