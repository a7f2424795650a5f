"""import-linter finds circles between siblings. This also finds those through a package's own `__init__.py`."""

from graphlib import CycleError, TopologicalSorter

import grimp
import pytest


def test_no_module_imports_itself_by_way_of_others():
    """Imports inside functions and under `TYPE_CHECKING` count."""
    graph = grimp.build_graph("landform", cache_dir=None)
    importers = {module: graph.find_modules_that_directly_import(module) for module in graph.modules}
    assert "landform.cli.start" in importers["landform.cli.main"]  # an import inside a function
    try:
        TopologicalSorter(importers).prepare()
    except CycleError as error:
        pytest.fail(" imports ".join(error.args[1]))
