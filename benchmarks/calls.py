"""What fewer calls in a better order save, with a provider whose calls take 50 ms. From the project's root:

    python -m benchmarks.calls

It needs Linux and an idle machine, and exits with 1 if a target is missed.
"""

import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.stopwatch import measure
from landform import Workspace
from landform.events import OperationFinished, OperationStarted

_LANDFORM = str(Path(sys.executable).with_name("landform"))
_PROVIDER = Path(__file__).with_name("configurations") / "calls"
_OBJECTS, _MOST_OF_A_FULL_PLAN = 2000, 0.1
_LINKS, _FREE, _CALL_SECONDS, _MOST_OVER_THE_BEST = 20, 200, 0.05, 1.15


def require(condition, problem):
    if not condition:
        sys.exit(f"Wrong result: {problem}")


def write_stack(directory, source, blocks):
    required = f'terraform {{\n  required_providers {{\n    slow = {{ source = "{source}" }}\n  }}\n}}\n'
    (directory / "main.tf").write_text(required + "".join(blocks))


def thing(name, text='"same"', count=None):
    return f'resource "slow_thing" "{name}" {{\n  text = {text}\n' + (f"  count = {count}\n" if count else "") + "}\n"


def report(name, seconds, reference, limit):
    ratio = seconds / reference
    verdict = "met" if ratio <= limit else "MISSED"
    print(f"| {name} | {seconds:.2f} | {reference:.2f} | {ratio:.3f} | {limit} | {verdict} |", flush=True)
    return ratio <= limit


def one_edit(directory, env, *, served):
    """Whole commands, start-up included."""

    def landform(*arguments):
        sample, output = measure([_LANDFORM, *arguments], directory, env, cap=120)
        require(sample.status == 0, output)
        return sample.seconds, output

    source, unchanged = "landform.local/python/slow", thing("same", '"item ${count.index}"', _OBJECTS - 1)
    if served:
        # Under its own source it would run in landform's process.
        landform("providers", "package", "slow", "mirror")
        os.renames(directory / "mirror" / source, directory / "mirror" / (source := "example.com/benchmarks/slow"))
    write_stack(directory, source, [unchanged, thing("edited")])
    landform("init", *["-plugin-dir=mirror"] * served)
    landform("apply", "-auto-approve")
    write_stack(directory, source, [unchanged, thing("edited", '"other"')])

    full, full_output = landform("plan")
    seconds, output = sorted(landform("plan", "-refresh=changed") for _ in range(3))[1]
    require([each.count("Refreshing state") for each in (full_output, output)] == [_OBJECTS, 1], "the reads")
    require(all("0 to add, 1 to change, 0 to destroy" in each for each in (full_output, output)), "the changes")
    require(f"{_OBJECTS - 1} objects were not read" in output, "the count of unread objects")
    name = f"`-refresh=changed`, {'served' if served else 'Python'} provider, against a full plan"
    return [report(name, seconds, full, _MOST_OF_A_FULL_PLAN)]


def chain(directory, env, *, counted):
    """From the start of the first operation to the end of the last."""
    free = [thing("free", count=_FREE)] if counted else [thing(f"free{n}") for n in range(_FREE)]
    links = [thing("link0"), *(thing(f"link{n}", f"slow_thing.link{n - 1}.text") for n in range(1, _LINKS))]
    write_stack(directory, "landform.local/python/slow", free + links)
    moments = {"create": [], "refresh": [], "delete": []}

    def note(event):
        if isinstance(event, OperationStarted | OperationFinished):
            moments[event.operation].append(time.perf_counter())

    workspace, total = Workspace(directory, env=env | {"SLOW_CHANGES": "yes"}, on_event=note), _LINKS + _FREE
    require((workspace.apply().added, workspace.destroy().destroyed) == (total, total), "the counts")
    require(all(len(each) == 2 * total for each in moments.values()), "the operations")
    shape, best = "one `count`" if counted else "separate blocks", total / 10 * _CALL_SECONDS
    return [
        report(f"A chain beside {shape}, {name}, against the best", each[-1] - each[0], best, _MOST_OVER_THE_BEST)
        for name, each in moments.items()
    ]


def main():
    print("| Run | Time, s | Reference, s | Ratio | Target | |\n|---|---|---|---|---|---|")
    met = []
    for run, option in ((one_edit, "served"), (chain, "counted")):
        for setting in (False, True):
            with tempfile.TemporaryDirectory() as scratch:
                directory = shutil.copytree(_PROVIDER, Path(scratch, "stack"))
                met += run(directory, {"PATH": os.environ["PATH"], "HOME": scratch}, **{option: setting})
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
