"""`sluice impact`, on generated histories in which mail has a planted effect or none."""

import csv
import datetime
import json
import pathlib
import random
import statistics

import pytest

import stand_in_sacct
from harness import DAY, HOUR, NOW, SLUICE, History, rows, run, sluice, write
from plain_site import dump, job

WEEK, WEEKS, MAILING_BEGAN = 7 * DAY, 30, 16
SECTION = ("low-cpu-efficiency-1: {cluster: lab, partitions: [main], eff_thres_pct: 30, absolute_thres_hours: 1, "
           "eff_target_pct: 85, num_top_users: 1000}\n")
IMPACT = ["impact", "--input", "jobs.psv", "--config-file", "site.yaml"]
HEADER = "User,Cluster,Alert-Partitions,Partition(s),Efficiency,Email-Sent\n"


def log_mail(user, time, cluster="lab", folder="low_cpu_efficiency", partitions="main"):
    path = pathlib.Path(f"mail/{folder}/{user}.csv")
    sent = datetime.datetime.fromtimestamp(time, datetime.timezone.utc).strftime("%m/%d/%Y %H:%M:%S")
    write(path, (path.read_text() if path.exists() else HEADER) + f"{user},{cluster},{partitions},main,9,{sent}\n")


def generate(seed, effect_points=0, users=100, mailing_began=MAILING_BEGAN):
    """Users have habits, bad spells that fade and weekly luck. Gives each first mail's gain by the week after it."""
    chance, records, gains = random.Random(seed), [], []
    for user in (f"u{number:03}" for number in range(users)):
        habit, spell, mailed = chance.gauss(52, 16), chance.gauss(0, 8), None
        cores = min(128, 2 + int(chance.lognormvariate(2, 1)))
        for week in range(WEEKS):
            run_at = NOW - (WEEKS - week) * WEEK
            spell = 0.6 * spell + chance.gauss(0, 6.4)
            pct = round(min(99, max(2, habit + spell + chance.gauss(0, 9) + (effect_points if mailed else 0))))
            if chance.random() < 0.15:
                continue
            records += job(len(records) + 1, user, hours=chance.randint(10, 30), cores=cores, cpu_pct=pct,
                           ended=run_at - chance.randint(1, 96) * HOUR)
            if mailed and mailed[0] == week - 1:
                gains.append(pct - mailed[1])
            if pct <= 30 and week >= mailing_began:
                log_mail(user, run_at + chance.randint(0, 60))
                mailed = mailed or (week, pct)
    dump(records)
    write("site.yaml", "violation-logs-path: mail\n" + SECTION)
    return gains


def test_a_planted_effect_is_found():
    generate(1, effect_points=15)
    efficiency, hours = rows(*IMPACT)
    assert efficiency["verdict"] == "better"
    assert efficiency["interval_low"] < 15 < efficiency["interval_high"]
    assert efficiency["mailed_users"] >= 10
    assert efficiency["control_users"] >= 10
    assert hours["verdict"] == "better"
    assert hours["difference"] < 0


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_users_who_recover_by_chance_are_no_effect(seed):
    naive_gains = generate(seed)
    assert statistics.mean(naive_gains) > 2.1 * statistics.stdev(naive_gains) / len(naive_gains) ** 0.5
    assert [row["verdict"] for row in rows(*IMPACT)] == ["no_clear_effect"] * 2


@pytest.mark.slow
def test_each_layout_and_a_store_give_the_same_bytes_and_change_no_file():
    generate(1, effect_points=15)
    sluice("ingest", "--store", "store", "--input", "jobs.psv")
    logs = {path: path.read_bytes() for path in pathlib.Path("mail").rglob("*") if path.is_file()}
    text = sluice(*IMPACT).stdout
    assert "CPU efficiency: better after mail" in text
    assert sluice(*IMPACT, "--threads", 3).stdout == text
    assert run("mpirun", "-np", 3, SLUICE, *IMPACT).stdout == text
    assert sluice("impact", "--input", "store", "--config-file", "site.yaml").stdout == text
    assert {path: path.read_bytes() for path in pathlib.Path("mail").rglob("*") if path.is_file()} == logs


def test_each_format_says_why_the_data_cannot_tell():
    generate(1, users=12)
    reason = "can be compared, and 10 are needed"
    assert "The data cannot tell" in sluice(*IMPACT).stdout
    assert reason in sluice(*IMPACT, "--format", "html").stdout
    assert reason in next(csv.DictReader(sluice(*IMPACT, "--format", "csv").stdout.splitlines()))["reason"]
    row = json.loads(sluice(*IMPACT, "--format", "json").stdout)["reports"][0]["rows"][0]
    assert (row["verdict"], row["difference"], row["interval_low"]) == ("cannot_tell", None, None)


def test_it_needs_weeks_from_before_mailing_began():
    generate(1, users=60, mailing_began=6)
    assert "it has 0 controls" in rows(*IMPACT)[0]["reason"]
    assert "and 41 are needed" in rows(*IMPACT, "--weeks", 20)[0]["reason"]


def test_mail_about_another_cluster_is_not_this_sections():
    generate(1, users=5, mailing_began=WEEKS)
    log_mail("u001", NOW - 9 * WEEK, cluster="other")
    assert "has no mail about this cluster" in rows(*IMPACT)[0]["reason"]


def test_an_unreadable_log_is_named():
    generate(1, users=5)
    write("mail/low_cpu_efficiency/u001.csv", HEADER + "u001,lab,main,main,9,soon\n")
    assert "u001.csv, line 2" in sluice(*IMPACT, status=1).stderr


def test_it_needs_a_mail_history():
    dump(job(1, "ana"))
    write("site.yaml", SECTION)
    assert "violation-logs-path" in sluice(*IMPACT, status=2).stderr
    write("site.yaml", "violation-logs-path: absent\n" + SECTION)
    assert "there is no mail history in absent" in sluice(*IMPACT, status=1).stderr


@pytest.mark.parametrize("section, folder, before, after, unused_before", [
    ("low-gpu-efficiency-1: {eff_thres_pct: 25, absolute_thres_hours: 1, eff_target_pct: 50", "low_gpu_efficiency",
     10, 40, 43.2),
    ("too-many-cores-per-gpu-1: {cores_per_node: 8, gpus_per_node: 4, cores_per_gpu_target: 2, cores_per_gpu_limit: 4, "
     "cluster_name: Lab", "too_many_cores_per_gpu", 50, 60, 192),
    ("too-much-cpu-mem-per-gpu-1: {cores_per_node: 8, gpus_per_node: 4, cpu_mem_per_node: 64, cluster_name: Lab, "
     "cpu_mem_per_gpu_target: 16, cpu_mem_per_gpu_limit: 20", "too_much_cpu_mem_per_gpu", 12.5, 12.5, 2688),
    ("excessive-time-gpu-1: {absolute_thres_hours: 1, overall_ratio_threshold: 0.5", "excessive_time_limits_gpu",
     20, 30, 192)])
def test_it_measures_the_resource_that_the_alert_is_about(section, folder, before, after, unused_before):
    history = History()
    history.add("ana", hours=48, gpu_pct=10, cpu_pct=50, ended=NOW - 15 * DAY)
    history.add("ana", hours=24, gpu_pct=1, cpu_pct=1, ended=NOW - 8 * DAY)
    history.add("ana", hours=72, gpu_pct=40, cpu_pct=60, ended=NOW - DAY)
    log_mail("ana", NOW - WEEK, folder=folder, partitions="gpu")
    write("site.yaml", f"violation-logs-path: mail\n{section}, cluster: lab, partitions: [gpu]}}\n")
    efficiency, hours = rows("impact", "--input", "history.psv", "--config-file", "site.yaml", "--weeks", 1,
                             "-S", NOW - 3 * WEEK, "-E", NOW)
    assert (efficiency["mailed_before"], efficiency["mailed_after"]) == (before, after)
    assert hours["mailed_before"] == unused_before


def test_a_sections_tests_do_not_hide_the_jobs_that_got_better():
    history = History()
    for days, pct in ((15, 10), (8, 1), (1, 90)):
        history.add("ana", hours=48, gpu_pct=pct, ended=NOW - days * DAY)
    history.add("ben", ended=NOW - 15 * DAY)
    log_mail("ana", NOW - WEEK, folder="low_gpu_efficiency", partitions="gpu")
    write("site.yaml", "violation-logs-path: mail\nlow-gpu-efficiency-1: {cluster: lab, partitions: [gpu], "
          "eff_thres_pct: 25, absolute_thres_hours: 1, eff_target_pct: 50, where: ['gpu_utilization_pct<20']}\n")
    done = sluice("impact", "--input", "history.psv", "--config-file", "site.yaml", "--weeks", 1, "-u", "ana,ben",
                  "-S", NOW - 3 * WEEK, "-E", NOW, "--format", "jsonl")
    assert json.loads(done.stdout.splitlines()[0])["mailed_after"] == 90
    assert "warning" not in done.stderr


def test_it_asks_sacct_without_an_input():
    history = History()
    for days, pct in ((15, 10), (8, 1), (1, 90)):
        history.add("ana", hours=48, gpu_pct=pct, ended=NOW - days * DAY)
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
    log_mail("ana", NOW - WEEK, folder="low_gpu_efficiency", partitions="gpu")
    write("site.yaml", "violation-logs-path: mail\nlow-gpu-efficiency-1: {cluster: lab, partitions: [gpu], "
          "eff_thres_pct: 25, absolute_thres_hours: 1, eff_target_pct: 50}\n")
    efficiency = rows("impact", "--config-file", "site.yaml", "--weeks", 1, "-S", NOW - 3 * WEEK, "--now", NOW,
                      env=stand_in_sacct.install())[0]
    assert (efficiency["mailed_before"], efficiency["mailed_after"]) == (10, 90)
