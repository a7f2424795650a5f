"""What each workload is given, and what a correct engine makes of it. The HCL is in configurations/."""

import hashlib
import json
import uuid
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

LISTED = "terraform_data.group3"


@dataclass(frozen=True)
class Project:
    instances: int
    variables: dict[str, object] = field(default_factory=dict)
    proof: str = ""  # the output "proof" after apply
    state: str = ""  # the state to start from
    listing: tuple[str, ...] = ()  # what `state list LISTED` prints
    main: str = ""  # the configuration, if it is generated


def _digest(parts: Iterable[str]) -> str:
    return hashlib.sha256(",".join(parts).encode()).hexdigest()


def _tiny(size: int, salt: str) -> Project:
    return Project(1, {"salt": salt}, f"{salt}:{len(salt) + 8}")


def _counted(size: int, salt: str) -> Project:
    return Project(size, {"salt": salt, "size": size}, _digest(f"{salt}-{index}" for index in range(size)))


def _linked(size: int, salt: str) -> Project:
    keys = [f"k{index:07}" for index in range(size)]
    return Project(2 * size, {"salt": salt, "keys": keys}, _digest(f"{salt}-{key}".upper() for key in keys))


def _modules(size: int, salt: str) -> Project:
    return Project(size, {"salt": salt, "size": size}, _digest(f"{salt}-{index:05}" for index in range(size)))


def _chain(size: int, salt: str) -> Project:
    inputs = [f'"{salt}"', *(f"terraform_data.link{number}.output" for number in range(size))]
    blocks = [f'resource "terraform_data" "link{number}" {{ input = {inputs[number]} }}\n' for number in range(size)]
    return Project(size, proof=salt, main="".join(blocks) + f'output "proof" {{ value = {inputs[-1]} }}\n')


def _locals(size: int, salt: str) -> Project:
    hosts = min(1024, max(1, size // 100))  # range() yields at most 1,024 numbers
    bays = max(2, size // (4 * hosts))
    pools = {name: {"bays": bays, "tier": "ssd"} for name in ("db", "log", "mq", "web")}

    def slots(pool: str, host: int) -> str:
        return "+".join(f"{pool}-{host:04}-{bay:02}:{host * bays + bay}" for bay in range(bays) if bay % 5)

    by_host = {f"{salt}-{pool}{host}": slots(pool, host) for pool in pools for host in range(hosts)}
    proof = _digest(f"{host}={used}" for host, used in sorted(by_host.items()))
    return Project(1, {"salt": salt, "hosts": hosts, "pools": pools}, proof)


def _aws(size: int, salt: str) -> Project:
    groups = max(1, size // 3)
    proof = _digest(f"{salt}-role-{index}:send" for index in range(groups))
    return Project(1 + 3 * groups, {"salt": salt, "groups": groups}, proof)


def _statelist(size: int, salt: str) -> Project:
    def instance(index: int) -> dict[str, object]:
        value = {"value": f"{salt}-{index}", "type": "string"}
        attributes = {"id": str(index), "input": value, "output": value, "triggers_replace": None}
        return {"index_key": f"{salt}-{index}", "schema_version": 0, "attributes": attributes}

    size = max(10, size)
    resources = [
        {
            "mode": "managed",
            "type": "terraform_data",
            "name": f"group{group}",
            "provider": 'provider["terraform.io/builtin/terraform"]',
            "instances": [instance(index) for index in range(group, size, 10)],
        }
        for group in range(10)
    ]
    header = {"version": 4, "terraform_version": "1.5.7", "serial": 1, "lineage": str(uuid.uuid4())}
    state = json.dumps({**header, "outputs": {}, "resources": resources}, indent=2)
    return Project(size, state=state, listing=tuple(sorted(f'{LISTED}["{salt}-{n}"]' for n in range(3, size, 10))))


# Each takes a size, and a salt that keeps any earlier result from fitting.
WORKLOADS: dict[str, Callable[[int, str], Project]] = {
    "tiny": _tiny,
    "wide": _counted,
    "linked": _linked,
    "modules": _modules,
    "chain": _chain,
    "plugin": _counted,
    "locals": _locals,
    "aws": _aws,
    "statelist": _statelist,
}
