"""JSON text to expression nodes. A JSON library would drop the positions, and the repeated keys that blocks rely on."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Final

from landform.diagnostics import ConfigError, Range, SourceFile
from landform.syntax.cursor import FREE_FORM, Cursor
from landform.syntax.expressions import KEYWORDS, number_literal
from landform.syntax.lexer import Token
from landform.syntax.tree import Expr, JsonString, Literal, ObjectExpr, TupleExpr

_TOKEN: Final = re.compile(
    r"""[ \t\r\n]*(?:
      (?P<string>"[^"\\\x00-\x1f]*(?:\\.[^"\\\x00-\x1f]*)*"?)
    | (?P<number>[-+.\d][-+.\deE]*)
    | (?P<name>\w+)
    | (?P<end>\Z)
    | (?P<other>.)
    )""",
    re.VERBOSE | re.ASCII,
)
_NUMBER: Final = re.compile(r"-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][-+]?\d+)?")


def parse_json(file: SourceFile) -> Expr:
    cursor = Cursor(file, file.text, _tokens(file.text), FREE_FORM)
    value = _value(cursor)
    if cursor.kind != "end":
        raise cursor.error("Extraneous data after value", "A JSON file holds one value, and this follows it.")
    return value


def _tokens(text: str) -> Iterator[Token]:
    for match in _TOKEN.finditer(text):
        kind = match.lastgroup or ""
        yield match[kind] if kind == "other" else kind, *match.span(kind)


def _value(cursor: Cursor) -> Expr:
    if cursor.kind == "{":
        return _object(cursor)
    if cursor.kind == "[":
        return _array(cursor)
    scalar = _scalar(cursor)
    cursor.advance()
    return scalar


def _scalar(cursor: Cursor) -> Expr:
    word, at = cursor.word, cursor.here
    if cursor.kind == "string":
        return JsonString(at, _string(cursor))
    if cursor.kind == "number":
        if not _NUMBER.fullmatch(word):
            raise cursor.error("Invalid JSON number", "This is not a number as JSON writes them.")
        return number_literal(word, at)
    if word in KEYWORDS:
        return Literal(at, KEYWORDS[word])
    if cursor.kind == "name":
        raise cursor.error("Invalid JSON keyword", "JSON knows true, false and null. Any other word needs quotes.")
    summary = "Missing value" if cursor.kind == "end" else "Invalid start of value"
    raise cursor.error(summary, "A JSON value should begin here.")


def _string(cursor: Cursor) -> str:
    word = cursor.word
    if "\\" not in word and len(word) > 1 and word[-1] == '"':
        return word[1:-1]
    import json

    try:
        # Half of a surrogate pair is no character; the peers replace it.
        return re.sub("[\ud800-\udfff]", "\ufffd", json.loads(word))
    except ValueError:
        detail = "This string is not closed on its line, or holds a control character or an unknown escape."
        raise cursor.error("Invalid JSON string", detail) from None


def _object(cursor: Cursor) -> Expr:
    start = cursor.start
    outer = cursor.open()
    items = []
    more = cursor.kind != "}"
    while more:
        if cursor.kind != "string":
            raise cursor.error("Invalid object property name", "A name in double quotes should be here.")
        key = _value(cursor)
        cursor.expect(":", "Missing property value colon", 'A ":" should follow the name.')
        items.append((key, _value(cursor)))
        more = _comma(cursor, "}", "object")
    _refuse_end(cursor, start, "object")
    cursor.close(outer, "}", "Missing attribute separator comma", 'A "," or a "}" should follow a property.')
    return ObjectExpr(cursor.since(start), tuple(items), unique_keys=True)


def _array(cursor: Cursor) -> Expr:
    start = cursor.start
    outer = cursor.open()
    items = []
    more = cursor.kind != "]"
    while more:
        items.append(_value(cursor))
        more = _comma(cursor, "]", "array")
    _refuse_end(cursor, start, "array")
    cursor.close(outer, "]", "Missing attribute separator comma", 'A "," or a "]" should follow an item.')
    return TupleExpr(cursor.since(start), tuple(items))


def _comma(cursor: Cursor, closer: str, container: str) -> bool:
    start = cursor.start
    found = cursor.take(",")
    if found and cursor.kind == closer:
        detail = "JSON allows no comma after the last item."
        raise ConfigError(f"Trailing comma in {container}", detail, at=cursor.since(start))
    return found


def _refuse_end(cursor: Cursor, start: int, container: str) -> None:
    if cursor.kind == "end":
        at = Range(cursor.file, start, start + 1)
        raise ConfigError(f"Unclosed {container}", f"The file ends inside this JSON {container}.", at=at)
