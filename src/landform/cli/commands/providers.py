"""`landform providers` and its subcommands."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Final

from landform.cli.command import JSON_FLAG, VARIABLE_FLAGS, Command, Invocation
from landform.cli.flags import Flag, UsageError
from landform.diagnostics import ConfigError
from landform.operations.installation import module_providers

if TYPE_CHECKING:
    from landform.config.model import Config

_PLATFORM: Final = Flag("platform", "Fetch for this platform instead of this machine's. May be repeated.", "OS_ARCH")


def _tree(config: Config) -> Iterator[str]:
    providers = module_providers(config.module)
    branches = sorted([f"provider[{source}] {constraints}".rstrip()] for source, constraints in providers.items())
    branches += [[f"module.{name}", *_tree(child)] for name, child in config.children.items()]
    for branch in branches:
        fork, stem = ("└── ", "    ") if branch is branches[-1] else ("├── ", "│   ")
        yield fork + branch[0]
        yield from (stem + line for line in branch[1:])


def _list(invocation: Invocation) -> int:
    workspace = invocation.workspace()
    config = workspace.config()
    if not config.module.files:
        raise ConfigError("No configuration files", f"There is no .tf file in {invocation.directory}.")
    in_state = sorted({str(resource.provider.source) for resource in workspace.snapshot().resources.values()})
    lines = ["", "Providers required by configuration:", ".", *_tree(config), ""]
    if in_state:
        lines += ["Providers required by state:", "", *(f"    provider[{source}]\n" for source in in_state)]
    invocation.terminal.print("\n".join(lines))
    return 0


def _lock(invocation: Invocation) -> int:
    from landform.operations.provider_packages import lock_providers

    invocation.refuse_together("fs-mirror", "net-mirror")
    changed = lock_providers(
        invocation.workspace().session,
        platforms=invocation.flags.all("platform"),
        only=invocation.arguments,
        filesystem_mirror=invocation.flags.text("fs-mirror"),
        network_mirror=invocation.flags.text("net-mirror"),
    )
    outcome = "has updated the lock file" if changed else "has validated the lock file and found no need for changes"
    invocation.terminal.print(f"\nSuccess! landform {outcome}.")
    return 0


def _mirror(invocation: Invocation) -> int:
    from landform.operations.provider_packages import mirror_providers

    directory = invocation.path(invocation.arguments[0])
    mirror_providers(invocation.workspace().session, directory, invocation.flags.all("platform"))
    return 0


def _package(invocation: Invocation) -> int:
    from landform.operations.python_providers import package_provider

    name, directory = invocation.arguments
    version = invocation.flags.text("provider-version") or None
    allowed = invocation.workspace().session.settings.local_providers
    plugin = package_provider(
        name, invocation.path(directory), invocation.context, version=version, local_providers=allowed
    )
    invocation.terminal.print(f"Wrote {plugin}")
    return 0


def _schema(invocation: Invocation) -> int:
    from landform.render.schemas import schemas_json

    if not invocation.flags.on("json"):
        raise UsageError(
            "Missing -json option", 'The only form of output is JSON: run "landform providers schema -json".'
        )
    invocation.terminal.json(schemas_json(invocation.workspace().schemas()))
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
            description="DIR becomes a filesystem mirror that holds landform.local/python/NAME.",
            usage="NAME DIR",
            examples=("landform providers package courier plugins",),
            run=_package,
            min_arguments=2,
            max_arguments=2,
            flags=(
                Flag("provider-version", "Give the package this version instead of the provider's own.", "VERSION"),
            ),
        ),
        "schema": Command(
            summary="Print the providers' schemas",
            examples=("landform providers schema -json",),
            run=_schema,
            flags=(JSON_FLAG, *VARIABLE_FLAGS),
        ),
    },
)
