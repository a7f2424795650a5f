"""The rules of one operation: those that the caller gives, and those that a plan remembers."""

from __future__ import annotations

import inspect
import linecache
import os
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from traceback import walk_tb
from types import CodeType

from landform.diagnostics import ConfigError, StalePlanError
from landform.plans.policy import Policy, PolicyPath
from landform.policy.censor import words_of
from landform.policy.importer import Importer
from landform.policy.rules import Rule, declared_rules
from landform.policy.sources import Sources


class Rulebook:
    """Relative paths start at `directory`. Raises if a remembered file is gone or has changed, before any is run."""

    def __init__(self, directory: Path, given: Iterable[object], remembered: Policy | None = None) -> None:
        remembered = remembered or Policy()
        found = [(each, _unchanged(directory, each)) for each in remembered.paths]
        functions: list[Rule] = list(remembered.functions)
        for each in given:
            if isinstance(each, Rule):
                functions.append(each)
            elif isinstance(each, str | os.PathLike):
                found.append(_read(directory, os.fspath(each)))
            else:
                detail = f"{each!r} is neither a path nor a function with @rule, @action_rule or @plan_rule."
                raise ConfigError("Invalid policy", detail)
        paths: dict[tuple[Path, ...], PolicyPath] = {}
        for path, sources in found:
            paths.setdefault(tuple(sources.entries), path)
        self._sources = [sources for _, sources in found]
        self._files = {str(file): each.name(file) for each in reversed(self._sources) for file in each.texts}
        self.policy = Policy(tuple(paths.values()), tuple(dict.fromkeys(functions)))
        importer, declared = Importer(), list[Rule]()
        loaded = [rule for each in self._sources for rule in self._load(importer, each, declared)]
        self.rules: Sequence[Rule] = list(dict.fromkeys([*loaded, *functions]))

    def place(self, rule: Rule) -> str:
        code = _code(rule)
        return f"{self._name(code.co_filename)}:{code.co_firstlineno}"

    def place_of_error(self, rule: Rule, error: BaseException) -> str:
        """The innermost line in the policy's own files."""
        own = (*self._files, _code(rule).co_filename)
        lines = [(frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__)]
        return next((f"{self._name(file)}:{line}" for file, line in reversed(lines) if file in own), self.place(rule))

    @cached_property
    def words(self) -> frozenset[str]:
        """All that the rules' source has."""
        texts = [text.decode(errors="replace") for each in self._sources for text in each.texts.values()]
        others = {_code(rule).co_filename for rule in self.rules} - self._files.keys()
        # A line break that is written as an escape runs into the word after it.
        return words_of(" ".join([*texts, *("".join(linecache.getlines(file)) for file in others)]).replace("\\n", " "))

    def _name(self, file: str) -> str:
        return self._files.get(file) or os.path.basename(file)

    def _load(self, importer: Importer, sources: Sources, declared: list[Rule]) -> list[Rule]:
        """The rules that its files make, and those that they import from an installed package."""
        earlier, token = len(declared), declared_rules.set(declared)
        try:
            modules = [_run(importer, sources, file) for file in sources.entries]
        finally:
            declared_rules.reset(token)
        own = {str(file) for file in sources.texts}
        rules = [each for each in declared[:earlier] if _code(each).co_filename in own] + declared[earlier:]
        rules += [each for module in modules for each in module.values() if isinstance(each, Rule)]
        if not rules:
            detail = f"{sources.given} has no function with @rule, @action_rule or @plan_rule, from landform.policy."
            raise ConfigError("The policy has no rules", detail)
        return rules


def _code(rule: Rule) -> CodeType:
    code: CodeType = getattr(inspect.unwrap(rule._function), "__code__", rule._function.__code__)
    return code


def _run(importer: Importer, sources: Sources, file: Path) -> dict[str, object]:
    try:
        return vars(importer.run(sources, file))
    except KeyboardInterrupt:
        raise
    except BaseException as error:
        lines = [(Path(frame.f_code.co_filename), line) for frame, line in walk_tb(error.__traceback__)]
        said = str(error)
        if isinstance(error, SyntaxError):
            lines.append((Path(error.filename or file), error.lineno or 1))
            said = error.msg
        at = next((sources.line(*each) for each in reversed(lines) if each[0] in sources.texts), None)
        raise ConfigError("Failed to load the policy", f"{type(error).__name__}: {said}", at=at) from None


def _read(directory: Path, given: str) -> tuple[PolicyPath, Sources]:
    if not given:
        raise ConfigError("No such policy", "The path is empty.")
    sources, is_absolute = Sources(directory / given, given), os.path.isabs(given)
    relative = os.path.relpath(os.path.realpath(given), directory.resolve()) if is_absolute else given
    return PolicyPath(relative, given if is_absolute else None, sources.digests), sources


def _unchanged(directory: Path, remembered: PolicyPath) -> Sources:
    places = [directory / each for each in (remembered.relative, remembered.absolute) if each]
    if (path := next(filter(Path.exists, places), None)) is None:
        detail = f"The plan was checked by {remembered.relative}, which is gone. Put it back, or plan again."
        raise StalePlanError("The plan's rules are gone", detail)
    sources, then = Sources(path, remembered.relative), remembered.digests
    now = sources.digests
    if changed := sorted(name for name in now | then if now.get(name) != then.get(name)):
        lines = [f"  {n} {'is new' if n not in then else 'has changed' if n in now else 'is gone'}" for n in changed]
        detail = "\n".join([f"In {remembered.relative}, since the plan was made:", *lines, "", "Plan again."])
        raise StalePlanError("The plan's rules have changed", detail)
    return sources
