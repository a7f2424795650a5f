"""A root module with one resource of a cloud provider, driven through `Workspace`."""

import json
import re
import shlex
from pathlib import Path

import pytest

import landform
from landform import sdk
from tests.support.commands import run

ROOT = Path(__file__).parents[2]


def hcl(arguments):
    return "\n".join(f"{name} = {json.dumps(value)}" for name, value in arguments.items() if value is not None)


class Stack:
    def __init__(self, directory, env):
        directory.mkdir(exist_ok=True)
        self.directory, self.env, self.warnings, self.running = directory, env, [], None

    def write(self, text):
        (self.directory / "main.tf").write_text(text)
        return self

    def workspace(self):
        self.running = landform.Workspace(self.directory, env=self.env, on_event=self._note)
        return self.running

    def apply(self):
        self.workspace().apply()
        return self.attributes

    def destroy(self):
        self.workspace().destroy()

    def actions(self, **options):
        return [change.action for change in self.workspace().plan(**options).changes]

    def refresh(self):
        workspace = self.workspace()
        workspace.apply(workspace.plan(refresh_only=True))
        return self.attributes

    def error(self, operation="apply"):
        with pytest.raises(landform.Error) as caught:
            getattr(self.workspace(), operation)()
        return "\n".join(f"{each.summary}: {each.detail}" for each in caught.value.diagnostics if each.is_error)

    def forget(self):
        file = self.directory / "terraform.tfstate"
        file.write_text(json.dumps(json.loads(file.read_text()) | {"resources": []}))

    @property
    def instance(self):
        """The cloud resource as the state file has it, if it does."""
        file = self.directory / "terraform.tfstate"
        resources = json.loads(file.read_text() or "{}").get("resources", []) if file.exists() else []
        return next((each["instances"][0] for each in resources if each["type"] != "terraform_data"), None)

    @property
    def attributes(self):
        return self.instance and self.instance["attributes"]

    @property
    def is_tainted(self):
        return self.instance.get("status") == "tainted"

    def _note(self, event):
        if isinstance(event, landform.events.Warned):
            self.warnings.append(f"{event.diagnostic.summary}: {event.diagnostic.detail}")


def blocks_in(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", (ROOT / "docs" / page).read_text())


def follow(commands, directory, env):
    """Runs a page's `landform` commands, and answers yes."""
    lines = [shlex.split(line) for line in commands.splitlines()]
    return [run(program, directory, *words, env=env, stdin="yes\n").stdout for program, *words in lines]


def reference_in(page):
    """The generated end of a page in docs/, as `sdk.reference` wrote it before its headings were demoted."""
    text = (ROOT / "docs" / page).read_text()
    return re.sub(r"(?m)^#(#+ )", r"\1", text[text.index("## Reference: ") :])


def record_sleeps(monkeypatch):
    """Retries wait for minutes. This lists the pauses in place of taking them."""
    pauses = []
    monkeypatch.setattr(sdk.Context, "sleep", lambda _, seconds: pauses.append(seconds))
    return pauses
