"""Where an estate lies, and what is given to all of its stacks."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path

from msgspec import Struct

from landform.context import Context


class Site(Struct, frozen=True):
    root: Path  # absolute
    env: Mapping[str, str]
    var_flags: tuple[str, ...] = ()  # "-var=NAME=VALUE" or "-var-file=FILE", where FILE is from the root
    variables: Mapping[str, object] = {}
    needs_no_init: bool = False  # whether a backend block is taken as it stands, whatever an `init` has saved
    local_providers: bool = True  # whether discovery may run Python files

    def __repr__(self) -> str:
        return f"Site({str(self.root)!r})"  # the rest may hold secrets

    def context(self, path: str) -> Context:
        """For looking at a folder as a run in it would."""
        return Context(self.root / path, self.env, lambda _: None, self.root / path)

    def given_names(self) -> set[str]:
        """The variables that are set by name."""
        return {name for name in map(_variable_of, self.var_flags) if name} | set(self.variables)

    def var_files(self) -> list[Path]:
        return [self.root / flag.partition("=")[2] for flag in self.var_flags if flag.startswith("-var-file=")]

    def flags_for(self, declared: Collection[str]) -> list[str]:
        """The flags for one stack, which gets only the variables that it declares."""
        return [
            f"-var-file={self.root / flag.partition('=')[2]}" if flag.startswith("-var-file=") else flag
            for flag in self.var_flags
            if (name := _variable_of(flag)) is None or name in declared
        ]

    def variables_for(self, declared: Collection[str]) -> dict[str, object]:
        return {name: value for name, value in self.variables.items() if name in declared}


def _variable_of(flag: str) -> str | None:
    """None also for a malformed flag, whose text may be a secret. A workspace refuses that without showing it."""
    name, equals, _ = flag.removeprefix("-var=").partition("=")
    return name if flag.startswith("-var=") and equals else None
