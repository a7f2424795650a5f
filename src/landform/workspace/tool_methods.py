"""The methods of `Workspace` that describe the configuration and the state, or fetch and package what it needs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import json

from landform.diagnostics import ConfigError
from landform.workspace.base import StrPath, WorkspaceBase, path_text, several

if TYPE_CHECKING:
    from landform.state.view import State
    from landform.workspace.console import Console


def _check_format(format: str, what: str = "A state") -> None:
    if format not in ("text", "json"):
        raise ConfigError("Unsupported format", f'{what} is rendered as "text" or "json".')


class ToolMethods(WorkspaceBase):
    @contextmanager
    def console(self, scope: str | None = None) -> Iterator[Console]:
        """For evaluating expressions against the configuration and the state. Providers run until the block ends.

        `scope` is the address of a module instance to evaluate in, in place of the root module.
        """
        from landform.operations.inspection import console
        from landform.workspace.console import Console

        with console(self._session, scope) as evaluate:
            yield Console(evaluate)

    def dependencies(self) -> dict[str, tuple[str, ...]]:
        """For each resource block, the nearest blocks that it depends on."""
        from landform.operations.inspection import block_dependencies

        return block_dependencies(self._session)

    def render_state(
        self,
        format: Literal["text", "json"] = "text",
        *,
        state: State | None = None,
        colour: bool = False,
        show_sensitive: bool = False,
    ) -> str:
        """This workspace's state, or another of its configuration, as `show` prints it. JSON hides nothing."""
        from landform.operations.inspection import state_schemas
        from landform.plans.json.state import state_json
        from landform.render.paint import Painter
        from landform.render.state import state_text
        from landform.state.view import snapshot_of

        _check_format(format)
        if state is None:
            with self._session.store() as store:
                snapshot = store.read()
        else:
            snapshot = snapshot_of(state).copy()
        schemas = state_schemas(self._session, snapshot) if snapshot.resources else {}
        if format == "json":
            return json.encode(state_json(snapshot, schemas)).decode()
        return state_text(snapshot, schemas, Painter(colour), reveal=show_sensitive)

    def render_instance(self, address: str, *, colour: bool = False, format: Literal["text", "json"] = "text") -> str:
        """One object, as `state show` prints it. JSON hides nothing."""
        from landform.operations.inspection import state_schemas
        from landform.operations.state_queries import one_object
        from landform.plans.json.state import object_json, stored_objects
        from landform.render.paint import Painter
        from landform.render.state import state_text

        _check_format(format)
        single, whole = one_object(self._session, address)
        schemas = state_schemas(self._session, single)
        if format == "json":
            return json.encode(object_json(*next(stored_objects(single, schemas)))).decode()
        return state_text(single, schemas, Painter(colour), part_of=whole)

    def render_config(self) -> str:
        """The configuration in the JSON form that it has in a plan."""
        from landform.plans.json.configuration import config_json

        return json.encode(config_json(self._session.config(), {})).decode()

    def render_providers(self) -> str:
        """The providers that each module and the state need, as `providers` prints them."""
        from landform.render.providers import providers_text

        config = self._session.config(lenient=True)
        if not config.module.files:
            raise ConfigError("No configuration files", f"There is no .tf file in {self._session.context.directory}.")
        with self._session.store() as store:
            return providers_text(config, store.read())

    def render_modules(self, format: Literal["text", "json"] = "text") -> str:
        """The modules that the configuration calls, with their installed versions, as `modules` prints them."""
        from landform.operations.module_calls import installed_calls
        from landform.render.modules import modules_json, modules_text

        _check_format(format, "The list of modules")
        calls = installed_calls(self._session)
        return json.encode(modules_json(calls)).decode() if format == "json" else modules_text(calls)

    def provider_schemas(self) -> dict[str, Any]:
        """The peers' document of the schemas of the providers that the configuration or the state uses."""
        from landform.operations.inspection import provider_schemas
        from landform.render.schemas import schemas_json

        return schemas_json(provider_schemas(self._session))

    def install_modules(self, *, upgrade: bool = False, test_directory: StrPath | None = None) -> None:
        """The part of `init` that installs modules."""
        from landform.operations.initialise import install_modules

        install_modules(self._session, upgrade, path_text(test_directory))

    def generate(self, *, check: bool = False) -> list[str]:
        """Writes `bindings/`, and the JSON of each Python file. Returns the paths that it changed.

        With `check` it writes nothing, and raises if any JSON is missing or out of date.
        """
        from landform.operations.generation import check_generated, generate

        if not check:
            return generate(self._session)
        check_generated(self._session)
        return []

    def lock_providers(
        self,
        *providers: str,
        platforms: Iterable[str] = (),
        filesystem_mirror: StrPath | None = None,
        network_mirror: str | None = None,
    ) -> bool:
        """Records the checksums of these providers, or of all, in the lock file. Returns whether that changed."""
        from landform.operations.provider_packages import lock_providers

        return lock_providers(
            self._session,
            platforms=several(platforms),
            only=providers,
            filesystem_mirror=path_text(filesystem_mirror),
            network_mirror=network_mirror,
        )

    def mirror_providers(self, directory: StrPath, *, platforms: Iterable[str] = ()) -> None:
        """Saves the providers that the configuration needs as a mirror."""
        from landform.operations.provider_packages import mirror_providers

        mirror_providers(self._session, self._session.context.directory / directory, several(platforms))

    def package_provider(self, name: str, directory: StrPath, *, version: str | None = None) -> Path:
        """Adds a Python provider to a filesystem mirror, as a plugin for the peers. Returns its executable."""
        from landform.operations.python_providers import module_folders, package_provider

        session, allowed = self._session, self._session.settings.local_providers

        def modules() -> Iterator[str]:
            yield from module_folders(session.config(lenient=True))

        return package_provider(
            name, Path(directory), session.context, version=version, local_providers=allowed, modules=modules()
        )
