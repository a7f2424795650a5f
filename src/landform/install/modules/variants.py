"""Lets one data directory hold several sources of one module call.

A call whose source depends on variables may name another module for each workspace on the folder. The first is
installed under the call's name, as in the peers. Each other one goes beside it as `NAME@DIGEST`, with its own children.
"""

from __future__ import annotations

from hashlib import sha256

from msgspec.structs import replace

from landform.addresses import ModulePath
from landform.config.loader import Locator, ModuleRequest
from landform.context import Context
from landform.install.modules.locator import requested_source, what_changed
from landform.install.modules.manifest import read_manifest


def with_variants(context: Context, locate: Locator, *, may_add: bool = False) -> Locator:
    """Without `may_add`, only variants that are already installed are used."""
    installed_as: dict[ModulePath, ModulePath] = {}

    def choose(request: ModuleRequest) -> ModulePath:
        parent, name = installed_as.get(request.path[:-1], request.path[:-1]), request.path[-1]
        if not request.is_computed:
            return (*parent, name)
        records = read_manifest(context)
        digest = sha256(f"{request.source} {request.version}".encode()).hexdigest()[:12]
        variant, first = (*parent, f"{name}@{digest}"), records.get(".".join((*parent, name)))
        is_taken = first and what_changed(first, requested_source(request), request.version)
        return variant if ".".join(variant) in records or (may_add and is_taken) else (*parent, name)

    def locate_variant(request: ModuleRequest) -> str:
        path = installed_as[request.path] = choose(request)
        return locate(replace(request, path=path))

    return locate_variant
