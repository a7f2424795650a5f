"""Errors and warnings in the peers' layout, as text and as JSON."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from textwrap import fill
from typing import Final

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from landform.diagnostics import Diagnostic, Range, SourceFile
from landform.masking import starred_urls
from landform.render.paint import Painter, printable

_MAX_SNIPPET_LINES: Final = 12
_MAX_LINE_LENGTH: Final = 400
_MAX_MARGIN: Final = 1000  # characters on each side of the fault, since a generated file may be one line
# One that is written out, up to the line's last quote: after a syntax error, nothing tells where it ends.
_PASSPHRASE: Final = r"""(\bpassphrase["']?[ \t]*[=:][ \t]*["'])(?!\$\{)(.*(?=")|.*)"""


class _Snippet(Struct, frozen=True):
    """Whole lines of source, unless they are very long, and the part of them that is at fault."""

    context: str | None
    code: str
    start_line: int
    highlight_start_offset: int
    highlight_end_offset: int


def _snippet(at: Range) -> _Snippet:
    first, last = at.file.line_around(at.start)[0], at.file.line_around(max(at.start, at.end - 1))[1]
    start, end = max(first, at.start - _MAX_MARGIN), min(last, at.end + _MAX_MARGIN)
    code = _starred(at.file, first, last)[start - first : end - first]
    return _Snippet(_enclosing_block(at), code, at.line, at.start - start, min(at.end - start, len(code)))


@lru_cache(maxsize=16)
def _starred(file: SourceFile, start: int, end: int) -> str:
    """It takes whole lines: a secret that was cut in two would not be recognised."""
    code = starred_urls(file.text[start:end].removesuffix("\r"))
    return re.sub(_PASSPHRASE, lambda match: match[1] + "*" * len(match[2]), code)


class _Edge(Struct, frozen=True):
    """An unindented line that opens a block, closes one, or does both."""

    start: int
    end: int
    header: str | None
    closes: bool


@lru_cache(maxsize=16)
def _block_edges(file: SourceFile) -> list[_Edge]:
    matches = re.finditer(r'(?m)^(?:([\w-]+(?: +"?[\w-]+"?)*) *\{(.*)|\})', file.text)
    return [_Edge(*each.span(), each[1], each[1] is None or each[2].rstrip().endswith("}")) for each in matches]


def _enclosing_block(at: Range) -> str | None:
    """The header of the last unindented block that opens before the range and has not closed."""
    edges, header = _block_edges(at.file), None
    count = bisect_right(edges, at.start, key=lambda edge: edge.start)
    for edge in edges[max(count - 2, 0) : count]:
        if edge.end >= at.start:
            return edge.header or header
        header = None if edge.closes else edge.header
    return header


def _source_lines(at: Range, paint: Painter) -> list[str]:
    if at.file.is_secret:
        position = at.file.position(at.start)
        place = f"{printable(at.filename)} line {position.line}, column {position.column}"
        return [f"  on {place}:", "  (not shown, since the file may hold secrets)"]
    snippet = _snippet(at)
    context = f", in {snippet.context}" if snippet.context else ""
    lines = [f"  on {printable(at.filename)} line {snippet.start_line}{context}:"]
    start, end = snippet.highlight_start_offset, snippet.highlight_end_offset
    for number, line in enumerate(snippet.code.split("\n")[:_MAX_SNIPPET_LINES], snippet.start_line):
        shown, first, last = printable(line.removesuffix("\r")), max(start, 0), max(end, 0)
        if len(shown) > _MAX_LINE_LENGTH:
            cut = max(first - _MAX_LINE_LENGTH // 4, 0)
            shown, first, last = shown[cut : cut + _MAX_LINE_LENGTH] + "...", first - cut, last - cut
        lines.append(f"{number:4}: {shown[:first]}{paint(shown[first:last], 'underline')}{shown[last:]}")
        start, end = start - len(line) - 1, end - len(line) - 1
    return lines


def _wrapped(detail: str, width: int) -> list[str]:
    """An indented line is laid out already."""
    return [
        line if line.startswith((" ", "\t")) else fill(line, width, break_long_words=False, break_on_hyphens=False)
        for line in printable(detail).split("\n")
    ]


def diagnostic_text(diagnostic: Diagnostic, paint: Painter, width: int = 78) -> str:
    label = paint("Error: ", "bold", "red") if diagnostic.is_error else paint("Warning: ", "bold", "yellow")
    lines = [label + paint(printable(diagnostic.summary), "bold"), ""]
    if diagnostic.address:
        lines.append(f"  with {printable(diagnostic.address)}{',' if diagnostic.at else ''}")
    if diagnostic.at:
        lines += _source_lines(diagnostic.at, paint)
    if diagnostic.values:
        lines.append("    ├────────────────")
        lines += [f"    │ {paint(printable(name), 'bold')} {printable(said)}" for name, said in diagnostic.values]
    if diagnostic.at or diagnostic.address:
        lines.append("")
    if diagnostic.detail:
        lines += _wrapped(diagnostic.detail, width - 3 if paint.colour else width - 1)
    text = "\n".join(lines)
    if not paint.colour:
        return f"\n{text}\n"
    top, side, bottom = (paint(rule, "red" if diagnostic.is_error else "yellow") for rule in "╷│╵")
    return "".join([f"{top}\n", *[f"{side} {line}\n" for line in text.split("\n")], f"{bottom}\n"])


def compact_warnings(warnings: Sequence[Diagnostic]) -> str:
    lines = ["", "Warnings:", ""]
    groups = _similar(warnings)
    headings = Counter((group[0].summary, group[0].at) for group in groups)
    for first, *others in groups:
        lines.append(f"- {printable(first.summary)}")
        if first.address and headings[first.summary, first.at] > 1:
            lines.append(f"  with {printable(first.address)}")
        if at := first.at:
            more = f" (and {len(others)} more)" if others else ""
            lines.append(f"  on {printable(at.filename)} line {at.line}{more}")
    return "\n".join([*lines, "", "To see the full warning notes, run landform without -compact-warnings.", ""])


def consolidated(diagnostics: Sequence[Diagnostic]) -> list[Diagnostic]:
    """The first of each group of similar ones, with a count of the rest."""
    return [_first_of(group) for group in _similar(diagnostics)]


def _similar(diagnostics: Sequence[Diagnostic]) -> list[list[Diagnostic]]:
    """Errors are similar if they have the same summary, and warnings only if they differ in nothing but their place.

    A warning names its instance in its address, and a host or the like in its detail. Folding it would hide those.
    """
    groups: dict[object, list[Diagnostic]] = {}
    for number, each in enumerate(diagnostics):
        key = each.summary if each.is_error else (each.summary, each.detail, each.address)
        groups.setdefault(key if each.at else number, []).append(each)
    return list(groups.values())


def _first_of(group: list[Diagnostic]) -> Diagnostic:
    first, others = group[0], len(group) - 1
    if not others:
        return first
    more = f"one more similar {first.severity}" if others == 1 else f"{others} more similar {first.severity}s"
    return replace(first, detail=f"{first.detail}\n\n(and {more} elsewhere)".lstrip())


def diagnostic_json(diagnostic: Diagnostic) -> dict[str, object]:
    document: dict[str, object] = {
        "severity": diagnostic.severity.value,
        "summary": diagnostic.summary,
        "detail": diagnostic.detail,
    }
    if diagnostic.address:
        document["address"] = diagnostic.address
    if at := diagnostic.at:
        start, end = at.file.position(at.start), at.file.position(at.end)
        document["range"] = {"filename": at.filename, "start": to_builtins(start), "end": to_builtins(end)}
        values = [{"traversal": name, "statement": said} for name, said in diagnostic.values]
        if values or not at.file.is_secret:
            snippet = _Snippet(None, "", at.line, 0, 0) if at.file.is_secret else _snippet(at)
            document["snippet"] = {**to_builtins(snippet), "values": values}
    return document
