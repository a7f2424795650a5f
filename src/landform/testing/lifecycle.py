"""One resource of a provider, taken through its whole life."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import Enum
from pathlib import Path
from types import new_class
from typing import Any, Final

from landform.diagnostics import ConfigError, Error
from landform.plans.model import Action
from landform.plans.public import Change
from landform.sdk import Object, Provider, Resource
from landform.sdk.resources import type_name_of
from landform.sdk.shapes import Field
from landform.testing.deployment import isolated
from landform.testing.importing import differing, is_recovered
from landform.values.marks import strip_marks
from landform.values.python import to_python
from landform.values.value import Value
from landform.workspace.base import StrPath
from landform.workspace.facade import Workspace
from landform.workspace.results import Plan, changeset_of

Arguments = Mapping[str, object]
Attributes = dict[str, Any]

_STATE: Final = "terraform.tfstate"
# The state's backup, which each operation that writes renews.
_BEFORE_DESTROY: Final = "previous.tfstate"
# By every SDK's convention these are only in the configuration, so no import can find them.
_TIMEOUTS: Final = "timeouts"


def check_lifecycle(
    provider: type | str,
    resource_type: str,
    *,
    directory: StrPath,
    create: Arguments,
    update: Arguments | None = None,
    replaces: bool = False,
    import_id: str | Callable[[Attributes], str] | None = None,
    import_identity: bool = False,
    not_imported: Collection[str] = (),
    drift: Callable[[Attributes], object] | None = None,
    outlives_destroy: bool = False,
    provider_config: Arguments | None = None,
    env: Mapping[str, str] | None = None,
) -> None:
    """Creates, updates, imports, repairs and destroys one object, and requires an empty plan after each change.

    `provider` is a `Provider` or `Resource` class, or a source address. `update` holds the arguments that change, and
    `replaces` says that they replace the object. `drift` is given the object's attributes, and changes or deletes it
    behind the provider's back. A step whose argument is left out is passed over. The object is always destroyed;
    `outlives_destroy` says that it can still be read afterwards, as an account's settings can.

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
                subject.reimport({"id": identifier}, not_imported)
        if import_identity:
            with _step("import by identity"):
                subject.reimport({"identity": subject.identity}, not_imported)
        if drift is not None:
            with _step("drift"):
                drift(subject.attributes)
                _require(subject.change() is not None, "the plan is empty, so reading did not notice the drift")
                subject.converge()
    finally:
        with _step("destroy"):
            subject.workspace.destroy()
    # Without `drift`, there may be nothing outside the state to look at.
    if drift is not None and not outlives_destroy:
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
        self._fields = _fields_of(self._providers[name], name, resource_type) if self._providers else {}
        self.workspace = self._workspace(_STATE, backup=_BEFORE_DESTROY)

    @property
    def attributes(self) -> Attributes:
        return self.workspace.state().filter(self._address)[-1].value

    @property
    def identity(self) -> object:
        (resource,) = json.loads(self._file.with_name(_STATE).read_bytes())["resources"]
        identity = resource["instances"][0].get("identity")
        _require(identity is not None, "the object has no identity")
        return identity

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

    def reimport(self, target: Arguments, ignored: Collection[str]) -> None:
        """Only plans the import, against an empty state. `target` has the id or the identity."""
        applied, _ = _sides(self.workspace.plan())
        imported, planned = self._plan_import(target)
        unequal = differing(applied, imported, self._fields)
        excused = [name for name in unequal if name in ignored or name == _TIMEOUTS]
        if names := [name for name in unequal if name not in excused]:
            if unread := [name for name in excused if name in self._arguments]:
                _, planned = self._plan_import(target, unread)  # A replacement would hide what the rest comes to.
            # Read after the import as well as before, so that even a clock which ticked in between is noticed.
            fickle = differing(applied, _sides(self.workspace.plan())[0], {})
            sides = to_python(applied), to_python(imported), to_python(planned)
            names = [name for name in names if not is_recovered(name, *sides, self._arguments, fickle)]
        _require(not names, f"the imported object differs from the applied one in {', '.join(names)}")

    def expect_gone(self) -> None:
        """From the state as it was before the destroy, a plan must find nothing."""
        actions = [change.action for change in self._workspace(_BEFORE_DESTROY).plan().changes]
        _require(actions == [Action.CREATE], "the object can still be read")

    def _plan_import(self, target: Arguments, ignore_changes: Sequence[str] = ()) -> tuple[Value, Value]:
        arguments = self._arguments
        lifecycle = {"lifecycle": {"ignore_changes": ignore_changes}} if ignore_changes else {}
        self.declare({**arguments, **lifecycle}, **{"import": [_literal({"to": self._address, **target})]})
        try:
            return _sides(self._workspace("empty.tfstate").plan())
        finally:
            self.declare(arguments)

    def _workspace(self, state: str, backup: str = "-") -> Workspace:
        return Workspace(self._file.parent, providers=self._providers, env=self._env, state_file=state, backup=backup)


def _provider_class(given: type) -> type:
    return new_class("Tested", (Provider,), {"resources": [given]}) if issubclass(given, Resource) else given


def _fields_of(provider: type, name: str, resource_type: str) -> Mapping[str, Field]:
    resources = provider._resources if issubclass(provider, Provider) else ()
    return next((each._object_shape.fields for each in resources if type_name_of(each, name) == resource_type), {})


def _sides(plan: Plan) -> tuple[Value, Value]:
    """The one object as it was read, and as it is planned."""
    change = changeset_of(plan).changes[0]
    return strip_marks(change.before), strip_marks(change.after)


def _differing(one: Attributes, other: Attributes) -> list[str]:
    """The names of the attributes that differ. Their values may be secret."""
    return sorted(name for name in one.keys() | other.keys() if one.get(name) != other.get(name))


def _literal(value: object) -> object:
    """Escapes each string, since a JSON configuration reads it as a template."""
    if isinstance(value, Enum):
        return _literal(value.value)
    if isinstance(value, Object):
        fields = value._object_shape.fields.items()
        given = {name: getattr(value, field.python_name) for name, field in fields}
        return _literal({name: item for name, item in given.items() if item is not None})
    if isinstance(value, str | Path):
        return str(value).replace("${", "$${").replace("%{", "%%{")
    if isinstance(value, Mapping):
        return {_literal(key): _literal(item) for key, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [_literal(item) for item in value]
    return value
