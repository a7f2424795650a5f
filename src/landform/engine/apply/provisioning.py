"""Runs one provisioner, and keeps secrets out of what it prints."""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable

from msgspec.structs import replace

from landform.diagnostics import ConfigError, Error, ExternalError
from landform.engine.evaluate.run import Run
from landform.engine.findings import Findings
from landform.engine.graph.provisioners import CompiledProvisioner
from landform.engine.interrupt import Interrupt
from landform.engine.providers.call_site import CallSite
from landform.events import ProvisionerFinished, ProvisionerOutput, ProvisionerStarted
from landform.language.scope import Scope
from landform.values.marks import strip_marks


async def provision(run: Run, findings: Findings, compiled: CompiledProvisioner, scope: Scope, address: str) -> None:
    block, config, connection = compiled.block, compiled.body.evaluate(scope), compiled.connection(scope)
    name, emit, site = block.type, run.emit, CallSite(findings, address, block.range, compiled.body)
    for each in [config, connection] if connection else [config]:
        if not each.is_wholly_known:
            raise ConfigError("Invalid provisioner configuration", "It is not wholly known.", at=block.range)
        site.conceal(each)

    def output(line: str) -> None:
        if not config.deep_marks:
            emit(ProvisionerOutput(address, name, site.mask(line)))

    emit(ProvisionerStarted(address, name))
    if config.deep_marks:
        emit(ProvisionerOutput(address, name, "(output suppressed due to sensitive value in config)"))
    try:
        work = compiled.provisioner.run(strip_marks(config), connection and strip_marks(connection), output)
        await site.answer(_until_interrupted(work, run.interrupt))
    except Error as error:
        emit(ProvisionerFinished(address, name, failed=True))
        failures = error.diagnostics
        if config.deep_marks:
            # The command and its output may hold the secret in any form.
            detail = "It failed. The details are not shown, because its configuration is sensitive."
            failures = tuple(replace(each, detail=detail) for each in failures)
        if run.interrupt.requested or not block.continue_on_failure:
            raise Error(failures) from None
        for failure in failures:
            emit(ProvisionerOutput(address, name, f"Failed, and on_failure = continue: {failure.detail}"))
    else:
        emit(ProvisionerFinished(address, name))


async def _until_interrupted(work: Awaitable[None], interrupt: Interrupt) -> None:
    """Runs a provisioner, and cancels it on the first interrupt. Its object then stays tainted."""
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
