"""The file provisioner: copies text, a file or a directory to a host."""

from __future__ import annotations

import posixpath
from collections.abc import Callable
from io import BytesIO
from pathlib import Path

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError
from landform.provisioners.connection import SCHEMA, connected, local_path, read_connection
from landform.remote.model import RemoteError, Session
from landform.schema import Attribute, Block
from landform.values.types import STRING
from landform.values.value import Value

_FAILED = "file provisioner error"
_MODE = 0o644  # the peers do not carry a file's mode over either


class File:
    schema = Block(
        {
            "source": Attribute(type=STRING, optional=True),
            "content": Attribute(type=STRING, optional=True),
            "destination": Attribute(type=STRING, required=True),
        }
    )
    connection_schema: Block | None = SCHEMA

    def __init__(self, context: Context) -> None:
        self._context = context

    def validate(self, config: Value) -> None:
        given = [config.raw[name] for name in ("source", "content") if not config.raw[name].is_null]
        if not given or sum(value.is_known for value in given) > 1:
            raise ConfigError("Invalid file provisioner", 'Set exactly one of "source" and "content".')

    async def run(self, config: Value, connection: Value | None, output: Callable[[str], None]) -> None:
        self.validate(config)
        settings = read_connection(connection, self._context)
        source, content, destination = (config.raw[name].raw for name in ("source", "content", "destination"))
        if not destination:
            raise ConfigError(_FAILED, "The destination is empty or null.")
        if source is not None and not (source and local_path(source, self._context).exists()):
            raise ConfigError(_FAILED, f'The source "{source}" does not exist.')
        # SFTP starts in the home directory, and does not know "~".
        destination = destination.replace("\\", "/") if settings.windows else destination
        destination = f".{destination[1:]}" if destination.partition("/")[0] == "~" else destination
        try:
            async with connected(settings, self._context, lambda _: None) as session:
                if source is None:
                    await session.write(destination, BytesIO(content.encode()), _MODE)
                else:
                    path = local_path(source, self._context)
                    inside = await _goes_inside(session, source, path, destination, winrm=settings.is_winrm)
                    await _copy(session, path, posixpath.join(destination, path.name) if inside else destination)
        except (RemoteError, OSError) as error:
            raise ExternalError(_FAILED, f"Upload failed: {error}") from error


async def _goes_inside(session: Session, source: str, path: Path, destination: str, *, winrm: bool) -> bool:
    """Whether the copy goes to `destination/NAME`, and not to `destination` itself.

    Over WinRM a directory never does: the peers copy its contents.
    """
    if not path.is_dir():
        return destination.endswith("/") or await session.is_directory(destination)
    # As with `scp -r`, a destination that does not exist yet becomes the copy.
    return not winrm and not source.endswith(("/", "/.")) and source != "." and await session.is_directory(destination)


async def _copy(session: Session, source: Path, destination: str) -> None:
    if not source.is_dir():
        with source.open("rb") as content:
            await session.write(destination, content, _MODE)
        return
    await session.make_directory(destination)
    for child in sorted(source.iterdir()):
        await _copy(session, child, posixpath.join(destination, child.name))
