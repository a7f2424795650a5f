"""Source ranges, diagnostics and the errors that carry them.

Diagnostics are gathered, located and raised again many times on their way to the user. So the kind of a failure is kept
in each diagnostic, and the class of an error follows from those that it carries, as `OSError`'s does from an errno.

Errors travel to job queues and crash reporters, and any source file may hold a secret. So a range that is pickled or
deep-copied takes its file's name and its own two positions along, and none of the text.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from functools import cached_property
from itertools import accumulate
from typing import Any, ClassVar, Final, Literal

from msgspec import Struct
from msgspec.structs import force_setattr, replace

_STRIDE: Final = 1024  # characters


class SourceFile:
    """A named text. Lines are counted only when an error needs them. Those of a secret file are never shown."""

    __slots__ = ("_byte_offsets", "_line_starts", "is_secret", "name", "origin_of", "text")

    def __init__(self, name: str, text: str, *, is_secret: bool = False) -> None:
        self.name = name
        self.text = text
        self.is_secret = is_secret
        self.origin_of: Callable[[int], Range | None] | None = None  # in a generated file: what a line was made from
        self._line_starts: list[int] = []
        self._byte_offsets: list[int] = []  # of each stride, since one line may be the whole file

    def __repr__(self) -> str:
        return f"SourceFile({self.name!r})"

    def position(self, offset: int) -> Position:
        if not self._byte_offsets:
            sizes = (self._size(start, start + _STRIDE) for start in range(0, len(self.text), _STRIDE))
            self._byte_offsets = list(accumulate(sizes, initial=0))
        line, stride = bisect_right(self._lines(), offset), min(offset, len(self.text)) // _STRIDE
        byte = self._byte_offsets[stride] + self._size(stride * _STRIDE, offset)
        return Position(line, offset - self._line_starts[line - 1] + 1, byte)

    def line_around(self, offset: int) -> tuple[int, int]:
        """Where the line starts, and where its line break is or the text ends."""
        starts = self._lines()
        line = bisect_right(starts, offset)
        return starts[line - 1], starts[line] - 1 if line < len(starts) else len(self.text)

    def _lines(self) -> list[int]:
        if not self._line_starts:
            self._line_starts = list(accumulate((len(line) + 1 for line in self.text.split("\n")[:-1]), initial=0))
        return self._line_starts

    def _size(self, start: int, end: int) -> int:
        return len(self.text[start:end].encode(errors="replace"))


class Position(Struct, frozen=True):
    """Lines and columns count from 1, bytes from 0."""

    line: int
    column: int
    byte: int


class _WithheldFile(SourceFile):
    """The file of a pickled range: it has the name and two positions, and no text."""

    __slots__ = ("_positions",)

    def __init__(self, name: str, positions: dict[int, Position]) -> None:
        super().__init__(name, "", is_secret=True)
        self._positions = positions

    def position(self, offset: int) -> Position:
        return self._positions[offset]


class Range(Struct, frozen=True, gc=False):
    """The characters `file.text[start:end]`."""

    file: SourceFile
    start: int
    end: int

    @property
    def filename(self) -> str:
        return self.file.name

    @property
    def line(self) -> int:
        return self.file.position(self.start).line

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    @property
    def origin(self) -> Range:
        """Where the user wrote this, which is elsewhere if the file is generated."""
        return (self.file.origin_of and self.file.origin_of(self.line)) or self

    def through(self, last: Range) -> Range:
        return Range(self.file, self.start, last.end)

    def __str__(self) -> str:
        origin = self.origin
        return f"{origin.filename}:{origin.line}"

    def __reduce__(self) -> tuple[type[Range], tuple[SourceFile, int, int]]:
        positions = {offset: self.file.position(offset) for offset in (self.start, self.end)}
        return Range, (_WithheldFile(self.filename, positions), self.start, self.end)


class Severity(StrEnum):
    ERROR = "error"
    WARNING = "warning"


class Blame(StrEnum):
    """Where the cause of a diagnostic lies."""

    CONFIGURATION = "configuration"
    PROVIDER = "provider"
    ENVIRONMENT = "environment"
    LANDFORM = "landform"


# The failures that a program handles apart from others of the same blame.
Kind = Literal["lock", "stale-plan", "policy"]
# What an expression refers to, and the words for each value: `("var.zone", 'is "mars"')`.
Values = tuple[tuple[str, str], ...]


class Diagnostic(Struct, frozen=True):
    """One error or warning. The summary is a fixed heading; the detail says what to do."""

    severity: Severity
    summary: str
    detail: str = ""
    at: Range | None = None
    address: str | None = None
    blame: Blame = Blame.CONFIGURATION
    # A provider knows no source ranges: it names an argument, and the engine finds its place.
    attribute: tuple[str | int, ...] = ()
    kind: Kind | None = None
    values: Values = ()

    def __post_init__(self) -> None:
        if self.at and self.at.file.origin_of:
            force_setattr(self, "at", self.at.origin)

    @property
    def is_error(self) -> bool:
        return self.severity is Severity.ERROR

    def __str__(self) -> str:
        parts = (self.at, self.address, self.summary, self.detail)
        return ": ".join(str(part) for part in parts if part)


def warning(summary: str, detail: str = "", *, at: Range | None = None, address: str | None = None) -> Diagnostic:
    return Diagnostic(Severity.WARNING, summary, detail, at, address)


def extra_advice(extra: str) -> str:
    """landform is installed from its clone. By its name alone, pip might fetch a stranger's package."""
    return f"Install landform[{extra}]: in landform's clone, run pip install '.[{extra}]'"


class Error(Exception):
    """Every failure that landform reports: one or more diagnostics.

    `Error(diagnostics)` gives the subclass that all the errors among them belong to. A mix is a plain `Error`, so that
    a handler for one kind never swallows another.
    """

    diagnostics: tuple[Diagnostic, ...]

    def __new__(cls, *arguments: Any, **named: Any) -> Error:
        if cls is not Error:
            return super().__new__(cls)
        diagnostics = _as_tuple(*arguments, **named)
        error = super().__new__(error_class(diagnostics))
        error.diagnostics = diagnostics
        return error

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        # `__new__` may have read them already, and an iterator can be read only once.
        self.diagnostics = vars(self).get("diagnostics") or tuple(diagnostics)
        Exception.__init__(self, self.diagnostics)

    def __str__(self) -> str:
        return "\n".join(map(str, self.diagnostics))

    def __reduce__(self) -> tuple[type[Error], tuple[object, ...]]:
        """Only the diagnostics travel. They choose the class again, and whatever else is attached stays behind."""
        return Error, (self.diagnostics,)


def _as_tuple(diagnostics: Iterable[Diagnostic]) -> tuple[Diagnostic, ...]:
    return tuple(diagnostics)


class _OneKind(Error):
    """Made from the words of one diagnostic, or from diagnostics that are all of its kind."""

    _blame: ClassVar[Blame]
    _kind: ClassVar[Kind | None] = None

    def __init__(
        self,
        diagnostics: str | Iterable[Diagnostic],
        detail: str = "",
        *,
        at: Range | None = None,
        address: str | None = None,
    ) -> None:
        if isinstance(diagnostics, str):
            diagnostics = [Diagnostic(Severity.ERROR, diagnostics, detail, at, address, self._blame, kind=self._kind)]
        super().__init__(diagnostics)


class ConfigError(_OneKind):
    """The configuration, a variable or an argument is wrong."""

    _blame = Blame.CONFIGURATION


class ProviderError(_OneKind):
    """A provider reported an error, failed, or broke the protocol."""

    _blame = Blame.PROVIDER


class ExternalError(_OneKind):
    """A disk, network, stored file or other program failed."""

    _blame = Blame.ENVIRONMENT


class LockError(_OneKind):
    """Another run holds the lock on the state, or this run has lost it."""

    _blame = Blame.ENVIRONMENT
    _kind = "lock"


class StalePlanError(_OneKind):
    """A plan no longer fits what it would be applied to. Nothing was changed, and the remedy is to plan again."""

    _blame = Blame.CONFIGURATION
    _kind = "stale-plan"


class PolicyError(_OneKind):
    """A rule has denied a change, or has not passed."""

    _blame = Blame.CONFIGURATION
    _kind = "policy"


_CLASSES: Final = {(each._blame, each._kind): each for each in _OneKind.__subclasses__()}


def error_class(diagnostics: Iterable[Diagnostic]) -> type[Error]:
    classes = {_CLASSES.get((each.blame, each.kind), Error) for each in diagnostics if each.is_error}
    return classes.pop() if len(classes) == 1 else Error


@contextmanager
def blaming(place: Range) -> Iterator[None]:
    """Adds this source range to errors that have none."""
    try:
        yield
    except Error as error:
        raise Error(replace(each, at=each.at or place) for each in error.diagnostics) from None


def did_you_mean(name: str, choices: Iterable[str]) -> str:
    """A sentence to append to a detail, or nothing if no choice is close."""
    return Speller(choices).did_you_mean(name)


class Speller:
    """`did_you_mean` for many names among the same choices, which it reads when the first one is asked for."""

    def __init__(self, choices: Iterable[str]) -> None:
        self._choices = choices

    def did_you_mean(self, name: str) -> str:
        from difflib import get_close_matches

        close = get_close_matches(name, self._shortlist(name), n=1, cutoff=0.7)
        return f' Did you mean "{close[0]}"?' if close else ""

    def _shortlist(self, name: str) -> Iterable[str]:
        """The choices that start or end like the name, as a typo leaves one of the two. Comparing all is slow."""
        if len(self._sorted) <= 200:
            return self._sorted
        return {*_around(name, self._sorted), *(each[::-1] for each in _around(name[::-1], self._backwards))}

    @cached_property
    def _sorted(self) -> list[str]:
        return sorted(self._choices)

    @cached_property
    def _backwards(self) -> list[str]:
        return sorted(each[::-1] for each in self._sorted)


def _around(name: str, ordered: list[str]) -> list[str]:
    at = bisect_right(ordered, name)
    return ordered[max(at - 5, 0) : at + 5]
