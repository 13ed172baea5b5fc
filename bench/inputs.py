"""The benchmarks' inputs. Each is made in the working folder when it is first needed, and kept for the next run."""

import hashlib
import itertools
import pathlib
import shutil
import subprocess
import sys
from typing import Callable

from measuring import BUILD, ROOT, SLUICE, absolute, measure

# The moment at which the generated histories end.
NOW = "2026-03-10T12:00:00"


def kept(name: str, make: Callable[[pathlib.Path], object]) -> pathlib.Path:
    """The file or folder of that name, which `make` writes if it is missing. A half-written one is never taken."""
    path = absolute(name)
    if not path.exists():
        unfinished = absolute(f"unfinished-{name}")
        shutil.rmtree(unfinished, ignore_errors=True)
        make(unfinished)
        unfinished.rename(path)
    return path


def output_of(name: str, *command: object) -> pathlib.Path:
    def make(path: pathlib.Path) -> None:
        with open(path, "wb") as file:
            subprocess.run(list(map(str, command)), stdout=file, check=True)

    return kept(name, make)


def name_of(history: pathlib.Path) -> str:
    return f"{history.stem}-{history.stat().st_size}"


def generated_history(jobs: int) -> pathlib.Path:
    return output_of(f"generated-{jobs}.psv", BUILD / "generate-history", jobs)


def scripted_history(script: str, jobs: int) -> pathlib.Path:
    return output_of(f"{script}-{jobs}.psv", sys.executable, ROOT / "bench" / "histories" / f"{script}.py",
                     "--seed", 1, "--jobs", jobs, "--days", 90)


def first_jobs(history: pathlib.Path, jobs: int) -> pathlib.Path:
    with open(history, "rb") as lines:
        return kept(f"{name_of(history)}-first-{jobs}.psv",
                    lambda path: path.write_bytes(b"".join(itertools.islice(lines, jobs + 1))))


def repeated(history: pathlib.Path, times: int) -> pathlib.Path:
    return output_of(f"{name_of(history)}-times-{times}.psv", BUILD / "repeat-history", history, times)


def gpu_logs(form: str, samples: int) -> pathlib.Path:
    return kept(f"{form}-{samples}", lambda path: measure(BUILD / "generate-telemetry", form, samples, path))


def store_of(history: pathlib.Path, program: pathlib.Path = SLUICE, role: str = "own") -> pathlib.Path:
    """A store that this very program wrote. It replaces the one of an earlier build in the same role."""
    prefix = f"{name_of(history)}-{role}-store-"

    def make(path: pathlib.Path) -> None:
        for stale in path.parent.glob(f"{prefix}*"):
            shutil.rmtree(stale)
        measure(program, "ingest", "--quiet", "--store", path, "--input", history)

    return kept(prefix + hashlib.sha256(program.read_bytes()).hexdigest()[:12], make)


def program_of(commit: str) -> pathlib.Path:
    """Builds an earlier sluice from the repository's history."""
    def build(path: pathlib.Path) -> None:
        path.mkdir()
        tree = subprocess.run(["git", "-C", ROOT, "archive", commit], stdout=subprocess.PIPE, check=True).stdout
        subprocess.run(["tar", "-x", "-C", path], input=tree, check=True)
        subprocess.run([path / "scripts" / "build", "sluice"], check=True)

    return kept(f"commit-{commit}", build) / "build" / "sluice"


def peer_python() -> pathlib.Path:
    prefix = absolute("peers")
    if not (prefix / "bin" / "python").exists():
        if not shutil.which("micromamba"):
            sys.exit("bench/run: install micromamba, or give --python with polars, duckdb, pyarrow and numpy")
        subprocess.run(["micromamba", "create", "-q", "-y", "-p", str(prefix), "-c", "conda-forge",
                        "python=3.12", "polars", "python-duckdb", "pyarrow", "numpy"], check=True)
    return prefix / "bin" / "python"
