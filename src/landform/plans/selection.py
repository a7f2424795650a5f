"""The addresses given to -target, -exclude and -replace, which may hold wildcards.

`*` stands for any part of one name, and `[*]` for any key. In a quoted key it is a plain star, as it is for the
peers: "*.example.com" is a common key, and must not select its siblings.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import chain
from typing import Final

from landform.addresses import ConfigResource, InstanceAddress, InstanceKey, Resource
from landform.addresses.parse import parse_target
from landform.diagnostics import ConfigError, Error

# Stand-ins that the address parser accepts, and that no real address holds.
_STAR: Final = "\U0002a6d6"
_ANY_KEY: Final = _STAR * 2

_Parts = tuple[int | str | None, ...]


class Pattern:
    def __init__(self, text: str, flag: str) -> None:
        self.text = text
        self.has_wildcard = False
        spelled = re.sub(r'"(?:[^"\\]|\\.)*"|\[\*\]|\*', self._disguise, text)
        if self.has_wildcard and re.fullmatch(r"[^.\[]+", spelled):
            spelled += f".{_STAR}"
        try:
            self.target = parse_target(spelled)
        except Error as error:
            detail = error.diagnostics[0].detail.replace(spelled, text)
            raise ConfigError(f"Invalid {flag} address", detail) from None
        resource = self.target.resource
        if flag == "-replace" and not self.has_wildcard and not (resource and resource.mode == "managed"):
            raise ConfigError(f'Invalid force-replace address "{text}"', "Name an instance of a managed resource.")

    def _disguise(self, match: re.Match[str]) -> str:
        if match[0].startswith('"'):
            return match[0]
        self.has_wildcard = True
        return _STAR if match[0] == "*" else f'["{_ANY_KEY}"]'

    def touches(self, block: ConfigResource) -> bool:
        """Whether some instance of the block could match."""
        names = self.target.module.path
        if len(block.module) < len(names) or not all(map(_name_matches, names, block.module)):
            return False
        resource = self.target.resource
        return resource is None or (len(block.module) == len(names) and _resource_matches(resource, block.resource))

    def contains(self, address: InstanceAddress) -> bool:
        """With a wildcard, a module with no key stands for all its instances at any step, not only at the last."""
        if not self.has_wildcard:
            return self.target.contains(address)
        if not self.touches(address.config):
            return False
        wanted = [key for _, key in self.target.module.steps] + [self.target.key]
        found = [key for _, key in address.module.steps[: len(wanted) - 1]] + [address.key]
        return all(map(_key_matches, wanted, found))

    def names(self, address: InstanceAddress) -> bool:
        """For -replace, where leaving out a key does not mean every instance."""
        if self.has_wildcard:
            return self.contains(address)
        return (self.target.module, self.target.resource, self.target.key) == (
            address.module,
            address.resource,
            address.key,
        )


def _name_matches(pattern: str, name: str) -> bool:
    return fnmatchcase(name, pattern.replace(_STAR, "*")) if _STAR in pattern else pattern == name


def _resource_matches(pattern: Resource, resource: Resource) -> bool:
    same_type = pattern.mode == resource.mode and _name_matches(pattern.type, resource.type)
    return same_type and _name_matches(pattern.name, resource.name)


def _key_matches(pattern: InstanceKey, key: InstanceKey) -> bool:
    return pattern in (None, _ANY_KEY, key)


def _parts(resource: Resource | None, key: InstanceKey, steps: Sequence[tuple[str, InstanceKey]]) -> _Parts:
    """An address, flat, so that each part has the same position in a pattern and in whatever that matches."""
    own = (len(steps), resource.mode, resource.type, resource.name, key) if resource else (None,) * 5
    return (*own, *chain.from_iterable(steps))


class _Index:
    """Patterns by the parts that they spell out, since a script may pass thousands."""

    def __init__(self) -> None:
        self._by_positions: dict[tuple[int, ...], dict[_Parts, list[Pattern]]] = {}

    def add(self, pattern: Pattern, parts: _Parts) -> None:
        spelled = {at: part for at, part in enumerate(parts) if part is not None and _STAR not in str(part)}
        self._by_positions.setdefault(tuple(spelled), {}).setdefault(tuple(spelled.values()), []).append(pattern)

    def candidates(self, parts: _Parts) -> Iterator[Pattern]:
        for positions, patterns in self._by_positions.items():
            yield from patterns.get(tuple([parts[at] for at in positions if at < len(parts)]), ())


class Selection:
    """Some patterns, and a note of which have matched."""

    def __init__(self, texts: Iterable[str], flag: str) -> None:
        self.flag = flag
        self.patterns = [Pattern(text, flag) for text in texts]
        self._matched: set[str] = set()
        self._by_block, self._by_instance = _Index(), _Index()
        for pattern in self.patterns:
            module, resource, key = pattern.target.module, pattern.target.resource, pattern.target.key
            self._by_block.add(pattern, _parts(resource, None, [(name, None) for name in module.path]))
            self._by_instance.add(pattern, _parts(resource, key, module.steps))

    def __bool__(self) -> bool:
        return bool(self.patterns)

    def touches(self, block: ConfigResource) -> bool:
        parts = _parts(block.resource, None, [(name, None) for name in block.module])
        return any(pattern.touches(block) for pattern in self._by_block.candidates(parts))

    def containing(self, address: InstanceAddress) -> list[Pattern]:
        """The patterns that contain the instance. They are not noted as matched."""
        parts = _parts(address.resource, address.key, address.module.steps)
        return [pattern for pattern in self._by_instance.candidates(parts) if pattern.contains(address)]

    def contains(self, address: InstanceAddress) -> bool:
        return self._note(self.containing(address))

    def names(self, address: InstanceAddress) -> bool:
        return self._note([pattern for pattern in self.containing(address) if pattern.names(address)])

    def unmatched(self) -> list[Pattern]:
        return [pattern for pattern in self.patterns if pattern.text not in self._matched]

    def _note(self, matching: list[Pattern]) -> bool:
        self._matched.update(pattern.text for pattern in matching)
        return bool(matching)
