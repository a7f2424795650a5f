"""Gives a rule its own copy of a value, and notes when it reads an unknown or a secret out of that.

Python has no hook for `is None` or `isinstance`, so an unknown is never handed out: reading it ends the rule. The
dicts and lists that hold one are subclasses, whose storage has a `_Cell` in its place. All others are plain.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator, MutableMapping, MutableSequence
from functools import partial
from typing import TYPE_CHECKING, Any, NoReturn

from landform.values.marks import strip_marks
from landform.values.python import to_python
from landform.values.value import Value


class Touched(BaseException):
    """Ends a rule that has read an unknown. One that catches it is waiting all the same."""


class Watch:
    """For one run of one rule."""

    def __init__(self) -> None:
        self.values: list[Value] = []  # all that the rule was given
        self.unknown: str | None = None  # the first that it read
        self.unknown_in = 0  # the index of the value that has it
        self.has_read_secret = False

    def expose(self, value: Value, name: str) -> Any:
        self.values.append(value)
        self.has_read_secret |= bool(value.marks)
        return self._stored(value.unmarked(value.marks), name, in_secret=bool(value.marks))

    def _touch(self, name: str, index: int) -> NoReturn:
        if not self.unknown:
            self.unknown, self.unknown_in = name, index
        raise Touched

    def _stored(self, value: Value, name: str, *, in_secret: bool = False) -> Any:
        """`name` is shown, so it ends at a secret, whose keys are part of it."""
        if not value.flags:
            return to_python(value)
        if not value.is_known or (value.type.kind == "set" and _may_shrink(value)):
            return _Cell(partial(self._touch, name, len(self.values) - 1))
        if value.marks:
            return self._secret(self._stored(strip_marks(value), name, in_secret=True))

        def inner(item: Value, step: str) -> Any:
            return self._stored(item, name if in_secret else name + step, in_secret=in_secret)

        if type(value.raw) is dict:
            return _Dict({key: inner(item, f".{key}") for key, item in value.raw.items()})
        return _List([inner(item, f"[{index}]") for index, item in enumerate(value.raw)])

    def _secret(self, content: object) -> _Cell:
        def read() -> object:
            self.has_read_secret = True
            return content

        return _Cell(read)


def _may_shrink(members: Value) -> bool:
    """Whether two elements of a set may turn out to be one, so that not even its length is known."""
    if members.is_wholly_known or len(members.raw) < 2:
        return False
    if not all(type(each.raw) is dict and each.type.kind == "object" for each in members.raw):
        return True
    known = [key for key in members.raw[0].raw if all(each.raw[key].is_wholly_known for each in members.raw)]
    return len({tuple(strip_marks(each.raw[key]) for key in known) for each in members.raw}) < len(members.raw)


class _Cell:
    """Only code that goes round the methods of `_Dict` and `_List` meets one. It can do nothing with it."""

    __slots__ = ("read",)

    def __init__(self, read: Callable[[], object]) -> None:
        self.read = read

    def _refuse(self, *_: object) -> NoReturn:
        self.read()
        raise TypeError("a sensitive value must be read by key or by index")

    __bool__ = __eq__ = __hash__ = __repr__ = __getattr__ = __getitem__ = _refuse


def _read(stored: object) -> Any:
    while type(stored) is _Cell:
        stored = stored.read()
    return stored


def _plain(item: object) -> Any:
    """Reads all of it."""
    if isinstance(item, _Dict):
        return {key: _plain(each) for key, each in item.items()}
    return [_plain(each) for each in item] if isinstance(item, _List) else item


def _on_plain(operation: Callable[..., object]) -> Any:
    return lambda *operands: operation(*map(_plain, operands))


class _Whole:
    """The operations that `dict` and `list` would do on their storage."""

    __eq__, __ne__, __repr__ = _on_plain(operator.eq), _on_plain(operator.ne), _on_plain(repr)
    __lt__, __le__ = _on_plain(operator.lt), _on_plain(operator.le)
    __gt__, __ge__ = _on_plain(operator.gt), _on_plain(operator.ge)
    __reduce_ex__ = _on_plain(lambda plain, _: (type(plain), (plain,)))
    __hash__ = _on_plain(hash)


if TYPE_CHECKING:
    from builtins import dict as _DictByKey
    from builtins import list as _ListByIndex
else:

    class _DictByKey(MutableMapping, dict):
        """`MutableMapping` builds `get`, `items` and the rest on `__getitem__`."""

        __len__, __contains__, __reversed__ = dict.__len__, dict.__contains__, dict.__reversed__
        __setitem__, __delitem__ = dict.__setitem__, dict.__delitem__

    class _ListByIndex(MutableSequence, list):
        __len__, __setitem__, __delitem__, insert = list.__len__, list.__setitem__, list.__delitem__, list.insert


class _Dict(_Whole, _DictByKey[str, Any]):
    def __getitem__(self, key: str) -> Any:
        return _read(dict.__getitem__(self, key))

    def __iter__(self) -> Iterator[str]:
        """With an `__iter__` of its own, `dict(self)` and `**self` go through `__getitem__` too."""
        return dict.__iter__(self)

    def copy(self) -> _Dict:
        return _Dict(dict.items(self))

    __or__, __ror__ = _on_plain(operator.or_), _on_plain(lambda right, left: left | right)


class _List(_Whole, _ListByIndex[Any]):
    def __getitem__(self, index: Any) -> Any:
        found = list.__getitem__(self, index)
        return _List(found) if isinstance(index, slice) else _read(found)

    def copy(self) -> _List:
        return _List(list.copy(self))

    def sort(self, **options: Any) -> None:
        self[:] = sorted(self, **options)

    __mul__ = __rmul__ = _on_plain(operator.mul)
    __add__, __radd__ = _on_plain(operator.add), _on_plain(lambda right, left: left + right)
