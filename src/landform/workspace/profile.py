"""`Profile`, and the block that fills one."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from landform.diagnostics import ConfigError, ExternalError, warning
from landform.operations.profiling.profiler import Profiler
from landform.operations.profiling.summary import Summary, summarise
from landform.operations.profiling.trace import encode_trace
from landform.operations.profiling.trace_file import check_trace_file, write_trace_file
from landform.operations.session import Session
from landform.render.profile import profile_text


class Profile:
    """Where the time went in the operations of a `Workspace.profile` block."""

    def __init__(self, profiler: Profiler) -> None:
        self._profiler = profiler
        self._final: Summary | None = None

    @property
    def critical_path(self) -> list[tuple[str, str, float]]:
        """The phase, the address and the seconds of each operation on the slowest chain of each phase."""
        return [(path.phase, *each) for path in self._summary().paths for each in path.operations]

    @property
    def seconds_by_type(self) -> dict[str, float]:
        """The time in the calls about each resource type, slowest first."""
        return {each.name: each.seconds for each in self._summary().types}

    def render(self) -> str:
        """What `-profile` prints."""
        return profile_text(self._summary())

    def _summary(self) -> Summary:
        return self._final or summarise(self._profiler, self._profiler.timeline.now())


@contextmanager
def profiling(session: Session, path: Path | None) -> Iterator[Profile]:
    if session.profiler:
        raise ConfigError("Already profiling", "A workspace takes one profile at a time.")
    if path:
        check_trace_file(path)
    context, profiler = session.context, Profiler()
    profile = Profile(profiler)
    session.context, session.profiler = replace(context, timed=profiler.timeline.stage), profiler
    try:
        yield profile
    finally:
        session.context, session.profiler = context, None
        profile._final = profile._summary()
        try:
            if path:
                write_trace_file(path, encode_trace(profiler.timeline.spans))
        except ExternalError as error:
            # Only a warning: the work is done, and its result or its own error matters more.
            context.warn(warning(error.diagnostics[0].summary, error.diagnostics[0].detail))
