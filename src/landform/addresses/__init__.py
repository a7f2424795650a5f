"""One immutable type for each kind of address."""

from landform.addresses.escapes import quote
from landform.addresses.objects import (
    ROOT,
    ConfigResource,
    InstanceAddress,
    InstanceKey,
    Mode,
    ModuleInstance,
    ModulePath,
    Resource,
    ResourceAddress,
    key_order,
    key_text,
    module_text,
)
from landform.addresses.providers import BUILTIN_PROVIDER, ProviderConfigAddress, ProviderSource

__all__ = [
    "BUILTIN_PROVIDER",
    "ROOT",
    "ConfigResource",
    "InstanceAddress",
    "InstanceKey",
    "Mode",
    "ModuleInstance",
    "ModulePath",
    "ProviderConfigAddress",
    "ProviderSource",
    "Resource",
    "ResourceAddress",
    "key_order",
    "key_text",
    "module_text",
    "quote",
]
