"""The one way by which a provider's or a provisioner's words reach the user.

They quote their input in errors, and marks never cross the wire, so they cannot know what is secret. A call site is
told each value that is sent or received. It masks the sensitive and ephemeral parts in every diagnostic, returned or
raised, and points the diagnostic at the argument that it is about.
"""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

from msgspec.structs import replace

from landform.diagnostics import Blame, Diagnostic, Error, Range, Severity
from landform.engine.findings import Findings
from landform.language.bodies import CompiledBody
from landform.plans.rules.blocks import mark_sensitive
from landform.provider import call_secrets
from landform.schema import Block
from landform.values.marks import marked_text
from landform.values.value import ANY_MARKS, Value

T = TypeVar("T")


class CallSite:
    __slots__ = ("_findings", "_secrets", "address", "body", "range")

    def __init__(
        self, findings: Findings, address: object, at: Range | None = None, body: CompiledBody | None = None
    ) -> None:
        self.address, self.range, self.body = address, at, body
        self._findings = findings
        # Functions, since most calls report nothing, and then no secret needs to be looked for.
        self._secrets: list[Callable[[], Iterable[str]]] = []

    def conceal(self, value: Value, schema: Block | None = None) -> None:
        """Masks from now on what is marked in the value, and what the schema calls sensitive."""
        if schema and schema.has_sensitive:
            self._secrets.append(lambda: marked_text(mark_sensitive(schema, value)))
        elif value.flags & ANY_MARKS:
            self._secrets.append(partial(marked_text, value))

    def conceal_text(self, secrets: Callable[[], Iterable[str]]) -> None:
        self._secrets.append(secrets)

    def also_concealing(self, secrets: Callable[[], Iterable[str]]) -> CallSite:
        """A copy, for one call."""
        site = self.reporting_to(self._findings)
        site._secrets.append(secrets)
        return site

    def reporting_to(self, findings: Findings) -> CallSite:
        """A copy whose warnings go there."""
        site = CallSite(findings, self.address, self.range, self.body)
        site._secrets = [*self._secrets]
        return site

    def secrets(self) -> Iterator[str]:
        return (secret for source in self._secrets for secret in source())

    def mask(self, text: str) -> str:
        from landform.masking import mask

        return mask(text, self.secrets())

    async def answer(self, call: Awaitable[T]) -> T:
        """Awaits a call, which raises if the provider cannot be reached."""
        call_secrets.set(self.secrets)
        try:
            return await call
        except Error as error:
            # Not chained, since a traceback would show the unmasked text.
            raise Error(map(self.locate, error.diagnostics)) from None

    async def check(self, call: Awaitable[Iterable[Diagnostic]]) -> None:
        """Awaits a call that returns only diagnostics."""
        self.report(await self.answer(call))

    def report(self, diagnostics: Iterable[Diagnostic]) -> None:
        """Keeps the warnings and raises the errors."""
        if diagnostics:
            self._findings.check([self.locate(each) for each in diagnostics])

    def locate(self, diagnostic: Diagnostic) -> Diagnostic:
        argument = self.body.locate(diagnostic.attribute) if self.body and diagnostic.attribute else None
        return replace(
            diagnostic,
            summary=self.mask(diagnostic.summary),
            detail=self.mask(diagnostic.detail),
            at=diagnostic.at or argument or self.range,
            address=diagnostic.address or str(self.address),
        )

    def fault(self, summary: str, complaints: Iterable[str]) -> None:
        """Raises if there are complaints, each a way in which the provider has broken the protocol."""
        if found := list(complaints):
            lines = "".join(f"\n  - {self.mask(each)}" for each in found)
            detail = f"For {self.address}:{lines}\n\nThis is a fault of the provider; please tell its maintainers."
            raise Error([Diagnostic(Severity.ERROR, summary, detail, self.range, str(self.address), Blame.PROVIDER)])
