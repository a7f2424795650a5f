"""Addresses of providers and of their configurations."""

from __future__ import annotations

from typing import Final

from msgspec import Struct

from landform.addresses.objects import ModulePath, module_text

TERRAFORM_REGISTRY: Final = "registry.terraform.io"
OPENTOFU_REGISTRY: Final = "registry.opentofu.org"


class ProviderSource(Struct, frozen=True, cache_hash=True, gc=False):
    """`host/namespace/type`, as it was spelled. The host is empty if the source gave none."""

    host: str
    namespace: str
    type: str

    @property
    def identity(self) -> ProviderSource:
        """The form in which sources are compared. It has no host for the two public registries, which count as one."""
        if self.host in (TERRAFORM_REGISTRY, OPENTOFU_REGISTRY):
            return ProviderSource("", self.namespace, self.type)
        return self

    @property
    def is_python(self) -> bool:
        return (self.host, self.namespace) == ("landform.local", "python")

    @property
    def short(self) -> str:
        return str(self) if self.identity.host else f"{self.namespace}/{self.type}"

    def __str__(self) -> str:
        # Both peers take over a state that spells Terraform's host.
        return f"{self.host or TERRAFORM_REGISTRY}/{self.namespace}/{self.type}"


BUILTIN_PROVIDER: Final = ProviderSource("terraform.io", "builtin", "terraform")


class ProviderConfigAddress(Struct, frozen=True, cache_hash=True, gc=False):
    """`module.m.provider["host/namespace/type"].alias`."""

    module: ModulePath
    source: ProviderSource
    alias: str | None = None

    @property
    def identity(self) -> ProviderConfigAddress:
        source = self.source.identity
        return self if source is self.source else ProviderConfigAddress(self.module, source, self.alias)

    def __str__(self) -> str:
        parts = (module_text(self.module), f'provider["{self.source}"]', self.alias)
        return ".".join([part for part in parts if part])
