"""Errors in a Python configuration. They have no range, since the traceback says where they are."""

from __future__ import annotations

import re
from collections.abc import Iterable
from typing import Final

NAME: Final = r"[^\W\d][\w-]*"


def mistake(summary: str, detail: str) -> Exception:
    from landform.diagnostics import ConfigError

    return ConfigError(summary, detail)


def suggestion(name: str, choices: Iterable[str]) -> str:
    from landform.diagnostics import did_you_mean

    return did_you_mean(name, choices)


def check_name(name: object, what: str) -> str:
    if isinstance(name, str) and re.fullmatch(NAME, name):
        return str.__str__(name)
    detail = "A name is plain text: a letter or an underscore, and then letters, digits, underscores and dashes."
    if isinstance(name, str) and str.isprintable(name):
        raise mistake(f"Invalid {what} name", f"{detail} {name!r} is not one.")
    raise mistake(f"Invalid {what} name", f"{detail} It cannot hold a reference: for that, pass for_each= or count=.")
