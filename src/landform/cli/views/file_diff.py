"""A unified diff of two versions of a file, in a time that grows linearly with its length."""

from __future__ import annotations

import io
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from typing import Final

_WINDOW: Final = 300  # lines


def file_diff(name: str, before: bytes, after: bytes) -> str:
    old, new = ([line.decode(errors="replace") for line in io.BytesIO(data)] for data in (before, after))
    hunks = list(_hunks(old, new))
    lines = [f"--- old/{name}\n", f"+++ new/{name}\n", *hunks] if hunks else []
    return "".join([line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n" for line in lines])


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    for group in _NearbyMatcher(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = group[0], group[-1]
        yield f"@@ -{_span(old_start, old_end)} +{_span(new_start, new_end)} @@\n"
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return str(end) if end == start + 1 else f"{min(start + 1, end)},{end - start}"


class _NearbyMatcher(SequenceMatcher[str]):
    """difflib's search is quadratic. Formatting never moves a line far, so it is given a window at a time."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        blocks: list[Match] = []
        for block in self._matches():
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b + blocks[-1].size) == (block.a, block.b):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + block.size)
            else:
                blocks.append(block)
        return [*blocks, Match(len(self._old), len(self._new), 0)]

    def _matches(self) -> Iterator[Match]:
        old_at = new_at = 0
        while old_at < len(self._old) and new_at < len(self._new):
            old, new = self._old[old_at : old_at + _WINDOW], self._new[new_at : new_at + _WINDOW]
            # Near the end of a window, a line's true partner may be out of sight.
            trusted = _WINDOW // 2 if len(old) == _WINDOW else _WINDOW
            found = SequenceMatcher(None, old, new).get_matching_blocks()[:-1]
            blocks = [Match(old_at + a, new_at + b, size) for a, b, size in found if a < trusted]
            yield from blocks
            a, b, size = blocks[-1] if blocks else (old_at, new_at, trusted)
            old_at, new_at = a + size, b + size
