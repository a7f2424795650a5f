"""The worker processes of a local run: events, interrupts and deaths."""

import logging
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform.events import OperationFinished, StackEvent, StackFinished, StackStarted
from tests.support.commands import write_files
from tests.support.estates import errors, output, reads, runs, statuses, succeeded, thing
from tests.support.servers import eventually

# Its create says in which process it runs, and then waits to be let go.
PROVIDER = """
import os, time
from pathlib import Path
from landform.sdk import Resource

class Gate(Resource):
    def create(self):
        print("noise")
        Path("entering").write_text(str(os.getpid()))
        Path("entering").rename("entered")
        while not Path("../open").exists():
            if self.context.is_stopping:
                Path("stopping").touch()
            time.sleep(0.01)

    def read(self):
        return self

    def delete(self):
        pass
"""
GATED = """
terraform {
  required_providers {
    slow = { source = "landform.local/python/slow" }
  }
}
resource "slow_gate" "first" {}
resource "terraform_data" "second" { depends_on = [slow_gate.first] }
"""
# With no `__main__` guard, and beside a file that would hide a module of the standard library.
SCRIPT = """
import landform
try:
    landform.Estate(jobs=2).apply()
except KeyboardInterrupt:
    print("interrupted")
"""


@pytest.fixture
def gated(tmp_path):
    stacks = {
        f"{name}/{file}": text for name in "ab" for file, text in [("main.tf", GATED), ("providers/slow.py", PROVIDER)]
    }
    write_files(tmp_path, stacks | {"c/main.tf": reads("a") + thing("x", 1)})
    yield tmp_path
    (tmp_path / "open").touch()


def entered(root):
    eventually(lambda: all((root / name / "entered").exists() for name in "ab"))
    return [int((root / name / "entered").read_text()) for name in "ab"]


def stored(root, env):
    estate = landform.Estate(root, env=env)
    return [[each.address for each in estate.state(name).filter() if each.kind == "instance"] for name in "abc"]


def has_ended(pid):
    """A zombie counts, since an orphan is reaped only when its new parent cares to."""
    status = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout
    return status.strip()[:1] in ("", "Z")


def test_stacks_share_a_few_processes_and_their_events_and_errors_arrive(tmp_path, env):
    notes = thing("x", 1, runs("echo $PPID >> ../pids")) + output("id", "terraform_data.x.id")
    files = {f"s{n}/main.tf": notes for n in range(5)} | {"app/main.tf": reads("s0") + thing("x", "local.s0.id")}
    write_files(tmp_path, files | {"bad/main.tf": thing("x", "var.nothing")})
    events = []
    result = landform.Estate(tmp_path, env=env, jobs=2, on_event=events.append).apply()
    assert statuses(result) == {"bad": "failed", **{f"s{n}": "applied" for n in range(5)}, "app": "applied"}
    (problem,) = result.stacks["bad"].diagnostics
    assert (str(problem.at), problem.at.text) == ("bad/main.tf:2", "var.nothing")
    pids = set(map(int, (tmp_path / "pids").read_text().split()))
    assert len(pids) == 2 and os.getpid() not in pids and all(map(has_ended, pids))
    own = [each for each in events if each.stack == "app"]
    own = own[own.index(StackStarted("app", "apply")) :]
    assert own[-1] == StackFinished("app", "apply", "applied")
    finished = [
        each.event for each in own if isinstance(each, StackEvent) and isinstance(each.event, OperationFinished)
    ]
    assert finished[-1].address == "terraform_data.x"


@pytest.mark.parametrize("force", [False, True])
def test_an_interrupt_reaches_every_stack(gated, env, force):
    estate = landform.Estate(gated, env=env, jobs=2)
    with ThreadPoolExecutor(1) as thread:
        applying = thread.submit(estate.apply)
        entered(gated)
        estate.interrupt()
        estate.interrupt(force=force)
        if not force:
            eventually(lambda: all((gated / name / "stopping").exists() for name in "ab"))
            (gated / "open").touch()
        result = applying.result()
    assert statuses(result) == {"a": "failed", "b": "failed", "c": "skipped"}
    assert ("abandoned" in errors(result, "a")) == force
    assert stored(gated, env) == ([[], [], []] if force else [["slow_gate.first"], ["slow_gate.first"], []])
    if not force:
        assert statuses(estate.apply()) == {"a": "applied", "b": "applied", "c": "applied"}


@pytest.mark.parametrize("how", ["Ctrl-C", "SIGTERM to all", "parent killed"])
def test_nothing_is_lost_and_no_worker_stays(gated, env, how):
    write_files(gated, {"bin/run.py": SCRIPT, "json.py": "raise SystemExit(9)"})
    command = [sys.executable, "bin/run.py"]
    with subprocess.Popen(command, cwd=gated, env=env, stdout=subprocess.PIPE, start_new_session=True) as parent:
        workers = entered(gated)
        if how == "Ctrl-C":
            os.killpg(parent.pid, signal.SIGINT)
        elif how == "parent killed":
            parent.kill()
        else:
            for pid in (*workers, parent.pid):
                os.kill(pid, signal.SIGTERM)
        try:
            eventually(lambda: all((gated / name / "stopping").exists() for name in "ab"))
        finally:
            (gated / "open").touch()  # Otherwise a failure would wait for the parent for ever.
        assert parent.stdout.read() == (b"interrupted\n" if how == "Ctrl-C" else b"")
    eventually(lambda: all(map(has_ended, workers)))
    assert not list(gated.rglob("*.journal")) + list(gated.rglob("*.lock.info"))
    assert stored(gated, env) == [["slow_gate.first"], ["slow_gate.first"], []]


def test_a_worker_that_dies_fails_its_stack_alone(tmp_path, env):
    files = {"a/main.tf": thing("x", 1, runs("kill -9 $PPID")), "b/main.tf": thing("x", 1), "c/main.tf": reads("a")}
    write_files(tmp_path, files)
    result = landform.Estate(tmp_path, env=env, jobs=1).apply()
    assert statuses(result) == {"a": "failed", "b": "applied", "c": "skipped"}
    assert "Worker process died: It was ended by signal 9." in errors(result, "a")


def test_an_interrupted_plan_is_not_applied_and_a_listener_may_raise(tmp_path, env):
    write_files(tmp_path, {f"{name}/main.tf": thing("x", 1) for name in "ab"})

    def stop(event):
        if event == StackFinished("a", "plan", "planned"):
            estate.interrupt()

    estate = landform.Estate(tmp_path, env=env, jobs=1, on_event=stop)
    assert statuses(estate.apply()) == {"a": "skipped", "b": "skipped"}
    with pytest.raises(ZeroDivisionError):
        landform.Estate(tmp_path, env=env, jobs=1, on_event=lambda _: 1 / 0).apply()
    assert not list(tmp_path.rglob("*.tfstate"))


def test_an_interrupt_ends_a_download_that_hangs(tmp_path, env):
    with ThreadPoolExecutor(1) as thread, socket.create_server(("127.0.0.1", 0)) as server:
        source = f"http://127.0.0.1:{server.getsockname()[1]}/module.zip"
        write_files(tmp_path, {"a/main.tf": f'module "m" {{ source = "{source}" }}', "b/main.tf": thing("x", 1)})
        estate = landform.Estate(tmp_path, env=env, jobs=1)
        initialising = thread.submit(estate.init)
        server.settimeout(60)
        with server.accept()[0]:
            estate.interrupt()
            result = initialising.result()
    assert (errors(result, "a"), result.stacks["b"].status) == ("Interrupted: Run init again.", "skipped")


def test_init_side_by_side_with_one_cache_and_one_folder_as_several_stacks(tmp_path, env, mirror, caplog):
    pet = 'resource "random_pet" "x" {}\nmodule "m" { source = "../m" }\n'
    toml = "".join(f'[stacks.{n}]\npath = "app"\nbackend_config = {{ path = "{n}.tfstate" }}\n' for n in ("eu", "us"))
    files = {"app/main.tf": pet + 'terraform {\nbackend "local" {}\n}', "a/main.tf": pet, "m/main.tf": thing("x", 1)}
    write_files(tmp_path, files | {"landform.toml": toml})
    (cache := tmp_path / ".cache").mkdir()
    estate = landform.Estate(tmp_path, env=env | {"TF_PLUGIN_CACHE_DIR": str(cache), "TF_LOG": "DEBUG"}, jobs=3)
    assert statuses(succeeded(estate.init())) == {"a": "done", "eu": "done", "us": "done"}
    with caplog.at_level(logging.DEBUG, "landform"):
        succeeded(estate.apply())
    assert sorted(each.name for each in tmp_path.glob("app/*.tfstate")) == ["eu.tfstate", "us.tfstate"]
    assert any(each.name.startswith("landform.") for each in caplog.records)
