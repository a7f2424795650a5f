"""Ephemeral resources, actions, identity, moves and enums, under landform and served to the peers."""

import json
import shutil
import zipfile
from pathlib import Path

import pytest

from landform import sdk
from landform.sdk.lookup import find_provider
from tests.support.commands import write_files
from tests.support.provider_folders import guide_files

HARBOUR = Path(__file__).with_name("harbour")
APPROVE = "-auto-approve"
SECRET = "swordfish"


@pytest.fixture
def harbour(folder, engine):
    def declare(text):
        required = (
            'terraform {\n required_providers {\n harbour = { source = "landform.local/python/harbour" }\n }\n}\n'
        )
        write_files(folder.path, {"main.tf": required + text})

    shutil.copytree(HARBOUR / "providers", folder.path / "providers")
    declare("")
    folder.prepare(engine, "harbour")
    return declare


def calls(folder):
    return (folder.path / "calls.txt").read_text().splitlines()


def stored_text(folder):
    """All that was written, with what a peer's plan has compressed."""
    files = [each for each in folder.path.rglob("*") if each.is_file() and "mirror" not in each.parts]
    found = [each.read_bytes() for each in files]
    for archive in map(zipfile.ZipFile, filter(zipfile.is_zipfile, files)):
        with archive:
            found += map(archive.read, archive.namelist())
    return b"".join(found).decode(errors="replace")


@pytest.mark.parametrize("engine", ["landform", "tofu", "terraform"])
def test_an_ephemeral_is_renewed_closed_and_never_shown_and_enums_go_by_value(folder, harbour, engine):
    harbour("""
ephemeral "harbour_pass" "p" {}
resource "harbour_voyage" "v" { key = ephemeral.harbour_pass.p.key }
resource "harbour_boat" "b" {
  name   = "ark"
  hull   = provider::harbour::refit("wood", "red")
  spares = { mast = "wood" }
  key    = ephemeral.harbour_pass.p.key
  rule { deck = 2 }
}
data "harbour_tide" "t" {}
""")
    folder.env = folder.env | {"TF_LOG": "debug"}
    done = [folder.run(engine, "plan", "-out=plan"), folder.run(engine, "apply", "plan")]
    shown = "".join(each.stdout + each.stderr for each in done)
    assert SECRET not in shown + stored_text(folder)
    for said in ("Opened", "Launched with", "Launching with", "Closed"):
        assert f"{said} (sensitive value)" in shown
    assert calls(folder)[2:] == [
        "open UPPER",
        "create <Hull.STEEL: 'steel'> {'mast': <Hull.WOOD: 'wood'>} [<Deck.UPPER: 2>]",
        "close after 2 renewals",
    ]
    boat = folder.instance("harbour_boat")["attributes"]
    assert (boat["hull"], boat["rule"]) == ("steel", [{"deck": 2, "flags": ["red"]}])
    assert folder.instance("harbour_tide")["attributes"]["hulls"] == ["wood", "steel"]


@pytest.mark.parametrize("engine", ["landform", "tofu", "terraform"])
def test_objects_move_from_another_type(folder, harbour, engine):
    harbour('resource "harbour_raft" "a" { label = "ark" }\nresource "harbour_raft" "b" { label = "tiki" }')
    folder.run(engine, "apply", APPROVE)
    moves = "moved {\n from = harbour_raft.a\n to = harbour_boat.a\n}\nmoved {\n from = harbour_raft.b\n to = %s.b\n}\n"
    boat = 'resource "harbour_boat" "a" { name = "ark" }\n'
    harbour(moves % "harbour_voyage" + boat + 'resource "harbour_voyage" "b" { key = "k" }')
    assert "harbour_voyage cannot take over a harbour_raft" in folder.run(engine, "plan", status=1).stderr
    harbour(moves % "harbour_float" + boat + 'resource "harbour_float" "b" { label = "tiki" }')
    assert "0 added, 0 changed, 0 destroyed" in folder.run(engine, "apply", APPROVE).stdout
    folder.run(engine, "destroy", APPROVE)
    assert sorted(calls(folder)) == ["delete harbour_raft 0", "delete tiki {'logs': 7}"]


@pytest.mark.parametrize("engine", ["landform", "terraform"])
def test_identity_is_imported_by_stored_and_upgraded(folder, harbour, engine):
    boats = 'resource "harbour_boat" "b" {\n count = 2\n name = ["ark", "ketch"][count.index]\n}\n'
    harbour(boats + 'import {\n to = harbour_boat.b[0]\n identity = { name = "ark" }\n}')
    assert "1 imported, 1 added, 0 changed" in folder.run(engine, "apply", APPROVE).stdout
    state = folder.state
    imported, created = state["resources"][0]["instances"]
    assert (imported["attributes"]["id"], imported["identity"]) == ("1/ark", {"name": "ark", "pier": 1})
    assert (created["identity_schema_version"], created["identity"]) == (1, {"name": "ketch", "pier": 1})

    imported |= {"identity_schema_version": 0, "identity": {"title": "old ark"}}
    write_files(folder.path, {"terraform.tfstate": json.dumps(state)})
    harbour(boats)
    folder.run(engine, "apply", APPROVE, "-refresh=false")
    upgraded = folder.instance("harbour_boat")
    assert (upgraded["identity_schema_version"], upgraded["identity"]) == (1, {"name": "old ark", "pier": 1})


@pytest.mark.parametrize("engine", ["landform", "terraform"])
def test_an_action_reports_progress_and_may_refuse_or_fail(folder, harbour, engine):
    def invoke(blasts, status):
        config = f"blasts = {blasts}\n key = ephemeral.harbour_pass.p.key"
        harbour(f'ephemeral "harbour_pass" "p" {{}}\naction "harbour_horn" "h" {{\n config {{\n {config}\n }}\n}}')
        done = folder.run(engine, "apply", APPROVE, "-no-color", "-invoke=action.harbour_horn.h", status=status)
        assert SECRET not in done.stdout + done.stderr + stored_text(folder)
        return done.stdout + done.stderr

    shown = invoke(2, 0)
    assert shown.index("Blast 0 under BLUE with (sensitive value)") < shown.index("Blast 1") < shown.index("n complete")
    assert "out of steam with (sensitive value)" in invoke(3, 1)
    assert "A silent horn" in invoke(0, 1)
    assert '"blasts" must be 0 to 9' in invoke(10, 1)


@pytest.mark.parametrize("engine", ["landform"])
def test_progress_shows_in_the_text_and_the_json_of_an_apply(folder, harbour, engine):
    harbour('resource "harbour_boat" "b" { name = "ark" }')
    shown = folder.run(engine, "apply", APPROVE, "-json-into=events").stdout
    assert "harbour_boat.b: Creating...\nharbour_boat.b: Launching with None\nharbour_boat.b: Creation" in shown
    messages = map(json.loads, (folder.path / "events").read_text().splitlines())
    (hook,) = [each["hook"] for each in messages if each["type"] == "operation_output"]
    assert (hook["resource"]["addr"], hook["action"], hook["output"]) == (
        "harbour_boat.b",
        "create",
        "Launching with None",
    )


def test_the_reference_has_every_kind():
    page = sdk.reference(find_provider("harbour", HARBOUR, {}, allow_local=True).cls, "harbour")
    for line in (
        "## Ephemeral resource `harbour_pass`\n\nA short-lived key.",
        "## Action `harbour_horn`\n\nSounds the horn.",
        "It can be imported by its identity: `name`, `pier` (optional).",
        "A `moved` block can bring an object from `harbour_raft` or `terraform_data`.",
        '| `hull` | `string` | default `"wood"` | One of "wood", "steel".',
        'Each is one of "red", "blue".',
    ):
        assert line in page


def test_the_guides_ephemeral_and_action(folder):
    write_files(folder.path / "keys", guide_files("keys"))
    folder.run("landform", "-chdir=keys", "apply", APPROVE)
    assert not (folder.path / "keys" / "deploy.lease").exists()
    write_files(folder.path, guide_files("cache") | {"page.cached": ""})
    assert "Removed page.cached" in folder.run("landform", "apply", APPROVE).stdout


def test_the_guides_import_and_move(folder):
    write_files(folder.path, {"depot.tf": 'resource "terraform_data" "jam" { input = "jam" }'})
    folder.run("landform", "apply", APPROVE)
    write_files(folder.path, guide_files("depot") | {"1-tea.crate": "large", "1-jam.crate": "small"})
    assert "1 imported, 0 added, 0 changed, 0 destroyed" in folder.run("landform", "apply", APPROVE).stdout
