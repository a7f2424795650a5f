"""One provisioner block, ready to validate and to run."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable

from msgspec.structs import replace

from landform.config.model import ProvisionerBlock
from landform.diagnostics import ConfigError, Error, ExternalError
from landform.engine.findings import Findings, Place, masked
from landform.engine.interrupt import Interrupt
from landform.events import Listener, ProvisionerFinished, ProvisionerOutput, ProvisionerStarted
from landform.language.bodies import CompiledBody
from landform.language.scope import Scope
from landform.provider import Provisioner
from landform.syntax.tree import Body
from landform.values.marks import strip_marks
from landform.values.value import Value, object_of


class Provisioning:
    def __init__(
        self, block: ProvisionerBlock, shared_connection: Body | None, find: Callable[[str], Provisioner | None]
    ) -> None:
        provisioner = find(block.type)
        if provisioner is None:
            detail = f'There is no provisioner "{block.type}": landform has local-exec, remote-exec and file.'
            raise ConfigError("Unsupported provisioner", detail, at=block.range)
        self.block, self._provisioner = block, provisioner
        self._body = CompiledBody(block.body, provisioner.schema)
        # A local provisioner uses no connection, but what the connection refers to is still a dependency.
        bodies = [body for body in (shared_connection, block.connection) if body]
        remote = provisioner if provisioner.connection_schema or not bodies else find("remote-exec")
        schema = remote.connection_schema if remote else None
        self._connections = [CompiledBody(body, schema) for body in bodies] if schema else []
        if self._connections and not any("host" in each.argument_references for each in self._connections):
            raise ConfigError("Missing required argument", 'The argument "host" must be set.', at=bodies[0].range)
        self.references = [each for body in (self._body, *self._connections) for each in body.references]

    def validate(self, scope: Scope, findings: Findings, address: object) -> None:
        config = self._body.evaluate(scope)
        self._connection(scope)
        try:
            self._provisioner.validate(strip_marks(config))
        except Error as error:
            Place(findings, address, self.block.range, self._body).check(error.diagnostics, config)

    def _connection(self, scope: Scope) -> Value | None:
        """The provisioner's own settings, over those of its resource."""
        if not self._connections or not self._provisioner.connection_schema:
            return None
        shared, *own = [body.evaluate(scope) for body in self._connections]
        overrides = {name: item for each in own for name, item in each.raw.items() if not item.is_null}
        return object_of(shared.raw | overrides)

    async def run(self, scope: Scope, findings: Findings, address: str, emit: Listener, interrupt: Interrupt) -> None:
        name, config, connection = self.block.type, self._body.evaluate(scope), self._connection(scope)
        secrets = [config, connection] if connection else [config]
        if not all(each.is_wholly_known for each in secrets):
            raise ConfigError("Invalid provisioner configuration", "It is not wholly known.", at=self.block.range)
        place = Place(findings, address, self.block.range, self._body)

        def output(line: str) -> None:
            if not config.deep_marks:
                emit(ProvisionerOutput(address, name, masked(line, *secrets)))

        emit(ProvisionerStarted(address, name))
        if config.deep_marks:
            emit(ProvisionerOutput(address, name, "(output suppressed due to sensitive value in config)"))
        try:
            work = self._provisioner.run(strip_marks(config), connection and strip_marks(connection), output)
            await _until_interrupted(work, interrupt)
        except Error as error:
            emit(ProvisionerFinished(address, name, failed=True))
            failures = error.diagnostics
            if config.deep_marks:
                # The command and its output may hold the secret in any form.
                detail = "It failed. The details are not shown, because its configuration is sensitive."
                failures = tuple(replace(each, detail=detail) for each in failures)
            located = [place.locate(each, *secrets) for each in failures]
            if interrupt.requested or not self.block.continue_on_failure:
                raise Error(located) from None
            for each in located:
                emit(ProvisionerOutput(address, name, f"Failed, and on_failure = continue: {each.detail}"))
        else:
            emit(ProvisionerFinished(address, name))


async def _until_interrupted(work: Awaitable[None], interrupt: Interrupt) -> None:
    """A provisioner has no result to wait for, so an interrupt ends it, and its object stays tainted."""
    task, loop = asyncio.ensure_future(work), asyncio.get_running_loop()
    with interrupt.watched_by(lambda: loop.call_soon_threadsafe(task.cancel)):
        if interrupt.requested:
            task.cancel()
        try:
            await task
        except asyncio.CancelledError:
            if interrupt.forced:
                raise
            raise ExternalError("Provisioner interrupted", "It was stopped before it had finished.") from None
