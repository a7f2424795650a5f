"""What a provider says about the shape of its configuration, resources and functions."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Literal

from msgspec import Struct

from landform.addresses import Mode
from landform.values.types import DYNAMIC, Type, list_type, map_type, object_type, set_type
from landform.values.value import Value

Nesting = Literal["single", "group", "list", "set", "map"]


class Attribute(Struct, frozen=True, kw_only=True):
    """With `nested`, the attribute holds objects that have attributes of their own, and `type` is `nested.type`."""

    type: Type
    nested: Nested | None = None
    required: bool = False
    optional: bool = False
    computed: bool = False
    sensitive: bool = False
    write_only: bool = False
    deprecated: bool = False
    description: str = ""
    markdown: bool = False
    deprecation_message: str = ""


class Nested(Struct, frozen=True):
    """A type of nested block, or the objects inside a nested attribute."""

    nesting: Nesting
    block: Block
    min_items: int = 0
    max_items: int = 0

    @property
    def type(self) -> Type:
        element = self.block.type
        if self.nesting in ("single", "group"):
            return element
        return {"list": list_type, "set": set_type, "map": map_type}[self.nesting](element)

    @property
    def block_type(self) -> Type:
        """Blocks with a dynamic attribute may differ in type, so they travel as a tuple or an object."""
        return DYNAMIC if self.nesting in ("list", "map") and self.block.type.has_dynamic else self.type


class Block(Struct, frozen=True, eq=False, dict=True, weakref=True):
    """Compared and hashed by identity, so that what is compiled from it can be cached."""

    attributes: Mapping[str, Attribute] = {}
    blocks: Mapping[str, Nested] = {}
    description: str = ""
    markdown: bool = False
    deprecated: bool = False
    deprecation_message: str = ""

    @cached_property
    def type(self) -> Type:
        types = {name: attribute.type for name, attribute in self.attributes.items()}
        return object_type(types | {name: nested.block_type for name, nested in self.blocks.items()})

    @cached_property
    def null(self) -> Value:
        return Value(self.type, None)

    @cached_property
    def children(self) -> Mapping[str, Nested]:
        """Nested blocks and nested attributes alike."""
        return {name: a.nested for name, a in self.attributes.items() if a.nested} | dict(self.blocks)

    @cached_property
    def has_sensitive(self) -> bool:
        own = any(attribute.sensitive for attribute in self.attributes.values())
        return own or any(nested.block.has_sensitive for nested in self.children.values())

    @cached_property
    def has_write_only(self) -> bool:
        own = any(attribute.write_only for attribute in self.attributes.values())
        return own or any(nested.block.has_write_only for nested in self.children.values())


class ResourceSchema(Struct, frozen=True):
    block: Block
    version: int = 0
    identity: Block | None = None
    identity_version: int = 0
    stored_if_set: tuple[str, ...] = ()  # what older engines lack, and would refuse in a state even as a null


class Parameter(Struct, frozen=True):
    name: str
    type: Type
    allow_null: bool = False
    allow_unknown: bool = False
    description: str = ""


class FunctionSchema(Struct, frozen=True):
    parameters: tuple[Parameter, ...]
    returns: Type
    variadic: Parameter | None = None
    summary: str = ""
    description: str = ""


class ProviderSchema(Struct, frozen=True, kw_only=True):
    """The mappings may load an entry only when it is asked for."""

    config: Block
    meta: Block | None = None
    resources: Mapping[str, ResourceSchema] = {}
    data_sources: Mapping[str, ResourceSchema] = {}
    ephemerals: Mapping[str, ResourceSchema] = {}
    actions: Mapping[str, ResourceSchema] = {}
    functions: Mapping[str, FunctionSchema] = {}
    plans_destroy: bool = False
    moves_state: bool = False

    def of_mode(self, mode: Mode) -> Mapping[str, ResourceSchema]:
        if mode == "managed":
            return self.resources
        return {"data": self.data_sources, "ephemeral": self.ephemerals, "action": self.actions}[mode]
