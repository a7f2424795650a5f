"""Whichever call a provider quotes a secret in, and however it says so, the user does not see it."""

import traceback

import pytest
from msgspec.structs import replace

from landform.diagnostics import Diagnostic, Error, ProviderError, Severity
from landform.provider import Reply

SECRET = "plum-tree-4711"
TEXT = f"rejected {SECRET!r}"
SOURCES = {
    "marked": "value = var.secret",
    "nested": 'value = { users = [{ pin = var.secret, name = "ann" }] }',
    "map key": 'value = sensitive(tomap({ (nonsensitive(var.secret)) = "x" }))',
    "by schema": "password = nonsensitive(var.secret)",
}
CALLS = [
    ("resource", "validate"),
    ("resource", "plan"),
    ("resource", "apply"),
    ("data", "validate"),
    ("data", "read_data"),
    ("ephemeral", "open_ephemeral"),
    ("ephemeral", "close_ephemeral"),
]
VARIABLE = f'variable "secret" {{\n default = "{SECRET}"\n sensitive = true\n}}\n'


def returns(severity, text=TEXT):
    found = [Diagnostic(severity, text, text)]
    return lambda reply, *_: replace(reply, diagnostics=found) if isinstance(reply, Reply) else found


def raises(*_):
    raise ProviderError(TEXT, TEXT)


def once_known(script):
    """Validation comes first, and has no values."""
    return lambda reply, *arguments: script(reply, *arguments) if SECRET in repr(arguments) else reply


def assert_masked(operation):
    with pytest.raises(Error) as raised:
        operation()
    assert "rejected '(sensitive value)'" in str(raised.value)
    assert SECRET not in "".join(traceback.format_exception(raised.value))


@pytest.mark.parametrize("script", [returns(Severity.ERROR), raises], ids=["returned", "raised"])
@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize(("kind", "method"), CALLS)
def test_a_secret_in_the_arguments(engine, kind, method, source, script):
    engine.provider.on(method, once_known(script) if method == "validate" else script)
    assert_masked(lambda: engine.apply(f'{VARIABLE}{kind} "fake_thing" "a" {{ {SOURCES[source]} }}'))


@pytest.mark.parametrize("script", [returns(Severity.ERROR), raises], ids=["returned", "raised"])
@pytest.mark.parametrize("source", ["marked", "nested", "by schema"])
@pytest.mark.parametrize("method", ["upgrade", "read", "plan", "apply"])
def test_a_secret_that_only_the_state_has(engine, method, source, script):
    engine.apply(f'{VARIABLE}resource "fake_thing" "a" {{ {SOURCES[source]} }}')
    engine.provider.on(method, script)
    assert_masked(lambda: engine.apply(""))


@pytest.mark.parametrize("argument", ["region = var.secret", "token = nonsensitive(var.secret)"])
@pytest.mark.parametrize("method", ["validate_config", "configure", "import_object", "read", "plan", "apply"])
def test_a_secret_in_the_provider_block(engine, method, argument):
    engine.provider.on(method, raises)
    blocks = 'resource "fake_thing" "a" { value = 1 }\nimport {\n to = fake_thing.a\n id = "x"\n}'
    engine.provider.on("read", raises if method == "read" else lambda _, __, prior, meta: prior)
    assert_masked(lambda: engine.apply(f'{VARIABLE}provider "fake" {{ {argument} }}\n{blocks}'))


def test_an_ephemeral_value_in_a_write_only_argument(engine):
    engine.provider.on("apply", raises)
    text = VARIABLE.replace("sensitive", "ephemeral") + 'resource "fake_thing" "a" { password_wo = var.secret }'
    assert_masked(lambda: engine.apply(text))


def test_a_number_and_a_warning(engine):
    engine.provider.on("plan", returns(Severity.WARNING, "weak pin 471147"))
    engine.plan('resource "fake_thing" "a" { value = sensitive(471147) }')
    assert [each.summary for each in engine.warnings] == ["weak pin (sensitive value)"]


def test_what_is_beside_a_secret_stays_readable(engine):
    engine.apply('resource "fake_thing" "a" { value = { pin = sensitive("4711"), owner = "annabel" } }')
    engine.provider.on("read", returns(Severity.ERROR, "annabel has pin 4711"))
    with pytest.raises(Error, match=r"annabel has pin \(sensitive value\)"):
        engine.plan()


def test_a_warning_is_kept_for_each_instance_that_it_is_about(engine):
    engine.provider.on("apply", returns(Severity.WARNING, "Port closed"))
    engine.apply('resource "fake_thing" "a" { count = 3 }')
    assert sorted(each.address for each in engine.warnings) == [f"fake_thing.a[{n}]" for n in range(3)]


def test_a_warning_about_a_whole_block_is_not_repeated_for_its_instances(engine):
    engine.provider.on("validate", returns(Severity.WARNING, "Deprecated"))
    engine.plan('resource "fake_thing" "a" { count = 3 }')
    assert [each.address for each in engine.warnings] == ["fake_thing.a"]
