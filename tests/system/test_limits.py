"""Input past a limit of docs/reliability.md is refused with a message, in bounded time and memory."""

import base64
import gzip
import pathlib
import subprocess

import pytest

from harness import SLUICE

pytestmark = pytest.mark.slow

HEADER = b"JobID|User|State|ElapsedRaw|NodeList|AdminComment|JobName\n1|a|COMPLETED|5|n1||a\n"
JOBS, LOGS = ["jobs", "--input", "input"], ["telemetry", "input"]
CONFIG = ["--low-gpu-efficiency", "--input", "/dev/null", "--config-file", "input"]


def gigabytes_of(byte):
    """Four of them, in 4 MB."""
    return gzip.compress(byte * (1 << 24)) * 256


def with_summary(json):
    return HEADER + b"2|a|COMPLETED|5|n1|JS1:" + base64.b64encode(gzip.compress(json)) + b"|a\n"


def aliases():
    return b"a0: &a0 [x, x]\n" + b"".join(b"a%d: &a%d [*a%d, *a%d]\n" % (n, n, n - 1, n - 1) for n in range(1, 60))


CASES = {
    "line": (lambda: gzip.compress(HEADER) + gigabytes_of(b"x"), JOBS, 1, "longer than the limit of 4 MiB"),
    "line of a log": (lambda: gzip.compress(b"timestamp, index, utilization.gpu\n") + gigabytes_of(b"1"), LOGS, 1,
                      "longer than the limit of 4 MiB"),
    "delimiters": (lambda: HEADER + b"2|a|COMPLETED|5|n1||" + b"|" * 1_000_000 + b"\n", JOBS, 0, "2000 delimiters"),
    "summary": (lambda: with_summary(b" " * (17 << 20)), JOBS, 0, "inflate to more than 16 MiB"),
    "summary's nesting": (lambda: with_summary(b'{"nodes":' + b"[" * 1_000_000), JOBS, 0, "it is not JSON"),
    "JSON value": (lambda: gzip.compress(b'{"jobs": [{"name": "') + gigabytes_of(b"x"), JOBS, 1, "16 MiB"),
    "JSON nesting": (lambda: b'{"jobs": [{"a": ' + b"[" * 1_000_000 + b"]" * 1_000_000 + b"}]}", JOBS, 1, "byte"),
    "GPUs of a log": (lambda: b"".join(b'DCGM_FI_DEV_GPU_UTIL{gpu="%d"} 1\n' % n for n in range(200_000)), LOGS, 1,
                      "limit of 100000 GPUs"),
    "configuration": (lambda: b"#" * (5 << 20), CONFIG, 2, "larger than the limit of 4096 KiB"),
    "YAML nesting": (lambda: b"report-emails: " + b"[" * 100_000, CONFIG, 2, "not valid YAML"),
    "YAML aliases": (lambda: aliases() + b"report-emails: *a59\n", CONFIG, 2, "report-emails"),
    "host list": (lambda: HEADER + b"2|a|COMPLETED|5|n[0-999999999]r[0-999999999]||a\n",
                  [*JOBS, "--telemetry", "/dev/null"], 0, "2 jobs read")}


@pytest.mark.parametrize("case", CASES)
def test_input_past_a_limit_is_refused_within_a_gigabyte(case):
    content, arguments, status, words = CASES[case]
    pathlib.Path("input").write_bytes(content())
    done = subprocess.run(["prlimit", f"--data={1 << 30}", "--cpu=20", SLUICE, *arguments], capture_output=True,
                          text=True)
    assert done.returncode == status and words in done.stderr, done.stderr[:2000]
