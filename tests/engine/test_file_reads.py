"""A file that changes between a plan and its apply."""

import shutil

import pytest

from landform.diagnostics import ConfigError, StalePlanError
from landform.plans.file import decode_plan, encode_plan

FIRST = 'resource "fake_thing" "first" {}\n'


def reading(expression):
    return FIRST + f'resource "fake_thing" "a" {{\n  value = {expression}\n  depends_on = [fake_thing.first]\n}}\n'


def refusal(engine, changeset):
    with pytest.raises(StalePlanError, match="changed since") as caught:
        engine.carry_out(decode_plan(encode_plan(changeset), "tfplan"))
    assert engine.provider.calls_of("apply") == []
    return str(caught.value)


@pytest.mark.parametrize(
    "text",
    [
        *(
            reading(f'{name}("motd.txt")')
            for name in (
                "file",
                "core::file",
                "filebase64",
                "filebase64sha256",
                "filebase64sha512",
                "filemd5",
                "filesha1",
                "filesha256",
                "filesha512",
            )
        ),
        reading('templatefile("motd.txt", {})'),
        reading('templatefile("motd.txt", { id = fake_thing.first.id })'),
        reading('templatefile("motd.txt", jsondecode(fake_thing.first.id))'),
        reading('templatefile("outer.tftpl", {})'),
        reading('file(["motd.txt"]...)'),
        reading('[for each in split(",", fake_thing.first.id) : [for inner in each : file("motd.txt")]]'),
        reading('[for each in ["a"] : file("motd.txt") if each != fake_thing.first.id]'),
        reading('"%{ for each in split(",", fake_thing.first.id) }${file("motd.txt")}%{ endfor }"'),
        reading('file(abspath("motd.txt"))'),
        reading("local.motd") + 'locals { motd = file("motd.txt") }',
        FIRST + 'locals { unused = file("motd.txt") }',
        FIRST + 'output "motd" { value = file("motd.txt") }',
        FIRST + 'data "fake_thing" "a" { value = file("motd.txt") }',
        'resource "fake_thing" "a" { count = length(file("motd.txt")) }',
        'resource "fake_thing" "a" {\n  provisioner "local-exec" { command = file("motd.txt") }\n}',
        reading("module.inner.motd") + 'module "inner" { source = "./inner" }',
        reading("local.both") + 'locals { both = file("motd.txt") }\nprovider "fake" { token = local.both }',
    ],
)
def test_an_edited_file_is_refused_by_name_before_any_change(engine, text):
    engine.write("Welcome", "motd.txt")
    engine.write('${file("motd.txt")}', "outer.tftpl")
    engine.write('output "motd" { value = file("${path.module}/../motd.txt") }', "inner/main.tf")
    changeset = engine.plan(text)
    engine.write("Goodbye", "motd.txt")
    assert "motd.txt" in refusal(engine, changeset)


@pytest.mark.parametrize("expression", ['fileexists("conf/b")', 'try(file("conf/b"), "")', 'fileset("conf", "*")'])
@pytest.mark.parametrize("appears", [True, False])
def test_a_file_that_appears_or_goes_is_a_change(engine, expression, appears):
    engine.write("a", "conf/a")
    path = engine.directory / "conf/b"
    if not appears:
        path.write_text("b")
    changeset = engine.plan(reading(expression))
    path.write_text("b") if appears else path.unlink()
    wanted = f"conf/* (b is {'new' if appears else 'gone'})" if "fileset" in expression else "conf/b"
    assert wanted in refusal(engine, changeset)


def test_every_changed_file_is_named(engine):
    for name in ("a.txt", "b.txt", "c.txt"):
        engine.write("one", name)
    changeset = engine.plan(reading('[for name in fileset(".", "*.txt") : file(name)]'))
    engine.write("two", "a.txt")
    engine.write("two", "c.txt")
    message = refusal(engine, changeset)
    assert [name in message for name in ("a.txt", "b.txt", "c.txt")] == [True, False, True]


def test_a_file_that_is_saved_again_unchanged_is_no_change(engine):
    engine.write("Welcome", "motd.txt")
    changeset = engine.plan(reading('[file("motd.txt"), fileexists("other.txt")]'))
    engine.write("Welcome", "motd.txt")
    engine.carry_out(changeset)
    assert len(engine.provider.objects) == 2


@pytest.mark.parametrize("expression", ['file("motd.txt")', 'fileset(".", "*.txt")'])
def test_a_change_halfway_is_blamed_on_the_file_and_not_on_the_provider(engine, expression):
    engine.write("Welcome", "motd.txt")
    changeset = engine.plan(reading(expression))
    engine.provider.on("apply", lambda reply, _: [engine.write("new", n) for n in ("motd.txt", "more.txt")] and reply)
    with pytest.raises(ConfigError, match=r"changed during the apply.*(motd|more)\.txt"):
        engine.carry_out(changeset)
    assert len(engine.provider.objects) == 1


def test_the_saved_plan_is_not_a_new_file(engine):
    changeset = engine.plan(reading('[for name in fileset(".", "*") : name if endswith(name, ".tf")]'))
    (engine.directory / "tfplan").write_bytes(encode_plan(changeset))
    engine.carry_out(changeset)
    assert len(engine.provider.objects) == 2


@pytest.mark.parametrize("exists_before", [True, False])
def test_a_file_that_the_apply_writes_is_no_change(engine, exists_before):
    if exists_before:
        engine.write("old", "made.txt")
    engine.apply("""
        resource "fake_thing" "maker" {
          provisioner "local-exec" { command = "printf new > made.txt" }
        }
        resource "fake_thing" "reader" { value = file(fake_thing.maker.id == "" ? "" : "made.txt") }
        locals { early = try(file("made.txt"), "") }
    """)
    assert engine.provider.objects["id-2"].raw["value"].raw == "new"


@pytest.mark.parametrize(
    "text",
    [
        'provider "fake" { token = file("secret") }',
        'locals { token = file("secret") }\nprovider "fake" { token = local.token }',
        'ephemeral "fake_thing" "a" { password = file("secret") }',
        'resource "fake_thing" "a" { password_wo = file("secret") }',
        'module "inner" { source = "./inner" }\nprovider "fake" { token = module.inner.token }',
        'variable "path" {\n  default = "secret"\n  ephemeral = true\n}\nlocals { token = file(var.path) }',
        """
        locals { key = file("secret") }
        resource "fake_thing" "a" {
          connection {
            host        = "unused"
            private_key = local.key
          }
          provisioner "local-exec" { command = "true" }
        }
        """,
    ],
)
def test_credentials_may_change_and_leave_no_trace_in_the_plan(engine, text):
    engine.write("for the plan", "secret")
    engine.write('output "token" { value = file("secret") }', "inner/main.tf")
    changeset = engine.plan(FIRST + text)
    assert changeset.files.reads == ()
    engine.write("for the apply", "secret")
    engine.carry_out(changeset)
    assert engine.provider.objects


def test_a_sensitive_path_is_not_shown(engine):
    engine.write("one", "hunter2")
    changeset = engine.plan(reading('[file(sensitive("hunter2")), fileset(".", sensitive("hunter*"))]'))
    (engine.directory / "hunter2").unlink()
    assert "hunter" not in refusal(engine, changeset)


@pytest.mark.parametrize("path", ['"../shared.txt"', 'abspath("../shared.txt")', 'pathexpand("~/notes.txt")'])
def test_another_checkout_is_checked_against_its_own_files(engine, path):
    first, second = engine.directory / "first", engine.directory / "deeper/second"
    engine.directory = first / "stack"
    for name in ("../shared.txt", "home/notes.txt"):
        engine.write("same", name)
    changeset = engine.plan(reading(f"file({path})"))
    shutil.copytree(first, second)
    engine.directory = second / "stack"
    for name in ("../shared.txt", "home/notes.txt"):
        engine.write("edited", name)
    assert str(first) not in refusal(engine, changeset)

    shutil.rmtree(second)
    first.rename(second)
    engine.carry_out(changeset)
    assert len(engine.provider.objects) == 2
