"""The classes that an author derives from: `Provider`, and each kind of thing that one provides."""

from __future__ import annotations

import inspect
import re
from collections.abc import Awaitable, Callable, Sequence
from copy import copy
from dataclasses import InitVar
from typing import TYPE_CHECKING, Any, ClassVar, Final, Generic, Self, TypeVar, cast

from landform.diagnostics import ConfigError
from landform.sdk.context import Context
from landform.sdk.errors import DefinitionError
from landform.sdk.functions import Signature, signature_of
from landform.sdk.identity import Identity, IdentityShape
from landform.sdk.objects import Object, name_in_use
from landform.sdk.options import Options
from landform.sdk.shapes import ObjectShape
from landform.sdk.timeouts import Timeouts, add_field
from landform.versions import Version

if TYPE_CHECKING:
    import typing_extensions

    P = typing_extensions.TypeVar("P", default=Any)
else:
    P = TypeVar("P")

_META_ARGUMENTS: Final = {"connection", "count", "depends_on", "for_each", "lifecycle", "provider", "provisioner"}


def overrides(cls: type, method: str) -> bool:
    return any(method in vars(base) for base in cls.__mro__ if base.__module__ != __name__)


def _refuse(cls: type[Object], test: Callable[[Options], object], reason: str) -> None:
    for field in cls._object_shape.walk():
        if test(field.options):
            raise DefinitionError(f"{cls.__name__}.{field.python_name}: {reason}")


def _refuse_names(cls: type[Object], reserved: set[str]) -> None:
    for name in sorted(reserved & cls._object_shape.fields.keys()):
        raise DefinitionError(f"{cls.__name__}.{name}: the language itself uses this name")


def _check_members(members: Sequence[type[_Member[Any]]], base: type, methods: Sequence[str]) -> None:
    for member in members:
        if not (isinstance(member, type) and issubclass(member, base)):
            raise DefinitionError(f"{member!r} is not a subclass of {base.__name__}")
        if missing := [method for method in methods if not overrides(member, method)]:
            article = "an" if missing[0][0] in "aeiou" else "a"
            raise DefinitionError(f"{member.__name__} needs {article} `{missing[0]}` method")
    _refuse_twins([type_name_of(member, "NAME") for member in members])


def _refuse_twins(names: list[str]) -> None:
    if twins := [name for name in names if names.count(name) > 1]:
        raise DefinitionError(f"a provider cannot have `{twins[0]}` twice")


class _Subject(Object):
    """The base of classes whose methods the SDK calls. Each may be `def`, which gets a thread, or `async def`."""

    # Not a field, and yet `dataclasses.replace` hands it on to a copy.
    _context: InitVar[Context | None] = None

    def __post_init__(self, _context: Context | None) -> None:
        vars(self)["_context"] = _context

    @property
    def context(self) -> Context:
        """The call that is under way."""
        context: Context | None = vars(self).get("_context")
        if context is None:
            raise RuntimeError(f"this {type(self).__name__} was made by hand, so it belongs to no call")
        return context

    def validate(self) -> Awaitable[None] | None:
        """Checks arguments against each other. It runs before the provider is configured, and may see `UNKNOWN`."""
        return None


class _Member(_Subject, Generic[P]):
    _type_name: ClassVar[str | None] = None
    _timeouts: ClassVar[Timeouts | None] = None

    def __init_subclass__(cls, *, type_name: str | None = None, timeouts: Timeouts | None = None) -> None:
        cls._type_name = type_name
        if timeouts:
            cls._timeouts = timeouts
            add_field(cls, timeouts)
        super().__init_subclass__()
        _refuse_names(cls, _META_ARGUMENTS)
        _refuse(cls, lambda options: options.env, "only a provider's arguments can come from `env`")

    @property
    def provider(self) -> P:
        """The configured provider."""
        return cast(P, self.context._provider)


class Resource(_Member[P]):
    """An object that the provider manages: write `create` and `delete`, and usually `read` and `update`."""

    _version: ClassVar[int] = 0
    _declared_identity: ClassVar[Identity | None] = None
    _identity_shape: ClassVar[IdentityShape | None] = None
    _moved_from_types: ClassVar[Sequence[str]] = ()

    def __init_subclass__(
        cls,
        *,
        type_name: str | None = None,
        timeouts: Timeouts | None = None,
        version: int | None = None,
        identity: Identity | None = None,
        moved_from: str | Sequence[str] = (),
    ) -> None:
        super().__init_subclass__(type_name=type_name, timeouts=timeouts)
        cls._moved_from_types = (moved_from,) if isinstance(moved_from, str) else tuple(moved_from)
        cls._declared_identity = identity = identity or cls._declared_identity
        called = {"import_identity": identity, "upgrade_identity": identity, "move_state": moved_from}
        for field in cls._object_shape.fields.values():
            if called.get(field.python_name):
                raise DefinitionError(f"{cls.__name__}.{field.python_name}: {name_in_use(field.python_name)}")
        if identity:
            cls._identity_shape = IdentityShape(identity, cls._object_shape)
            if identity._version and not overrides(cls, "upgrade_identity"):
                raise DefinitionError(f"{cls.__name__}: its identity has a `version`, so it needs `upgrade_identity`")
        cls._version = cls._version if version is None else version
        if cls._version and not overrides(cls, "upgrade"):
            raise DefinitionError(f"{cls.__name__} has a `version`, so it needs an `upgrade` method for older states")
        if inspect.signature(cls.read).return_annotation in (None, "None"):
            raise DefinitionError(f"{cls.__name__}.read must return the object: None says that it is gone")

    @property
    def prior(self) -> Self:
        """The object as it was stored. There is none when `context.is_new`."""
        if self.context.is_new:
            raise RuntimeError("a new object has no `prior`; ask `self.context.is_new` first")
        return cast(Self, self.context._prior)

    def create(self) -> Self | Awaitable[Self | None] | None:
        """Makes the object, and sets the results on `self` or returns a copy that has them."""
        raise NotImplementedError

    def read(self) -> Self | Awaitable[Self | None] | None:
        """Returns the object as it now is, or None if it is gone. Setting a field and returning None is an error."""
        return self

    def update(self) -> Self | Awaitable[Self | None] | None:
        """Makes the object match `self`. Without this method, every argument forces replacement."""
        return None

    def delete(self) -> Awaitable[None] | None:
        raise NotImplementedError

    def plan(self) -> Awaitable[None] | None:
        """Adjusts the planned results of a create, an update or an unchanged object. It may see and set `UNKNOWN`."""
        return None

    def import_id(self, id: str) -> Self | Awaitable[Self | None] | None:
        """Sets, on an empty object, the fields that `read` needs to find an existing one."""
        raise NotImplementedError

    def import_identity(self) -> Self | Awaitable[Self | None] | None:
        """Sets what else `read` needs, on an object that has only the fields of its identity and its defaults."""
        return None

    @classmethod
    def upgrade(cls, version: int, attributes: dict[str, Any]) -> dict[str, Any]:
        """Turns the stored attributes of `version` into those of `version + 1`."""
        raise NotImplementedError

    @classmethod
    def upgrade_identity(cls, version: int, identity: dict[str, Any]) -> dict[str, Any]:
        """Turns the stored identity of `version` into that of `version + 1`."""
        raise NotImplementedError

    @classmethod
    def move_state(cls, type_name: str, version: int, attributes: dict[str, Any]) -> dict[str, Any]:
        """Turns the stored attributes of a type in `moved_from` into this class's, at its current version.

        Without this method, that type is taken to be this one under an earlier name.
        """
        raise NotImplementedError


class DataSource(_Member[P]):
    """Something to look up: write `read`."""

    def __init_subclass__(cls, *, type_name: str | None = None, timeouts: Timeouts | None = None) -> None:
        super().__init_subclass__(type_name=type_name, timeouts=timeouts)
        _refuse(cls, lambda options: options.write_only, "only a resource has write-only arguments")

    def read(self) -> Self | Awaitable[Self | None] | None:
        """Sets the results on `self`, or returns a copy that has them."""
        raise NotImplementedError


class Ephemeral(_Member[P]):
    """Something that lasts for one plan or one apply, and is never stored: write `open`, and usually `close`."""

    def __init_subclass__(cls, *, type_name: str | None = None) -> None:
        super().__init_subclass__(type_name=type_name)
        _refuse(cls, lambda options: options.write_only, "nothing here is stored, so nothing needs to be write-only")
        # Copies, since a data source may have the same fields from the same base.
        fields = {name: copy(field) for name, field in cls._object_shape.fields.items()}
        for field in fields.values():
            field.is_secret = field.is_secret or any(each.options.computed for each in field.walk())
        cls._object_shape = ObjectShape(cls, fields)

    def open(self) -> Self | Awaitable[Self | None] | None:
        """Sets the results on `self`, or returns a copy that has them. `renew` and `close` get that same object."""
        raise NotImplementedError

    def renew(self) -> Awaitable[None] | None:
        """Keeps the results valid. It is called once for each `context.renew_in`, and cannot change them."""
        return None

    def close(self) -> Awaitable[None] | None:
        return None


class Action(_Member[P]):
    """Something to do, which leaves no state: write `invoke`."""

    def __init_subclass__(cls, *, type_name: str | None = None) -> None:
        super().__init_subclass__(type_name=type_name)
        _refuse(cls, lambda options: options.computed, "an action has no results")

    def plan(self) -> Awaitable[None] | None:
        """Raises if the action could not work. Unlike `validate` it has the provider. It may see `UNKNOWN`."""
        return None

    def invoke(self) -> Awaitable[None] | None:
        raise NotImplementedError


class Provider(_Subject):
    """Its fields are the arguments of the `provider` block. Each configuration gets an instance for each phase."""

    _resources: ClassVar[Sequence[type[Resource]]] = ()
    _data_sources: ClassVar[Sequence[type[DataSource]]] = ()
    _ephemeral_classes: ClassVar[Sequence[type[Ephemeral]]] = ()
    _action_classes: ClassVar[Sequence[type[Action]]] = ()
    _functions: ClassVar[Sequence[Signature]] = ()
    _declared_version: ClassVar[Version | None] = None

    def __init_subclass__(
        cls,
        *,
        resources: Sequence[type[Resource]] = (),
        data_sources: Sequence[type[DataSource]] = (),
        ephemerals: Sequence[type[Ephemeral]] = (),
        actions: Sequence[type[Action]] = (),
        functions: Sequence[Callable[..., object]] = (),
        version: str | None = None,
    ) -> None:
        super().__init_subclass__()
        if version is not None:
            try:
                cls._declared_version = Version.parse(str(version))
            except ConfigError as error:
                raise DefinitionError(f"{cls.__name__}: {error.diagnostics[0].detail}") from None
        _refuse_names(cls, {"alias", "count", "depends_on", "for_each", "source", "version"})
        _refuse(cls, lambda options: options.computed or options.write_only, "a provider has only plain arguments")
        cls._resources = [*cls._resources, *resources]
        cls._data_sources = [*cls._data_sources, *data_sources]
        cls._ephemeral_classes = [*cls._ephemeral_classes, *ephemerals]
        cls._action_classes = [*cls._action_classes, *actions]
        cls._functions = [*cls._functions, *map(signature_of, functions)]
        _check_members(cls._resources, Resource, ("create", "delete"))
        _check_members(cls._data_sources, DataSource, ("read",))
        _check_members(cls._ephemeral_classes, Ephemeral, ("open",))
        _check_members(cls._action_classes, Action, ("invoke",))
        _refuse_twins([each.name for each in cls._functions])

    def configure(self) -> Awaitable[None] | None:
        """Checks the arguments, and sets up what the resources share, such as a client."""
        return None

    def close(self) -> Awaitable[None] | None:
        """Releases what `configure` set up."""
        return None


def type_name_of(member: type[_Member[Any]], provider_name: str) -> str:
    """`HTTPCheck` of the provider `web` is `web_http_check`."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", member.__name__).lower()
    return member._type_name or f"{provider_name}_{words}"
