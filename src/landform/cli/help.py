"""The text of `-help`."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from textwrap import fill

from landform.cli.command import COMMON_FLAGS, Command
from landform.cli.flags import Flag
from landform.cli.table import COMMANDS, MAIN_COMMANDS, load

_WIDTH = 79


def overview() -> str:
    others = [name for name in COMMANDS if name not in MAIN_COMMANDS]
    options = [
        ("-chdir=DIR", "Work in another directory."),
        ("-help", "Show this text, or that of a command."),
        ("-version", 'The same as the "version" command.'),
    ]
    return "\n\n".join(
        [
            "Usage: landform [global options] COMMAND [options] [arguments]",
            "Plans and applies Terraform and OpenTofu configurations.",
            _table("Main commands", [(name, load(name).summary) for name in MAIN_COMMANDS], 14),
            _table("All other commands", [(name, load(name).summary) for name in others], 14),
            _table("Global options", options, 14),
        ]
    )


def command_help(command: Command, path: Sequence[str]) -> str:
    subcommand = ("[SUBCOMMAND]" if command.run else "SUBCOMMAND") if command.subcommands else ""
    usage = ["Usage: landform [global options]", *path, subcommand, "[options]", command.usage]
    text = f"{command.summary.removesuffix('.')}. {command.description}"
    parts = [" ".join(filter(None, usage)), fill(text, _WIDTH, initial_indent="  ", subsequent_indent="  ")]
    if command.subcommands:
        parts.append(_table("Subcommands", [(name, each.summary) for name, each in command.subcommands.items()], 18))
    if command.run:
        flags = {flag.name: flag for flag in (*command.flags, *COMMON_FLAGS)}.values()
        parts.append(_table("Options", [(_spelling(flag), flag.help) for flag in flags if flag.help], 26))
    examples = command.examples or [each.examples[0] for each in command.subcommands.values() if each.examples]
    if examples:
        parts.append("\n  ".join(["Examples:", *examples]))
    return "\n\n".join(parts)


def _spelling(flag: Flag) -> str:
    if flag.value:
        return f"-{flag.name}={flag.value}"
    return f"-{flag.name}=false" if flag.default else f"-{flag.name}"


def _table(title: str, rows: Iterable[tuple[str, str]], column: int) -> str:
    margin = " " * (column + 2)
    lines = [f"{title}:"]
    for name, text in rows:
        if len(name) >= column:
            lines.append(f"  {name}")
            name = ""
        lines.append(
            fill(text, _WIDTH, initial_indent=f"  {name:{column}}", subsequent_indent=margin, break_on_hyphens=False)
        )
    return "\n".join(lines)
