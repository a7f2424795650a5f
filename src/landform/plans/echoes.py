"""Hides from people the secrets that pass through `terraform_data`.

That resource copies its `input` to its `output`, and the copy is not sensitive. We cannot mark it: plans and states
would differ from the peers', and outputs that they accept would be refused. So the marks are added only for showing.

- In the resource itself, `output` is hidden wherever `input` is sensitive.
- So is `store.output`, if `store.input` is sensitive in any part. That is write-only, so only its mark is stored.
- From there the secret travels unmarked, so it is recognised by its value: in the outputs, in the resources that depend
  on the `terraform_data`, and in text. Escapes, another case and base64 are seen through, and so is a value that is
  a piece of a secret, as `split` or `jsondecode` gives. A hash is not, nor a piece inside other text.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Final

from msgspec import DecodeError, Raw, Struct, json
from msgspec.structs import replace

from landform.addresses import InstanceAddress
from landform.diagnostics import Blame, Diagnostic
from landform.plans.known_secrets import KnownSecrets
from landform.plans.model import Changeset, OutputChange, ResourceChange
from landform.state.model import Slot, Snapshot, StoredObject
from landform.values.json_codec import decode_json
from landform.values.marks import mark_paths, marked_paths, marked_text, recognisable_text
from landform.values.paths import ConversionError, Path, get_path, step_key, steps_into
from landform.values.types import DYNAMIC
from landform.values.value import SENSITIVE, Value

_TYPE: Final = "terraform_data"


class _Attributes(Struct):
    input: Raw = Raw(b"null")
    store: dict[str, Raw] | None = None


class Echoes:
    """The sensitive inputs that have been seen, and the blocks that took them."""

    def __init__(self, state: Snapshot) -> None:
        self._secrets = KnownSecrets()
        self._blocks: set[str] = set()
        self._inherits = False
        for address, resource in state.resources.items():
            if address.resource.type == _TYPE:
                for (key, _), stored in resource.objects.items():
                    if stored.sensitive_paths:
                        self.add_stored(address.instance(key), stored)

    def __bool__(self) -> bool:
        return bool(self._blocks) or self._inherits

    def inherit(self, secret: str) -> None:
        """One that an output of another stack gives away. It may reach any block."""
        self._secrets.add(secret)
        self._inherits = True

    def add_stored(self, address: InstanceAddress, stored: StoredObject) -> None:
        if address.resource.type == _TYPE and (paths := _within_input(stored.sensitive_paths)):
            with suppress(DecodeError, ConversionError):  # whoever decodes the whole object reports that
                given = decode_json(json.decode(stored.attributes or b"{}", type=_Attributes).input, DYNAMIC)
                self._add(address, mark_paths(given, paths, SENSITIVE))
        if address.resource.type == _TYPE and _stores_secret(stored.sensitive_paths):
            with suppress(DecodeError, ConversionError):
                store = json.decode(stored.attributes or b"{}", type=_Attributes).store or {}
                self._add(address, decode_json(store.get("output", b"null"), DYNAMIC).marked(SENSITIVE))

    def add_changes(self, changes: Iterable[ResourceChange]) -> None:
        for change in changes:
            self.add_object(change.address, change.before)
            self.add_object(change.address, change.after)

    def add_object(self, address: InstanceAddress, value: Value) -> None:
        if value.deep_marks and address.resource.type == _TYPE and type(value.raw) is dict:
            self._add(address, value.raw["input"])
            if _stores_secret(marked_paths(value, SENSITIVE)):
                self._add(address, value.raw["store"].raw["output"].marked(SENSITIVE))

    def _add(self, address: InstanceAddress, given: Value) -> None:
        if given.deep_marks:
            self._blocks.add(str(address.config))
        self._add_texts(given)

    def _add_earlier(self, change: ResourceChange) -> None:
        """What a secret replaces is its earlier value, which a failed or targeted apply has left behind."""
        for path in [*self._paths(change.after)]:
            if (earlier := get_path(change.before, path)) is not None:
                self._add_texts(earlier.marked(SENSITIVE))

    def _add_texts(self, value: Value) -> None:
        for text in marked_text(value, keys=False):
            self._secrets.add(text)

    def in_text(self, text: str) -> str:
        return self._secrets.mask(text)

    def in_diagnostic(self, diagnostic: Diagnostic) -> Diagnostic:
        # Our own summaries are fixed headings that programs match on.
        summary = self.in_text(diagnostic.summary) if diagnostic.blame is Blame.PROVIDER else diagnostic.summary
        values = tuple([(name, self.in_text(said)) for name, said in diagnostic.values])
        return replace(diagnostic, summary=summary, detail=self.in_text(diagnostic.detail), values=values)

    def in_value(self, value: Value) -> Value:
        return mark_paths(value, self._paths(value), SENSITIVE) if self._secrets else value

    def in_object(self, slot: Slot, stored: StoredObject, value: Value) -> Value:
        if not self:
            return value
        is_exposed = slot.address.resource.mode == "data" or not self._blocks.isdisjoint(stored.dependencies)
        value = self.in_value(value) if is_exposed else value
        return mark_paths(value, _output_paths(slot.address, stored.sensitive_paths), SENSITIVE)

    def in_plan(self, changeset: Changeset) -> Changeset:
        if not self:
            return changeset
        exposed = self._dependents(changeset)
        for change in changeset.changes:
            if str(change.address.config) in exposed:
                self._add_earlier(change)
        return replace(
            changeset,
            changes=[self._in_change(each, exposed) for each in changeset.changes],
            drift=[self._in_change(each, exposed) for each in changeset.drift],
            deferrals=[replace(each, change=self._in_change(each.change, exposed)) for each in changeset.deferrals],
            outputs=[self._in_output(each) for each in changeset.outputs],
            invocations=[replace(each, config=self.in_value(each.config)) for each in changeset.invocations],
        )

    def in_final_change(self, change: ResourceChange) -> ResourceChange:
        return self._in_change(change, {str(change.address.config)}) if self else change

    def _dependents(self, changeset: Changeset) -> set[str]:
        """The blocks that a secret can reach, as they are configured or as they were applied."""
        if self._inherits or not changeset.dependencies:  # a plan that failed does not tell
            changes = (*changeset.changes, *(each.change for each in changeset.deferrals))
            return {str(change.address.config) for change in changes}
        needs = {block: set(each) for block, each in changeset.dependencies.items()}
        for slot, stored, _ in changeset.prior_state.objects():
            needs.setdefault(str(slot.address.config), set()).update(stored.dependencies)
        reached: set[str] = set()
        fresh = self._blocks
        while fresh := {block for block, each in needs.items() if not each.isdisjoint(fresh)} - reached:
            reached |= fresh
        return reached

    def _in_change(self, change: ResourceChange, exposed: set[str]) -> ResourceChange:
        sides, paths = (change.before, change.after), set[Path]()
        marked = [path for side in sides for path in marked_paths(side, SENSITIVE)]
        if str(change.address.config) in exposed:
            paths.update(*map(self._paths, sides))
        paths.update(_output_paths(change.address, marked))
        # Both sides get the same marks, or the plan would announce a change of sensitivity.
        before, after = (mark_paths(side, paths.difference(marked), SENSITIVE) for side in sides)
        return replace(change, before=before, after=after)

    def _in_output(self, output: OutputChange) -> OutputChange:
        paths = [*self._paths(output.before), *self._paths(output.after)]
        before, after = (mark_paths(side, paths, SENSITIVE) for side in (output.before, output.after))
        return replace(output, before=before, after=after)

    def _paths(self, value: Value) -> Iterator[Path]:
        """Where the value holds a secret that is not marked."""
        if value.marks or not value.is_known or value.is_null:
            return
        if value.type.is_primitive:
            yield from [()] if self._secrets.are_revealed_by(recognisable_text(value)) else []
        elif type(value.raw) is dict and any(map(self._secrets.are_in, value.raw)):
            yield ()
        else:
            yield from [(step, *path) for step, child in steps_into(value) for path in self._paths(child)]


def hidden_in_plan(changeset: Changeset) -> Changeset:
    """For showing only: the result must not be applied or saved."""
    echoes = Echoes(changeset.prior_state)
    echoes.add_changes([*changeset.changes, *changeset.drift, *(each.change for each in changeset.deferrals)])
    return echoes.in_plan(changeset)


def with_sensitive_outputs(state: Snapshot) -> Snapshot:
    """A copy in which each `output` is as sensitive as its `input`, for the console. It must not be saved."""
    copy = state.copy()
    for slot, stored, provider in state.objects():
        if paths := _output_paths(slot.address, stored.sensitive_paths):
            copy.put(slot, replace(stored, sensitive_paths=(*stored.sensitive_paths, *paths)), provider)
    return copy


def _within_input(paths: Iterable[Path]) -> list[Path]:
    return [path[1:] for path in paths if path and step_key(path[0]) == "input"]


def _stores_secret(paths: Iterable[Path]) -> bool:
    return any([*map(step_key, path)] == ["store", "input"] for path in paths)


def _output_paths(address: InstanceAddress, marked: Sequence[Path]) -> list[Path]:
    if address.resource.type != _TYPE:
        return []
    stored: list[Path] = [("store", "output")] if _stores_secret(marked) else []
    return stored + [("output", *path) for path in _within_input(marked)]
