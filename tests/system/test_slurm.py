"""Live accounting and real cancellations, on a disposable Slurm site with two clusters.

scripts/test-newer-slurm runs the same tests against newer releases of Slurm.
"""

import os
import pathlib
import re
import shutil
import time

import pytest

from doctor_report import doctor
from harness import SLUICE, rows, run, sluice, write
from mail_site import configure, text_of
from servers import prometheus, series, wait_for
from store_site import ingest, jobs_in

pytestmark = pytest.mark.slow


@pytest.fixture(autouse=True)
def slurm_on_path(slurm_folder, monkeypatch):
    monkeypatch.setenv("PATH", f"{slurm_folder}/bin:{os.environ['PATH']}")


def submit(user, *options, script="sleep 900"):
    done = run("sbatch", "--parsable", "-o", "/dev/null", *options, "--wrap", script, env={"SLURM_TEST_USER": user})
    return done.stdout.strip().split(";")[0]


def states():
    lines = run("sacct", "-aXPn", "-M", "all", "-S", "now-1days", "-o", "Cluster,JobID,State").stdout.splitlines()
    return {(cluster, job): state.split()[0] for cluster, job, state in (line.split("|") for line in lines)}


def make_older(seconds, table="job", where="time_end = 0", columns="time_submit time_eligible time_start"):
    changes = ", ".join(f"{column} = {column} - {seconds}" for column in columns.split())
    run("in-cluster", "mariadb", "slurm_acct_db", "-e", f"update alpha_{table}_table set {changes} where {where}")


def idle_or_busy(values):
    """Prometheus' series for jobs of one GPU each, by their numbers."""
    now = int(time.time())
    return [line for job, value in values.items() for line in series(
        "nvidia_gpu_duty_cycle", value, now - 3 * 3600, now + 900, cluster="alpha", jobid=job, instance="gpu01:9445",
        minor_number=job)]


def cancel_at_once(smtp, url, keys="", **options):
    """What a section without warnings does to each job."""
    write("cancel.txt", "cancel <TABLE>")
    configure(smtp, "cancel-zero-gpu-jobs-1: {cluster: alpha, partitions: gpu, sampling_period_minutes: 15,\n"
              f"  cancel_minutes: 120, email_file_cancel: cancel.txt, {keys}}}",
              top=f"prometheus-server: {url}\nprometheus-gpu-job-label: true")
    return {row["job_id"]: row["action"] for row in rows("--cancel-zero-gpu-jobs", "--email", "-r", "gpu", **options)}


def running_jobs():
    return {job for (cluster, job), state in states().items() if (cluster, state) == ("alpha", "RUNNING")}


@pytest.fixture
def empty_cluster():
    def empty():
        run("scancel", "-M", "alpha", "--state=RUNNING")
        wait_for(lambda: not running_jobs())

    empty()
    yield
    empty()


def test_an_idle_job_is_warned_and_then_cancelled_and_the_others_are_spared(smtp):
    idle, busy, dark = (submit(user, "-p", "gpu", "--gres=gpu:1") for user in ("alice", "bob", "carol"))
    array = submit("dave", "-p", "gpu", "--gres=gpu:1", "--array=1-2")
    assert submit("bob", "-M", "beta") == idle
    wait_for(lambda: list(states().values()) == ["RUNNING"] * 6)
    # The array's last task has the array's own number, and the first task has the next.
    lines = idle_or_busy({idle: 0, busy: 85, array: 0, int(array) + 1: 85})
    # With beta as the local cluster, an scancel without -M would hit the wrong job.
    beta = {"SLURM_CONF": "/run/slurm-test/etc/beta/slurm.conf"}

    def actions(*launcher):
        output = run(*launcher, SLUICE, "--cancel-zero-gpu-jobs", "--email", "--format", "csv", env=beta).stdout
        return {line.split(",")[2]: line.split(",")[-1].split(":")[0] for line in output.splitlines()[1:]}

    with prometheus(lines) as url:
        write("warning.txt", "warning <TABLE>")
        write("cancel.txt", "cancel <TABLE>")
        configure(smtp, "cancel-zero-gpu-jobs-1: {cluster: alpha, partitions: gpu, sampling_period_minutes: 15,\n"
                  "  first_warning_minutes: 60, cancel_minutes: 120,\n"
                  "  email_file_first_warning: warning.txt, email_file_cancel: cancel.txt}",
                  top=f"prometheus-server: {url}\nprometheus-gpu-job-label: true")
        assert actions() == {}
        make_older(3660)
        assert actions() == {idle: "warned", dark: "spared", f"{array}_2": "warned"}
        assert set(states().values()) == {"RUNNING"}
        make_older(3600)
        assert actions("mpirun", "-np", 2) == {idle: "cancelled", dark: "spared", f"{array}_2": "cancelled"}

    assert {job for job, state in states().items() if state != "RUNNING"} == {("alpha", idle), ("alpha", f"{array}_2")}
    assert [text_of(message).split()[0] for message in smtp.messages] == ["warning", "warning", "cancel", "cancel"]
    assert smtp.take() == ["alice@example.org", "dave@example.org"] * 2


def test_a_heterogeneous_job_is_cancelled_only_if_every_component_is_idle(smtp, empty_cluster):
    gpu = ("-p", "gpu", "--gres=gpu:1")
    mixed, with_cpus, idle = (int(submit(user, *gpu, ":", *other)) for user, other in (
        ("alice", gpu), ("bob", ("-p", "cpu")), ("carol", gpu)))
    wait_for(lambda: len(running_jobs()) == 6)
    with prometheus(idle_or_busy({mixed: 0, mixed + 1: 85, with_cpus: 0, idle: 0, idle + 1: 0})) as url:
        make_older(7260)
        # If scancel got this, it would find no such job.
        actions = cancel_at_once(smtp, url, env={"SCANCEL_PARTITION": "long"})
    spared = "spared: not every component is known to be idle"
    assert actions == {f"{mixed}+0": spared, f"{with_cpus}+0": spared, f"{idle}+0": "cancelled"}
    assert running_jobs() == {f"{job}+{offset}" for job in (mixed, with_cpus) for offset in (0, 1)}
    assert smtp.take() == ["carol@example.org"]


def test_a_scrontab_job_survives_unless_the_section_says_otherwise(smtp, empty_cluster):
    if not run("in-cluster", "find", "/usr/bin", "-name", "scrontab").stdout:
        pytest.skip("Debian's Slurm 22.05 has no scrontab; scripts/test-newer-slurm runs this test")
    dave = {"SLURM_TEST_USER": "dave"}
    run("scrontab", "-", input="#SCRON -p gpu --gres=gpu:1 -o /dev/null\n* * * * * sleep 900\n", env=dave)
    wait_for(running_jobs, seconds=200)
    [job] = running_jobs()
    with prometheus(idle_or_busy({job: 0})) as url:
        make_older(7260)
        assert cancel_at_once(smtp, url) == {job: "spared: it is a scrontab job"}
        assert running_jobs() == {job}
        assert smtp.take() == []
        assert cancel_at_once(smtp, url, "cancel_scrontab_jobs: true") == {job: "cancelled"}
    assert "#DISABLED" in run("scrontab", "-l", env=dave).stdout


def test_a_job_that_crosses_the_windows_start_keeps_its_early_steps():
    work = "srun awk 'BEGIN { for (i = 0; i < 3e7; i++); }'; srun true"
    job = submit("alice", "-J", "a|b\nc", script=work)
    wait_for(lambda: states().get(("alpha", job)) == "COMPLETED")
    own_steps = f"job_db_inx = (select job_db_inx from alpha_job_table where id_job = {job})"
    make_older(7200, where=f"id_job = {job}")
    make_older(7200, "step", own_steps + " and id_step = 0", "time_start time_end")

    def cpu_seconds(*options):
        [row] = [row for row in rows("jobs", *options) if (row["cluster"], row["job_id"]) == ("alpha", job)]
        assert row["job_name"] == "a|b\nc" and not row["cpu_implausible"]
        return row["cpu_efficiency_pct"] / 100 * row["elapsed_seconds"]

    assert cpu_seconds("-S", int(time.time()) - 3600) == cpu_seconds() > 0.1


def test_the_prolog_lets_a_plain_log_be_attributed_on_a_shared_node(slurm_folder):
    jobs = [submit("bob", "-p", "gpu", "-w", "gpu02", "--gres=gpu:v100:1", script="sleep 3") for _ in range(2)]
    wait_for(lambda: all(states().get(("alpha", job)) == "COMPLETED" for job in jobs))
    now = int(time.time())
    write("gpu02.csv", "timestamp, index, utilization.gpu [%]\n" + "".join(
        f"{second}, {gpu}, {10 * gpu}\n" for second in range(now - 300, now) for gpu in range(4)))

    def means(*logs):
        found = rows("jobs", "-M", "alpha", "--telemetry", "gpu02.csv", *logs)
        return [row["gpu_utilization_pct"] for row in found if row["job_id"] in jobs]

    assert means() == [None, None]
    assert sorted(means("--telemetry", slurm_folder / "gpus")) == [20, 30]


def test_two_ingests_some_jobs_apart_equal_one_at_the_end():
    # Root is exempt from MaxQueryTimeRange.
    user = {"SLURM_TEST_USER": "alice"}
    assert "Too wide" in run("sh", "-c", "! sacct -S now-7days", env=user).stderr
    early, running = submit("alice", script="srun sleep 1"), submit("bob")
    wait_for(lambda: (states().get(("alpha", early)), states().get(("alpha", running))) == ("COMPLETED", "RUNNING"))
    ingest("--now", int(time.time()) + 3 * 86400, "-d", 9, env=user)
    late = submit("carol", "-M", "beta", script="true")
    for job, state in states().items():
        if state in ("RUNNING", "PENDING") and job != ("beta", late):
            run("scancel", "-M", *job)
    wait_for(lambda: states().get(("beta", late)) == "COMPLETED" and "RUNNING" not in states().values())
    # An end that reaches slurmdbd long after the fact lies before every later window.
    make_older(9000, where=f"id_job = {running}", columns="time_eligible time_start time_end")
    wait_for(lambda: "RUNNING" not in run("sacct", "-aPn", "-M", "all", "-S", "now-1days", "-o", "State").stdout)
    # A window ends before the present second, so a job of that second would wait for the next ingest.
    last_second = int(time.time())
    wait_for(lambda: int(time.time()) > last_second)

    calls = write("bin/sacct", f'#!/bin/sh\necho "$@" >>calls\nexec {shutil.which("sacct")} "$@"\n')
    calls.chmod(0o755)
    ingest(env={**user, "PATH": f"{calls.parent.resolve()}:{os.environ['PATH']}"})
    [start] = re.findall(r"--starttime=uts(\d+)", pathlib.Path("calls").read_text())
    assert 3600 <= time.time() - int(start) < 2 * 3600
    ingest(store="once")
    assert jobs_in("store") == jobs_in("once") == sluice("jobs", "--format", "jsonl").stdout
    assert sluice("jobs", "--format", "jsonl", env=user).stdout == jobs_in("once")
    assert {"CANCELLED"} == {row["state"] for row in rows("jobs", "--input", "store", "-M", "alpha")
                             if row["job_id"] == running}


def wait_until_recorded(cluster, job, *steps):
    """Slurm 22.05 can record a short job's end before its start. Until both are there, its name is "allocation"."""
    whole = [f"{name}|COMPLETED" for name in ("wrap", *steps)]
    wait_for(lambda: run("sacct", "-Pn", "-M", cluster, "-j", job, "-o", "JobName,State").stdout.split() == whole)


def finish_as_if_long(cluster, busy_threads_by_job):
    """Waits for these jobs, and makes each last ten hours. None leaves its CPU time as Slurm recorded it."""
    for job in busy_threads_by_job:
        wait_until_recorded(cluster, job, "batch")
    for job, threads in busy_threads_by_job.items():
        cpu_time = "" if threads is None else f", user_sec = {threads * 35800}"
        run("in-cluster", "mariadb", "slurm_acct_db", "-e", f"""
            update {cluster}_job_table set time_submit = time_end - 36000, time_eligible = time_end - 36000,
                time_start = time_end - 36000 where id_job = {job};
            update {cluster}_step_table set time_start = time_end - 36000{cpu_time}
                where job_db_inx = (select job_db_inx from {cluster}_job_table where id_job = {job})""")


def mail_about_cpus(smtp, cluster, partition):
    """Who is mailed by the two alerts on CPU use."""
    write("cpu.txt", "<TABLE>")
    common = f"cluster: {cluster}, partitions: {partition}, email_file: cpu.txt"
    configure(smtp, f"zero-cpu-utilization-1: {{{common}}}\nlow-cpu-efficiency-1: {{{common}, eff_thres_pct: 60,\n"
              "  absolute_thres_hours: 1, eff_target_pct: 90}")
    sluice("--zero-cpu-utilization", "--low-cpu-efficiency", "--email", "-M", cluster, "-r", partition)
    return smtp.take()


def test_without_a_gatherer_nobody_is_mailed_and_the_doctor_names_the_cause(smtp):
    work = "awk 'BEGIN { for (i = 0; i < 1e7; i++); }'; sleep 2"
    finish_as_if_long("beta", {submit(user, "-M", "beta", "-c4", script=work): None for user in ("alice", "dave")})
    assert mail_about_cpus(smtp, "beta", "cpu") == []
    assert {row["unmeasured_reason"] for row in rows("jobs", "-M", "beta") if row["cores"] == 4} == {"no_gatherer"}
    failed = [check for check in doctor("-M", "beta", status=1).checks if check["status"] == "failed"]
    assert "JobAcctGatherType" in "".join(check["remedy"] for check in failed)


def test_one_busy_thread_a_core_is_not_mailed_about_but_real_waste_is(smtp):
    one, two, wasteful = (submit(user, "-p", "smt", *options.split(), script="sleep 3") for user, options in (
        ("alice", "-n1 -c1"), ("bob", "-n2 --ntasks-per-core=1"), ("carol", "-n1 -c8")))
    finish_as_if_long("alpha", {one: 1, two: 2, wasteful: 1})
    assert {row["job_id"]: (row["requested_cores"], row["cores"]) for row in rows("jobs", "-r", "smt")} == {
        one: (1, 2), two: (2, 4), wasteful: (8, 8)}
    assert mail_about_cpus(smtp, "alpha", "smt") == ["carol@example.org"]


def test_an_unknown_cluster_or_partition_is_pointed_out():
    assert "for cluster nosuch" in sluice("--usage-overview", "-M", "alpha,nosuch").stderr
    assert "for partition nosuch" in sluice("--usage-overview", "-r", "nosuch").stderr


def test_the_doctor_sees_that_usage_is_gathered_and_that_peaks_cannot_be_trusted():
    # In a partition of its own, since the steps of other tests' jobs may have been too short to sample.
    job = submit("carol", "-M", "alpha", "-p", "long", script="srun sleep 5")
    wait_until_recorded("alpha", job, "batch", "sleep")
    make_older(600, where=f"id_job = {job}")
    write("config.yaml", "trust-multi-gpu-peaks: true")
    is_old = tuple(map(int, run("sacct", "--version").stdout.split()[1].split("."))) < (24, 5, 1)
    report = doctor("-M", "alpha", "-r", "long", status=int(is_old))
    assert "all the fields" in report.said("slurm", "ok") and ("only one of" in report.said("slurm")) == is_old
    assert "threads per core of 5 nodes" in report.said("slurm", "ok")
    assert "CPU use" in report.said("usage", "ok") and "memory use" in report.said("usage", "ok")
    assert "summaries" in report.names("skipped")


def test_a_researcher_gets_a_running_job_from_sstat_and_an_ended_one_as_seff_defines_it(empty_cluster):
    alice = {"SLURM_TEST_USER": "alice"}
    spin = "awk 'BEGIN { for (i = 0; i < 2e7; i++); system(\"sleep %s\") }'"
    array = submit("alice", "--array=1-3%1", "--mem=1G", script=f"srun {spin % 3}; srun {spin % 900}")
    calls = write("bin/sacct", f'#!/bin/sh\necho "$@" >>calls\nexec {shutil.which("sacct")} "$@"\n')
    calls.chmod(0o755)

    def steps(*fields):
        lines = run("sacct", "-Pn", "--noconvert", "-j", f"{array}_1", "-o", ",".join(fields)).stdout.splitlines()
        return [line.split("|") for line in lines]

    def seconds(clock):
        return sum(float(part) * 60 ** place for place, part in enumerate(clock.split(":")[::-1]))

    wait_for(lambda: [state for [state] in steps("State")] == ["RUNNING", "RUNNING", "COMPLETED", "RUNNING"])
    wait_for(lambda: "so far" in sluice(f"{array}_1", env=alice).stdout)
    [running] = rows(f"slurm-{array}_1.out", env=alice)
    assert running["cpu_seconds_so_far"] >= seconds(steps("TotalCPU")[0][0]) > 0
    assert running["memory_bytes_so_far"] > 0
    # Slurm shows the steps only to their owner.
    assert rows(f"{array}_1", env={"SLURM_TEST_USER": "bob"})[0]["cpu_seconds_so_far"] is None
    assert [(each["jobs_running"], each["jobs_pending"]) for each in rows(array, env=alice)] == [(1, 2)]

    run("scancel", array)
    wait_for(lambda: ["RUNNING"] not in steps("State"))
    age, task = 400 * 86400, f"id_array_job = {array} and id_array_task = 1"
    make_older(age, where=task, columns="time_submit time_eligible time_start time_end")
    make_older(age, "step", f"job_db_inx = (select job_db_inx from alpha_job_table where {task})",
               "time_start time_end")
    [ended] = rows(f"{array}_1", env={**alice, "PATH": f"{calls.parent.resolve()}:{os.environ['PATH']}"})
    [call] = [line for line in pathlib.Path("calls").read_text().splitlines() if "--helpformat" not in line]
    assert f"--jobs={array}_1" in call
    own, *parts = steps("ElapsedRaw", "NCPUS", "TotalCPU", "TRESUsageInTot")
    assert ended["cpu_efficiency_pct"] == pytest.approx(
        100 * sum(seconds(part[2]) for part in parts) / int(own[0]) / int(own[1]), abs=0.2)
    assert ended["memory_used_bytes"] == max(
        int(size) for part in parts for size in re.findall(r"\bmem=(\d+)", part[3]))
