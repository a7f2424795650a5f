"""One resource of a provider, taken through its whole life."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from types import new_class
from typing import Any, Final

from landform.diagnostics import ConfigError, Error
from landform.plans.model import Action
from landform.plans.public import Change
from landform.sdk import Provider, Resource
from landform.testing.deployment import isolated
from landform.values.python import to_python
from landform.workspace.base import StrPath
from landform.workspace.facade import Workspace
from landform.workspace.results import changeset_of

Arguments = Mapping[str, object]
Attributes = dict[str, Any]

# The state's backup, which each operation that writes renews.
_BEFORE_DESTROY: Final = "previous.tfstate"


def check_lifecycle(
    provider: type | str,
    resource_type: str,
    *,
    directory: StrPath,
    create: Arguments,
    update: Arguments | None = None,
    replaces: bool = False,
    import_id: str | Callable[[Attributes], str] | None = None,
    not_imported: Collection[str] = (),
    drift: Callable[[Attributes], object] | None = None,
    provider_config: Arguments | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Creates, updates, imports, repairs and destroys one object, and requires an empty plan after each change.

    `provider` is a `Provider` or `Resource` class, or a source address. `update` holds the arguments that change, and
    `replaces` says that they replace the object. `drift` is given the object's attributes, and changes or deletes it
    behind the provider's back. A step whose argument is left out is passed over. The object is always destroyed.

    Raises `AssertionError` for a step that does the wrong thing, and `landform.Error` for one that fails.
    """
    subject = _TestedResource(provider, resource_type, Path(directory).absolute(), provider_config or {}, isolated(env))
    subject.declare(create)
    subject.workspace.init()
    try:
        with _step("create"):
            subject.converge()
        if update is not None:
            with _step("update"):
                subject.declare({**create, **update})
                subject.expect_update(replaces)
                subject.converge()
        if import_id is not None:
            with _step("import"):
                identifier = import_id if isinstance(import_id, str) else import_id(subject.attributes)
                subject.reimport(identifier, not_imported)
        if drift is not None:
            with _step("drift"):
                drift(subject.attributes)
                _require(subject.change() is not None, "the plan is empty, so reading did not notice the drift")
                subject.converge()
    finally:
        with _step("destroy"):
            subject.workspace.destroy()
    if drift is not None:  # otherwise there may be nothing outside the state to look at
        with _step("destroy"):
            subject.expect_gone()


@contextmanager
def _step(name: str) -> Iterator[None]:
    try:
        yield
    except AssertionError as failure:
        raise AssertionError(f"{name}: {failure}") from None
    except Error as error:
        error.add_note(f"In the {name} step of check_lifecycle.")
        raise


def _require(holds: bool, complaint: str) -> None:
    if not holds:
        raise AssertionError(complaint)


class _TestedResource:
    """A real workspace with one resource in it."""

    def __init__(
        self, provider: type | str, resource_type: str, directory: Path, config: Arguments, env: Mapping[str, str]
    ) -> None:
        name = resource_type.partition("_")[0]
        source = provider if isinstance(provider, str) else f"landform.local/python/{name}"
        self._type, self._address = resource_type, f"{resource_type}.subject"
        self._file = directory / "main.tf.json"
        self._settings = {
            "terraform": {"required_providers": {name: {"source": source}}},
            "provider": {name: _literal(config)},
        }
        self._arguments: Arguments = {}
        directory.mkdir(parents=True, exist_ok=True)
        if any(directory.glob("*.tf*")) or any(directory.glob("*.tofu*")):
            detail = f"{directory} already holds a configuration or a state, which this check would destroy."
            raise ConfigError("Directory in use", detail)
        self._env = env
        self._providers = {} if isinstance(provider, str) else {name: _provider_class(provider)}
        self.workspace = self._workspace("terraform.tfstate", backup=_BEFORE_DESTROY)

    @property
    def attributes(self) -> Attributes:
        return self.workspace.state().filter(self._address)[-1].value

    def declare(self, arguments: Arguments, **blocks: object) -> None:
        self._arguments = arguments
        resource = {self._type: {"subject": _literal(arguments)}}
        self._file.write_text(json.dumps({**self._settings, "resource": resource, **blocks}, indent=2))

    def change(self) -> Change | None:
        return next(iter(self.workspace.plan().changes), None)

    def converge(self) -> None:
        self.workspace.apply()
        if change := self.change():
            names = _differing(change.before or {}, change.after or {})
            raise AssertionError(f"the next plan is not empty: it would {change.action} ({', '.join(names)})")

    def expect_update(self, replaces: bool) -> None:
        change = self.change()
        action = change.action if change else Action.NO_OP
        wanted = "a replacement" if replaces else "an update in place"
        _require(action.replaces if replaces else action is Action.UPDATE, f"{wanted} is expected; got {action}")

    def reimport(self, identifier: str, ignored: Collection[str]) -> None:
        """Only plans the import, against an empty state."""
        applied = to_python(changeset_of(self.workspace.plan()).changes[0].before)
        self.declare(self._arguments, **{"import": [{"to": self._address, "id": _literal(identifier)}]})
        try:
            imported = self._workspace("empty.tfstate").plan().changes[0].before
        finally:
            self.declare(self._arguments)
        names = [name for name in _differing(applied, imported) if name not in ignored]
        _require(not names, f"the imported object differs from the applied one in {', '.join(names)}")

    def expect_gone(self) -> None:
        """From the state as it was before the destroy, a plan must find nothing."""
        actions = [change.action for change in self._workspace(_BEFORE_DESTROY).plan().changes]
        _require(actions == [Action.CREATE], "the object can still be read")

    def _workspace(self, state: str, backup: str = "-") -> Workspace:
        return Workspace(self._file.parent, providers=self._providers, env=self._env, state_file=state, backup=backup)


def _provider_class(given: type) -> type:
    return new_class("Tested", (Provider,), {"resources": [given]}) if issubclass(given, Resource) else given


def _differing(one: Attributes, other: Attributes) -> list[str]:
    """The names of the attributes that differ. Their values may be secret."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def _literal(value: object) -> object:
    """Escapes each string, since a JSON configuration reads it as a template."""
    if isinstance(value, str | Path):
        return str(value).replace("${", "$${").replace("%{", "%%{")
    if isinstance(value, Mapping):
        return {_literal(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_literal(item) for item in value]
    return value
