"""The rules of an estate. Each stack runs them, and what must stop all stacks is found here first."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from landform.diagnostics import ConfigError, Error
from landform.estate.site import Site
from landform.estate.tasks import StackResult


def policy_paths(site: Site, given: Iterable[object], *, on_temporal: bool) -> list[str]:
    paths = []
    for each in given:
        if on_temporal:
            detail = "Workers on Temporal do not run rules. Leave out -temporal, to run the stacks on this machine."
            raise ConfigError("-policy is not supported on Temporal", detail)
        if not isinstance(each, str | os.PathLike) or not os.fspath(each):
            detail = f"An estate's stacks run in other processes, so give the path of a file of rules, not {each!r}."
            raise ConfigError("Invalid policy", detail)
        paths.append(str(site.root / each))
    return paths


def check_loads(site: Site, paths: list[str]) -> None:
    """A fault in the files is then reported once, and not by each stack."""
    from landform.policy.rulebook import Rulebook

    Rulebook(site.root, paths)


def refuse_denied(results: Mapping[str, StackResult]) -> None:
    from landform.render.estate.diagnostics import with_stacks

    found = [(name, each) for name, result in results.items() for each in result.diagnostics if each.kind == "policy"]
    if found:
        raise Error(with_stacks(found))
