"""`landform.testing`."""

import subprocess
import sys
from pathlib import Path

import pytest

import landform
from landform.sdk import Provider, Resource, attribute, replace
from landform.testing import Deployment, Mock, check_lifecycle
from tests.support.commands import write_files

FILE = 'variable "path" {}\nresource "local_file" "f" {\n  filename = var.path\n  content = "x"\n}\n'


def run_pytest(directory, env):
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", f"--basetemp={directory / 'temp'}"]
    return subprocess.run(command, cwd=directory, env=env, capture_output=True, text=True, timeout=120).stdout


def test_a_run_that_does_not_use_the_plugin_does_not_load_the_engine(tmp_path, env):
    test = "import sys\ndef test():\n    assert sorted(n for n in sys.modules if n.startswith('landform')) == "
    write_files(
        tmp_path,
        {"test_it.py": test + "['landform', 'landform.exports', 'landform.testing', 'landform.testing.plugin']"},
    )
    assert "1 passed" in run_pytest(tmp_path, env)


def test_the_fixture_destroys_after_a_failed_test(tmp_path, env, mirror):
    made = tmp_path / "made"
    test = (
        "import os\ndef test(landform_module):\n"
        f"    landform_module('module', variables={{'path': {str(made)!r}}}).apply()\n"
        f"    assert not os.path.exists({str(made)!r})\n"
    )
    write_files(tmp_path, {"module/main.tf": FILE, "test_it.py": test})
    assert "assert not True" in run_pytest(tmp_path, env)
    assert not made.exists()
    assert [each.name for each in (tmp_path / "module").iterdir()] == ["main.tf"]


def test_the_real_state_is_left_alone(landform_module, tmp_path, env):
    state = tmp_path / "real.tfstate"
    backend = f'terraform {{\n  backend "local" {{ path = "{state}" }}\n}}\n'
    files = {"main.tf": backend + 'resource "terraform_data" "a" {}', "terraform.tfstate": "not read"}
    write_files(tmp_path / "module", files)
    module = landform_module(tmp_path / "module", env=env | {"TF_DATA_DIR": str(tmp_path / "data")})
    assert module.apply().added == 1
    assert module.state().filter("terraform_data.a")
    assert [each.name for each in tmp_path.iterdir()] == ["module"]
    assert not (module.path / "terraform.tfstate").exists()


def test_a_module_that_calls_its_neighbour(landform_module, tmp_path, env):
    main = 'module "m" { source = "../shared" }\noutput "a" { value = module.m.a }'
    write_files(tmp_path, {"app/main.tf": main, "shared/main.tf": 'output "a" { value = 1 }'})
    assert landform_module(tmp_path / "app", root=tmp_path, env=env).plan().outputs == {"a": 1}
    with pytest.raises(landform.Error, match="Module outside its root"):
        landform_module(tmp_path / "app", root=tmp_path / "shared", env=env)


def test_a_mock_covers_aliases_and_child_modules(landform_module, tmp_path, env, mirror):
    main = """
    provider "local" { alias = "other" }
    data "local_file" "d" {
      provider = local.other
      filename = "absent"
    }
    module "m" {
      source = "./m"
      path   = data.local_file.d.content
    }
    """
    write_files(tmp_path, {"main.tf": main, "m/main.tf": 'provider "local" {}\n' + FILE})
    mock = Mock(resources={"local_file": {"id": "mocked"}}, data={"local_file": {"content": "made"}})
    module = landform_module(tmp_path, mocks={"local": mock}, env=env)
    assert module.plan().changes[0].after["id"] is landform.UNKNOWN
    module.apply()
    made = module.state().filter("module.m.local_file.f")[-1].value
    assert (made["id"], made["filename"]) == ("mocked", "made")
    assert not (module.path / "made").exists() and not module.plan().has_changes


def test_a_misspelt_mock_is_refused(landform_module, tmp_path, env, mirror):
    write_files(tmp_path, {"main.tf": FILE})
    with pytest.raises(landform.Error, match='Did you mean "local"'):
        landform_module(tmp_path, variables={"path": "a"}, mocks={"locall": Mock()}, env=env).apply()


def test_what_cannot_be_destroyed_is_named_and_saved(tmp_path, env):
    main = 'resource "terraform_data" "a" {\n provisioner "local-exec" {\n when = destroy\n command = "false"\n }\n}'
    write_files(tmp_path, {"module/main.tf": main})
    with (
        pytest.raises(landform.Error, match=r"may still exist: terraform_data\.a"),
        Deployment(tmp_path / "module", directory=tmp_path / "copy", env=env) as module,
    ):
        module.apply()
    assert landform.State.load(module.path / "errored_test.tfstate").filter("terraform_data.a")


class Note(Resource, type_name="notes_note"):
    path: str = attribute(forces_replacement=True)
    text: str

    def create(self):
        Path(self.path).write_text(self.text)

    update = create

    def read(self):
        return replace(self, text=Path(self.path).read_text()) if Path(self.path).exists() else None

    def delete(self):
        Path(self.path).unlink()

    def import_id(self, id):
        self.path = id


class NeverSettles(Note, type_name="notes_note"):
    def create(self):
        Path(self.path).write_text(self.text.upper())


class ForgetsToUpdate(Note, type_name="notes_note"):
    def update(self):
        pass


class ImportsTooLittle(Note, type_name="notes_note"):
    def read(self):
        return self if Path(self.path).exists() else None


class Blind(Note, type_name="notes_note"):
    def read(self):
        return self if self.text else super().read()


class NeverDeletes(Note, type_name="notes_note"):
    def delete(self):
        pass


def check(provider, directory, env, **changed):
    file = directory / "note"
    steps = {
        "create": {"path": file, "text": "${one}"},
        "update": {"text": "%{two}"},
        "import_id": lambda attributes: attributes["path"],
        "drift": lambda attributes: file.write_text("drifted"),
    }
    check_lifecycle(provider, "notes_note", directory=directory, env=env, **steps | changed)


def test_a_sound_provider_passes(tmp_path, env):
    class Notes(Provider, resources=[Note]):
        token: str

    check(Notes, tmp_path, env, provider_config={"token": "x"})
    assert not (tmp_path / "note").exists()


@pytest.mark.parametrize(
    ("resource", "complaint"),
    [
        (NeverSettles, r"create: the next plan is not empty: it would update \(text\)"),
        (ForgetsToUpdate, "update: the next plan is not empty"),
        (ImportsTooLittle, "import: the imported object differs from the applied one in text"),
        (Blind, "drift: the plan is empty"),
        (NeverDeletes, "destroy: the object can still be read"),
    ],
)
def test_each_fault_is_caught_in_its_step(tmp_path, env, resource, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check(resource, tmp_path, env)
    assert (tmp_path / "note").exists() == (resource is NeverDeletes)


def test_an_unexpected_replacement_is_caught(tmp_path, env):
    with pytest.raises(AssertionError, match="update: an update in place is expected; got delete-then-create"):
        check(Note, tmp_path, env, update={"path": tmp_path / "other"})


def test_a_directory_with_a_configuration_is_refused(tmp_path, env):
    write_files(tmp_path, {"main.tf": ""})
    with pytest.raises(landform.Error, match="Directory in use"):
        check(Note, tmp_path, env)


def test_a_plugin_can_be_checked(tmp_path, env, mirror):
    file = tmp_path / "made"
    steps = {"create": {"filename": file, "content": "one"}, "update": {"content": "two"}, "replaces": True}
    check_lifecycle(
        "hashicorp/local", "local_file", directory=tmp_path, env=env, drift=lambda _: file.unlink(), **steps
    )
    assert not file.exists()
