"""Reads the arguments of test files that are not evaluated: keywords and addresses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TypeVar

from landform.addresses import InstanceKey
from landform.addresses.parse import Target, target_of
from landform.config.arguments import Attributes
from landform.config.meta import fixed_traversal
from landform.diagnostics import ConfigError
from landform.syntax.static import as_native, keyword, static_list
from landform.syntax.tree import Expr, SplatStep, Traversal, TraversalStep

Word = TypeVar("Word", bound=str)


def choice(attributes: Attributes, name: str, words: tuple[Word, ...]) -> Word | None:
    if name not in attributes:
        return None
    expr = attributes[name].expr
    for word in words:
        if keyword(expr) == word:
            return word
    raise ConfigError(f'Invalid "{name}" keyword', f"Write {' or '.join(words)}, without quotes.", at=expr.range)


def items(attributes: Attributes, name: str) -> tuple[Expr, ...]:
    return static_list(attributes[name].expr) if name in attributes else ()


def target(expr: Expr) -> Target:
    root, path = fixed_traversal(_without_wildcards(as_native(expr)))
    segments: list[tuple[str, InstanceKey]] = [(root, None)]
    for step in path:
        if isinstance(step, str):
            segments.append((step, None))
        elif type(step.raw) in (int, str) and segments[-1][1] is None:
            segments[-1] = (segments[-1][0], step.raw)
        else:
            raise ConfigError("Invalid address", "An instance has one key: a string or a whole number.", at=expr.range)
    return target_of(segments, expr.range.text, expr.range)


def _without_wildcards(expr: Expr) -> Expr:
    """Removes each `[*]`, since `a.b[*]` and `a.b` both mean every instance."""
    return Traversal(expr.range, expr.source, tuple(_flattened(expr.steps))) if isinstance(expr, Traversal) else expr


def _flattened(steps: Iterable[TraversalStep]) -> Iterator[TraversalStep]:
    for step in steps:
        yield from _flattened(step.each) if isinstance(step, SplatStep) else [step]
