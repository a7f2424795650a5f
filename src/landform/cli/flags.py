"""Flags as the peers read them: `-name=value`, `-name value`, `--name`, `-switch=false`, and none after an argument."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Final

from msgspec import Struct

from landform import ConfigError
from landform.render import did_you_mean

_TRUTHS: Final = dict.fromkeys(("1", "t", "T", "true", "TRUE", "True"), True) | dict.fromkeys(
    ("0", "f", "F", "false", "FALSE", "False"), False
)


class UsageError(ConfigError):
    """The command line is wrong."""


class Flag(Struct, frozen=True):
    """A switch, unless `value` names what it takes. Without `help` it is accepted but not listed."""

    name: str
    help: str = ""
    value: str | None = None
    default: bool = False  # of a switch
    word: str | None = None  # a third setting of a switch, which counts as on


class Flags:
    """What was given, in order. Where a flag takes one value, the last wins."""

    def __init__(self, declared: Sequence[Flag], words: Sequence[str]) -> None:
        self.declared = {flag.name: flag for flag in declared}
        self.given: list[tuple[str, str]] = []
        self.arguments = self._read(list(words))

    def _read(self, words: list[str]) -> list[str]:
        while words and words[0].startswith("-") and words[0] != "-":
            word = words.pop(0)
            if word == "--":
                break
            name, equals, value = word.removeprefix("-").removeprefix("-").partition("=")
            if (flag := self._flag(name)).value is None:
                value = value if equals else "true"
                if value not in _TRUTHS and value != flag.word:
                    raise _invalid(name, f"true, false or {flag.word}" if flag.word else "true or false")
            elif not equals:
                if not words:
                    raise UsageError("Failed to parse command-line flags", f"The flag -{name} needs a value.")
                value = words.pop(0)
            self.given.append((name, value))
        return words

    def _flag(self, name: str) -> Flag:
        if name not in self.declared:
            hint = did_you_mean(f"-{name}", [f"-{each}" for each in self.declared])
            raise UsageError("Failed to parse command-line flags", f"flag provided but not defined: -{name}.{hint}")
        return self.declared[name]

    def __contains__(self, name: str) -> bool:
        return any(each == name for each, _ in self.given)

    def all(self, name: str) -> list[str]:
        return [value for each, value in self.given if each == name]

    def text(self, name: str) -> str | None:
        values = self.all(name)
        return values[-1] if values else None

    def on(self, name: str) -> bool:
        """A switch that this command does not have is off."""
        if (text := self.text(name)) is not None:
            return _TRUTHS.get(text, True)
        return name in self.declared and self.declared[name].default

    def takes_value(self, name: str) -> bool:
        return name in self.declared and self.declared[name].value is not None

    def is_set(self, name: str) -> bool:
        """Whether it was given and, if it is a switch, is on."""
        return name in self and (self.takes_value(name) or self.on(name))

    def integer(self, name: str, default: int, minimum: int = 0) -> int:
        text = self.text(name)
        if text is None:
            return default
        if not text.removeprefix("-").isdecimal() or len(text) > 18 or int(text) < minimum:
            raise _invalid(name, f"a whole number, {minimum} or more")
        return int(text)

    def integers_by_name(self, name: str) -> dict[str, int]:
        """Of a repeated `NAME=N`. The last for each name wins."""
        pairs = [text.partition("=") for text in self.all(name)]
        if not all(number.isdecimal() and len(number) <= 18 for _, _, number in pairs):
            raise _invalid(name, "a name, an equals sign and a whole number")
        return {key: int(number) for key, _, number in pairs}

    def seconds(self, name: str) -> float:
        """A duration such as `1m30s`; zero if the flag is absent."""
        if (text := self.text(name)) is None:
            return 0.0
        from landform.tools import parse_duration

        try:
            return parse_duration(text)
        except ValueError:
            raise _invalid(name, "a duration such as 30s or 5m") from None


def _invalid(name: str, wanted: str) -> UsageError:
    return UsageError("Failed to parse command-line flags", f"The value of -{name} must be {wanted}.")
