"""What courier has put on each host. It lives in the resource's private state, so a failed rollout can resume."""

from __future__ import annotations

import msgspec
from msgspec import Struct

from landform.bundled.courier.model import CourierError, Status, Target

_FORMAT = 1


class Release(Struct, frozen=True):
    id: str
    fingerprint: str


class HostRecord(Struct, omit_defaults=True):
    target: Target  # kept so that a host can be cleaned after it has left the configuration
    status: Status = "missing"
    serving: Release | None = None
    staged: Release | None = None  # set up, and not yet started
    retired: list[str] = []  # releases to clean up
    broken: list[str] = []  # the same, but their setup did not finish, so their cleanup may fail
    trees: dict[str, str] = {}  # by release, the hash of the runtime that set it up

    @property
    def releases(self) -> list[str]:
        return [*(release.id for release in (self.serving, self.staged) if release), *self.retired, *self.broken]

    @property
    def proven_tree(self) -> str:
        """That of the serving release, if there is one."""
        return next(self.trees[release] for release in self.releases if release in self.trees)


class DeploymentState(Struct):
    latest: Release
    hosts: dict[str, HostRecord] = {}  # by `Target.identity`
    spent: set[str] = set()  # hosts where `setup` has begun for the latest release, and must not again
    shareable: bool = True  # whether the latest release may go to more hosts
    host_keys: dict[str, str] = {}
    format: int = _FORMAT

    def forget_unused_keys(self) -> None:
        """An address that returns later may well be another machine."""
        used = {hop.address.authority for record in self.hosts.values() for hop in record.target.route}
        self.host_keys = {address: key for address, key in self.host_keys.items() if address in used}

    def encode(self) -> object:
        return msgspec.to_builtins(self, order="deterministic")


class _Header(Struct):
    format: int


def decode_state(data: object) -> DeploymentState:
    try:
        if (written := msgspec.convert(data, _Header).format) > _FORMAT:
            raise CourierError(f"It has format {written}, of a later landform; this one reads format {_FORMAT}.")
        return msgspec.convert(data, DeploymentState)
    except msgspec.ValidationError as error:
        raise CourierError(f"It is damaged: {error}.") from error


def state_of_original(targets: tuple[Target, ...], release: Release) -> DeploymentState:
    """The original put one release on every host. It wrote no address there, so an added host may already hold it."""
    hosts = {target.identity: HostRecord(target, "unknown", serving=release) for target in targets}
    return DeploymentState(release, hosts, shareable=False)
