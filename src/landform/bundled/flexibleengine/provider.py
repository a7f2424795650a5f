"""The Flexible Engine provider. Its arguments are in settings.py, and its login in account.py."""

from __future__ import annotations

from landform.bundled.flexibleengine.account import Account
from landform.bundled.flexibleengine.job import MrsJob


class FlexibleEngine(Account, resources=[MrsJob], version="1.0.0"):
    """It logs in with the first that is set of `token`, `password`, and `access_key` with `secret_key`."""
