"""The world that a run is given, in place of the process's own directory and environment."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path

from msgspec import Struct

from landform.diagnostics import Diagnostic
from landform.events import Listener, Warned


class Context(Struct, frozen=True):
    directory: Path  # the root module; absolute
    env: Mapping[str, str]
    emit: Listener
    launch_directory: Path  # `path.cwd`, which `-chdir` leaves alone
    data_dir: str | None = None  # these two outrank TF_DATA_DIR and TF_WORKSPACE
    workspace: str | None = None
    timed: Callable[[str], AbstractContextManager[object]] = nullcontext  # names a stretch of time for a profile

    @property
    def data_path(self) -> str:
        """The data directory as it was given, which is how it appears in `path.module`."""
        return self.data_dir or self.env.get("TF_DATA_DIR") or ".terraform"

    @property
    def data_directory(self) -> Path:
        return self.directory / self.data_path

    @property
    def home(self) -> Path:
        return Path(self.env.get("HOME") or Path.home())

    @property
    def cache_directory(self) -> Path:
        """Safe to delete at any time."""
        return Path(self.env.get("XDG_CACHE_HOME") or self.home / ".cache") / "landform"

    def warn(self, diagnostic: Diagnostic) -> None:
        self.emit(Warned(diagnostic))
