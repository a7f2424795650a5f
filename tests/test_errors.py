"""The class of the error that reaches the user, and what a copy of it holds."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import pytest

import landform
from landform import events, sdk
from landform.diagnostics import ConfigError, Error, ExternalError, LockError, ProviderError, StalePlanError, warning
from landform.plans.model import PlanFailed

KINDS = [ConfigError, ProviderError, ExternalError, LockError, StalePlanError]
SECRET = "quince-9090"


class Pot(sdk.Resource):
    glaze: str

    def plan(self):
        if self.glaze == "lead":
            raise ValueError("poisonous")
        if self.glaze == "borrowed":
            landform.evaluate("1 +")

    def create(self):
        if self.glaze == "runny":
            raise sdk.Failure("It ran")

    def delete(self):
        pass


class Kiln(sdk.Provider, resources=[Pot]):
    pass


def workspace(directory, text, **options):
    head = 'terraform {\n required_providers {\n kiln = { source = "landform.local/python/kiln" }\n }\n}\n'
    (directory / "main.tf").write_text(head + text)
    return landform.Workspace(directory, providers={"kiln": Kiln}, **options)


def failure(action):
    with pytest.raises(Error) as raised:
        action()
    return raised.value


@pytest.mark.parametrize("kind", KINDS)
def test_gathered_diagnostics_keep_their_class(kind):
    found = [*kind("One", "a").diagnostics, warning("Aside"), *kind("Two").diagnostics]
    for error in (Error(found), Error(iter(found)), Error(diagnostics=found), PlanFailed(found, None)):
        assert [each for each in KINDS if isinstance(error, each)] == [kind]
        for same in (pickle.loads(pickle.dumps(error)), copy.deepcopy(error)):
            assert type(same) is kind and same.diagnostics == error.diagnostics == tuple(found)


@pytest.mark.parametrize("kinds", [(ConfigError, ProviderError), (LockError, ExternalError), ()])
def test_a_mix_of_kinds_is_a_plain_error(kinds):
    found = [each for kind in kinds for each in kind("Failed").diagnostics]
    assert type(Error(found)) is Error
    assert not isinstance(PlanFailed(found, None), tuple(KINDS))


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("a = = 1\nb = = 2", ConfigError),
        ('resource "kiln_pot" "a" { glaze = var.none }', ConfigError),
        ('resource "kiln_pot" "a" { glaze = file("absent") }', ConfigError),
        ('resource "kiln_pot" "a" { glaze = "lead" }', ProviderError),
        ('resource "kiln_pot" "a" { glaze = "borrowed" }', ProviderError),
        ('resource "kiln_pot" "a" { glaze = "runny" }', ProviderError),
    ],
)
def test_the_class_that_reaches_the_user(tmp_path, text, kind):
    assert isinstance(failure(lambda: workspace(tmp_path, text).apply()), kind)


def test_a_plan_that_was_overtaken(tmp_path):
    ws = workspace(tmp_path, 'resource "kiln_pot" "a" { glaze = "blue" }')
    plan = ws.plan()
    ws.apply()
    assert isinstance(failure(lambda: ws.apply(plan)), StalePlanError)


def test_a_lock_that_is_held(tmp_path):
    text, refusals = 'resource "kiln_pot" "a" { glaze = "blue" }', []

    def compete(event):
        if isinstance(event, events.OperationStarted):
            with ThreadPoolExecutor() as pool:
                refusals.append(pool.submit(rival.plan).exception())

    rival = workspace(tmp_path, text)
    workspace(tmp_path, text, on_event=compete).apply()
    assert [isinstance(each, LockError) for each in refusals] == [True]


@pytest.mark.parametrize(
    ("text", "variables"),
    [
        ('variable "size" { type = number }', 'size = "large"'),
        ("", "size = = 1"),
        (f'locals {{\n  é = "{SECRET}"\n}}\noutput "o" {{ value = ["{SECRET}", var.none] }}', ""),
        ('resource "terraform_data" "a" { input = var.password }\nresource "kiln_pot" "b" { glaze = "lead" }', ""),
    ],
)
def test_a_copy_has_the_place_and_none_of_the_source(tmp_path, text, variables):
    (tmp_path / "terraform.tfvars").write_text(f'password = "{SECRET}"\n{variables}\n')
    error = failure(lambda: workspace(tmp_path, 'variable "password" { sensitive = true }\n' + text).plan())
    first = error.diagnostics[0]
    assert SECRET not in repr((error, error.args))
    for thing in (error, error.args, first, first.at, events.Warned(first)):
        assert SECRET.encode() not in pickle.dumps(thing)
    for same in (pickle.loads(pickle.dumps(error)), copy.deepcopy(error), copy.deepcopy(copy.deepcopy(error))):
        at = same.diagnostics[0].at
        assert str(same) == str(error) and at.file.text == "" and not hasattr(same, "partial")
        assert all(at.file.position(each) == first.at.file.position(each) for each in (at.start, at.end))
