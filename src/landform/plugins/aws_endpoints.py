"""The AWS plugin's `endpoints` block, which makes its configuration slow to validate.

The block is a set, so the path of each of its 300 arguments spells out all the others, and the plugin builds every
path. That takes seconds, against a tenth of one without the block. It checks nothing about the addresses themselves.
"""

from __future__ import annotations

import re
from typing import Final

from landform.plans.rules.blocks import with_attributes
from landform.values.value import Value, children, map_children, string

_WITH_PORT: Final = r"(https?://[\w.-]+):([1-9][0-9]{0,4})(/.*)?"


def has_endpoints(config: Value) -> bool:
    return "endpoints" in config.raw and bool(children(config.raw["endpoints"]))


def with_one_port(config: Value) -> Value:
    """Gives each endpoint the same port, so that an emulator on a new port can share the verdict of the last."""
    if not has_endpoints(config):
        return config
    blocks = map_children(config.raw["endpoints"], _block_with_one_port)
    return with_attributes(config, {"endpoints": blocks})


def _block_with_one_port(block: Value) -> Value:
    return map_children(block, _url_with_one_port) if type(block.raw) is dict else block


def _url_with_one_port(url: Value) -> Value:
    parts = re.fullmatch(_WITH_PORT, url.raw) if type(url.raw) is str else None
    return string(f"{parts[1]}:1{parts[3] or ''}") if parts and int(parts[2]) < 2**16 else url
