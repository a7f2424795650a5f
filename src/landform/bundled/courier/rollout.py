"""Carries out what `decide` calls for, and updates the private state at each step.

The private state must be true at every `await`, because a timeout or an interrupt can end the work there and the state
is then stored as it stands. So a host is marked "failed" before its service is touched, and loses that mark only when a
release has passed its checks there. A failed host always needs work, so no later plan takes it for done.

A switch stops one release and starts another. If that one fails, the host goes back to the release it had. A rollback
of the earlier batches is the same switch in the other direction, to the release that was kept as `previous`.

A run that is killed stores nothing, and leaves releases that the state does not know. These strays are found by the
deployment's ID and the host's address in their directories, and are cleaned up like any retired release.
"""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress

from msgspec.structs import replace

from landform.bundled.courier.decide import Need, batches, need_of, release_for
from landform.bundled.courier.fleet import Fleet, Problem
from landform.bundled.courier.machine import SECONDS_TO_RESTORE, Machine
from landform.bundled.courier.model import CourierError, ReleaseExists
from landform.bundled.courier.private_state import HostRecord, Release
from landform.bundled.courier.release_files import fingerprint
from landform.remote.address import parse_address


def new_id() -> str:
    return secrets.token_hex(8)


async def refresh(fleet: Fleet) -> None:
    async def refresh_host(machine: Machine) -> None:
        await _refresh_host(machine)
        # A stray runs only where the known release was stopped, so a healthy host is spared the search.
        if machine.record.status != "running":
            for release in await _retire_strays(fleet, machine):
                machine.warn(f"a run that was killed left the release {release}, which the next apply removes")

    await fleet.each([record for record in fleet.state.hosts.values() if record.serving], refresh_host)


async def destroy(fleet: Fleet) -> None:
    await _remove_hosts(fleet, list(fleet.state.hosts.values()))


async def roll_out(fleet: Fleet) -> None:
    await _Rollout(fleet).run()


def has_reached_all_targets(fleet: Fleet) -> bool:
    """Whether every target serves the wanted release and has passed its checks."""
    deployment, wanted = fleet.deployment, fingerprint(fleet.deployment.artifact)
    records = (fleet.state.hosts.get(target.identity) for target in deployment.targets)
    return all(record and need_of(record, wanted, deployment.health) is Need.NOTHING for record in records)


class _Rollout:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._state = fleet.state
        self._deployment = fleet.deployment
        self._fingerprint = fingerprint(fleet.deployment.artifact)
        self._fresh_id = new_id()
        self._tree_hash = ""  # empty if the runtime was not fetched
        self._returned: set[str] = set()  # the hosts that went back to the old release

    async def run(self) -> None:
        """Each phase runs only if all before it succeeded, so a failure never adds to the hosts that are down."""
        self._register_targets()
        preparation = (self._check_runtime, self._follow_moved_hosts, self._set_up, self._check_http_clients)
        for phase in (*preparation, self._check_running_hosts, self._switch_batches, self._finish):
            await phase()
            if self._fleet.errors:
                return

    def _register_targets(self) -> None:
        state = self._state
        if state.latest.fingerprint != self._fingerprint:
            state.latest, state.setup_begun, state.is_reusable = Release(new_id(), self._fingerprint), set(), True
        for target in self._deployment.targets:
            state.hosts.setdefault(target.identity, HostRecord(target)).target = target
        for record in self._wanted(Need.NOTHING):
            assert record.serving
            record.serving = replace(record.serving, health=self._deployment.health)  # removed, or with a new timeout
        for record in self._wanted(Need.INSTALL):
            if record.previous and record.previous.fingerprint == self._fingerprint:
                record.stage_previous()  # the configuration was reverted in the middle of a rollout

    def _wanted(self, *needs: Need) -> list[HostRecord]:
        records = (self._state.hosts[target.identity] for target in self._deployment.targets)
        return [record for record in records if self._need(record) in needs]

    def _need(self, record: HostRecord) -> Need:
        return need_of(record, self._fingerprint, self._deployment.health)

    def _with_checks(self, release: Release | None) -> Release:
        assert release
        health = self._deployment.health
        ports = self._deployment.artifact.ports if self._deployment.runtime.source else ()
        # The health check covers its own port, also where a firewall rule forwards it and no socket shows.
        return replace(release, health=health, ports=tuple(port for port in ports if not health or port != health.port))

    def _batches(self, records: list[HostRecord]) -> list[Sequence[HostRecord]]:
        return batches(records, len(self._deployment.targets), self._deployment.max_surge)

    def _removed(self) -> list[HostRecord]:
        wanted = {target.identity for target in self._deployment.targets}
        return [record for identity, record in self._state.hosts.items() if identity not in wanted]

    async def _check_runtime(self) -> None:
        """Fetches the scripts for a new release. If git fails, hosts that have scripts go on with those."""
        if not (installing := self._wanted(Need.INSTALL)):
            return
        try:
            tree = await self._fleet.scripts.tree()
        except CourierError as error:
            if not all(record.trees for record in installing):
                raise
            self._fleet.scripts.fetch_failure = str(error)
            return
        for record in installing:
            tree.require_script(self._deployment.runtime.class_name, record.target.os)
        self._tree_hash = tree.hash

    async def _follow_moved_hosts(self) -> None:
        if any(record.releases for record in self._removed()):
            await self._fleet.each(
                [record for record in self._wanted(Need.INSTALL) if not record.releases], self._adopt
            )

    async def _adopt(self, machine: Machine) -> None:
        """If this added host is a removed one under a new address, takes over its record."""
        for release in sorted({record.releases[0] for record in self._removed() if record.releases}):
            label = await machine.address_of(release)
            holders = [record for record in self._removed() if release in record.releases]
            if label is not None and (former := _labelled(holders, label)):
                identity = machine.record.target.identity
                del self._state.hosts[former.target.identity]
                machine.record = self._state.hosts[identity] = replace(former, target=machine.record.target)
                self._state.setup_begun |= {identity} if former.target.identity in self._state.setup_begun else set()
                if former.serving:
                    await _refresh_host(machine)
                await machine.relabel(release)
                return

    async def _set_up(self) -> None:
        await self._fleet.each(self._wanted(Need.INSTALL), self._install)

    async def _install(self, machine: Machine) -> None:
        record = machine.record
        if not record.serving:
            record.status = "failed"  # until it is set up
        await machine.connect()
        release = release_for(self._state, record.target.identity, self._fresh_id)
        self._state.setup_begun.add(record.target.identity)
        record.trees[release.id] = self._tree_hash or record.current_tree
        record.retire_staged()
        record.broken.append(release.id)
        try:
            await machine.set_up(release.id, self._deployment.artifact, self._deployment.id)
        except ReleaseExists:
            # To clean it up later might end the service of another target.
            record.broken.remove(release.id)
            del record.trees[release.id]
            raise
        record.broken.remove(release.id)
        record.staged = release
        if not record.serving:
            record.status = "stopped"

    async def _check_http_clients(self) -> None:
        if (health := self._deployment.health) and health.path:
            await self._fleet.each(self._wanted(Need.CHECK, Need.START, Need.SWITCH), Machine.require_http_client)

    async def _check_running_hosts(self) -> None:
        """Tries a new or changed health check on the services as they run."""

        async def check(machine: Machine) -> None:
            record, release = machine.record, self._with_checks(machine.record.serving)
            await machine.connect()
            record.status = "failed"
            record.status, record.serving = await machine.check(release), release

        await self._fleet.each(self._wanted(Need.CHECK), check)

    async def _switch_batches(self) -> None:
        try:
            for batch in self._batches(self._wanted(Need.START, Need.SWITCH)):
                await self._fleet.each(batch, self._bring_up)
                if self._fleet.errors:
                    if self._deployment.rolls_back:
                        await self._roll_back_batches()
                    self._describe_outcome()
                    return
        except asyncio.CancelledError:
            self._describe_outcome()
            raise

    async def _bring_up(self, machine: Machine) -> None:
        record = machine.record
        if self._need(record) is Need.START:
            await self._start_again(machine)
            return
        if record.serving and record.status == "missing":
            record.broken.append(record.serving.id)
            record.serving = None
        # What is left of an earlier release may hold the ports.
        await _clean_up(machine)
        await machine.connect()
        record.staged = self._with_checks(record.staged)
        if not await self._switch(machine, "Failed"):
            self._returned.add(record.target.identity)
        elif not self._deployment.rolls_back:
            record.retire_previous()
        await _clean_up_after_switch(machine)

    async def _start_again(self, machine: Machine) -> None:
        record, release = machine.record, self._with_checks(machine.record.serving)
        await _clean_up(machine)  # another release that still runs would answer the check in its place
        if record.status == "failed":
            record.status = await machine.recover(release)
        else:
            record.status = "failed"
            record.status = await machine.start(release)
        record.serving = release

    async def _switch(self, machine: Machine, summary: str) -> bool:
        """Replaces the serving release with the staged one. If that fails, restores it and returns False."""
        try:
            switched = await self._fleet.attempt(machine, _replace_service, summary)
        except asyncio.CancelledError:
            # Even past the deadline, a host is not left between two releases.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._restore(machine), SECONDS_TO_RESTORE)
            raise
        if not switched:
            await _despite_cancellation(asyncio.create_task(self._restore(machine)))
        return switched

    async def _restore(self, machine: Machine) -> None:
        record, attempt = machine.record, self._fleet.attempt
        is_stopped = not record.retired or await attempt(
            machine, lambda _: machine.stop(record.retired[-1]), "Rollback failed"
        )

        async def restart(_: Machine) -> None:
            assert record.serving
            status = await machine.start(record.serving, is_restoring=True)
            # While the other release may still run, there is no telling which of them passed the check.
            record.status = status if is_stopped else "failed"

        if record.serving:
            await attempt(machine, restart, "Rollback failed")

    async def _roll_back_batches(self) -> None:
        """The last batch goes first. The rollback ends if it leaves a host down, so that it cannot take down all."""
        switched = [record for record in self._wanted(Need.NOTHING, Need.START) if record.previous]
        for batch in reversed(self._batches(switched)):
            await self._fleet.each(batch, self._roll_back, "Rollback failed")
            if any(record.status == "failed" for record in batch):
                return
        # With the new release gone from the hosts that it never reached, the old configuration plans no change.
        unreached = [record for record in self._wanted(Need.SWITCH) if record.serving]
        for record in unreached:
            record.retire_staged()
        await self._fleet.each(unreached, _clean_up_after_switch, "Cleanup failed")

    async def _roll_back(self, machine: Machine) -> None:
        record = machine.record
        await _clean_up(machine)
        await machine.connect()
        record.stage_previous()
        if await self._switch(machine, "Rollback failed"):
            self._returned.add(record.target.identity)
            record.retire_previous()
            await _clean_up_after_switch(machine)

    def _describe_outcome(self) -> None:
        lines = [f"{record.target.address}: {self._outcome_on(record)}" for record in self._wanted(*Need)]
        self._fleet.outcome = Problem(
            "The rollout did not finish", "\n  ".join(["It left the hosts like this:", *lines])
        )

    def _outcome_on(self, record: HostRecord) -> str:
        if not record.serving:
            return "no service" + (", and no earlier release to return to" if record.status == "failed" else "")
        is_new = record.serves(self._fingerprint)
        release = f"the {'new' if is_new else 'old'} release {record.serving.id}"
        if record.status in ("failed", "stopped", "missing"):
            return f"{record.status}, on {release}"
        if record.target.identity in self._returned:
            return f"rolled back to {release}"
        if is_new and self._deployment.rolls_back:
            has_earlier = len(record.releases) > 1
            return f"on {release}, {'not rolled back' if has_earlier else 'with no earlier one to return to'}"
        return f"on {release}"

    async def _finish(self) -> None:
        """Removed hosts go last, so the service keeps its capacity until the new hosts carry it."""
        with_leftovers = [record for record in self._wanted(Need.NOTHING) if len(record.releases) > 1]
        for record in with_leftovers:
            record.retire_staged()
            record.retire_previous()
        await self._fleet.each(with_leftovers, _clean_up_after_switch)
        await _remove_hosts(self._fleet, self._removed())


async def _refresh_host(machine: Machine) -> None:
    record = machine.record
    assert record.serving
    # `state` says "running" of a process that never opened its port, so it cannot clear a failure.
    has_failed = record.status == "failed"
    record.status = "failed" if has_failed else "unknown"
    status = await machine.status(record.serving.id)
    if status == "missing":  # the host may have been rebuilt
        record.retire_staged()
        record.retire_previous()
    if status == "missing" or not has_failed:
        record.status = status


async def _retire_strays(fleet: Fleet, machine: Machine) -> list[str]:
    record, strays = machine.record, []
    for release in await machine.releases_of(fleet.deployment.id):
        # A release with another address in it may belong to a second target on this machine.
        if release in record.releases or not _labelled([record], await machine.address_of(release) or ""):
            continue
        if record.trees:
            record.trees[release] = record.current_tree
        record.broken.append(release)  # one that does not run may be half set up
        if await machine.status(release) == "running":
            record.retired.append(record.broken.pop())
        strays.append(release)
    return strays


async def _replace_service(machine: Machine) -> None:
    record = machine.record
    old, new = record.serving, record.staged
    assert new
    record.status = "failed"
    if old:
        await machine.stop(old.id)
    # A release that fails to start is not tried again.
    record.retire_staged()
    record.status = await machine.start(new)
    record.retired.remove(new.id)
    record.retire_previous()
    record.serving, record.previous = new, old


async def _despite_cancellation(task: asyncio.Task[None]) -> None:
    """Awaits the task. If the operation is cancelled meanwhile, the task still gets some time to finish."""
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(TimeoutError):
            await asyncio.wait_for(task, SECONDS_TO_RESTORE)
        raise


async def _clean_up(machine: Machine) -> None:
    record = machine.record
    for releases, may_fail in ((record.retired, False), (record.broken, True)):
        while releases:
            await machine.discard(releases[0], may_fail=may_fail)
            del releases[0]


async def _clean_up_after_switch(machine: Machine) -> None:
    record = machine.record
    has_two_trees = len(set(record.trees.values())) > 1
    await _clean_up(machine)
    if has_two_trees and record.serving:
        await machine.status(record.serving.id)  # puts the serving release's scripts back in runtime/


async def _remove_hosts(fleet: Fleet, records: list[HostRecord]) -> None:
    async def remove(machine: Machine) -> None:
        record = machine.record
        if record.releases:
            await _retire_strays(fleet, machine)
        record.retire_staged()
        record.retire_previous()
        if record.serving:
            was_missing, record.status = record.status == "missing", "failed"
            await machine.discard(record.serving.id, may_fail=was_missing)
            record.serving = None
        await _clean_up(machine)
        del fleet.state.hosts[record.target.identity]

    await fleet.each(records, remove)


def _labelled(holders: list[HostRecord], label: str) -> HostRecord | None:
    """The host whose address the machine holds. seal-io/courier wrote none: then only a sole holder counts."""
    if not label:
        return holders[0] if len(holders) == 1 else None
    for record in holders:
        with suppress(ValueError):
            if parse_address(label, record.target.route[-1].kind).authority == record.target.identity:
                return record
    return None
