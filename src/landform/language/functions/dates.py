"""Functions of RFC 3339 timestamps and of durations."""

from __future__ import annotations

import re
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Final

from msgspec import Struct

from landform.language.function import CallError, function
from landform.values.types import NUMBER, STRING
from landform.values.value import NOT_NULL, Value, integer, unknown

if TYPE_CHECKING:
    from landform.language.function_table import Functions

_SECOND: Final = 10**9
_UNITS: Final = {"ns": 1, "us": 10**3, "µs": 10**3, "μs": 10**3, "ms": 10**6, "s": _SECOND}
_UNITS.update(m=60 * _SECOND, h=3600 * _SECOND)
# The calendar repeats every 400 years, which lets `datetime` serve for years outside its own 1 to 9999.
_CYCLE: Final = timedelta(days=146097) // timedelta(seconds=1) * _SECOND
_CYCLE_START: Final = datetime(2000, 1, 1)
_MONTHS: Final = "January February March April May June July August September October November December"
_DAYS: Final = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"

_DATE: Final = r"(\d{4})-(\d\d)-(\d\d)"
_STRICT: Final = _DATE + r"T(\d\d):(\d\d):(\d\d)(?:\.(\d+))?(Z|[+-](?:[01]\d|2[0-3]):[0-5]\d)"
_LENIENT: Final = _DATE + r"T(\d\d?):(\d\d):(\d\d)(?:[.,](\d+))?(Z|[+-](?:[01]\d|2[0-4]):(?:[0-5]\d|60))"
_DURATION_PART: Final = r"(?=\.?\d)(\d*)(?:\.(\d*))?(ns|us|µs|μs|ms|s|m|h)"


class Moment(Struct, frozen=True):
    clock: int  # nanoseconds since the start of year 0, on the local clock
    offset: int  # minutes east of UTC

    @classmethod
    def of(cls, year: str, month: str, day: str, hour: str, minute: str, second: str, part: str, zone: str) -> Moment:
        """Raises `ValueError` for a day or a time that does not exist."""
        cycles, years = divmod(int(year), 400)
        civil = datetime(2000 + years, int(month), int(day), int(hour or 0), int(minute or 0), int(second or 0))
        seconds = (civil - _CYCLE_START) // timedelta(seconds=1)
        offset = 0 if zone in ("", "Z") else int(zone[:3]) * 60 + int(zone[0] + zone[4:])
        return cls(cycles * _CYCLE + seconds * _SECOND + int(part[:9].ljust(9, "0")), offset)

    @property
    def instant(self) -> int:
        return self.clock - self.offset * 60 * _SECOND

    def fields(self) -> dict[str, str]:
        """The text for each of `formatdate`'s verbs."""
        cycles, rest = divmod(self.clock, _CYCLE)
        civil = _CYCLE_START + timedelta(seconds=rest // _SECOND)
        year = cycles * 400 + civil.year - 2000
        month, weekday = _MONTHS.split()[civil.month - 1], _DAYS.split()[civil.weekday()]
        half = "AM" if civil.hour < 12 else "PM"
        zone = "{}{:02}:{:02}".format("-" if self.offset < 0 else "+", *divmod(abs(self.offset), 60))
        fields = {"YYYY": "-" * (year < 0) + f"{abs(year):04}", "YY": f"{year % 100:02}"}
        fields |= {"MMMM": month, "MMM": month[:3], "EEEE": weekday, "EEE": weekday[:3], "AA": half, "aa": half.lower()}
        fields |= {"ZZZZZ": zone, "ZZZZ": zone.replace(":", "")}
        fields |= {"ZZZ": fields["ZZZZ"], "Z": zone} if self.offset else {"ZZZ": "UTC", "Z": "Z"}
        numbers = civil.month, civil.day, civil.hour, civil.hour % 12 or 12, civil.minute, civil.second
        for letter, number in zip("MDhHms", numbers, strict=True):
            fields |= {letter: str(number), letter * 2: f"{number:02}"}
        return fields

    def __str__(self) -> str:
        return "{YYYY}-{MM}-{DD}T{hh}:{mm}:{ss}{Z}".format_map(self.fields())


def _parse_moment(text: str, position: int, syntax: str = _STRICT) -> Moment:
    parts = re.fullmatch(syntax, text, re.ASCII)
    if not parts:
        raise CallError("a timestamp like 2024-12-31T23:59:00Z is required", position, quoting=f'got "{text}"')
    try:
        return Moment.of(*parts.groups(""))
    except ValueError:
        raise CallError("there is no such day or time", position, quoting=f'"{text}"') from None


def _parse_duration(text: str) -> int:
    if not re.fullmatch(rf"[+-]?(?:0|(?:{_DURATION_PART})+)", text, re.ASCII):
        raise CallError("a duration like 1h30m is required, in h, m, s, ms, us or ns", 1, quoting=f'got "{text}"')
    total = 0
    for whole, fraction, unit in re.findall(_DURATION_PART, text, re.ASCII):
        digits = fraction[: 19 if fraction[:19] <= str(2**63) else 18]
        # Twenty digits overflow already. The fraction goes through a float in the peers too.
        total += int(whole.lstrip("0")[:20] or 0) * _UNITS[unit]
        total += int(int(digits or 0) * (_UNITS[unit] / 10 ** len(digits)))
    signed = -total if text[0] == "-" else total
    if not -(2**63) <= signed < 2**63:
        raise CallError("a duration cannot be longer than 292 years", 1)
    return signed


@function(STRING, STRING, returns=STRING)
def formatdate(layout: str, time: str) -> str:
    fields = _parse_moment(time, 1).fields()

    def expand(found: re.Match[str]) -> str:
        token = found[0]
        if token == "'":
            raise CallError("a quoted part of the format is not closed", 0)
        if token[0] == "'":
            return token[1:-1].replace("''", "'") or "'"
        if token not in fields:
            raise CallError("put letters that are no date verb in single quotes", 0, quoting=f'"{token}"')
        return fields[token]

    # A quoted part that runs to the end of the format counts as closed if its last character is a quote.
    return re.sub(r"''|'(?:[^']|'')*+'|'(?s:.*)'\Z|'|([a-zA-Z])\1*", expand, layout)


@function(STRING, STRING, returns=STRING, nullable=True)
def timeadd(time: str, duration: str) -> str:
    moment = _parse_moment(time, 0)
    return str(Moment(moment.clock + _parse_duration(duration), moment.offset))


@function(STRING, STRING, returns=NUMBER)
def timecmp(first: str, second: str) -> Value:
    difference = _parse_moment(first, 0, _LENIENT).instant - _parse_moment(second, 1, _LENIENT).instant
    return integer((difference > 0) - (difference < 0))


@function(returns=STRING, takes_table=True)
def timestamp(table: Functions) -> str | Value:
    return unknown(STRING, NOT_NULL) if table.pure else datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


@function(returns=STRING, takes_table=True, nullable=True)
def plantimestamp(table: Functions) -> str | Value:
    return table.plan_timestamp or unknown(STRING)
