"""The workspace as landform's own commands see it: the public operations, and some that are not yet public."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING

from landform.context import Context
from landform.operations.session import Session, Settings
from landform.workspace.facade import Workspace
from landform.workspace.results import Plan, changeset_of, config_of

if TYPE_CHECKING:
    from landform.addresses import ProviderSource
    from landform.config.model import Config
    from landform.operations.initialise import InitOptions
    from landform.plans.model import PlanOptions, Schemas
    from landform.schema import ProviderSchema
    from landform.state.model import Snapshot
    from landform.values.value import Value


class ExtendedWorkspace(Workspace):
    def __init__(self, context: Context, settings: Settings) -> None:
        self._session = Session(context, settings)

    @property
    def session(self) -> Session:
        """For the functions of this package that take one."""
        return self._session

    def init_with(self, options: InitOptions) -> bool:
        """Returns whether the directory has any configuration."""
        from landform.operations.initialise import initialise

        return initialise(self._session, options)

    def plan_with(self, options: PlanOptions) -> Plan:
        from landform.operations.lifecycle import plan

        return Plan(*plan(self._session, options))

    def locked_for(self, plan: Plan) -> AbstractContextManager[object]:
        """`locked`, for a plan whose files may have changed since it was saved."""
        from landform.operations.lifecycle import planned_store

        return planned_store(self._session, changeset_of(plan), config_of(plan))

    def import_object(self, address: str, identifier: str) -> None:
        from landform.operations.lifecycle import import_object

        import_object(self._session, address, identifier)

    def console(self) -> AbstractContextManager[Callable[[str], Value]]:
        """Gives a function that evaluates an expression in the root module, against the state."""
        from landform.operations.inspection import console

        return console(self._session)

    def snapshot(self) -> Snapshot:
        with self._session.store() as store:
            return store.read()

    def config(self, plan: Plan | None = None) -> Config:
        """The configuration on disk, or the one inside a plan."""
        from landform.operations.lifecycle import planned_config

        return self._session.config() if plan is None else planned_config(self._session, changeset_of(plan))

    def schemas(self, plan: Plan | None = None) -> dict[ProviderSource, ProviderSchema]:
        """The schema of each provider that the configuration or the state uses, by its source as spelled."""
        from landform.operations.inspection import provider_schemas

        state = self.snapshot() if plan is None else changeset_of(plan).prior_state
        return provider_schemas(self._session, self.config(plan), state)

    def schemas_for(self, state: Snapshot) -> Schemas:
        """The schemas that decode this state's objects."""
        from landform.operations.inspection import state_schemas

        return state_schemas(self._session, state)

    def dependencies(self) -> dict[str, tuple[str, ...]]:
        """For each resource block, the nearest blocks that it depends on."""
        from landform.operations.inspection import block_dependencies

        return block_dependencies(self._session)
