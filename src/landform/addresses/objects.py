"""Addresses of modules, resources and their instances.

`count` and `for_each` give one block many instances, and can do so for a module as well as for a resource. Each type
says how much of that expansion it has:

    Resource          aws_vpc.main                        none, and no module
    ConfigResource    module.net.aws_vpc.main             none: a block of the configuration
    ResourceAddress   module.net["eu"].aws_vpc.main       the module's
    InstanceAddress   module.net["eu"].aws_vpc.main[0]    the module's and the resource's

`ModulePath` and `ModuleInstance` differ in the same way.
"""

from __future__ import annotations

from operator import itemgetter
from typing import Any, Final, Literal

from msgspec import Struct

from landform.addresses.escapes import quote

InstanceKey = int | str | None
ModulePath = tuple[str, ...]
Mode = Literal["managed", "data", "ephemeral", "action"]  # an action is no resource, but is addressed like one

_NAME: Final = itemgetter(0)  # of a step


def key_text(key: InstanceKey) -> str:
    if key is None:
        return ""
    return f"[{quote(key)}]" if isinstance(key, str) else f"[{key}]"


def key_order(key: InstanceKey) -> tuple[int, Any]:
    """A sort key that puts no key first, then numbers by value, then strings."""
    if key is None:
        return (0, 0)
    return (2, key) if isinstance(key, str) else (1, key)


def module_text(path: ModulePath) -> str:
    return ".".join([f"module.{name}" for name in path])


def _within(module: str, text: str) -> str:
    return f"{module}.{text}" if module else text


class ModuleInstance(Struct, frozen=True, cache_hash=True, gc=False):
    """`module.a[0].module.b`; the root has no steps."""

    steps: tuple[tuple[str, InstanceKey], ...] = ()

    @property
    def path(self) -> ModulePath:
        return tuple(map(_NAME, self.steps)) if self.steps else ()

    @property
    def parent(self) -> ModuleInstance:
        return ModuleInstance(self.steps[:-1])

    @property
    def order(self) -> tuple[Any, ...]:
        return (len(self.steps), *[(name, key_order(key)) for name, key in self.steps]) if self.steps else (0,)

    def child(self, name: str, key: InstanceKey = None) -> ModuleInstance:
        return ModuleInstance((*self.steps, (name, key)))

    def __str__(self) -> str:
        text = ""
        for name, key in self.steps:
            text += f".module.{name}{key_text(key)}"
        return text[1:]


ROOT: Final = ModuleInstance()


class Resource(Struct, frozen=True, cache_hash=True, gc=False):
    """`data.a.b`: a block, as its own module names it."""

    mode: Mode
    type: str
    name: str

    def __str__(self) -> str:
        return f"{self.type}.{self.name}" if self.mode == "managed" else f"{self.mode}.{self.type}.{self.name}"


class ConfigResource(Struct, frozen=True, cache_hash=True, gc=False):
    """`module.m.a.b`: a block, in every instance of its module."""

    module: ModulePath
    resource: Resource

    def __str__(self) -> str:
        return _within(module_text(self.module), str(self.resource))


class ResourceAddress(Struct, frozen=True, cache_hash=True, gc=False):
    """`module.m[0].a.b`: a block in one instance of its module."""

    module: ModuleInstance
    resource: Resource

    @property
    def config(self) -> ConfigResource:
        return ConfigResource(self.module.path, self.resource)

    @property
    def order(self) -> tuple[Any, ...]:
        return (self.module.order, self.resource.mode, self.resource.type, self.resource.name)

    def instance(self, key: InstanceKey) -> InstanceAddress:
        return InstanceAddress(self.module, self.resource, key)

    def __str__(self) -> str:
        return _within(str(self.module), str(self.resource))


class InstanceAddress(Struct, frozen=True, cache_hash=True, gc=False):
    """`module.m[0].a.b["k"]`: one instance."""

    module: ModuleInstance
    resource: Resource
    key: InstanceKey = None

    @property
    def whole(self) -> ResourceAddress:
        return ResourceAddress(self.module, self.resource)

    @property
    def config(self) -> ConfigResource:
        return ConfigResource(self.module.path, self.resource)

    @property
    def order(self) -> tuple[Any, ...]:
        return (self.module.order, self.resource.mode, self.resource.type, self.resource.name, key_order(self.key))

    def __str__(self) -> str:
        text = f"{self.resource!s}{key_text(self.key)}"
        return f"{self.module!s}.{text}" if self.module.steps else text
