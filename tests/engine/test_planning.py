"""What landform does beyond its peers, or where they differ. What they share is in the scenarios."""

import pytest

import landform
from landform.engine.evaluate.expansion import Expansion
from landform.workspace.results import changeset_of
from tests.support.commands import run
from tests.support.stacks import actions

POOL = """
resource "terraform_data" "web_a" { count = 2 }
resource "terraform_data" "web_b" {}
resource "terraform_data" "db" {}
"""
WEB = {"terraform_data.web_a[0]", "terraform_data.web_a[1]", "terraform_data.web_b"}


def test_wildcards_select_for_each_flag(stack):
    stack.write(POOL)
    workspace = stack.open()
    assert set(actions(workspace.plan(targets=["terraform_data.web_*"]))) == WEB
    assert set(actions(workspace.plan(excludes=["*.web_*"]))) == {"terraform_data.db"}
    workspace.apply()
    assert actions(workspace.plan(replace=["terraform_data.web_*"])) == dict.fromkeys(WEB, "delete-then-create")


@pytest.mark.parametrize(
    ("options", "summary", "detail"),
    [
        ({"targets": ["terraform_data.missing"]}, "A -target address matches nothing", "terraform_data.missing"),
        ({"targets": ["terraform_data.web_a[5]"]}, "A -target address matches nothing", "web_a[5]"),
        ({"replace": ["terraform_data.web_a"]}, "A -replace address matches nothing", "terraform_data.web_a[0]"),
        ({"replace": ["terraform_data.bd"]}, "A -replace address matches nothing", 'Did you mean "terraform_data.db"'),
    ],
)
def test_an_address_that_matches_nothing_is_pointed_out(stack, options, summary, detail):
    stack.apply(POOL)
    assert not stack.open().plan(**options).has_changes
    assert detail in next(each.detail for each in stack.warnings() if each.summary == summary)


def test_a_move_onto_an_occupied_address_is_pointed_out(stack):
    stack.apply('resource "terraform_data" "a" {}\nresource "terraform_data" "b" {}')
    stack.write('resource "terraform_data" "b" {}\nmoved {\nfrom = terraform_data.a\nto = terraform_data.b\n}')
    assert actions(stack.open().plan()) == {"terraform_data.a": "delete"}
    assert any("terraform_data.a cannot move to terraform_data.b" in each.detail for each in stack.warnings())


def test_a_removed_block_that_does_not_say_forgets(stack):
    stack.apply('resource "terraform_data" "a" {}')
    stack.write("removed { from = terraform_data.a }")
    assert actions(stack.open().plan()) == {"terraform_data.a": "forget"}
    assert [each.summary for each in stack.warnings()] == ["Missing lifecycle from the removed block"]


def test_a_module_that_gains_count_keeps_its_objects(stack):
    stack.write('resource "terraform_data" "r" {}', "m/main.tf")
    stack.apply('module "m" { source = "./m" }')
    stack.write('module "m" {\nsource = "./m"\ncount = 1\n}')
    (change,) = stack.open().plan().changes
    assert (change.moved_from, change.address) == ("module.m.terraform_data.r", "module.m[0].terraform_data.r")
    assert change.action is landform.Action.NO_OP


def test_a_dependency_can_turn_round_while_both_are_replaced(stack):
    text = 'resource "terraform_data" "{}" {{ triggers_replace = 1 }}\n'
    text += 'resource "terraform_data" "{}" {{ triggers_replace = terraform_data.{}.id }}'
    stack.apply(text.format("a", "b", "a"))
    stack.events.clear()
    stack.apply(text.format("b", "a", "b"))
    started = [each for each in stack.events if isinstance(each, landform.events.OperationStarted)]
    steps = [(each.operation, each.address[-1]) for each in started if each.operation != "refresh"]
    assert steps == [("delete", "b"), ("delete", "a"), ("create", "b"), ("create", "a")]


def test_a_replacement_is_traced_through_a_module_to_its_cause(stack):
    stack.write('variable "id" {}\nresource "terraform_data" "vm" { triggers_replace = var.id }', "m/main.tf")
    stack.apply("""
        variable "v" { default = 1 }
        resource "terraform_data" "net" { triggers_replace = var.v }
        locals { id = terraform_data.net.id }
        module "m" {
          source = "./m"
          id     = local.id
        }
    """)
    (cause,) = changeset_of(stack.open(v=2).plan()).changes[-1].causes
    assert (cause.argument, cause.unknown, *map(str, cause.sources)) == ("triggers_replace", True, "terraform_data.net")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('resource "terraform_data" "a" { count = 10000000 }', "at most 1,000,000 instances"),
        ('variable "name" { default = 1 }\nlocals { x = var.nmae }', 'Did you mean "name"'),
        ('resource "terraform_date" "a" {}', 'Did you mean "terraform_data"'),
        ("locals {\na = local.b\nb = local.a\n}", r"local\.a \(main\.tf:2\)\n  local\.b \(main\.tf:3\)"),
        ('resource "terraform_data" "a" {\nprovisioner "chef" {}\n}', "chef"),
    ],
)
def test_refusals(stack, text, message):
    stack.write(text)
    with pytest.raises(landform.Error, match=message):
        stack.open().plan()


def test_counts_cannot_multiply_without_end(stack):
    stack.write('resource "terraform_data" "r" { count = 200000 }', "m/main.tf")
    with pytest.raises(landform.Error, match="at most 2,000,000 instances"):
        stack.apply('module "m" {\nsource = "./m"\ncount = 1000\n}')


def test_an_interrupt_at_the_end_of_a_plan_keeps_its_apply_from_starting(stack):
    stack.write('resource "terraform_data" "a" {}')
    workspace = stack.open(lambda event: workspace.interrupt())  # the first event is the warning about -target
    with pytest.raises(landform.Error, match="Interrupted"):
        workspace.apply(workspace.plan(targets=["terraform_data.a"]))
    assert stack.objects() == {}


def test_a_long_chain_needs_no_recursion(stack):
    links = "".join(f"l{n} = local.l{n - 1} + 1\n" for n in range(1, 3000))
    stack.apply(f'locals {{\nl0 = 1\n{links}}}\noutput "o" {{ value = local.l2999 }}')
    assert stack.open().outputs() == {"o": 3000}


def test_a_resource_value_is_built_once_however_many_refer_to_it(stack, monkeypatch):
    sizes, combine = [], Expansion.combine
    monkeypatch.setattr(Expansion, "combine", lambda self, values: sizes.append(len(values)) or combine(self, values))
    stack.apply("""
        resource "terraform_data" "a" { count = 50 }
        resource "terraform_data" "b" {
          count = 50
          input = terraform_data.a[count.index].id
        }
        resource "terraform_data" "c" {
          count = 50
          input = terraform_data.b[0].id
        }
    """)
    assert sizes == [50] * 4  # `a` and `b`, in the plan and in the apply


def test_an_interrupt_starts_nothing_new_and_the_next_run_goes_on(stack):
    def stop_after_the_first(event):
        if isinstance(event, landform.events.OperationFinished):
            workspace.interrupt()

    stack.write('resource "terraform_data" "a" {}\nresource "terraform_data" "b" { input = terraform_data.a.id }')
    workspace = stack.open(stop_after_the_first)
    with pytest.raises(landform.Error, match="Interrupted"):
        workspace.apply()
    assert list(stack.objects()) == ["terraform_data.a"]
    assert stack.open().apply().added == 1


def test_an_interrupt_ends_a_provisioner_and_leaves_its_object_tainted(stack):
    def stop_when_it_speaks(event):
        if isinstance(event, landform.events.ProvisionerOutput) and event.line == "up":
            workspace.interrupt()

    stack.write('resource "terraform_data" "a" {\nprovisioner "local-exec" { command = "echo up; sleep 600" }\n}')
    workspace = stack.open(stop_when_it_speaks)
    with pytest.raises(landform.Error, match="Provisioner interrupted"):
        workspace.apply()
    assert stack.tainted() == ["terraform_data.a"]


def test_the_import_command_needs_no_arguments_and_sets_outputs(stack, mirror):
    stack.write('resource "random_integer" "n" {}\noutput "n" { value = random_integer.n.result }')
    stack.open().init()
    run("landform", stack.directory, "import", "random_integer.n", "5,1,9", env=stack.env)
    assert stack.open().outputs() == {"n": 5}


def test_generated_configuration_imports_with_no_change(stack, mirror):
    stack.write('import {\nto = random_integer.n\nid = "5,1,9"\n}')
    stack.open().init()
    run("landform", stack.directory, "plan", "-generate-config-out=generated.tf", env=stack.env)
    assert "  max     = 9\n" in (stack.directory / "generated.tf").read_text()
    assert stack.open().apply() == landform.Applied(imported=1)
