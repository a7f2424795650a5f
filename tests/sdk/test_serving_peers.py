"""Our HTTP/2 server under the peers' own gRPC client, with mutual TLS."""

import pytest

from tests.support.commands import write_files

WIDTH, MEGABYTES = 120, 5  # above a usual server's 100 streams, and its 4 MiB in a message

PROVIDER = f"""
import threading
from landform import sdk

together = threading.Barrier({WIDTH}, timeout=60)

class Guest(sdk.Resource):
    def create(self):
        together.wait()

    def delete(self):
        pass

class Mirror(sdk.DataSource):
    text: str
    image: str = sdk.computed()

    def read(self):
        return sdk.replace(self, image=self.text[::-1])
"""

REQUIRED = """
terraform {
  required_providers {
    hall = { source = "landform.local/python/hall" }
  }
}
"""

MIRRORS = """
data "hall_mirror" "each" {
  count = 2
  text  = file("there")
  lifecycle {
    postcondition {
      condition     = sha1(self.image) == filesha1("back")
      error_message = "It is distorted."
    }
  }
}
"""


@pytest.mark.parametrize("engine", ["tofu", "terraform"])
def test_many_calls_at_once_and_large_messages(folder, engine):
    guests = f'resource "hall_guest" "each" {{ count = {WIDTH} }}'
    write_files(folder.path, {"providers/hall.py": PROVIDER, "main.tf": REQUIRED + guests})
    folder.prepare(engine, "hall")
    folder.run(engine, "apply", "-auto-approve", f"-parallelism={WIDTH}")
    assert len(folder.state["resources"][0]["instances"]) == WIDTH

    # Only planned, since the peers are slow to write a large state.
    (folder.path / "terraform.tfstate").unlink()
    text = "".join(f"{number:0999}," for number in range(1000 * MEGABYTES))
    write_files(folder.path, {"main.tf": REQUIRED + MIRRORS, "there": text, "back": text[::-1]})
    assert folder.run(engine, "plan").stdout.count("Read complete") == 2
