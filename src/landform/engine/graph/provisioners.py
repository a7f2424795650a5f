"""A provisioner block, compiled with its connection."""

from __future__ import annotations

from collections.abc import Callable

from landform.config.model import ProvisionerBlock
from landform.diagnostics import ConfigError
from landform.language.bodies import CompiledBody
from landform.language.scope import Scope
from landform.provider import Provisioner
from landform.syntax.tree import Body
from landform.values.value import Value, object_of

FindProvisioner = Callable[[str], Provisioner | None]


class CompiledProvisioner:
    def __init__(self, block: ProvisionerBlock, shared_connection: Body | None, find: FindProvisioner) -> None:
        provisioner = find(block.type)
        if provisioner is None:
            detail = f'There is no provisioner "{block.type}": landform has local-exec, remote-exec and file.'
            raise ConfigError("Unsupported provisioner", detail, at=block.range)
        self.block, self.provisioner = block, provisioner
        self.body = CompiledBody(block.body, provisioner.schema)
        # A local provisioner uses no connection, but what the connection refers to is still a dependency.
        bodies = [body for body in (shared_connection, block.connection) if body]
        remote = provisioner if provisioner.connection_schema or not bodies else find("remote-exec")
        schema = remote.connection_schema if remote else None
        self._connections = [CompiledBody(body, schema) for body in bodies] if schema else []
        if self._connections and not any("host" in each.argument_references for each in self._connections):
            raise ConfigError("Missing required argument", 'The argument "host" must be set.', at=bodies[0].range)
        self.connection_references = [each for body in self._connections for each in body.references]

    def connection(self, scope: Scope) -> Value | None:
        """The provisioner's own settings, over those of its resource."""
        if not self._connections or not self.provisioner.connection_schema:
            return None
        shared, *own = [body.evaluate(scope) for body in self._connections]
        overrides = {name: item for each in own for name, item in each.raw.items() if not item.is_null}
        return object_of(shared.raw | overrides)
