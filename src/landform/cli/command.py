"""How a command is declared, the flags that commands share, and what a running command is handed."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Final, Literal

from msgspec import Struct

from landform import Diagnostic, Severity
from landform.cli.flags import Flag, Flags, UsageError
from landform.cli.signals import Interruptible, signals
from landform.cli.terminal import Terminal
from landform.cli.views.report import Report
from landform.events import Event, Warned
from landform.version import OPENTOFU_VERSION, TERRAFORM_VERSION

if TYPE_CHECKING:
    from landform import Variable, Workspace


# Every command takes these.
COMMON_FLAGS: Final = (
    Flag("no-color", "Print no colour."),
    Flag("compact-warnings", "Print only the summaries of warnings."),
    Flag("consolidate-warnings", default=True),
    Flag("consolidate-errors"),
    Flag("deprecation", value="module:LEVEL"),
    Flag("local-providers", "Refuse to run *.tf.py and the Python files in providers/.", default=True),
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
JSON_INTO_FLAG: Final = Flag("json-into", "Write what -json would print to this file, and print as usual.", "FILE")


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

    def __init__(
        self, flags: Flags, terminal: Terminal, directory: Path, env: Mapping[str, str], peer: str | None
    ) -> None:
        self.flags = flags
        self.arguments = flags.arguments
        self.terminal = terminal
        self.directory = directory
        self.env = env
        self.peer = peer  # the name of the shim, if one runs us
        self.release = TERRAFORM_VERSION if peer == "terraform" else OPENTOFU_VERSION
        # A command may put its own in place of this one, at any time.
        self.report = Report(terminal, flags)
        self.until_done = ExitStack()  # closed when the command returns or fails
        self._launch_directory = Path.cwd()
        self._json_file: Terminal | None = None

    def _emit(self, event: Event) -> None:
        self.report.event(event)

    def warn(self, summary: str, detail: str) -> None:
        self._emit(Warned(Diagnostic(Severity.WARNING, summary, detail)))

    @property
    def interactive(self) -> bool:
        """Whether the command may ask questions."""
        refused = self.env.get("TF_INPUT", "").lower() in ("0", "f", "false")
        return not refused and not self.flags.on("json") and ("input" not in self.flags or self.flags.on("input"))

    @cached_property
    def json_output(self) -> Terminal | None:
        """Where JSON goes, if any is asked for."""
        self.refuse_together("json", "json-into")
        if (name := self.flags.text("json-into")) is None:
            return self.terminal if self.flags.on("json") else None
        # It may hold sensitive values, as the JSON of a plan or of outputs does.
        file = open(self.path(name), "w", encoding="utf-8", opener=partial(os.open, mode=0o600))  # noqa: SIM115
        self._json_file = Terminal(self.terminal.stdin, file, file, {}, colour=False)
        return self._json_file

    def close(self) -> None:
        """Raises if the file of -json-into has missed anything."""
        if self._json_file:
            if failure := self._json_file.out.failure:
                raise failure  # the file stays open, since the views still report this
            self._json_file.out.file.close()

    def path(self, name: str) -> Path:
        return self.directory / name

    def workspace(
        self, directory: str = ".", *, asks: bool = True, protect: bool = True, state_out: bool = True
    ) -> Workspace:
        """With `protect`, a signal does not cut into a command that locks the state."""
        from landform import Workspace

        flags = self.flags
        workspace = Workspace(
            self.path(directory),
            **self.run_options(),
            ask=self._ask_for if asks and self.interactive else None,
            state_file=flags.text("state") if flags.takes_value("state") else None,
            state_out=flags.text("state-out") if state_out else None,
            backup=flags.text("backup"),
            cwd=self._launch_directory,
        )
        if protect and "lock" in flags:
            signals.protect(workspace)
        if (name := flags.text("profile")) is not None:
            self.until_done.enter_context(self._profiling(workspace, name))
        return workspace

    @contextmanager
    def _profiling(self, workspace: Workspace, name: str) -> Iterator[None]:
        stream, profile = self.terminal.err if self.flags.on("json") else self.terminal.out, None
        try:
            with workspace.profile(self.path(name)) as profile:
                yield
        finally:
            if profile:
                self.report.rest()
                stream.line(f"\n{profile.render()}")

    def run_options(self) -> dict[str, Any]:
        """The arguments that `Workspace` and `Estate` have in common."""
        flags = self.flags
        return {
            "env": self.env,
            "on_event": self._emit,
            "parallelism": flags.integer("parallelism", 10, minimum=1),
            "parallelism_for": flags.integers_by_name("parallelism-for"),
            "deprecations": self._deprecations(),
            "lock": "lock" not in flags or flags.on("lock"),
            "lock_timeout": flags.seconds("lock-timeout"),
            "local_providers": flags.on("local-providers"),
            "policies": flags.all("policy"),
            "var_flags": [f"-{name}={text}" for name, text in flags.given if name in ("var", "var-file")],
        }

    def _deprecations(self) -> Literal["all", "local", "none"]:
        match self.flags.text("deprecation"):
            case None | "module:all":
                return "all"
            case "module:local":
                return "local"
            case "module:none":
                return "none"
        raise UsageError("Invalid -deprecation option", "Use module:all, module:local or module:none.")

    def _ask_for(self, variable: Variable) -> str | None:
        secret = variable.sensitive or variable.ephemeral
        return self.terminal.ask(f"var.{variable.name}", variable.description, secret=secret)

    @contextmanager
    def interruptible(self, workspace: Interruptible) -> Iterator[None]:
        """In here an interrupt asks the workspace to stop gently, and a second one forces it."""
        try:
            with signals.interruptible(workspace):
                yield
        finally:
            self.report.rest()

    def refuse_together(self, first: str, second: str) -> None:
        if self.flags.is_set(first) and self.flags.is_set(second):
            raise UsageError("Incompatible command-line options", f"Use -{first} or -{second}, not both.")
