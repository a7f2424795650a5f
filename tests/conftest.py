import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and every process that a test interrupts would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Few tests that take long. They start first, so that no worker is left alone with one at the end.
LONG_FILES = ("courier/test_runtimes.py", "temporal/test_deaths.py", "conformance/test_scenarios.py")


def pytest_addoption(parser):
    parser.addoption("--record", action="store_true", help="rewrite the recordings of OpenTofu's answers")


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: not item.location[0].endswith(LONG_FILES))


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server."""
    return (yield) + 1


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    # CI installs every outside program, so a skip there means that a check did not run.
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"skipped in CI: {report.longrepr}"
    return report


@pytest.fixture(scope="session")
def mirror():
    """An unpacked mirror of real provider plugins."""
    return Path(os.environ.get("PEER_MIRROR") or pytest.skip("the provider plugins are not installed"))


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def env(tmp_path_factory, shared_cache):
    """An environment with no setting or credential of the person who runs the tests."""
    kept = ["LANG", *(["TF_CLI_CONFIG_FILE"] if "PEER_MIRROR" in os.environ else [])]
    return {name: os.environ[name] for name in kept if name in os.environ} | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),  # `python` must have landform
        "HOME": str(tmp_path_factory.mktemp("home")),
        "XDG_CACHE_HOME": str(shared_cache),
        "CHECKPOINT_DISABLE": "1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_ACCESS_KEY_ID": "test",
        "AWS_SECRET_ACCESS_KEY": "test",
        "GOOGLE_OAUTH_ACCESS_TOKEN": "test",
    }
