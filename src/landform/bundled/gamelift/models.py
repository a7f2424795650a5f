"""botocore's descriptions of the AWS APIs."""

from __future__ import annotations

from functools import cache
from typing import Any

from landform.bundled.environment import needing_extra


@cache
def model_loader() -> Any:
    """The loader of API models. The process shares one, since the files never change and are slow to parse."""
    with needing_extra("aws"):
        from botocore.loaders import Loader
    return Loader()


def instance_types() -> list[str]:
    """The valid instance types, from botocore's model, so that a newer botocore brings newer types."""
    shapes = model_loader().load_service_model("gamelift", "service-2")["shapes"]
    return list(shapes["GameServerGroupInstanceType"]["enum"])
