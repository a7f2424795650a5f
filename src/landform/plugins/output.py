"""What a plugin prints: its log, which `TF_LOG` asks for, and its last lines, which explain a crash."""

from __future__ import annotations

import logging
import re
from collections import deque
from collections.abc import Mapping
from typing import Final

import msgspec

_LEVELS: Final = {"TRACE": 5, "DEBUG": 10, "INFO": 20, "WARN": 30, "ERROR": 40}
_LEVEL_TAG: Final = rb"[\d/:.TZ+\- ]*\[(TRACE|DEBUG|INFO|WARN|ERROR)\]"
_KEPT_LINES: Final = 40
_KEPT_WIDTH: Final = 500


def wanted_level(env: Mapping[str, str]) -> int | None:
    """The lowest level to log. As in the peers, a word that names no level means all of them."""
    word = (env.get("TF_LOG_PROVIDER") or env.get("TF_LOG") or "off").upper()
    return None if word == "OFF" else _LEVELS.get(word, _LEVELS["TRACE"])


def quiet_settings(provider_type: str) -> dict[str, str]:
    """Left alone, a plugin formats a trace of every call, which more than doubles the cost of one."""
    return {"TF_LOG_SDK": "off", f"TF_LOG_PROVIDER_{provider_type.upper().replace('-', '_')}": "off"}


class Output:
    """Takes a plugin's output in pieces, from one thread."""

    def __init__(self, provider_type: str, level: int | None) -> None:
        self._logger = logging.getLogger(f"landform.provider.{provider_type}")
        self._level = level
        self._partial: dict[object, bytes] = {}
        self._last_lines: deque[bytes] = deque(maxlen=_KEPT_LINES)
        self._is_panicking = False
        self._is_in_record = False

    def feed(self, stream: object, data: bytes) -> None:
        *lines, self._partial[stream] = (self._partial.get(stream, b"") + data).split(b"\n")
        for line in lines:
            self._take(line)

    def last_words(self) -> str:
        """The last lines of output, without the log, which holds whole requests and so perhaps secrets."""
        for line in self._partial.values():
            self._take(line)
        self._partial.clear()
        return b"\n".join(self._last_lines).decode(errors="replace").strip()

    def _take(self, line: bytes) -> None:
        if line.startswith(b'{"@'):
            self._is_in_record = False
            if self._level is not None:
                self._log(*_structured(line))
        elif tag := re.match(_LEVEL_TAG, line):
            self._is_in_record = True  # A plain record may run on over several lines.
            self._log(_LEVELS[tag[1].decode()], line[tag.end() :].strip().decode(errors="replace"))
        elif line:
            self._keep(line)
            self._log(logging.DEBUG, line.decode(errors="replace"))

    def _keep(self, line: bytes) -> None:
        if not self._is_panicking and line.startswith((b"panic: ", b"fatal error: ")):
            self._is_panicking = True
            self._last_lines.clear()
        # A Go panic gives its cause first, and then the stack of every goroutine.
        wanted = len(self._last_lines) < _KEPT_LINES if self._is_panicking else not self._is_in_record
        if wanted:
            self._last_lines.append(line[:_KEPT_WIDTH])

    def _log(self, level: int, message: str) -> None:
        if self._level is not None and level >= self._level:
            self._logger.log(level, "%s", message)


def _structured(line: bytes) -> tuple[int, str]:
    try:
        record = msgspec.json.decode(line, type=dict[str, object])
    except msgspec.DecodeError:
        return logging.DEBUG, line.decode(errors="replace")
    fields = [f"{name}={value}" for name, value in record.items() if not name.startswith("@")]
    level = _LEVELS.get(str(record.get("@level")).upper(), logging.DEBUG)
    return level, " ".join([str(record.get("@message", "")), *fields])
