"""`init` and `generate` write `bindings/`, also when only the Python says what they are for."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform.events import Warned
from tests.support.commands import run, write_files
from tests.support.python_files import data, planned, python

SITE = """\
from bindings import modules, random
from bindings.terraform import Data
from landform.build import Config


def build(config: Config) -> None:
    config.terraform(required_providers={"random": {"source": "hashicorp/random", "version": ">= 3"}})
    config.backend("local", path="site.tfstate")
    pet = config.add("site", random.Pet(length=2))
    config.add("name", Data(input=f"{pet.id}!"))
    config.output("page", config.add("page", modules.Page("./page", title=pet.id)).file)
"""
PAGE = """\
from bindings import local


def build(config):
    file = config.add("page", local.File(filename="page.html", content=config.variable("title", str)))
    config.output("file", file.filename)
"""
TYPED = "from bindings import terraform\n" + python("config.add('a', terraform.Data(input=1))")


def test_init_needs_nothing_but_the_python_and_a_new_clone_needs_only_init(tmp_path, env, mirror):
    first, clone = tmp_path / "first", tmp_path / "clone"
    hcl = 'output "name" { value = terraform_data.name.output }'
    write_files(first, {"site.tf.py": SITE, "page/main.tf.py": PAGE, "outputs.tf": hcl})
    workspace = landform.Workspace(first, env=env)
    workspace.init()
    assert workspace.apply().added == 3
    assert (first / "site.tfstate").exists()

    # The clone's JSON is behind its Python, which has a new provider.
    shutil.copytree(first, clone, ignore=shutil.ignore_patterns("bindings", ".terraform"))
    more = SITE.replace("modules, random", "modules, null, random") + '    config.add("new", null.Resource())\n'
    write_files(clone, {"site.tf.py": more})
    workspace = landform.Workspace(clone, env=env)
    with pytest.raises(landform.ConfigError, match='Run "landform init"'):
        workspace.plan()
    workspace.init()
    run("tofu", clone, "init", env=env)
    assert "1 to add, 0 to change, 0 to destroy" in run("tofu", clone, "plan", "-no-color", env=env).stdout


def test_init_shows_a_mistake_that_lies_behind_the_import(folder, tmp_path, mirror):
    text = "from bindings import random\n" + python("1 / 0", "config.add('a', random.Pet())")
    with pytest.raises(landform.ConfigError, match="ZeroDivisionError"):
        folder({"main.tf.py": text}).init()
    assert not (tmp_path / "main.tf.json").exists()


def test_bindings_for_another_version_warn_until_init_replaces_them(folder, tmp_path, mirror):
    events = []
    text = "from bindings import random\n" + python("config.add('a', random.Pet())")
    workspace = folder({"main.tf.py": text}, on_event=events.append)
    workspace.init()
    stamp = tmp_path / "bindings/.made-from"
    current = stamp.read_text()
    stamp.write_text(current.replace("hashicorp/random 3.", "hashicorp/random 2."))
    events.clear()
    workspace.validate()
    [warned] = [each.diagnostic for each in events if isinstance(each, Warned)]
    assert (warned.summary, "hashicorp/random 2." in warned.detail) == ("Bindings are out of date", True)
    workspace.init()
    assert stamp.read_text() == current


def test_generate_works_before_there_are_bindings_and_then_changes_nothing(folder, tmp_path):
    workspace = folder({"main.tf.py": TYPED})
    assert workspace.generate() == ["bindings/", "main.tf.json"]
    assert workspace.generate() == []
    (tmp_path / "bindings/terraform/__init__.py").unlink()
    assert workspace.generate() == ["bindings/"]
    assert planned(workspace) == {"terraform_data.a": "create"}


def test_roots_that_share_a_module_are_initialised_at_once(tmp_path, env):
    roots = {f"{name}/main.tf": 'module "m" { source = "../m" }' for name in "abc"}
    write_files(tmp_path, {"m/main.tf.py": TYPED, **roots})

    def plan(name):
        workspace = landform.Workspace(tmp_path / name, env=env)
        workspace.init()
        return planned(workspace)

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(plan, "abc")) == [{"module.m.terraform_data.a": "create"}] * 3


@pytest.mark.parametrize("theirs", ["bindings/__init__.py", "bindings/.gitignore", "bindings", "bindings.py"])
def test_a_bindings_folder_of_the_users_is_kept(folder, tmp_path, theirs):
    workspace = folder({"main.tf.py": python(data("a")), theirs: "# mine"})
    workspace.init()
    with pytest.raises(landform.ConfigError, match="did not write"):
        workspace.generate()
    assert (tmp_path / theirs).read_text() == "# mine"


def test_so_is_a_file_that_the_user_has_put_among_ours(folder, tmp_path):
    folder({"main.tf.py": TYPED}).generate()
    with pytest.raises(landform.ConfigError, match=r"did not write bindings/terraform/mine\.py"):
        folder({"bindings/terraform/mine.py": "# mine"}).generate()
    assert (tmp_path / "bindings/terraform/mine.py").exists()
