"""`landform providers` and its subcommands."""

from __future__ import annotations

import sys
from typing import Final

from landform.cli.command import JSON_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag, UsageError

_PLATFORM: Final = Flag("platform", "Fetch for this platform instead of this machine's. May be repeated.", "OS_ARCH")


def _list(invocation: Invocation) -> int:
    invocation.terminal.print(invocation.workspace().render_providers())
    return 0


def _lock(invocation: Invocation) -> int:

    invocation.refuse_together("fs-mirror", "net-mirror")
    changed = invocation.workspace().lock_providers(
        *invocation.arguments,
        platforms=invocation.flags.all("platform"),
        filesystem_mirror=invocation.flags.text("fs-mirror"),
        network_mirror=invocation.flags.text("net-mirror"),
    )
    outcome = "has updated the lock file" if changed else "has validated the lock file and found no need for changes"
    invocation.terminal.print(f"\nSuccess! landform {outcome}.")
    return 0


def _mirror(invocation: Invocation) -> int:

    invocation.workspace().mirror_providers(invocation.arguments[0], platforms=invocation.flags.all("platform"))
    return 0


def _package(invocation: Invocation) -> int:

    name, directory = invocation.arguments
    version = invocation.flags.text("provider-version") or None
    plugin = invocation.workspace().package_provider(name, directory, version=version)
    invocation.terminal.print(f"Wrote {plugin}")
    return 0


def _python(invocation: Invocation) -> int:
    invocation.terminal.print(sys.executable)
    return 0


def _schema(invocation: Invocation) -> int:

    if not invocation.flags.on("json"):
        raise UsageError(
            "Missing -json option", 'The only form of output is JSON: run "landform providers schema -json".'
        )
    invocation.terminal.json(invocation.workspace().provider_schemas())
    return 0


COMMAND = Command(
    summary="Show the providers that each module and the state need",
    examples=("landform providers",),
    run=_list,
    flags=(*VARIABLE_FLAGS, Flag("test-directory", value="DIR")),
    subcommands={
        "lock": Command(
            summary="Record providers' checksums in the lock file, for any platforms",
            description="It asks the registries, whatever the CLI configuration says, and installs nothing.",
            usage="[PROVIDER...]",
            examples=("landform providers lock -platform=linux_amd64 -platform=darwin_arm64",),
            run=_lock,
            max_arguments=None,
            flags=(
                _PLATFORM,
                Flag("fs-mirror", "Ask this filesystem mirror instead of the registries.", "DIR"),
                Flag("net-mirror", "Ask this network mirror instead of the registries.", "URL"),
                *VARIABLE_FLAGS,
            ),
        ),
        "mirror": Command(
            summary="Save the needed providers as a filesystem or network mirror",
            usage="DIR",
            examples=("landform providers mirror -platform=linux_amd64 vendor",),
            run=_mirror,
            min_arguments=1,
            max_arguments=1,
            flags=(_PLATFORM, *VARIABLE_FLAGS),
        ),
        "package": Command(
            summary="Save a Python provider as a plugin for OpenTofu and Terraform",
            description="DIR becomes a filesystem mirror that holds landform.local/python/NAME, for Linux and macOS.",
            usage="NAME DIR",
            examples=("landform providers package courier plugins",),
            run=_package,
            min_arguments=2,
            max_arguments=2,
            flags=(
                Flag("provider-version", "Give the package this version instead of the provider's own.", "VERSION"),
                *VARIABLE_FLAGS,
            ),
        ),
        "python": Command(
            summary="Print the path of the Python that runs Python providers",
            description="What a provider imports must be installed for it.",
            examples=("landform providers python",),
            run=_python,
        ),
        "schema": Command(
            summary="Print the providers' schemas",
            examples=("landform providers schema -json",),
            run=_schema,
            flags=(JSON_FLAG, *VARIABLE_FLAGS),
        ),
    },
)
