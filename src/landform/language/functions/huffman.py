"""Writes the blocks of a DEFLATE stream (RFC 1951) for deflate.py.

A block is stored as it is, or coded with the fixed Huffman codes, or coded with codes made for it. Many sets of codes
are equally short, so ties are broken as Go breaks them, both among codes and among the three forms.
"""

from __future__ import annotations

import struct
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby
from typing import Final

Token = int | tuple[int, int]  # a byte, or the length and distance of a repeat
_Symbol = tuple[int, int, int]  # a symbol, then the value and the width of the bits that follow it
_Lengths = Mapping[int, int]  # of each used symbol's code

_END_OF_BLOCK: Final = 256
_MAX_STORED: Final = 65535
_FIXED_LITERALS: Final = dict(enumerate([8] * 144 + [9] * 112 + [7] * 24 + [8] * 8))
_FIXED_DISTANCES: Final = dict.fromkeys(range(30), 5)
_HEADER_ORDER: Final = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)


def _bucket(number: int, precision: int, first: int = 0) -> _Symbol:
    """Splits a length or a distance into a symbol for its leading bits, and the extra bits that follow the symbol."""
    width = max(0, number.bit_length() - precision)
    return first + (width << precision - 1) + (number >> width), number & (1 << width) - 1, width


def _symbols(token: Token) -> tuple[_Symbol, _Symbol | None]:
    if isinstance(token, int):
        return (token, 0, 0), None
    length, distance = token
    return (285, 0, 0) if length == 258 else _bucket(length - 3, 3, 257), _bucket(distance - 1, 2)


def _code_lengths(counts: Mapping[int, int], limit: int) -> _Lengths:
    """Optimal code lengths within the limit, by package-merge. On a tie, Go takes the package before the leaf."""
    if len(counts) <= 2:
        return dict.fromkeys(counts, 1)
    rarest_first = sorted(counts, key=lambda symbol: (counts[symbol], symbol))
    leaves = [(counts[symbol], True) for symbol in rarest_first]
    levels = [leaves]
    for _ in range(min(limit, len(leaves) - 1) - 1):
        below = levels[-1]
        packages = [(one[0] + other[0], False) for one, other in zip(below[::2], below[1::2], strict=False)]
        levels.append(sorted(leaves + packages))
    lengths: Counter[int] = Counter()
    taken = 2 * len(leaves) - 2
    for level in reversed(levels):
        taken_leaves = sum(is_leaf for _, is_leaf in level[:taken])
        lengths.update(rarest_first[:taken_leaves])
        taken = 2 * (taken - taken_leaves)
    return lengths


def _canonical_codes(lengths: _Lengths) -> dict[int, tuple[int, int]]:
    """Each symbol's code, with its bits reversed for writing, and the code's length."""
    codes = {}
    code = previous = 0
    for length, symbol in sorted((length, symbol) for symbol, length in lengths.items()):
        code <<= length - previous
        codes[symbol] = int(f"{code:0{length}b}"[::-1], 2), length
        code, previous = code + 1, length
    return codes


def _cost(counts: Mapping[int, int], lengths: _Lengths) -> int:
    return sum(count * lengths[symbol] for symbol, count in counts.items())


def _run_length_coded(lengths: Iterable[int]) -> Iterator[_Symbol]:
    for length, run in groupby(lengths):
        left = len(list(run))
        if length:
            yield length, 0, 0
            left -= 1
        while left >= 3:
            symbol, fewest, most, width = (16, 3, 6, 2) if length else (18, 11, 138, 7) if left > 10 else (17, 3, 10, 3)
            repeats = min(left, most)
            yield symbol, repeats - fewest, width
            left -= repeats
        yield from [(length, 0, 0)] * left


def _dynamic_header(literals: _Lengths, distances: _Lengths) -> list[tuple[int, int]]:
    """The header that describes a block's literal and distance codes, as pairs of a value and its width in bits."""
    literal_count, distance_count = max(literals) + 1, max(distances) + 1
    listed = [literals.get(n, 0) for n in range(literal_count)] + [distances.get(n, 0) for n in range(distance_count)]
    runs = list(_run_length_coded(listed))
    lengths = _code_lengths(Counter(symbol for symbol, _, _ in runs), 7)
    used = max(4, 1 + max(map(_HEADER_ORDER.index, lengths)))
    fields = [(literal_count - 257, 5), (distance_count - 1, 5), (used - 4, 4)]
    fields += [(lengths.get(symbol, 0), 3) for symbol in _HEADER_ORDER[:used]]
    codes = _canonical_codes(lengths)
    for symbol, extra, width in runs:
        fields += codes[symbol], (extra, width)
    return fields


class BlockWriter:
    def __init__(self) -> None:
        self.output = bytearray()
        self._pending = 0
        self._pending_width = 0

    def write_stored(self, data: bytes, *, final: bool = False) -> None:
        self._write(final, 3)
        self._write(0, -self._pending_width % 8)
        self.output += struct.pack("<HH", len(data), len(data) ^ 0xFFFF) + data

    def write_block(self, tokens: Sequence[Token], original: bytes | None) -> None:
        """Writes the smallest of the three forms. Without its original bytes, a block cannot be stored."""
        pairs = [*map(_symbols, tokens), _symbols(_END_OF_BLOCK)]
        literal_counts = Counter(literal[0] for literal, _ in pairs)
        distance_counts = Counter(distance[0] for _, distance in pairs if distance) or {0: 1}
        literals, distances = _code_lengths(literal_counts, 15), _code_lengths(distance_counts, 15)
        header = [(0b100, 3), *_dynamic_header(literals, distances)]
        size = sum(width for _, width in header) + _cost(literal_counts, literals) + _cost(distance_counts, distances)
        fixed_size = 3 + _cost(literal_counts, _FIXED_LITERALS) + _cost(distance_counts, _FIXED_DISTANCES)
        if fixed_size <= size:
            header, literals, distances, size = [(0b010, 3)], _FIXED_LITERALS, _FIXED_DISTANCES, fixed_size
        size += sum(length[2] + distance[2] for length, distance in pairs if distance)
        if original is not None and len(original) <= _MAX_STORED and (len(original) + 5) * 8 < size:
            self.write_stored(original)
            return
        for field in header:
            self._write(*field)
        literal_codes, distance_codes = _canonical_codes(literals), _canonical_codes(distances)
        for literal, distance in pairs:
            self._write_symbol(literal, literal_codes)
            if distance:
                self._write_symbol(distance, distance_codes)

    def _write_symbol(self, symbol: _Symbol, codes: Mapping[int, tuple[int, int]]) -> None:
        code, length = codes[symbol[0]]
        self._write(code | symbol[1] << length, length + symbol[2])

    def _write(self, bits: int, width: int) -> None:
        self._pending |= bits << self._pending_width
        self._pending_width += width
        while self._pending_width >= 8:
            self.output.append(self._pending & 0xFF)
            self._pending >>= 8
            self._pending_width -= 8
