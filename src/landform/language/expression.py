"""An expression, with its references and a way to evaluate it."""

from __future__ import annotations

from typing import TYPE_CHECKING

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Diagnostic, Error, Range, Values
from landform.language.compiler import Compiler
from landform.language.evaluation.frame import Code, run
from landform.language.references import Reference
from landform.language.scope import Scope
from landform.syntax.tree import Expr, Name
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.language.mentions import Mentions


class Expression:
    """Wraps an expression's syntax, and compiles it when it is first used."""

    __slots__ = ("_calls", "_code", "_invalid", "_mentions", "_names", "_references", "syntax")

    _names: tuple[Name, ...]
    _references: tuple[Reference, ...]
    _calls: tuple[str, ...]
    _invalid: tuple[Diagnostic, ...]
    _mentions: Mentions

    def __init__(self, syntax: Expr) -> None:
        self.syntax = syntax
        self._code: Code | None = None

    @property
    def range(self) -> Range:
        return self.syntax.range

    @property
    def references(self) -> tuple[Reference, ...]:
        """The references in source order, with repeats. Raises `Error` if one is malformed, such as a bare `var`."""
        if self._code is None:
            self._compile()
        if self._invalid:
            raise Error(self._invalid)
        return self._references

    @property
    def names(self) -> tuple[Name, ...]:
        """The root names that the scope must supply."""
        if self._code is None:
            self._compile()
        return self._names

    @property
    def calls(self) -> tuple[str, ...]:
        """The names of the functions that it may call."""
        if self._code is None:
            self._compile()
        return self._calls

    def evaluate(self, scope: Scope) -> Value:
        """Returns the value in this scope, or raises `Error`."""
        return run(self._code or self._compile(), scope, self.syntax.range, self)

    def values_in(self, scope: Scope, *, needs_known: bool = False, names_secrets: bool = False) -> Values:
        """What it refers to, for an error about its result. `needs_known` if the fault is that this is unknown."""
        if not scope.can_show_values:
            return ()
        return self.mentions().values_at(self.range, scope, needs_known=needs_known, names_secrets=names_secrets)

    def fault(self, summary: str, detail: str, scope: Scope) -> Error:
        """An error about its result."""
        return self.explain(ConfigError(summary, detail, at=self.range), scope)

    def explain(self, error: Error, scope: Scope) -> Error:
        """The error, with the values added to each diagnostic that is about this whole expression."""
        return Error(
            replace(each, values=each.values or self.values_in(scope, names_secrets=True))
            if each.at == self.range.origin
            else each
            for each in error.diagnostics
        )

    def mentions(self) -> Mentions:
        if not hasattr(self, "_mentions"):
            from landform.language.mentions import Mentions

            self._mentions = Mentions([(self.syntax, ())])
        return self._mentions

    def _compile(self) -> Code:
        compiler = Compiler()
        code = compiler.compile(self.syntax)
        self._names = tuple(compiler.names)
        self._references = tuple(compiler.references)
        self._calls = tuple(compiler.calls)
        self._invalid = tuple(compiler.invalid_references)
        self._code = code
        return code
