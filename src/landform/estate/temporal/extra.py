"""Names the extra that a run on Temporal needs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from landform.diagnostics import ConfigError, extra_advice


@contextmanager
def needing_temporal() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        detail = f"Temporal needs {error.name}. {extra_advice('temporal')}"
        raise ConfigError("Missing optional dependency", detail) from error
