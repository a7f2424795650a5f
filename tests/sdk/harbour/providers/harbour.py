"""Every kind of thing that the SDK has, with no Provider class. Type checkers are run on this file too."""

import threading
from enum import Enum, IntEnum, StrEnum
from typing import Any, Self

from landform import sdk

renewed = threading.Event()


def note(context: sdk.Context, line: str) -> None:
    with (context.directory / "calls.txt").open("a") as file:
        print(line, file=file)


class Hull(Enum):
    WOOD = "wood"
    STEEL = "steel"


class Flag(StrEnum):
    RED = "red"
    BLUE = "blue"


class Deck(IntEnum):
    LOWER = 1
    UPPER = 2


class Rule(sdk.Object):
    deck: Deck = Deck.LOWER
    flags: frozenset[Flag] = frozenset({Flag.RED})


class Boat(
    sdk.Resource,
    identity=sdk.Identity("name", optional=["pier"], version=1),
    moved_from=["harbour_raft", "terraform_data"],
    timeouts=sdk.Timeouts(create="1m"),
):
    id: str = sdk.computed()
    name: str = sdk.attribute(forces_replacement=True)
    pier: int = 1
    hull: Hull = Hull.WOOD
    spares: dict[str, Hull] | None = None
    key: str | None = sdk.attribute(default=None, write_only=True)
    rule: set[Rule] = sdk.block()
    inspected: set[Rule] = sdk.computed()

    def create(self) -> None:
        self.context.progress(f"Launching with {self.key}")
        self.context.log.warning("Launched with %s", self.key)
        note(self.context, f"create {self.hull!r} {self.spares} {[each.deck for each in self.rule]}")
        self.import_identity()

    def read(self) -> Self | None:
        return sdk.replace(self, inspected={Rule(deck=Deck.UPPER)})

    def delete(self) -> None:
        note(self.context, f"delete {self.id}")

    def import_identity(self) -> None:
        self.id = f"{self.pier}/{self.name}"

    @classmethod
    def upgrade_identity(cls, version: int, identity: dict[str, Any]) -> dict[str, Any]:
        return {"name": identity["title"], "pier": 1}

    @classmethod
    def move_state(cls, type_name: str, version: int, attributes: dict[str, Any]) -> dict[str, Any]:
        return {"id": f"{type_name} {version}", "name": attributes["label"], "rule": [], "key": "write-only here"}


class Raft(sdk.Resource):
    label: str

    async def create(self) -> None:
        self.context.private["logs"] = 7

    async def delete(self) -> None:
        note(self.context, f"delete {self.label} {self.context.private}")


class Float(Raft, moved_from="harbour_raft"):
    """A raft under a new name."""


class Tide(sdk.DataSource):
    hulls: list[Hull] = sdk.computed()

    def read(self) -> None:
        self.hulls = list(Hull)


class Pass(sdk.Ephemeral):
    """A short-lived key."""

    deck: Deck = Deck.UPPER
    key: str = sdk.computed()

    def open(self) -> None:
        self.key = "".join(reversed("hsifdrows"))
        self.renewals = 0
        self.context.log.warning("Opened %s", self.key)
        self.context.renew_in(0)
        note(self.context, f"open {self.deck.name}")

    def renew(self) -> None:
        self.renewals += 1
        if self.renewals == 1:
            self.context.renew_in(0)
        else:
            renewed.set()

    async def close(self) -> None:
        self.context.warn(f"Closed {self.key}")
        note(self.context, f"close after {self.renewals} renewals")


class Voyage(sdk.Resource):
    """Lasts until a pass has been renewed twice."""

    key: str = sdk.attribute(write_only=True)

    def create(self) -> None:
        if not renewed.wait(60):
            raise sdk.Failure("Not renewed")

    def delete(self) -> None:
        pass


class Horn(sdk.Action):
    """Sounds the horn."""

    flag: Flag = Flag.BLUE
    blasts: int = sdk.attribute(default=2, validate=sdk.between(0, 9))
    key: str | None = sdk.attribute(default=None, write_only=True)

    def plan(self) -> None:
        if self.blasts == 0:
            raise sdk.Failure("A silent horn", attribute="blasts")

    def invoke(self) -> None:
        for blast in range(self.blasts):
            self.context.progress(f"Blast {blast} under {self.flag.name} with {self.key}")
        if self.blasts > 2:
            raise RuntimeError(f"out of steam with {self.key}")


@sdk.function
def refit(hull: Hull, *flags: Flag) -> Hull:
    return Hull.STEEL if hull is Hull.WOOD and flags[0] is Flag.RED else Hull.WOOD
