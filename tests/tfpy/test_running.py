"""How a `.tf.py` file is run: apart from the caller, and either whole or not at all."""

import os
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform.workspace.results import changeset_of
from tests.support.commands import run, write_files
from tests.support.python_files import FIRST_LINE, data, planned, python

GOOD = python(data("a"), data("b"))
COUNTED = "open('runs', 'a').write('.')"

BROKEN = {
    "raises": (python(data("a"), "1 / 0"), "ZeroDivisionError", FIRST_LINE + 1),
    "exits": (python(data("a"), "raise SystemExit(0)"), "exited with 0", FIRST_LINE + 1),
    "exits at once": (python(data("a"), "import os; os._exit(0)"), "exited with status 0", None),
    "is killed": (python(data("a"), "import os; os.kill(os.getpid(), 9)"), "signal 9", None),
    "is empty": ("", "must define", None),
    "has no build": (GOOD.replace("def build", "def biuld"), "must define", None),
    "is async": (GOOD.replace("def build", "async def build"), "type coroutine", None),
    "is a generator": (python(data("a"), "yield"), "type generator", None),
    "fills another config": (python("config = Config()", data("a"), "return config"), "type Config", None),
    "has bad syntax": (python(data("a"), "if:"), "Invalid Python syntax", FIRST_LINE + 1),
    "is in UTF-16": (GOOD.encode("utf-16"), "UTF-16", None),
    "hashes a reference": (python("f'{hcl(\"var.a\")}'.encode()"), "Reference used as Python text", FIRST_LINE),
    "quotes a reference": (python("raise ValueError(f'{hcl(\"var.a\")}')"), r"ValueError: \${var.a}", FIRST_LINE),
    "dumps a reference": (python("__import__('json').dumps([hcl('var.a')])"), r"fn\.jsonencode", FIRST_LINE),
    "asks a question": (python("input()"), "EOFError", FIRST_LINE),
    "never ends its calls": (python("build(config)"), "RecursionError", FIRST_LINE),
}


@pytest.fixture(scope="module")
def good_json(tmp_path_factory):
    directory = tmp_path_factory.mktemp("good")
    write_files(directory, {"main.tf.py": GOOD})
    landform.Workspace(directory, env={}).validate()
    return (directory / "main.tf.json").read_bytes()


@pytest.fixture(scope="module")
def failed(tmp_path_factory):
    """One load runs them all, each as a module. Gives the errors by their place."""
    directory = tmp_path_factory.mktemp("broken")
    for number, (case, (text, _, _)) in enumerate(BROKEN.items()):
        call = f'module "m{number}" {{ source = "./{case}" }}'
        write_files(directory, {f"{case}.tf": call, f"{case}/main.tf.py": text})
    with pytest.raises(landform.ConfigError) as caught:
        landform.Workspace(directory, env={}).init()
    return {str(each.at): each for each in caught.value.diagnostics}


@pytest.mark.parametrize("case", BROKEN)
def test_a_file_that_fails_is_an_error_at_its_line(failed, case):
    _, words, line = BROKEN[case]
    problem = str(failed[f"{case}/main.tf.py:{line}" if line else f"{case}.tf:1"])
    assert re.search(words, problem)
    assert "main.tf.py" in problem


def test_line_endings_and_a_byte_order_mark_change_nothing(folder, tmp_path, good_json):
    folder({"main.tf.py": "\ufeff" + GOOD.replace("\n", "\r\n").rstrip()}).validate()
    assert (tmp_path / "main.tf.json").read_bytes() == good_json


def test_an_editors_files_are_not_run(folder):
    litter = dict.fromkeys([".main.tf.py", ".#main.tf.py", "#main.tf.py#", "main.tf.py~", "main.tf.py.orig"], "1 / 0")
    assert len(planned(folder({"main.tf.py": GOOD, **litter}))) == 2


def test_workspaces_share_nothing_with_each_other_or_the_caller(tmp_path, env):
    text = python("import helper, os", data("a", "[helper.NAME, os.environ['WHO'], open('who').read()]"))
    for name in "ab":
        write_files(tmp_path / name, {"main.tf.py": text, "helper.py": f"NAME = {name!r}", "who": name})
    before = os.getcwd(), dict(os.environ), list(sys.path)

    def plan(name):
        return landform.Workspace(tmp_path / name, env=env | {"WHO": name}).plan().changes[0].after["input"]

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(plan, "ab")) == [["a"] * 3, ["b"] * 3]
    assert (os.getcwd(), dict(os.environ), sys.path) == before
    assert "helper" not in sys.modules


def test_runs_at_once_in_one_folder_each_plan_what_they_built(folder, env):
    text = python("import os", data("a", "os.environ['WHO']"))
    workspaces = [folder({"main.tf.py": text}, env=env | {"WHO": name}, lock=False) for name in "abc"]
    with ThreadPoolExecutor() as threads:
        assert list(threads.map(lambda each: each.plan().changes[0].after["input"], workspaces)) == list("abc")


def test_the_order_of_a_set_is_the_same_in_each_run(folder, env):
    files = {"main.tf.py": python(data("a", "list(set('abcdefghij'))"))}
    folder(files, env=env | {"PYTHONHASHSEED": "1"}).validate()
    folder(files, env=env | {"PYTHONHASHSEED": "2"}).generate(check=True)


def test_an_edit_that_cached_bytecode_would_hide_is_seen(folder, tmp_path):
    workspace = folder({"main.tf.py": python("import helper", data("a", "helper.SIZE")), "helper.py": "SIZE = 1"})
    subprocess.run([sys.executable, "-m", "py_compile", "helper.py"], cwd=tmp_path, check=True)
    then = (tmp_path / "helper.py").stat()
    (tmp_path / "helper.py").write_text("SIZE = 2")
    os.utime(tmp_path / "helper.py", ns=(then.st_atime_ns, then.st_mtime_ns))
    assert workspace.plan().changes[0].after["input"] == 2


def test_no_bytecode_is_left_beside_the_users_files(folder, tmp_path):
    folder({"main.tf.py": python("import helper"), "helper.py": ""}, env={}).validate()
    assert not list(tmp_path.rglob("__pycache__"))


def test_a_sibling_with_a_standard_modules_name_breaks_nothing(folder):
    siblings = dict.fromkeys(["random.py", "json.py", "secrets.py", "landform.py", "msgspec.py"], "1 / 0")
    assert len(planned(folder({"main.tf.py": python("import json, secrets", data("a")), **siblings}))) == 1
    with pytest.raises(landform.ConfigError, match=r"standard module of that name, and not secrets\.py"):
        folder({"main.tf.py": python("from secrets import KEY")}).validate()


def test_an_apply_runs_the_file_once_and_its_prints_go_to_standard_error(tmp_path, env):
    write_files(tmp_path, {"main.tf.py": python("print('hello')", data("a"))})
    done = run("landform", tmp_path, "apply", "-auto-approve", "-json", env=env)
    assert (done.stderr, "hello" in done.stdout) == ("hello\n", False)


def test_an_edit_under_the_lock_is_planned(folder, tmp_path):
    workspace = folder({"main.tf.py": python(data("a", "open('size').read()")), "size": "1"})
    with workspace.locked():
        (tmp_path / "size").write_text("2")
        assert workspace.plan().changes[0].after["input"] == "2"


def test_an_apply_uses_the_backend_that_the_python_names_now(folder, tmp_path):
    folder({"main.tf.py": GOOD}).validate()
    with pytest.raises(landform.ConfigError, match="init"):
        folder({"main.tf.py": python("config.backend('local', path='other.tfstate')", data("a"))}).apply()
    assert not (tmp_path / "terraform.tfstate").exists()


def test_an_interrupt_ends_a_file_that_hangs(folder, tmp_path):
    hangs = python("import os, time", "os.symlink(str(os.getpid()), 'pid')", "time.sleep(600)")
    workspace = folder({"main.tf.py": hangs})

    def interrupt():
        while not (tmp_path / "pid").is_symlink():
            time.sleep(0.02)
        workspace.interrupt()

    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(landform.ExternalError, match="Interrupted"):
        workspace.plan()
    write_files(tmp_path, {"main.tf.py": GOOD})
    assert len(planned(workspace)) == 2


@pytest.mark.parametrize("options", [{"local_providers": False}, {"env": {"LANDFORM_LOCAL_PROVIDERS": "false"}}])
def test_the_switch_refuses_to_run_it(folder, tmp_path, options):
    workspace = folder({"main.tf.py": python(COUNTED)}, **options)
    estate = landform.Estate(tmp_path, **options)
    for operation in (workspace.init, workspace.generate, workspace.plan, workspace.apply, workspace.test, estate.plan):
        with pytest.raises(landform.ConfigError, match=r"main\.tf\.py would have to run"):
            operation()
    assert not (tmp_path / "runs").exists()


def test_a_saved_plan_runs_no_python_and_holds_only_the_lines_that_declare(folder, tmp_path):
    folder({"main.tf.py": python("token = 'hunter2'", data("a"))}).plan().save(tmp_path / "saved")
    workspace = folder({"main.tf.py": "1 / 0"})
    held = b"".join(changeset_of(workspace.load_plan(tmp_path / "saved")).sources.values())
    assert (b"config.add" in held, b"hunter2" in held) == (True, False)
    assert workspace.apply(tmp_path / "saved").added == 1


def test_a_folder_without_python_imports_nothing_for_it(tmp_path, env):
    write_files(tmp_path, {"main.tf.json": '{"resource": {"terraform_data": {"a": {}}}}'})
    script = "import landform, sys; w = landform.Workspace(); w.init(); w.apply(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=env, text=True).split()
    assert "landform.config.files" in loaded
    assert not [name for name in loaded if name.startswith(("landform.tfpy", "landform.build", "landform.config.ori"))]
