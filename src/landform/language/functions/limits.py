"""Limits on the size of a function's result, so that a mistyped number is refused before it fills the memory."""

from __future__ import annotations

from typing import Final

from landform.language.function import CallError

MAX_TEXT_LENGTH: Final = 256 * 1024 * 1024
MAX_ELEMENTS: Final = 5_000_000
MAX_RANGE_LENGTH: Final = 1024  # as in the peers
MAX_TEMPLATE_DEPTH: Final = 32


def check_text_size(size: int) -> None:
    if size > MAX_TEXT_LENGTH:
        raise CallError(f"the result would be longer than {MAX_TEXT_LENGTH:,} characters")


def check_element_count(count: int) -> None:
    if count > MAX_ELEMENTS:
        raise CallError(f"the result would have more than {MAX_ELEMENTS:,} elements")
