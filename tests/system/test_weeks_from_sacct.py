"""Ingests and replays that ask sacct for several weeks. The manual's sacct answers, since it heeds the window."""

import os
import pathlib
import re
import sys

import pytest

from harness import DAY, HOUR, NOW, rows, sluice, write
from plain_site import dump, job
from store_site import ingest

SLURM = pathlib.Path(__file__).with_name("manual_slurm.py")


def site(records):
    dump(records, "site/history.psv")
    write("site/nodes.txt", "CLUSTER\n")
    write("site/events.txt", "Cluster\n")
    for name in ("sacct", "sinfo", "sacctmgr"):
        write(f"bin/{name}", f'#!/bin/sh\necho "$@" >> calls\nexec "{sys.executable}" -BIS "{SLURM}" {name} "$@"\n'
              ).chmod(0o755)
    return {"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}", "MANUAL_SITE": "site", "MANUAL_NOW": str(NOW)}


def daily(days_ago, first=100, user="ann", **columns):
    return [record for day in days_ago for record in job(first + day, user, ended=NOW - day * DAY - HOUR, **columns)]


def stored():
    return sorted((row["cluster"], row["job_id"], row["state"]) for row in rows("jobs", "--input", "store"))


def completed(records):
    return sorted((each["Cluster"], str(each["JobID"]), "COMPLETED") for each in records if each["User"])


def test_the_first_fetch_goes_on_from_each_clusters_dumps():
    long_job = job(1, "bob", hours=15 * 24, ended=NOW - 10 * DAY, TimelimitRaw=30000)
    running = {**job(2, "bob", hours=48, ended=NOW - 24 * DAY)[0], "State": "RUNNING", "End": "Unknown"}
    waiting = {**running, "JobID": 3, "JobIDRaw": 3, "State": "PENDING", "Start": "Unknown", "ElapsedRaw": 0}
    ended = job(2, "bob", hours=72, ended=NOW - 23 * DAY) + job(3, "bob", ended=NOW - 22 * DAY,
                                                                Submit=waiting["Submit"])
    records = daily(range(30)) + daily(range(45), Cluster="far") + long_job + ended
    ingest("--input", dump(daily(range(24, 30)) + daily(range(40, 45), Cluster="far") + long_job + [running, waiting]))
    done = ingest("--now", NOW, env=site(records))
    assert stored() == completed(records)
    assert "warning" not in done.stderr
    starts = re.findall(r"--starttime=uts(\d+) \S+ --clusters=(?:lab|all)", pathlib.Path("calls").read_text())
    assert min(map(int, starts)) > NOW - 25 * DAY


@pytest.mark.parametrize("dumps_come_first", [True, False])
def test_a_gap_that_is_left_is_a_warning_whose_advice_fills_it(dumps_come_first):
    env = site(daily(range(30)))
    steps = [("--input", dump(daily(range(20, 30)))), ("-d", 7, "--now", NOW)]
    said = [ingest(*options, env=env).stderr for options in steps[::1 if dumps_come_first else -1]]
    advice = re.search(r"may lack the jobs of cluster lab .* with (-M lab -S \S+)", said[-1])[1]
    ingest(*advice.split(), "--now", NOW, env=env)
    assert stored() == completed(daily(range(30)))


def test_a_time_that_slurmdbd_has_purged_is_a_warning():
    ingest("--input", dump(daily(range(30, 35))))
    assert "if slurmdbd has purged that time" in ingest("--now", NOW, env=site(daily(range(10)))).stderr


@pytest.mark.parametrize("source", [[], ["--input", "site/history.psv"]])
def test_a_replay_warns_of_no_jobs_only_if_every_week_has_none(source):
    env = site(daily(range(10, 20)) + daily(range(20), 200, "bob"))
    write("config.yaml", "lost-work-1: {cluster: lab, partitions: [main]}")
    replay = ("replay", *source, "-S", NOW - 21 * DAY, "-E", NOW, "--now", NOW, "-q", "--user")
    assert sluice(*replay, "ann", env=env).stderr == ""
    assert "no jobs" in sluice(*replay, "nobody", env=env).stderr


def test_a_replay_counts_the_jobs_of_every_week():
    env = site(daily(range(20), cpu_pct=0, TotalCPU="", TRESUsageInTot="")[::2])
    said = sluice("replay", "--low-cpu-efficiency", "-S", NOW - 21 * DAY, "--now", NOW, env=env).stderr
    assert "20 jobs read, 0 rejected, 20 unmeasured" in said


def test_a_run_about_some_jobs_does_not_miss_the_jobs_of_other_nodes():
    env = site(job(1, "ann", gpus=1) + job(2, "bob", gpus=1, NodeList="n2"))
    for node in ("n1", "n2", "misnamed"):
        write(f"logs/{node}.csv", f"timestamp, index, utilization.gpu [%]\n{NOW - 2 * HOUR}, 0, 50\n")
    options = ("--telemetry", "logs", "--now", NOW)
    assert "node misnamed: telemetry, but no GPU job" in sluice("jobs", *options, env=env).stderr
    for command in (["1"], ["explain", "1"], ["jobs", "-u", "ann"], ["jobs", "-r", "main"]):
        assert "but no GPU job" not in sluice(*command, *options, env=env).stderr
