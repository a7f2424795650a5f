"""The public names and their signatures. A line of surface.txt may gain optional arguments, and never goes."""

import configparser
import inspect
import shutil
import subprocess
import sys
from importlib import import_module, resources
from pathlib import Path

import landform
from landform import events

ROOT = Path(__file__).parents[2]
MODULES = [
    "landform",
    *(f"landform.{name}" for name in ("build", "events", "policy", "render", "sdk", "testing", "tftest", "tools")),
    "landform.version",
]
# Users get these from landform, and do not make them.
NO_CONSTRUCTOR = {
    "landform.Console",
    "landform.Edge",
    "landform.EstatePlan",
    "landform.EstateResult",
    "landform.Plan",
    "landform.Profile",
    "landform.Stack",
    "landform.StackResult",
    "landform.State",
    "landform.FilterResult",
    "landform.policy.Rule",
    "landform.sdk.Context",
}


def signature(function):
    """Without annotations, which may be spelled anew, and with only plain defaults written out."""

    def bare(parameter):
        plain = parameter.default is parameter.empty or isinstance(parameter.default, str | int | float | tuple | None)
        return parameter.replace(annotation=parameter.empty, default=parameter.default if plain else ...)

    parameters = [
        bare(each) for name, each in inspect.signature(function).parameters.items() if name != "self" and name[0] != "_"
    ]
    return str(inspect.Signature(parameters))


def describe(name, thing):
    if inspect.isclass(thing):
        yield from describe_class(name, thing)
    elif inspect.isroutine(thing) and thing.__module__.startswith("landform"):
        yield f"{name}{signature(thing)}{' async' if inspect.iscoroutinefunction(thing) else ''}"
    else:
        yield name


def describe_class(name, cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("landform")]
    made_by_users = name not in NO_CONSTRUCTOR and any("__init__" in vars(base) for base in ours)
    yield f"{name}{signature(cls.__init__)}" if made_by_users else name
    members = {member for base in ours for member in vars(base) if not member.startswith("_")}
    for member in sorted(members):
        yield from describe(f"{name}.{member}", getattr(cls, member))


def public_names(module):
    if module is events:
        return [name for name, each in vars(events).items() if inspect.isclass(each) and issubclass(each, events.Event)]
    return module.__all__


def surface():
    for module in map(import_module, MODULES):
        for name in sorted(public_names(module)):
            yield from describe(f"{module.__name__}.{name}", getattr(module, name))


def test_the_surface_is_as_recorded():
    assert list(surface()) == Path(__file__).with_name("surface.txt").read_text().splitlines()


def test_the_command_line_is_allowed_only_these_modules():
    contracts = configparser.ConfigParser()
    contracts.read(ROOT / ".importlinter")
    allowed = {
        line.split()[-1] for line in contracts["importlinter:contract:facade"]["ignored_imports"].strip().splitlines()
    }
    assert allowed - set(MODULES) == {"landform.cli.**"}


def test_a_private_import_in_the_command_line_breaks_the_contract(tmp_path):
    shutil.copytree(ROOT / "src/landform", tmp_path / "landform", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "landform/cli/commands/extra.py").write_text("from landform.render.plan import PlanText\n")
    linter = [Path(sys.executable).with_name("lint-imports"), "--no-cache", "--contract=facade"]
    done = subprocess.run([*linter, f"--config={ROOT}/.importlinter"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "landform.cli.commands.extra -> landform.render.plan" in done.stdout


def test_both_workspaces_have_the_same_methods():
    blocking, awaited = (
        {line.removeprefix("ws.").removesuffix(" async") for line in describe("ws", cls)}
        for cls in (landform.Workspace, landform.AsyncWorkspace)
    )
    assert blocking ^ awaited == {"interrupt(*, force=False)"}


def test_the_package_is_marked_as_typed():
    assert resources.files("landform").joinpath("py.typed").is_file()
