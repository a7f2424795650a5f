"""Encodes and decodes the snapshots and journal entries of a store.

`state/formats.py` knows the file format. The codec adds what happens between that and the disk or backend: `seal` and
`unseal`, which here change nothing. The state, its backup and history, `errored.tfstate`, the files that recovery sets
aside and each journal entry all pass through those two methods, so a codec that overrides them covers every copy.
A plan file embeds its prior state through `state/formats.py`, without the codec.
"""

from __future__ import annotations

from typing import Final

from landform.state.formats import Header, decode_state, encode_state, read_header
from landform.state.model import Snapshot


class StateCodec:
    def encode(self, snapshot: Snapshot) -> bytes:
        return self.seal(encode_state(snapshot))

    def decode(self, data: bytes, name: str) -> Snapshot:
        """`name` says in an error where the bytes came from."""
        return decode_state(self.unseal(data, name), name)

    def header(self, data: bytes, name: str) -> Header:
        """The lineage and serial, without the cost of decoding the resources."""
        return read_header(self.unseal(data, name), name)

    def seal(self, data: bytes) -> bytes:
        """Must add no line break to data that has none, since a journal may keep one entry on each line."""
        return data

    def unseal(self, data: bytes, name: str) -> bytes:
        return data


CLEAR: Final = StateCodec()
