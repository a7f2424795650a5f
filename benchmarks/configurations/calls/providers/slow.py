"""A cloud in which a read takes 50 ms, and so does a change unless SLOW_CHANGES is empty."""

import time
from typing import Self

from landform.sdk import Resource

SECONDS = 0.05


class Thing(Resource):
    text: str

    def create(self) -> None:
        if self.context.env.get("SLOW_CHANGES"):
            time.sleep(SECONDS)

    update = delete = create

    def read(self) -> Self:
        time.sleep(SECONDS)
        return self
