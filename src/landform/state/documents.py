"""The JSON shape of a version 4 state."""

from __future__ import annotations

from typing import Annotated, Any, Final, Literal

import msgspec
from msgspec import Meta, Raw, Struct

from landform.state.model import CheckStatus

EXTRA: Final = "landform:extra"

Natural = Annotated[int, Meta(ge=0, le=2**63 - 1)]


class Document(Struct, kw_only=True, omit_defaults=True, forbid_unknown_fields=True, gc=False):
    """`extra` is not part of the format: it gathers the fields that are not declared here."""

    extra: dict[str, Any] | None = msgspec.field(default=None, name=EXTRA)


class InstanceDocument(Document, kw_only=True):
    index_key: Natural | str | None = None
    status: Literal["", "tainted"] = ""
    deposed: str = ""
    provider: str = ""
    schema_version: Natural = 0
    attributes: Raw = Raw()
    attributes_flat: dict[str, str] | None = None
    sensitive_attributes: Raw = Raw()
    identity_schema_version: Natural = 0
    identity: Raw = Raw()
    private: bytes | None = None
    dependencies: tuple[str, ...] | None = None
    landform_dependencies: frozenset[str] = frozenset()  # see `state/dependencies.py`
    create_before_destroy: bool = False


class ResourceDocument(Document, kw_only=True):
    module: str = ""
    mode: Literal["managed", "data", "ephemeral"]
    type: str
    name: str
    each: str = ""  # obsolete: the instances' keys say the same
    provider: str = ""
    instances: list[InstanceDocument] | None = None


class OutputDocument(Document, kw_only=True):
    value: Raw
    type: Any
    sensitive: bool = False


class CheckedObjectDocument(Struct, omit_defaults=True):
    object_addr: str
    status: CheckStatus
    failure_messages: tuple[str, ...] | None = None


class CheckDocument(Struct):
    object_kind: str
    config_addr: str
    status: CheckStatus
    objects: list[CheckedObjectDocument] | None = None


class StateDocument(Document, kw_only=True):
    version: int
    terraform_version: str = ""
    serial: Natural = 0
    lineage: str = ""
    outputs: dict[str, OutputDocument] | None = None
    resources: list[ResourceDocument] | None = None
    check_results: list[CheckDocument] | None = None


_Fields = dict[str, Raw]


def parse_document(data: bytes) -> StateDocument:
    try:
        return msgspec.json.decode(data, type=StateDocument)
    except msgspec.ValidationError as error:
        if "unknown field" not in str(error):
            raise
    return msgspec.json.decode(_gathered(data, StateDocument), type=StateDocument)


def _gathered(data: bytes | Raw, shape: type[Document]) -> Raw:
    """The same JSON object, with its undeclared fields, and those of its parts, moved under `extra`."""
    fields = msgspec.json.decode(data, type=_Fields)
    declared: dict[str, object] = {name: fields.pop(name) for name in shape.__struct_encode_fields__ if name in fields}
    for name, part in (("resources", ResourceDocument), ("instances", InstanceDocument)):
        if isinstance(raw := declared.get(name), Raw):
            declared[name] = [_gathered(each, part) for each in msgspec.json.decode(raw, type=list[Raw] | None) or ()]
    if isinstance(raw := declared.get("outputs"), Raw):
        outputs = msgspec.json.decode(raw, type=_Fields | None) or {}
        declared["outputs"] = {name: _gathered(each, OutputDocument) for name, each in outputs.items()}
    return Raw(msgspec.json.encode({**declared, EXTRA: fields or None}))
