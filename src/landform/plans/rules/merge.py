"""The proposed new state: the configuration, with what it leaves to the provider taken from the prior object."""

from __future__ import annotations

from collections.abc import Iterator

from landform.plans.rules.blocks import is_concrete, items_of, with_attributes, with_items
from landform.schema import Attribute, Block, Nested
from landform.values.value import Value


def proposed_state(block: Block, prior: Value, config: Value) -> Value:
    if not is_concrete(prior) or not is_concrete(config):
        return config
    changed = {}
    for name, attribute in block.attributes.items():
        if attribute.computed and config.raw[name].is_null and not _was_configured(attribute, prior.raw[name]):
            changed[name] = prior.raw[name]
    for name, nested in block.children.items():
        if name not in changed:
            changed[name] = _merge_nested(nested, prior.raw[name], config.raw[name])
    return with_attributes(config, changed)


def _was_configured(attribute: Attribute, prior: Value) -> bool:
    """An optional nested attribute that holds something which only a configuration can set has now been removed."""
    return attribute.optional and attribute.nested is not None and _holds_argument(attribute.nested, prior)


def _holds_argument(nested: Nested, prior: Value) -> bool:
    for item in _objects(nested, prior):
        for name, attribute in nested.block.attributes.items():
            inner = item.raw[name]
            if not attribute.computed and not inner.is_null:
                return True
            if attribute.nested and _holds_argument(attribute.nested, inner):
                return True
    return False


def _objects(nested: Nested, value: Value) -> Iterator[Value]:
    if is_concrete(value):
        single = nested.nesting in ("single", "group")
        yield from filter(is_concrete, [value] if single else items_of(value).values())


def _merge_nested(nested: Nested, prior: Value, config: Value) -> Value:
    if not is_concrete(prior) or not is_concrete(config) or prior == config:
        return config
    if nested.nesting in ("single", "group"):
        return proposed_state(nested.block, prior, config)
    earlier = _pair_members(nested.block, prior, config) if nested.nesting == "set" else items_of(prior)
    items = {
        key: proposed_state(nested.block, earlier[key], item) if key in earlier else item
        for key, item in items_of(config).items()
    }
    return with_items(config, items)


def _pair_members(block: Block, prior: Value, config: Value) -> dict[object, Value]:
    """Pairs each configured member of a set with the first unused prior member that it could have produced."""
    plain = [name for name, attribute in block.attributes.items() if not attribute.computed and not attribute.nested]
    candidates: dict[tuple[Value, ...], list[Value]] = {}
    for member in filter(is_concrete, prior.raw):
        candidates.setdefault(tuple([member.raw[name] for name in plain]), []).append(member)
    pairs: dict[object, Value] = {}
    for position, member in enumerate(config.raw):
        unused = candidates.get(tuple([member.raw[name] for name in plain]), []) if is_concrete(member) else []
        if match := next((each for each in unused if _could_produce(block, member, each)), None):
            unused.remove(match)
            pairs[position] = match
    return pairs


def _could_produce(block: Block, config: Value, prior: Value) -> bool:
    """Whether the two differ only where computed attributes are unset."""
    if not is_concrete(config) or not is_concrete(prior):
        return config == prior
    for name, given in config.raw.items():
        attribute, nested = block.attributes.get(name), block.children.get(name)
        if given == prior.raw[name]:
            continue
        # The peers never look past a set that differs, so a provider expects no pairing there.
        if given.type.kind == "set":
            return False
        if attribute and attribute.computed and given.is_null:
            continue
        if not nested or not _nested_could_produce(nested, given, prior.raw[name]):
            return False
    return True


def _nested_could_produce(nested: Nested, config: Value, prior: Value) -> bool:
    if nested.nesting in ("single", "group") or not is_concrete(config) or not is_concrete(prior):
        return _could_produce(nested.block, config, prior)
    given = items_of(config)
    return all(key in given and _could_produce(nested.block, given[key], item) for key, item in items_of(prior).items())
