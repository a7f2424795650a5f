"""Python providers under landform, OpenTofu and Terraform: the example, the guide, and every kind of field."""

import shutil
from pathlib import Path

import pytest

from tests.support.commands import write_files
from tests.support.provider_folders import guide_files

PROJECT = Path(__file__).parents[2]
ENGINES = ["landform", "tofu", "terraform"]
APPROVE = "-auto-approve"


@pytest.mark.parametrize("engines", [ENGINES[turn:] + ENGINES[:turn] for turn in range(3)], ids="-".join)
def test_the_example_runs_under_each_engine_and_its_state_moves_between_them(folder, engines):
    example = PROJECT / "examples" / "python-provider"
    shutil.copytree(example / "providers", folder.path / "providers")
    shutil.copy(example / "main.tf", folder.path)
    for engine in engines:
        folder.prepare(engine, "notes")
        if engine == engines[0]:
            folder.run(engine, "apply", APPROVE)
        assert folder.is_settled(engine)
    assert (folder.path / "greeting.txt").read_text() == "Hello, world\n============\n"
    folder.run(engines[-1], "destroy", APPROVE)
    assert (folder.state["resources"], list(folder.path.glob("*.txt"))) == ([], [])


def test_the_guides_first_resource_mends_drift(folder):
    write_files(folder.path, guide_files("notes"))
    folder.run("landform", "apply", APPROVE)
    (folder.path / "hello.txt").write_text("Defaced")
    folder.run("landform", "apply", APPROVE)
    assert (folder.path / "hello.txt").read_text() == "Hello"


def test_the_guides_fuller_provider(folder):
    write_files(folder.path, guide_files("shop"))
    folder.run("landform", "apply", APPROVE)
    assert folder.state["outputs"]["sign"]["value"] == "CORNER: 14 slots"
    made = folder.instance("shop_store")["attributes"]
    assert made["door_code"] is None
    (folder.path / "terraform.tfstate").unlink()
    folder.run("landform", "import", "shop_store.corner", "corner")
    assert folder.instance("shop_store")["attributes"] == made


def garden(arguments):
    return f"""
terraform {{
  required_providers {{
    garden = {{ source = "landform.local/python/garden" }}
  }}
}}
data "garden_weather" "now" {{}}
resource "garden_bed" "one" {{
  notes = [data.garden_weather.now.forecast, provider::garden::seedling("fir").name, 1 / 3]
  {arguments}
}}
"""


PLANTED = """
  gate = { code = "1234", key = "brass" }
  pots = { a = { name = "Mint" } }
  row { name = "Leek" }
  row {
    name  = "Kale"
    label = ""
  }
"""


@pytest.mark.parametrize("engine", ENGINES)
def test_each_engine_accepts_the_sdks_plans(folder, engine):
    def apply(arguments, status=0):
        write_files(folder.path, {"main.tf": garden(arguments)})
        return folder.run(engine, "apply", APPROVE, "-no-color", status=status)

    shutil.copytree(Path(__file__).with_name("garden"), folder.path, dirs_exist_ok=True)
    write_files(folder.path, {"main.tf": garden("")})
    folder.prepare(engine, "garden")

    assert "the bed is under water" in apply("flooded = true", status=1).stderr
    assert folder.instance("garden_bed")["status"] == "tainted"
    assert "brass" not in apply(PLANTED).stdout
    assert "No changes" in apply(PLANTED.replace("Mint", "MINT").replace('label = ""', "")).stdout
    assert "1 changed" in apply(PLANTED.replace("Leek", "Bean")).stdout
    bed = folder.instance("garden_bed")["attributes"]
    assert (bed["id"], bed["updates"], bed["gate"]["code"]) == ("bed-1234", 1, None)
    assert sorted(plant["tag"] for plant in bed["row"]) == ["Bean", "Kale"]
    assert "forces replacement" in apply(PLANTED.replace("key =", 'colour = "red", key =')).stdout
