"""Writes the module of one type: a class for its arguments, one for its reference, and those of what is nested."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from landform.build.generator.names import Namespace, class_name, docstring, member_names
from landform.schema import Attribute, Block, Nested
from landform.values.types import Type

_ARGUMENTS: Final = {"string": "_b.Str", "number": "_b.Number", "bool": "_b.Bool"}
_REFERENCES: Final = {"string": "_b.Ref[str]", "number": "_b.Ref[float]", "bool": "_b.Ref[bool]"}
_IMPORTS: Final = """from __future__ import annotations

import typing as _t

from landform.build import base as _b
"""


class _Member(NamedTuple):
    name: str
    annotation: str
    description: str
    required: bool = False
    nested: str | None = None  # the class of the objects in it


class TypeModule:
    """Nested shapes that are alike share a class. Some schemas repeat the same ones thousands of times."""

    def __init__(self, name: str, *, fills_objects: bool = True) -> None:
        self._name = name
        self._fills_objects = fills_objects
        self._names = Namespace([name, f"_{name}Ref", "_b", "_t"])
        self._classes: list[str] = []
        self._shared: dict[object, str] = {}
        self._seen: dict[object, str] = {}

    def declarable(self, inputs: Block, outputs: Block, settings: Mapping[str, str]) -> str:
        reference = f"_{self._name}Ref"
        self._classes.append(_reference_class(reference, self._attributes(outputs)))
        lines = [f"{key} = {value!r}" for key, value in settings.items()] + [f"Ref: _t.TypeAlias = {reference}"]
        return self._finish(f"_b.Declarable[{reference}]", inputs, lines, takes_source=settings["_kind"] == "module")

    def provider(self, settings: Block, local_name: str) -> str:
        return self._finish("_b.ProviderBody", settings, [f"_type = {local_name!r}"])

    def _finish(self, base: str, block: Block, lines: list[str], *, takes_source: bool = False) -> str:
        leading = ["_source: _b.Str", "/"] * takes_source
        main = _argument_class(f"{self._name}({base})", _described(block), self._arguments(block), lines, leading)
        return "\n\n".join([_IMPORTS, *self._classes, main])

    def _arguments(self, block: Block) -> tuple[_Member, ...]:
        members = []
        for name, attribute in block.attributes.items():
            if attribute.required or attribute.optional:
                annotation, nested = self._argument(name, attribute)
                members.append(_Member(name, annotation, _described(attribute), attribute.required, nested))
        for name, child in block.blocks.items():
            nested = self._body(name, child.block)
            single = child.nesting in ("single", "group") or child.max_items == 1
            form = "Labelled" if child.nesting == "map" else "Block" if single else "Blocks"
            members.append(_Member(name, f"_b.{form}[{nested}]", _described(child.block), child.min_items > 0, nested))
        return tuple(sorted(members, key=lambda member: (not member.required, member.name)))

    def _argument(self, name: str, attribute: Attribute) -> tuple[str, str | None]:
        if attribute.nested is None:
            return self._typed_argument(name, attribute.type)
        nested = self._body(name, attribute.nested.block)
        return _around_object(attribute.nested.nesting, nested), nested

    def _typed_argument(self, name: str, of: Type) -> tuple[str, str | None]:
        if of.kind == "object":
            nested = self._object(name, of)
            return _around_object("single", nested), nested
        if of.is_collection and of.element.kind == "object":
            nested = self._object(name, of.element)
            return _around_object(of.kind, nested), nested
        if of.is_collection:
            element, inner = self._typed_argument(name, of.element)
            return f"_b.{'Map' if of.kind == 'map' else 'List'}[{element}]", inner
        return "_b.List[object]" if of.kind == "tuple" else _ARGUMENTS.get(of.kind, "object"), None

    def _object(self, name: str, of: Type) -> str:
        """A provider does not say which attributes of an object type it needs. A module does."""
        needed = () if self._fills_objects else of.attributes.keys() - of.optional
        attributes = {
            key: Attribute(type=each, required=key in needed, optional=key not in needed)
            for key, each in of.attributes.items()
        }
        return self._shared_body(name, Block(attributes), ["_needs_all = True"] * self._fills_objects)

    def _body(self, name: str, block: Block) -> str:
        if (name, block) not in self._seen:
            self._seen[name, block] = self._shared_body(name, block, [])
        return self._seen[name, block]

    def _shared_body(self, name: str, block: Block, lines: list[str]) -> str:
        members, description = self._arguments(block), _described(block)
        key = (name, members, description, *lines)
        if key not in self._shared:
            made = self._shared[key] = self._names.claim_numbered(f"_{class_name(name)}")
            self._classes.append(_argument_class(f"{made}(_b.Body)", description, members, lines))
        return self._shared[key]

    def _attributes(self, block: Block) -> tuple[_Member, ...]:
        members = [
            _Member(
                name, self._nested(name, each.nested) if each.nested else self._typed(name, each.type), _described(each)
            )
            for name, each in block.attributes.items()
        ]
        members += [
            _Member(name, self._nested(name, each), _described(each.block)) for name, each in block.blocks.items()
        ]
        return tuple(sorted(members))

    def _nested(self, name: str, nested: Nested) -> str:
        if nested.block not in self._seen:
            self._seen[nested.block] = self._shared_reference(name, self._attributes(nested.block))
        element = self._seen[nested.block]
        return element if nested.nesting in ("single", "group") else f"_b.{nested.nesting.title()}Ref[{element}]"

    def _typed(self, name: str, of: Type) -> str:
        if of.is_collection:
            return f"_b.{of.kind.title()}Ref[{self._typed(name, of.element)}]"
        if of.kind != "object":
            return _REFERENCES.get(of.kind, "_b.AnyRef")
        if of not in self._seen:
            members = tuple([_Member(key, self._typed(key, each), "") for key, each in of.attributes.items()])
            self._seen[of] = self._shared_reference(name, members)
        return self._seen[of]

    def _shared_reference(self, name: str, members: tuple[_Member, ...]) -> str:
        if members not in self._shared:
            made = self._shared[members] = self._names.claim_numbered(f"_{class_name(name)}Ref")
            self._classes.append(_reference_class(made, members))
        return self._shared[members]


def _around_object(nesting: str, nested: str) -> str:
    if nesting in ("list", "set"):
        return f"_b.Objects[{nested}]"
    return f"_b.Map[_b.Object[{nested}]]" if nesting == "map" else f"_b.Object[{nested}]"


def _described(thing: Attribute | Block) -> str:
    notice = f"Deprecated. {thing.deprecation_message}" if thing.deprecated else ""
    return f"{notice.strip()} {thing.description}".strip()


def _renames(names: Mapping[str, str]) -> list[str]:
    renamed = {python: name for name, python in names.items() if python != name}
    return [f"_names = {renamed!r}"] if renamed else []


def _reference_class(name: str, members: tuple[_Member, ...]) -> str:
    names = member_names([member.name for member in members])
    body = "".join([f"    {line}\n" for line in _renames(names)])
    for member in members:
        body += f"    {names[member.name]}: {member.annotation}\n"
        body += docstring(member.description, "    ") if member.description else ""
    return f"class {name}(_b.ObjectRef):\n" + (body or "    pass\n")


def _argument_class(
    header: str, description: str, members: tuple[_Member, ...], lines: list[str], leading: Sequence[str] = ()
) -> str:
    names, aliases = member_names([member.name for member in members]), Namespace(["Ref"])
    lines = lines + _renames(names)
    lines += [
        f"{aliases.claim(class_name(each.name))}: _t.TypeAlias = {each.nested}" for each in members if each.nested
    ]
    text = f"class {header}:\n" + (docstring(description, "    ") + "\n" if description else "")
    text += "".join([f"    {line}\n" for line in lines]) + "\n" * bool(lines)
    parameters = ["_self" if "self" in names.values() else "self", *leading, *["*"] * bool(members)]
    parameters += [
        f"{names[each.name]}: {each.annotation}{'' if each.required else ' | None = None'}" for each in members
    ]
    text += "    @_b.arguments\n    def __init__(\n" + "".join([f"        {each},\n" for each in parameters])
    described = [
        f"    {names[each.name]}: {' '.join(each.description.split())}" for each in members if each.description
    ]
    if not described:
        return text + "    ) -> None: ...\n"
    summary = description.partition("\n")[0] or "Checks and keeps the arguments."
    return text + "    ) -> None:\n" + docstring("\n".join([summary, "", "Args:", *described]), "        ")
