"""The `landform` command: global options, dispatch and the exit status."""

from __future__ import annotations

import gc
import io
import os
import sys
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Final

from landform import Blame, Diagnostic, Error, Severity
from landform.cli.command import COMMON_FLAGS, Command, Invocation
from landform.cli.flags import Flags, UsageError
from landform.cli.signals import signals
from landform.cli.table import find
from landform.cli.terminal import ERASE_BELOW, Terminal, unfailing_stderr
from landform.cli.views.report import Report
from landform.render import did_you_mean

_HELP: Final = ("-h", "-help", "--help")
_VERSION: Final = ("-v", "-version", "--version")


def main(peer: str | None = None) -> int:
    signals.listen()
    # A run makes millions of small objects and few cycles: frequent collections would cost a third of its time.
    gc.set_threshold(200_000, 50, 100)
    gc.enable()
    # Importing asyncssh warns of its own use of DSA, about which our user can do nothing.
    warnings.filterwarnings("ignore", "DSA is deprecated", module=r"asyncssh\.")
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace")
    status = run(sys.argv[1:], dict(os.environ), peer)
    signals.finish(status)
    gc.freeze()  # spares the collection at exit
    return status


def run(words: Sequence[str], env: Mapping[str, str], peer: str | None = None) -> int:
    session = _Session(env, peer)
    try:
        erase = ERASE_BELOW if session.terminal.err.is_terminal else ""
        status = signals.run(lambda: session.dispatch(list(words)), erase=erase)
        if failure := session.terminal.out.failure:
            raise failure
        session.report.flush()
        if session.invocation:
            session.invocation.close()
    except (Exception, KeyboardInterrupt) as error:
        session.report.flush(_explain(error, env))
        return 1
    return status


class _Session:
    def __init__(self, env: Mapping[str, str], peer: str | None) -> None:
        self.env = env
        self.peer = peer
        self.terminal = self._terminal(colour=True)
        self.invocation: Invocation | None = None

    def _terminal(self, *, colour: bool) -> Terminal:
        return Terminal(sys.stdin or io.StringIO(), sys.stdout or io.StringIO(), sys.stderr, self.env, colour=colour)

    @property
    def report(self) -> Report:
        return self.invocation.report if self.invocation else Report(self.terminal, Flags((), ()))

    def dispatch(self, words: list[str]) -> int:
        directory = _take_directory(words)
        if words and words[0] in _VERSION:
            words[0] = "version"
        elif len(words) > 1 and words[0] in (*_HELP, "help"):
            words = [*words[1:], "-help"]
        if not words or words[0] in (*_HELP, "help"):
            from landform.cli.help import overview

            self.terminal.print(overview())
            return 0 if words else 127
        command, path = find(words)
        rest = [*_extra_words(self.env, path), *words[len(path) :]]
        if "-no-color" in rest:  # the peers take it anywhere on the line
            self.terminal = self._terminal(colour=False)
            rest = [word for word in rest if word != "-no-color"]
        if command.run is None or any(word in _HELP for word in rest):
            return self._help(command, path, words[len(path) :])
        flags = Flags((*COMMON_FLAGS, *command.flags), rest)
        if flags.on("no-color"):
            self.terminal = self._terminal(colour=False)
        _check_arguments(command, path, flags.arguments)
        self.invocation = Invocation(flags, self.terminal, directory, self.env, self.peer)
        if any(map(self.env.get, ("TF_LOG", "TF_LOG_CORE", "TF_LOG_PROVIDER"))):
            from landform.cli.logs import start_logging

            start_logging(self.env, directory, path)
        # A Python provider runs in this process. It finds the directory that it would as a plugin, and cannot print
        # into output that a program reads.
        os.chdir(directory)
        sys.stdout = sys.stderr = unfailing_stderr()
        with self.invocation.until_done:
            return command.run(self.invocation)

    def _help(self, command: Command, path: list[str], rest: list[str]) -> int:
        from landform.cli.help import command_help

        asked = any(word in _HELP for word in rest)
        if rest and not asked and not rest[0].startswith("-"):
            hint = did_you_mean(rest[0], command.subcommands)
            raise UsageError("Unknown command", f'"landform {" ".join(path)}" has no subcommand "{rest[0]}".{hint}')
        (self.terminal.out if asked or command.run else self.terminal.err).line(command_help(command, path))
        return 0 if asked or command.run else 1


def _take_directory(words: list[str]) -> Path:
    """Removes a leading `-chdir`."""
    directory = Path.cwd()
    while words and words[0].lstrip("-").partition("=")[0] == "chdir":
        name = words.pop(0).partition("=")[2]
        if not name:
            raise UsageError("Invalid -chdir option", "Give the directory after an equals sign, as in -chdir=infra.")
        directory = (Path.cwd() / name).resolve()
        if not directory.is_dir():
            raise UsageError("Invalid -chdir option", f"{name} is not a directory.")
    return directory


def _extra_words(env: Mapping[str, str], path: Sequence[str]) -> list[str]:
    """The words of TF_CLI_ARGS and TF_CLI_ARGS_name. They go first, so the command line overrides them."""
    words = []
    for name in ("TF_CLI_ARGS_" + "_".join(path).replace("-", "_"), "TF_CLI_ARGS"):
        if text := env.get(name):
            import shlex

            try:
                words += shlex.split(text)
            except ValueError as error:
                raise UsageError(f"Invalid {name}", f"It cannot be split like a shell line: {error}.") from None
    return words


def _check_arguments(command: Command, path: Sequence[str], arguments: Sequence[str]) -> None:
    usage = " ".join(filter(None, ["Usage: landform", *path, "[options]", command.usage]))
    if len(arguments) < command.min_arguments:
        raise UsageError("Not enough command line arguments", usage)
    if command.max_arguments is not None and len(arguments) > command.max_arguments:
        hint = ""
        if any(word.startswith("-") for word in arguments):
            hint = "Options must come before arguments.\n"
        elif not command.max_arguments:
            hint = (
                did_you_mean(arguments[0], command.subcommands).strip() or "To work in another directory, use -chdir."
            )
            hint += "\n"
        raise UsageError("Too many command line arguments", hint + usage)


def _explain(error: BaseException, env: Mapping[str, str]) -> Sequence[Diagnostic]:
    if isinstance(error, Error):
        return error.diagnostics
    if isinstance(error, KeyboardInterrupt):
        return [Diagnostic(Severity.ERROR, "Interrupted", blame=Blame.ENVIRONMENT)]
    if isinstance(error, RecursionError):
        return [Diagnostic(Severity.ERROR, "Value nested too deeply", "Use fewer levels of lists, maps and objects.")]
    if isinstance(error, OSError):
        return [Diagnostic(Severity.ERROR, "Operating system error", str(error), blame=Blame.ENVIRONMENT)]
    from traceback import extract_tb

    frames = [f"  {frame.filename}:{frame.lineno} in {frame.name}" for frame in extract_tb(error.__traceback__)]
    detail = f"This is a bug in landform; please report it.\n\n  {type(error).__name__}: {error}\n"
    detail += "\n".join(frames if env.get("TF_LOG") else frames[-3:])
    return [Diagnostic(Severity.ERROR, "Internal error", detail, blame=Blame.LANDFORM)]
