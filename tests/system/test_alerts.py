"""All alerts and overviews: on plain accounting, with the shipped configuration, and where JDS is wrong."""

import csv
import json
import os
import pathlib
import re

import pytest

from harness import DAY, GIB, HOUR, NOW, NOW_TEXT, ROOT, SLUICE, rows, run, sluice, summary, write
from mail_site import configure, mail, text_of

INPUT = ("--input", "history.psv", "--now", NOW_TEXT)
MEMORY = "tb_hours_threshold: 0, ratio_threshold: 1, mean_ratio_threshold: 1, median_ratio_threshold: 1"
TIME = "absolute_thres_hours: 0, overall_ratio_threshold: 1"


def flags():
    """All but the older spellings."""
    listed = re.search(r"Alerts:(.*?)For --usage-trend:", sluice("--help").stdout, re.DOTALL)[1]
    return [flag for flag in re.findall(r"^ {2,11}(--\S+)", listed, re.MULTILINE) if not flag.endswith("ies")]


def alert(name, keys=""):
    write("config.yaml", f"{name}: {{cluster: lab, partitions: '*', {keys}}}")
    return rows(f"--{name}", *INPUT)


def mailed(smtp, name, keys, template):
    write("t.txt", template)
    configure(smtp, f"{name}: {{cluster: lab, partitions: '*', email_file: t.txt, {keys}}}")
    mail(flag=f"--{name}")
    return [text_of(message).split() for message in smtp.messages]


def nodes(count, **figures):
    node = {"cpus": 2, "total_time": 9000, "total_memory": 8 * GIB, "used_memory": GIB, **figures}
    return summary({f"n{number}": node for number in range(count)})


@pytest.fixture
def plain_accounting():
    """One user for each alert, at a site with nothing but sacct."""
    lines = ["JobID|User|Cluster|Account|Partition|State|Submit|Start|ElapsedRaw|TimelimitRaw|AllocTRES|TotalCPU|"
             "TRESUsageInTot"]
    for number, (user, count, cores, gpus, gib, busy_cores, used_gib, peak, limit) in enumerate([
            ("idlegpu", 1, 4, 1, 8, 4, 7, 0, 101), ("gpumem", 1, 4, 1, 900, 4, 9, 99, 101),
            ("gpucores", 1, 40, 1, 8, 40, 7, 99, 101), ("gpuspread", 2, 8, 2, 8, 8, 7, 190, 101),
            ("gputime", 1, 4, 4, 8, 4, 7, 390, 900), ("idlecpu", 1, 64, 0, 8, 0, 7, 0, 101),
            ("memory", 1, 1, 0, 250, 1, 2, 0, 101), ("serial", 1, 8, 0, 8, 0.99, 7, 0, 101),
            ("spread", 8, 32, 0, 8, 32, 7, 0, 101), ("cputime", 1, 64, 0, 8, 64, 7, 0, 900)]):
        tres = f"cpu={cores},gres/gpu={gpus},mem={gib}G,node={count}"
        lines += [f"{number + 1}|{user}|example|x|{'gpu' if gpus else 'cpu'}|COMPLETED|{NOW - 5 * DAY}|{NOW - 5 * DAY}|"
                  f"{100 * HOUR}|{60 * limit}|{tres}|{round(100 * busy_cores)}:00:00|",
                  f"{number + 1}.0||example|||COMPLETED|||||{tres}||mem={used_gib}G,gres/gpuutil={peak}"]
    write("history.psv", "\n".join(lines))


def test_a_site_without_jobstats_gets_its_alerts_from_the_shipped_configuration(plain_accounting):
    options = [*flags(), *INPUT, "--config-file", ROOT / "config" / "config.yaml"]
    found = {}
    for row in rows(*options):
        found.setdefault(row["alert"], set()).add(row["user"])
    assert {name: " ".join(sorted(users)) for name, users in found.items() if None not in users and len(users) < 4} == {
        "zero-util-gpu-hours": "idlegpu", "low-gpu-efficiency": "idlegpu", "too-much-cpu-mem-per-gpu": "gpumem",
        "too-many-cores-per-gpu": "gpucores", "multinode-gpu-fragmentation": "gpuspread",
        "excessive-time-gpu": "gputime", "zero-cpu-utilization": "idlecpu", "excess-cpu-memory": "memory",
        "low-cpu-efficiency": "idlecpu", "serial-allocating-multiple": "serial",
        "multinode-cpu-fragmentation": "spread", "excessive-time-cpu": "cputime"}
    done = sluice(*options, "--email", "--dry-run")
    assert done.stdout.count("Not sent") == 12 and not re.search("<[A-Z-]+>", done.stdout)
    assert re.findall("warning: ([^:]*)", done.stderr) == ["running jobs cannot be measured"]
    assert re.search("gpu-model-too-powerful-1 is empty: .* it needs a Jobstats summary", done.stderr)


def test_all_run_without_a_configuration_in_every_format_and_layout(plain_accounting):
    options = [*flags(), "--input", "history.psv"]
    reports = json.loads(sluice(*options, "--format", "json").stdout)["reports"]
    assert len(flags()) == len({report["alert"] for report in reports}) == 28
    assert all(bool(report["rows"]) != bool(report["why_empty"]) for report in reports)
    table = list(csv.DictReader(sluice(*options, "--format", "csv").stdout.splitlines()))
    assert len(table) == sum(len(report["rows"]) for report in reports)
    assert run("mpirun", "-np", 3, SLUICE, *options).stdout == sluice(*options).stdout


def test_memory_that_was_never_sampled_is_not_unused_memory():
    write("history.psv", "JobID|User|ElapsedRaw|ReqMem|MaxRSS\n"
          "1|a|360000|900G|\n1.batch||360000||\n1.extern||360000||0\n")
    done = sluice("--excess-cpu-memory", "--input", "history.psv")
    assert done.stdout == "" and "1 unmeasured" in done.stderr


def test_an_alert_names_the_column_that_it_lacks():
    write("history.psv", "JobID|User|State|ElapsedRaw|NCPUS\n1|a|COMPLETED|60|1\n")
    errors = sluice("--excessive-time-cpu", "--input", "history.psv").stderr
    assert "history.psv has no Timelimit or TimelimitRaw column" in errors


def test_records_that_crash_jds(history, smtp):
    history.add("text", AdminComment="moved by an admin", End="None")
    history.add("cut", AdminComment="JS1:H4sI", State="NEW_STATE", cores=99)
    history.add("maps", AdminComment=nodes(1, gpu_utilization={"0": 5}, gpu_used_memory={"1": 5}, gpu_total_memory={}))
    history.add("tiny", gpus=0, AdminComment=nodes(1, total_memory=1000, used_memory=10))
    history.add("tiny", gpus=0)
    assert "NEW_STATE" in sluice(*flags(), *INPUT).stdout
    assert {row["user"] for row in alert("excessive-time-gpu", TIME)} == {"text", "maps"}
    assert "--" in mailed(smtp, "excess-cpu-memory", MEMORY, "<TABLE>")[-1]


def test_a_filter_that_removes_every_job_mails_nobody(history, smtp):
    history.add("a", cores=40)
    assert mailed(smtp, "excess-cpu-memory", MEMORY + ", cores_per_node: 40, cores_fraction: 0.5", "<TABLE>") == []


def test_time_limits_need_no_summary_and_no_limit_is_not_a_long_one(history):
    history.add("limited", AdminComment="")
    for word in ("UNLIMITED", "Partition_Limit"):
        history.add("unlimited", TimelimitRaw=word)
    assert [row["user"] for row in alert("excessive-time-cpu", TIME)] == ["limited"]


def test_strict_start_cuts_the_limit_with_the_run(history):
    history.add("a", hours=100, cores=1, TimelimitRaw=125 * 60, ended=NOW - 7 * DAY + 20 * HOUR)
    alert("excessive-time-cpu", TIME)
    [row] = rows("--excessive-time-cpu", *INPUT, "--strict-start")
    assert (row["cpu_hours"], row["unused_cpu_hours"], row["overall_ratio"], row["mean_ratio"]) == (20, 5, 0.8, 0.8)


def test_the_worst_serial_users_are_kept_not_the_first_by_name(history):
    for user, hours in (("a", 10), ("z", 90)):
        history.add(user, hours=hours, cpu_pct=12)
    found = alert("serial-allocating-multiple", "cpu_hours_threshold: 0, lower_ratio: 0.9, num_top_users: 1")
    assert [row["user"] for row in found] == ["z"]


def test_a_memory_email_has_valid_jobs_of_the_flagged_partitions_only(history, smtp):
    wasteful = history.add("a", Partition="one", hours=125)
    history.add("a", Partition="one", AdminComment=summary({"n1": {"cpus": 1}}))
    history.add("a", Partition="one", AdminComment=nodes(1, used_memory=9 * GIB))
    history.add("a", Partition="two", AdminComment=nodes(1, used_memory=8 * GIB))
    [words] = mailed(smtp, "excess-cpu-memory", MEMORY, "<NUM-JOBS> <UNUSED> <PERCENT> <PARTITIONS> <JOBID> <TABLE>")
    assert words[:5] == ["1", "7", "12%", "one", wasteful] and words.count("GB") == 2


def test_keys_that_jds_documents_but_ignores(history):
    history.add("a")
    history.add("b", gpus=0, cores=4, NNodes=2, AdminComment=nodes(2))
    keys = "gpu_util_threshold: 50, gpu_mem_threshold: "
    assert len(alert("gpu-model-too-powerful", keys + "8")) == 1 and alert("gpu-model-too-powerful", keys + "7") == []
    assert "is taken as gpu_mem_usage_max" in sluice("--gpu-model-too-powerful", *INPUT).stderr
    found = [len(alert("multinode-cpu-fragmentation", "cores_per_node_thres: 8, " + key))
             for key in ("", "min_nodes_thres: 3", "min_nodes: 3")]
    assert found == [1, 0, 0]


def test_gpus_that_would_not_fit_on_fewer_nodes_are_not_fragmented(history):
    history.add("six", gpus=6, NNodes=2)
    history.add("four", gpus=4, NNodes=2)
    assert [row["user"] for row in alert("multinode-gpu-fragmentation", "gpus_per_node: 4")] == ["four"]


def test_the_largest_jobs_are_listed_without_a_valid_summary_too(history):
    history.add("a", AdminComment=summary({"n1": {}}))
    assert sluice("--most-cores", "--most-gpus", *INPUT).stdout.count(" -- ") == 2


def test_held_jobs_and_jobs_in_several_partitions_are_among_the_longest_queued(history):
    waiting = {"hours": 0, "ended": NOW - 5 * DAY, "State": "PENDING", "Start": "Unknown", "End": "Unknown"}
    history.add("held", Eligible="Unknown", **waiting)
    history.add("several", Partition="cpu,gpu", **waiting)
    history.add("running")
    found = rows("--longest-queued", "--input", "history.psv")
    assert [(row["user"], row["days_since_eligible"] is None) for row in found] == [("held", True), ("several", False)]


def test_ordinals_and_the_number_of_jobs_shown(history, smtp):
    for number in range(23):
        history.add(f"u{number}", hours=100 - number)
    history.add("u0", hours=1)
    keys = "eff_thres_pct: 9, absolute_thres_hours: 0, eff_target_pct: 50, num_top_users: 23"
    ranks = [words[1] for words in mailed(smtp, "low-gpu-efficiency", keys, "<RANK>")]
    assert ranks[10:13] + ranks[20:] == ["11th", "12th", "13th", "21st", "22nd", "23rd"]
    smtp.take()
    assert ["1", "2"] in mailed(smtp, "excessive-time-cpu", TIME + ", num_jobs_display: 1",
                                "<NUM-JOBS-DISPLAY> <NUM-JOBS>")


def test_empty_overviews_have_their_usual_header(history):
    lines = [line.split() for line in sluice("--usage-overview", "--most-gpus", *INPUT).stdout.splitlines()]
    assert lines.count(["no", "entries"]) == 3 and ["Cluster", "Users", "CPU-Hours", "GPU-Hours"] in lines
    assert "JobID User Cluster GPUs Nodes Cores State Partition Hours GPU-Eff".split() in lines


def test_check_charts_whole_names_and_real_emails_without_calling_sacct():
    write("logs/low_gpu_efficiency/a.X.csv", "Cluster,Alert-Partitions,Email-Sent\nc,p,03/02/2026 08:00:00\n"
                                             "d,p,03/10/2026 08:00:00\nd,p,01/10/2025 08:00:00\n")
    write("config.yaml", "violation-logs-path: logs\nlow-gpu-efficiency: {cluster: c, partitions: p}")
    done = sluice("--low-gpu-efficiency", "--check", "-d", 10, "--now", NOW_TEXT, env={"PATH": ""})
    assert done.stdout.split("\n") == [
        "=" * 32, "LOW GPU EFFICIENCY (EMAILS SENT)", "=" * 32, "           today", "             |", "             V",
        "a.X  X____  _X", "", "=" * 32, "Number of X: 2", "Number of users: 1",
        "Violation files: logs/low_gpu_efficiency/", "", ""]


def test_dump_files_masks_the_users(history):
    history.add("secret", hours=2)
    history.add("other", hours=0, State="PENDING")
    sluice("--dump-files", *INPUT)
    raw, clean = (list(csv.DictReader(pathlib.Path(f"DEBUG_{name}.csv").open())) for name in ("RAW", "DF"))
    assert [row["user"] for row in raw] == ["u0", "u1"] and len(raw[0]) == 19
    assert [(row["cpu-hours"], row["start-date"], row["admincomment"][:28]) for row in clean] == [
        ("16", "Tue 03/10", "{'nodes': {'n1': {'cpus': 8,")]


def test_report_goes_on_any_day_and_without_email(history, smtp):
    history.add("a")
    configure(smtp, "", top="report-emails: [boss@example.org]\nworkday-method: usa")
    sluice("--usage-overview", "--report", "--input", "history.psv", "--now", "2026-03-14")
    assert smtp.messages[0]["Subject"] == "Cluster Utilization Report" and "Usage Overview" in text_of(smtp.messages[0])
    assert smtp.take() == ["boss@example.org"] and not os.path.exists("logs")


def test_a_run_that_could_judge_nothing_says_so_under_quiet_too():
    header = "JobID|User|State|Elapsed|AllocTRES|TotalCPU\n"
    write("bare.psv", header + "1|ann|COMPLETED|10:00:00|cpu=4,gres/gpu=1|\n")
    done = sluice("--low-gpu-efficiency", "--input", "bare.psv", "--quiet")
    assert "warning: no job could be judged (1 no_data)" in done.stderr
    assert "could be judged" not in sluice("--usage-overview", "--input", "bare.psv", "--quiet").stderr
