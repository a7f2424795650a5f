"""What courier has put on each host. It is stored in the resource's private state, so a failed rollout can resume.

A release moves through the fields of its host's record: `broken` while its setup runs, then `staged`, `serving`,
`previous` and `retired`, until it is cleaned up. It is in exactly one of them for as long as it may be on the host.
"""

from __future__ import annotations

import msgspec
from msgspec import Struct, field

from landform.bundled.courier.model import CourierError, Health, Status, Target

_FORMAT = 1


class Release(Struct, frozen=True, omit_defaults=True):
    id: str
    fingerprint: str
    # The checks that it passed on this host, and must pass again after a rollback.
    health: Health | None = None
    ports: tuple[int, ...] = ()  # empty for a built-in class, whose script waits for them


class HostRecord(Struct, omit_defaults=True):
    target: Target  # kept so that a host can be cleaned after it has left the configuration
    status: Status = "missing"  # "failed" stays until an apply has seen the service pass its checks
    serving: Release | None = None
    staged: Release | None = None  # set up, and not yet started
    previous: Release | None = None  # stopped, and kept for a rollback until the rollout has finished
    retired: list[str] = []  # releases to clean up
    broken: list[str] = []  # the same, but their setup did not finish, so their cleanup may fail
    trees: dict[str, str] = {}  # by release, the hash of the runtime that set it up

    @property
    def releases(self) -> list[str]:
        kept = (self.serving, self.staged, self.previous)
        return [*(release.id for release in kept if release), *self.retired, *self.broken]

    @property
    def current_tree(self) -> str:
        """The hash of a runtime that the host has, by preference that of the serving release."""
        return next(self.trees[release] for release in self.releases if release in self.trees)

    def serves(self, fingerprint: str) -> bool:
        return self.serving is not None and self.serving.fingerprint == fingerprint

    def retire_staged(self) -> None:
        if self.staged:
            self.retired.append(self.staged.id)
            self.staged = None

    def stage_previous(self) -> None:
        self.retire_staged()
        self.staged, self.previous = self.previous, None

    def retire_previous(self) -> None:
        if self.previous:
            self.retired.append(self.previous.id)
            self.previous = None


class DeploymentState(Struct):
    latest: Release
    hosts: dict[str, HostRecord] = {}  # by `Target.identity`
    # The hosts where `setup` has begun for the latest release. It must not run twice for one ID.
    setup_begun: set[str] = field(default_factory=set, name="spent")
    is_reusable: bool = field(default=True, name="shareable")  # whether more hosts may get the latest release's ID
    host_keys: dict[str, str] = {}
    format: int = _FORMAT

    def forget_unused_keys(self) -> None:
        """If a removed address is added again later, it may belong to another machine."""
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
    """For a resource written by seal-io/courier, which put one release on every host and kept no private state.

    It wrote no address on the hosts, so a host that is added later may already hold that release.
    """
    hosts = {target.identity: HostRecord(target, "unknown", serving=release) for target in targets}
    return DeploymentState(release, hosts, is_reusable=False)
