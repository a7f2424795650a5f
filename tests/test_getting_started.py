"""Follows docs/getting-started.md as a reader would. tests/packaging runs its install commands."""

import doctest
import re
import subprocess
from pathlib import Path

from tests.support.commands import write_files

PAGE = Path(__file__).parent.parent / "docs/getting-started.md"
ANSWER = r"(?<=Enter a value: ).+"


def test_every_command_prints_what_the_page_shows(tmp_path, env):
    page = PAGE.read_text("utf-8")
    commands = 0
    for language, text in re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page):
        if language in ("hcl", "python"):
            write_files(tmp_path, {text.partition("\n")[0].removeprefix("# "): text})
        for command, shown in re.findall(r"(?ms)^\$ (.+?)\n(.*?)(?=^\$ |\Z)", text):
            typed = "".join(f"{answer}\n" for answer in re.findall(ANSWER, shown))
            done = subprocess.run(
                command, shell=True, cwd=tmp_path, env=env, input=typed, capture_output=True, text=True, timeout=300
            )
            assert (done.returncode, done.stderr) == (0, ""), command
            wanted, got = re.sub(ANSWER, "", shown).strip(), done.stdout.strip()
            assert doctest.OutputChecker().check_output(wanted, got, doctest.ELLIPSIS), f"$ {command}\n{got}"
            commands += 1
    assert commands == page.count("\n$ ")
    assert not (tmp_path / "index.html").exists()
