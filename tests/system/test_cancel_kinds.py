"""Jobs that scancel harms beyond themselves: heterogeneous ones, and those of scrontab."""

import os
import pathlib
import shutil
import time

import pytest

from cancel_site import CANCEL, FIXED, SLIDING, Cluster
from harness import DATA, NOW, NOW_TEXT, rows, sluice, write
from mail_site import text_of

SPARED = "spared: not every component is known to be idle"
BUSY = {"busy": [lambda ago: 90]}


@pytest.fixture
def cluster(smtp, in_own_folder, monkeypatch):
    return Cluster(smtp, monkeypatch)


def components(minutes, *differences):
    return [(minutes, {"JobID": f"1001+{offset}", "user": "ann", **more}) for offset, more in enumerate(differences)]


@pytest.mark.parametrize("is_live", [True, False])
@pytest.mark.parametrize("first, second, action", [
    ({}, BUSY, SPARED), (BUSY, {}, SPARED), ({}, {"busy": []}, SPARED), ({"busy": []}, {}, SPARED),
    ({}, {"Partition": "other"}, SPARED), ({}, {"QOS": "exempt"}, SPARED), ({}, {"State": "SUSPENDED"}, SPARED),
    ({}, {"State": "PENDING", "Start": "Unknown", "Eligible": "Unknown", "ElapsedRaw": 0}, SPARED),
    ({}, {"JobID": "1001+2"}, SPARED),
    ({}, {"busy": [lambda ago: None]}, "spared: no fresh data for all its GPUs")])
def test_a_heterogeneous_job_is_spared_unless_every_component_is_idle(cluster, is_live, first, second, action):
    cluster.configure("cancel_minutes: 120\n  excluded_qos: [exempt]")
    cluster.running(*components(121, first, second), now=None if is_live else NOW)
    files = () if is_live else ("--input", "history.psv", "--now", NOW_TEXT, "--dry-run")
    assert cluster.run("-r", "gpu", *files) == [action]
    assert cluster.cancelled() == []
    assert cluster.mailed() == []


def test_a_component_is_spared_if_the_others_cannot_be_seen(cluster):
    cluster.configure("cancel_minutes: 120")
    cluster.running(*components(121, {}))
    assert cluster.run() == [SPARED]
    cluster.running(*components(121, {}, {}), now=NOW)
    assert cluster.run("--input", "history.psv", "--now", NOW_TEXT, email=()) == ["would cancel"]
    piped = pathlib.Path("history.psv").read_text()
    assert cluster.run("--input", "-", "--now", NOW_TEXT, email=(), input=piped) == [SPARED]


def test_a_heterogeneous_job_that_is_all_idle_is_warned_and_cancelled_once(cluster):
    cluster.configure(FIXED, top="max-cancellations-per-run: 1")
    cluster.running(*components(61, {}, {"busy": [lambda ago: 0] * 2}))
    assert cluster.run() == ["warned"]
    cluster.running(*components(121, {}, {"busy": [lambda ago: 0] * 2}))
    [row] = rows(*CANCEL, "--email")
    assert (row["job_id"], row["gpus"], row["idle_gpus"], row["action"]) == ("1001+0", 3, 3, "cancelled")
    assert cluster.cancelled() == ["-M lab --state=RUNNING --user=ann 1001+0 1001+1"]
    assert "1001+0 lab gpu CANCELLED 3" in " ".join(text_of(cluster.smtp.messages[-1]).split())
    assert cluster.mailed() == [("ann@example.org", "first_warning"), ("ann@example.org", "cancel")]


def test_a_component_that_has_ended_does_not_shield_the_rest(cluster):
    cluster.configure("cancel_minutes: 120")
    cluster.running(*components(121, {}, {"State": "CANCELLED", "End": int(time.time())}))
    assert cluster.run() == ["cancelled"]


def test_work_in_one_component_forgives_a_warned_job(cluster):
    cluster.configure(SLIDING)
    cluster.running(*components(600, {}, {}))
    assert cluster.run() == ["warned"]
    cluster.age_cache(61)
    cluster.running(*components(661, {}, {"busy": [lambda ago: 80 * (ago == 5)]}))
    assert cluster.run() == [SPARED]
    cluster.age_cache(200)
    cluster.running(*components(861, {}, {}))
    assert cluster.run() == ["warned"]


@pytest.mark.parametrize("version", ["24.11", "26.05"])
@pytest.mark.parametrize("keys, otherwise", [(FIXED, "warned"), ("cancel_minutes: 120", "cancelled")])
def test_a_scrontab_job_is_neither_warned_nor_cancelled_unless_the_section_says_so(cluster, version, keys, otherwise):
    cluster.configure(keys)
    cluster.running(122, 121)
    shutil.copy(DATA / "newer_slurm" / version / "scontrol-scrontab.txt", "shown-1001")
    write("shown-1002", "JobId=1002 JobName=CronJob=Yes \n   Comment=CronJob=Yes \n")
    assert cluster.run() == ["spared: it is a scrontab job", otherwise]
    assert cluster.smtp.take() == ["u1@example.org"]
    cluster.configure(keys + "\n  cancel_scrontab_jobs: true")
    assert cluster.run() == [otherwise]


@pytest.mark.parametrize("script", ["echo Unable to contact slurm controller >&2; exit 1", "true"])
def test_jobs_are_spared_if_scontrol_cannot_tell_where_they_come_from(cluster, script):
    cluster.configure("cancel_minutes: 120")
    cluster.running(122, 121)
    write("bin/scontrol", f"#!/bin/sh\necho >>asked\n{script}\n")
    done = sluice(*CANCEL, "--email", status=1)
    assert done.stdout.count("spared: it may be a scrontab job") == 2
    assert "they may be scrontab jobs: scontrol" in done.stderr
    assert os.path.getsize("asked") == 1
    assert cluster.cancelled() == []


def test_a_job_that_only_accounting_knows_is_not_warned(cluster):
    cluster.configure(FIXED)
    cluster.running(61)
    write("bin/scontrol", "#!/bin/sh\necho slurm_load_jobs error: Invalid job id specified >&2; exit 1\n")
    assert cluster.run() == ["spared: no longer running"]


def test_no_variable_that_is_an_option_reaches_slurms_programs(cluster):
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    options = ["SCANCEL_BATCH", "SCANCEL_PARTITION", "SACCT_FEDERATION", "SCONTROL_LOCAL", "SLURM_CLUSTERS"]
    assert cluster.run(env=dict.fromkeys([*options, "SLURM_CONF"], "x")) == ["cancelled"]
    seen = {line.partition("=")[0] for line in pathlib.Path("environments").read_text().splitlines()}
    assert seen & {*options, "SLURM_CONF"} == {"SLURM_CONF"}
