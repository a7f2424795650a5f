"""Finds a key provider by its type. Each one's libraries are imported only when it is used."""

from __future__ import annotations

from importlib import import_module
from typing import Any, Final

from landform.diagnostics import ConfigError, extra_advice
from landform.encryption.providers.base import KeyProvider

# The class in the module of that name, and the extra that it needs.
_TYPES: Final = {
    "aws_kms": ("AwsKms", "aws"),
    "azure_vault": ("AzureVault", "azure"),
    "external": ("External", None),
    "gcp_kms": ("GcpKms", "gcp"),
    "openbao": ("OpenBao", None),
    "pbkdf2": ("Pbkdf2", None),
}


def key_provider_class(kind: str) -> type[KeyProvider[Any]]:
    if kind not in _TYPES:
        raise ConfigError("Unknown key_provider type", f'There is no "{kind}". The types are {", ".join(_TYPES)}.')
    name, extra = _TYPES[kind]
    try:
        found: type[KeyProvider[Any]] = getattr(import_module(f"{__package__}.{kind}"), name)
    except ImportError as error:
        if extra is None:
            raise
        detail = f"The {kind} key provider needs {error.name}. {extra_advice(extra)}"
        raise ConfigError("Missing optional dependency", detail) from error
    return found
