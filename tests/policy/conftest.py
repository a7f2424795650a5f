from textwrap import dedent

import pytest

import landform
from tests.support.commands import write_files

IMPORTS = "from landform.policy import Deny, action_rule, plan_rule, rule, warn\n"


class Project:
    """A root module in a folder of its own. Each Python file gets one line of imports."""

    def __init__(self, path, env):
        self.path, self.env = path, env
        self.operations = []

    def write(self, files):
        texts = {name: dedent(text).lstrip("\n") for name, text in files.items()}
        write_files(self.path, {name: IMPORTS * name.endswith(".py") + text for name, text in texts.items()})

    def open(self, policies="rules.py", **options):
        return landform.Workspace(self.path, env=self.env, policies=policies, **{"on_event": self._note, **options})

    def _note(self, event):
        if isinstance(event, landform.events.OperationStarted) and event.operation != "refresh":
            self.operations.append(f"{event.operation} {event.address.removeprefix('terraform_data.')}")


@pytest.fixture
def project(tmp_path, env):
    return Project(tmp_path / "project", env)
