"""Real servers that a test starts on loopback, and stops."""

import contextlib
import os
import pathlib
import shutil
import socket
import subprocess
import time
import urllib.request

import pytest

from harness import run, write


def program(name):
    path = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin")
    return path or pytest.skip(f"{name} is not installed; run scripts/install-packages servers")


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
