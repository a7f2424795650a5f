"""Finding a provider, configuring it, calling its functions and describing it."""

from importlib.metadata import EntryPoint

import pytest

from landform import sdk
from landform.diagnostics import Error
from landform.operations.python_providers import python_provider
from landform.provider import Reply
from landform.sdk import UNKNOWN, attribute, computed
from landform.values.python import from_python, to_python
from tests.support.commands import write_files
from tests.support.plugins import configuration, context_in, synchronously
from tests.support.sdk import Inert


class Settings(sdk.DataSource):
    """What the provider was given."""

    found: list[str] = computed()

    def read(self):
        self.found = [self.provider.client, str(self.provider.retries)]


class Marker(Inert):
    name: str = attribute(forces_replacement=True, validate=sdk.matches("a|b"), description="Its name.")

    def read(self):
        return None


def total(first: int, *rest: int) -> int:
    """Adds numbers."""
    return sum(rest, 100 // first)


class Cloud(sdk.Provider, resources=[Marker], data_sources=[Settings], functions=[total]):
    region: str = attribute(env=["REGION", "DEFAULT_REGION"])
    retries: int = attribute(default=5, env="RETRIES")

    def configure(self):
        self.client = f"client of {self.region}"

    def close(self):
        (self.context.directory / "closed").touch()


async def configured(directory, env, **arguments):
    provider = python_provider("cloud", context_in(directory, env), {"cloud": Cloud})()
    assert not await provider.configure(configuration((await provider.schema()).config, **arguments))
    return provider


async def settings_of(provider):
    config = configuration((await provider.schema()).data_sources["cloud_settings"].block)
    return to_python((await provider.read_data("cloud_settings", config)).value)["found"]


@pytest.mark.parametrize(
    ("env", "arguments", "found"),
    [
        ({"REGION": "", "DEFAULT_REGION": "north"}, {}, ["client of north", "5"]),
        ({"REGION": "east", "RETRIES": "2"}, {"region": "west"}, ["client of west", "2"]),
    ],
)
@synchronously
async def test_arguments_fall_back_on_the_runs_environment_and_then_on_defaults(tmp_path, env, arguments, found):
    provider = await configured(tmp_path, env, **arguments)
    assert await settings_of(provider) == found
    await provider.close()
    assert (tmp_path / "closed").exists()


@pytest.mark.parametrize(("env", "reason"), [({}, "or the variable REGION"), ({"RETRIES": "many"}, "RETRIES sets")])
@synchronously
async def test_a_missing_or_unfit_setting_is_named(tmp_path, env, reason):
    with pytest.raises(Error, match=reason):
        await configured(tmp_path, env)


@synchronously
async def test_a_provider_with_unknown_arguments_reads_nothing(tmp_path):
    provider = await configured(tmp_path, {}, region=UNKNOWN)
    stored = from_python({"name": "a"})
    reply = await provider.read("cloud_marker", Reply(stored))
    assert (reply.value, [each.severity for each in reply.diagnostics]) == (stored, ["warning"])
    with pytest.raises(Error, match="not known until apply"):
        await settings_of(provider)


def test_a_function_gets_python_values_and_its_failures_are_errors(tmp_path):
    provider = python_provider("cloud", context_in(tmp_path, {}), {"cloud": Cloud})()
    assert provider.call_function("total", from_python([10, 1, 2]).raw) == from_python(13)
    with pytest.raises(Error, match='"rest" must be a whole number'):
        provider.call_function("total", from_python([1, 0.5]).raw)
    with pytest.raises(Error, match="ZeroDivisionError"):
        provider.call_function("total", from_python([0]).raw)


def function_file(name):
    return f"from landform.sdk import function\n@function\ndef {name}() -> int: ...\n"


@synchronously
async def functions_of(directory, given=None):
    return list((await python_provider("cloud", context_in(directory, {}), given or {})().schema()).functions)


def test_a_given_class_comes_first_then_a_file_then_an_entry_point(tmp_path, monkeypatch):
    with pytest.raises(Error, match=r"Write providers/cloud\.py"):
        functions_of(tmp_path)
    entry = EntryPoint("cloud", f"{__name__}:Cloud", "landform.providers")
    monkeypatch.setattr("importlib.metadata.entry_points", lambda group, name: [entry] * (group == entry.group))
    assert functions_of(tmp_path) == ["total"]
    write_files(tmp_path, {"providers/cloud.py": function_file("local")})
    assert (functions_of(tmp_path), functions_of(tmp_path, {"cloud": Cloud})) == (["local"], ["total"])


def test_a_file_is_read_afresh_with_the_files_beside_it(tmp_path):
    for name in ("one", "two"):
        write_files(tmp_path, {"providers/cloud.py": "from .more import *", "providers/more.py": function_file(name)})
        assert functions_of(tmp_path) == [name]
    assert sorted(each.name for each in (tmp_path / "providers").iterdir()) == ["cloud.py", "more.py"]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("def (", r"SyntaxError.*line 1"),
        ("\nimport no_such_module", r"(?s)no_such_module.*cloud\.py:2"),
        ("", "no Resource"),
        ("from landform.sdk import *\nclass A(Provider): ...\nclass B(Provider): ...", "more than one Provider: A, B"),
    ],
)
def test_a_broken_file_is_an_error_that_says_where(tmp_path, text, reason):
    write_files(tmp_path, {"providers/cloud.py": text})
    with pytest.raises(Error, match=reason):
        functions_of(tmp_path)


def test_the_reference_page_has_every_field_and_function():
    lines = sdk.reference(Cloud, "cloud").splitlines()
    assert {
        "| `retries` | `number` | default `5` | Falls back on `RETRIES`. |",
        "## Resource `cloud_marker`",
        "| `name` | `string` | required | Its name. Must match `a\\|b`. Forces replacement. |",
        "What the provider was given.",
        "| `found` | `list(string)` | result |  |",
        "`total(first: number, rest: number...)` returns `number`.",
    } <= set(lines)
