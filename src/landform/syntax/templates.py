"""The grammar of templates: quoted strings, heredocs and template files.

A template is first read as a flat row of pieces, since strip markers and a heredoc's indent act across directives.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec import Struct

from landform.addresses.escapes import EscapeError, unescape
from landform.diagnostics import ConfigError, Range, did_you_mean
from landform.syntax.cursor import FREE_FORM, Cursor
from landform.syntax.lexer import SPACES
from landform.syntax.tree import Conditional, Expr, For, Interpolation, Literal, Template, TemplateLoop
from landform.values.value import string


class _Text(Struct):
    range: Range
    text: str


class _Opening(Struct):
    """`%{ if subject }`, or `%{ for names in subject }`."""

    range: Range
    subject: Expr
    names: tuple[str | None, str] | None = None


class _Closing(Struct):
    range: Range
    keyword: str  # else, endif or endfor


_Piece = _Text | _Opening | _Closing | Expr


def loop_names(cursor: Cursor, summary: str) -> tuple[str | None, str]:
    """Reads `key, value in`, or `value in`."""
    key, value = None, cursor.expect("name", summary, 'A variable name should follow "for".')
    if cursor.take(","):
        key, value = value, cursor.expect("name", summary, "A second variable name should follow the comma.")
    if not cursor.take_keyword("in"):
        raise cursor.error(summary, 'The word "in" should follow the variable names.')
    return key, value


def quoted_text(cursor: Cursor) -> str:
    """The next token, which is text between quotes, with its escapes decoded."""
    try:
        return unescape(cursor.word)
    except EscapeError as error:
        start = cursor.here.start
        at = Range(cursor.file, start + error.start, start + error.end)
        raise ConfigError("Invalid escape sequence", str(error), at=at) from None


class TemplateParser:
    __slots__ = ("_cursor", "_expression")

    def __init__(self, cursor: Cursor, expression: Callable[[Cursor], Expr]) -> None:
        self._cursor = cursor
        self._expression = expression

    def bare(self) -> Expr:
        """Reads the rest of the text as a template with no delimiters."""
        pieces = self._pieces(quoted=False)
        return self._whole(pieces, self._cursor.since(0))

    def delimited(self) -> Expr:
        """Reads a quoted string or a heredoc."""
        cursor = self._cursor
        start, opener, marker = cursor.start, cursor.here, cursor.word.strip()
        cursor.descend()
        cursor.advance()
        pieces = self._pieces(quoted=marker == '"')
        if cursor.kind == "broken_quote":
            detail = "The line ends inside this string. Close it, or write \\n or a heredoc for several lines."
            raise cursor.error("Invalid multi-line string", detail)
        if cursor.kind == "end":
            detail = f"The {marker} on line {opener.line} is never closed."
            raise cursor.error("Unterminated template string", detail)
        cursor.advance()
        if marker.startswith("<<-"):
            _remove_indent(pieces)
        template = self._whole(pieces, cursor.since(start))
        cursor.depth -= 1
        return template

    def _pieces(self, *, quoted: bool) -> list[_Piece]:
        cursor = self._cursor
        pieces: list[_Piece] = []
        strip_next = False
        while cursor.kind in ("text", "${", "%{"):
            if cursor.kind == "text":
                text = quoted_text(cursor) if quoted else cursor.word.replace("$${", "${").replace("%%{", "%{")
                pieces.append(_Text(cursor.here, text.lstrip(SPACES) if strip_next else text))
                strip_next = False
                cursor.advance()
                continue
            if cursor.word.endswith("~") and pieces and isinstance(previous := pieces[-1], _Text):
                previous.text = previous.text.rstrip(SPACES)
            pieces.append(self._sequence())
            strip_next = cursor.text[cursor.previous_end - 2] == "~"
        return pieces

    def _sequence(self) -> _Piece:
        cursor = self._cursor
        opener, is_directive = cursor.here, cursor.kind == "%{"
        outer = cursor.open(FREE_FORM)
        piece = self._directive(opener) if is_directive else self._expression(cursor)
        if cursor.kind in ("end", "string", "open_quote"):
            raise ConfigError("Unclosed template interpolation sequence", 'This has no closing "}".', at=opener)
        if is_directive:
            cursor.close(outer, "close_sequence", "Extra characters in template directive", 'A "}" should be here.')
        else:
            detail = 'A "}" should be here. If this is meant for another language, write "$${" to keep "${" as text.'
            cursor.close(outer, "close_sequence", "Extra characters after interpolation expression", detail)
        return piece

    def _directive(self, at: Range) -> _Piece:
        cursor = self._cursor
        advice = 'A directive is one of if, else, endif, for and endfor. Write "%%{" to keep "%{" as text.'
        word_range = cursor.here
        keyword = cursor.expect("name", "Invalid template directive", advice)
        if keyword == "if":
            return _Opening(at, self._expression(cursor))
        if keyword == "for":
            names = loop_names(cursor, "Invalid 'for' directive")
            return _Opening(at, self._expression(cursor), names)
        if keyword in ("else", "endif", "endfor"):
            return _Closing(at, keyword)
        advice += did_you_mean(keyword, ("if", "else", "endif", "for", "endfor"))
        raise ConfigError("Invalid template control keyword", advice, at=word_range)

    def _whole(self, pieces: list[_Piece], at: Range) -> Expr:
        if len(pieces) == 1 and isinstance(pieces[0], Expr):
            return Interpolation(at, pieces[0])
        parts, closing = self._parts(_join_text(pieces))
        if closing:
            raise _unexpected(closing, "It closes nothing.")
        texts = [piece.text for piece in pieces if isinstance(piece, _Text)]
        return Literal(at, string("".join(texts))) if len(texts) == len(pieces) else Template(at, parts)

    def _parts(self, pieces: Iterator[_Piece]) -> tuple[tuple[Expr, ...], _Closing | None]:
        """Reads up to a closing directive, or the end."""
        parts: list[Expr] = []
        for piece in pieces:
            if isinstance(piece, _Closing):
                return tuple(parts), piece
            if isinstance(piece, _Text):
                parts.append(Literal(piece.range, string(piece.text)))
            else:
                parts.append(self._section(piece, pieces) if isinstance(piece, _Opening) else piece)
        return tuple(parts), None

    def _section(self, opening: _Opening, pieces: Iterator[_Piece]) -> Expr:
        # Two levels, as the tree has: the directive, and the template inside it.
        self._cursor.descend()
        self._cursor.descend()
        body, closing = self._parts(pieces)
        otherwise: tuple[Expr, ...] = ()
        if closing and closing.keyword == "else" and not opening.names:
            otherwise, closing = self._parts(pieces)
        self._cursor.depth -= 2
        expected = "endfor" if opening.names else "endif"
        if closing is None or closing.keyword != expected:
            advice = f"The directive on line {opening.range.line} needs its {expected}."
            end = self._cursor.since(self._cursor.previous_end)
            raise _unexpected(closing, advice) if closing else ConfigError("Unexpected end of template", advice, at=end)
        at = opening.range.through(closing.range)
        if opening.names:
            return TemplateLoop(at, For(at, *opening.names, opening.subject, None, Template(at, body)))
        return Conditional(at, opening.subject, Template(at, body), Template(at, otherwise))


def _unexpected(closing: _Closing, detail: str) -> ConfigError:
    return ConfigError(f"Unexpected {closing.keyword} directive", detail, at=closing.range)


def _join_text(pieces: list[_Piece]) -> Iterator[_Piece]:
    for _, group in groupby(pieces, type):
        run = list(group)
        texts = [piece.text for piece in run if isinstance(piece, _Text)]
        yield from [_Text(run[0].range.through(run[-1].range), "".join(texts))] if texts else run


def _remove_indent(pieces: list[_Piece]) -> None:
    """Takes the indent that all lines share off each. Blank lines neither count nor change."""
    lines = []
    starts_line = True
    for piece in pieces:
        if not isinstance(piece, _Text):
            if starts_line:
                return
            continue
        ends_line = piece.text.endswith("\n")
        if starts_line and (piece.text.strip(SPACES) or not ends_line):
            lines.append(piece)
        starts_line = ends_line
    indent = min((len(line.text) - len(line.text.lstrip(SPACES)) for line in lines), default=0)
    for line in lines:
        line.text = line.text[indent:]
