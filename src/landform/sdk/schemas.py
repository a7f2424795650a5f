"""The schema of a provider class."""

from __future__ import annotations

import inspect

from landform.schema import Attribute, Block, Nested, ProviderSchema, ResourceSchema
from landform.sdk.resources import Provider, Resource, type_name_of
from landform.sdk.shapes import Collection, Field, ObjectShape


def provider_schema(provider: type[Provider], name: str) -> ProviderSchema:
    return ProviderSchema(
        config=_block(provider._object_shape, is_stored=False),
        resources={type_name_of(each, name): _resource(each) for each in provider._resources},
        data_sources={
            type_name_of(each, name): ResourceSchema(_block(each._object_shape)) for each in provider._data_sources
        },
        ephemerals={
            type_name_of(each, name): ResourceSchema(_block(each._object_shape)) for each in provider._ephemeral_classes
        },
        actions={
            type_name_of(each, name): ResourceSchema(_block(each._object_shape, is_stored=False))
            for each in provider._action_classes
        },
        functions={each.name: each.schema() for each in provider._functions},
        moves_state=any(each._moved_from_types for each in provider._resources),
    )


def _resource(cls: type[Resource]) -> ResourceSchema:
    block, identity = _block(cls._object_shape), cls._identity_shape
    if identity is None:
        return ResourceSchema(block, cls._version)
    return ResourceSchema(block, cls._version, identity.block, identity.version)


def description_of(shape: ObjectShape) -> str:
    """The docstring that the author wrote, as opposed to the one that `dataclass` makes up."""
    text = inspect.cleandoc(shape.python.__doc__ or "")
    return "" if text.startswith(f"{shape.python.__name__}(") else text


def _block(shape: ObjectShape, *, is_stored: bool = True) -> Block:
    fields = shape.fields.items()
    return Block(
        {name: _attribute(field, is_stored) for name, field in fields if not field.options.is_block},
        {
            name: _nested(field, field.nested, is_stored)
            for name, field in fields
            if field.options.is_block and field.nested
        },
        description_of(shape),
        markdown=True,
    )


def _attribute(field: Field, is_stored: bool) -> Attribute:
    options = field.options
    required = field.is_required and not options.env
    return Attribute(
        type=field.shape.type,
        nested=_nested(field, field.nested, is_stored) if field.nested else None,
        required=required,
        optional=options.configurable and not required,
        # An engine lets a provider fill in only what is computed.
        computed=options.computed or (is_stored and field.default is not None),
        sensitive=options.sensitive,
        write_only=options.write_only,
        deprecated=bool(options.deprecated),
        description=options.description,
        markdown=True,
    )


def _nested(field: Field, shape: ObjectShape, is_stored: bool) -> Nested:
    inner, options = _block(shape, is_stored=is_stored), field.options
    if not options.is_block:
        return Nested(field.shape.kind if isinstance(field.shape, Collection) else "single", Block(inner.attributes))
    block = Block(
        inner.attributes, inner.blocks, options.description or inner.description, True, bool(options.deprecated)
    )
    if isinstance(field.shape, Collection):
        return Nested(field.shape.kind, block, options.min_items, options.max_items)
    return Nested("single", block, int(field.is_required), int(field.is_required))
