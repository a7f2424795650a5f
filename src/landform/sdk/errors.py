"""The exceptions of the SDK."""

from __future__ import annotations

AttributePath = str | tuple[str | int, ...]


class DefinitionError(TypeError):
    """A class or function describes a schema that cannot exist."""


class Failure(Exception):
    """An error in the author's own words. With `attribute`, the user is shown that argument's line."""

    def __init__(self, summary: str, detail: str = "", *, attribute: AttributePath = ()) -> None:
        super().__init__(f"{summary}: {detail}" if detail else summary)
        self.summary = summary
        self.detail = detail
        self.attribute = attribute


class Stopped(Failure):
    """The user has interrupted the run."""


class TimedOut(Failure):
    """The operation, or one wait within it, has used up its time."""
