"""The three standard streams, with colour on a terminal."""

from __future__ import annotations

import errno
import io
import os
from _thread import allocate_lock
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Final, TextIO

from landform.cli.signals import signals
from landform.render import Painter, Style, printable

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

ERASE_BELOW: Final = "\x1b[J"


class Stream:
    """Any thread may write. On a terminal, status lines can stand below what has been written."""

    def __init__(self, file: TextIO, env: Mapping[str, str], *, colour: bool) -> None:
        self.file = file
        self._was_tty = file.isatty()
        self.is_terminal = self._was_tty and env.get("TERM") != "dumb"
        self.paint = Painter(colour and not env.get("NO_COLOR") and (self.is_terminal or bool(env.get("FORCE_COLOR"))))
        self.failure: OSError | None = None  # why output was lost, unless its reader left
        self._status = ""
        self._lock = allocate_lock()

    @property
    def width(self) -> int:
        return self.size.columns or 78

    @property
    def size(self) -> os.terminal_size:
        """The terminal's size, or zeros if it is not known."""
        try:
            return os.get_terminal_size(self.file.fileno())
        except OSError:  # not a terminal, or one that has been closed
            return os.terminal_size((0, 0))

    def write(self, text: str) -> None:
        with self._lock:
            self._send(ERASE_BELOW + text + self._status if self._status else text)

    def line(self, text: str = "") -> None:
        self.write(text + "\n")

    def status(self, lines: Sequence[str]) -> None:
        """Replaces the status lines. The cursor rests above them, so that other output takes their place."""
        if not self.is_terminal or not (lines or self._status):
            return
        columns, rows = self.width, self.size.lines or 24
        shown = [self.paint(printable(line)[: columns - 1], "cyan") + "\n" for line in lines[: max(rows - 2, 1)]]
        with self._lock:
            # With wrapping off, a line of wide characters still takes one row.
            self._status = f"\x1b[?7l{''.join(shown)}\x1b[?7h\x1b[{len(shown)}A" if shown else ""
            self._send(ERASE_BELOW + self._status)

    def _send(self, text: str) -> None:
        try:
            self.file.write(text)
            self.file.flush()
        except OSError as error:
            # An apply must finish and save its state even when nobody reads its output any more.
            with open(os.devnull, "w") as nowhere:
                os.dup2(nowhere.fileno(), self.file.fileno())
            self.failure = None if isinstance(error, BrokenPipeError) or self._hung_up(error) else error

    def _hung_up(self, error: OSError) -> bool:
        return self._was_tty and error.errno == errno.EIO


class _Unfailing(io.FileIO):
    def write(self, data: ReadableBuffer, /) -> int:
        try:
            return super().write(data)
        except OSError:
            return memoryview(data).nbytes


def unfailing_stderr() -> TextIO:
    """Standard error for Python providers, whose `print` must not fail a call because the terminal is gone."""
    raw = _Unfailing(2, "w", closefd=False)
    return io.TextIOWrapper(io.BufferedWriter(raw), "utf-8", "replace", line_buffering=True)


class Terminal:
    def __init__(self, stdin: TextIO, stdout: TextIO, stderr: TextIO, env: Mapping[str, str], *, colour: bool) -> None:
        self.stdin = stdin
        self.out = Stream(stdout, env, colour=colour)
        self.err = Stream(stderr, env, colour=colour)
        self.paint = self.out.paint

    def print(self, text: str = "", *styles: Style) -> None:
        self.out.line(self.paint(text, *styles) if styles else text)

    def json(self, document: object, *, indent: int = 0) -> None:
        from msgspec import json

        data = json.encode(document)
        self.out.line((json.format(data, indent=indent) if indent else data).decode())

    def ask(self, question: str, detail: str = "", *, secret: bool = False) -> str | None:
        """The line typed in answer, or None if the input has ended."""
        lines = [self.paint(question, "bold"), *[f"  {line}" for line in printable(detail).splitlines()]]
        prompt = "\n".join([*lines, *([""] if detail else []), f"  {self.paint('Enter a value:', 'bold')} "])
        with signals.waiting():
            answer = self._read_secret(prompt) if secret and self.stdin.isatty() else self._read(prompt)
        self.print()
        return answer.rstrip("\r\n") if answer else None

    def confirm(self, question: str, detail: str = "Only 'yes' will be accepted to confirm.") -> bool:
        return (self.ask(question, detail) or "").rstrip() == "yes"

    def _read(self, prompt: str) -> str:
        self.out.write(prompt)
        return self.stdin.readline()

    def _read_secret(self, prompt: str) -> str:
        from getpass import getpass

        try:
            return getpass(prompt) + "\n"
        except EOFError:
            return ""
