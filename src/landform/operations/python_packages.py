"""Writes a Python provider into a filesystem mirror, as a plugin for OpenTofu and Terraform.

A package depends on nothing but the provider's files, and is the same for each platform. So one checksum in a lock file
serves every machine.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Final

from landform.context import Context
from landform.diagnostics import ConfigError, Error, warning
from landform.events import Notice
from landform.install.files import disk_errors, staged
from landform.install.machine import current_platform
from landform.install.providers.packages import folder_hash
from landform.sdk.local_files import File, digest
from landform.sdk.lookup import FoundProvider, LocalCopy, find_provider

PLATFORMS: Final = ("darwin_amd64", "darwin_arm64", "linux_amd64", "linux_arm64")

# Any change here changes the checksum of every package that is made again, and so breaks lock files.
_LAUNCHER: Final = """\
#!/bin/sh
# Written by "landform providers package". The peers show a plugin's first line of output, and hide its errors.
lf_note=${{XDG_STATE_HOME:-$HOME/.local/state}}/landform/packages/{note}
lf_python= lf_module=
if [ -z "$LANDFORM_COMMAND" ] && [ -r "$lf_note" ]; then
  {{ read -r lf_python; read -r lf_module; }} <"$lf_note"
fi
if [ ! -x "$lf_python" ] || [ ! -f "$lf_module" ]; then
  landform=${{LANDFORM_COMMAND:-landform}}
  if ! command -v "$landform" >/dev/null 2>&1; then
    echo "The provider {name} needs landform, and $landform was not found. Put it on PATH, or set LANDFORM_COMMAND."
    exit 1
  fi
  lf_python=$(TF_CLI_ARGS= TF_LOG_PATH= "$landform" providers python </dev/null)
  if [ ! -x "$lf_python" ]; then
    echo "The provider {name} needs a newer landform: $(command -v "$landform") is too old or broken. Upgrade it."
    exit 1
  fi
fi
# -P keeps the root module's files from shadowing Python's own. 2 is this package's format.
exec "$lf_python" -P -m landform.cli.plugin_main {name} "${{0%/*}}" 2 {version}
"""
_ATTRIBUTES: Final = b"# Converting line ends would change the checksum, and break the script.\n* -text\n"


def write_package(context: Context, found: FoundProvider, name: str, version: str, mirror: Path) -> Path:
    """Replaces that version in the mirror, whole or not at all. Returns this platform's executable."""
    release = mirror / "landform.local" / "python" / name / version
    executable = f"terraform-provider-{name}_v{version}"
    here = release / current_platform()
    files: dict[str, File] = {}
    with disk_errors("package the provider"):
        if found.copy:
            if release.resolve().is_relative_to(found.copy.folder.resolve()):
                detail = "The mirror cannot lie within the providers folder that it copies."
                raise ConfigError("Invalid mirror folder", detail)
            files = _code_of(context, found.copy)
        note = f"{name}-{found.version}-{digest(files)}"
        launcher = _LAUNCHER.format(name=name, version=found.version, note=note)
        files[executable] = File(launcher.encode(), is_executable=True)
        before = folder_hash(here, context) if here.is_dir() else None
        copies = {f"{platform}/{path}": files[path] for platform in {*PLATFORMS, here.name} for path in files}
        with staged(release) as new:
            _write(new, copies | {".gitattributes": File(_ATTRIBUTES)})
        checksum = folder_hash(here, context)
    _note_python(context, note)
    context.emit(Notice(f"Packaged {name} {version} for Linux and macOS, with the checksum {checksum}"))
    if before not in (None, checksum):
        detail = (
            f"A lock file that has {name} {version} now refuses it. Give the provider a new version and run "
            '"tofu init -upgrade", or delete its entry from the lock file and run "tofu init".'
        )
        context.warn(warning("The package changed, and its version did not", detail))
    return here / executable


def _note_python(context: Context, note: str) -> None:
    """Lets the package start this Python on this machine, whatever is on PATH, for as long as it has landform.

    The note is not in the mirror, where whoever can write it could run a program that no lock file covers.
    """
    home = context.env.get("HOME")
    if folder := context.env.get("XDG_STATE_HOME") or (home and f"{home}/.local/state"):
        try:
            with staged(Path(folder, "landform", "packages", note)) as new:
                new.write_bytes(os.fsencode(f"{sys.executable}\n{__file__}\n"))
        except OSError as error:
            context.warn(
                warning("The plugin will need landform on PATH", f"Cannot note which Python made it: {error}.")
            )


def _code_of(context: Context, copy: LocalCopy) -> dict[str, File]:
    local = copy.read()
    for verb, names in [("Including", sorted(local.files)), ("Leaving out", local.left_out)]:
        for name in names:
            context.emit(Notice(f"- {verb} providers/{name}"))
    if local.private:
        detail = (
            f"The code seems to read {', '.join(local.private)} in the providers folder. Do not commit or share the "
            "mirror if that is secret. Take such a file's path from the provider block instead."
        )
        context.warn(warning("The package may hold a secret", detail))
    files = {f"providers/{name}": file for name, file in local.files.items()}
    with TemporaryDirectory(prefix="landform-") as scratch:  # not the package itself, where it might write
        _write(Path(scratch), files)
        try:
            find_provider(copy.name, Path(scratch), {}, allow_local=True)
        except Error as error:
            raise ConfigError(
                "The provider needs a file that is not packaged",
                f"{error.diagnostics[0].detail}\n\nKeep all that it needs in the folder providers/{copy.name}/. "
                "Hidden files, states, variable files and private keys in it are not packaged.",
            ) from error
    return files


def _write(folder: Path, files: Mapping[str, File]) -> None:
    """Sets each mode, which would otherwise depend on the umask."""
    for name, file in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(file.content)
        path.chmod(0o755 if file.is_executable else 0o644)
    for path in (folder, *folder.rglob("*")):
        if path.is_dir():
            path.chmod(0o755)
