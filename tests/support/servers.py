"""Small servers for tests: the real proxies, TLS in front of any port, and files over HTTP."""

import datetime
import ipaddress
import os
import select
import socket
import ssl
import subprocess
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.hosts import Listener
from tests.support.programs import require

PROXY_USER, PROXY_PASSWORD = "guest", "let-me-through"

_FIRST_PORT = 11_000 + 1000 * (int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw")) % 20)
_PORTS = iter(range(_FIRST_PORT, _FIRST_PORT + 1000))


def free_port():
    """Each test process has ports of its own, below those that the system hands out, so nobody takes one meanwhile."""
    for port in _PORTS:
        with suppress(OSError), socket.create_server(("127.0.0.1", port)):
            return port
    raise AssertionError("this process has used up its ports")


def eventually(condition):
    for _ in range(1200):
        with suppress(OSError):
            if result := condition():
                return result
        time.sleep(0.05)
    raise AssertionError("it never happened")


@contextmanager
def running(command, port, **options):
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log, **options) as process:

        def listens():
            assert process.poll() is None, f"{command[0]} has ended: {os.pread(log.fileno(), 1 << 16, 0)}"
            socket.create_connection(("127.0.0.1", port)).close()
            return True

        try:
            eventually(listens)
            yield port
        finally:
            process.kill()


def socks_proxy():
    port = free_port()
    login = ["-u", PROXY_USER, "-P", PROXY_PASSWORD]
    return running([require("microsocks"), "-i", "127.0.0.1", "-p", str(port), *login], port)


def http_proxy(directory, more=""):
    port = free_port()
    settings = directory / "tinyproxy.conf"
    settings.write_text(f"Port {port}\nListen 127.0.0.1\nTimeout 60\nBasicAuth {PROXY_USER} {PROXY_PASSWORD}\n{more}")
    return running([require("tinyproxy"), "-d", "-c", settings], port)


class Certificate:
    """Self-signed, for 127.0.0.1."""

    def __init__(self, directory):
        key = ec.generate_private_key(ec.SECP256R1())
        name = x509.Name.from_rfc4514_string("CN=test")
        now, day = datetime.datetime.now(datetime.UTC), datetime.timedelta(days=1)
        builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        names = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
        signed = builder.add_extension(names, critical=False).sign(key, hashes.SHA256())
        pem = serialization.Encoding.PEM
        self.path, self.key_path = directory / "certificate.pem", directory / "key.pem"
        self.path.write_bytes(signed.public_bytes(pem))
        private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
        self.key_path.write_bytes(private)
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.load_cert_chain(self.path, self.key_path)

    def in_front_of(self, port):
        def relay(plain):
            with (
                suppress(OSError),
                self.context.wrap_socket(plain, server_side=True) as front,
                socket.create_connection(("127.0.0.1", port)) as back,
            ):
                while True:
                    source = front if front.pending() else select.select([front, back], [], [])[0][0]
                    if not (data := source.recv(65536)):
                        return
                    (back if source is front else front).sendall(data)

        return Listener(lambda plain: threading.Thread(target=relay, args=[plain], daemon=True).start())


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def log_message(self, *_):
        pass

    def answer(self, status, body=b"", headers=()):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


class Server(ThreadingHTTPServer):
    """Serves until its `with` block ends, in the network of `host` if one is given."""

    def __init__(self, handler, host=None, port=0):
        super().__init__(("127.0.0.1", port), handler, bind_and_activate=False)
        if host:
            self.socket.close()
            self.socket = host.socket()
        self.socket.bind(self.server_address)
        self.socket.listen(64)
        self.port = self.socket.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose."""

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class FileServer(Server):
    """`files` maps a path to its bytes, or to a URL to redirect to. `seen` lists each path and its Authorization."""

    def __init__(self, files, host=None, port=0, authorization=None):
        self.files, self.authorization, self.seen = files, authorization, []
        super().__init__(_FileHandler, host, port)


class _FileHandler(QuietHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        found = self.server.files.get(self.path)
        if self.server.authorization not in (None, self.headers["Authorization"]):
            self.answer(401)
        elif isinstance(found, str):
            self.answer(302, headers={"Location": found})
        else:
            self.answer(404 if found is None else 200, found or b"", {"Content-Type": "application/java-archive"})
