"""`completion`: a short script for each shell, which asks landform itself for the candidates."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from landform.cli.command import COMMON_FLAGS, Command, Invocation
from landform.cli.flags import Flag, UsageError
from landform.cli.table import COMMANDS, find

# Where there is no candidate, each falls back to the names of files.
_SCRIPTS: Final = {
    "bash": """\
_landform() {
  COMPREPLY=($(landform completion -line="${COMP_LINE:0:COMP_POINT}" 2>/dev/null))
  if [[ ${COMPREPLY[0]} == *= ]]; then compopt -o nospace 2>/dev/null; fi
}
complete -o default -F _landform landform""",
    "zsh": """\
_landform() {
  local -a found=(${(f)"$(landform completion -line="${(j: :)words[1,CURRENT-1]} $PREFIX" 2>/dev/null)"})
  if (( $#found )); then
    compadd -S '' -- ${(M)found:#*=}
    compadd -- ${found:#*=}
  else
    compset -P '-*='
    _files
  fi
}
compdef _landform landform""",
    "fish": "complete -c landform -a '(landform completion -line=(commandline -cp) 2>/dev/null)'",
}


def candidates(line: str) -> list[str]:
    """What the last word of an unfinished command line could be."""
    words = line.split()[1:]
    partial = words.pop() if words and not line[-1].isspace() else ""
    choices = _choices([word for word in words if not word.startswith("-chdir")], flags=partial.startswith("-"))
    return [] if "=" in partial else sorted({each for each in choices if each.startswith(partial)})


def _choices(words: Sequence[str], *, flags: bool) -> list[str]:
    if not words:
        return ["-chdir=", "-help", "-version"] if flags else list(COMMANDS)
    if words[0] not in COMMANDS:
        return []
    command, path = find(words)
    if flags:
        return ["-help", *[_spelling(flag) for flag in (*command.flags, *COMMON_FLAGS) if flag.help]]
    if len(path) < len(words):
        return []
    return list(_SCRIPTS if command is COMMAND else command.subcommands)


def _spelling(flag: Flag) -> str:
    return f"-{flag.name}{'=' if flag.value else '=false' if flag.default else ''}"


def _run(invocation: Invocation) -> int:
    if (line := invocation.flags.text("line")) is not None:
        invocation.terminal.out.write("".join([f"{each}\n" for each in candidates(line)]))
    elif script := _SCRIPTS.get("".join(invocation.arguments)):
        invocation.terminal.print(script)
    else:
        raise UsageError("Unsupported shell", "Name one of bash, zsh and fish.")
    return 0


COMMAND: Final = Command(
    summary="Print a script that completes commands and options in a shell",
    description="Put the line for your shell in its start-up file; in zsh, after compinit.",
    usage="bash|zsh|fish",
    examples=(
        'eval "$(landform completion bash)"',
        'eval "$(landform completion zsh)"',
        "landform completion fish | source",
    ),
    run=_run,
    flags=(Flag("line", value="TEXT"),),
    max_arguments=1,
)
