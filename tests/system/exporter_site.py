"""Stand-ins for exporters and sysfs, and a reader of spools that follows docs/collector.md. All of it is synthetic."""

import contextlib
import http.server
import os
import pathlib
import struct
import subprocess
import threading

from harness import DEVICE, run, write


@contextlib.contextmanager
def exporter(*answers):
    """Yields HOST:PORT. An answer is a text or a function of the request's handler; the last one is repeated."""
    left = list(answers)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            answer = left.pop(0) if len(left) > 1 else left[0]
            with contextlib.suppress(OSError):
                text = answer(self) if callable(answer) else answer
                if text is not None:
                    self.send_response(200 if self.path.startswith("/metrics") else 404)
                    self.send_header("Content-Length", str(len(text.encode())))
                    self.end_headers()
                    self.wfile.write(text.encode())

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    try:
        yield f"127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def dcgm(gpu=0, pct=50, used=1024, **labels):
    text = ",".join(f'{key}="{value}"' for key, value in
                    {"gpu": gpu, "UUID": f"GPU-{gpu:08}", "device": f"nvidia{gpu + 4}", **labels}.items())
    return "".join(f"DCGM_FI_DEV_{name}{{{text}}} {value}\n" for name, value in (
        ("GPU_UTIL", pct), ("FB_USED", used), ("FB_FREE", 8000 - used), ("FB_RESERVED", 192), ("POWER_USAGE", 70.5)))


def counters(port, first, second):
    """An interface's rx and tx, or an InfiniBand port's rcv and xmit."""
    device, _, number = port.partition("/")
    names = ([f"infiniband/{device}/ports/{number}/counters/port_{way}_data" for way in ("rcv", "xmit")] if number
             else [f"net/{port}/statistics/{way}_bytes" for way in ("rx", "tx")])
    for name, value in zip(names, (first, second)):
        write(f"sys/class/{name}", f"{value}\n")


def command(*options, spool="n1.spool"):
    os.makedirs("sys/class", exist_ok=True)
    return [DEVICE, "collect", "--spool", spool, "--node", "n1", "--sysfs", "sys", "--interval", "0.01",
            "--scrape-timeout", "30", *options]


def collect(*options, count=1, status=0, **more):
    return run(*command(*options, "--count", count, **more), status=status)


@contextlib.contextmanager
def collecting(*options):
    process = subprocess.Popen(list(map(str, command(*options))), stderr=subprocess.DEVNULL)
    try:
        yield process
    finally:
        process.terminate()
        process.wait(60)


# A name in a list repeats, and a pair is an entry with its fields.
GPU = ["key", "uuid", "minor", ["jobs"], [("pods", ["namespace", "name"])], "utilization", "engine", "used",
       "used_and_reserved", "reserved", "total", "power", "energy", "processes", "process_memory", "sm",
       "tensor", "encoder", "decoder", "power_limit", "partition"]
CGROUP = "job cpu cpus rss shmem limit cache rss_and_cache error".split()
RECORD = ["time", "interval", "node", [("gpus", GPU)], [("cgroups", CGROUP)],
          [("ports", "name kind from until sent received".split())], [("gaps", "source cause detail".split())]]


def varint(stream):
    number = shift = 0
    for byte in stream:
        number, shift = number | (byte & 127) << shift, shift + 7
        if byte < 128:
            return number


def decode(data, names):
    stream, entry = iter(data), {}
    while tag := varint(stream):
        name, value = names[tag // 2 - 1], varint(stream)
        if tag % 2:
            value = bytes(next(stream) for _ in range(value))
        if not isinstance(name, list):
            entry[name] = value.decode(errors="replace") if tag % 2 else value
        elif isinstance(name[0], tuple):
            entry.setdefault(name[0][0], []).append(decode(value, name[0][1]))
        else:
            entry.setdefault(name[0], []).append(value.decode())
    return entry


def records(path="n1.spool"):
    """Of a spool that no collector is writing. Checksums are not checked."""
    data = pathlib.Path(path).read_bytes()
    magic, version, size = struct.unpack_from("<12sIQ", data)
    assert (magic, version) == (b"SLUICESPOOL\0", 2)
    segments = [data[at:at + size] + bytes(16) for at in range(40, len(data), size)]
    found = []
    for sequence, segment in sorted((struct.unpack_from("<Q", each)[0], each) for each in segments):
        at = 16
        while sequence and (length := struct.unpack_from("<I", segment, at)[0]):
            found.append(decode(segment[at + 16:at + 16 + length], RECORD))
            at += 16 + length
    return found
