"""--usage-trend, against values worked out by hand and against --usage-overview."""

import csv
import datetime
import json
import random
import zoneinfo

import pytest

from harness import DAY, HOUR, NOW, SLUICE, rows, run, sluice, write

TREND = ("--usage-trend", "--input", "history.psv")
WEEKS = ("--trend-period", "week")


def at(text, zone="UTC"):
    return int(datetime.datetime.fromisoformat(text).replace(tzinfo=zoneinfo.ZoneInfo(zone)).timestamp())


def trend(keys, *options, zone="UTC"):
    return [tuple(row[key] for key in keys.split()) for row in rows(*TREND, *options, env={"TZ": zone})]


def test_a_job_is_split_at_the_month_and_efficiency_is_weighted_by_hours(history):
    history.add("a", hours=30, gpus=2, cores=4, gpu_pct=10, cpu_pct=50, ended=at("2026-02-01T10:00"))
    history.add("b", hours=20, gpus=1, cores=1, gpu_pct=70, cpu_pct=80, ended=at("2026-03-01T00:00"))
    assert trend("cluster period jobs cpu_hours cpu_efficiency_pct gpu_hours gpu_efficiency_pct gpu_coverage") == [
        ("lab", "2026-01", 1, 80, 50, 40, 10, 1), ("lab", "2026-02", 2, 60, 60, 40, 40, 1)]


def test_weeks_start_on_monday_also_across_the_new_year(history):
    history.add("a", hours=200, ended=at("2026-01-05T02:00"))
    assert trend("period gpu_hours", *WEEKS) == [("2025-12-22", 30), ("2025-12-29", 168), ("2026-01-05", 2)]


@pytest.mark.parametrize("zone, period, first, last, hours", [
    ("Europe/Berlin", "week", "2025-03-24", "2025-03-31", 167),
    ("Europe/Berlin", "month", "2025-10-01", "2025-11-01", 745),
    ("Asia/Kolkata", "month", "2024-02-01", "2024-03-01", 696),
    ("America/Asuncion", "month", "2023-10-01", "2023-11-01", 743),  # that month had no first midnight
    ("America/St_Johns", "month", "2009-11-01", "2009-12-01", 721)])  # and this one had two
def test_periods_follow_the_local_clock(history, zone, period, first, last, hours):
    start, end = at(first, zone), at(last, zone)
    history.add("a", hours=hours + 3, ended=end + 2 * HOUR)
    history.add("early", hours=1, ended=start + HOUR + 600)
    found = trend("user gpu_hours period_start_epoch", "--trend-period", period, "--trend-by", "user", zone=zone)
    assert [row[1] for row in found] == [1, hours, 2, 1] and [row[2] for row in found[1:]] == [start, end, start]


def test_suspended_time_is_spread_over_the_run_and_not_counted(history):
    start = at("2026-01-31T06:00")
    history.add("a", hours=12, ended=at("2026-02-01T06:00"), Submit=start, Eligible=start, Start=start)
    assert trend("period gpu_hours gpu_efficiency_pct") == [("2026-01", 9, 5), ("2026-02", 3, 5)]


def test_running_and_unmeasured_jobs_add_hours_but_no_idleness(history):
    history.add("measured", hours=10, gpu_pct=80, ended=at("2026-02-10"))
    history.add("unmeasured", hours=10, ended=at("2026-02-10"), AdminComment="JS1:None")
    history.add("running", hours=25, ended=at("2026-03-01T05:00"), State="RUNNING", End="Unknown", AdminComment="")
    history.add("pending", hours=0, State="PENDING", Start="Unknown", End="Unknown", AdminComment="")
    assert trend("period jobs gpu_hours gpu_efficiency_pct gpu_coverage cpu_efficiency_pct") == [
        ("2026-02", 3, 40, 80, 0.25, 50), ("2026-03", 1, 5, None, 0, None)]
    assert "Left out: 1 unmeasured job (1 no_data) and 1 running job." in sluice(*TREND).stdout


def test_a_peak_makes_only_its_own_periods_a_bound(history):
    history.add("a", hours=10, gpu_pct=20, ended=at("2026-02-01T05:00"))
    history.add("b", hours=5, peak=60, ended=at("2026-02-10"))
    assert trend("gpu_efficiency_pct gpu_efficiency_is_upper_bound") == [(20, False), (40, True)]
    assert " <=40 " in sluice(*TREND).stdout


def test_hours_outside_the_window_are_shown_in_marked_periods(history):
    history.add("a", hours=48, ended=at("2026-01-02"))
    history.add("a", hours=48, ended=at("2026-02-03"), Start=at("2026-01-30"), Eligible=at("2026-01-30"))
    history.add("not selected", ended=at("2025-12-30"))
    window, keys = ("-S", "2026-01-01", "-E", "2026-02-01"), "period gpu_hours period_is_partial"
    assert trend(keys, *window) == [("2025-12", 24, True), ("2026-01", 48, False), ("2026-02", 24, True)]
    assert trend(keys, *window, "-s") == [("2026-01", 48, False), ("2026-02", 24, True)]
    assert trend(keys, *window, "-s", "--now", "2026-01-31")[0][2] is True
    assert "2026-02*" in sluice(*TREND, *window).stdout and "2026-01*" not in sluice(*TREND, *window).stdout


def test_jobs_without_times_keep_their_hours():
    write("history.psv", f"JobID|User|ElapsedRaw|NCPUS|Start|End\n1|a|7200|1||{at('2026-02-01T01:00')}\n2|a|3600|5||\n")
    assert trend("period cpu_hours gpu_coverage") == [(None, 5, None), ("2026-01", 1, None), ("2026-02", 1, None)]
    write("history.psv", "JobID|User|ElapsedRaw|NCPUS\n1|a|7200|1\n")
    assert "has no Start or End column" in sluice(*TREND).stderr


def test_groupings(history):
    for user, cluster, account in ("ax1", "ay1", "bx2"):
        history.add(user, hours=1, Cluster=cluster, Account=account)
    assert trend("user gpu_hours", "--trend-by", "user") == [("a", 2), ("b", 1)]
    assert trend("account gpu_hours", "--trend-by", "Account") == [("1", 2), ("2", 1)]
    assert trend("cluster partition gpu_hours", "--trend-by", "partition") == [("x", "gpu", 2), ("y", "gpu", 1)]
    assert trend("cluster user", "--trend-by", "user,cluster") == [("x", "a"), ("x", "b"), ("y", "a")]


@pytest.fixture
def many_jobs(history):
    dice = random.Random(5)
    for _ in range(200):
        seconds, ended = dice.randrange(1, 40 * DAY), NOW - dice.randrange(200 * DAY)
        history.add(f"u{dice.randrange(5)}", hours=seconds / HOUR, gpus=dice.randrange(3), cores=dice.randrange(1, 9),
                    gpu_pct=dice.randrange(100), ended=ended, Start=ended - seconds - dice.choice([0, 7, 3 * DAY]),
                    Partition=dice.choice("pq"), Cluster=dice.choice("xy"))


@pytest.mark.parametrize("window", [[], ["-S", "2025-10-15", "-E", "2026-01-07"], ["-S", "2025-10-15", "-d", 60, "-s"]])
def test_the_periods_add_up_to_the_overview(many_jobs, window):
    found = rows(*TREND, "--usage-overview", *WEEKS, "--trend-by", "partition", *window, env={"TZ": "America/Denver"})
    totals = [row for row in found if row["alert"] == "usage-overview" and row["partition"]]
    assert len(totals) == 4
    for total in totals:
        parts = [row for row in found if row["alert"] == "usage-trend"
                 and (row["cluster"], row["partition"]) == (total["cluster"], total["partition"])]
        for unit in ("cpu", "gpu"):
            assert sum(row[f"{unit}_hours"] for row in parts) == total[f"{unit}_hours"]
            assert round(sum(row[f"{unit}_seconds"] for row in parts) / HOUR) == total[f"{unit}_hours"]


def test_every_format_and_layout_and_a_store_give_the_same(many_jobs):
    options, env = [*WEEKS, "--trend-by", "user", "-S", "2025-10-15", "-d", 90], {"TZ": "Europe/Berlin"}
    texts = {name: sluice(*TREND, *options, "--format", name, env=env).stdout for name in ("text", "json", "csv")}
    [report] = json.loads(texts["json"])["reports"]
    hours = [int(row["cpu_hours"]) for row in csv.DictReader(texts["csv"].splitlines())]
    assert hours == [row["cpu_hours"] for row in report["rows"]] and len(hours) > 50
    assert run("mpirun", "-np", 3, SLUICE, *TREND, *options, "--format", "json", env=env).stdout == texts["json"]
    sluice("ingest", "--store", "store", "--input", "history.psv")
    assert sluice("--usage-trend", "--input", "store", *options, env=env).stdout == texts["text"]


def test_wrong_options_and_shortened_flags(history):
    history.add("a")
    assert "must be day, week, month or all" in sluice(*TREND, "--trend-period", "year", status=2).stderr
    assert "cluster, partition, account, user" in sluice(*TREND, "--trend-by", "qos", status=2).stderr
    assert "need --usage-trend" in sluice("--usage-overview", *WEEKS, status=2).stderr
    assert sluice("--usage", status=2).stderr.endswith("could be --usage-overview or --usage-by-slurm-account\n")
    assert "Usage Overview" in sluice("--usage-o", "--input", "history.psv").stdout
