"""A module's `bindings/` folder on the disk. A stamp in it says what it was made from."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from typing import Final

from landform.config.files import python_among
from landform.context import Context
from landform.diagnostics import ConfigError, warning
from landform.files import reporting
from landform.tfpy.messages import BINDINGS
from landform.version import VERSION

_STAMP: Final = ".made-from"
_DIGEST: Final = ".digest"  # of all the other files
_IGNORE: Final = ".gitignore"
_LITTER: Final = ("__pycache__", ".DS_Store", ".mypy_cache", ".ruff_cache")


def stamp_of(versions: Mapping[str, str], others: list[str]) -> str:
    """`versions` are the plugins', by their short source. `others` are lines for all else that the bindings follow."""
    providers = [f"provider {source} {version}" for source, version in sorted(versions.items())]
    language = Path(__file__).parent.with_name("build")  # which changes between releases too
    code = _digest({str(path.relative_to(language)): path.read_bytes() for path in language.rglob("*.py")})
    return "\n".join([f"landform {VERSION}", f"language {code.decode()}", *providers, *others, ""])


def stored_stamp(folder: Path) -> str | None:
    try:
        return (folder / BINDINGS / _STAMP).read_text("utf-8", "replace")
    except OSError:
        return None


def is_intact(root: Path, directory: str) -> bool:
    """Whether the folder is as it was written."""
    shown = Path(directory, BINDINGS)
    with reporting("Failed to read the bindings", shown), _taking_turns(root / directory):
        files = dict(_own_files(root, shown))
    return files.pop(_DIGEST, None) == _digest(files)


def _digest(files: Mapping[str, bytes]) -> bytes:
    digest = sha256()
    for name, data in sorted(files.items()):
        digest.update(b"%b %d %b" % (os.fsencode(name), len(data), data))
    return digest.hexdigest()[:16].encode()


def warn_if_stale(context: Context, directory: str) -> None:
    """A warning is enough: the JSON is checked against the installed provider, whatever the bindings say."""
    if (stamp := stored_stamp(context.directory / directory)) is None:
        return
    from landform.install.providers.lockfile import read_locks

    now = {f"provider {source.short}": lock.version for source, lock in read_locks(context).items()}
    now["landform"] = VERSION
    for name, _, then in (line.rpartition(" ") for line in stamp.splitlines()):
        if now.get(name, then) != then:
            detail = f"{Path(directory, BINDINGS)} is for {name} {then}, and {now[name]} is in use."
            context.warn(warning("Bindings are out of date", f'{detail} Run "landform generate".'))


def write_bindings(root: Path, directory: str, files: Mapping[str, str], stamp: str) -> bool:
    """Replaces the whole folder, if that differs. Returns whether it did."""
    from landform.install.files import staged

    shown = Path(directory, BINDINGS)
    wanted = {name: text.encode() for name, text in {**files, _STAMP: stamp, _IGNORE: "*\n"}.items()}
    wanted[_DIGEST] = _digest(wanted)
    with reporting("Failed to write the bindings", shown), _taking_turns(root / directory):
        if dict(_own_files(root, shown)) == wanted:
            return False
        with staged(root / shown) as new:
            for folder in {(new / name).parent for name in wanted}:
                folder.mkdir(parents=True, exist_ok=True)
            for name, data in wanted.items():
                (new / name).write_bytes(data)
    return True


@contextmanager
def _taking_turns(folder: Path) -> Iterator[None]:
    """Stacks that share a module are initialised at once. A file is locked, since `init` may hold the folder."""
    with ExitStack() as stack:
        for name in python_among(os.listdir(folder))[:1]:
            with suppress(OSError):  # some network file systems cannot
                fcntl.flock(stack.enter_context((folder / name).open("rb")), fcntl.LOCK_EX)
        yield


def _own_files(root: Path, shown: Path) -> Iterator[tuple[str, bytes]]:
    """Raises unless landform wrote all that is there."""
    from landform.build.generator import HEADER

    folder = root / shown
    if folder.with_suffix(".py").exists():
        raise _in_the_way(shown.with_suffix(".py"), shown)
    if folder.is_symlink() or folder.is_file():
        raise _in_the_way(shown, shown)
    has_stamp = (folder / _STAMP).is_file()
    for path in sorted(folder.rglob("*")):
        name = path.relative_to(folder)
        if any(part in _LITTER for part in name.parts) or (path.is_dir() and not path.is_symlink()):
            continue
        data = path.read_bytes().replace(b"\r\n", b"\n") if path.is_file() else b""
        if not (data.startswith(HEADER.encode()) or (has_stamp and str(name) in (_STAMP, _DIGEST, _IGNORE))):
            raise _in_the_way(shown / name, shown)
        yield name.as_posix(), data


def _in_the_way(path: Path, folder: Path) -> ConfigError:
    detail = f"landform writes its bindings to {folder}, and did not write {path}. Move or rename that."
    return ConfigError("The bindings folder is taken", detail)
