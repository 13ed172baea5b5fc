"""Single alerts and questions on a large store, against a like query on DuckDB's own file."""

import pathlib

from inputs import first_jobs, kept, name_of, repeated, store_of
from measuring import gpu_hours, job_rows, records, sluice, sluice_at_defaults
from racing import Bench, Entry, Peer
from table import count

# As many as peers/duckdb_file.py makes.
COPIES = 25
TARGETS = {"--zero-util-gpu-hours": 0.75, "--low-gpu-efficiency": 1.3}


def run(bench: Bench) -> None:
    jobs = bench.scaled(200_000)
    start = first_jobs(bench.history(), jobs)

    def build_duckdb_file(folder: pathlib.Path) -> None:
        folder.mkdir()
        bench.run_peer(Peer("duckdb_file.py", ["build", start, folder]))

    duckdb_file = kept(f"{name_of(start)}-duckdb", build_duckdb_file)
    duckdb = Peer("duckdb_file.py", ["query", duckdb_file])
    text = repeated(start, COPIES)
    store = store_of(text)
    queried = [row for row in job_rows("--input", start) if int(row["elapsed_seconds"]) >= 1800
               and (row["partition"].startswith("gpu") or row["partition"] == "hopper")]
    totals = {"jobs": COPIES * len(queried), "gpu_s": COPIES * sum(map(gpu_hours, queried))}
    reports = bench.race([Entry(f"`{alert}`, store of {count(COPIES * jobs)} jobs", [alert, "--input", store], target)
                          for alert, target in TARGETS.items()], duckdb, totals)
    for alert, report in zip(TARGETS, reports):
        bench.table.require(report == sluice_at_defaults(alert, "--input", text).output,
                            f"{alert}: the store and the text give different reports")
    ask_questions(bench, store, duckdb_file, f"store of {count(COPIES * jobs)} jobs")


def ask_questions(bench: Bench, store: pathlib.Path, duckdb_file: pathlib.Path, label: str) -> None:
    top = ["top", "--by", "user", "-n", 0, "--input", store]
    sums = records(*top)
    totals = {"jobs": sum(row["jobs"] for row in sums), "gpu_s": sum(row["gpu_hours"] for row in sums)}
    bench.race([Entry(f"`top --by user`, {label}", top, 1)], Peer("duckdb_file.py", ["top", duckdb_file]), totals)

    job = records("jobs", "--input", store, "--sort", "gpus", "-n", 1, "--columns", "job_id")[0]["job_id"]
    one = min((sluice(job, "--input", store) for _ in range(3)), key=lambda run: run.seconds)
    bench.table.require(job.encode() in one.output, f"job {job} was not found")
    listing = sluice("jobs", "--input", store, "--format", "csv", "--output", "/dev/null")
    bench.table.speed(f"`sluice JOBID`, {label}", one.seconds, "All of `sluice jobs`", listing.seconds, 10)
