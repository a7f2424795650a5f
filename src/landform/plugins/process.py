"""A plugin's process, from its start to its end."""

from __future__ import annotations

import os
import selectors
import signal
import subprocess
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Final

from landform.addresses import ProviderSource
from landform.context import Context
from landform.diagnostics import ProviderError
from landform.plugins.blocking_channel import BlockingChannel
from landform.plugins.endpoint import COOKIE, COOKIE_NAME, PROTOCOLS, Endpoint, socket_parent
from landform.plugins.http2 import Call, RpcError
from landform.plugins.messages import Console
from landform.plugins.methods import CONSOLE
from landform.plugins.output import Output, quiet_settings, wanted_level

HANDSHAKE_SECONDS: Final = 60
_POLL_SECONDS: Final = 0.1
_SMALL_PLUGIN_BYTES: Final = 64 << 20

# A plugin does not notice that its engine has been killed. This shell does, because its input then ends.
_GUARD: Final = 'read plugin; read end; kill -KILL "$plugin"; rm -rf "$1"'


class PluginProcess:
    """A running plugin. A separate thread reads its output, so that it never waits for a busy event loop."""

    def __init__(self, executable: Path, source: ProviderSource, context: Context) -> None:
        self.endpoint: Future[Endpoint] = Future()
        self.ended: Future[str] = Future()  # says how
        for future in (self.endpoint, self.ended):
            future.set_running_or_notify_cancel()  # One waiter that gives up must not cancel it for the others.
        self._source = source
        self._output = Output(source.type, wanted_level(context.env))
        self._greeting = b""
        try:
            with ExitStack() as undo:
                self._process = _spawn(executable, source, context, undo)
                self._undo = undo.pop_all()
        except OSError as error:
            raise self._start_error(f"{error.filename or executable}: {error.strerror}.") from error
        threading.Thread(target=self._attend, name=f"landform plugin {source.type}", daemon=True).start()

    def kill(self) -> None:
        self._process.kill()

    def end(self) -> None:
        self.kill()
        self.ended.result()  # Brief, and unlike an `await` it cannot be cancelled.

    def _attend(self) -> None:
        try:
            with self._undo, selectors.DefaultSelector() as selector:
                self._read_until_exit(selector)
        finally:
            status = self._process.returncode
            how = f"It was ended by signal {-status}." if status < 0 else f"It exited with status {status}."
            if words := self._output.last_words():
                how += f" Its last output was:\n\n{words}"
            if not self.endpoint.done():
                self.endpoint.set_exception(self._start_error(how))
            self.ended.set_result(how)

    def _read_until_exit(self, selector: selectors.BaseSelector) -> None:
        pipes = {pipe.fileno() for pipe in (self._process.stdout, self._process.stderr) if pipe}
        for pipe in pipes:
            selector.register(pipe, selectors.EVENT_READ)
        deadline = time.monotonic() + HANDSHAKE_SECONDS
        exited = False
        while pipes and not exited:
            # A child of the plugin may hold the pipes open, so their end cannot be the only sign.
            exited = self._process.poll() is not None
            for key, _ in selector.select(0 if exited else _POLL_SECONDS):
                if not (key.data.receive() if key.data else self._read_pipe(key.fd, selector)):
                    selector.unregister(key.fd)
                    pipes.discard(key.fd)
            if not self.endpoint.done() and time.monotonic() > deadline:
                self._refuse(f"it did not answer within {HANDSHAKE_SECONDS} seconds")
        if self.endpoint.done():
            self._process.wait()
        else:
            with suppress(subprocess.TimeoutExpired):
                self._process.wait(1)

    def _read_pipe(self, pipe: int, selector: selectors.BaseSelector) -> bool:
        data = os.read(pipe, 1 << 16)
        assert self._process.stdout
        if self.endpoint.done() or pipe != self._process.stdout.fileno():
            self._output.feed(pipe, data)
        else:
            self._greeting += data
            if b"\n" in data:
                self._shake_hands(self._greeting.partition(b"\n")[0].decode(errors="replace"), selector)
        return bool(data)

    def _shake_hands(self, line: str, selector: selectors.BaseSelector) -> None:
        try:
            endpoint = Endpoint.from_handshake(line)
            if endpoint.network == "unix":
                # Older plugins put the socket in the common temporary folder, not in the private one that we offer.
                os.chmod(endpoint.address, 0o600)
            console = BlockingChannel(endpoint)
        except (ValueError, OSError, RpcError) as error:
            self._refuse(str(error))
            return
        self._undo.callback(console.close)
        self.endpoint.set_result(endpoint)
        # From now on a Go plugin's ordinary output comes this way, and the plugin stalls if nobody takes it.
        console.start(Call(CONSOLE, b"", self._on_console, lambda _: None))
        selector.register(console, selectors.EVENT_READ, console)

    def _on_console(self, message: bytes) -> None:
        piece = Console.parse(message)
        self._output.feed(("console", piece.channel), piece.data)

    def _refuse(self, reason: str) -> None:
        self.endpoint.set_exception(self._start_error(f"It cannot be used, because {reason}."))
        self.kill()

    def _start_error(self, detail: str) -> ProviderError:
        return ProviderError("Failed to start the provider plugin", f"{self._source.short} did not start. {detail}")


def _spawn(executable: Path, source: ProviderSource, context: Context, undo: ExitStack) -> subprocess.Popen[bytes]:
    """Starts the plugin and its guard, and leaves in `undo` all that must be done once it has ended."""
    folder = os.path.join(socket_parent(context.env), f"landform-{os.urandom(6).hex()}")
    os.mkdir(folder, 0o700)
    undo.callback(_remove_folder, folder)
    guard = subprocess.Popen(
        ["/bin/sh", "-c", _GUARD, "landform-guard", folder],
        bufsize=0,
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={"PATH": os.defpath},
        start_new_session=True,
    )
    undo.enter_context(guard)
    undo.callback(guard.kill)
    # A hang-up must not end the calls that we are waiting to record. A session of its own shelters the plugin, but
    # at a terminal it stays in ours, where a credential helper can ask. That costs a full fork, to ignore the signal.
    stays = _has_terminal()
    process = subprocess.Popen(
        [executable],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        cwd=context.directory,
        env=_collector_settings(executable) | _environment(source, context, folder),
        start_new_session=not stays,
        preexec_fn=_ignore_hangup if stays else None,
    )
    undo.enter_context(process)
    undo.callback(process.kill)
    assert guard.stdin
    guard.stdin.write(b"%d\n" % process.pid)
    return process


def _remove_folder(folder: str) -> None:
    """It holds only sockets. `tempfile` and `shutil` would load three compressors with every plugin."""
    with suppress(OSError):
        for name in os.listdir(folder):
            os.unlink(os.path.join(folder, name))
        os.rmdir(folder)


def _has_terminal() -> bool:
    try:
        os.close(os.open(os.ctermid(), os.O_RDONLY | os.O_NONBLOCK))
    except OSError:
        return False
    return True


def _ignore_hangup() -> None:
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # takes no lock, so is safe after a fork with threads


def _collector_settings(executable: Path) -> dict[str, str]:
    """A small Go plugin has a heap of a few MB, and spends a third of its time collecting it again and again."""
    return {"GOGC": "300"} if executable.stat().st_size < _SMALL_PLUGIN_BYTES else {}


def _environment(source: ProviderSource, context: Context, socket_folder: str) -> dict[str, str]:
    env = {**(quiet_settings(source.type) if wanted_level(context.env) is None else {}), **context.env}
    env.pop("PLUGIN_CLIENT_CERT", None)  # It is there if we ourselves run under a plugin, and would turn on TLS.
    return env | {
        COOKIE_NAME: COOKIE,
        "PLUGIN_PROTOCOL_VERSIONS": ",".join(map(str, PROTOCOLS)),
        "PLUGIN_UNIX_SOCKET_DIR": socket_folder,
    }
