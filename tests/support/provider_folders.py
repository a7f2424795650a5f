"""A module with Python providers, to run under each engine; and the files that the guides to the SDK show."""

import json
import re
from pathlib import Path

from tests.support.commands import run

GUIDES = [Path(__file__).parents[2] / "docs" / name for name in ("writing-a-provider.md", "more-for-providers.md")]


class Folder:
    def __init__(self, path, env):
        self.path, self.env = path, env

    def prepare(self, engine, *providers):
        for name in providers if engine != "landform" else ():
            self.run("landform", "providers", "package", name, "mirror")
        self.run(engine, "init", *([] if engine == "landform" else ["-plugin-dir=mirror"]))

    def run(self, engine, *arguments, status=0):
        return run(engine, self.path, *arguments, env=self.env, status=status)

    def is_settled(self, engine):
        return self.run(engine, "plan", "-detailed-exitcode", status=None).returncode == 0

    @property
    def state(self):
        return json.loads((self.path / "terraform.tfstate").read_text())

    def instance(self, type_name):
        return next(each for each in self.state["resources"] if each["type"] == type_name)["instances"][0]


def guide_files(stem=None):
    guides = "".join(each.read_text() for each in GUIDES)
    blocks = re.findall(r"```(?:python|hcl)\n(# (\S+)\n.*?)```", guides, re.DOTALL)
    return {name: text for text, name in blocks if stem in (None, Path(name).stem)}
