"""landform as a stranger installs it. This needs a package index, so only `make test-packaging` collects it."""

import os
import re
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.support.programs import require

ROOT = Path(__file__).parents[2]
# What each extra brings.
OPTIONAL = {
    "aws": "boto3",
    "azure": "azure",
    "flexibleengine": "huaweicloudsdkcore",
    "gcp": "google.auth",
    "kubernetes": "kubernetes",
    "pg": "psycopg",
    "ssh": "asyncssh",
    "winrm": "pypsrp",
}
FIND_MODULES = """
import sys
from importlib.util import find_spec
print(*(name for name in sys.argv[1:] if find_spec(name.partition(".")[0]) and find_spec(name)))
"""
REMOTE_EXEC = """
resource "terraform_data" "remote" {
  provisioner "remote-exec" {
    inline = ["true"]
    connection {
      type     = "%s"
      host     = "127.0.0.1"
      password = "test"
      timeout  = "1s"
    }
  }
}
"""
BACKEND = 'terraform {\n  backend "%s" {\n%s\n  }\n}\n'
NEEDS_EXTRA = {
    "aws": BACKEND % ("s3", 'bucket = "states"\nkey = "main"\nregion = "us-east-1"'),
    "azure": BACKEND % ("azurerm", 'storage_account_name = "team"\ncontainer_name = "states"\nkey = "main"'),
    "gcp": BACKEND % ("gcs", 'bucket = "states"'),
    "kubernetes": BACKEND % ("kubernetes", 'secret_suffix = "main"\nin_cluster_config = true'),
    "pg": BACKEND % ("pg", 'conn_str = "postgres://127.0.0.1/states"'),
    "ssh": REMOTE_EXEC % "ssh",
    "winrm": REMOTE_EXEC % "winrm",
}


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, timeout=600, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(folder, python, url, extras=""):
    """Makes a virtual environment with landform in it, and gives its folder of programs."""
    uv, pins = require("uv"), ROOT / "requirements-dev.txt"
    call(uv, "venv", "--python", require(python), folder)
    call(uv, "pip", "install", "--python", folder, "--constraints", pins, f"landform{extras} @ {url}")
    return folder / "bin"


def installed_extras(programs):
    found = call(programs / "python", "-I", "-c", FIND_MODULES, *OPTIONAL.values()).split()
    return {extra for extra, module in OPTIONAL.items() if module in found}


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    """Built from the source distribution, which must therefore be whole too."""
    folder = tmp_path_factory.mktemp("dist")
    call(require("uv"), "build", "--out-dir", folder, ROOT)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_file_of_the_package(wheel):
    with zipfile.ZipFile(wheel) as archive:
        packed = set(archive.namelist())
    assert set(call(require("git"), "ls-files", cwd=ROOT / "src").splitlines()) <= packed
    assert packed >= {
        "landform/py.typed",
        "landform/bundled/courier/host_scripts/posix.sh",
        "landform/bundled/courier/host_scripts/windows.ps1",
        "landform/bundled/courier/runtimes/lib/linux/common.sh",
        "landform/render/page/plan.html",
    }


@pytest.mark.parametrize("extras", ["", "[all]"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("python", ["python3.11", "python3.13"])
def test_an_install_runs_the_quickstart(python, source, extras, wheel, env, tmp_path):
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    programs = install(tmp_path / "venv", python, url, extras)
    assert installed_extras(programs) == (OPTIONAL.keys() if extras else set())

    printed = call(ROOT / "scripts/demo", cwd=tmp_path, env=env | {"PATH": f"{programs}:{os.defpath}"})
    for expected in ("4 added", "<a href='about.html'>", "No changes", "1 added", "4 destroyed"):
        assert expected in printed


def test_the_install_commands_of_getting_started(tmp_path):
    (commands,) = re.findall(r"(?s)```sh\n(.*?)```", (ROOT / "docs/getting-started.md").read_text("utf-8"))
    call(require("git"), "clone", ROOT, tmp_path / "clone")
    pinned = os.environ | {"PIP_CONSTRAINT": str(ROOT / "requirements-dev.txt")}
    printed = call(
        "bash", "-ec", f"{commands}landform version\ncommand -v landform", cwd=tmp_path / "clone", env=pinned
    )
    assert Path(printed.splitlines()[-1]).resolve().is_relative_to(tmp_path)


def test_a_missing_extra_is_named(wheel, env, tmp_path):
    programs = install(tmp_path / "venv", "python3.11", wheel.as_uri())
    assert not installed_extras(programs)
    for extra, configuration in NEEDS_EXTRA.items():
        (module := tmp_path / extra).mkdir()
        (module / "main.tf").write_text(configuration)
        command = ["sh", "-c", '"$0" init && "$0" apply -auto-approve', programs / "landform"]
        done = subprocess.run(command, cwd=module, env=env, capture_output=True, text=True, timeout=60)
        assert done.returncode == 1
        assert f"landform[{extra}]" in done.stderr
        assert "Traceback" not in done.stderr
