"""Reads `provisioner` and `connection` blocks."""

from __future__ import annotations

from contextlib import suppress

from landform.config.arguments import Attributes, at_most_one, blocks_of, own_body, refuse_reserved, unquoted
from landform.config.model import ProvisionerBlock
from landform.config.problems import Problems
from landform.diagnostics import ConfigError, Error
from landform.language.expression import Expression
from landform.syntax.static import keyword
from landform.syntax.tree import Attribute, Block, Body, Content


def read_provisioners(content: Content, problems: Problems) -> tuple[tuple[ProvisionerBlock, ...], Body | None]:
    """The provisioners of a block, and the connection that they share."""
    provisioners = tuple([_provisioner(block, problems) for block in blocks_of(content, "provisioner")])
    connection = _connection(content)
    for provisioner in provisioners:
        if provisioner.on_destroy:
            for body in filter(None, (provisioner.body, provisioner.connection, connection)):
                _check_destroy_references(body, problems)
    return provisioners, connection


def _provisioner(block: Block, problems: Problems) -> ProvisionerBlock:
    content = block.body.partial(("when", "on_failure"), {"connection": (), "_": (), "lifecycle": ()})
    refuse_reserved(content, "lifecycle")
    return ProvisionerBlock(
        type=block.labels[0],
        range=block.range,
        body=own_body(content),
        connection=_connection(content),
        on_destroy=_choice(content.attributes, "when", ("create", "destroy"), problems) == "destroy",
        continue_on_failure=_choice(content.attributes, "on_failure", ("fail", "continue"), problems) == "continue",
    )


def _connection(content: Content) -> Body | None:
    block = at_most_one(blocks_of(content, "connection"))
    return block.body if block else None


def _choice(attributes: Attributes, name: str, choices: tuple[str, str], problems: Problems) -> str | None:
    if name not in attributes:
        return None
    expr = attributes[name].expr
    word = keyword(unquoted(expr, problems))
    if word not in choices:
        raise ConfigError(f'Invalid "{name}" keyword', f"Write {' or '.join(choices)}.", at=expr.range)
    return word


def _check_destroy_references(body: Body, problems: Problems) -> None:
    """Refuses a destroy-time reference to any other object, which might be destroyed before the provisioner runs."""
    attributes: dict[str, Attribute] = {}
    with suppress(Error):  # a stray block is reported when the body is read against its schema
        attributes = body.just_attributes()
    for attribute in attributes.values():
        for reference in Expression(attribute.expr).references:
            is_key = (reference.kind, reference.name) in (("count", "index"), ("each", "key"))
            if not is_key and reference.kind not in ("self", "path", "terraform"):
                detail = "A destroy-time provisioner and its connection may use only self, count.index and each.key."
                problems.error("Invalid reference from destroy provisioner", detail, attribute.expr.range)
