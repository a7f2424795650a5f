"""Truth, ordering and formatting of an unknown: refused to a program, and a warning to a provider."""

import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

import landform
from landform import sdk
from tests.support.sdk import Inert

USES = [bool, str, format, "{:>9}".format, lambda x: "%s" % x, lambda x: x < 1, lambda x: sorted([1, x])]  # noqa: UP031


@pytest.mark.parametrize("use", USES)
def test_a_program_is_told_what_to_write(tmp_path, use):
    (tmp_path / "main.tf").write_text('resource "terraform_data" "a" {}\noutput "id" { value = terraform_data.a.id }')
    plan = landform.Workspace(tmp_path).plan()
    for value in (plan.changes[0].after["id"], plan.outputs["id"]):
        assert value is landform.UNKNOWN is sdk.UNKNOWN
        with pytest.raises(TypeError, match=r"is landform\.UNKNOWN"):
            use(value)
    assert str(plan.outputs) == "{'id': UNKNOWN}"


class Label(Inert):
    text: str
    shown: str = sdk.computed()

    def plan(self):
        self.shown = self.spell()

    def spell(self):
        return f"<{self.text}>" if self.text else "empty"


class AsyncLabel(Label):
    async def plan(self):
        self.shown = self.spell()


class ThreadedLabel(Label):
    def plan(self):
        with ThreadPoolExecutor() as pool:
            self.shown = pool.submit(self.spell).result()


@pytest.mark.parametrize("cls", [Label, AsyncLabel, ThreadedLabel])
def test_a_provider_goes_on_with_a_warning_at_its_line(bench, cls):
    reply = bench(cls).plan(text=sdk.UNKNOWN)
    place = f"test_unknowns.py:{Label.spell.__code__.co_firstlineno + 1}"
    assert reply.value.raw["shown"].raw == "<UNKNOWN>"
    assert [each.is_error for each in reply.diagnostics] == [False, False]
    assert f"tested for truth at {place}." in reply.diagnostics[0].detail
    assert f"formatted at {place}." in reply.diagnostics[1].detail


def test_the_warning_names_the_authors_line_and_not_a_librarys(bench):
    class Lookup(Inert):
        name: str

        def plan(self):
            httpx.QueryParams(name=self.name)

    (warned,) = bench(Lookup).plan(name=sdk.UNKNOWN).diagnostics
    assert f"formatted at test_unknowns.py:{Lookup.plan.__code__.co_firstlineno + 1}." in warned.detail


def test_ordering_fails_a_plan_and_puts_off_a_validation(bench):
    class Disk(Inert):
        size: int

        def plan(self):
            assert self.size > 0

        validate = plan

    disk = bench(Disk)
    assert disk.validate(size=sdk.UNKNOWN) == []
    warned, failed = disk.plan(size=sdk.UNKNOWN).diagnostics
    assert "ordered at test_unknowns.py:" in warned.detail and "TypeError" in failed.detail


def test_a_program_is_refused_while_a_provider_plans(bench):
    meeting = threading.Barrier(2, timeout=30)

    class Slow(Inert):
        def plan(self):
            meeting.wait()
            meeting.wait()

    with ThreadPoolExecutor() as pool:
        planning = pool.submit(bench(Slow).plan)
        meeting.wait()
        with pytest.raises(TypeError):
            bool(landform.UNKNOWN)
        meeting.wait()
        assert planning.result().diagnostics == []
