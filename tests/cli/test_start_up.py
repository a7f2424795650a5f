"""Start-up is mostly imports, so these tests hold what a short command may load."""

import subprocess
import sys

import pytest

SCRIPT = "import sys; from landform.cli.start import main; status = main(); print(*sys.modules); sys.exit(status)"
AT_EACH_SPAWN = """
import sys
def report(event, arguments):
    if event == "subprocess.Popen" and "terraform-provider-" in str(arguments[0]):
        print("asyncio is loaded:", "asyncio" in sys.modules, file=sys.stderr)
sys.addaudithook(report)
"""
NEVER = {"google.protobuf", "grpclib", "httpx", "json", "shutil", "tempfile", "typing_extensions"}
FEATURES = {f"landform.{name}" for name in ("build", "encryption", "estate", "policy", "sdk", "tftest")}


def loaded(folder, env, *words, status=0):
    done = subprocess.run([sys.executable, "-c", SCRIPT, *words], cwd=folder, env=env, capture_output=True, text=True)
    assert done.returncode == status, done.stderr
    return set(done.stderr.split())


@pytest.mark.parametrize(("argument", "status"), [("input", 0), ("misspelt", 1)])
def test_validate_starts_no_event_loop_for_the_built_in_provider(tmp_path, env, argument, status):
    (tmp_path / "main.tf").write_text(f'resource "terraform_data" "a" {{ {argument} = 1 }}')
    modules = loaded(tmp_path, env, "validate", status=status)
    assert "landform.bundled.terraform" in modules
    assert not modules & (NEVER | FEATURES | {"asyncio", "inspect", "logging", "landform.storage.store"})


def test_an_apply_through_a_plugin_loads_nothing_that_it_does_not_use(tmp_path, env, mirror):
    (tmp_path / "main.tf").write_text('resource "random_id" "a" { byte_length = 4 }')
    loaded(tmp_path, env, "init")
    modules = loaded(tmp_path, env, "apply", "-auto-approve")
    assert "landform.plugins.client" in modules
    assert not modules & (NEVER | FEATURES)


def test_a_plugin_starts_before_asyncio_is_imported(tmp_path, env, mirror):
    (tmp_path / "main.tf").write_text('resource "random_id" "a" { byte_length = 4 }')
    loaded(tmp_path, env, "init")
    done = subprocess.run(
        [sys.executable, "-c", AT_EACH_SPAWN + SCRIPT, "plan"], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stderr.splitlines()[0] == "asyncio is loaded: False"
