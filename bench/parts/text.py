"""Reports from `sacct` text against Polars, on one thread and at both programs' defaults."""

import base64
import gzip
import json
import pathlib

from inputs import scripted_history
from measuring import gpu_hours, job_rows, sluice, sluice_at_defaults
from racing import Bench, Entry, Peer, Totals
from table import count

MOST_MEGABYTES = 64


def add_partial_summaries(history: pathlib.Path, jobs: set[str], totals: Totals) -> None:
    """sluice leaves out a job whose summary lacks some node's GPUs, and the peers count its other nodes."""
    with open(history, encoding="utf-8") as lines:
        for cells in (line.split("|") for line in lines):
            if cells[0] in jobs and cells[17].startswith("JS1:H4"):
                for node in json.loads(gzip.decompress(base64.b64decode(cells[17][4:])))["nodes"].values():
                    for percent in node.get("gpu_utilization", {}).values():
                        totals["measured"] += int(cells[6]) / 3600
                        totals["used"] += int(cells[6]) / 3600 * percent / 100


def gpu_totals(history: pathlib.Path) -> Totals:
    totals = {"gpu_s": 0.0, "used": 0.0, "measured": 0.0}
    unmeasured = set()
    for row in job_rows("--input", history):
        hours = gpu_hours(row)
        totals["gpu_s"] += hours
        if row["gpu_utilization_pct"]:
            totals["measured"] += hours
            totals["used"] += hours * float(row["gpu_utilization_pct"]) / 100
        elif hours:
            unmeasured.add(row["job_id"])
    add_partial_summaries(history, unmeasured, totals)
    return totals


def cpu_totals(history: pathlib.Path) -> Totals:
    totals = {"used": 0.0, "allocated": 0.0}
    for row in job_rows("--input", history):
        if row["cpu_efficiency_pct"] and row["state"] not in ("RUNNING", "NODE_FAIL"):
            hours = int(row["cores"]) * int(row["elapsed_seconds"]) / 3600
            totals["allocated"] += hours
            totals["used"] += hours * min(100, float(row["cpu_efficiency_pct"])) / 100
    return totals


def race_both_ways(bench: Bench, entry: Entry, wall_target: float, peer: Peer, totals: Totals) -> None:
    on_one = bench.race([entry], peer, totals)
    on_all = bench.race([Entry(f"{entry.label}, wall time", entry.arguments, wall_target)], peer, totals, is_wall=True)
    bench.table.require(on_one == on_all, f"{entry.label}: one thread and the default give different reports")


def run(bench: Bench) -> None:
    history, jobs = bench.history(), count(bench.jobs)
    totals = gpu_totals(history)
    race_both_ways(bench, Entry(f"`--usage-overview`, {jobs} jobs of text", ["--usage-overview", "--input", history],
                                1.8), 1.4, Peer("accounting.py", [history], f"^hours {bench.engines}"), totals)

    plain_jobs = bench.scaled(300_000)
    plain = bench.options.plain_input or scripted_history("make_plain_history", plain_jobs)
    race_both_ways(bench, Entry(f"`--low-cpu-efficiency`, {count(plain_jobs)} jobs with steps",
                                ["--low-cpu-efficiency", "-s", "--input", plain], 2.2), 1.6,
                   Peer("plain_accounting.py", [plain], f"^jobs {bench.engines}"), cpu_totals(plain))
    # That report flags nobody, so the sums behind it are compared as well.
    sums: list[object] = ["top", "-n", 0, "--format", "csv", "--input", plain]
    bench.require_same([sluice(*sums), sluice_at_defaults(*sums)], "one thread and the default give different sums")

    low_gpu: list[object] = ["--low-gpu-efficiency", "--input", history]
    race_both_ways(bench, Entry(f"`--low-gpu-efficiency`, {jobs} jobs of text", low_gpu, 2.8), 3.3,
                   Peer("accounting.py", [history], f"^efficiency {bench.engines}"), totals)
    bench.table.megabytes(f"Peak memory of one alert, {jobs} jobs of text",
                          max(sluice(*low_gpu).megabytes, sluice_at_defaults(*low_gpu).megabytes), MOST_MEGABYTES)
