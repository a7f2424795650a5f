"""How a resource's tags combine with the provider's, by the rules of the AWS plugin."""

from __future__ import annotations

from collections.abc import Mapping

from msgspec import Struct

Tags = Mapping[str, str | None]


def effective(tags: Tags | None) -> dict[str, str]:
    """The tags to set, leaving out those that are null and those that only AWS may set."""
    return {key: value for key, value in (tags or {}).items() if value is not None and not key.startswith("aws:")}


def within_limits(tags: Tags) -> None:
    if len(tags) > 200:
        raise ValueError("must have at most 200 tags")
    if not all(1 <= len(key) <= 128 and len(value or "") <= 256 for key, value in tags.items()):
        raise ValueError("must have keys of 1 to 128 characters, and values of at most 256")


class TagPolicy(Struct, frozen=True):
    defaults: Tags
    ignored_keys: frozenset[str]
    ignored_prefixes: tuple[str, ...]

    def managed(self, tags: Tags | None) -> dict[str, str]:
        return {
            key: value
            for key, value in effective(tags).items()
            if key not in self.ignored_keys and not key.startswith(self.ignored_prefixes)
        }

    def all_tags(self, own: Tags | None) -> dict[str, str]:
        return self.managed(effective(self.defaults) | effective(own))

    def own_tags(self, remote: Tags, stored: Tags | None) -> dict[str, str]:
        """The remote tags that do not come from the defaults. An ignored one stays as stored, or it never settles."""
        held = effective(stored)
        ignored = {key: held[key] for key in held.keys() - self.managed(held).keys()}
        return ignored | {
            key: value
            for key, value in self.managed(remote).items()
            if self.defaults.get(key) != value or held.get(key) == value
        }
