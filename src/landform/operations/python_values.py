"""Variables and backend settings that a program passes in."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from landform.diagnostics import ConfigError
from landform.values.paths import ConversionError
from landform.values.python import from_python
from landform.values.value import Value

if TYPE_CHECKING:
    from landform.operations.backend_init import Override


def values_of(given: Mapping[str, object]) -> dict[str, Value]:
    values = {}
    for name, each in given.items():
        try:
            values[name] = from_python(each)
        except ConversionError as error:
            raise ConfigError("Invalid Python value", f'The value of "{name}" cannot be used: {error}.') from None
        except RecursionError:
            detail = f'The value of "{name}" holds itself, or is nested too deeply.'
            raise ConfigError("Invalid Python value", detail) from None
    return values


def overrides_of(given: Mapping[str, object] | None) -> list[Override]:
    """A string is read as the text of a -backend-config flag would be."""
    given = given or {}
    others = values_of({name: each for name, each in given.items() if not isinstance(each, str)})
    return [(name, others[name]) if name in others else f"{name}={each}" for name, each in given.items()]
