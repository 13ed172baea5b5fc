"""Threads without a launcher: the same bytes and the same messages on any number, and how many there are."""

import gzip
import json
import os
import pathlib
import re
import shutil

import pytest

import stand_in_sacct
from harness import BUILD, DAY, NOW, SLUICE, messages, rows, run, sluice, write

REPORTS = ["--low-gpu-efficiency", "--low-cpu-efficiency", "--usage-overview", "--excess-cpu-memory"]
TASKS = pytest.mark.parametrize("task", [REPORTS, ["jobs", "--format", "csv"]], ids=["reports", "jobs"])
SACCT = """
import json, sys
options = dict(word.partition("=")[::2] for word in sys.argv[1:])
if "--helpformat" in options:
    sys.exit(print(*{columns}))
if "--endtime" in options and int(options["--endtime"][3:]) - int(options["--starttime"][3:]) > {widest}:
    sys.exit("Too wide of a date range in query")
names, delimiter, jobs = options["--format"].split(","), options["--delimiter"], json.load(open("jobs.json"))
if "--jobs" in options:
    numbers = set(options["--jobs"].split(","))
    jobs = [job for job in jobs if job["JobID"].split(".")[0] in numbers]
else:
    jobs = [job for job in jobs if "." not in job["JobID"]]
for job in [dict(zip(names, names)), *jobs]:
    print("".join(job.get(name, "") + delimiter for name in names))
"""


@pytest.fixture(scope="module")
def text():
    return run(BUILD / "generate-history", 3000).stdout


def on_any_threads(*arguments, **options):
    """Gives the run on one thread. What crosses ranks is the one figure that may differ."""
    def told(done):
        return re.sub(r"\d+ bytes sent.*", "", done.stderr)

    alone = sluice(*arguments, "--threads", 1, **options)
    for threads in (2, 8):
        together = sluice(*arguments, "--threads", threads, **options)
        assert together.stdout == alone.stdout
        assert told(together) == told(alone)
    return alone


@TASKS
def test_text_compressed_text_a_pipe_and_a_store_give_the_same_bytes(text, task):
    expected = on_any_threads(*task, "--input", write("dump", text)).stdout
    assert len(expected.splitlines()) > 20
    pathlib.Path("dump.gz").write_bytes(gzip.compress(text.encode()))
    assert on_any_threads(*task, "--input", "dump.gz").stdout == expected
    assert on_any_threads(*task, "--input", "-", input=text).stdout == expected
    sluice("ingest", "--store", "store", "--input", "dump", "--input", "dump.gz", "--threads", 3)
    assert on_any_threads(*task, "--input", "store").stdout == expected


def test_a_job_that_many_dumps_repeat_counts_once(text):
    for copy in range(4):
        write(f"dumps/{copy}", text)
    done = on_any_threads("jobs", "--input", "dumps")
    assert done.stdout == sluice("jobs", "--input", "dumps/0").stdout
    assert "9000 repeated records" in done.stderr.replace(",", "")


def test_telemetry_gives_the_same_bytes(site):
    logs = ["--telemetry", site / "nic1", "--telemetry", site / "nic2"]
    assert "u102" in on_any_threads(*REPORTS, "--input", site / "history.psv", *logs).stdout
    assert len(on_any_threads("telemetry", *logs).stdout.splitlines()) > 2
    job = rows("jobs", "--input", site / "history.psv")[0]["job_id"]
    assert job in on_any_threads("explain", job, "--input", site / "history.psv", *logs).stdout


def test_bad_records_are_reported_alike(text):
    lines = text.splitlines(keepends=True)
    for place in range(100, len(lines), 400):
        lines[place] = "x" + lines[place]
    dump = write("dump", "".join(lines))
    assert "skipped dump, byte" in on_any_threads(*REPORTS, "--input", dump).stderr
    assert "mend the input" in on_any_threads(*REPORTS, "--input", dump, "--fail-on-bad-records", status=1).stderr


def test_of_two_damaged_files_the_first_is_named_though_the_second_fails_sooner(text):
    packed = gzip.compress(text.encode())
    write("dumps/a", text)
    pathlib.Path("dumps/b.gz").write_bytes(gzip.compress(text.encode() * 3)[:-20])
    pathlib.Path("dumps/c.gz").write_bytes(packed[:-20])
    done = on_any_threads(*REPORTS, "--input", "dumps", status=1)
    assert done.stderr.startswith("sluice: error: dumps/b.gz is damaged")


@pytest.mark.parametrize("widest_days", [7, 2], ids=["whole", "in slices"])
def test_a_job_that_sacct_gives_again_counts_once_and_with_its_steps(history, widest_days):
    history.add("ana", peak=40)
    history.add("ben")
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
    env = stand_in_sacct.install(SACCT.replace("{widest}", str(widest_days * DAY)))
    done = on_any_threads("jobs", "--now", NOW, "--format", "jsonl", env=env)
    found = [json.loads(line) for line in done.stdout.splitlines()]
    assert [(job["user"], job["gpu_peak_utilization_pct"]) for job in found] == [("ana", 40), ("ben", None)]


def threads_of(*command, **options):
    return int(re.search(r"working on (\d+) thread", run(*command, "--verbose", **options).stderr)[1])


def test_the_count_follows_the_option_the_input_and_the_affinity_mask(text):
    report = [SLUICE, "--usage-overview", "--input"]
    assert threads_of(*report, write("dump", text)) == 1
    assert threads_of(*report, "dump", "--threads", 5) == 5
    assert threads_of(shutil.which("taskset"), "-c", min(os.sched_getaffinity(0)), *report, "-", input=text) == 1
    assert "at most 256" in run(*report, "dump", "--threads", 257, status=2).stderr


def test_a_launcher_overrules_the_option(text):
    command = ["jobs", "--input", write("dump", text), "--threads", 4]
    done = run("mpirun", "-np", 2, SLUICE, *command)
    assert done.stdout == sluice(*command).stdout
    assert "--threads is ignored under a launcher" in messages(done.stderr)[0]
