"""Real servers that a test starts on loopback, and stops."""

import contextlib
import http.server
import json
import os
import pathlib
import shutil
import socket
import ssl
import subprocess
import threading
import time
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import run, write


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    return path or pytest.skip(f"{name} is not installed; run scripts/install-packages servers")


def as_ordinary_user(uid):
    """The start of a command that runs under another id, for what sluice does not ask of root."""
    command = [program("unshare"), "--user", f"--map-user={uid}"]
    if subprocess.run([*command, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("a user namespace is not permitted here")
    return command


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_for(is_ready, seconds=60):
    deadline = time.monotonic() + seconds
    while True:
        with contextlib.suppress(OSError):
            if is_ready():
                return
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.1)


@contextlib.contextmanager
def serving(command, port):
    with open(f"server-{port}.log", "w") as log:
        process = subprocess.Popen(list(map(str, command)), stdin=subprocess.DEVNULL, stdout=log, stderr=log)
    try:
        wait_for(lambda: socket.create_connection(("127.0.0.1", port)).close() or True)
        yield port
    finally:
        process.terminate()
        process.wait(60)


def certificate():
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1",
        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem")
    return pathlib.Path("cert.pem").resolve(), pathlib.Path("key.pem").resolve()


def series(metric, value, begin, end, **labels):
    """OpenMetrics lines, every 30 s. `value` may be a function of the time."""
    text = ",".join(f'{key}="{label}"' for key, label in labels.items() if label != "")
    return [f"{metric}{{{text}}} {value(at) if callable(value) else value} {at}" for at in range(begin, end, 30)]


@contextlib.contextmanager
def prometheus(lines, *flags):
    """Yields the URL of a server that holds these samples."""
    port = free_port()
    write("samples.txt", "\n".join([*lines, "# EOF\n"]))
    run(program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples.txt", f"tsdb{port}")
    with serving([program("prometheus"), f"--config.file={write('prometheus.yml', '')}", *flags,
                  f"--storage.tsdb.path=tsdb{port}", "--storage.tsdb.retention.time=20y",
                  f"--web.listen-address=127.0.0.1:{port}"], port):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        wait_for(lambda: direct.open(f"http://127.0.0.1:{port}/-/ready").status == 200)
        yield f"http://127.0.0.1:{port}"


@contextlib.contextmanager
def victoria_metrics(lines, *flags):
    """The same for VictoriaMetrics."""
    port = free_port()
    url, direct = f"http://127.0.0.1:{port}", urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with serving([program("victoria-metrics"), f"-storageDataPath=victoria{port}", "-retentionPeriod=20y", *flags,
                  f"-httpListenAddr=127.0.0.1:{port}"], port):
        direct.open(f"{url}/api/v1/import/prometheus", "".join(f"{line}000\n" for line in lines).encode()).close()

        def has_all():
            direct.open(f"{url}/internal/force_flush").close()
            exported = direct.open(f"{url}/api/v1/export?start=0&match[]=%7B__name__!=%22%22%7D")
            return sum(len(json.loads(line)["values"]) for line in exported) == len(lines)
        wait_for(has_all)
        yield url


@contextlib.contextmanager
def proxy(upstream, meddle=lambda request, forward: forward(), tls=None):
    """Yields its URL and the requests so far. `meddle` gives a status, a body, and perhaps a dict of headers."""
    requests, direct = [], urllib.request.build_opener(urllib.request.ProxyHandler({}))

    class Handler(http.server.BaseHTTPRequestHandler):
        def forward(self):
            try:
                reply = direct.open(upstream + self.path, self.posted or None)
            except urllib.error.HTTPError as refusal:
                reply = refusal
            return reply.status, reply.read()

        def do_GET(self):
            self.posted = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            self.form = dict(urllib.parse.parse_qsl(self.posted.decode() or self.path.partition("?")[2]))
            self.number = len(requests)
            requests.append(self)
            status, body, *headers = meddle(self, self.forward)
            with contextlib.suppress(OSError):
                self.send_response(status)
                for name, value in {"Content-Length": len(body), **dict(*headers)}.items():
                    self.send_header(name, str(value))
                self.end_headers()
                self.wfile.write(body)

        do_POST = do_GET

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        if tls:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(*tls)
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http{'s' if tls else ''}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
