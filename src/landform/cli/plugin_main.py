"""What a packaged Python provider starts: `python -m landform.cli.plugin_main NAME FOLDER [FORMAT VERSION]`.

Packages outlive an upgrade, so these arguments stay. One of format 1 passes only the first two.
"""

from __future__ import annotations

import gc
import logging
import os
import signal
import sys

from landform import Error
from landform.events import Event, Warned
from landform.tools import serve_provider


def main(name: str, package: str, format: str = "1", version: str | None = None, *later: str) -> int:
    if format not in ("1", "2"):
        # The peers show a first line that is no handshake, and hide standard error.
        print(f'The package of the provider "{name}" has format {format}, which needs a newer landform. Upgrade it.')
        return 1
    # The engine reads the first line of standard output, so nothing that a provider prints may get there.
    handshake = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)
    # Ctrl-C reaches the whole process group. The engine answers it by asking us to stop, and awaits our results.
    signal.signal(signal.SIGINT, lambda *_: None)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))  # Unwinding removes the socket.
    if os.environ.get("TF_LOG") or os.environ.get("TF_LOG_PROVIDER"):
        logging.basicConfig(format="[%(levelname)s] %(message)s")
        logging.getLogger("landform").setLevel(logging.DEBUG)

    def announce(line: str) -> None:
        sys.dont_write_bytecode = True  # The provider loads next, and a new file would change its package's hash.
        print(line, file=handshake)

    try:
        serve_provider(name, package, announce, _report, version=version)
    except Error as error:
        print(error, file=sys.stderr)
        return 1
    gc.freeze()  # The engine waits for our exit, and a last collection would free nothing that matters.
    return 0


def _report(event: Event) -> None:
    if isinstance(event, Warned):
        print(f"[WARN] {event.diagnostic}", file=sys.stderr)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
