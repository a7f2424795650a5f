"""The examples of docs/policy.md."""

import re

from tests.library.test_guides import blocks, named_files, python
from tests.support.commands import run, write_files


def test_the_guide(tmp_path, env):
    folder = tmp_path / "module"
    write_files(folder, named_files("policy.md", "hcl") | named_files("policy.md", "python"))
    assert "2 passed" in python(folder, env, "-m", "pytest", "-q", f"--basetemp={tmp_path / 'temp'}")
    [session] = blocks("policy.md", "console")
    commands = re.findall(r"(?ms)^\$ landform (.*?)(?: +# exits with (\d))?\n(.*?)(?=^\$|\Z)", session)
    assert len(commands) == 2
    for line, status, shown in commands:
        done = run("landform", folder, *line.split(), env=env, status=int(status or 0))
        for part in shown.split("...\n"):
            assert part in done.stdout + done.stderr
