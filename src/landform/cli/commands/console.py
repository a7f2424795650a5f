"""`console`."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import redirect_stdout, suppress
from functools import partial
from typing import Final, TextIO

from landform.cli.command import LOCK_FLAGS, STATE_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.signals import signals
from landform.diagnostics import Error
from landform.render.values import type_text, value_text
from landform.syntax.parser import parse_expression
from landform.syntax.tree import Call
from landform.values.value import Value

_HELP: Final = """\
Type an expression to see its value, as in var.region or aws_instance.web[0].id.
type(EXPRESSION) shows its type. An expression goes on while a bracket is open.
Leave with "exit" or Control-D."""


def _run(invocation: Invocation) -> int:
    terminal = invocation.terminal
    typed = terminal.stdin.isatty()
    # A variable without a value is unknown here.
    with invocation.workspace(asks=False).console() as evaluate:
        read = partial(_typed_line, terminal.out.file) if typed else lambda _: terminal.stdin.readline() or None
        for text in _expressions(read):
            try:
                terminal.print(_answer(text, evaluate))
            except Error as error:
                if not typed:
                    raise
                invocation.report.show(list(error.diagnostics))
    return 0


def _typed_line(out: TextIO, prompt: str) -> str | None:
    with suppress(ImportError):
        import readline  # noqa: F401  (gives `input` editing and history)
    try:
        with redirect_stdout(out):
            return input(prompt) + "\n"
    except EOFError:
        return None


def _expressions(read: Callable[[str], str | None]) -> Iterator[str]:
    text = ""
    while True:
        with signals.waiting():
            line = read("  " if text else "> ")
        if line is None:
            break
        text += line.removeprefix("\ufeff")
        if text.strip() == "exit":
            return
        if not text.strip() or not _is_unfinished(text):
            yield text.strip() + ("\n" if "<<" in text else "")
            text = ""
    if text:
        yield text


def _is_unfinished(text: str) -> bool:
    """Whether parsing fails only for want of more: something is still open when the text ends."""
    try:
        parse_expression(text, "<console-input>")
    except Error as error:
        first = error.diagnostics[0]
        at_end = first.at is not None and first.at.start >= len(text)
        opened = sum(map(text.count, "([{")) > sum(map(text.count, ")]}"))
        return (at_end and opened) or first.summary.startswith(("Unclosed", "Unterminated"))
    return False


def _answer(text: str, evaluate: Callable[[str], Value]) -> str:
    if text in ("", "help"):
        return text and _HELP
    match parse_expression(text, "<console-input>"):
        case Call(name="type", arguments=(argument,), expand_final=False):
            return type_text(evaluate(f"({argument.range.text}\n)").type)
    return value_text(evaluate(text))


COMMAND: Final = Command(
    summary="Evaluate expressions against the configuration and the state",
    description="It reads expressions from the keyboard or a pipe, and changes nothing.",
    examples=("landform console", "echo 'cidrsubnet(var.cidr, 8, 2)' | landform console"),
    run=_run,
    flags=(*VARIABLE_FLAGS, STATE_FLAG, *LOCK_FLAGS),
)
