"""Signals and closed terminals, on a backend whose lock outlives the process that took it."""

import fcntl
import json
import os
import pty
import select
import signal
import subprocess
import sys
import termios
from contextlib import ExitStack, contextmanager
from functools import partial

import pytest

from tests.support import state_servers
from tests.support.commands import LANDFORM
from tests.support.programs import require
from tests.support.states import APPLY, Project, finished, wait_for

PROVIDER = """
import time
from pathlib import Path

from landform.sdk import Resource


class Gate(Resource):
    def create(self):
        Path("waiting").touch()
        while not (self.context.is_stopping or Path("go").exists()):
            time.sleep(0.01)
        print("leaving the gate")
        Path("passed").touch()

    def delete(self):
        pass
"""
MAIN = """
terraform {
  required_providers {
    lab = { source = "landform.local/python/lab" }
  }
}
resource "lab_gate" "gate" {}
resource "terraform_data" "last" { depends_on = [lab_gate.gate] }
"""
# The plugin's call lasts until the test reads the pipe, which cannot hold this much.
PLUGIN_CALL = """
resource "local_file" "slow" {
  filename = "pipe"
  content  = format("%200000s", "")
}
"""
# The command, interrupted once more whenever it writes to standard error.
IMPATIENT = """
import io, runpy, signal, sys

class Stderr(io.TextIOWrapper):
    def write(self, text):
        signal.raise_signal(signal.SIGINT)
        return super().write(text)

sys.stderr = Stderr(open(2, "wb", closefd=False))
sys.argv.pop(0)
runpy.run_path(sys.argv[0], run_name="__main__")
"""


@pytest.fixture
def backend():
    with state_servers.serving(state_servers.StateServer()) as server:
        yield server


@pytest.fixture
def project(tmp_path, env, backend):
    settings = dict.fromkeys(("address", "lock_address", "unlock_address"), backend.url)
    settings |= {"username": "team", "password": "http-secret"}
    project = Project(tmp_path, env | {"TERM": "xterm"}, MAIN)
    project.write("backend.tf.json", json.dumps({"terraform": {"backend": {"http": settings}}}))
    project.write("providers/lab.py", PROVIDER)
    project.landform("init")
    yield project
    project.open_gate()


def saved(backend):
    """The names of the sound objects in the backend itself: a command would also recover the journal."""
    resources = json.loads(backend.state)["resources"]
    return {each["name"] for each in resources if "status" not in each["instances"][0]}


class Window:
    """Our end of a pseudo-terminal."""

    def __init__(self, file, process):
        self.file, self.process, self.shown = file, process, b""

    def until(self, condition):
        def holds():
            while select.select([self.file], [], [], 0)[0]:
                self.shown += self.file.read(65536)
            return condition()

        wait_for(holds)


@contextmanager
def terminal(project, *command, controlling=True):
    """Closing the file of a controlling terminal makes the kernel send SIGHUP. Either way, later writes fail."""
    ours, theirs = pty.openpty()
    with ExitStack() as stack:
        file = stack.enter_context(open(ours, "r+b", buffering=0))
        process = subprocess.Popen(
            command,
            cwd=project.directory,
            env=project.env,
            start_new_session=True,
            preexec_fn=partial(fcntl.ioctl, 0, termios.TIOCSCTTY, 0) if controlling else None,
            **dict.fromkeys(("stdin", "stdout", "stderr"), theirs),
        )
        os.close(theirs)
        stack.enter_context(process)
        stack.callback(process.kill)
        yield Window(file, process)


def test_a_closed_terminal_saves_the_call_in_flight_and_frees_the_lock(project, backend):
    with terminal(project, LANDFORM, *APPLY) as window:
        window.until((project / "waiting").exists)
        assert backend.lock
        window.file.close()
        assert window.process.wait(120) == 1
    assert (saved(backend), backend.lock) == ({"gate"}, None)


def test_a_shell_that_passes_the_hang_up_to_its_whole_job_ends_no_plugin(project, backend, mirror):
    project.write("plugin.tf", PLUGIN_CALL)
    project.landform("init")
    os.mkfifo(project / "pipe")
    with (
        open(os.open(project / "pipe", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe,
        terminal(project, require("bash"), "--norc", "-i") as window,
    ):
        window.file.write(f"'{LANDFORM}' apply -auto-approve\n".encode())
        window.until(lambda: (project / "waiting").exists() and select.select([pipe], [], [], 0)[0])
        window.file.close()
        wait_for((project / "passed").exists)
        os.set_blocking(pipe.fileno(), True)
        assert len(pipe.read()) == 200_000
        wait_for(lambda: backend.lock is None)
    assert saved(backend) == {"gate", "slow"}


def test_a_terminal_closed_at_the_question_applies_nothing_and_frees_the_lock(project, backend):
    with terminal(project, LANDFORM, "apply") as window:
        window.until(lambda: b"Enter a value" in window.shown)
        assert backend.lock
        window.file.close()
        assert window.process.wait(120) == 1
    assert (backend.state, backend.lock) == (None, None)


def test_a_disowned_apply_finishes_though_it_cannot_write(project, backend):
    with terminal(project, LANDFORM, *APPLY, controlling=False) as window:
        window.until((project / "waiting").exists)
        window.file.close()
        project.open_gate()
        assert window.process.wait(120) == 0
    assert (saved(backend), backend.lock) == ({"gate", "last"}, None)


def test_nohup_is_honoured(project, backend):
    with terminal(project, require("nohup"), LANDFORM, *APPLY) as window:
        wait_for((project / "waiting").exists)
        window.file.close()
        window.process.send_signal(signal.SIGHUP)
        project.open_gate()
        assert window.process.wait(120) == 0
    assert (saved(backend), backend.lock) == ({"gate", "last"}, None)
    assert "2 added" in (project / "nohup.out").read_text()


def test_a_background_job_of_a_script_can_be_interrupted(project, backend):
    """A shell without job control starts `command &` with SIGINT ignored. The peers listen for it all the same."""
    ignore = partial(signal.signal, signal.SIGINT, signal.SIG_IGN)
    with project.started("landform", *APPLY, preexec_fn=ignore) as process:
        wait_for((project / "waiting").exists)
        process.send_signal(signal.SIGINT)
        wait_for((project / "passed").exists)
        assert finished(process).returncode == 1
    assert (saved(backend), backend.lock) == ({"gate"}, None)


def test_an_interrupt_during_the_report_of_another_changes_nothing(project, backend):
    command = [sys.executable, "-c", IMPATIENT, LANDFORM, "apply"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, cwd=project.directory, env=project.env, text=True, **pipes) as process:
        assert any("Only 'yes'" in line for line in process.stdout)
        process.send_signal(signal.SIGINT)
        assert process.stderr.read().strip() == "Error: Interrupted"
    assert (process.returncode, backend.lock) == (1, None)
