"""The entry point of `landform.local/python/courier`."""

from landform import sdk
from landform.bundled.courier.data_sources import Artifact, Runtime, Target
from landform.bundled.courier.resource import Deployment


class Courier(sdk.Provider, resources=[Deployment], data_sources=[Target, Artifact, Runtime], version="1.0.0"):
    """Deploys one artifact to a list of hosts over SSH or WinRM. The provider block takes no arguments."""
