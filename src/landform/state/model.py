"""What a state holds. Attributes stay raw JSON: only a provider's schema gives them meaning."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from landform.addresses import InstanceAddress, InstanceKey, ProviderConfigAddress, ResourceAddress
from landform.values.paths import Path
from landform.values.value import Value

CheckStatus = Literal["pass", "fail", "error", "unknown"]


class Identity(Struct, frozen=True, gc=False):
    version: int
    json: bytes


class StoredObject(Struct, frozen=True, gc=False):
    attributes: bytes | None = None
    flat_attributes: Mapping[str, str] | None = None  # instead of `attributes`, in states of version 3
    schema_version: int = 0
    tainted: bool = False
    sensitive_paths: tuple[Path, ...] = ()
    private: bytes = b""
    identity: Identity | None = None
    dependencies: tuple[str, ...] = ()  # resource blocks, as `str(ConfigResource)`
    unlisted: frozenset[str] = frozenset()  # those of them that the peers would have lost in a move
    create_before_destroy: bool = False
    provider_key: InstanceKey = None  # the instance of a provider configuration that has `for_each`
    extra: Mapping[str, Any] | None = None  # fields of the peers that we only carry along

    @property
    def listed_dependencies(self) -> tuple[str, ...]:
        """The dependencies that go in the file's `dependencies` field, which the peers read."""
        return tuple(each for each in self.dependencies if each not in self.unlisted)


class Slot(Struct, frozen=True, gc=False):
    """Where one object lives: an instance's current object, or one of its deposed ones."""

    address: InstanceAddress
    deposed: str | None = None

    def __str__(self) -> str:
        return f"{self.address} (deposed object {self.deposed})" if self.deposed else str(self.address)


class StoredResource(Struct):
    provider: ProviderConfigAddress
    objects: dict[tuple[InstanceKey, str | None], StoredObject]  # by instance key and deposed key
    extra: Mapping[str, Any] | None = None


class StoredOutput(Struct, frozen=True):
    value: Value
    sensitive: bool = False
    extra: Mapping[str, Any] | None = None


class CheckedObject(Struct, frozen=True):
    address: str
    status: CheckStatus
    failures: tuple[str, ...] = ()


class CheckResult(Struct, frozen=True):
    """The conditions of one block, over all its instances."""

    kind: Literal["resource", "output", "check", "var"]
    address: str
    status: CheckStatus
    objects: tuple[CheckedObject, ...] = ()


class Snapshot(Struct):
    """A whole state. Its lineage is empty until it is first written."""

    lineage: str = ""
    serial: int = 0
    resources: dict[ResourceAddress, StoredResource] = {}
    outputs: dict[str, StoredOutput] = {}
    checks: tuple[CheckResult, ...] = ()
    extra: Mapping[str, Any] | None = None
    # Resources that a failed apply reached and left with no object. The peers list them until an apply succeeds.
    vacant: dict[ResourceAddress, ProviderConfigAddress] = {}

    @property
    def is_empty(self) -> bool:
        return not self.resources and not self.outputs

    def get(self, slot: Slot) -> StoredObject | None:
        resource = self.resources.get(slot.address.whole)
        return resource.objects.get((slot.address.key, slot.deposed)) if resource else None

    def put(self, slot: Slot, stored: StoredObject | None, provider: ProviderConfigAddress) -> None:
        """Stores an object or, given None, removes it. A resource with no object left disappears."""
        whole, key = slot.address.whole, (slot.address.key, slot.deposed)
        resource = self.resources.get(whole)
        if stored is None:
            if resource:
                resource.objects.pop(key, None)
                if not resource.objects:
                    del self.resources[whole]
        elif resource:
            resource.provider = provider
            resource.objects[key] = stored
        else:
            self.vacant.pop(whole, None)
            self.resources[whole] = StoredResource(provider, {key: stored})

    def objects(self) -> Iterator[tuple[Slot, StoredObject, ProviderConfigAddress]]:
        for address, resource in self.resources.items():
            for (key, deposed), stored in resource.objects.items():
                yield Slot(address.instance(key), deposed), stored, resource.provider

    def copy(self) -> Snapshot:
        resources = {
            at: StoredResource(each.provider, dict(each.objects), each.extra) for at, each in self.resources.items()
        }
        return Snapshot(
            self.lineage, self.serial, resources, dict(self.outputs), self.checks, self.extra, dict(self.vacant)
        )
