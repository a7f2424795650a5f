"""The GameLift provider. Its arguments are in settings.py, and its connection to AWS in account.py."""

from __future__ import annotations

from landform.bundled.gamelift.account import Account
from landform.bundled.gamelift.group import GameServerGroup


class GameLift(Account, resources=[GameServerGroup], version="1.0.0"):
    """Keys in the block come first, then its `profile`, then the usual AWS sources, in the AWS plugin's order."""
