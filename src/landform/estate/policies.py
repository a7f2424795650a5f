"""The rules of an estate. Each stack runs them, and what must stop all stacks is found here first."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping
from functools import partial

from landform.diagnostics import ConfigError, Diagnostic, Error
from landform.estate.jobs import Job
from landform.estate.site import Site
from landform.estate.tasks import StackResult


def policy_paths(site: Site, given: Iterable[object]) -> list[str]:
    paths = []
    for each in given:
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
    _refuse([(name, each) for name, result in results.items() for each in result.diagnostics if each.kind == "policy"])


def check_previews(site: Site, paths: list[str], job: Job) -> None:
    """For rules that the plan was not made with: a denial of a late stack must stop the early ones too."""
    from landform.estate.opening import from_root
    from landform.operations.saved_config import saved_config
    from landform.plans.file import decode_plan
    from landform.policy.enforcing import denials_of_preview
    from landform.policy.rulebook import Rulebook

    found: list[tuple[str, Diagnostic]] = []
    for name in job.names:
        if data := job.previews.get(name, "plan"):
            preview, folder = decode_plan(data, f'The preview of "{name}"'), job.graph.by_name[name].path
            load_config = partial(saved_config, preview, site.context(folder))
            # Loaded for each stack, as in the stacks' own runs, since a rule may keep what it has seen.
            denials = denials_of_preview(Rulebook(site.root, paths), preview, load_config)
            found += [(name, each) for each in from_root(denials, folder)]
    _refuse(found)


def _refuse(found: list[tuple[str, Diagnostic]]) -> None:
    if found:
        from landform.render.estate.diagnostics import with_stacks

        raise Error(with_stacks(found))
