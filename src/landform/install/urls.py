"""Splits and joins URLs, with errors that show no secret."""

from __future__ import annotations

from urllib.parse import SplitResult, urljoin, urlsplit

from landform.diagnostics import ConfigError
from landform.masking import redacted


def join_url(base: str, reference: str) -> str:
    split_url(reference)
    return urljoin(base, reference)


def split_url(url: str) -> SplitResult:
    try:
        parts = urlsplit(url)
        _ = parts.port  # checked only when it is read
    except ValueError:
        raise ConfigError("Invalid URL", f'"{redacted(url)}" has an invalid host or port.') from None
    return parts
