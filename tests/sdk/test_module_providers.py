"""Providers that child modules bring, and providers that are package folders."""

import gc
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform.sdk.unknowns import LOCAL_PACKAGE
from tests.support.commands import run, write_files
from tests.support.depot import FILES, LABEL, crate, write_depot
from tests.support.programs import require


def calls(*names, within="."):
    return "".join(
        f'module "{name}" {{ source = "{within}/{name}" }}\noutput "{name}" {{ value = module.{name}.label }}\n'
        for name in names
    )


@pytest.fixture
def calling(tmp_path, env):
    def open_root(*names, **options):
        write_files(tmp_path, {"main.tf": calls(*names)})
        workspace = landform.Workspace(tmp_path, env=env, **options)
        workspace.init()
        return workspace

    return open_root


def applied(workspace):
    workspace.apply()
    return workspace.outputs()


def test_copies_that_differ_only_in_what_is_not_the_provider_are_one(tmp_path, calling):
    write_depot(tmp_path / "a")
    windows = {name: text.replace("\n", "\r\n") for name, text in FILES.items()}
    write_depot(tmp_path / "b", windows | {"providers/other.py": "1 / 0", "providers/depot/.env": ""})
    assert applied(calling("a", "b")) == {"a": "FRAGILE", "b": "FRAGILE"}
    assert list(tmp_path.rglob("__pycache__")) == []


@pytest.mark.parametrize("file", [LABEL, "providers/shared.py"])
def test_copies_that_differ_are_refused_until_the_root_has_one(tmp_path, calling, file):
    write_depot(tmp_path / "a")
    write_depot(tmp_path / "b", {file: "other"})
    workspace = calling("a", "b")
    both = "a/providers/depot/__init__.py and b/providers/depot/__init__.py"
    with pytest.raises(landform.Error, match=f"{both} .* differ in {file.removeprefix('providers/')}"):
        workspace.plan()
    write_files(tmp_path, FILES | {LABEL: "the root's"})
    assert set(applied(workspace).values()) == {"THE ROOT'S"}


def test_a_module_does_not_replace_an_installed_provider(tmp_path, calling):
    main = crate("a").replace("depot =", 'courier = { source = "landform.local/python/courier" }\ndepot =')
    write_depot(tmp_path / "a", {"main.tf": main, "providers/courier.py": "1 / 0"})
    events = []
    calling("a", on_event=events.append).plan()
    (warned,) = [each.diagnostic for each in events if isinstance(each, landform.events.Warned)]
    assert warned.detail.startswith("a/providers/courier.py is not run")


def test_a_module_from_git_brings_its_provider_unless_local_code_is_refused(tmp_path, env):
    ran, root = tmp_path / "ran", tmp_path / "root"
    start = "providers/depot/__init__.py"
    origin = write_depot(tmp_path / "origin", {start: f"open({str(ran)!r}, 'w').close()\n{FILES[start]}"})
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"):
        subprocess.run([require("git"), *words.split()], cwd=origin, env=env, check=True)
    write_files(root, {"main.tf": f'module "a" {{ source = "git::file://{origin}" }}'})
    refusing = landform.Workspace(root, env=env, local_providers=False)
    refusing.init()
    for operation in (refusing.validate, refusing.plan, lambda: refusing.package_provider("depot", "mirror")):
        with pytest.raises(landform.Error, match=f".terraform/modules/a/{start} was not run"):
            operation()
    assert not ran.exists()
    landform.Workspace(root, env=env).apply()
    assert (root / "origin.crate").exists()


def test_a_saved_plan_needs_the_code_that_made_it(tmp_path, calling):
    write_depot(tmp_path / "a")
    workspace = calling("a")
    workspace.plan().save(tmp_path / "saved")
    plan = landform.Plan.load(tmp_path / "saved")
    shutil.rmtree(tmp_path / "a")
    with pytest.raises(landform.Error, match="The module in a may have brought it"):
        workspace.apply(plan)
    write_depot(tmp_path / "a", {"providers/shared.py": "shout = str.lower"})
    with pytest.raises(landform.Error, match=r"made with landform.local/python/depot 2.1.0 \(code \w+\), and 2.1.0"):
        workspace.apply(plan)
    write_depot(tmp_path / "a")
    assert workspace.apply(plan).added == 1


@pytest.mark.parametrize("remedy", ["call it again", "copy it"])
def test_objects_outlive_the_module_that_brought_their_provider(tmp_path, calling, remedy):
    write_depot(tmp_path / "a")
    calling("a").apply()
    state = (tmp_path / "terraform.tfstate").read_bytes()
    for operation in (calling().apply, calling().destroy):
        with pytest.raises(landform.Error, match=r"stay there: module.a.depot_crate.it. If a module brought"):
            operation()
    assert (tmp_path / "terraform.tfstate").read_bytes() == state
    if remedy == "copy it":
        write_files(tmp_path, FILES)
    else:
        calling("a").destroy(targets=["module.a"])
    calling().apply()
    assert not (tmp_path / "a.crate").exists()


@pytest.mark.parametrize("bringer", ["a", "setup"])
def test_a_tests_module_brings_a_provider_or_has_that_of_the_configuration(tmp_path, env, bringer):
    suite = 'run "it" {\n module { source = "./setup" }\n assert {\n condition = output.label == "FRAGILE"\n'
    files = {"main.tftest.hcl": suite + 'error_message = "No label."\n}\n}', "setup/main.tf": crate("setup")}
    write_files(tmp_path, files | {"main.tf": calls("a") if bringer == "a" else ""})
    write_depot(tmp_path / bringer)
    landform.Workspace(tmp_path, env=env).init()
    assert "1 passed" in run("landform", tmp_path, "test", "-no-color", env=env).stdout


def test_each_stack_of_an_estate_has_its_own_modules_provider(tmp_path, env):
    for name in "ab":
        write_depot(tmp_path / "modules" / name, {LABEL: name})
        write_files(tmp_path, {f"{name}/main.tf": calls(name, within="../modules")})
    run("landform", tmp_path, "all", "init", "-jobs=1", env=env)
    run("landform", tmp_path, "all", "apply", "-auto-approve", "-jobs=1", env=env)
    assert [landform.Workspace(tmp_path / name, env=env).outputs()[name] for name in "ab"] == ["A", "B"]


def test_workspaces_in_one_process_share_no_module_and_leave_none_behind(tmp_path, env):
    def loaded():
        gc.collect()
        return {name for name in list(sys.modules) if name.startswith(LOCAL_PACKAGE)}

    def label(name):
        return applied(landform.Workspace(write_depot(tmp_path / name, {LABEL: name}), env=env))["label"]

    before = loaded()
    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(label, "abc")) == ["A", "B", "C"]
    assert loaded() <= before


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"providers/depot/crates/crate.py": "\n\n1 / 0"}, "raised at crate.py:3"),
        ({"providers/depot.py": ""}, "Both providers/depot.py and providers/depot/__init__.py"),
        ({"providers/depot/crates/__init__.py": "import depot.crates"}, "imported with a dot"),
        ({"providers/depot/crates/__init__.py": "from .gone import x"}, "No module named 'providers.depot.crates.gone"),
        ({"providers/depot/crates/__init__.py": "from landform.sdk import Later"}, "may need a newer landform"),
        ({"providers/depot/crates/__init__.py": "import landform\nlandform.later"}, "may need a newer landform"),
    ],
)
def test_a_folder_that_cannot_be_loaded_says_why(tmp_path, env, files, message):
    with pytest.raises(landform.Error, match=message):
        landform.Workspace(write_depot(tmp_path, files), env=env).plan()
