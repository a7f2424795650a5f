"""The parent's end of the interpreter that runs the Python files.

They need their own directory, environment and modules, and may crash, so they never run in the caller's process.
"""

from __future__ import annotations

import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Final

import msgspec
from msgspec import json

from landform.context import Context
from landform.diagnostics import ExternalError
from landform.engine.interrupt import Interrupt
from landform.files import reporting
from landform.tfpy.messages import Failure, Outcome, Request

# It takes landform from where the caller has it, and nothing else from the caller's path.
_START: Final = """\
import sys
own = sys.path[:]
sys.path[:0] = sys.argv[2:]
import landform, msgspec
sys.path[:] = dict.fromkeys(own + sys.argv[2:])
from landform.tfpy.child import main
main(int(sys.argv[1]))
"""
_INTERRUPT_CHECK_SECONDS: Final = 0.1
_STANDARD_ERROR: Final = 2


class Interpreter:
    def __init__(self, context: Context, interrupt: Interrupt) -> None:
        self._interrupt, self._is_stopped = interrupt, False
        self._socket, its_end = socket.socketpair()
        self._socket.settimeout(_INTERRUPT_CHECK_SECONDS)
        packages = os.path.dirname(os.path.dirname(os.path.abspath(__file__))), msgspec.__path__[0]
        options = ["-P", "-X", "utf8", "-c", _START, str(its_end.fileno()), *map(os.path.dirname, packages)]
        with its_end, reporting("Failed to start Python", sys.executable):
            self._process = subprocess.Popen(
                [sys.executable, *options],
                cwd=context.directory,
                env={**context.env, "PYTHONHASHSEED": "0"},  # or the order of a set would differ in each run
                stdin=subprocess.DEVNULL,
                stdout=_STANDARD_ERROR,
                pass_fds=[its_end.fileno()],
                start_new_session=True,
            )

    def run(self, request: Request) -> Outcome:
        self._stop_if_interrupted()
        with suppress(ConnectionError):
            self._socket.sendall(json.encode(request) + b"\n")
        outcome, status = self._receive()
        if status == 0 and outcome:
            return json.decode(outcome, type=Outcome)
        end = f"was ended by signal {-status}" if status < 0 else f"exited with status {status}"
        return Outcome(failure=Failure("Python stopped early", f"It {end} before {request.name} was built."))

    def _stop_if_interrupted(self) -> None:
        if self._is_stopped or self._interrupt.requested:
            self._is_stopped = True  # the loader goes on to the next module after an error
            self._interrupt.clear()
            raise ExternalError("Interrupted", "The Python files had not finished.")

    def _receive(self) -> tuple[bytes, int]:
        """The outcome's JSON, which a death may cut short, and then a line with the exit status."""
        received = bytearray()
        while not received.endswith(b";\n"):
            self._stop_if_interrupted()
            try:
                chunk = self._socket.recv(1 << 20)
            except TimeoutError:
                continue
            except ConnectionError:
                chunk = b""
            if not chunk:
                return b"", self._process.wait()
            received += chunk
        outcome, _, status = bytes(received[:-2]).rpartition(b"\n")
        return outcome, int(status)

    def close(self) -> None:
        """Also ends what the files have left running."""
        if self._process.returncode is None:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()
        self._socket.close()
