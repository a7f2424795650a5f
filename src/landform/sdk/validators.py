"""Common validators. Any callable is one: it gets a known value that is not null, and raises `ValueError`."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from enum import Enum
from typing import Any

from msgspec import Struct

from landform.sdk.callbacks import call_back
from landform.sdk.options import Validator


class Rule(Struct, frozen=True):
    """A validator that can say what it demands, in errors and in the reference page."""

    demand: str
    holds: Callable[[Any], object]

    def __call__(self, value: object) -> None:
        if not self.holds(value):
            raise ValueError(self.demand)


def between(low: float | None = None, high: float | None = None) -> Validator:
    """A number within inclusive bounds."""
    return Rule(f"must be {_range_text(low, high)}", lambda value: _within(value, low, high))


def length(low: int | None = None, high: int | None = None) -> Validator:
    """A string or collection whose length is within inclusive bounds."""
    return Rule(f"must have a length of {_range_text(low, high)}", lambda value: _within(len(value), low, high))


def matches(pattern: str, demand: str = "") -> Validator:
    """A string that matches as a whole. `demand` says it in words, as in "must be an ARN"."""
    return Rule(demand or f"must match `{pattern}`", re.compile(pattern).fullmatch)


def one_of(*choices: object) -> Validator:
    return Rule(f"must be one of {choices_text(choices)}", choices.__contains__)


def each(*validators: Validator) -> Validator:
    """Applies validators to the items of a list or set, or to the values of a dict."""

    def check(collection: Any) -> bool:
        for item in collection.values() if isinstance(collection, Mapping) else collection:
            if item is not None and (demand := first_unmet(validators, item)):
                raise ValueError(f"each item {demand}")
        return True

    demands = [validator.demand for validator in validators if isinstance(validator, Rule)]
    return Rule(f"each item {' and '.join(demands)}", check) if demands else check


def first_unmet(validators: tuple[Validator, ...], value: object) -> str | None:
    for validator in validators:
        try:
            # A predicate is an easy thing to pass here, and must not let everything through.
            if (validator(value) if isinstance(validator, Rule) else call_back(validator, value)) is False:
                return "is not valid"
        except ValueError as error:
            return str(error) or "is not valid"
    return None


def choices_text(choices: tuple[object, ...]) -> str:
    values = [choice.value if isinstance(choice, Enum) else choice for choice in choices]
    return ", ".join(f'"{value}"' if isinstance(value, str) else str(value).lower() for value in values)


def _within(value: float, low: float | None, high: float | None) -> bool:
    return (low is None or value >= low) and (high is None or value <= high)


def _range_text(low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return f"at most {high}" if low is None else f"at least {low}"
    return f"{low} to {high}"
