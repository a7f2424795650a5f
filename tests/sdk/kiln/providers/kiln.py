"""A resource whose `create` and `update` succeed, and leave something that fails afterwards."""

import sys
from typing import Any

from landform import sdk
from landform.sdk import attribute, computed


def colour(text):
    return sys.exit(1) if text == "exit" else {"blue": "blue"}[text]


def nested(levels):
    return [nested(levels - 1)] if levels else []


def circular():
    ring = []
    ring.append(ring)
    return ring


class Broken(dict):
    def items(self):
        raise OSError("the connection is closed")


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


class Homemade(sdk.Failure):
    def __init__(self):
        pass


def fail_after_keeping(pot, error):
    pot.context.keep(pot)
    raise error


SLIPS = {
    "normalize raises": lambda pot: setattr(pot, "glaze", "BLUE"),
    "normalize exits": lambda pot: setattr(pot, "glaze", "exit"),
    "wrong type": lambda pot: setattr(pot, "ports", object()),
    "infinity": lambda pot: setattr(pot, "extra", {"limit": float("inf")}),
    "not a number": lambda pot: setattr(pot, "extra", float("nan")),
    "not unicode": lambda pot: setattr(pot, "extra", "\udc80"),
    "too deep": lambda pot: setattr(pot, "extra", nested(200)),
    "circular": lambda pot: setattr(pot, "extra", circular()),
    "lazy mapping": lambda pot: setattr(pot, "extra", Broken()),
    "field deleted": lambda pot: delattr(pot, "slip"),
    "private object": lambda pot: pot.context.private.update(a=object()),
    "private not unicode": lambda pot: pot.context.private.update(a="\udc80"),
    "private circular": lambda pot: pot.context.private.update(a=circular()),
    "returns its id": lambda pot: pot.id,
    "odd warning": lambda pot: pot.context.warn(OSError("\udc80"), 404, attribute=["ports", 0]) or 0,
    "unprintable exception": lambda pot: fail_after_keeping(pot, Unprintable()),
    "exception not unicode": lambda pot: fail_after_keeping(pot, OSError("\udc80")),
    "failure of objects": lambda pot: fail_after_keeping(pot, sdk.Failure(404, {}, attribute=None)),
    "failure without words": lambda pot: fail_after_keeping(pot, Homemade()),
}


class Pot(sdk.Resource):
    id: str = computed(stable=False)
    ports: list[int] = computed()
    extra: Any = computed()
    glaze: str = attribute(default="blue", normalize=colour)
    slip: str

    def create(self):
        self.id = f"made with {self.slip}"
        return SLIPS[self.slip](self) if self.slip else None

    update = create

    def delete(self):
        pass
