"""References to OCI images: `[registry/]repository[:tag][@digest]`."""

from __future__ import annotations

import re

from msgspec import Struct

_DOCKER_HUB = "registry-1.docker.io"
_REFERENCE = r"(?P<repository>[a-z0-9][a-z0-9._/-]*)(?::(?P<tag>\w[\w.-]*))?(?:@(?P<digest>[a-z0-9]+:[0-9a-f]+))?"


class Image(Struct, frozen=True):
    registry: str
    repository: str
    version: str  # a tag or a digest


def parse_image(reference: str) -> Image:
    """Fills in Docker's defaults. Raises `ValueError` for a malformed reference."""
    first, slash, rest = reference.partition("/")
    is_registry = slash and ("." in first or ":" in first or first == "localhost")
    registry, name = (first, rest) if is_registry else (_DOCKER_HUB, reference)
    if not (found := re.fullmatch(_REFERENCE, name, re.ASCII)):
        raise ValueError("an image is [registry/]repository[:tag][@digest], with the repository in lower case")
    repository = found["repository"]
    if registry in ("docker.io", "index.docker.io", _DOCKER_HUB):
        registry, repository = _DOCKER_HUB, repository if "/" in repository else f"library/{repository}"
    return Image(registry, repository, found["digest"] or found["tag"] or "latest")
