"""Drives the courier provider as a user's configuration does."""

import json
import subprocess

from landform import Workspace
from landform.events import Warned
from tests.support.commands import write_files
from tests.support.hosts import private_key
from tests.support.programs import require

ARTIFACTS = "/var/local/courier/artifact"

# A third party's runtime that runs nothing. Like the original's, its setup does not survive a second run.
SCRIPT = """#!/bin/sh
set -e
. "$(dirname "$0")/../../lib/linux/name.sh"
dir=/var/local/courier/artifact/$2
echo "$1 $2 $NAME" >> /run/calls
[ ! -f /run/journal ] || echo "$1 $(cat /run/name)" >> /run/journal
[ ! -f /run/before-$1 ] || . /run/before-$1
case $1 in
setup) mkdir "$dir/made"; printf '%s\\n' "$@" > "$dir/arguments"; cat > "$dir/input" ;;
start) touch "$dir/up" ;;
stop) rm -f "$dir/up" ;;
state) [ -e "$dir/up" ] || exit 3 ;;
cleanup) rmdir "$dir/made"; rm -r "$dir" ;;
esac
"""


def git(directory, *arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgSign=false"]
    done = subprocess.run(
        [require("git"), *identity, *arguments], cwd=directory, check=True, capture_output=True, text=True
    )
    return done.stdout.strip()


def commit(directory, files):
    write_files(directory, files)
    git(directory, "init", "--initial-branch=main")
    git(directory, "add", ".")
    git(directory, "commit", "-m", "Change")
    return git(directory, "rev-parse", "HEAD")


def plain_runtime(directory, name="plain", files=()):
    commit(directory, {"plain/linux/service.sh": SCRIPT, "lib/linux/name.sh": f"NAME={name}", **dict(files)})
    return {"class": "plain", "source": f"file://{directory}"}


def target(host, *, user="root", **settings):
    login = {"address": host.address, "authn": {"type": "ssh", "user": user, "secret": private_key()}}
    return {"host": login | settings, "os": "linux", "arch": "amd64"}


def artifact(uri, authn=None, **settings):
    return {"refer": {"uri": uri, "authn": authn}, **settings}


def rolling(max_surge):
    return {"type": "rolling", "rolling": {"max_surge": max_surge}}


def calls(host):
    """The stages that SCRIPT has run there since this was last asked, other than `state`."""
    lines = host.run("cat /run/calls 2>/dev/null; rm -f /run/calls").splitlines()
    return [line.split()[0] for line in lines if not line.startswith("state")]


def before(host, stage, script):
    host.path(f"/run/before-{stage}").write_text(script)


def failing(uri):
    """For `before`: the stage fails for the release that has this URI."""
    return f'if grep -qx {uri} "$dir/arguments"; then echo cannot bind >&2; exit 7; fi'


def shared_journal(hosts, path):
    path.touch()
    for number, host in enumerate(hosts):
        host.run(f"echo {number} > /run/name; ln -s {path} /run/journal")
    return lambda *stages: [line for line in path.read_text().splitlines() if line.split()[0] in stages]


def releases(host):
    return sorted(path.name for path in host.path(ARTIFACTS).glob("*"))


def serving(host):
    """The URI of each release that SCRIPT has started there."""
    return [(up.parent / "arguments").read_text().split("\n")[2] for up in host.path(ARTIFACTS).glob("*/up")]


class Stack:
    """A root module with the resource `courier_deployment.app`, whose arguments are kept from call to call."""

    def __init__(self, directory, env, **arguments):
        directory.mkdir(exist_ok=True)
        self.directory, self.arguments, self._warnings = directory, arguments, []
        self.workspace = Workspace(directory, env=env, on_event=self._note)

    def _note(self, event):
        if isinstance(event, Warned):
            self._warnings.append(event.diagnostic)

    @property
    def warnings(self):
        return [str(warning) for warning in self._warnings]

    @property
    def summaries(self):
        return [warning.summary for warning in self._warnings]

    def write_blocks(self, **blocks):
        requirement = {"required_providers": {"courier": {"source": "landform.local/python/courier"}}}
        (self.directory / "main.tf.json").write_text(json.dumps({"terraform": requirement, **blocks}))

    def write(self, **changes):
        self.arguments |= changes
        self._warnings.clear()
        self.write_blocks(resource={"courier_deployment": {"app": self.arguments}})

    def plan(self, **changes):
        self.write(**changes)
        return self.workspace.plan()

    def apply(self, **changes):
        self.write(**changes)
        self.workspace.apply()

    def destroy(self):
        self.workspace.destroy()
        assert not self.state["resources"]

    def read(self, type_name, **arguments):
        """The value of one data source."""
        output = {"value": f"${{data.{type_name}.it}}", "sensitive": True}
        self._warnings.clear()
        self.write_blocks(data={type_name: {"it": arguments}}, output={"it": output})
        return self.workspace.plan().outputs["it"]

    @property
    def state(self):
        return json.loads((self.directory / "terraform.tfstate").read_text())

    @property
    def instance(self):
        return self.state["resources"][-1]["instances"][0]

    @property
    def hosts(self):
        return self.instance["attributes"]["hosts"]

    def statuses(self, hosts):
        return [self.hosts[host.address]["status"] for host in hosts]

    def edit_instance(self, edit):
        state = self.state
        edit(state["resources"][-1]["instances"][0])
        (self.directory / "terraform.tfstate").write_text(json.dumps(state))
