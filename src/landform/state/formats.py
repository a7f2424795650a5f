"""State files: versions 3 and 4 are read, and version 4 is written."""

from __future__ import annotations

import re
from codecs import BOM_UTF8, BOM_UTF16_BE, BOM_UTF16_LE
from typing import Final

import msgspec
from msgspec import Raw, Struct

from landform.diagnostics import Error, ExternalError
from landform.state.model import Snapshot
from landform.state.version4 import read_version4, write_version4
from landform.values.paths import ConversionError

# How an encrypted plan or journal entry starts. An encrypted state has its serial and lineage in front.
SEALED: Final = b'{"meta":'


class Header(Struct, frozen=True):
    version: int | None = None
    lineage: str = ""
    serial: int = 0
    encrypted_data: Raw = Raw()


class DamagedStateError(ExternalError):
    """The stored bytes are not a complete state. The user can restore an earlier snapshot."""

    def __init__(self, name: str, cause: str, advice: str = "") -> None:
        super().__init__("Failed to read state", f"The state in {name} {cause}. It was left as it is.{advice}")
        self.cause = cause


class UndecryptableError(ExternalError):
    """The stored bytes may well be sound, but this run's keys do not open them. Nothing may be written over them."""


def missing_key(name: str) -> UndecryptableError:
    detail = (
        f"{name} is encrypted, and nothing says how to decrypt it. It was left as it is. Give its key and method in "
        "the encryption block or TF_ENCRYPTION: under remote_state_data_sources, if a data source reads it. "
        "In Python, use Workspace.load_plan or Workspace.load_state."
    )
    return UndecryptableError("Missing encryption configuration", detail)


def decode_state(data: bytes, name: str) -> Snapshot:
    data = data.removeprefix(BOM_UTF8)
    # Reading the header takes a pass over the whole state, so for the usual start it waits until something is odd.
    version = 4 if re.match(rb'\{\s*"version": ?4,', data) else read_header(data, name).version
    try:
        if version == 4:
            snapshot = read_version4(data)
        else:
            from landform.state.version3 import read_version3

            snapshot = read_version3(data)
    except (ValueError, RecursionError, Error, ConversionError) as error:
        read_header(data, name)
        raise DamagedStateError(name, f"is not valid: {str(error).rstrip('.')}") from error
    if snapshot.extra:
        read_header(data, name)
    return snapshot


def encode_state(snapshot: Snapshot) -> bytes:
    return write_version4(snapshot)


def read_header(data: bytes, name: str) -> Header:
    """The version, lineage and serial. Raises if landform cannot read that version."""
    if data.startswith((BOM_UTF16_LE, BOM_UTF16_BE)):
        raise ExternalError("Unsupported state file encoding", f"{name} is UTF-16 text. Save it as UTF-8.")
    try:
        header = msgspec.json.decode(data.removeprefix(BOM_UTF8), type=Header)
    except (ValueError, RecursionError) as error:
        raise DamagedStateError(name, _cause(data, error)) from error
    if header.encrypted_data:
        raise missing_key(name)
    if header.version is None:
        raise DamagedStateError(name, 'has no "version", so it is not a state file')
    if header.version not in (3, 4):
        detail = f"The state in {name} has format version {header.version}. landform reads versions 3 and 4."
        raise ExternalError("Unsupported state file format", detail)
    return header


def _cause(data: bytes, error: Exception) -> str:
    if not data.strip():
        return "is empty"
    if "truncated" in str(error):
        return f"is truncated: it ends after {len(data)} bytes, in the middle of its JSON"
    return f"is not valid: {error}"
