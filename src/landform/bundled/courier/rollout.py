"""Carries out what `decide` calls for, noting each step in the private state as it happens."""

from __future__ import annotations

import asyncio
import secrets
from contextlib import suppress

from msgspec.structs import replace

from landform.bundled.courier.decide import Need, batches, need_of, release_for
from landform.bundled.courier.fleet import Fleet
from landform.bundled.courier.machine import SECONDS_TO_RESTORE, Machine
from landform.bundled.courier.model import CourierError, ReleaseExists
from landform.bundled.courier.private_state import HostRecord, Release
from landform.bundled.courier.release_files import fingerprint
from landform.remote.address import parse_address


def new_id() -> str:
    return secrets.token_hex(8)


async def refresh(fleet: Fleet) -> None:
    async def look(machine: Machine) -> None:
        record = machine.record
        assert record.serving
        record.status = "unknown"
        record.status = await machine.status(record.serving.id)
        if record.status == "missing":
            _retire_staged(record)  # the host may have been rebuilt

    await fleet.each([record for record in fleet.state.hosts.values() if record.serving], look)


async def destroy(fleet: Fleet) -> None:
    await _remove_hosts(fleet, list(fleet.state.hosts.values()))


async def roll_out(fleet: Fleet) -> None:
    await _Rollout(fleet).run()


class _Rollout:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        self._state = fleet.state
        self._deployment = fleet.deployment
        self._fingerprint = fingerprint(fleet.deployment.artifact)
        self._spare_id = new_id()
        self._tree_hash = ""  # empty if the runtime was not fetched

    async def run(self) -> None:
        """Each phase runs only if all before it succeeded, so a failure never adds to the hosts that are down."""
        self._record_wishes()
        for phase in (self._check_runtime, self._follow_moved_hosts, self._set_up, self._switch, self._tidy):
            await phase()
            if self._fleet.errors:
                return

    def _record_wishes(self) -> None:
        state = self._state
        if state.latest.fingerprint != self._fingerprint:
            state.latest, state.spent, state.shareable = Release(new_id(), self._fingerprint), set(), True
        for target in self._deployment.targets:
            state.hosts.setdefault(target.identity, HostRecord(target)).target = target

    def _wanted(self, *needs: Need) -> list[HostRecord]:
        records = (self._state.hosts[target.identity] for target in self._deployment.targets)
        return [record for record in records if need_of(record, self._fingerprint) in needs]

    def _removed(self) -> list[HostRecord]:
        wanted = {target.identity for target in self._deployment.targets}
        return [record for identity, record in self._state.hosts.items() if identity not in wanted]

    async def _check_runtime(self) -> None:
        """A new release gets the scripts as they are now. A git server that is down need not hold up a repair."""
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
                self._state.spent |= {identity} if former.target.identity in self._state.spent else set()
                if former.serving:
                    machine.record.status = await machine.status(former.serving.id)
                await machine.relabel(release)
                return

    async def _set_up(self) -> None:
        await self._fleet.each(self._wanted(Need.INSTALL), self._install)

    async def _install(self, machine: Machine) -> None:
        record = machine.record
        if not record.serving:
            record.status = "failed"  # until it is set up
        await machine.connect()
        release = release_for(self._state, record.target.identity, self._spare_id)
        self._state.spent.add(record.target.identity)
        record.trees[release.id] = self._tree_hash or record.proven_tree
        _retire_staged(record)
        record.broken.append(release.id)
        try:
            await machine.set_up(release.id, self._deployment.artifact)
        except ReleaseExists:
            # To clean it up later might end the service of another target.
            record.broken.remove(release.id)
            del record.trees[release.id]
            raise
        record.broken.remove(release.id)
        record.staged = release
        if not record.serving:
            record.status = "stopped"

    async def _switch(self) -> None:
        pending = self._wanted(Need.START, Need.SWITCH)
        for batch in batches(pending, len(self._deployment.targets), self._deployment.max_surge):
            await self._fleet.each(batch, self._bring_up)
            if self._fleet.errors:
                return

    async def _bring_up(self, machine: Machine) -> None:
        record = machine.record
        if record.serving and need_of(record, self._fingerprint) is Need.START:
            record.status = "failed"
            record.status = await machine.start(record.serving.id)
            return
        if record.serving and record.status == "missing":
            record.broken.append(record.serving.id)
            record.serving = None
        # What is left of an earlier release may hold the ports.
        await _sweep(machine)
        await machine.connect()
        try:
            switched = await self._fleet.attempt(machine, _replace_service)
        except asyncio.CancelledError:
            # Even past the deadline, a host is not left between two releases.
            with suppress(TimeoutError):
                await asyncio.wait_for(self._roll_back(machine), SECONDS_TO_RESTORE)
            raise
        if not switched:
            # Shielded, since the deadline must not leave the host with neither release.
            await _despite_cancellation(asyncio.create_task(self._roll_back(machine)))
        has_two_trees = len(set(record.trees.values())) > 1
        await _sweep(machine)
        if has_two_trees and record.serving:
            await machine.status(record.serving.id)  # puts its own scripts back in runtime/

    async def _roll_back(self, machine: Machine) -> None:
        record = machine.record
        if record.retired:
            await self._fleet.attempt(machine, lambda _: machine.stop(record.retired[-1]), "Rollback failed")
        if record.serving:
            await self._fleet.attempt(machine, _restart, "Rollback failed")

    async def _tidy(self) -> None:
        """Removed hosts go last, so the service keeps its capacity until the new hosts carry it."""
        untidy = [record for record in self._wanted(Need.NOTHING) if len(record.releases) > 1]
        for record in untidy:
            _retire_staged(record)
        await self._fleet.each(untidy, _sweep)
        await _remove_hosts(self._fleet, self._removed())


async def _replace_service(machine: Machine) -> None:
    record = machine.record
    old, new = record.serving, record.staged
    assert new
    record.status = "failed"
    if old:
        await machine.stop(old.id)
    # A release that fails to start is not tried again.
    _retire_staged(record)
    record.status = await machine.start(new.id)
    record.serving, record.retired = new, [old.id] if old else []


async def _restart(machine: Machine) -> None:
    assert machine.record.serving
    machine.record.status = await machine.start(machine.record.serving.id)


async def _despite_cancellation(task: asyncio.Task[None]) -> None:
    try:
        await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(TimeoutError):
            await asyncio.wait_for(task, SECONDS_TO_RESTORE)
        raise


async def _sweep(machine: Machine) -> None:
    record = machine.record
    for releases, may_fail in ((record.retired, False), (record.broken, True)):
        while releases:
            await machine.discard(releases[0], may_fail=may_fail)
            del releases[0]


async def _remove_hosts(fleet: Fleet, records: list[HostRecord]) -> None:
    async def remove(machine: Machine) -> None:
        record = machine.record
        _retire_staged(record)
        if record.serving:
            was_missing, record.status = record.status == "missing", "failed"
            await machine.discard(record.serving.id, may_fail=was_missing)
            record.serving = None
        await _sweep(machine)
        del fleet.state.hosts[record.target.identity]

    await fleet.each(records, remove)


def _retire_staged(record: HostRecord) -> None:
    if record.staged:
        record.retired.append(record.staged.id)
        record.staged = None


def _labelled(holders: list[HostRecord], label: str) -> HostRecord | None:
    """The original wrote no address. Its release is then taken over only if just one host could have held it."""
    if not label:
        return holders[0] if len(holders) == 1 else None
    for record in holders:
        with suppress(ValueError):
            if parse_address(label, record.target.route[-1].kind).authority == record.target.identity:
                return record
    return None
