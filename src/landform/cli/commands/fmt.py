"""`landform fmt`."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import unified_diff
from itertools import groupby
from pathlib import Path
from typing import Final

from landform import Diagnostic, Error, ExternalError
from landform.cli.command import Command, Invocation
from landform.cli.flags import Flag, UsageError
from landform.tools import MAX_FILE_BYTES, format_file, format_source

_EXTENSIONS: Final = (".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl")
_FAILED: Final = 2
_UNFORMATTED: Final = 3
_MANY_LINES: Final = 1000
_CONTEXT: Final = 3  # lines around a change


def _run(invocation: Invocation) -> int:
    errors: list[Diagnostic] = []
    changed = False
    if invocation.arguments[:1] == ["-"]:
        with _collecting(errors):
            changed = _format_input(invocation)
    else:
        for target in invocation.arguments or ["."]:
            with _collecting(errors):
                for name in _files(invocation, target):
                    with _collecting(errors):
                        changed |= _format_file(invocation, name)
    if errors:
        invocation.report.flush(errors)
        return _FAILED
    return _UNFORMATTED if changed and invocation.flags.on("check") else 0


@contextmanager
def _collecting(errors: list[Diagnostic]) -> Iterator[None]:
    try:
        yield
    except Error as error:
        errors += error.diagnostics


def _files(invocation: Invocation, target: str) -> Iterator[str]:
    path = invocation.path(target)
    name = os.path.relpath(path, invocation.directory)
    if not path.exists():
        raise UsageError(f"No file or directory at {target}")
    if path.is_dir():
        yield from _files_within(path, name, recursive=invocation.flags.on("recursive"))
    elif name.endswith(_EXTENSIONS):
        yield name
    else:
        raise UsageError(
            f"Cannot format {target}", f"Only these kinds of file are formatted: {', '.join(_EXTENSIONS)}."
        )


def _files_within(directory: Path, name: str, *, recursive: bool) -> Iterator[str]:
    try:
        paths = sorted(directory.iterdir())
    except OSError as error:
        raise ExternalError(f"Cannot read directory {name}", f"{error.strerror}.") from None
    for path in paths:
        inner = os.path.normpath(os.path.join(name, path.name))
        if path.name.startswith("."):
            continue
        if not path.is_dir():
            yield from [inner] if path.name.endswith(_EXTENSIONS) else []
        elif recursive and not path.is_symlink():
            yield from _files_within(path, inner, recursive=True)


def _format_input(invocation: Invocation) -> bool:
    flags, terminal = invocation.flags, invocation.terminal
    for stream in (terminal.stdin, terminal.out.file):
        if isinstance(stream, io.TextIOWrapper):  # an editor puts our output in place of its file: change no byte
            stream.reconfigure(errors="surrogateescape", newline="")
    before = terminal.stdin.read(MAX_FILE_BYTES + 1).encode(errors="surrogateescape")
    after = format_source(before, "<stdin>")
    if flags.on("diff"):
        terminal.out.write(_diff("<stdin>", before, after))
    elif not flags.on("check"):
        terminal.out.write(after.decode(errors="surrogateescape"))
    return before != after


def _format_file(invocation: Invocation, name: str) -> bool:
    flags = invocation.flags
    before, after = format_file(name, write=flags.on("write") and not flags.on("check"))
    if before != after:
        if flags.on("list"):
            invocation.terminal.print(name)
        if flags.on("diff"):
            invocation.terminal.out.write(_diff(name, before, after))
    if not any(map(flags.on, ("list", "write", "diff", "check"))):
        invocation.terminal.print(after.decode(errors="replace").removesuffix("\n"))
    return before != after


def _diff(name: str, before: bytes, after: bytes) -> str:
    old, new = ([line.decode(errors="replace") for line in io.BytesIO(data)] for data in (before, after))
    if _MANY_LINES < len(old) == len(new) and old != new:
        lines: Iterable[str] = [f"--- old/{name}\n", f"+++ new/{name}\n", *_hunks_in_place(old, new)]
    else:
        lines = unified_diff(old, new, f"old/{name}", f"new/{name}")
    return "".join([line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines])


def _hunks_in_place(old: list[str], new: list[str]) -> Iterator[str]:
    """Formatting seldom moves a line, so each is compared with the one in its place. difflib's search is quadratic."""
    changed = {at for at, line in enumerate(old) if line != new[at]}
    shown = {near for at in changed for near in range(at - _CONTEXT, at + _CONTEXT + 1)}
    for is_shown, numbers in groupby(range(len(old)), shown.__contains__):
        if not is_shown:
            continue
        hunk = list(numbers)
        yield f"@@ -{hunk[0] + 1},{len(hunk)} +{hunk[0] + 1},{len(hunk)} @@\n"
        for is_changed, part in groupby(hunk, changed.__contains__):
            run = list(part)
            sides = [("-", old), ("+", new)] if is_changed else [(" ", old)]
            yield from (sign + side[at] for sign, side in sides for at in run)


COMMAND: Final = Command(
    summary="Rewrite configuration files in the canonical style",
    run=_run,
    usage="[TARGET...]",
    description=(
        'A target is a file, a directory, or "-" for standard input; the default is the current directory. '
        "Configuration, variable and test files are formatted, except those in JSON."
    ),
    examples=("landform fmt -recursive", "landform fmt -check -diff"),
    flags=(
        Flag("list", "Do not print the names of the files that change.", default=True),
        Flag("write", "Do not change any file.", default=True),
        Flag("diff", "Print the changes."),
        Flag("check", "Change nothing, and exit with status 3 if anything is not formatted."),
        Flag("recursive", "Format subdirectories too."),
    ),
    max_arguments=None,
)
