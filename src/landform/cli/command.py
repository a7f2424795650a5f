"""How a command is declared, the flags that commands share, and what a running command is handed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Final

from msgspec import Struct

from landform.cli.flags import Flag, Flags, UsageError
from landform.cli.signals import signals
from landform.cli.terminal import Terminal
from landform.cli.views.report import Report
from landform.context import Context
from landform.diagnostics import ConfigError
from landform.events import Event

if TYPE_CHECKING:
    from landform.config.inputs import Assignment
    from landform.config.model import Variable
    from landform.operations.selection import StateOptions
    from landform.workspace.extended import ExtendedWorkspace
    from landform.workspace.facade import Workspace

# Every command takes these.
DISPLAY_FLAGS: Final = (
    Flag("no-color", "Print no colour."),
    Flag("compact-warnings", "Print only the summaries of warnings."),
    Flag("consolidate-warnings", default=True),
    Flag("consolidate-errors"),
)
VARIABLE_FLAGS: Final = (
    Flag("var", "Set a variable of the root module. May be repeated.", "'NAME=VALUE'"),
    Flag("var-file", "Read variables from a file. May be repeated.", "FILE"),
)
LOCK_FLAGS: Final = (
    Flag("lock", "Do not lock the state. Unsafe if others may use it.", default=True),
    Flag("lock-timeout", "Wait this long for the state's lock, as in 30s.", "DURATION"),
)
STATE_FLAG: Final = Flag("state", "Read this local state file.", "FILE")
STATE_WRITE_FLAGS: Final = (
    STATE_FLAG,
    Flag("state-out", "Write the local state here instead.", "FILE"),
    Flag("backup", 'Keep the previous local state here; "-" keeps none.', "FILE"),
    *LOCK_FLAGS,
)
INPUT_FLAG: Final = Flag("input", "Never ask a question; fail instead.", default=True)
SHOW_SENSITIVE_FLAG: Final = Flag("show-sensitive", "Print sensitive values too.")
JSON_FLAG: Final = Flag("json", "Print JSON.")


class Command(Struct, frozen=True, kw_only=True):
    """`run` returns the exit status or raises `Error`. A group has `subcommands`, and needs no `run`."""

    summary: str
    run: Callable[[Invocation], int] | None = None
    usage: str = ""  # the arguments, as in "ADDRESS [ID]"
    description: str = ""
    examples: tuple[str, ...] = ()  # whole command lines
    flags: tuple[Flag, ...] = ()
    min_arguments: int = 0
    max_arguments: int | None = 0
    subcommands: Mapping[str, Command] = {}


class Invocation:
    """One run of a command. Relative paths on its command line are relative to `directory`."""

    def __init__(self, flags: Flags, terminal: Terminal, directory: Path, env: Mapping[str, str]) -> None:
        self.flags = flags
        self.arguments = flags.arguments
        self.terminal = terminal
        self.directory = directory
        self.env = env
        # A command may put its own in place of this one, at any time.
        self.report = Report(terminal, flags)
        self.context = Context(directory, env, self._emit, Path.cwd())

    def _emit(self, event: Event) -> None:
        self.report.event(event)

    @property
    def interactive(self) -> bool:
        """Whether the command may ask questions."""
        refused = self.env.get("TF_INPUT", "").lower() in ("0", "f", "false")
        return not refused and not self.flags.on("json") and ("input" not in self.flags or self.flags.on("input"))

    def path(self, name: str) -> Path:
        return self.directory / name

    def assignments(self) -> list[Assignment]:
        """`-var` and `-var-file`, in the order given."""
        from landform.config.inputs import VarFile, VarFlag

        given = [(name, text) for name, text in self.flags.given if name in ("var", "var-file")]
        return [VarFlag(text) if name == "var" else VarFile(text) for name, text in given]

    def state_options(self) -> StateOptions:
        from landform.operations.selection import StateOptions

        flags = self.flags
        return StateOptions(
            path=flags.text("state"),
            out=flags.text("state-out"),
            backup=flags.text("backup"),
            lock="lock" not in flags or flags.on("lock"),
            lock_timeout=flags.seconds("lock-timeout"),
        )

    def workspace(self, *, asks: bool = True, protect: bool = True) -> ExtendedWorkspace:
        """With `protect`, a signal does not cut into a command that locks the state."""
        from landform.operations.session import Settings
        from landform.workspace.extended import ExtendedWorkspace

        settings = Settings(
            assignments=self.assignments(),
            state=self.state_options(),
            parallelism=self.flags.integer("parallelism", 10, minimum=1),
            ask=self._ask_for if asks and self.interactive else None,
        )
        workspace = ExtendedWorkspace(self.context, settings)
        if protect and "lock" in self.flags:
            signals.protect(workspace)
        return workspace

    def _ask_for(self, variable: Variable) -> str:
        secret = variable.sensitive or variable.ephemeral
        answer = self.terminal.ask(f"var.{variable.name}", variable.description, secret=secret)
        if answer is None:
            detail = f'The variable "{variable.name}" has no default. Set it with -var or -var-file.'
            raise ConfigError("No value for required variable", detail, at=variable.range)
        return answer

    @contextmanager
    def interruptible(self, workspace: Workspace) -> Iterator[None]:
        """In here an interrupt asks the workspace to stop gently, and a second one forces it."""
        try:
            with signals.interruptible(workspace):
                yield
        finally:
            self.report.rest()

    def refuse_together(self, first: str, second: str) -> None:
        if self.flags.is_set(first) and self.flags.is_set(second):
            raise UsageError("Incompatible command-line options", f"Use -{first} or -{second}, not both.")
