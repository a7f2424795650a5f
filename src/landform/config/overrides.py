"""Merges two bodies, as an override file or a `_` block requires.

Which names are arguments and which are blocks is known only from a schema, and a provider's schema comes much later.
So the merge is lazy: both bodies are kept, and each query is put to both and its answers merged.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping

from landform.syntax.tree import Attribute, Block, Body, Content


class OverriddenBody(Body):
    """An overriding argument replaces the base's argument of that name, and a block replaces all blocks of its type.

    Blocks of an `added` type replace nothing: they follow the base's, for the reader to merge.
    """

    __slots__ = ("_added", "_base", "_override", "range")

    def __init__(self, base: Body, override: Body, added: Collection[str] = ()) -> None:
        self._base = base
        self._override = override
        self._added = added
        self.range = base.range

    @property
    def is_empty(self) -> bool:
        return self._base.is_empty and self._override.is_empty

    def partial(self, attributes: Collection[str], blocks: Mapping[str, tuple[str, ...]]) -> Content:
        return self._merge(self._base.partial(attributes, blocks), self._override.partial(attributes, blocks))

    def content(self, attributes: Collection[str], blocks: Mapping[str, tuple[str, ...]]) -> Content:
        return self._merge(self._base.content(attributes, blocks), self._override.content(attributes, blocks))

    def just_attributes(self) -> dict[str, Attribute]:
        return self._base.just_attributes() | self._override.just_attributes()

    def _merge(self, base: Content, override: Content) -> Content:
        replaced = {*override.attributes, *map(_made_type, override.blocks)}.difference(self._added)
        attributes = {name: each for name, each in base.attributes.items() if name not in replaced}
        blocks = [block for block in base.blocks if _made_type(block) not in replaced]
        rest = OverriddenBody(base.rest, override.rest)
        return Content(attributes | override.attributes, blocks + override.blocks, rest)


def _made_type(block: Block) -> str:
    return block.labels[0] if block.type == "dynamic" and block.labels else block.type
