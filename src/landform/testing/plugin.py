"""The fixtures. Every pytest run loads this file, so it imports nothing of landform until one is used."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from landform.testing.deployment import Deployment


@pytest.fixture
def landform_module(
    pytestconfig: pytest.Config, tmp_path_factory: pytest.TempPathFactory
) -> Iterator[Callable[..., Deployment]]:
    """Makes a `landform.testing.Deployment` of a module, and destroys it after the test.

    A relative path starts at pytest's root directory.
    """
    from landform.policy import Rule
    from landform.testing.deployment import Deployment
    from landform.workspace.base import policies_of

    with ExitStack() as made:

        def deploy(path: str | os.PathLike[str], **options: Any) -> Deployment:
            if options.get("root") is not None:
                options["root"] = pytestconfig.rootpath / options["root"]
            policies = policies_of(options.get("policies", ()))
            options["policies"] = [e if isinstance(e, Rule) else pytestconfig.rootpath / e for e in policies]
            options.setdefault("directory", tmp_path_factory.mktemp("landform"))
            return made.enter_context(Deployment(pytestconfig.rootpath / path, **options))

        yield deploy
