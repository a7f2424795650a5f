"""The entry point. It takes over the signals before the slow imports, where one would print a traceback."""

from __future__ import annotations

import atexit
import gc
import os
import sys
from contextlib import suppress

from landform.cli.signals import signals


def main(peer: str | None = None) -> int:
    """A shim gives the peer that it stands in for. Shims outlive an upgrade, so this signature stays."""
    signals.listen()
    status: int | None = None
    atexit.register(lambda: _skip_teardown(status))  # registered first, so it runs after every other handler
    gc.disable()  # until `main` sets its pace: imports make no garbage
    _import_msgspec()
    from landform.cli.main import main

    status = main(peer)
    return status


def _import_msgspec() -> None:
    """It loads `typing_extensions` if that is installed, and with it `inspect`, `ast` and `dis`.

    It does not depend on that package: from Python 3.11 on, `typing` gives it the same results.
    """
    if "typing_extensions" not in sys.modules:
        sys.modules["typing_extensions"] = None  # type: ignore[assignment]
        try:
            import msgspec  # noqa: F401
        finally:
            del sys.modules["typing_extensions"]


def _skip_teardown(status: int | None) -> None:
    """Taking the modules apart is a twentieth of a short command. Only a Python provider may need it, for its files."""
    if status is not None and "landform.sdk" not in sys.modules:
        with suppress(OSError, ValueError):  # Python then ends as usual, and reports it
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)
