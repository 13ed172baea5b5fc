"""What the benchmarks share: running sluice with its time and memory taken, and making histories."""

import os
import pathlib
import subprocess
import sys
import time
from typing import NamedTuple

ROOT = pathlib.Path(__file__).resolve().parent.parent
BUILD = pathlib.Path(os.environ.get("SLUICE_BUILD", ROOT / "build")).resolve()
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


def sluice(*arguments: object) -> Run:
    return measure(BUILD / "sluice", *arguments, "--quiet")


def made_by(name: str, program: str, *arguments: object) -> pathlib.Path:
    """A file in the working folder with the output of one of the generators. One that is there already is kept."""
    path = absolute(name)
    if not path.exists():
        with open("unfinished", "wb") as file:
            subprocess.run([BUILD / program, *map(str, arguments)], stdout=file, check=True)
        os.rename("unfinished", path)
    return path


def generated_history(jobs: int) -> pathlib.Path:
    return made_by(f"generated-{jobs}.psv", "generate-history", jobs)


def repeated(history: pathlib.Path, times: int) -> pathlib.Path:
    return made_by(f"{history.stem}-{history.stat().st_size}-times-{times}.psv", "repeat-history", history, times)
