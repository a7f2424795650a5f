"""Opens a backend by its type. Each one's libraries are imported only when it is used."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec import Struct

from landform.context import Context
from landform.diagnostics import ConfigError, extra_advice
from landform.storage.backends.base import Arguments, Backend
from landform.storage.backends.local import LocalBackend
from landform.storage.codec import CLEAR, StateCodec


class BackendSettings(Struct, frozen=True):
    type: str = "local"
    arguments: Arguments = {}

    def __repr__(self) -> str:
        return f"BackendSettings({self.type!r})"  # the arguments may hold secrets


def open_backend(context: Context, settings: BackendSettings, workspace: str, codec: StateCodec = CLEAR) -> Backend:
    """`codec` encodes the empty state that some backends store before they lock."""
    match settings.type:
        case "s3":
            with needing_extra("aws", settings):
                from landform.storage.backends.s3 import S3Backend
            return S3Backend(context, settings.arguments, workspace)
        case "pg":
            with needing_extra("pg", settings):
                from landform.storage.backends.pg import PgBackend
            return PgBackend(context, settings.arguments, workspace, codec)
        case "gcs":
            with needing_extra("gcp", settings):
                from landform.storage.backends.gcs import GcsBackend
            return GcsBackend(context, settings.arguments, workspace, codec)
        case "azurerm":
            with needing_extra("azure", settings):
                from landform.storage.backends.azurerm import AzureBackend
            return AzureBackend(context, settings.arguments, workspace, codec)
        case "kubernetes":
            with needing_extra("kubernetes", settings):
                from landform.storage.backends.kubernetes.backend import KubernetesBackend

                return KubernetesBackend(context, settings.arguments, workspace)
        case "consul":
            from landform.storage.backends.consul.backend import ConsulBackend

            return ConsulBackend(context, settings.arguments, workspace)
        case "http":
            from landform.storage.backends.http import HttpBackend

            return HttpBackend(context, settings.arguments, workspace)
        case "local":
            return LocalBackend(context, settings.arguments, workspace, codec)
    raise ConfigError("Unsupported backend type", f'landform does not support the "{settings.type}" backend.')


@contextmanager
def needing_extra(extra: str, settings: BackendSettings) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        detail = f"The {settings.type} backend needs {error.name}. {extra_advice(extra)}"
        raise ConfigError("Missing optional dependency", detail) from error
