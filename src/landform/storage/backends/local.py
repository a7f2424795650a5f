"""The `local` backend: a file for each workspace."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from landform.context import Context
from landform.diagnostics import ExternalError
from landform.files import has_content, read_if_present, reporting, write_atomically
from landform.state.model import Snapshot
from landform.storage.backends.base import DEFAULT_WORKSPACE, Arguments, Backend, LockedError, LockInfo, random_id
from landform.storage.backends.state_file import StateFile, read_settled
from landform.storage.codec import StateCodec

STATE_NAME = "terraform.tfstate"


class LocalBackend(Backend):
    """`path`, `out` and `backup` are the flags -state, -state-out and -backup."""

    def __init__(
        self,
        context: Context,
        arguments: Arguments,
        workspace: str,
        codec: StateCodec,
        path: str | Path | None = None,
        out: str | Path | None = None,
        backup: str | Path | None = None,
    ) -> None:
        self._codec, root = codec, context.directory
        self._workspaces = root / str(arguments.get("workspace_dir") or "terraform.tfstate.d")
        self._home = None if workspace == DEFAULT_WORKSPACE else self._workspaces / workspace
        own = self._home / STATE_NAME if self._home else root / str(arguments.get("path") or STATE_NAME)
        source = root / (path or own)
        target = root / (out or source)
        self.location = str(source.relative_to(root) if source.is_relative_to(root) else source)
        self._source, self._target = source, Path(os.path.realpath(target))
        self._identity = os.path.relpath(os.path.realpath(source), os.path.realpath(root))
        self._diverted = bool(out) and Path(os.path.realpath(source)) != self._target
        self._backup = None if str(backup) == "-" else root / (backup or f"{target}.backup")
        self._info = target.with_name(f".{target.name.removeprefix('.')}.lock.info")
        self._held: StateFile | None = None
        self._backed_up = False
        self._last_read: bytes | None = None  # until the backup, which would otherwise hold a second copy

    @property
    def identity(self) -> str:
        return self._identity

    @property
    def file(self) -> Path:
        return self._target

    @property
    def backup(self) -> Path | None:
        return self._backup

    @property
    def is_diverted(self) -> bool:
        return self._diverted

    def read(self) -> bytes | None:
        with reporting("Failed to read state", self.location):
            if self._held and self._held.is_placeholder and not self._diverted:
                return None
            data = read_settled(self._source)
        self._last_read = None if self._backed_up else data
        return data

    def holds(self, data: bytes) -> bool:
        return has_content(self._source, data)

    def write(self, data: bytes) -> None:
        with reporting("Failed to save state", self._target):
            file = self._held or self._open()
            try:
                self._back_up(file)
                file.write(data)
            finally:
                if file is not self._held:
                    file.close()
        self._source, self._diverted = self._target, False

    def _open(self) -> StateFile:
        return StateFile(self._target, lambda: self._codec.encode(Snapshot(random_id())))

    def _back_up(self, file: StateFile) -> None:
        if self._backup and not self._backed_up and not file.is_placeholder:
            earlier = self._last_read
            if not (earlier and has_content(self._target, earlier)):
                earlier = read_if_present(self._target)
            # A good backup is never given up for a truncated state.
            if earlier and earlier[earlier.rfind(b"}") :].rstrip() == b"}":
                earlier = self._codec.resealed(earlier) or earlier
                with reporting("Failed to back up state", self._backup):
                    write_atomically(self._backup, earlier, self._target.stat().st_mode & 0o777)
        self._backed_up, self._last_read = True, None

    def lock(self, info: LockInfo) -> None:
        with reporting("Error acquiring the state lock", self.location):
            while self._held is None:
                file = self._open()
                if not file.lock():
                    file.is_placeholder = False  # whoever locked it first now owns it
                    file.close()
                    raise LockedError(self.location, LockInfo.decode(read_if_present(self._info) or b""))
                if file.has_its_name:
                    self._held = file
                else:
                    file.close()
        self._backed_up = False
        with suppress(OSError):  # it only informs
            self._info.write_bytes(info.encode())

    def unlock(self, info: LockInfo) -> None:
        with reporting("Error releasing the state lock", self.location):
            file, self._held = self._held, None
            with suppress(OSError):
                self._info.unlink()
            if file:
                file.close()

    def force_unlock(self, lock_id: str) -> None:
        detail = "Local state cannot be unlocked by another process. Its lock ends with the process that holds it."
        raise ExternalError("Failed to unlock state", detail)

    def workspaces(self) -> list[str]:
        with reporting("Failed to list workspaces", self._workspaces):
            return (
                [each.name for each in self._workspaces.iterdir() if each.is_dir()] if self._workspaces.exists() else []
            )

    def delete(self) -> None:
        from shutil import rmtree

        with reporting("Failed to delete state", self.location):
            self._remove()
            if self._home:
                rmtree(self._home)

    def set_aside(self) -> None:
        """Moves the state to its backup file, after a migration to another backend."""
        with reporting("Failed to set the local state aside", self.location):
            write_atomically(Path(f"{self._target}.backup"), self._target.read_bytes())
            self._remove()

    def _remove(self) -> None:
        if self._held:
            self._held.remove()
        else:
            self._target.unlink(missing_ok=True)

    def close(self) -> None:
        """Nothing stays open between locks."""
