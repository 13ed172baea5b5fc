"""Removing history from a store, and correcting its telemetry and its time zone."""

import datetime
import pathlib
import zoneinfo

import pytest

from harness import DAY, HOUR, NOW, NOW_TEXT, SLUICE, rows, run, write
from store_site import ingest, jobs_in, stored_rows

NEW_YORK = "America/New_York"


@pytest.fixture
def two_clusters(history):
    for cluster in ("keep", "retired"):
        for days in (1, 50, 400):
            history.add("ana", hours=1, ended=NOW - days * DAY, Cluster=cluster)
    ingest("--input", "history.psv")


def files_of_store():
    paths = [pathlib.Path("store"), *pathlib.Path("store").iterdir()]
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in paths}


def test_a_removal_keeps_to_its_clusters_and_says_what_it_took(two_clusters):
    errors = ingest("-M", "retired", "--remove-before", "2026-03-01").stderr
    assert "removed 2 jobs of cluster retired from 2025-02-03T11:00:00 to 2026-01-19T12:00:00" in errors
    assert sorted(row["cluster"] for row in rows("jobs", "--input", "store")) == ["keep"] * 3 + ["retired"]


def test_a_dry_run_tells_the_same_and_changes_nothing(two_clusters):
    for lock in pathlib.Path("store").glob(".sluice-*"):
        lock.unlink()
    before = files_of_store()
    lines = ingest("--remove-before", "2026-03-01", "--dry-run", "--quiet").stdout.splitlines()
    assert files_of_store() == before
    errors = ingest("--remove-before", "2026-03-01").stderr.splitlines()
    assert len(lines) == 2
    assert [line.replace("would remove", "sluice: removed") for line in lines] == errors[1:3]


def test_a_cluster_that_the_store_lacks_is_named(two_clusters):
    errors = ingest("-M", "retried", "--remove-before", "2020-01-01", "--quiet").stderr
    assert "no job of cluster retried; it has keep, retired" in errors
    assert stored_rows() == 6


@pytest.mark.parametrize("options, cause", [
    (["--remove-before", "2162-03-05"], "future"),
    (["--remove-before", "2162-03-05", "--now", "2170-01-01"], "future"),
    (["-M", ""], "empty"), (["-M", ","], "empty"), (["-S", "2025-01-01"], "leave out -S"),
    (["-E", "2025-06-01"], "leave out -E"), (["-d", 3], "leave out -d"), (["--reread"], "leave out --reread"),
    (["--timezone", "UTC"], "leave out --timezone"), (["--node", "n1"], "leave out --node"),
    (["--fail-on-bad-records"], "leave out --fail"), (["--dry-run", "--input", "history.psv"], "leave out --input"),
    (["--dry-run", "--compress"], "leave out --compress")])
def test_a_removal_refuses_the_future_and_what_it_would_ignore(two_clusters, options, cause):
    before = files_of_store()
    assert cause in ingest("--remove-before", "2026-03-01", *options, status=2).stderr
    assert files_of_store() == before


def test_a_dry_run_never_ingests(history):
    assert "goes with --remove-before" in ingest("--input", "history.psv", "--dry-run", status=2).stderr


def test_a_job_that_still_waits_is_not_old(history):
    history.add("ana", ended=NOW - 50 * DAY, State="PENDING", Start="Unknown", End="Unknown", ElapsedRaw=0)
    history.add("ben")
    ingest("--input", "history.psv")
    assert "removed no job" in ingest("--remove-before", "2026-03-01").stderr


def log(path, value, start=NOW - 2 * HOUR, end=NOW):
    lines = "".join(f"{time}, 0, {value}\n" for time in range(start, end, 60))
    return write(path, "timestamp, index, utilization.gpu\n" + lines)


def utilization():
    return {row["user"]: row["gpu_utilization_pct"] for row in rows("jobs", "--input", "store")}


@pytest.mark.parametrize("wrong, right", [(0, 95), (95, 3)])
def test_reread_replaces_the_telemetry_of_the_jobs_that_the_logs_cover(history, wrong, right):
    history.add("covered", hours=1, AdminComment="")
    history.add("other_node", hours=1, AdminComment="", NodeList="n2")
    history.add("half_covered", hours=2, AdminComment="", ended=NOW - 2 * HOUR)
    history.add("earlier", hours=1, AdminComment="", ended=NOW - 4 * HOUR)
    for node in ("n1", "n2"):
        log(f"wrong/{node}.csv", wrong, NOW - 5 * HOUR, NOW - HOUR)
    ingest("--input", "history.psv", "--telemetry", "wrong")
    again = ("--input", "store", "--telemetry", log("right/n1.csv", right, NOW - 3 * HOUR, NOW - HOUR))
    ingest(*again, "--reread")
    assert utilization() == {"covered": right, "other_node": wrong, "half_covered": wrong, "earlier": wrong}
    assert "got telemetry" not in ingest(*again, "--reread").stderr


def dump_in_new_york(history, pattern):
    """Rewrites the history with local times. New York's clocks went forward 53 hours before NOW."""
    def local(cell):
        is_time = cell.isdigit() and len(cell) == 10
        return datetime.datetime.fromtimestamp(int(cell), zoneinfo.ZoneInfo(NEW_YORK)).strftime(pattern) \
            if is_time else cell

    write("history.psv", "".join("|".join(map(local, line.split("|"))) + "\n" for line in history.lines))


@pytest.mark.parametrize("wrong_zone, pattern, launcher", [
    ("UTC", "%Y-%m-%dT%H:%M:%S", []), ("America/Los_Angeles", "%Y-%m-%dT%H:%M:%S", ["mpirun", "-np", 2]),
    ("Asia/Kathmandu", "%Y-%m-%d %H:%M", []), ("America/Denver", "%Y-%m-%d %H:%M", [])])
def test_reread_in_the_right_zone_puts_every_record_right(history, wrong_zone, pattern, launcher):
    history.add("ended", hours=1.5, ended=NOW - HOUR - 7)
    history.add("across_the_clock_change", hours=100)
    history.add("running", hours=2, State="RUNNING", End="Unknown", AdminComment="")
    history.add("pending", State="PENDING", Start="Unknown", End="Unknown", ElapsedRaw=0, AdminComment="")
    for hours_ago, state in ((12, "REQUEUED"), (8, "REQUEUED"), (4, "COMPLETED")):
        history.add("requeued", hours=4, ended=NOW - hours_ago * HOUR, JobID=7, State=state)
    for hours_ago in range(70):
        history.add("scrontab", hours=0.1, ended=NOW - (60 + hours_ago) * HOUR, JobID=8)
    dump_in_new_york(history, pattern)
    ingest("--input", "history.psv", "--timezone", wrong_zone)
    moved = pathlib.Path("history.psv").rename("moved.psv")
    run(*launcher, SLUICE, "ingest", "--store", "store", "--input", moved, "--reread", "--timezone", NEW_YORK)
    assert stored_rows() == len(history.lines) - 1
    assert jobs_in("store", "--now", NOW_TEXT) == jobs_in(moved, "--timezone", NEW_YORK, "--now", NOW_TEXT)


def test_telemetry_from_the_wrong_times_goes_and_that_from_the_right_times_stays(history):
    history.add("ana", hours=1, AdminComment="")
    dump_in_new_york(history, "%Y-%m-%dT%H:%M:%S")
    ingest("--input", "history.psv", "--telemetry", log("wrong/n1.csv", 0, NOW - 6 * HOUR, NOW - 5 * HOUR))
    assert utilization() == {"ana": 0}
    again = ("--input", "history.psv", "--reread", "--timezone", NEW_YORK)
    assert "the telemetry of 1 job was joined on the wrong times" in ingest(*again, "--quiet").stderr
    assert utilization() == {"ana": None}
    ingest("--input", "store", "--telemetry", log("right/n1.csv", 80, end=NOW - HOUR))
    ingest(*again)
    assert utilization() == {"ana": 80}
