"""Each hour counts once: totals worked out by hand, from dumps in either order and through a store."""

import itertools

import pytest

from harness import DATA, HOUR, NOW, rows, sluice, write

COLUMNS = "JobID JobIDRaw Cluster User State Submit Eligible Start End ElapsedRaw NCPUS TotalCPU".split()


def record(job_id, state, submit, start=None, end=None, hours=None, cores=1, raw=None, cluster="a", cpu="00:00:00"):
    """Times are hours after NOW."""
    times = ["Unknown" if hour is None else NOW + hour * HOUR for hour in (submit, submit, start, end)]
    hours = hours if hours is not None else 0 if start is None else end - start
    return dict(zip(COLUMNS, [job_id, raw or job_id, cluster, "ann", state, *times, hours * HOUR, cores, cpu]))


def dump(name, records, columns=COLUMNS):
    return write(name, "".join("|".join(map(str, line)) + "\n" for line in
                               [columns] + [[each[column] for column in columns] for each in records]))


def totals(found):
    return (sorted(f"{row['job_id']} {row['state']}" for row in found),
            sum(row["cores"] * row["elapsed_seconds"] for row in found) / HOUR)


CASES = {
    "overlap": ([[record(1, "COMPLETED", 0, 0, 2), record(2, "FAILED", 1, 1, 4, cores=2)],
                 [record(2, "FAILED", 1, 1, 4, cores=2), record(3, "TIMEOUT", 5, 5, 6)]],
                ["1 COMPLETED", "2 FAILED", "3 TIMEOUT"], 2 + 6 + 1),
    "pending, running, ended": ([[record(1, "PENDING", 0)], [record(1, "RUNNING", 0, 1, hours=2, cores=4)],
                                 [record(1, "COMPLETED", 0, 1, 6, cores=4)]], ["1 COMPLETED"], 20),
    "still running": ([[record(1, "RUNNING", 0, 0, hours=2)], [record(1, "RUNNING", 0, 0, hours=7)]], ["1 RUNNING"], 7),
    "requeued": ([[record(1, "RUNNING", 0, 0, hours=1, cores=4)],
                  [record(1, "REQUEUED", 0, 0, 3, cores=4), record(1, "PENDING", 3)],
                  [record(1, "COMPLETED", 3, 5, 6, cores=4)]], ["1 COMPLETED", "1 REQUEUED"], 12 + 4),
    "preempted": ([[record(1, "PREEMPTED", 0, 0, 2), record(1, "RUNNING", 2, 4, hours=1)],
                   [record(1, "PREEMPTED", 2, 4, 7), record(1, "COMPLETED", 7, 8, 9)]],
                  ["1 COMPLETED", "1 PREEMPTED", "1 PREEMPTED"], 2 + 3 + 1),
    "resized twice": ([[record(1, "RUNNING", 0, 1, hours=1, cores=8)],
                       [record(1, "RESIZING", 0, 1, 3, cores=8), record(1, "RUNNING", 3, 1, hours=3, cores=4)],
                       [record(1, "RESIZING", 3, 1, 6, cores=4), record(1, "COMPLETED", 6, 1, 11)]],
                      ["1 COMPLETED", "1 RESIZING", "1 RESIZING"], 2 * 8 + 3 * 4 + 5),
    "resized, with a Start of its own": ([[record(1, "RESIZING", 0, 1, 3, cores=8), record(1, "COMPLETED", 3, 3, 6)]],
                                         ["1 COMPLETED", "1 RESIZING"], 16 + 3),
    "suspended": ([[record(1, "SUSPENDED", 0, 0, hours=2)], [record(1, "COMPLETED", 0, 0, 10, hours=3)]],
                  ["1 COMPLETED"], 3),
    "array, under way": ([[record("5_[1-9%2]", "PENDING", 0, raw=5)],
                          [record("5_1", "COMPLETED", 0, 0, 2, raw=6), record("5_[2-9%2]", "PENDING", 0, raw=5)]],
                         ["5_1 COMPLETED", "5_[2-9%2] PENDING"], 2),
    "array, done": ([[record("5_[0-5:4]", "PENDING", 0, raw=5)],
                     [record("5_0", "RUNNING", 0, 0, hours=1, raw=6), record("5_[4]", "PENDING", 0, raw=5)],
                     [record("5_0", "COMPLETED", 0, 0, 2, raw=6), record("5_4", "FAILED", 0, 2, 5, raw=5)]],
                    ["5_0 COMPLETED", "5_4 FAILED"], 2 + 3),
    "heterogeneous": ([[record("7+0", "RUNNING", 0, 0, hours=1, raw=7)],
                       [record("7+0", "COMPLETED", 0, 0, 2, raw=7), record("7+1", "FAILED", 0, 0, 2, cores=6, raw=8)]],
                      ["7+0 COMPLETED", "7+1 FAILED"], 2 + 12),
    "wrapped ids": ([[record(1, "COMPLETED", 0, 0, 2)], [record(1, "FAILED", 9, 9, 10), record(1, "FAILED", 9, 9, 10)],
                     [record(1, "TIMEOUT", 9000, 9000, 9004)]], ["1 COMPLETED", "1 FAILED", "1 TIMEOUT"], 2 + 1 + 4),
    "clusters": ([[record(1, "COMPLETED", 0, 0, 2)], [record(1, "COMPLETED", 0, 0, 2, cluster="b", cores=3)]],
                 ["1 COMPLETED", "1 COMPLETED"], 2 + 6),
    "federation": ([[record(67108865, "PENDING", 0), record(67108865, "PENDING", 0, cluster="b")],
                    [record(67108865, "REVOKED", 0, 1, 4, cores=2)],
                    [record(67108865, "COMPLETED", 0, 1, 4, cores=2, cluster="b")]],
                   ["67108865 COMPLETED", "67108865 REVOKED"], 6),
}


@pytest.mark.parametrize("left_out", ["", "JobIDRaw"])
@pytest.mark.parametrize("case", CASES)
def test_hours_add_up(case, left_out):
    dumps, runs, core_hours = CASES[case]
    columns = [column for column in COLUMNS if column != left_out]
    files = [dump(f"{number}.psv", records, columns) for number, records in enumerate(dumps)]
    for store, order in (("forward", files), ("backward", files[::-1])):
        found = rows("jobs", *itertools.chain(*(("--input", file) for file in order)))
        assert totals(found) == (runs, core_hours)
        for file in order:
            sluice("ingest", "--store", store, "--input", file)
        assert rows("jobs", "--input", store) == found


def test_the_real_resized_job_ran_for_20_seconds_and_is_not_called_idle():
    found = [row for row in rows("jobs", "--input", DATA / "captures" / "usage.txt") if row["job_id"] == "35"]
    assert [(row["elapsed_seconds"], row["cores"], row["memory_used_bytes"]) for row in found] == [
        (6, 2, None), (14, 1, None)]
    assert found[0]["cpu_implausible"] and found[1]["cpu_efficiency_pct"] is None


def test_without_submit_a_resized_job_is_its_last_record():
    dump("d.psv", CASES["resized twice"][0][2], [column for column in COLUMNS if column != "Submit"])
    assert totals(rows("jobs", "--input", "d.psv")) == (["1 COMPLETED"], 10)


def test_a_start_in_the_repeated_hour_is_no_resize():
    write("d.psv", "JobID|Submit|Start|End|ElapsedRaw\n"
                   "1|2026-11-01T01:50:00|2026-11-01T01:10:00|2026-11-01T03:10:00|7200\n")
    assert rows("jobs", "--input", "d.psv", "--timezone", "America/New_York")[0]["elapsed_seconds"] == 7200


def test_dumps_that_share_no_id_column_get_a_warning():
    for name in ("JobID", "JobIDRaw"):
        dump(f"in/{name}", [record("5_1", "COMPLETED", 0, 0, 1, raw=6)], [name] + COLUMNS[2:])
    assert "counts twice" in sluice("jobs", "--input", "in").stderr


def test_timezone_is_that_of_the_dumps_alone():
    def ended(*arguments, **options):
        return [row for row in rows("jobs", *arguments, **options) if row["state"] != "RUNNING"]

    utc, local = DATA / "captures" / "usage.txt", ["--input", DATA / "captures" / "usage-new-york.txt"]
    zone, window = ["--timezone", "America/New_York"], ["-S", "2026-12-25T08:12:20", "-E", "2026-12-25T09:00:00"]
    assert ended(*local, *zone, env={"TZ": "Asia/Tokyo"}) == ended("--input", utc) != ended(*local)
    assert ended(*local, *zone, *window) == ended("--input", utc, *window) != []
    sluice("ingest", "--store", "store", *local, *zone)
    assert ended("--input", "store") == ended("--input", utc)
    again = ["ingest", "--store", "store", *local]
    assert "in the store already" in sluice(*again, *zone, env={"TZ": "Asia/Tokyo"}).stderr
    # Read again in another zone, each job would stand in the store twice.
    sluice(*again)
    assert ended("--input", "store") == ended("--input", utc)


@pytest.mark.parametrize("command", [["jobs"], ["--usage-overview"], ["ingest", "--store", "store"]])
def test_an_unknown_zone_is_a_usage_error(command):
    done = sluice(*command, "--input", DATA / "captures" / "usage.txt", "--timezone", "Mars/Olympus", status=2)
    assert "--timezone" in done.stderr and "Mars/Olympus" in done.stderr
