"""What the benchmarks share: running sluice with its time and memory taken."""

import csv
import functools
import io
import json
import os
import pathlib
import subprocess
import sys
import time
from typing import Any, Iterator, NamedTuple

ROOT = pathlib.Path(__file__).resolve().parent.parent
BUILD = pathlib.Path(os.environ.get("SLUICE_BUILD", ROOT / "build")).resolve()
SLUICE = BUILD / "sluice"
JDS_REPORTS = [f"--{name}" for name in """
    zero-util-gpu-hours low-gpu-efficiency too-much-cpu-mem-per-gpu too-many-cores-per-gpu gpu-model-too-powerful
    multinode-gpu-fragmentation excessive-time-gpu zero-cpu-utilization excess-cpu-memory low-cpu-efficiency
    serial-allocating-multiple multinode-cpu-fragmentation excessive-time-cpu usage-overview usage-by-slurm-account
    longest-queued jobs-overview most-cores most-gpus""".split()]


class Run(NamedTuple):
    seconds: float  # of CPU
    wall_seconds: float
    megabytes: float  # of the largest process
    output: bytes


def absolute(name: str) -> pathlib.Path:
    return pathlib.Path(name).resolve()


def verdict(is_met: bool) -> str:
    return "met" if is_met else "MISSED"


def measure(*command: object) -> Run:
    # GNU time's own child starts small, whereas a child of Python would inherit its peak memory.
    began = time.perf_counter()
    with subprocess.Popen(["time", "-o", "usage", "-f", "%M", *map(str, command)], stdin=subprocess.DEVNULL,
                          stdout=subprocess.PIPE, env=dict(os.environ, TZ="UTC")) as process:
        assert process.stdout
        output = process.stdout.read()
        _, process.returncode, usage = os.wait4(process.pid, 0)
    if process.returncode != 0:
        sys.exit(f"this failed: {' '.join(map(str, command))}")
    return Run(usage.ru_utime + usage.ru_stime, time.perf_counter() - began,
               int(pathlib.Path("usage").read_text()) * 1024 / 1e6, output)


@functools.cache
def one_thread(program: pathlib.Path = SLUICE) -> list[str]:
    """The options that keep a program to one thread. A version without them has only one."""
    usage = subprocess.run([program, "--help"], stdout=subprocess.PIPE, text=True, check=True).stdout
    return ["--threads", "1"] if "--threads" in usage else []


def sluice(*arguments: object, program: pathlib.Path = SLUICE) -> Run:
    return measure(program, *arguments, "--quiet", *one_thread(program))


def sluice_at_defaults(*arguments: object) -> Run:
    return measure(SLUICE, *arguments, "--quiet")


def records(*arguments: object) -> list[dict[str, Any]]:
    return [json.loads(line) for line in sluice_at_defaults(*arguments, "--format", "jsonl").output.splitlines()]


def job_rows(*arguments: object) -> Iterator[dict[str, str]]:
    output = sluice_at_defaults("jobs", "--format", "csv", *arguments).output
    return csv.DictReader(io.TextIOWrapper(io.BytesIO(output), "utf-8"))


def gpu_hours(row: dict[str, str]) -> float:
    return int(row["gpus"] or 0) * int(row["elapsed_seconds"]) / 3600
