"""What authors write passes the type checkers, and their mistakes do not."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.support.commands import write_files
from tests.support.programs import require
from tests.support.provider_folders import GUIDES, guide_files

HARBOUR = Path(__file__).parent / "harbour" / "providers" / "harbour.py"
MISTAKES = """from harbour import Hull, Pass, Rule

Rule(dock=1)
Rule(deck=Hull.WOOD)
Pass().context.progress(3)
"""


def test_pyright_passes_a_provider_that_uses_everything_and_the_guides(tmp_path, env):
    files = {Path(name).name: text for name, text in guide_files().items() if name.endswith(".py")}
    testing = GUIDES[0].with_name("testing.md").read_text()
    files["test_note.py"] = re.findall(r"```python\n(# test_note.py\n.*?)```", testing, re.DOTALL)[0]
    write_files(tmp_path, files | {"harbour.py": HARBOUR.read_text(), "mistakes.py": MISTAKES})
    command = [require("pyright"), "--outputjson", "--pythonpath", sys.executable, "."]
    done = subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True, timeout=300)
    found = json.loads(done.stdout)["generalDiagnostics"]
    places = [(Path(each["file"]).name, each["range"]["start"]["line"] + 1) for each in found]
    assert places == [("mistakes.py", line) for line in (3, 4, 5)], [each["message"] for each in found]
