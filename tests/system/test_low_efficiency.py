"""The two low-efficiency alerts: their keys, their window, and the older manual page."""

import csv
import io
import json

import pytest

from harness import DAY, HOUR, NOW, NOW_TEXT, rows, sluice, write

INPUT = ("--input", "history.psv")


def section(*lines, name="low-gpu-efficiency-1"):
    write("config.yaml", "\n  ".join([f"{name}:", "cluster: lab", "partitions: [gpu]", *lines]))


def users(*arguments, flag="--low-gpu-efficiency"):
    return [row["user"] for row in rows(flag, *INPUT, *arguments)]


def test_the_report_is_framed_as_in_jds(history):
    history.add("busy", hours=100, gpus=3, gpu_pct=90)
    history.add("idle", hours=60, gpu_pct=10, JobName="interactive")
    history.add("idle", hours=20, gpu_pct=20, cores=1)
    history.add("idle", hours=20, AdminComment="JS1:None")
    section("eff_thres_pct: 15", "absolute_thres_hours: 50")
    done = sluice("--low-gpu-efficiency", *INPUT, "--now", NOW_TEXT)
    assert [line.rstrip() for line in done.stdout.splitlines()] == [
        "", "", "", " " * 34 + "Low GPU Efficiencies", "-" * 87,
        " Rank User  GPU-Hours  Proportion(%)  Eff(%)  Jobs  Interactive  Cores  Coverage Emails", "-" * 87,
        "  2   idle     80           25          12     2        1        4.5      0.8      0", "-" * 87,
        "   Cluster: lab", "Partitions: gpu", "     Start: Tue Mar 03, 2026 at 12:00 PM",
        "       End: Tue Mar 10, 2026 at 12:00 PM", "      Note: Left out: 1 unmeasured job (1 no_data)."]
    assert "4 jobs read, 0 rejected, 1 unmeasured" in done.stderr


def test_json_and_csv_hold_the_same_rows(history):
    history.add("idle")
    arguments = ("--low-gpu-efficiency", "--low-cpu-efficiency", *INPUT, "--format")
    reports = json.loads(sluice(*arguments, "json").stdout)["reports"]
    table = list(csv.DictReader(io.StringIO(sluice(*arguments, "csv").stdout)))
    assert [(r["alert"], r["rows"][0]["efficiency_pct"]) for r in reports] == [
        ("low-gpu-efficiency", 5), ("low-cpu-efficiency", 50)]
    assert [(r["gpu_hours"], r["cpu_hours"], r["efficiency_pct"]) for r in table] == [
        ("100", "", "5"), ("", "800", "50")]


@pytest.mark.parametrize("key, expected", [
    ("eff_thres_pct: 10", "bc"), ("eff_thres_pct: 9", "c"), ("absolute_thres_hours: 20", "ab"),
    ("proportion_thres_pct: 30", "a"), ("num_top_users: 2", "ab"), ("excluded_users: [a]", "bc"),
    ("excluded_qos: debug", "ac"), ("excluded_partitions: [gpu]", ""), ("min_run_time: 1200", "ab"),
    ("nodelist: ['n[1,5]']", "abc"), ("nodelist: [n2]", ""), ("gpu_mem_eff_pct: 10", "abc"),
    ("gpu_mem_eff_pct: 9", ""), ("enabled: no", ""), ("skip_idle_jobs: true", "ab"),
    ("eff_thres_pct: 1\n  show_all_users: true", "abc"), ("excluded_users: a\n  report_excluded_users: on", "abc")])
def test_each_key_changes_who_is_listed(history, key, expected):
    history.add("a", hours=70, gpu_pct=50)
    history.add("b", hours=20, gpu_pct=10.4, QOS="debug")
    history.add("c", hours=10, gpu_pct=0)
    history.add("elsewhere", Cluster="other")
    section(key)
    assert "".join(users()) == expected


@pytest.mark.parametrize("options, expected", [
    ([], "abcd"), (["--now", NOW_TEXT], "abd"), (["--now", NOW_TEXT, "--days=30"], "abcd"),
    (["-S", "2026-02-01T00:00:00", "-d", "20"], "c"), (["-E", "2026-03-04"], "b"),
    (["-S", "2026-03-03T12:00:01", "-E", "2026-03-09"], "a"), (["-M", "other", "-r", "gpu"], "d"),
    (["-M", "all", "--partition=cpu"], "")])
def test_the_window_and_filters_select_as_sacct_does(history, options, expected):
    history.add("a", hours=40)
    history.add("b", hours=30, ended=NOW - 7 * DAY)
    history.add("c", hours=20, ended=NOW - 20 * DAY)
    history.add("d", hours=10, Cluster="other")
    assert "".join(users(*options)) == expected


def test_strict_start_cuts_hours_but_not_the_efficiency(history):
    history.add("a", hours=100, cpu_pct=40, ended=NOW - 7 * DAY + 25 * HOUR)
    [row] = rows("--low-cpu-efficiency", *INPUT, "--now", NOW_TEXT, "--strict-start")
    assert (row["cpu_hours"], row["efficiency_pct"]) == (200, 40)


def test_a_peak_is_shown_as_an_upper_bound(history):
    history.add("a", peak=12)
    assert " <=12 " in sluice("--low-gpu-efficiency", *INPUT).stdout
    assert rows("--low-gpu-efficiency", *INPUT)[0]["efficiency_is_upper_bound"] is True


def test_steps_on_separate_gpus_add_up_to_the_bound():
    step = "1.{}||COMPLETED|3600|gres/gpu=1|gres/gpuutil=100\n"
    write("history.psv", "JobID|User|State|ElapsedRaw|AllocTRES|TRESUsageInTot\n1|a|COMPLETED|3600|gres/gpu=4|\n"
          + "".join(map(step.format, range(4))))
    config = write("site.yaml", "trust-multi-gpu-peaks: true")
    assert rows("top", *INPUT, "--config-file", config)[0]["gpu_efficiency_pct"] == 100
    assert rows("--low-gpu-efficiency", *INPUT) == []


def test_impossible_and_missing_cpu_time_stay_out_but_a_little_over_counts_as_full():
    write("history.psv", "JobID|User|State|ElapsedRaw|NCPUS|TotalCPU\n1|a|FAILED|3600|1|00:00:00\n"
          "2|a|FAILED|3600|1|1-06:00:00\n3|a|FAILED|3600|1|01:03:00\n4|a|FAILED|3600|1|00:06:00\n")
    [row] = rows("--low-cpu-efficiency", *INPUT)
    assert (row["jobs"], row["efficiency_pct"], row["coverage"]) == (2, 55, 0.5)


@pytest.mark.parametrize("options, reason", [
    (["-d", "3", "--now", "2027-01-01"], "the input ends at 2026-03-10T11:00:00, before the window"),
    (["-M", "lba"], "no job matches -M and -r; the input has, as cluster/partition: lab/gpu"),
    ([], "since it needs a Jobstats summary in AdminComment, --telemetry, or")])
def test_an_empty_result_says_why(history, options, reason):
    history.add("a", AdminComment="")
    done = sluice("--low-gpu-efficiency", *INPUT, *options)
    assert done.stdout == "" and reason in done.stderr


def test_a_filter_that_the_input_cannot_serve_stops_the_section():
    write("history.psv", "JobID|User|Partition|ElapsedRaw|NCPUS|TotalCPU\n1|a|gpu|3600|1|00:01:00\n")
    section(name="low-cpu-efficiency-1")
    assert users(flag="--low-cpu-efficiency") == ["a"]
    section("excluded_qos: [debug]", name="low-cpu-efficiency-1")
    done = sluice("--low-cpu-efficiency", *INPUT)
    assert done.stdout == "" and "history.psv has no QOS column" in done.stderr


def test_the_older_flag_has_that_pages_defaults_and_columns(history):
    history.add("exempt", hours=90)
    history.add("edge", hours=50)
    history.add("zero", hours=80, gpu_pct=0)
    section("eff_thres_pct: 15", "absolute_thres_hours: 50", "excluded_users: [exempt]", name="low-gpu-efficiencies")
    assert users() == ["zero", "edge"]
    assert users(flag="--low-gpu-efficiencies") == ["exempt"]
    lines = sluice("--low-gpu-efficiencies", *INPUT).stdout.splitlines()
    assert lines[5].split() == ("user cluster partition gpu-hours proportion(%) eff(%) jobs interactive cores "
                                "coverage").split()
    assert lines[7].split() == "1 exempt lab gpu 90 41 5 1 0 8.0 1.0".split()


@pytest.mark.parametrize("state, steps", [
    ("COMPLETED", [("batch", "COMPLETED"), ("3", "COMPLETED")]), ("NODE_FAIL", [("batch", "CANCELLED")]),
    ("COMPLETED", [("batch", "COMPLETED"), ("0", "RUNNING")])])
def test_a_job_whose_steps_were_cut_off_or_never_reported_is_unmeasured(state, steps):
    write("history.psv", f"JobID|User|State|ElapsedRaw|NCPUS|TotalCPU\n1|a|{state}|3600|4|00:00:01\n"
          + "".join(f"1.{step}||{ending}|3600|4|00:00:00\n" for step, ending in steps))
    done = sluice("--low-cpu-efficiency", *INPUT)
    assert done.stdout == "" and "1 unmeasured" in done.stderr


@pytest.mark.parametrize("written", ["a b", "\n    - a\n      b", "\n    -a\n    -b"])
def test_a_slip_in_a_list_still_excludes(history, written):
    for user in "abc":
        history.add(user)
    section(f"excluded_users: {written}")
    assert users() == ["c"]
