"""An init with a warm package cache installs and locks what it would with an empty one."""

import pytest

from tests.support.installing import requires
from tests.support.registry import PLATFORM, zip_of


@pytest.fixture(autouse=True)
def warm_cache(project, registry):
    registry.publish_provider("widget", "1.0.0")
    project.write(requires(widget=(f"{registry.host}/acme/widget", None)))
    project.init()


def outcome(project):
    return project.locks(), [each.read_text() for each in project.directory.glob(".terraform/providers/*/*/*/*/*/*")]


def same_warm_and_cold(project, lock_file=None):
    warm, cold = project.twin("warm"), project.twin("cold")
    cold.env["XDG_CACHE_HOME"] = str(cold.directory / "empty")
    for each in (warm, cold):
        if lock_file:
            each.lock_file.write_text(lock_file)
        each.init()
    assert outcome(warm) == outcome(cold)
    return outcome(warm)


def rebuild(registry):
    registry.publish_provider("widget", "1.0.0", {PLATFORM: zip_of({"terraform-provider-widget": "rebuilt"})})


def test_with_no_lock_file(project):
    assert same_warm_and_cold(project) == outcome(project)


@pytest.mark.parametrize("dropped", ["nothing", "h1:"])
def test_with_a_lock_file_that_lacks_checksums(project, dropped):
    lines = project.lock_file.read_text().splitlines(keepends=True)
    assert same_warm_and_cold(project, "".join(line for line in lines if dropped not in line)) == outcome(project)


def test_when_the_origin_has_another_build_of_the_version(project, registry):
    rebuild(registry)
    assert same_warm_and_cold(project)[1] == ["rebuilt"]


def test_another_build_does_not_take_the_place_of_one_in_use(project, registry):
    first = outcome(project)
    rebuild(registry)
    other = project.twin("other")
    other.init()
    assert (outcome(project), outcome(other)[1]) == (first, ["rebuilt"])

    registry.routes.clear()
    for each in (project, other):
        checkout = each.twin(f"{each.directory.name}-again")
        checkout.lock_file.write_text(each.lock_file.read_text())
        checkout.init()
        assert outcome(checkout) == outcome(each)
