"""Every command, by name. A command's module is imported only when it is wanted."""

from __future__ import annotations

from collections.abc import Sequence
from importlib import import_module
from typing import Final

from landform.cli.command import Command
from landform.cli.flags import UsageError
from landform.render import did_you_mean

MAIN_COMMANDS: Final = ("init", "validate", "plan", "apply", "destroy")

# `module` or `module:NAME` under cli/commands; the name is COMMAND unless given.
COMMANDS: Final = {
    "all": "all.group",
    "apply": "apply",
    "completion": "completion",
    "console": "console",
    "destroy": "apply:DESTROY",
    "fmt": "fmt",
    "force-unlock": "force_unlock",
    "generate": "generate",
    "get": "get",
    "graph": "graph",
    "import": "import_",
    "init": "init",
    "login": "login",
    "logout": "login:LOGOUT",
    "metadata": "metadata",
    "modules": "modules",
    "output": "output",
    "plan": "plan",
    "providers": "providers",
    "refresh": "apply:REFRESH",
    "shim": "shim",
    "show": "show",
    "state": "state",
    "taint": "taint",
    "test": "test",
    "untaint": "taint:UNTAINT",
    "validate": "validate",
    "version": "version",
    "worker": "worker",
    "workspace": "workspace",
}

_UNSUPPORTED: Final = {
    "env": 'Use "landform workspace".',
    "push": "It runs no remote operations.",
    "query": "It does not run list blocks.",
    "stacks": "It does not run stacks.",
}


def load(name: str) -> Command:
    module, _, attribute = COMMANDS[name].partition(":")
    command: Command = getattr(import_module(f"landform.cli.commands.{module}"), attribute or "COMMAND")
    return command


def find(words: Sequence[str]) -> tuple[Command, list[str]]:
    """The command that the leading words name, and those words."""
    name = words[0]
    if name in _UNSUPPORTED:
        raise UsageError("Unsupported command", f'landform has no "{name}" command. {_UNSUPPORTED[name]}')
    if name not in COMMANDS:
        hint = did_you_mean(name, COMMANDS)
        raise UsageError("Unknown command", f'landform has no command named "{name}".{hint} See "landform -help".')
    command, path = load(name), [name]
    for word in words[1:]:
        if word not in command.subcommands:
            break
        command = command.subcommands[word]
        path.append(word)
    return command, path
