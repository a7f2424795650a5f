"""The configuration inside a saved plan."""

from __future__ import annotations

from pathlib import Path

from landform.config.inputs import Inputs
from landform.config.loader import load_config
from landform.config.model import Config
from landform.context import Context
from landform.language.function_table import Functions
from landform.plans.model import Changeset


def saved_config(changeset: Changeset, context: Context | None = None) -> Config:
    """Loads the configuration from the copies of its files in the plan.

    The context matters only to a module source that reads a file or `path.cwd`. The default is this process's.
    """
    directory = context.directory if context else Path.cwd()
    return load_config(
        directory,
        inputs=Inputs(changeset.variables, context.launch_directory if context else directory),
        locate=lambda request: changeset.module_directories[".".join(request.path)],
        functions=Functions(directory, context.home if context else Path.home()),
        workspace=changeset.workspace,
        sources=changeset.sources,
    )
