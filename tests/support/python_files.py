"""Small `.tf.py` files, which need no bindings."""

from textwrap import indent

HEAD = "from landform.build import Config, Module, Resource, hcl\n\n\ndef build(config):\n"
FIRST_LINE = 5  # of the body


def python(*lines):
    return HEAD + indent("\n".join(lines), "    ") + "\n"


def data(name, value="'x'"):
    return f"config.add({name!r}, Resource('terraform_data', input={value}))"


def planned(workspace, **options):
    """Each change's action, by its address."""
    changes = workspace.plan(**options).changes
    return {each.address: each.action.value for each in changes if each.action.value != "no-op"}
