"""`landform fmt`."""

from __future__ import annotations

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Final

from landform import Diagnostic, Error, ExternalError
from landform.cli.command import Command, Invocation
from landform.cli.flags import Flag, UsageError
from landform.cli.views.file_diff import file_diff
from landform.tools import MAX_FILE_BYTES, format_file, format_source

_EXTENSIONS: Final = (".tf", ".tofu", ".tfvars", ".tftest.hcl", ".tofutest.hcl", ".tfmock.hcl")
_FAILED: Final = 2
_UNFORMATTED: Final = 3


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
        terminal.out.write(file_diff("<stdin>", before, after))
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
            invocation.terminal.out.write(file_diff(name, before, after))
    if not any(map(flags.on, ("list", "write", "diff", "check"))):
        invocation.terminal.print(after.decode(errors="replace").removesuffix("\n"))
    return before != after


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
