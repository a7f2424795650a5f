"""The JSON beside a Python file: always current, and never at the cost of someone's work or of a resource."""

import json
import os

import pytest

import landform
from tests.support.commands import write_files
from tests.support.python_files import data, planned, python

ONE = python(data("a"))
TEST = 'run "r" {\n  assert {\n    condition = terraform_data.a.input == "x"\n    error_message = "No."\n  }\n}\n'


def console(workspace):
    with workspace.console():
        pass


OPERATIONS = {
    "init": lambda each: each.init(),
    "validate": lambda each: each.validate(),
    "apply": lambda each: each.apply(),
    "destroy": lambda each: each.destroy(),
    "refresh": lambda each: each.refresh(),
    "import": lambda each: each.import_resource("terraform_data.a", "id"),
    "console": console,
    "graph": lambda each: each.dependencies(),
    "test": lambda each: each.test(),
}


@pytest.mark.parametrize("operation", OPERATIONS.values(), ids=OPERATIONS)
def test_each_operation_writes_it(folder, tmp_path, operation):
    operation(folder({"main.tf.py": ONE, "main.tftest.hcl": TEST}))
    assert json.loads((tmp_path / "main.tf.json").read_text())["resource"] == {"terraform_data": {"a": {"input": "x"}}}


def test_a_current_file_is_left_alone_whatever_its_line_endings(folder, tmp_path):
    workspace, path = folder({"main.tf.py": ONE}), tmp_path / "main.tf.json"
    workspace.validate()
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n").rstrip())
    before = path.stat().st_ino, path.read_bytes()
    workspace.generate(check=True)
    workspace.validate()
    assert (path.stat().st_ino, path.read_bytes()) == before


def test_check_fails_on_a_missing_or_stale_file_and_writes_nothing(folder, tmp_path):
    workspace = folder({"main.tf.py": ONE})
    with pytest.raises(landform.ConfigError, match=r"- main\.tf\.json"):
        workspace.generate(check=True)
    assert os.listdir(tmp_path) == ["main.tf.py"]
    workspace.validate()
    folder({"main.tf.py": python(data("b"))}).init(lockfile_readonly=True)  # as CI does first
    with pytest.raises(landform.ConfigError, match="out of date"):
        workspace.generate(check=True)


@pytest.mark.parametrize(
    ("name", "words"), [("main.tf.json", "which landform did not write"), ("main.tofu.json", "would be lost")]
)
def test_a_hand_written_file_in_its_place_is_refused(folder, tmp_path, name, words):
    with pytest.raises(landform.ConfigError, match=words):
        folder({"main.tf.py": ONE, name: "{}"}).plan()
    assert [each.read_text() for each in tmp_path.glob("*.json")] == ["{}"]


def test_an_edit_by_hand_is_never_lost_but_a_new_layout_is_no_edit(folder, tmp_path):
    workspace, path = folder({"main.tf.py": ONE}), tmp_path / "main.tf.json"
    workspace.validate()
    generated = path.read_text()
    for edited in (generated.replace('"x"', '"y"'), generated + "<<<<<<< HEAD\n"):
        path.write_text(edited)
        with pytest.raises(landform.ConfigError, match="has been edited"):
            workspace.generate()
        assert path.read_text() == edited
    path.write_text(json.dumps(json.loads(generated), indent=8))
    workspace.validate()
    assert path.read_text() == generated


def test_json_whose_python_is_gone_is_refused_until_it_is_deleted_or_adopted(folder, tmp_path):
    workspace, path = folder({"main.tf.py": ONE}), tmp_path / "main.tf.json"
    workspace.apply()
    generated = path.read_text()
    (tmp_path / "main.tf.py").rename(tmp_path / "site.tf.py")
    with pytest.raises(landform.ConfigError, match=r"main\.tf\.py, which is gone"):
        workspace.plan()
    assert not (tmp_path / "site.tf.json").exists()
    path.rename(tmp_path / "site.tf.json")
    assert planned(workspace) == {}
    (tmp_path / "site.tf.py").unlink()
    with pytest.raises(landform.ConfigError, match=r"site\.tf\.py, which is gone"):
        workspace.plan()
    (tmp_path / "site.tf.json").write_text("\n".join(each for each in generated.split("\n") if '"//"' not in each))
    assert planned(workspace) == {}


def test_a_resource_that_moves_between_files_is_never_missing_from_both(folder, tmp_path):
    call = "config.add('m', Module('./m'))"
    folder({"main.tf.py": python(call, data("a")), "m/main.tf.py": python("pass")}).init()
    before = (tmp_path / "main.tf.json").read_text()
    with pytest.raises(landform.ConfigError) as caught:
        folder({"main.tf.py": python(call), "m/main.tf.py": python(data("a"), "1 / 0")}).plan()
    assert str(caught.value.diagnostics[0].at) == "m/main.tf.py:6"
    assert (tmp_path / "main.tf.json").read_text() == before


def test_a_resource_may_move_from_python_to_hcl(folder):
    folder({"main.tf.py": ONE}).apply()
    workspace = folder({"main.tf.py": python("pass"), "a.tf": 'resource "terraform_data" "a" { input = "x" }'})
    assert workspace.apply() == landform.Applied()


def test_an_override_in_python_overrides(folder):
    workspace = folder({"main.tf": 'resource "terraform_data" "a" { input = "old" }', "override.tf.py": ONE})
    assert [each.after["input"] for each in workspace.plan().changes] == ["x"]


def test_a_read_only_folder_serves_only_while_its_json_is_current(folder, tmp_path, monkeypatch):
    workspace = folder({"main.tf.py": ONE})
    workspace.validate()
    monkeypatch.setattr(os, "access", lambda *_: False)  # no mode keeps root out
    workspace.validate()
    with pytest.raises(landform.ExternalError, match="read-only"):
        folder({"main.tf.py": python(data("b"))}).plan()


def test_a_module_from_elsewhere_is_never_run(tmp_path, env):
    library, root = tmp_path / "library", tmp_path / "root"
    write_files(library, {"main.tf.py": python("config.add('inner', Module('./inner'))"), "inner/main.tf.py": ONE})
    landform.Workspace(library, env=env).init()
    write_files(library, dict.fromkeys(["main.tf.py", "inner/main.tf.py"], "1 / 0"))
    write_files(root, {"main.tf": f'module "m" {{ source = "{library}" }}'})
    workspace = landform.Workspace(root, env=env)
    workspace.init()
    workspace.generate()
    assert planned(workspace) == {"module.m.module.inner.terraform_data.a": "create"}
    assert not list(library.rglob("bindings"))
    (tmp_path / "copy").mkdir()
    assert landform.Workspace(tmp_path / "copy", env=env).init(from_module=str(library))
    (library / "inner/main.tf.json").unlink()
    with pytest.raises(landform.ConfigError, match=r"inner/main\.tf\.py has no main\.tf\.json.*never run"):
        workspace.plan()


def test_a_module_that_a_test_loads_is_built(folder):
    test = TEST.replace("  assert", '  module { source = "./fixture" }\n  assert')
    workspace = folder({"main.tf": "", "fixture/main.tf.py": ONE, "main.tftest.hcl": test})
    workspace.init()
    assert workspace.test().succeeded
    assert not folder({"fixture/main.tf.py": python(data("a", "'y'"))}).test().succeeded


def test_a_broken_fixture_keeps_no_other_json_from_being_written(folder):
    test = 'run "r" {\n  module { source = "./fixture" }\n}\n'
    files = {"main.tf.py": ONE, "fixture/a.tf.py": ONE, "fixture/b.tf.py": "1 / 0", "main.tftest.hcl": test}
    workspace = folder({**files, "main.tf.py": python("pass")})
    workspace.init()
    assert folder(files).generate() == ["bindings/", "main.tf.json"]


def test_a_type_may_have_attributes_after_a_quoted_default(folder):
    """The JSON has escapes there."""
    constraint = 'object({ a = optional(string, "x"), b = optional(string, "y"), c = optional(number, 1) })'
    workspace = folder({"main.tf.py": python(data("a", f"config.variable('v', {constraint!r}, default={{}})"))})
    assert workspace.plan().changes[0].after["input"] == {"a": "x", "b": "y", "c": 1}
