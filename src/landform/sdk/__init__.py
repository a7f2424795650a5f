"""Write a provider in Python. `docs/writing-a-provider.md` is the guide."""

from dataclasses import replace

from landform.sdk.context import Context
from landform.sdk.errors import DefinitionError, Failure, Stopped, TimedOut
from landform.sdk.functions import function
from landform.sdk.identity import Identity
from landform.sdk.objects import Object
from landform.sdk.options import attribute, block, computed
from landform.sdk.reference import reference
from landform.sdk.resources import Action, DataSource, Ephemeral, Provider, Resource
from landform.sdk.timeouts import Timeouts
from landform.sdk.unknowns import UNKNOWN, is_known
from landform.sdk.validators import between, each, length, matches, one_of

__all__ = [
    "UNKNOWN",
    "Action",
    "Context",
    "DataSource",
    "DefinitionError",
    "Ephemeral",
    "Failure",
    "Identity",
    "Object",
    "Provider",
    "Resource",
    "Stopped",
    "TimedOut",
    "Timeouts",
    "attribute",
    "between",
    "block",
    "computed",
    "each",
    "function",
    "is_known",
    "length",
    "matches",
    "one_of",
    "reference",
    "replace",
]
