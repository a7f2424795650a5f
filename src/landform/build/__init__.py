"""Infrastructure in Python: what a `NAME.tf.py` file imports."""

from landform.build.blocks import Action, Data, Ephemeral, Module, Provider, ProviderRef, Resource
from landform.build.bodies import Dynamic
from landform.build.config import Config
from landform.build.expressions import hcl, ref, when
from landform.build.functions import fn
from landform.build.meta import ActionTrigger, Condition, Lifecycle, Provisioner
from landform.build.refs import AnyRef, ListRef, MapRef, Ref, SetRef

__all__ = [
    "Action",
    "ActionTrigger",
    "AnyRef",
    "Condition",
    "Config",
    "Data",
    "Dynamic",
    "Ephemeral",
    "Lifecycle",
    "ListRef",
    "MapRef",
    "Module",
    "Provider",
    "ProviderRef",
    "Provisioner",
    "Ref",
    "Resource",
    "SetRef",
    "fn",
    "hcl",
    "ref",
    "when",
]
