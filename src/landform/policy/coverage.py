"""Finds a misspelt type, which would make a rule pass everything."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from difflib import get_close_matches
from fnmatch import filter as matching

from landform.diagnostics import did_you_mean
from landform.plans.policy import Finding
from landform.policy.rulebook import Rulebook
from landform.schema import ProviderSchema


def unmatched_types(rulebook: Rulebook, schemas: Collection[ProviderSchema]) -> Iterator[Finding]:
    """One policy serves many stacks, so a glob for a provider that is not in use is no mistake.

    One for a provider that is gets only a warning, since another version of it may have the type.
    """
    types = {
        "change": [name for schema in schemas for name in schema.resources],
        "invocation": [name for schema in schemas for name in schema.actions],
    }
    prefixes = {name.partition("_")[0] for names in types.values() for name in names}
    for rule in rulebook.rules:
        for pattern in rule._types:
            names = types[rule._kind]
            if matching(names, pattern) or not _is_meant_for(pattern, prefixes, names):
                continue
            noun = "resource" if rule._kind == "change" else "action"
            message = f'"{pattern}" matches no {noun} type of the providers in use.{did_you_mean(pattern, names)}'
            yield Finding(verdict="warned", rule=rule.name, rule_at=rulebook.place(rule), message=message)


def _is_meant_for(pattern: str, prefixes: set[str], names: list[str]) -> bool:
    prefix, _, rest = pattern.partition("_")
    alike = get_close_matches(prefix, prefixes, cutoff=0.65)
    return prefix in prefixes or (rest != "*" and any(matching(names, f"{each}_{rest}") for each in alike))
