"""`providers package`: what a package holds, and a colleague who uses it with a committed lock file."""

import os
import shutil
import subprocess
from pathlib import Path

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
    "providers/depot/tests/test_crates.py": "",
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
    assert "/" not in launcher.read_text().replace("/bin/sh", "").replace("/dev/null", "").replace("0%/*", "")


@pytest.mark.parametrize("peer", ["tofu", "terraform"])
def test_a_colleague_uses_it_with_the_committed_lock_file(tmp_path, env, colleague, peer):
    author = write_depot(tmp_path / "author")
    landform.Workspace(author, env=env).package_provider("depot", MIRROR)
    # The lock file is made for another platform than the colleague's.
    run(peer, author, "providers", "lock", f"-fs-mirror={MIRROR}", "-platform=darwin_arm64", env=env)
    clone = Path(shutil.copytree(author, tmp_path / "a clone", ignore=shutil.ignore_patterns(".terraform")))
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


def test_a_single_file_takes_along_what_it_imports_and_names(tmp_path, env):
    code = """
from importlib import import_module
from pathlib import Path
from .helpers import TEXT
HERE = Path(__file__).parent
def late():
    from .test_link import ping
    sys.path.append(str(HERE))
    import plain
    return import_module(".chosen", __package__), f"{HERE}/forms/page.txt", HERE / "deploy.pem", HERE / ".env"
"""
    needed = {
        "providers/lab.py": code + FUNCTION,
        "providers/helpers.py": "from . import deeper\nTEXT = open(__file__.replace('helpers.py', 'a.txt')).read()",
        "providers/deeper.py": "",
        "providers/test_link.py": "",
        "providers/chosen.py": "",
        "providers/plain.py": "",
        "providers/a.txt": "",
        "providers/forms/page.txt": "",
    }
    write_files(tmp_path, needed | CLUTTER | {"providers/deploy.pem": KEY})
    events = []
    assert shipped(landform.Workspace(tmp_path, env=env, on_event=events.append).package_provider("lab", "m")) == {
        *needed
    }
    assert landform.events.Notice("- Leaving out providers/notes.txt") in events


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
