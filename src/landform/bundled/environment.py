"""What the cloud providers take from the machine: optional libraries, and files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from landform import sdk
from landform.diagnostics import extra_advice


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Goes around the import of a library that landform does not install by itself."""
    try:
        yield
    except ModuleNotFoundError as error:
        library = (error.name or extra).partition(".")[0]
        detail = f"This provider needs {library}. {extra_advice(extra)}"
        raise sdk.Failure("Missing Python package", detail) from error


def path_in(context: sdk.Context, text: str) -> Path:
    if text.startswith("~/"):
        return Path(context.env.get("HOME") or Path.home()) / text[2:]
    return context.directory / text
