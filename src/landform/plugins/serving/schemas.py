"""Schemas as the messages of protocol 6."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Final

import msgspec

from landform.plugins import messages as pb
from landform.plugins.schemas import NESTINGS
from landform.schema import Attribute, Block, FunctionSchema, Parameter, ProviderSchema, ResourceSchema
from landform.values.json_codec import type_to_json
from landform.values.types import Type

_NESTING_CODES: Final = {nesting: code for code, nesting in NESTINGS.items()}


def write_schemas(schema: ProviderSchema) -> pb.Schemas:
    return pb.Schemas(
        provider=pb.Schema(block=_block(schema.config)),
        resources=_resources(schema.resources),
        data_sources=_resources(schema.data_sources),
        ephemerals=_resources(schema.ephemerals),
        actions=[
            pb.Entry(name=each.name, encoded=pb.ActionSchema(schema=each.encoded).SerializeToString())
            for each in _resources(schema.actions)
        ],
        functions=write_functions(schema.functions),
        capabilities=pb.Capabilities(
            schema_is_optional=True, plans_destroy=schema.plans_destroy, moves_state=schema.moves_state
        ),
    )


def write_identity_schemas(schema: ProviderSchema) -> pb.IdentitySchemas:
    return pb.IdentitySchemas(
        resources=[
            pb.Entry(name=name, encoded=_identity(each.identity, each.identity_version).SerializeToString())
            for name, each in schema.resources.items()
            if each.identity
        ]
    )


def write_functions(functions: Mapping[str, FunctionSchema]) -> list[pb.Entry]:
    return [pb.Entry(name=name, encoded=_function(each).SerializeToString()) for name, each in functions.items()]


def _resources(schemas: Mapping[str, ResourceSchema]) -> list[pb.Entry]:
    return [
        pb.Entry(name=name, encoded=pb.Schema(version=each.version, block=_block(each.block)).SerializeToString())
        for name, each in schemas.items()
    ]


def _identity(block: Block, version: int) -> pb.IdentitySchema:
    attributes = [
        pb.IdentityAttribute(
            name=name,
            type=_type(each.type),
            required=each.required,
            optional=each.optional,
            description=each.description,
        )
        for name, each in block.attributes.items()
    ]
    return pb.IdentitySchema(version=version, attributes=attributes)


def _block(block: Block) -> pb.Block:
    nested_blocks = [
        pb.NestedBlock(
            name=name,
            block=_block(nested.block),
            nesting=_NESTING_CODES[nested.nesting],
            min_items=nested.min_items,
            max_items=nested.max_items,
        )
        for name, nested in block.blocks.items()
    ]
    return pb.Block(
        attributes=_attributes(block),
        blocks=nested_blocks,
        description=block.description,
        markdown=block.markdown,
        deprecated=block.deprecated,
    )


def _attributes(block: Block) -> list[bytes]:
    return [_attribute(name, attribute).SerializeToString() for name, attribute in block.attributes.items()]


def _attribute(name: str, attribute: Attribute) -> pb.Attribute6:
    nested = attribute.nested
    inner = (
        pb.NestedType(attributes=_attributes(nested.block), nesting=_NESTING_CODES[nested.nesting]) if nested else None
    )
    return pb.Attribute6(
        name=name,
        type=None if nested else _type(attribute.type),
        nested=inner,
        required=attribute.required,
        optional=attribute.optional,
        computed=attribute.computed,
        sensitive=attribute.sensitive,
        write_only=attribute.write_only,
        deprecated=attribute.deprecated,
        description=attribute.description,
        markdown=attribute.markdown,
    )


def _function(function: FunctionSchema) -> pb.Function:
    return pb.Function(
        parameters=[_parameter(each) for each in function.parameters],
        variadic=_parameter(function.variadic) if function.variadic else None,
        returns=pb.Return(type=_type(function.returns)),
        summary=function.summary,
        description=function.description,
    )


def _parameter(each: Parameter) -> pb.Parameter:
    return pb.Parameter(
        name=each.name,
        type=_type(each.type),
        allow_null=each.allow_null,
        allow_unknown=each.allow_unknown,
        description=each.description,
    )


def _type(of: Type) -> bytes:
    return msgspec.json.encode(type_to_json(of))
