"""Hides the secrets in URLs, for messages."""

from __future__ import annotations

import re
from urllib.parse import SplitResult, urljoin, urlsplit

from landform.diagnostics import ConfigError


def redacted(url: str) -> str:
    """The URL or module source without its login, and without the query values that could be keys."""
    address, mark, query = url.partition("?")
    address = re.sub(r"(?<=://)(?!git@)[^/]*@", "", address)
    return address + mark + re.sub(r"(^|&)(?!(?:ref|depth|archive)=)([^&=]*=)?[^&]+", r"\1\2...", query)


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
