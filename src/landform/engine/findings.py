"""Collects a walk's diagnostics, and finds the place of those that a provider reports."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from landform.diagnostics import Blame, Diagnostic, Error, Range, Severity
from landform.language.bodies import CompiledBody
from landform.values.types import STRING
from landform.values.value import ANY_MARKS, Value, children


class Findings:
    def __init__(self) -> None:
        self._found: dict[object, Diagnostic] = {}

    def add(self, *diagnostics: Diagnostic) -> None:
        """The same fault in a block's many instances is reported once, unless it says something of each one."""
        for each in diagnostics:
            repeats = each.address is None or (not each.is_error and each.blame is Blame.PROVIDER)
            self._found.setdefault((each.severity, each.summary, each.detail, each.at) if repeats else each, each)

    def check(self, diagnostics: Sequence[Diagnostic]) -> None:
        """Keeps the warnings and raises the errors."""
        self.add(*(each for each in diagnostics if not each.is_error))
        if errors := [each for each in diagnostics if each.is_error]:
            raise Error(errors)

    def add_error(self, error: Error) -> None:
        self.add(*error.diagnostics)

    def add_as_warnings(self, error: Error) -> None:
        self.add(*(replace(each, severity=Severity.WARNING) for each in error.diagnostics))

    @property
    def errors(self) -> list[Diagnostic]:
        return [each for each in self._found.values() if each.is_error]

    @property
    def warnings(self) -> list[Diagnostic]:
        return [each for each in self._found.values() if not each.is_error]


class Place(Struct, frozen=True):
    """What a provider call is about."""

    findings: Findings
    address: object
    range: Range | None = None
    body: CompiledBody | None = None

    def check(self, diagnostics: Iterable[Diagnostic], *secrets: Value) -> None:
        """Keeps the warnings and raises the errors. Providers quote their input, so marked text is masked."""
        if diagnostics:
            self.findings.check([self.locate(each, *secrets) for each in diagnostics])

    def locate(self, diagnostic: Diagnostic, *secrets: Value) -> Diagnostic:
        argument = self.body.locate(diagnostic.attribute) if self.body and diagnostic.attribute else None
        return replace(
            diagnostic,
            summary=masked(diagnostic.summary, *secrets),
            detail=masked(diagnostic.detail, *secrets),
            at=diagnostic.at or argument or self.range,
            address=diagnostic.address or str(self.address),
        )

    def fault(self, summary: str, complaints: Iterable[str]) -> None:
        """Raises if the provider has broken the protocol."""
        if lines := "".join(f"\n  - {each}" for each in complaints):
            detail = f"For {self.address}:{lines}\n\nThis is a fault of the provider; please tell its maintainers."
            raise Error([Diagnostic(Severity.ERROR, summary, detail, self.range, str(self.address), Blame.PROVIDER)])


def masked(text: str, *values: Value) -> str:
    from landform.masking import mask

    return mask(text, (secret for value in values for secret in _marked_text(value)))


def _marked_text(value: Value, *, inside: bool = False) -> Iterator[str]:
    inside = inside or bool(value.marks)
    if not value.is_known or value.is_null or not (inside or value.flags & ANY_MARKS):
        return
    if value.type is STRING:
        yield value.raw
    elif not value.type.is_primitive:
        for child in children(value):
            yield from _marked_text(child, inside=inside)
