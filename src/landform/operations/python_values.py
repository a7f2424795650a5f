"""Variables that a program passes in."""

from __future__ import annotations

from collections.abc import Mapping

from landform.diagnostics import ConfigError
from landform.values.paths import ConversionError
from landform.values.python import from_python
from landform.values.value import Value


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
