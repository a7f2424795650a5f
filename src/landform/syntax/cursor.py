"""The parser's place in a stream of tokens."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Final

from landform.diagnostics import ConfigError, Range, SourceFile
from landform.limits import MAX_NESTING
from landform.syntax.lexer import Token

# What is passed over: line ends matter in blocks and objects, and nowhere else.
BY_LINE: Final = frozenset({"comment"})
FREE_FORM: Final = frozenset({"comment", "newline"})

_CHARACTER_ADVICE: Final = {
    "'": 'Strings take double quotes ("), not single ones.',
    "`": 'Strings take double quotes ("), or a heredoc such as <<EOT for several lines.',
    "\r": "A carriage return alone does not end a line. Save the file with LF or CRLF line ends.",
    ";": "Arguments are separated by line ends, and items by commas.",
    "&": 'There are no bitwise operators. Did you mean "&&"?',
    "|": 'There are no bitwise operators. Did you mean "||"?',
    "“": 'This is a typographic quote. Use a straight one (").',
    "”": 'This is a typographic quote. Use a straight one (").',
}


class NestingError(ConfigError):
    """Ends the parse: there is no sense in recovering from it."""

    def __init__(self, at: Range) -> None:
        detail = f"Brackets, blocks and templates nest at most {MAX_NESTING} deep. Move a part into a local value."
        super().__init__("Nesting is too deep", detail, at=at)


class Cursor:
    """`kind`, `start` and `end` are those of the next token. `text` begins at `offset` in the file."""

    __slots__ = ("_tokens", "depth", "end", "file", "kind", "offset", "previous_end", "skipped", "start", "text")

    def __init__(
        self, file: SourceFile, text: str, tokens: Iterator[Token], skipped: frozenset[str], offset: int = 0
    ) -> None:
        self.file = file
        self.text = text
        self.offset = offset
        self.skipped = skipped
        self.kind = ""
        self.depth = self.start = self.end = self.previous_end = 0
        self.resume(tokens)

    def resume(self, tokens: Iterator[Token]) -> None:
        self._tokens = tokens
        self.advance()

    def advance(self) -> None:
        self.previous_end = self.end
        for token in self._tokens:
            if token[0] not in self.skipped:
                self.kind, self.start, self.end = token
                return

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]

    @property
    def here(self) -> Range:
        return Range(self.file, self.offset + self.start, self.offset + self.end)

    def since(self, start: int) -> Range:
        """The range from a position in the text to the end of the last token taken."""
        return Range(self.file, self.offset + start, self.offset + self.previous_end)

    def take(self, kind: str) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def take_keyword(self, keyword: str) -> bool:
        return self.kind == "name" and self.word == keyword and self.take("name")

    def expect(self, kind: str, summary: str, detail: str) -> str:
        if self.kind != kind:
            raise self.error(summary, detail)
        word = self.text[self.start : self.end]
        self.advance()
        return word

    def descend(self) -> None:
        self.depth += 1
        if self.depth > MAX_NESTING:
            raise NestingError(self.here)

    def open(self, skipped: frozenset[str] = FREE_FORM) -> frozenset[str]:
        """Takes an opening bracket, and returns what `close` must restore."""
        self.descend()
        outer, self.skipped = self.skipped, skipped
        self.advance()
        return outer

    def close(self, outer: frozenset[str], kind: str, summary: str, detail: str) -> None:
        self.depth -= 1
        self.skipped = outer
        self.expect(kind, summary, detail)

    def error(self, summary: str, detail: str) -> ConfigError:
        """An error at the next token. If the token is itself invalid, the error reports that instead."""
        if self.kind == "unclosed_comment":
            return ConfigError("Unterminated comment", 'This comment has no closing "*/".', at=self.here)
        if self.kind == "invalid":
            character = next((c for c in self.word if not f"_{c}".isidentifier() and c != "-"), self.word[0])
            advice = f"The character U+{ord(character):04X} has no meaning outside a string or a comment."
            return ConfigError("Invalid character", _CHARACTER_ADVICE.get(character, advice), at=self.here)
        return ConfigError(summary, detail, at=self.here)
