"""What a process or a user's cache remembers from one run must not show in the next."""

import json
import shutil

import pytest

import landform
from landform.install.machine import current_platform
from tests.support.commands import run, write_files
from tests.support.programs import require

# The same text in both runs, so that whatever is kept for a template, a pattern, a format or a type is found again.
FILES = {
    "main.tf": """
variable "value" { type = any }
resource "terraform_data" "a" { input = [var.value, { same = var.value }] }
output "all" {
  value = {
    rendered = templatefile("page.tftpl", { value = var.value })
    matched  = regexall("[a-z]+", file("data.txt"))
    format   = format("%v %#v", var.value, var.value)
    unified  = tolist([var.value, 2 > 1 ? var.value : null])
    stored   = terraform_data.a.output
  }
}
""",
    "page.tftpl": '${value} ${file("data.txt")} ${pathexpand("~")} ${abspath(".")} ${length(fileset(".", "*.txt"))}',
}


def test_a_process_that_has_run_elsewhere_gives_what_a_new_one_does(tmp_path, env):
    first, second = tmp_path / "first", tmp_path / "second"
    write_files(first, FILES | {"data.txt": "one", "more.txt": "", "terraform.tfvars": "value = 1"})
    write_files(second, FILES | {"data.txt": "two three", "terraform.tfvars": "value = true"})
    changed = env | {"HOME": str(second)}

    run("landform", second, "apply", "-auto-approve", env=changed | {"XDG_CACHE_HOME": str(tmp_path / "empty")})
    state = second / "terraform.tfstate"
    cold = json.loads(state.read_text())["outputs"]
    state.unlink()

    for directory, environment in ((first, env), (second, changed)):
        landform.Workspace(directory, env=environment).apply()
    assert json.loads(state.read_text())["outputs"] == cold
    assert cold["all"]["value"]["rendered"] == f"true two three {second} {second} 1"


# As in the vault plugin, an argument is required unless its variable is set.
PROVIDER = """
import os

from landform import sdk


class Settings(sdk.Provider):
    address: str = sdk.attribute(default="") if "ADDRESS" in os.environ else sdk.attribute()


class Entry(sdk.DataSource):
    def read(self):
        pass
"""


@pytest.mark.parametrize("name", ["vault", "aws"], ids=["always asked", "cached"])
def test_a_schema_that_depends_on_the_environment_follows_it(tmp_path, env, name):
    main = f'provider "{name}" {{}}\ndata "{name}_entry" "a" {{}}\n'
    write_files(tmp_path, {f"providers/{name}.py": PROVIDER, "main.tf": main})
    run("landform", tmp_path, "providers", "package", name, "packaged", env=env)
    (launcher,) = tmp_path.glob(f"packaged/**/{current_platform()}/terraform-provider-*")
    # A script's answers are never cached, so the plugin is a binary: a copy of bash, told to run that script.
    plugin = tmp_path.joinpath("mirror/registry.opentofu.org/hashicorp", *launcher.parts[-4:])
    plugin.parent.mkdir(parents=True)
    shutil.copy(require("bash"), plugin)
    write_files(tmp_path, {"start": f"exec '{launcher}'"})
    env |= {"BASH_ENV": str(tmp_path / "start"), "XDG_CACHE_HOME": str(tmp_path / "cache")}

    run("landform", tmp_path, "init", "-plugin-dir=mirror", env=env)
    for _ in range(2):
        assert '"address"' in run("landform", tmp_path, "plan", env=env, status=1).stderr
        run("landform", tmp_path, "plan", env=env | {"ADDRESS": "somewhere"})
    assert len(list(tmp_path.glob("cache/landform/schemas/*"))) == (2 if name == "aws" else 0)
