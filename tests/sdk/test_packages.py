"""`providers package`: what a package holds, and a colleague who uses it with a committed lock file."""

import os
import shutil
import subprocess
import sys

import pytest

import landform
from landform.install.providers.lockfile import LOCK_FILE
from landform.operations.python_packages import PLATFORMS
from tests.support.commands import LANDFORM, run, write_files
from tests.support.depot import FILES, LABEL, REQUIRED, write_depot
from tests.support.programs import require

MIRROR = "terraform.d/plugins"  # where the peers look unasked
RELEASE = f"{MIRROR}/landform.local/python/depot/2.1.0"
KEY = "-----BEGIN " + "PRIVATE KEY-----"
CLUTTER = {
    "providers/other.py": "",
    "providers/another/__init__.py": "",
    "providers/.env": "TOKEN=1",
    "providers/notes.txt": "",
    "providers/depot/.env": "TOKEN=1",
    "providers/depot/account.json": f'{{"private_key": "{KEY}"}}',
    "providers/depot/terraform.tfstate": "{}",
    "providers/depot/venv/pyvenv.cfg": "",
    "providers/depot/crates/__pycache__/crate.cpython-311.pyc": "",
}
FUNCTION = "from landform import sdk\n@sdk.function\ndef one() -> int:\n    return 1\n"


def tree(folder):
    paths = folder.rglob("*")
    return {
        str(each.relative_to(folder)): (each.stat().st_mode, each.is_file() and each.read_bytes()) for each in paths
    }


def shipped(launcher):
    return {name for name, (_, content) in tree(launcher.parent).items() if content is not False} - {launcher.name}


@pytest.fixture
def colleague(tmp_path):
    """Another machine's environment, which shares only the `landform` command."""
    for name in ("bin", "home"):
        (tmp_path / name).mkdir()
    (tmp_path / "bin/landform").symlink_to(LANDFORM)
    return {"PATH": str(tmp_path / "bin"), "HOME": str(tmp_path / "home"), "CHECKPOINT_DISABLE": "1"}


def test_a_package_depends_on_the_provider_alone(tmp_path, env):
    here = write_depot(tmp_path / "here")
    launcher = landform.Workspace(here, env=env).package_provider("depot", MIRROR)
    assert shipped(launcher) == FILES.keys()

    there = tmp_path / "some where else"
    write_depot(there / "child", CLUTTER | {name: text.replace("\n", "\r\n") for name, text in FILES.items()})
    write_files(there, {"main.tf": 'module "child" { source = "./child" }'})
    (there / "child/providers/depot/crates/loop").symlink_to("..")
    for file in FILES:
        os.utime(there / "child" / file, (0, 0))
        (there / "child" / file).chmod(0o600)
    other = env | {"TZ": "Asia/Tokyo", "LC_ALL": "C", "PYTHONHASHSEED": "7"}
    run("landform", there, "init", env=other)
    command = [LANDFORM, "providers", "package", "depot", MIRROR]
    done = subprocess.run(command, cwd=there, env=other, umask=0o077, capture_output=True, text=True, check=True)
    assert "Leaving out providers/depot/account.json" in done.stdout

    assert tree(there / RELEASE) == tree(here / RELEASE)
    assert all(tree(here / RELEASE / platform) == tree(launcher.parent) for platform in PLATFORMS)
    assert sys.prefix not in launcher.read_text()


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_a_colleague_uses_it_with_the_committed_lock_file(tmp_path, env, colleague, peer):
    author = write_depot(tmp_path / "author")
    landform.Workspace(author, env=env).package_provider("depot", MIRROR)
    # The lock file is made for another platform than the colleague's.
    run(peer, author, "providers", "lock", f"-fs-mirror={MIRROR}", "-platform=darwin_arm64", env=env)
    clone = tmp_path / "a clone"
    for words in ("init -q", "add .", "-c user.name=a -c user.email=a@example.com commit -qm first"):
        subprocess.run([require("git"), *words.split()], cwd=author, env=env, check=True)
    subprocess.run([require("git"), "clone", "-qc", "core.autocrlf=true", author, clone], env=env, check=True)
    assert b"\r\n" in (clone / "main.tf").read_bytes()
    shutil.rmtree(author)
    lock, package = (clone / LOCK_FILE).read_bytes(), tree(clone / RELEASE)

    run(peer, clone, "init", "-lockfile=readonly", env=colleague)
    run(peer, clone, "apply", "-auto-approve", env=colleague | {"TF_CLI_ARGS": "-input=false"})
    assert tree(clone / RELEASE) == package

    workspace = landform.Workspace(clone, env=colleague)
    workspace.init(lockfile_readonly=True)
    workspace.init(upgrade=True)
    workspace.lock_providers()
    assert (workspace.outputs(), workspace.plan().has_changes) == ({"label": "FRAGILE"}, False)
    assert (clone / LOCK_FILE).read_bytes() == lock

    (tmp_path / "bin/landform").unlink()
    run(peer, clone, "plan", "-detailed-exitcode", env=colleague | {"LANDFORM_COMMAND": LANDFORM})


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_the_peers_show_what_the_colleague_lacks(tmp_path, env, colleague, peer):
    def complaint():
        return " ".join(run(peer, root, "validate", "-no-color", env=colleague, status=1).stderr.split())

    root = write_depot(tmp_path / "root", {"providers/depot/crates/__init__.py": "import forklift"})
    write_files(tmp_path, {"site/forklift.py": ""})
    run("landform", root, "providers", "package", "depot", MIRROR, env=env | {"PYTHONPATH": str(tmp_path / "site")})
    run(peer, root, "init", env=colleague)
    assert 'Install the package that has "forklift" for /' in complaint()

    command = tmp_path / "bin/landform"
    command.unlink()
    assert "The provider depot needs landform, and landform was not found. Put it on PATH" in complaint()
    command.write_text(f"#!{require('sh')}\necho 'Error: Too many command line arguments' >&2\nexit 1\n")
    command.chmod(0o755)
    assert f"The provider depot needs a newer landform: {command} is too old" in complaint()


def test_a_package_of_an_installed_provider_needs_that_version(tmp_path, env):
    def install(version):
        files = {
            "depot.py": FUNCTION + "class Depot(sdk.Provider, functions=[one]): ...",
            "depot-1.dist-info/METADATA": f"Name: depot\nVersion: {version}\n",
            "depot-1.dist-info/entry_points.txt": "[landform.providers]\ndepot = depot:Depot\n",
        }
        write_files(tmp_path / "site", files)
        return env | {"PYTHONPATH": str(tmp_path / "site")}

    def validate(env, status):
        return " ".join(run("tofu", tmp_path, "validate", "-no-color", env=env, status=status).stderr.split())

    write_files(tmp_path, {"main.tf": REQUIRED})
    run("landform", tmp_path, "providers", "package", "-provider-version=9.0.0", "depot", "mirror", env=install("2.3"))
    assert "depot v9.0.0" in run("tofu", tmp_path, "init", "-plugin-dir=mirror", env=env).stdout
    validate(install("2.3"), 0)
    assert "made for version 2.3.0. depot:Depot has version 2.4.0" in validate(install("2.4"), 1)
    assert "and none is. Install the Python package" in validate(env, 1)


def test_its_author_needs_no_landform_on_path(tmp_path, env, colleague):
    def validate(status=0, **more):
        return run("tofu", root, "validate", "-no-color", env=author | more, status=status).stderr

    root, author = write_depot(tmp_path / "root"), colleague | {"HOME": str(tmp_path / "my home")}
    run("landform", root, "providers", "package", "depot", "mirror", env=author)
    (tmp_path / "bin/landform").unlink()
    run("tofu", root, "init", "-plugin-dir=mirror", env=author)
    (tmp_path / "bin/landform").symlink_to(require("false"))  # another environment's, without the provider's libraries
    validate()
    assert "elsewhere" in validate(1, LANDFORM_COMMAND="elsewhere")

    (note,) = tmp_path.glob("my home/.local/state/landform/packages/*")
    note.write_text(f"{sys.executable}\n{tmp_path}/uninstalled.py\n")
    assert "needs a newer landform" in validate(1)


def test_a_home_that_cannot_be_written_is_only_a_warning(tmp_path, env):
    done = run("landform", write_depot(tmp_path), "providers", "package", "depot", "m", env=env | {"HOME": os.devnull})
    assert "will need landform on PATH" in done.stdout + done.stderr


def test_a_single_file_takes_along_what_it_imports(tmp_path, env):
    needed = {
        "providers/lab.py": f"import logging\nfrom .helpers import deeper\nlogging.getLogger(__name__)\n{FUNCTION}",
        "providers/helpers.py": "from . import deeper",
        "providers/deeper.py": "",
    }
    write_files(tmp_path, needed | CLUTTER)
    assert shipped(landform.Workspace(tmp_path, env=env).package_provider("lab", "m")) == needed.keys()


@pytest.mark.parametrize(
    "late",
    [
        "open(__file__.replace('helpers.py', name))",
        "importlib.import_module('.' + name, __package__)",
        "sys.modules[__name__]",
        "inspect.getfile(late)",
    ],
)
def test_a_single_file_that_computes_names_takes_along_all_that_it_may_need(tmp_path, env, late):
    needed = {
        "providers/lab.py": f"from . import helpers\n{FUNCTION}",
        "providers/helpers.py": f"def late(name):\n    return {late}, f'{{name}}.key', '.env'",
        "providers/chosen.py": "",
        "providers/tests/page.txt": "",
        "providers/staging.key": KEY,
    }
    private = {"providers/.env": "", "providers/deploy.pem": KEY, "providers/a.tfvars": "", "providers/lab.py~": ""}
    write_files(tmp_path, needed | private)
    events = []
    launcher = landform.Workspace(tmp_path, env=env, on_event=events.append).package_provider("lab", "m")
    assert shipped(launcher) == needed.keys()
    assert landform.events.Notice("- Leaving out providers/deploy.pem") in events
    (warned,) = [each.diagnostic for each in events if isinstance(each, landform.events.Warned)]
    assert "seems to read staging.key in" in warned.detail


def test_a_failure_keeps_the_earlier_package_and_a_change_is_pointed_out(tmp_path, env):
    events = []
    workspace = landform.Workspace(write_depot(tmp_path), env=env, on_event=events.append)

    def warnings():
        workspace.package_provider("depot", MIRROR)
        return [each.diagnostic.summary for each in events if isinstance(each, landform.events.Warned)]

    assert warnings() == warnings() == []
    before = tree(tmp_path / MIRROR)
    reads_hidden = "from pathlib import Path\nPath(__file__).with_name('.env').read_text()"
    write_depot(tmp_path, {"providers/depot/crates/__init__.py": reads_hidden, "providers/depot/crates/.env": ""})
    with pytest.raises(landform.Error, match=r"needs a file that is not packaged.*\.env"):
        warnings()
    assert tree(tmp_path / MIRROR) == before
    write_depot(tmp_path, {LABEL: "heavy"})
    assert warnings() == ["The package changed, and its version did not"]
