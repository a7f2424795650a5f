"""The entry point. It takes over the signals before the slow imports, where one would print a traceback."""

from __future__ import annotations

from landform.cli.signals import signals


def main() -> int:
    signals.listen()
    from landform.cli.main import main

    return main()
