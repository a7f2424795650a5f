"""Servers that hold states, all on loopback: PostgreSQL, moto for S3 and DynamoDB, MinIO, and a plain HTTP one."""

import json
import os
import shutil
import socket
import ssl
import subprocess
import tempfile
import threading
from base64 import b64encode
from contextlib import contextmanager
from hashlib import md5
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from urllib.parse import parse_qs, urlsplit
from urllib.request import urlopen

from tests.support.network import require_loopback_only
from tests.support.programs import require
from tests.support.servers import eventually, free_port, running


@contextmanager
def serving(server):
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.02})
    thread.start()
    try:
        yield server
    finally:
        server.shutdown()
        thread.join()
        server.server_close()


@contextmanager
def postgres():
    """Yields the URL of a new server."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))
    programs = Path(installed[-1] if installed else require("initdb")).parent
    owner = {"user": "nobody"} if os.getuid() == 0 else {}  # PostgreSQL refuses to run as root
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as data:
        if owner:
            shutil.chown(data, **owner)

        def call(program, *arguments):
            subprocess.run(
                [programs / program, "-D", data, *arguments], cwd=data, check=True, stdout=subprocess.DEVNULL, **owner
            )

        call("initdb", "--auth=trust", "--username=landform", "--no-sync", "--encoding=UTF8", "--locale=C")
        call("pg_ctl", "start", "-w", "-l", f"{data}/log", "-o", f"-F -h 127.0.0.1 -p {port} -k {data}")
        try:
            yield f"postgres://landform:pg-secret@127.0.0.1:{port}/postgres?sslmode=disable"
        finally:
            call("pg_ctl", "stop", "-m", "immediate")


@contextmanager
def moto():
    """Yields its URL. It serves one request at a time, since moto's conditional writes are not atomic."""
    require_loopback_only()
    from moto.server import DomainDispatcherApplication, create_backend_app
    from werkzeug.serving import make_server

    with serving(make_server("127.0.0.1", 0, DomainDispatcherApplication(create_backend_app))) as server:
        yield f"http://127.0.0.1:{server.server_port}"


@contextmanager
def minio(directory, certificate, access_key, secret_key):
    """Yields the URL of a real S3-compatible store, which speaks only TLS."""
    require_loopback_only()
    port, certificates = free_port(), directory / "certificates"
    certificates.mkdir()
    shutil.copy(certificate.path, certificates / "public.crt")
    shutil.copy(certificate.key_path, certificates / "private.key")
    command = [require("minio"), "server", "--address", f"127.0.0.1:{port}", "-S", certificates, directory / "data"]
    env = {"MINIO_ROOT_USER": access_key, "MINIO_ROOT_PASSWORD": secret_key, "HOME": str(directory)}
    with running(command, port, env=env | {"MINIO_BROWSER": "off", "MINIO_UPDATE": "off"}):
        url, tls = f"https://127.0.0.1:{port}", ssl.create_default_context(cafile=certificate.path)
        eventually(lambda: urlopen(f"{url}/minio/health/cluster", context=tls).close() or True)
        yield url


class StateServer(HTTPServer):
    """One state and its lock. While `outage` is set, every request gets that status."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.state = self.lock = self.outage = None
        self.url = f"http://127.0.0.1:{self.server_port}/state"

    def answer(self, method, query, body):
        holder = json.loads(self.lock)["ID"] if self.lock else None
        match method:
            case "GET":
                return (404, b"") if self.state is None else (200, self.state)
            case "POST" if query.get("ID", [None]) == [holder]:
                self.state = body
            case "LOCK" if holder is None:
                self.lock = body
            case "UNLOCK" if not body or holder in (None, json.loads(body)["ID"]):
                self.lock = None
            case _:
                return 423, self.lock or b""
        return 200, b""


class _Handler(BaseHTTPRequestHandler):
    def serve(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.server.outage:
            status, content = self.server.outage, b""
        elif self.headers["Authorization"] != f"Basic {b64encode(b'team:http-secret').decode()}":
            status, content = 401, b""
        elif body and self.headers["Content-MD5"] != b64encode(md5(body).digest()).decode():
            status, content = 400, b""
        else:
            status, content = self.server.answer(self.command, parse_qs(urlsplit(self.path).query), body)
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Location", self.server.url)
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST = do_LOCK = do_UNLOCK = serve

    def log_message(self, *_):
        pass
