"""Native syntax to tokens, made as they are asked for.

A token is its kind, start and end. Punctuation is its own kind. The other kinds are:

    name, number, newline, comment, invalid, end
    string                        a whole quoted string that has no escape and no sequence
    open_quote, close_quote       around any other quoted string; broken_quote if its line ends first
    open_heredoc, close_heredoc   the first with its line end, the second with its indent
    text                          literal text of a template, up to the end of one line
    ${, %{, close_sequence        each with its strip marker, if it has one
"""

from __future__ import annotations

import re
from collections.abc import Generator, Iterator
from itertools import takewhile
from typing import Final

from landform.addresses.parse import is_identifier

Token = tuple[str, int, int]
# Yields tokens, and returns the position after the last.
_Scan = Generator[Token, None, int]

OPENERS: Final = frozenset({"(", "[", "{", "${", "%{", "open_quote", "open_heredoc"})
CLOSERS: Final = frozenset({")", "]", "}", "close_sequence", "close_quote", "broken_quote", "close_heredoc"})
# What the peers count as white space; Python adds four control characters.
SPACES: Final = " \t\n\v\f\r\x85\xa0\u1680\u2028\u2029\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))

_NAME: Final = r"(?:[A-Za-z_]|[^\x00-\x7f])[-\w]*(?:[^\x00-\x7f][-\w]*)*"
_CODE: Final = re.compile(
    rf"""[ \t]*(?:
      (?P<name>{_NAME})
    | (?P<newline>\r?\n)
    | (?P<string>"[^"\\$%\r\n]*")
    | (?P<comment>(?:\#|//)(?:[^\n]*[^\r\n])?|/\*.*?\*/)
    | (?P<open_heredoc><<-?{_NAME}\r?\n)
    | (?P<unclosed_comment>/\*.*)
    | (?P<punctuation>[=!<>]=|=>|&&|\|\||::|\.\.\.|~\}}|[-+*/%=!<>?:,.(){{}}\[\]])
    | (?P<number>\d(?:\.*(?:\d+|[eE][-+]?\d))*)
    | (?P<open_quote>")
    | (?P<end>\Z)
    | (?P<invalid>.)
    )""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_SIGN: Final = r"\$\$\{|%%\{|[$%](?!\{)"
_QUOTED_TEXT: Final = re.compile(rf'(?:[^"\\$%\r\n]+|\\[^\r\n]?|{_SIGN})+')
_LINE_TEXT: Final = re.compile(rf"(?:[^$%\n]+|{_SIGN})+\n?|\n")


def tokens(text: str, position: int = 0) -> Iterator[Token]:
    """The tokens of a file or an expression, and then `end` for ever."""
    return _run(text, position, [_CODE_MODE])


def all_tokens(text: str) -> Iterator[Token]:
    """Like `tokens`, but stops before `end`."""
    return takewhile(lambda token: token[0] != "end", tokens(text))


def template_tokens(text: str) -> Iterator[Token]:
    return _run(text, 0, [_BARE_MODE])


# The stack of modes holds these, and the marker of each open heredoc, which no mode can be taken for.
_CODE_MODE: Final = "{"
_SEQUENCE_MODE: Final = "${"
_QUOTED_MODE: Final = '"'
_BARE_MODE: Final = ""


def _run(text: str, position: int, modes: list[str]) -> Iterator[Token]:
    while position < len(text):
        if modes[-1] in (_CODE_MODE, _SEQUENCE_MODE):
            position = yield from _code(text, position, modes)
        elif text.startswith(("${", "%{"), position):
            end = position + (3 if text.startswith("~", position + 2) else 2)
            yield text[position : position + 2], position, end
            modes.append(_SEQUENCE_MODE)
            position = end
        else:
            token = _quoted(text, position) if modes[-1] == _QUOTED_MODE else _line(text, position, modes[-1])
            if token[0] != "text":
                modes.pop()
            yield token
            position = token[2]
    while True:
        yield "end", len(text), len(text)


def _code(text: str, position: int, modes: list[str]) -> _Scan:
    """Yields the tokens of code, until a template begins or resumes."""
    for match in _CODE.finditer(text, position):
        kind = match.lastgroup or ""
        start, end = match.span(kind)
        if kind == "punctuation":
            kind = text[start:end]
            if kind == "{":
                modes.append(_CODE_MODE)
            elif kind in ("}", "~}") and len(modes) > 1 and modes.pop() == _SEQUENCE_MODE:
                yield "close_sequence", start, end
                return end
        elif kind == "name":
            if not (text.isascii() or is_identifier(text[start:end])):
                kind = "invalid"
        elif kind in ("open_quote", "open_heredoc"):
            modes.append(_QUOTED_MODE if kind == "open_quote" else text[start:end].lstrip("<-").rstrip())
            yield kind, start, end
            return end
        yield kind, start, end
    return len(text)


def _quoted(text: str, position: int) -> Token:
    if match := _QUOTED_TEXT.match(text, position):
        return "text", position, match.end()
    if text[position] == '"':
        return "close_quote", position, position + 1
    return "broken_quote", position, position


def _line(text: str, position: int, marker: str) -> Token:
    match = _LINE_TEXT.match(text, position)
    assert match  # only a sequence can stop it, and the caller has looked for one
    line = match[0]
    is_whole_line = text[position - 1] == "\n" and (line[-1] == "\n" or match.end() == len(text))
    if marker and is_whole_line and line.strip(SPACES) == marker:
        return "close_heredoc", position, position + len(line.rstrip("\r\n"))
    if line[-3:-2] in ("$", "%") and line[-2] in SPACES and line[-1] == "\n":
        # The peers split "%\r\n" before its last character, and a strip marker reaches only as far as one token.
        return "text", position, match.end() - 1
    return "text", position, match.end()
