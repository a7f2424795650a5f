"""Loading a configuration of local modules, with no workspace around it."""

import posixpath

from landform.config.inputs import Inputs
from landform.config.loader import load_config
from landform.language.function_table import Functions
from tests.support.commands import write_files


def load(root, files=None, *, inputs=None, sources=None):
    write_files(root, {"main.tf": files} if isinstance(files, str) else files or {})
    return load_config(
        root,
        inputs=inputs or Inputs(),
        locate=lambda request: posixpath.join(request.parent_directory, request.source),
        functions=Functions(root, root),
        workspace="default",
        sources=sources,
    )
