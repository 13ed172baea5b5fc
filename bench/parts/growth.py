"""Ten times the work, in the ways in which a cost could grow faster than the work does."""

import json
import os
import pathlib
import re
import shlex
import shutil
import sys
from typing import Callable

import shapes
from measuring import ROOT, SLUICE, Run, absolute, measure, one_thread, records, sluice
from racing import Bench
from shapes import DAY, FIRST_ID, HOUR, START, iso_time

MOST_GROWTH = 15
# More copies of the same jobs are no more to remember.
MOST_GROWTH_WITH_COPIES = 2
# One pass finds the jobs whose steps are needed, and one analyses. The rest is for recognising the form.
MOST_PASSES = 2.5
TOTALS = ["--usage-trend", "--trend-period", "all"]


def in_turns(bench: Bench, size: int, work: Callable[[int], Run]) -> tuple[Run, Run]:
    """The best run at that size, and at ten times the size."""
    small, large = zip(*((work(size), work(10 * size)) for _ in bench.rounds()))
    return min(small), min(large)


def report_time(bench: Bench, label: str, small: Run, large: Run) -> None:
    bench.table.multiple(label, large.seconds, "a tenth", small.seconds, "s", MOST_GROWTH)


def trend(bench: Bench) -> None:
    days = 10

    def work(users: int) -> Run:
        done = sluice("--usage-trend", "--trend-by", "user", "--trend-period", "day", "--input",
                      shapes.a_job_a_day(users, days))
        rows = len(re.findall(rb"\buser\d+\b.*\d{4}-\d\d-\d\d|\d{4}-\d\d-\d\d.*\buser\d+\b", done.output))
        bench.table.require(rows == users * days, f"the trend has {rows} rows for {users} users and {days} days")
        return done

    users = bench.scaled(2000)
    report_time(bench, f"`--usage-trend` as text, {10 * users:,} users by {days} days", *in_turns(bench, users, work))


def replay(bench: Bench) -> None:
    jobs = bench.scaled(5000)

    def arguments(weeks: int) -> list[object]:
        return ["replay", "--low-cpu-efficiency", "--config-file", ROOT / "bench" / "histories" / "replay.yaml",
                "--input", shapes.dumps(weeks, 7, jobs), "-S", iso_time(START), "-E", iso_time(START + weeks * 7 * DAY)]

    report_time(bench, "`replay` from 100 weekly dumps", *in_turns(bench, 10, lambda weeks: sluice(*arguments(weeks))))
    weekly = [row["jobs"] for row in records(*arguments(100)) if row["week_ending"]]
    bench.table.require(weekly == [jobs] * 100, f"replay's weeks do not have {jobs} jobs each")


def explain(bench: Bench) -> None:
    def work(tasks: int) -> Run:
        task = f"{FIRST_ID}_{tasks // 2}"
        done = sluice("explain", task, "--input", shapes.array(tasks))
        bench.table.require(re.findall(r"^Job (\S+)", done.output.decode(), re.M) == [task], f"{task} is not explained")
        return done

    tasks = bench.scaled(50_000)
    small, large = in_turns(bench, tasks, work)
    report_time(bench, f"`explain` of one task in an array of {10 * tasks:,}", small, large)
    bench.table.megabytes(f"Peak memory of `explain`, array of {10 * tasks:,}", large.megabytes, 150)


def repeated_records(bench: Bench) -> None:
    users = bench.scaled(1000)
    dump = shapes.a_job_a_day(users, 100)
    once, small, large = (sluice("--usage-overview", "--input", source)
                          for source in (dump, shapes.copies(dump, 2), shapes.copies(dump, 20)))
    bench.require_same([once, small, large], "copies of a dump change the report")
    bench.table.multiple(f"Peak memory, 20 copies of {100 * users:,} jobs", large.megabytes, "2 copies",
                         small.megabytes, "MB", MOST_GROWTH_WITH_COPIES)


def logged_nodes(bench: Bench) -> None:
    def work(nodes: int, jobs: int) -> float:
        folder = shapes.logged_nodes(nodes, jobs)
        done = sluice(*TOTALS, "--input", folder / "history.psv", "--telemetry", folder / "logs", "--format", "jsonl")
        totals = json.loads(done.output)
        bench.table.require((totals["jobs"], totals["gpu_measured_seconds"]) == (jobs, nodes * HOUR),
                            f"the logs of {nodes} nodes do not measure just the first job")
        return done.megabytes

    jobs = bench.scaled(500)
    bench.table.multiple(f"Peak memory, {10 * jobs:,} jobs, each on 500 logged nodes", work(500, 10 * jobs),
                         "a tenth of both", work(50, jobs), "MB", MOST_GROWTH)


def nightly_ingest(bench: Bench) -> None:
    jobs = bench.scaled(2000)

    def work(nights: int) -> tuple[float, float]:
        """The CPU seconds of all nights, and the kilobytes of the last manifest."""
        arrived, store = absolute("nightly-dumps"), absolute("nightly-store")
        for folder in (arrived, store):
            shutil.rmtree(folder, ignore_errors=True)
        arrived.mkdir()
        seconds = 0.0
        for night, dump in enumerate(sorted(shapes.dumps(nights, 1, jobs).iterdir()), 1):
            os.link(dump, arrived / dump.name)
            seconds += sluice("ingest", "--store", store, "--input", arrived, "-d", 7, "--now",
                              iso_time(START + night * DAY)).seconds
        [totals] = records(*TOTALS, "--input", store)
        bench.table.require(totals["jobs"] == nights * jobs, f"{nights} nights stored {totals['jobs']} jobs")
        return seconds, (store / "manifest.txt").stat().st_size / 1e3

    (small_seconds, small_size), (seconds, size) = work(15), work(150)
    bench.table.multiple("`ingest --input dumps -d 7`, 150 nights", seconds, "15 nights", small_seconds, "s",
                         MOST_GROWTH)
    bench.table.multiple("The manifest after 150 nights", size, "15 nights", small_size, "kB", MOST_GROWTH)


def live_input(bench: Bench) -> None:
    # This folder is the whole PATH, so that no program of a real Slurm can be called.
    programs = absolute("stand-ins")
    programs.mkdir(exist_ok=True)
    script = ROOT / "bench" / "stand_in_sacct.py"
    (programs / "sacct").write_text(f'#!/bin/sh\nexec {shlex.join([sys.executable, str(script)])} "$@"\n')
    (programs / "sacct").chmod(0o755)

    def work(jobs: int) -> tuple[float, float]:
        """The megabytes that sluice read, and that sacct printed."""
        dump, log = shapes.dumps(1, 1, jobs), pathlib.Path("sacct-bytes")
        log.unlink(missing_ok=True)
        arguments = ["--low-cpu-efficiency", "-d", 1, "--now", iso_time(START + DAY), "--format", "jsonl"]
        # A shell adds what its descendants have read to its own count, once they have ended.
        live = measure("sh", "-c", '"$@" && cat /proc/$$/io >io', "sh", "env", f"PATH={programs}",
                       f"DUMP={dump / '0000.psv'}", SLUICE, *arguments, "--quiet", *one_thread())
        bench.require_same([live, sluice(*arguments, "--input", dump)], "sacct and its dump give different reports")
        by_sacct, printed = (sum(map(int, column)) for column in zip(*map(str.split, log.read_text().splitlines())))
        return (int(pathlib.Path("io").read_text().split()[1]) - by_sacct) / 1e6, printed / 1e6

    jobs = bench.scaled(5000)
    (small_read, _), (read, printed) = work(jobs), work(10 * jobs)
    label = f"Bytes read of live input, {10 * jobs:,} jobs"
    bench.table.multiple(label, read, "a tenth", small_read, "MB", MOST_GROWTH)
    bench.table.multiple(label, read, "what `sacct` printed", printed, "MB", MOST_PASSES)


def run(bench: Bench) -> None:
    for case in (trend, replay, explain, repeated_records, logged_nodes, nightly_ingest, live_input):
        case(bench)
