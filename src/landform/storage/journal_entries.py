"""The format of journal entries, and their replay over a stored state.

An entry is a line of JSON: a `base`, an `intent` or a `result`. A `base` is written before each snapshot is, and names
it by digest. Whichever snapshot a crash left in the backend, the changes that it lacks are those after its `base`.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any, Final, Literal

import msgspec
from msgspec import Raw, Struct

from landform.addresses.parse import parse_instance
from landform.state.documents import EXTRA, InstanceDocument
from landform.state.model import Slot, Snapshot
from landform.state.recorder import Intent, Update
from landform.state.version4 import compact, provider_text, read_object, read_provider, write_object
from landform.storage.codec import StateCodec

_NO_ARGUMENTS: Final = Raw()


class _Base(Struct, tag="base", tag_field="record"):
    lineage: str
    serial: int
    sha256: str


class _Intent(Struct, tag="intent", tag_field="record", omit_defaults=True):
    verb: Literal["create", "update", "delete"]
    address: str
    deposed: str | None = None
    arguments: Raw = _NO_ARGUMENTS
    beside_old: bool = False
    earlier: bool = False  # begun by an earlier run, so that no result of this one tells how it went

    @property
    def key(self) -> tuple[object, ...]:
        return self.verb, self.address, self.deposed, self.earlier


class _Update(Struct, omit_defaults=True):
    address: str
    provider: str
    deposed: str | None = None
    instance: Raw = Raw()  # as in a state file; absent if the object is gone


class _Result(Struct, tag="result", tag_field="record", omit_defaults=True):
    updates: list[_Update]
    settles: _Intent | None = None


_Entry = _Base | _Intent | _Result


class Replay(Struct, frozen=True):
    """What a journal adds to the stored state."""

    updates: Sequence[Update]  # those that the stored state lacks; all of them if it is `foreign`
    unsettled: Sequence[Intent]
    foreign: bool  # the stored state is none that the journal knows
    ahead: bool  # work went on after the stored state was written


def base_entry(snapshot: Snapshot, sha256: str, codec: StateCodec) -> bytes:
    return _encode(_Base(snapshot.lineage, snapshot.serial, sha256), codec)


def intent_entry(intent: Intent, codec: StateCodec, *, earlier: bool = False) -> bytes:
    slot, arguments = intent.slot, Raw(intent.arguments) or _NO_ARGUMENTS
    return _encode(_Intent(intent.verb, str(slot.address), slot.deposed, arguments, intent.beside_old, earlier), codec)


def result_entry(updates: Iterable[Update], settles: Intent | None, codec: StateCodec) -> bytes:
    settled = _Intent(settles.verb, str(settles.slot.address), settles.slot.deposed) if settles else None
    return _encode(_Result([_write_update(update) for update in updates], settled), codec)


def replay(journal: Iterable[bytes], stored_sha256: str | None, codec: StateCodec, name: str) -> Replay:
    decoder: msgspec.json.Decoder[Any] = msgspec.json.Decoder(_Entry)
    entries = [decoder.decode(codec.unseal(data, name)) for data in journal]
    bases = [at for at, entry in enumerate(entries) if isinstance(entry, _Base) and entry.sha256 == stored_sha256]
    since = [entry for entry in entries[bases[-1] if bases else 0 :] if not isinstance(entry, _Base)]
    updates = [_read_update(each) for entry in since if isinstance(entry, _Result) for each in entry.updates]
    return Replay(updates, _unsettled(entries), foreign=not bases, ahead=bool(bases and since))


def apply_updates(snapshot: Snapshot, updates: Iterable[Update]) -> None:
    for update in updates:
        snapshot.put(update.slot, update.stored, update.provider)


def _encode(entry: _Entry, codec: StateCodec) -> bytes:
    return codec.seal(compact(msgspec.json.encode(entry)))


def _unsettled(entries: Iterable[_Entry]) -> list[Intent]:
    begun: dict[tuple[object, ...], _Intent] = {}
    for entry in entries:
        if isinstance(entry, _Intent):
            begun[entry.key] = entry
        elif isinstance(entry, _Result) and entry.settles:
            begun.pop(entry.settles.key, None)
    return [
        Intent(Slot(parse_instance(each.address), each.deposed), each.verb, bytes(each.arguments), each.beside_old)
        for each in begun.values()
    ]


def _write_update(update: Update) -> _Update:
    entry = _Update(str(update.slot.address), provider_text(update.provider), update.slot.deposed)
    if stored := update.stored:
        keyed = None if stored.provider_key is None else update.provider
        document = write_object(None, None, stored, keyed)
        entry.instance = Raw(msgspec.json.encode(document | {EXTRA: stored.extra} if stored.extra else document))
    return entry


def _read_update(entry: _Update) -> Update:
    stored = read_object(msgspec.json.decode(entry.instance, type=InstanceDocument)) if entry.instance else None
    return Update(Slot(parse_instance(entry.address), entry.deposed), stored, read_provider(entry.provider)[0])
