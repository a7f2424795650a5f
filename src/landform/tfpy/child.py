"""The interpreter's own end. It forks for each file, so that none sees what another has imported or changed."""

from __future__ import annotations

import os
import signal
import sys
from _thread import start_new_thread
from contextlib import suppress
from typing import NoReturn

from msgspec import json

from landform.tfpy.messages import Request
from landform.tfpy.running import run


def main(connection: int) -> None:
    os.set_inheritable(connection, False)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with open(connection, "rb") as requests:
        for line in requests:
            if (child := os.fork()) == 0:
                _answer(connection, json.decode(line, type=Request))
            _send(connection, b"\n%d;\n" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _answer(connection: int, request: Request) -> NoReturn:
    status, own = 1, os.getpid()
    try:
        start_new_thread(_end_with_landform, (connection,))
        outcome = run(request)
        if os.getpid() == own:  # and not a copy that the file has forked
            _send(connection, json.encode(outcome))
        status = 0
    finally:
        for stream in (sys.stdout, sys.stderr):
            with suppress(Exception):
                stream.flush()
        os._exit(status)


def _end_with_landform(connection: int) -> None:
    """Nothing is sent while a file runs, so the read ends only if landform is gone."""
    with suppress(OSError):
        os.read(connection, 1)
    os.killpg(0, signal.SIGKILL)


def _send(connection: int, data: bytes) -> None:
    with open(connection, "wb", closefd=False) as answers:
        answers.write(data)
