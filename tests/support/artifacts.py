"""Real things to deploy: a JAR, a WAR and an image, each serving its version over HTTP."""

import hashlib
import http.client
import io
import subprocess
import zipfile
from contextlib import closing

from tests.support.programs import require

PORT = 8080

_APP = """
public class App {
    public static void main(String[] words) throws Exception {
        String version = new String(App.class.getResourceAsStream("version").readAllBytes());
        if (version.equals("broken")) throw new IllegalStateException("this version cannot start");
        if (version.equals("deaf")) Thread.sleep(Long.MAX_VALUE);
        boolean isSick = version.equals("sick") && !new java.io.File("/run/immune").exists();
        if (isSick) System.out.println("no database");
        String status = isSick ? "500 Internal Server Error" : "200 OK";
        var env = System.getenv();
        String text = String.join("|", version, String.join("|", words), env.get("GREETING"), env.get("a.b"));
        try (var server = new java.net.ServerSocket(8080)) {
            while (true) try (var client = server.accept()) {
                client.getInputStream().read(new byte[4096]);
                client.getOutputStream().write(("HTTP/1.0 " + status + "\\r\\n\\r\\n" + text).getBytes());
            }
        }
    }
}
"""


def _zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def jars(directory):
    """broken.jar ends at once, deaf.jar opens no port, and sick.jar answers 500 unless the host has /run/immune."""
    (directory / "App.java").write_text(_APP)
    subprocess.run([require("javac"), "-J-XX:TieredStopAtLevel=1", directory / "App.java"], check=True)
    shared = {"META-INF/MANIFEST.MF": "Main-Class: App\n", "App.class": (directory / "App.class").read_bytes()}
    versions = ("v1", "v2", "broken", "deaf", "sick")
    return {f"/{version}.jar": _zipped(shared | {"version": version}) for version in versions}


def wars():
    broken = "<web-app><listener><listener-class>Absent</listener-class></listener></web-app>"
    files = {f"/{version}.war": _zipped({"index.html": version}) for version in ("v1", "v2")}
    return files | {"/broken.war": _zipped({"WEB-INF/web.xml": broken})}


def digest_of(content):
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def page(host, port=PORT):
    """What a client on the host's network gets, or None if the service is down."""
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as client:
        client.sock = host.socket()
        try:
            client.sock.settimeout(30)
            client.sock.connect(("127.0.0.1", port))
            client.request("GET", "/")
            return client.getresponse().read().decode()
        except (OSError, http.client.HTTPException):
            return None
