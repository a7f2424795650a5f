"""Modules in archives, and web pages that name a module's real source."""

from __future__ import annotations

import hashlib
import netrc
from base64 import b64encode
from html.parser import HTMLParser
from pathlib import Path
from typing import Final
from urllib.parse import parse_qs, unquote

from landform.context import Context
from landform.diagnostics import ConfigError, ExternalError
from landform.install.archives import extract
from landform.install.files import scratch_beside
from landform.install.modules.registry import referral
from landform.install.modules.sources import RemoteSource
from landform.install.network import Network
from landform.install.urls import split_url
from landform.masking import redacted

_KINDS: Final = ("zip", "tar", "tar.gz", "tgz", "tar.bz2", "tbz2", "tar.tbz2", "tar.xz", "txz")
_ALGORITHMS: Final = {32: "md5", 40: "sha1", 64: "sha256", 128: "sha512"}  # by the length of a checksum


def _option(url: str, name: str) -> str:
    return parse_qs(split_url(url).query).get(name, [""])[0]


def _kind(url: str) -> str | None:
    stated = _option(url, "archive")
    if stated and stated not in (*_KINDS, "false"):
        raise ConfigError("Unsupported module source", f'landform cannot unpack "{stated}". Use {", ".join(_KINDS)}.')
    return next(
        (kind for kind in _KINDS if (f".{stated}" if stated else split_url(url).path).endswith(f".{kind}")), None
    )


def is_archive(url: str) -> bool:
    return _kind(url) is not None


def fetch_archive(url: str, target: Path, network: Network, context: Context) -> None:
    parts = split_url(url)
    with scratch_beside(target) as archive:
        if parts.scheme == "file":
            archive.symlink_to(unquote(parts.path))
        else:
            # The rest of the query goes untouched, since it may be signed.
            query = "&".join(pair for pair in parts.query.split("&") if not pair.startswith(("archive=", "checksum=")))
            network.http.download(parts._replace(query=query).geturl(), archive, redacted(url), _login(url, context))
        if checksum := _option(url, "checksum"):
            _verify(archive, checksum, url)
        extract(archive, _kind(url) or "", target, redacted(url))


def _verify(archive: Path, checksum: str, url: str) -> None:
    named, _, expected = checksum.lower().rpartition(":")
    algorithm = _ALGORITHMS.get(len(expected))
    if algorithm is None or named not in ("", algorithm):
        raise ConfigError("Invalid module checksum", "Write checksum=TYPE:HEX, with md5, sha1, sha256 or sha512.")
    with archive.open("rb") as file:
        actual = hashlib.file_digest(file, algorithm).hexdigest()
    if actual != expected:
        raise ExternalError("Module checksum mismatch", f"{redacted(url)} has {algorithm} {actual}, not {expected}.")


def _login(url: str, context: Context) -> dict[str, str]:
    """The header for this host's entry in `.netrc`."""
    path = Path(context.env.get("NETRC") or context.home / ".netrc")
    parts = split_url(url)
    if parts.username or not path.is_file():
        return {}
    try:
        logins = netrc.netrc(path)
    except netrc.NetrcParseError as error:
        raise ConfigError("Invalid .netrc file", f"{path}:{error.lineno} cannot be read.") from None
    entry = logins.hosts.get(parts.netloc) or logins.authenticators(parts.hostname or "")
    return {"Authorization": f"Basic {b64encode(f'{entry[0]}:{entry[2]}'.encode()).decode()}"} if entry else {}


class _MetaTags(HTMLParser):
    location: str | None = None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "meta" and ("name", "terraform-get") in attrs:
            self.location = self.location or dict(attrs).get("content")


def real_source(url: str, network: Network, context: Context) -> RemoteSource:
    reply = network.http.get(f"{url}{'&' if '?' in url else '?'}terraform-get=1", _login(url, context))
    page = _MetaTags()
    page.feed(reply.body.decode(errors="replace"))
    if location := reply.headers.get("X-Terraform-Get") or page.location:
        return referral(reply.url, location)
    raise ExternalError(
        "Failed to download module",
        f'{redacted(url)} names no source. For an archive, add "?archive=zip" or the like; '
        'for a git repository, put "git::" first.',
    )
