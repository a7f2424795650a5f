"""Parses addresses as they are written in flags and states.

Text is first split into segments, each a name with an optional key. The leading pairs of `module` and a name are the
module instance, and the rest is a resource or a provider configuration. config/ makes the same segments from syntax.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Final

from msgspec import Struct

from landform.addresses.escapes import EscapeError, unescape
from landform.addresses.objects import (
    ROOT,
    InstanceAddress,
    InstanceKey,
    Mode,
    ModuleInstance,
    Resource,
    key_text,
)
from landform.addresses.providers import ProviderConfigAddress, ProviderSource
from landform.diagnostics import ConfigError, Range

# A name, and the key in brackets after it.
Segment = tuple[str, InstanceKey]

_SEGMENT: Final = (
    r'\s*([^\s.\[\]"]+)\s*'
    r'(?:\[\s*(?:([0-9]{1,18})|"((?:[^"\\$%\n]|\\.|\$\$\{|%%\{|[$%](?!\{))*)")\s*\]|\.([0-9]{1,18}))?'
    r"\s*(?:(\.)|\Z)"
)
_PROVIDER_PART: Final = r"[^\W_]+(?:-[^\W_]+)*"
_HOST: Final = r"[^\W_][\w-]*(?:\.[\w-]+)*(?::[0-9]{1,5})?"
_MODES: Final[dict[str, Mode]] = {"data": "data", "ephemeral": "ephemeral", "resource": "managed"}


class Target(Struct, frozen=True, gc=False):
    """The address of a module or a resource, as in `-target`. Without a key at its end, it covers every instance."""

    module: ModuleInstance
    resource: Resource | None = None
    key: InstanceKey = None

    def contains(self, address: InstanceAddress) -> bool:
        if self.resource is not None:
            same = self.resource == address.resource and self.module == address.module
            return same and self.key in (None, address.key)
        if not self.module.steps:
            return True
        *outer, (name, key) = self.module.steps
        steps = address.module.steps
        if len(steps) <= len(outer) or list(steps[: len(outer)]) != outer:
            return False
        found_name, found_key = steps[len(outer)]
        return name == found_name and key in (None, found_key)

    def __str__(self) -> str:
        return str(self.module if self.resource is None else InstanceAddress(self.module, self.resource, self.key))


def is_identifier(text: str) -> bool:
    return not text.startswith("-") and text.replace("-", "_").isidentifier()


def parse_target(text: str) -> Target:
    return target_of(_segments(text), text)


def parse_instance(text: str) -> InstanceAddress:
    target = parse_target(text)
    if target.resource is None:
        raise _invalid(text, "It names a module, and a resource is needed here.")
    return InstanceAddress(target.module, target.resource, target.key)


def parse_action(text: str) -> InstanceAddress:
    """Parses `module.m[0].action.TYPE.NAME[KEY]`."""
    match _split_module(_segments(text)):
        case module, [("action", None), (type_name, None), (name, key)]:
            return InstanceAddress(module, Resource("action", type_name, name), key)
    raise _invalid(text, "An action is written as action.TYPE.NAME, or action.TYPE.NAME[KEY].")


def parse_module_instance(text: str) -> ModuleInstance:
    """Parses `module.a[0].module.b`. Empty text gives the root module."""
    if not text:
        return ROOT
    module, rest = _split_module(_segments(text))
    if rest:
        raise _invalid(text, "A module is written as module.NAME, or module.NAME[KEY].")
    return module


def target_of(segments: Sequence[Segment], text: str, at: Range | None = None) -> Target:
    module, rest = _split_module(segments)
    if not rest:
        return Target(module)
    if rest[0][0] == "module":
        raise _invalid(text, 'The prefix "module." must be followed by the name of a module.', at)
    mode: Mode = "managed"
    if rest[0][0] in _MODES and rest[0][1] is None:
        mode, rest = _MODES[rest[0][0]], rest[1:]
    if len(rest) != 2 or rest[0][1] is not None:
        raise _invalid(text, "A resource is written as TYPE.NAME, or TYPE.NAME[KEY].", at)
    (type_name, _), (name, key) = rest
    return Target(module, Resource(mode, type_name, name), key)


def parse_provider_source(text: str, at: Range | None = None) -> ProviderSource:
    """Parses `[[host/]namespace/]type`, ignoring case. The namespace "-" marks a provider from before namespaces."""
    *prefix, type_name = text.lower().split("/")
    namespace = prefix.pop() if prefix else "hashicorp"
    host = prefix.pop() if prefix else None
    if prefix or (host is not None and not re.fullmatch(_HOST, host)):
        detail = f'"{text}" is not of the form [HOSTNAME/][NAMESPACE/]TYPE.'
        raise ConfigError("Invalid provider source string", detail, at=at)
    for role, part in (("type", type_name), ("namespace", namespace)):
        # A private registry's namespace may hold underscores.
        plain = part.replace("_", "a") if role == "namespace" else part
        if not is_provider_name(plain) and (role, part) != ("namespace", "-"):
            detail = f'The {role} in "{text}" may hold only letters, digits, and single dashes between them.'
            raise ConfigError(f"Invalid provider {role}", detail, at=at)
    if type_name.startswith("terraform-"):
        detail = f'Leave the prefix out of "{text}": the provider terraform-provider-NAME has the type NAME.'
        raise ConfigError("Invalid provider type", detail, at=at)
    return ProviderSource((host or "").removesuffix(":443"), namespace, type_name)


def is_provider_name(text: str) -> bool:
    return re.fullmatch(_PROVIDER_PART, text) is not None


def parse_provider_config(text: str) -> tuple[ProviderConfigAddress, InstanceKey]:
    """Parses `module.m.provider["source"].alias[key]`, or the older `provider.name.alias`."""
    module, rest = _split_module(_segments(text))
    source = None
    if rest and rest[0][0] == "provider" and all(key is None for _, key in module.steps):
        (_, spelled), *rest = rest
        if isinstance(spelled, str):
            source = parse_provider_source(spelled)
        elif spelled is None and rest and rest[0][1] is None:
            (name, _), *rest = rest
            source = implied_provider(name)
    if source is None or len(rest) > 1:
        detail = f'{text} is not of the form provider["SOURCE"] or provider["SOURCE"].ALIAS.'
        raise ConfigError("Invalid provider configuration address", detail)
    alias, key = rest[0] if rest else (None, None)
    return ProviderConfigAddress(module.path, source, alias), key


def implied_provider(name: str) -> ProviderSource:
    """The provider that a local name stands for when `required_providers` does not list it."""
    if name == "terraform":
        return ProviderSource("terraform.io", "builtin", name)
    return ProviderSource("", "hashicorp", name)


def _segments(text: str) -> list[Segment]:
    pattern = re.compile(_SEGMENT)
    segments: list[Segment] = []
    position = 0
    while (match := pattern.match(text, position)) and is_identifier(match[1]):
        name, index, quoted, legacy_index, dot = match.groups()
        digits = index or legacy_index
        try:
            segments.append((name, int(digits) if digits else quoted and unescape(quoted)))
        except EscapeError as error:
            raise _invalid(text, str(error)) from None
        if not dot:
            return segments
        position = match.end()
    if unquoted := re.search(r'\[([^\]"0-9][^\]"]*)\]', text):
        raise _invalid(text, f"A string key needs quotes, kept safe from the shell: {key_text(unquoted[1])}.")
    raise _invalid(text, 'An address is names joined by dots, each with at most one key, as in module.a["x"].b.c[0].')


def _split_module(segments: Sequence[Segment]) -> tuple[ModuleInstance, Sequence[Segment]]:
    end = 0
    while end + 1 < len(segments) and segments[end] == ("module", None):
        end += 2
    return ModuleInstance(tuple(segments[1:end:2])), segments[end:]


def _invalid(text: str, advice: str, at: Range | None = None) -> ConfigError:
    return ConfigError("Invalid address", f"Cannot read the address {text or '(empty)'}. {advice}", at=at)
