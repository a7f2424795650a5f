"""`for` expressions.

The collection, the conditions and the keys decide the shape of the result. If any is unknown, so is the whole result,
and their marks go on the whole. An unknown or marked element stays where it is.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from itertools import count, repeat

from msgspec import Struct

from landform.addresses import quote
from landform.language.evaluation.frame import Code, Frame, note_files
from landform.syntax.tree import For
from landform.values.convert import ConversionError, convert
from landform.values.types import BOOL, DYNAMIC, STRING
from landform.values.value import DYNAMIC_UNKNOWN, MARKS, UNKNOWN, Value, children, integer, object_of, tuple_of


def keys_of(collection: Value) -> Iterable[Value]:
    """The keys of a known container, in the order of `children`. The key of a set's element is the element."""
    if type(collection.raw) is dict:
        return map(Value, repeat(STRING), collection.raw)
    return collection.raw if collection.type.kind == "set" else map(integer, count())


class _Outcome(Struct, gc=False):
    """The marks of a loop's collection, conditions and keys, and whether those were all known."""

    marks: int
    known: bool = True


class Loop(Struct, frozen=True):
    """A compiled `for` expression. Its key variable is bound to `slot`, and its value variable to `slot + 1`."""

    node: For
    slot: int
    collection: Code
    key: Code | None
    value: Code
    condition: Code | None

    def evaluate(self, frame: Frame) -> Value:
        collection = self.collection(frame)
        at = self.node.collection.range
        if collection.raw is None:
            return frame.fail("Iteration over null value", "The collection of a for expression must not be null.", at)
        if collection.type is DYNAMIC:
            return DYNAMIC_UNKNOWN
        if collection.type.is_primitive:
            return frame.fail("Iteration over non-iterable value", f"A {collection.type.kind} has no elements.", at)
        outcome = _Outcome(collection.flags & MARKS)
        if self.condition is not None:
            # A condition that could never work is an error even if there are no elements.
            since = len(frame.problems)
            frame.bound[self.slot] = frame.bound[self.slot + 1] = DYNAMIC_UNKNOWN
            trial = self._verdict(frame, self.condition(frame))
            if len(frame.problems) > since:
                return DYNAMIC_UNKNOWN
            if collection.flags & UNKNOWN:
                outcome.marks |= trial.marks
        if collection.flags & UNKNOWN:
            return DYNAMIC_UNKNOWN.marked(outcome.marks)
        secret, since = frame.secret, len(frame.problems)
        frame.secret = secret or bool(outcome.marks)
        rounds = self._rounds(frame, collection, outcome)
        if self.key is None:
            value = self.value
            result = tuple_of([value(frame) for _ in rounds])
        else:
            result = self._object(frame, self.key, rounds, outcome)
        frame.secret = secret
        if outcome.marks:  # An element that meets a secret condition tells of the secret.
            frame.hide_loop_variables(since)
        return (result if outcome.known else DYNAMIC_UNKNOWN).marked(outcome.marks)

    def evaluate_noting_files(self, frame: Frame) -> Value:
        """For a loop that calls a file function."""
        result = self.evaluate(frame)
        if not result.is_known:
            note_files(frame, (self.slot, self.slot + 1), self.key, self.value, self.condition)
        return result

    def _rounds(self, frame: Frame, collection: Value, outcome: _Outcome) -> Iterator[None]:
        """Binds each element in turn, and yields for those that meet the condition."""
        bound, condition = frame.bound, self.condition
        key_slot, value_slot = self.slot, self.slot + 1
        keys = keys_of(collection) if self.node.key_name else repeat(DYNAMIC_UNKNOWN)
        for bound[key_slot], bound[value_slot] in zip(keys, children(collection), strict=False):
            if condition is None:
                yield
                continue
            verdict = condition(frame)
            if verdict.flags or type(verdict.raw) is not bool:
                verdict = self._verdict(frame, verdict)
                outcome.marks |= verdict.marks
                outcome.known &= verdict.is_known
            if verdict.raw is True:
                yield

    def _verdict(self, frame: Frame, given: Value) -> Value:
        at = (self.node.condition or self.node).range
        if given.raw is None:
            return frame.fail("Invalid 'for' condition", "The condition must be true or false, and it is null.", at)
        try:
            return convert(given, BOOL)
        except ConversionError as error:
            return frame.fail("Invalid 'for' condition", f"The condition is unsuitable: {error}.", at)

    def _object(self, frame: Frame, key_code: Code, rounds: Iterator[None], outcome: _Outcome) -> Value:
        firsts: dict[str, Value] = {}
        others: dict[str, list[Value]] = {}  # for each key that comes again
        value_code = self.value
        for _ in rounds:
            key = key_code(frame)
            if key.flags or type(key.raw) is not str:
                outcome.marks |= key.marks
                key = self._key(frame, key)
                if key.flags & UNKNOWN:
                    outcome.known = False
                    continue
            if key.raw not in firsts:
                firsts[key.raw] = value_code(frame)
                continue
            group = others.setdefault(key.raw, [])
            group.append(value_code(frame))
            if len(group) == 1 and not self.node.grouped:
                which = "the same key" if frame.secret or outcome.marks else f"the key {quote(key.raw)}"
                detail = f'Two elements give {which}. To collect their values, write "..." after the value expression.'
                frame.fail("Duplicate object key", detail, (self.node.key or self.node).range)
        if self.node.grouped:
            return object_of({name: tuple_of((first, *others.get(name, ()))) for name, first in firsts.items()})
        return object_of(firsts)

    def _key(self, frame: Frame, given: Value) -> Value:
        at = (self.node.key or self.node).range
        if given.raw is None:
            return frame.fail("Invalid object key", "A key must be a string, and this one is null.", at)
        try:
            return given if given.flags & UNKNOWN else convert(given, STRING)
        except ConversionError as error:
            return frame.fail("Invalid object key", f"This key is unsuitable: {error}.", at)
