"""A provider that fails or lies changes nothing that is not reported and saved.

No real plugin misbehaves on request, so the built-in provider is made to.
"""

import pytest
from msgspec.structs import replace

import landform
from landform.bundled.terraform import BuiltinProvider
from landform.diagnostics import Diagnostic, ProviderError, Severity
from landform.plans.rules.blocks import with_attributes
from landform.values.types import STRING
from landform.values.value import null, string, unknown

CONFIG = """
variable "v" { default = "1" }
resource "terraform_data" "a" {
  input = var.v
}
resource "terraform_data" "b" { input = terraform_data.a.output }
"""
FAILURE = [Diagnostic(Severity.ERROR, "Out of stock")]


@pytest.fixture
def tamper(monkeypatch):
    def install(method, change):
        honest = getattr(BuiltinProvider, method)

        async def tampered(self, *arguments):
            return change(await honest(self, *arguments), *arguments)

        monkeypatch.setattr(BuiltinProvider, method, tampered)

    return install


def setting(**attributes):
    return lambda reply, *_: replace(reply, value=with_attributes(reply.value, attributes))


def test_a_plan_that_ignores_the_configuration_is_refused(stack, tamper):
    tamper("plan", setting(input=string("other")))
    with pytest.raises(landform.Error, match="Provider produced invalid plan"):
        stack.apply(CONFIG)
    assert stack.objects() == {}


def test_an_update_that_turns_into_a_replacement_is_not_applied(stack, tamper):
    stack.apply(CONFIG)
    before, workspace = stack.objects(), stack.open(v="2")
    plan = workspace.plan()
    tamper("plan", lambda reply, _: replace(reply, requires_replace=[("input",)]))
    with pytest.raises(landform.Error, match="would now be a replacement"):
        workspace.apply(plan)
    assert stack.objects() == before


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda reply, _: replace(reply, diagnostics=FAILURE), "Out of stock"),
        (setting(input=string("other")), "input has changed"),
        (setting(id=unknown(STRING)), "id is still unknown"),
    ],
)
def test_a_create_that_goes_wrong_is_saved_as_tainted(stack, tamper, change, message):
    tamper("apply", change)
    with pytest.raises(landform.Error, match=message):
        stack.apply(CONFIG)
    assert list(stack.objects()) == stack.tainted() == ["terraform_data.a"]


def test_a_failed_update_with_no_object_keeps_the_old_one(stack, tamper):
    stack.apply(CONFIG)
    before = stack.objects()
    tamper("apply", lambda reply, _: replace(reply, value=null(reply.value.type), diagnostics=FAILURE))
    with pytest.raises(landform.Error, match="Out of stock"):
        stack.open(v="2").apply()
    assert stack.objects() == before


@pytest.mark.parametrize(
    "change",
    [lambda reply, _: replace(reply, diagnostics=FAILURE), lambda reply, request: replace(reply, value=request.prior)],
)
def test_a_delete_that_fails_keeps_the_object(stack, tamper, change):
    stack.apply(CONFIG)
    before = stack.objects()
    tamper("apply", change)
    with pytest.raises(landform.Error):
        stack.open().destroy()
    assert stack.objects() == before


def test_a_call_with_no_answer_is_named_by_the_next_command(stack, tamper):
    def die(*_):
        raise ProviderError("Plugin died")

    tamper("apply", die)
    with pytest.raises(landform.Error, match="Plugin died"):
        stack.apply(CONFIG)
    stack.events.clear()
    assert stack.objects() == {}
    assert any("terraform_data.a" in each.detail for each in stack.warnings())


def test_a_secret_that_a_provider_quotes_is_masked(stack, tamper):
    def complain(_, mode, type_name, config):
        return [Diagnostic(Severity.ERROR, "Bad input", f"got {config.raw['input'].raw}", attribute=("input",))]

    tamper("validate", complain)
    with pytest.raises(landform.Error) as raised:
        stack.apply('resource "terraform_data" "a" {\n  input = sensitive("hunter2")\n}')
    (found,) = raised.value.diagnostics
    assert (found.detail, found.at.line) == ("got (sensitive value)", 2)


def test_a_listener_that_raises_loses_nothing(stack):
    def listen(event):
        if isinstance(event, landform.events.OperationFinished):
            raise ZeroDivisionError

    stack.write(CONFIG)
    with pytest.raises(ZeroDivisionError):
        stack.open(listen).apply()
    assert list(stack.objects()) == ["terraform_data.a"]


def test_a_job_that_ends_in_any_exception_is_never_taken_for_a_success(stack, tamper):
    class Abrupt(BaseException):
        pass

    def fail(*_):
        raise Abrupt

    stack.write(CONFIG)
    tamper("apply", fail)
    with pytest.raises(Abrupt):
        stack.open().apply()
