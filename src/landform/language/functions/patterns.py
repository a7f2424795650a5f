"""Functions of regular expressions, in RE2's syntax."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final

from landform.language.function import CallError, function
from landform.values.types import DYNAMIC, STRING, Type, list_type, object_type, tuple_type
from landform.values.value import Value, list_of, null, object_of, string, tuple_of

_Groups = tuple[bytes | None, ...]  # the whole match, then each group

_ESCAPE: Final = r"(?s)\\Q.*?(?:\\E|\Z)|(\\[pP]\{\^?)([\w -]+)\}|\\."
# Go takes Unicode's long names for its categories, in any case. RE2 knows only the short ones.
_CATEGORIES: Final = (
    "L:letter Lu:uppercaseletter Ll:lowercaseletter Lt:titlecaseletter Lm:modifierletter Lo:otherletter M:mark "
    "Mn:nonspacingmark Mc:spacingmark Me:enclosingmark N:number Nd:decimalnumber Nd:digit Nl:letternumber "
    "No:othernumber P:punctuation P:punct Pc:connectorpunctuation Pd:dashpunctuation Ps:openpunctuation "
    "Pe:closepunctuation Pi:initialpunctuation Pf:finalpunctuation Po:otherpunctuation S:symbol Sm:mathsymbol "
    "Sc:currencysymbol Sk:modifiersymbol So:othersymbol Z:separator Zs:spaceseparator Zl:lineseparator "
    "Zp:paragraphseparator C:other Cc:control Cc:cntrl Cf:format Co:privateuse"
)


def _with_short_class_name(escape: re.Match[str]) -> str:
    if not escape[1]:
        return escape[0]
    category = re.search(rf"(\w+):{re.sub('[_ -]', '', escape[2].lower())}\b", _CATEGORIES)
    return f"{escape[1]}{category[1] if category else escape[2].capitalize()}}}"


class _Pattern:
    """A compiled expression that matches UTF-8 bytes. Given `str`, RE2 would encode the whole text for each match."""

    def __init__(self, source: str, position: int) -> None:
        import re2

        options = re2.Options()
        options.log_errors = False
        options.max_mem = 128 << 20
        try:
            self._compiled: Any = re2.compile(re.sub(_ESCAPE, _with_short_class_name, source).encode(), options)
        except re2.error as error:
            reason = error.args[0].decode(errors="replace")
            raise CallError("the regular expression is invalid", position, quoting=reason) from None
        self.names = _group_names(source, position)

    def matches(self, text: bytes) -> Iterator[tuple[int, int, _Groups]]:
        """The matches in the text. As in Go, an empty match that directly follows another match is left out."""
        position, previous_end = 0, -1
        while position <= len(text) and (found := self._compiled.search(text, position)):
            start, end = found.span()
            inside_character = start < len(text) and text[start] & 0xC0 == 0x80
            if not inside_character and end != previous_end:
                yield start, end, (text[start:end], *found.groups())
                previous_end = end
            position = end + (start == end)

    def result_type(self) -> Type:
        if not self.names:
            return STRING
        if all(self.names):
            return object_type(dict.fromkeys(self.names, STRING))
        if any(self.names):
            raise CallError("either all the groups must have names, or none", 0)
        return tuple_type((STRING,) * len(self.names))

    def result(self, groups: _Groups) -> Value:
        whole, *parts = [null(STRING) if group is None else string(group.decode()) for group in groups]
        if not parts:
            return whole
        return object_of(dict(zip(self.names, parts, strict=True))) if self.names[0] else tuple_of(parts)

    def group(self, groups: _Groups, name: str) -> bytes:
        """The text for `$name` in a replacement, which is empty if there is no such group."""
        if re.fullmatch(r"0|[1-9][0-9]{0,8}", name):
            return (groups[int(name)] or b"") if int(name) < len(groups) else b""
        named = (group for own, group in zip(self.names, groups[1:], strict=True) if own == name and group is not None)
        return next(named, b"")


def _group_names(source: str, position: int) -> list[str]:
    """The name of each group of a valid expression, or "". RE2's own list leaves out a name that is used again."""
    names = []
    tokens = r"(?s)\\Q.*?(?:\\E|\Z)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|\(\?P?<([^>]*)>|\((?!\?)"
    for token in re.finditer(tokens, source):
        if token[0] == r"\C" or not (token[1] or "").isascii():
            raise CallError(r"the regular expression uses \C, or a group name that is not ASCII", position)
        if token[0][0] == "(":
            names.append(token[1] or "")
    return names


_compile = lru_cache(maxsize=256)(_Pattern)


def _match_type(pattern: Value, _text: Value) -> Type:
    return _compile(pattern.raw, 0).result_type() if pattern.is_known else DYNAMIC


@function(STRING, STRING, returns=_match_type)
def regex(source: str, text: str) -> Value:
    pattern = _compile(source, 0)
    for _, _, groups in pattern.matches(text.encode()):
        return pattern.result(groups)
    raise CallError("the pattern matches no part of the string")


@function(STRING, STRING, returns=lambda pattern, text: list_type(_match_type(pattern, text)))
def regexall(source: str, text: str) -> Value:
    pattern = _compile(source, 0)
    return list_of(pattern.result_type(), [pattern.result(groups) for _, _, groups in pattern.matches(text.encode())])


def _replace_matches(text: bytes, pattern: _Pattern, replacement: str) -> str:
    # Literal text at the even places; at the odd ones what follows a "$".
    template = re.split(r"\$(\$|\w+|\{\w+\})", replacement)
    result = bytearray()
    copied = 0
    for start, end, groups in pattern.matches(text):
        result += text[copied:start]
        for place, part in enumerate(template):
            result += pattern.group(groups, part.strip("{}")) if place % 2 and part != "$" else part.encode()
        copied = end
    return (result + text[copied:]).decode()


@function(STRING, STRING, STRING, returns=STRING)
def replace(text: str, old: str, new: str) -> str:
    if len(old) > 1 and old[0] == old[-1] == "/":
        return _replace_matches(text.encode(), _compile(old[1:-1], 1), new)
    return text.replace(old, new)
