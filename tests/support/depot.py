"""A provider that is a package folder, with a subpackage, a data file and an import that happens late."""

from tests.support.commands import write_files

FILES = {
    "providers/depot/__init__.py": """
from landform import sdk

from .crates.crate import Crate


class Depot(sdk.Provider, resources=[Crate], version="2.1.0"): ...
""",
    "providers/depot/crates/__init__.py": "",
    "providers/depot/crates/crate.py": """
from importlib.resources import files

from landform import sdk


class Crate(sdk.Resource):
    name: str
    label: str = sdk.computed()

    def create(self):
        from ...shared import shout

        self.label = shout(files(__package__).joinpath("label.txt").read_text())
        (self.context.directory / self.name).touch()

    def delete(self):
        (self.context.directory / self.name).unlink()
""",
    "providers/depot/crates/label.txt": "fragile",
    "providers/shared.py": "def shout(text):\n    return text.upper()\n",
}
LABEL = "providers/depot/crates/label.txt"
REQUIRED = """
terraform {
  required_providers {
    depot = { source = "landform.local/python/depot" }
  }
}
"""


def crate(name):
    resource = f'resource "depot_crate" "it" {{ name = "{name}.crate" }}'
    return f'{REQUIRED}{resource}\noutput "label" {{ value = depot_crate.it.label }}\n'


def write_depot(directory, more=None):
    """A module that brings the provider, and makes a crate named after its folder."""
    write_files(directory, FILES | {"main.tf": crate(directory.name)} | (more or {}))
    return directory
