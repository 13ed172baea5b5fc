"""When jobs are warned and cancelled. Stand-ins for sacct and scancel let time be set; test_slurm.py has real ones."""

import os
import pathlib
import re
import shutil
import time

import pytest

from cancel_site import CACHE, CANCEL, FIXED, SLIDING, STAGES, Cluster
from harness import DATA, NOW, NOW_TEXT, SLUICE, rows, run, sluice, write
from killing import killed_at_each_step
from mail_site import text_of
from servers import as_ordinary_user, prometheus, series


@pytest.fixture
def cluster(smtp, in_own_folder, monkeypatch):
    return Cluster(smtp, monkeypatch)


def test_two_warnings_once_each_and_then_the_cancellation(cluster):
    cluster.configure(FIXED + "\n  second_warning_minutes: 90\n  admin_emails: [a@example.org]")
    seen = []
    for minutes in (50, 61, 62, 76, 91, 106, 121):
        cluster.running(minutes)
        seen.append(cluster.run())
    assert seen == [[], ["warned"], [], [], ["warned"], [], ["cancelled"]]
    assert text_of(cluster.smtp.messages[-1]).split() == (
        "cancel 120 gpu JobID Cluster Partition State GPUs-Allocated GPU-Util Hours "
        "1001 lab gpu CANCELLED 1 0% 2.0 $ scancel -M lab 1001").split()
    assert cluster.mailed() == [("u0@example.org", stage) for stage in STAGES[:3]] + [("a@example.org", "cancel")]
    assert cluster.cancelled() == ["-M lab --state=RUNNING --user=u0 1001"]
    assert "\nu0,lab,gpu,1001,gpu,1,1,2.0," in pathlib.Path("logs/cancel_zero_gpu_jobs/u0.csv").read_text()
    audit = [line.split(",")[1:5] for line in pathlib.Path("logs/cancel-audit.csv").read_text().splitlines()[1:]]
    assert audit == [["lab", "1001", "u0", "cancelling"], ["lab", "1001", "u0", "cancelled"]]


def test_a_late_run_warns_first_and_leaves_the_user_the_whole_time(cluster):
    cluster.configure(FIXED)
    seen = []
    for minutes in (125, 140, 184, 186):
        cluster.running(minutes, minutes + 60)
        seen.append(cluster.run())
    assert seen == [["warned"], [], [], ["cancelled"]]


@pytest.mark.parametrize("options", [{"email": ()}, {"email": ("--email", "--dry-run")},
                                     {"email": ("--email", "--no-emails-to-users")}])
@pytest.mark.parametrize("keys, action", [(FIXED, "would warn"), (SLIDING, "would warn"),
                                          ("cancel_minutes: 120", "would cancel")])
def test_a_run_that_mails_no_user_keeps_no_state_and_cancels_nothing(cluster, options, keys, action):
    cluster.configure(keys)
    cluster.running(121)
    assert cluster.run(**options) == cluster.run(**options) == [action]
    assert not cluster.cancelled() and not cluster.mailed() and not os.listdir("state")
    assert list(pathlib.Path("logs").glob("*.csv")) == []


def test_a_refused_or_doubtful_warning_never_leads_to_a_cancellation(cluster):
    cluster.configure(FIXED)
    cluster.smtp.refused = {"u0@example.org"}
    cluster.smtp.on_data = lambda server: server.transport.abort()
    cluster.running(61, 61)
    assert cluster.run(status=1) == ["warning failed"] * 2
    cluster.smtp.refused, cluster.smtp.on_data = set(), lambda server: None
    cluster.running(121, 121)
    assert cluster.run() == ["warned", "spared: its warning may not have arrived"]
    assert not cluster.cancelled()


@pytest.mark.parametrize("difference, expected", [
    ({"busy": [lambda ago: 1 if ago == 100 else 0]}, []),
    ({"busy": [lambda ago: None]}, ["spared: no fresh data for all its GPUs"]),
    ({"busy": [lambda ago: 0 if ago > 10 else None]}, ["spared: no fresh data for all its GPUs"]),
    ({"busy": [lambda ago: None if 30 < ago < 60 else 0]}, ["spared: no fresh data for all its GPUs"]),
    ({"busy": [lambda ago: 0, lambda ago: "[N/A]"]}, ["spared: no fresh data for all its GPUs"]),
    ({"busy": [lambda ago: 0, lambda ago: 90]}, ["cancelled"]),
    ({"user": "exempt"}, []), ({"Cluster": "other"}, []), ({"State": "SUSPENDED"}, []),
    ({"JobName": "interactive", "TimelimitRaw": 480}, []),
    ({"JobName": "interactive", "TimelimitRaw": "UNLIMITED"}, ["cancelled"])])
def test_what_spares_a_job(cluster, difference, expected):
    cluster.configure("cancel_minutes: 120\n  excluded_users: [exempt]\n"
                      "  max_interactive_hours: 8\n  max_interactive_gpus: 1")
    cluster.running((121, difference))
    assert cluster.run() == expected
    assert len(cluster.cancelled()) == expected.count("cancelled")


def test_the_cap_and_a_failure_hold_jobs_over_to_the_next_run(cluster):
    cluster.configure("cancel_minutes: 120", top="max-cancellations-per-run: 2")
    cluster.running(123, 122, 121)
    write("refuse-1001", "")
    assert cluster.run(status=1) == ["failed", "cancelled", "spared for now: max-cancellations-per-run"]
    assert cluster.mailed() == [("u1@example.org", "cancel")]
    os.remove("refuse-1001")
    cluster.running(153, (152, {"State": "CANCELLED"}), 151)
    assert cluster.run() == ["cancelled", "cancelled"]


def test_a_held_over_cancellation_heeds_a_raised_limit(cluster):
    cluster.configure("cancel_minutes: 120", top="max-cancellations-per-run: 0")
    cluster.running(121)
    assert cluster.run() == ["spared for now: max-cancellations-per-run"]
    cluster.configure("cancel_minutes: 1200")
    assert cluster.run() == []


@pytest.mark.parametrize("keys", [FIXED, SLIDING])
def test_one_sections_warning_does_not_serve_for_another(cluster, keys):
    cluster.configure(keys)
    text = pathlib.Path("config.yaml").read_text()
    write("config.yaml", text + text[text.index("cancel-zero"):].replace("jobs-1", "jobs-2"))
    cluster.running(61)
    assert cluster.run() + cluster.run() == ["warned", "warned"]


def test_work_since_an_old_sliding_warning_forgives_the_job(cluster):
    cluster.configure(SLIDING)
    write(CACHE, f"jobid,checked_time,idle_gpus\n1001,{int(time.time()) - 400 * 60},1\n")
    cluster.running((600, {"busy": [lambda ago: 80 * (125 < ago < 300)]}))
    assert cluster.run() == [] and not cluster.cancelled()


def test_a_warned_job_with_a_gap_in_its_data_reaches_the_sliding_window(cluster):
    cluster.configure(FIXED + "\n  " + SLIDING)
    cluster.running(61)
    cluster.run()
    cluster.running((600, {"busy": [lambda ago: None if 480 < ago < 520 else 0]}))
    assert cluster.run() == ["warned"]


@pytest.mark.parametrize("leftover", ["sliding_warning_minutes: 240", "scond_warning_minutes: 120",
                                      "sliding_warning_minutes: 240\n  sliding_cancel_minutes: 300"])
def test_keys_that_jds_passes_over_do_not_stop_the_fixed_window(cluster, leftover):
    cluster.configure(FIXED + "\n  " + leftover)
    write("config.yaml", re.sub(".*email_file_s.*", "", pathlib.Path("config.yaml").read_text()))
    cluster.running(61)
    assert cluster.run() == ["warned"]


def test_copies_of_warnings_that_no_user_gets_go_once(cluster):
    cluster.configure(FIXED + "\n  admin_emails: a@example.org\n  warnings_to_admin: true")
    for minutes in (61, 76, 121):
        cluster.running(minutes)
        assert cluster.run("--no-emails-to-users") == ["would warn"]
    assert cluster.mailed() == [("a@example.org", "first_warning")]


def test_a_user_hears_of_a_cancellation_even_if_their_log_is_damaged(cluster):
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    write("logs/cancel_zero_gpu_jobs/u0.csv", "Cluster,Alert-Partitions,Email-Sent\nlab,gpu,\n")
    assert cluster.run(status=1) == ["cancelled"] and cluster.mailed() == [("u0@example.org", "cancel")]
    assert "u0.csv, line 2" in sluice("--cancel-zero-gpu-jobs", "--check").stdout


@pytest.mark.slow
def test_any_work_that_prometheus_saw_outweighs_idle_telemetry(cluster):
    now = int(time.time())
    cluster.running(121, 121)
    labels = {"cluster": "lab", "instance": "n:9445", "minor_number": 0}
    lines = (series("nvidia_gpu_duty_cycle", 95, now - 1800, now, jobid=1001, **labels)
             + series("nvidia_gpu_duty_cycle", 0, now - 7260, now, jobid=1002, **labels)
             + series("nvidia_gpu_graphics_util_percent", 0.9, now - 7260, now, jobid=1002, **labels))
    with prometheus(lines) as url:
        cluster.configure("cancel_minutes: 120", top=f"prometheus-server: {url}\nprometheus-gpu-job-label: true")
        assert cluster.run() == []


@pytest.mark.slow
@pytest.mark.parametrize("by_label", [True, False])
def test_work_in_any_signal_of_prometheus_spares_a_job(cluster, by_label):
    now = int(time.time())
    signals = [("nvidia_gpu_sm_util_percent", 0.4), ("nvidia_gpu_any_tensor_util_percent", 0.1),
               ("DCGM_FI_DEV_ENC_UTIL", 30), ("DCGM_FI_DEV_DEC_UTIL", 30),
               ("nvidia_gpu_power_usage_milliwatts", 301_000), ("nvidia_gpu_power_usage_milliwatts", 299_000),
               ("nvidia_gpu_sm_util_percent", 0)]
    cluster.running(*[121] * len(signals))
    lines = []
    for job, (metric, value) in enumerate(signals, 1001):
        labels = {"cluster": "lab", "instance": f"n{job}:9445", "minor_number": 0, "jobid": job if by_label else ""}
        for name, figure in (("nvidia_gpu_duty_cycle", 0), ("nvidia_gpu_jobId", job)):
            lines += series(name, figure, now - 7260, now + 600, **labels)
        lines += series(metric, value, now - 3600, now - 3300, **labels)
    with prometheus(lines) as url:
        cluster.configure("cancel_minutes: 120", top=f"prometheus-server: {url}\nprometheus-gpu-job-label: {by_label}")
        found = {row["job_id"]: row["action"] for row in rows("--cancel-zero-gpu-jobs", "--email")}
    assert found == {"1006": "cancelled", "1007": "cancelled"}


def test_a_job_that_ended_meanwhile_is_left_alone(cluster):
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    write("later.psv", pathlib.Path("history.psv").read_text().replace("RUNNING", "COMPLETED"))
    assert cluster.run() == ["spared: no longer running"] and not cluster.cancelled() and not cluster.mailed()


def test_do_not_cancel_tells_no_user_of_a_cancellation_and_never_calls_scancel(cluster):
    cluster.configure("cancel_minutes: 120\n  do_not_cancel: true\n  admin_emails: [a@example.org]")
    cluster.running(121)
    assert cluster.run() + cluster.run() == ["not cancelled: do_not_cancel"]
    assert text_of(cluster.smtp.messages[0]).startswith("Nothing was cancelled")
    assert cluster.smtp.take() == ["a@example.org"]
    assert not cluster.cancelled()
    assert not os.path.exists("logs/cancel_zero_gpu_jobs")


def test_a_warning_under_do_not_cancel_says_that_cancelling_is_off(cluster):
    cluster.configure(FIXED + "\n  do_not_cancel: true")
    cluster.running(61)
    assert cluster.run() == ["warned"]
    assert text_of(cluster.smtp.messages[0]).startswith("Automatic cancelling is switched off at present.")


def test_a_refused_notice_of_cancellation_goes_in_the_next_run(cluster):
    cluster.configure("cancel_minutes: 120\n  admin_emails: [a@example.org]")
    cluster.running((121, {"user": "u"}), (122, {"user": "u"}))
    cluster.smtp.on_data = lambda server: "451 try later"
    assert cluster.run(status=1) == ["cancelled"] * 2
    cluster.smtp.on_data = lambda server: None
    assert cluster.run() + cluster.run() == []
    assert cluster.smtp.take() == ["u@example.org", "a@example.org"]
    assert pathlib.Path("logs/cancel_zero_gpu_jobs/u.csv").read_text().count("\nu,lab,") == 2


@pytest.mark.parametrize("state, recipients", [("CANCELLED", ["u0@example.org"]), ("COMPLETED", [])])
def test_a_notice_waits_until_sacct_confirms_the_cancellation(cluster, state, recipients):
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    write("bin/scancel", "#!/bin/sh\nhead -n 1 history.psv >later.psv\n")
    assert cluster.run(status=1) == ["failed"]
    write("history.psv", pathlib.Path("history.psv").read_text().replace("RUNNING", state))
    cluster.run()
    assert not cluster.smtp.messages
    os.remove("later.psv")
    cluster.run()
    assert cluster.smtp.take() == recipients
    assert not os.listdir("logs/outbox")


def test_a_job_that_its_user_ends_after_scancel_failed_brings_no_notice(cluster):
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    write("refuse-1001", "")
    assert cluster.run(status=1) == ["failed"]
    write("history.psv", pathlib.Path("history.psv").read_text().replace("RUNNING", "CANCELLED"))
    cluster.run()
    assert not cluster.smtp.messages


def test_a_refused_warning_is_not_sent_once_the_job_works(cluster):
    cluster.configure(FIXED)
    cluster.running(61)
    cluster.smtp.refused = {"u0@example.org"}
    cluster.run(status=1)
    cluster.smtp.refused = set()
    cluster.running((76, {"busy": [lambda ago: 80 * (ago < 5)]}))
    assert cluster.run() == []
    assert not cluster.smtp.messages


def test_when_most_users_look_idle_no_job_is_cancelled(cluster):
    cluster.configure("cancel_minutes: 120\n  admin_emails: [a@example.org]")
    cluster.running(*[121] * 51)
    assert cluster.run(status=1) == ["spared: too many users look idle at once"] * 51
    assert cluster.smtp.take() == ["a@example.org"]
    assert not cluster.cancelled()


@pytest.mark.slow
def test_a_run_killed_at_any_step_tells_of_a_cancellation_once(cluster):
    cluster.configure("cancel_minutes: 120")

    def start_jobs():
        cluster.running((121, {"user": "u"}), (122, {"user": "u"}))

    for step in killed_at_each_step([SLUICE, *CANCEL, "--email"], scratch=["logs"], prepare=start_jobs):
        warnings = sluice(*CANCEL, "--email").stderr
        told = sorted(re.findall(r"(100\d) +lab", "".join(map(text_of, cluster.smtp.messages))))
        assert told in ([["1001", "1002"], []] if "counts as sent" in warnings else [["1001", "1002"]]), step
        cluster.smtp.take()


def test_the_sliding_window_warns_forgives_and_cancels_on_its_nodes_only(cluster):
    cluster.configure(SLIDING + "\n  nodelist: [n0, n1, n2]")
    stopped = {"busy": [lambda ago: 80 if ago > 130 else 0]}
    cluster.running((600, stopped), (600, stopped), (600, {"busy": [lambda ago: 80]}), 600)
    assert cluster.run() + cluster.run() == ["warned", "warned"]
    cluster.age_cache(61)
    cluster.running((661, stopped), (661, {"busy": [lambda ago: 80 * (ago == 5)]}), (661, {"busy": [lambda ago: None]}))
    assert cluster.run() == ["cancelled", "spared: no fresh data for all its GPUs"]
    assert [line.split(",")[::2] for line in CACHE.read_text().splitlines()[1:]] == [
        ["1001", "1"], ["1002", "0"], ["1003", "0"]]
    assert [stage for _, stage in cluster.mailed()] == ["sliding_warning", "sliding_warning", "sliding_cancel"]


def test_a_warning_about_an_earlier_run_of_the_same_id_does_not_count(cluster):
    cluster.configure(SLIDING)
    write(CACHE, f"jobid,checked_time,idle_gpus\n1001,{int(time.time()) - 86400},1\n")
    cluster.running(200)
    assert cluster.run() == ["warned"]


def test_version_1_of_the_state_opens(cluster):
    cluster.configure(FIXED + "\n  " + SLIDING)
    shutil.copytree(DATA / "cancel_state_v1", "state", dirs_exist_ok=True)
    cluster.running(121, 600, now=NOW)
    assert cluster.run("--input", "history.psv", "--now", NOW_TEXT, email=()) == ["would cancel"] * 2
    os.renames("state/cancel-audit.csv", "logs/cancel-audit.csv")
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    cluster.run()
    lines = pathlib.Path("logs/cancel-audit.csv").read_text().splitlines()
    assert lines[:2] == (DATA / "cancel_state_v1/cancel-audit.csv").read_text().splitlines() and len(lines) == 4


@pytest.mark.parametrize("keys, options, message", [
    (FIXED, ["--input", "history.psv"], "acts only on what sacct says now"),
    (FIXED, ["--now", NOW_TEXT], "acts only on what sacct says now"),
    ("second_warning_minutes: 90\n  cancel_minutes: 120", [], "needs the key first_warning_minutes"),
    ("first_warning_minutes: 130\n  cancel_minutes: 120", [], "times out of order"),
    ("sliding_cancel_minutes: 120", [], "or the two sliding keys"),
    (FIXED + "\n  gpu_frac_threshold: 50", [], "at most 1")])
def test_unsafe_settings_are_refused_before_sacct_is_called(cluster, keys, options, message):
    cluster.configure(keys)
    assert message in sluice(*CANCEL, "--email", *options, status=2).stderr
    assert not os.path.exists("sacct-calls")


@pytest.mark.slow
@pytest.mark.parametrize("keys", [FIXED, SLIDING])
def test_a_run_killed_at_any_step_warns_nobody_twice(cluster, keys):
    cluster.configure(keys)
    cluster.running(61, 62)
    for step in killed_at_each_step([SLUICE, *CANCEL, "--email"], scratch=["logs", "state"]):
        cluster.run()
        recipients = cluster.smtp.take()
        assert len(recipients) == len(set(recipients)) >= 1, step
        # The stand-in's elapsed time stands still, so after a minute the jobs would look suspended, and be spared.
        cluster.running(61, 62)


@pytest.mark.slow
@pytest.mark.parametrize("by_label", [True, False])
def test_prometheus_must_show_every_gpu_idle_covered_and_fresh(cluster, by_label):
    now = int(time.time())
    cluster.running(*[121] * 7)
    begin, end = now - 121 * 60, now + 600
    gpus = {1001: (0, begin, end), 1002: (lambda at: int(now - 3630 < at <= now - 3600), begin, end),
            1003: (0, begin, now - 900), 1004: (0, now - 1800, end), 1005: ("NaN", begin, end), 1006: (0, begin, end)}
    lines = []
    for job, (value, first, last) in gpus.items():
        labels = {"cluster": "lab", "instance": f"n{job}:9445", "minor_number": 0, "jobid": job if by_label else ""}
        metric = "nvidia_gpu_graphics_util_percent" if job == 1006 else "nvidia_gpu_duty_cycle"
        lines += series(metric, value, first, last, **labels) + series("nvidia_gpu_jobId", job, begin, end, **labels)
    with prometheus(lines) as url:
        write("config.py", f'PROM_SERVER = "{url}"  # ours\nGPU_EXPORTER_JOBID = {by_label}\nSAMPLING_PERIOD = 30\n')
        cluster.configure("cancel_minutes: 120")
        found = {row["job_id"]: row["action"].split(":")[0] for row in rows("--cancel-zero-gpu-jobs", "--email")}
    assert found == {"1001": "cancelled", "1003": "spared", "1004": "spared", "1005": "spared", "1006": "cancelled",
                     "1007": "spared"}
    assert "Prometheus cannot be reached" in sluice("--cancel-zero-gpu-jobs", "--email", status=1).stderr
    assert len(cluster.cancelled()) == 2


@pytest.mark.slow
def test_names_reach_sacct_as_they_are_and_its_failure_is_the_runs(cluster):
    cluster.running(5)
    sluice("--usage-overview", "-M", "a;$(touch x)")
    assert "--clusters=a;$(touch x)" in pathlib.Path("sacct-calls").read_text() and not os.path.exists("x")
    write("bin/sacct", pathlib.Path("bin/sacct").read_text() + "echo sacct: error: obsolete option >&2\n")
    assert "warning: sacct: error: obsolete" in sluice("--usage-overview").stderr
    for body, message in (("echo database down >&2; exit 1", "database down"), ("exec sleep 30", "within 1 s")):
        write("bin/sacct", f"#!/bin/sh\n{body}\n")
        write("config.yaml", "sacct-timeout-seconds: 1")
        assert message in run(SLUICE, "--usage-overview", status=1).stderr


def test_a_view_that_hides_other_users_jobs_mails_and_cancels_nothing(cluster):
    # Root sees every job, so sluice must run under another id.
    ordinary_user = as_ordinary_user(1234)
    cluster.configure("cancel_minutes: 120")
    cluster.running(121)
    write("bin/sacctmgr", "#!/bin/sh\ncase $* in *config*) echo SlurmDBD configuration; echo PrivateData = jobs ;;\n"
                          "*) echo 'None|science' ;; esac\n").chmod(0o755)
    assert "no user is mailed" in run(*ordinary_user, SLUICE, *CANCEL, "--email", status=1).stderr
    assert not cluster.smtp.messages
    assert not cluster.cancelled()
