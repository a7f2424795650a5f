"""A runtime's tree of scripts, held in memory: built in, or fetched from git."""

from __future__ import annotations

import asyncio
import os
import signal
from codecs import BOM_UTF8
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from msgspec import Struct
from msgspec.structs import replace

from landform.bundled.courier.model import CourierError, Runtime
from landform.bundled.courier.release_files import File

_MAX_BYTES = 256 * 1024 * 1024
_MAX_DEPTH = 32
_GIT_REFS = "/info/refs?service=git-upload-pack"


class Tree:
    def __init__(self, files: Mapping[str, File]) -> None:
        self.files = dict(sorted(files.items()))

    @cached_property
    def hash(self) -> str:
        listing = [(name, file.mode, sha256(file.content).hexdigest()) for name, file in self.files.items()]
        return sha256(repr(listing).encode()).hexdigest()[:32]

    @property
    def classes(self) -> dict[str, list[str]]:
        """Each class, with the names of its OS directories."""
        found: dict[str, set[str]] = {}
        for top, *rest in (name.split("/") for name in self.files):
            if rest and top != "lib" and not top.startswith("."):
                found.setdefault(top, set()).update(rest[:-1][:1])
        return {name: sorted(systems) for name, systems in found.items()}

    def require_class(self, class_name: str) -> None:
        if class_name not in self.classes:
            raise CourierError(f'there is no class "{class_name}"; the classes are: {", ".join(self.classes)}')

    def require_script(self, class_name: str, system: str) -> None:
        self.require_class(class_name)
        name = f"{class_name}/{system}/service.{'ps1' if system == 'windows' else 'sh'}"
        script = self.files.get(name)
        if not script or not script.content:
            raise CourierError(
                f'the class "{class_name}" has no script for the OS "{system}": {name} is absent or empty'
            )
        first_line = script.content.partition(b"\n")[0]
        if system != "windows" and (first_line.endswith(b"\r") or first_line.startswith(BOM_UTF8)):
            raise CourierError(f"{name} has CRLF line endings or a byte order mark, so a Unix host cannot run it")


class GitSource(Struct, frozen=True):
    url: str
    subpath: str
    ref: str


def parse_source(source: str) -> GitSource:
    """Splits `URL[//subpath][?ref=REF]`."""
    location, _, query = source.partition("?")
    scheme, separator, rest = location.partition("://") if "://" in location else ("", "", location)
    repository, _, subpath = rest.partition("//")
    parameters = query.split("&") if query else []
    ref = next((unquote(each.removeprefix("ref=")) for each in parameters if each.startswith("ref=")), "")
    others = "&".join(each for each in parameters if not each.startswith("ref="))
    return GitSource(scheme + separator + repository + (f"?{others}" if others else ""), subpath.strip("/"), ref)


def built_in_tree() -> Tree:
    root = Path(__file__).with_name("runtimes")
    # An installer may link each file in from its cache, so links here may lead anywhere.
    files = {path.relative_to(root).as_posix(): _file(path) for path in root.rglob("*") if path.is_file()}
    return Tree(files)


async def load_tree(runtime: Runtime, env: Mapping[str, str], directory: Path) -> Tree:
    if not runtime.source:
        return built_in_tree()
    source = parse_source(runtime.source)
    with TemporaryDirectory(prefix="courier-") as name:
        clone = Path(name).resolve()
        try:
            await _Git(clone, directory, _git_environment(runtime, env)).check_out(source)
        except CourierError as error:
            if not runtime.login or "returned error: 30" not in str(error):
                raise
            runtime, source = await _redirected(runtime, source, env)
            await _Git(clone, directory, _git_environment(runtime, env)).check_out(source)
        root = (clone / source.subpath).resolve()
        if not root.is_dir() or not root.is_relative_to(clone):
            raise CourierError(f'the repository has no directory "{source.subpath}"')
        return _read_tree(root, clone)


async def _redirected(runtime: Runtime, source: GitSource, env: Mapping[str, str]) -> tuple[Runtime, GitSource]:
    """Follows redirects for git, which would send the login to any host. It is kept only within the origin."""
    from landform.bundled.courier.inspect_artifact import follow_redirects

    location, has_query, query = source.url.partition("?")
    first = f"{location.rstrip('/')}{_GIT_REFS}{'&' if has_query else ''}{query}"
    last, login = await follow_redirects(first, runtime.login, env, insecure=runtime.insecure)
    return replace(runtime, login=login), replace(source, url=last.partition(_GIT_REFS)[0])


def _read_tree(root: Path, clone: Path) -> Tree:
    files, size = {}, 0
    for path in _walk(root, clone):
        if (size := size + path.stat().st_size) > _MAX_BYTES:
            raise CourierError(f"the runtime is larger than {_MAX_BYTES >> 20} MiB: name a //subpath")
        files[path.relative_to(root).as_posix()] = _file(path)
    return Tree(files)


def _walk(directory: Path, clone: Path) -> Iterator[Path]:
    for path in directory.iterdir():
        if path.name == ".git":
            continue
        name = path.relative_to(clone)
        # Following such a link would send a file of this machine to every host.
        if not path.exists() or not path.resolve().is_relative_to(clone) or len(name.parts) > _MAX_DEPTH:
            raise CourierError(f"the link {name} leads out of the repository, nowhere, or in a circle")
        yield from _walk(path, clone) if path.is_dir() else [path]


def _file(path: Path) -> File:
    executable = path.name == "service.sh" or path.stat().st_mode & 0o100
    return File(path.read_bytes(), 0o755 if executable else 0o644)


def _git_environment(runtime: Runtime, env: Mapping[str, str]) -> dict[str, str]:
    """Passes git's settings as variables, so that `ps` does not show the login."""
    settings = {"core.autocrlf": "false", "core.hooksPath": os.devnull}
    if runtime.insecure:
        settings["http.sslVerify"] = "false"
    if runtime.login:
        # git would send the header on to wherever a redirect leads.
        settings |= {"http.extraHeader": f"Authorization: {runtime.login.header}", "http.followRedirects": "false"}
    # Run from a git hook, we would otherwise work on the user's own repository.
    result = {name: value for name, value in env.items() if name not in ("GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY")}
    first = int(env.get("GIT_CONFIG_COUNT") or 0)
    for index, (key, value) in enumerate(settings.items(), first):
        result |= {f"GIT_CONFIG_KEY_{index}": key, f"GIT_CONFIG_VALUE_{index}": value}
    return result | {"GIT_CONFIG_COUNT": str(first + len(settings)), "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}


class _Git(Struct, frozen=True):
    clone: Path
    directory: Path  # where a relative URL starts
    env: Mapping[str, str]

    async def check_out(self, source: GitSource) -> None:
        await self._run("init", "--quiet")
        fetch = ("fetch", "--quiet", "--depth=1", "--no-tags", "--", source.url)
        try:
            await self._run(*fetch, f"refs/heads/{source.ref}" if source.ref else "HEAD")
        except CourierError as error:
            if not source.ref or "couldn't find remote ref" not in str(error):
                raise
            await self._run(*fetch, source.ref)
        await self._run("checkout", "--quiet", "--detach", "FETCH_HEAD")

    async def _run(self, *arguments: str) -> None:
        try:
            process = await asyncio.create_subprocess_exec(
                *("git", *arguments),
                cwd=self.directory,
                env={**self.env, "GIT_DIR": str(self.clone / ".git"), "GIT_WORK_TREE": str(self.clone)},
                stdin=DEVNULL,
                stdout=PIPE,
                stderr=STDOUT,
                start_new_session=True,
            )
        except OSError as error:
            raise CourierError(f"git cannot be run: {error}") from error
        try:
            printed, _ = await process.communicate()
        except asyncio.CancelledError:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()
            raise
        if process.returncode:
            raise CourierError(f"git {arguments[0]} failed: {printed.decode(errors='replace').strip()}")
