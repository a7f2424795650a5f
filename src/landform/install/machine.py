"""The name of this machine's platform, as the folders of providers and credentials helpers spell it."""

from __future__ import annotations

import os
import sys
from typing import Final

_ARCHITECTURES: Final = {"x86_64": "amd64", "aarch64": "arm64", "i686": "386", "armv6l": "arm", "armv7l": "arm"}


def current_platform() -> str:
    machine = os.uname().machine
    return f"{sys.platform}_{_ARCHITECTURES.get(machine, machine)}"
