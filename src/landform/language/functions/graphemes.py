"""Splits text into grapheme clusters, the characters that `length`, `substr`, `strrev` and `format` count."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import cache

# The rules of UAX #29 as of Unicode 15.0, the peers' version. `\X` follows later ones, which join Indic conjuncts.
_CLUSTER = r"""
    \r\n | [\p{GCB=CR}\p{GCB=LF}\p{GCB=Control}]
  | \p{GCB=Prepend}*
    (?: \p{GCB=L}* (?: \p{GCB=V}+ | \p{GCB=LV}\p{GCB=V}* | \p{GCB=LVT} ) \p{GCB=T}* | \p{GCB=L}+ | \p{GCB=T}+
      | \p{GCB=RI}\p{GCB=RI}
      | \p{Extended_Pictographic} (?: \p{GCB=Extend}* \p{GCB=ZWJ} \p{Extended_Pictographic} )*
      | [^\p{GCB=CR}\p{GCB=LF}\p{GCB=Control}] )
    [\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*
"""


@cache
def _splitter() -> Callable[[str], list[str]]:
    import regex

    return regex.compile(_CLUSTER, regex.VERBOSE).findall


def graphemes(text: str) -> Sequence[str]:
    return text if text.isascii() and "\r\n" not in text else _splitter()(text)
