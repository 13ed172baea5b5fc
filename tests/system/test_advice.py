"""Letters are short and true, their advice works, and nobody over a threshold vanishes."""

import json
import re

import pytest

from harness import DAY, GIB, NOW, ROOT, SLUICE, rows, run, sluice, summary, write
from plain_site import dump, job, step
from store_site import ingest

MEMORY = "tb_hours_threshold: 0, ratio_threshold: 0.5, mean_ratio_threshold: 0.5, median_ratio_threshold: 0.5"
PER_GPU = ("cpu_mem_per_gpu_limit: 200, cpu_mem_per_gpu_target: 128, cores_per_node: 64, gpus_per_node: 4, "
           "cpu_mem_per_node: 512")


def options(alert, keys, template=None):
    template = template or ROOT / "config" / "email" / f"{alert.replace('-', '_')}.txt"
    write("site.yaml", "sender: rc@example.org\nemail-domain-name: '@example.org'\nviolation-logs-path: history\n"
                       f"{alert}-1: {{cluster: lab, partitions: [main], email_file: {template}, {keys}}}\n")
    return [f"--{alert}", "--config-file", "site.yaml", "--input", "jobs.psv", "--now", NOW]


def letters(alert, keys, records, template=None, launcher=()):
    dump(records)
    return run(*launcher, SLUICE, *options(alert, keys, template), "--email", "--dry-run").stdout


def task(index, **columns):
    return job(f"100_{index}", "ann", JobIDRaw=1000 + index, **columns)


def tasks(count, **columns):
    return [record for index in range(count) for record in task(index, **columns)]


@pytest.mark.parametrize("launcher", [[], ["mpirun", "-np", "3"]])
def test_advice_fits_a_task_that_the_alert_itself_left_out(launcher):
    records = tasks(30, memory_gib=2) + task(30, memory_gib=100, Partition="other")
    assert re.findall(r"--mem=(\d+)G", letters("excess-cpu-memory", MEMORY, records, launcher=launcher)) == ["120"]


@pytest.mark.parametrize("state, line", [("OUT_OF_MEMORY", "--mem="), ("TIMEOUT", "--time="), ("NODE_FAIL", "--mem=")])
def test_no_line_is_advised_that_one_task_cannot_be_shown_to_fit(state, line):
    assert line in letters("excess-cpu-memory", MEMORY, tasks(9, memory_gib=2))
    assert line not in letters("excess-cpu-memory", MEMORY, tasks(9, memory_gib=2) + task(9, State=state))


TIME = "absolute_thres_hours: 1, overall_ratio_threshold: 0.5"


@pytest.mark.parametrize("launcher", [[], ["mpirun", "-np", "3"]])
@pytest.mark.parametrize("alert, keys", [
    ("excess-cpu-memory", MEMORY + ", num_jobs_display: 1"), ("excessive-time-cpu", TIME + ", num_jobs_display: 1"),
    ("low-cpu-efficiency", "eff_thres_pct: 50, absolute_thres_hours: 1, eff_target_pct: 90"),
    ("serial-allocating-multiple", "cpu_hours_threshold: 1, lower_ratio: 0.8, num_jobs_display: 1")])
def test_advice_fits_every_job_also_beyond_the_table(alert, keys, launcher):
    records = [record for number, hours, gib in ((1, 20, 10), (2, 25, 5), (3, 2, 50))
               for record in job(number, "ann", hours, memory_gib=gib, cpu_pct=12)]
    text = letters(alert, keys, records, write("fit.txt", "<SBATCH-FIT>\n").resolve(), launcher)
    assert "# Enough for each of the 3 jobs" in text
    assert re.findall(r"#SBATCH (\S+)", text) == ["--nodes=1", "--cpus-per-task=1", "--mem=60G", "--time=1-06:00:00"]


@pytest.mark.parametrize("other, lines", [
    ({"hours": 1, "TimelimitRaw": 120}, ["nodes", "cpus-per-task", "mem"]), ({"cores": 2}, ["mem", "time"]),
    ({"NNodes": 2, "NodeList": "n[1-2]"}, ["mem", "time"]), ({"AllocTRES": "cpu=8,mem=8G,node=1"}, ["time"])])
def test_no_line_is_advised_on_which_the_jobs_disagree(other, lines):
    records = job(1, "ann", memory_gib=10) + job(2, "ann", memory_gib=1, **other)
    assert re.findall(r"#SBATCH --([\w-]+)", letters("excess-cpu-memory", MEMORY, records)) == lines


@pytest.mark.parametrize("used_gib, advice", [(100, ["123"]), (300, [])])
def test_memory_for_each_gpu_is_advised_for_the_job_that_used_most(used_gib, advice):
    records = job(1, "ann", gpus=1, memory_gib=10) + job(2, "ann", gpus=1, memory_gib=used_gib)
    assert re.findall(r"--mem-per-gpu=(\d+)G", letters("too-much-cpu-mem-per-gpu", PER_GPU, records)) == advice


def advice_everywhere(records, job_id):
    """Of a letter, of the last run in `sluice explain`, and of `sluice JOBID`."""
    letter = letters("excess-cpu-memory", MEMORY, records, write("fit.txt", "<SBATCH-FIT>\n").resolve())
    explained = sluice("explain", job_id, "--input", "jobs.psv").stdout.split("would have fitted")[-1]
    return [letter, explained, sluice(job_id, "--input", "jobs.psv").stdout]


def test_memory_is_advised_for_all_steps_at_once():
    record, batch = job(100, "ann", memory_gib=1)
    steps = [step(record, number, TRESUsageInTot=f"cpu=01:00:00,mem={10 * GIB}") for number in range(4)]
    for text in advice_everywhere([record, batch, *steps], "100"):
        assert "--mem=40G" in text


@pytest.mark.parametrize("job_id", ["100", "100_3"])
def test_time_is_advised_for_all_runs_of_a_requeued_job(job_id):
    records = job(job_id, "ann", hours=6, memory_gib=2, ended=NOW - DAY, State="REQUEUED", JobIDRaw=100,
                  Partition="other")
    for text in advice_everywhere(records + job(job_id, "ann", memory_gib=2, JobIDRaw=100), job_id):
        assert "--time=12:00:00" in text


def test_memory_is_advised_for_the_fullest_node():
    nodes = {name: {"cpus": 4, "total_time": 50000, "total_memory": 256 * GIB, "used_memory": used * GIB}
             for name, used in (("n1", 100), ("n2", 2))}
    records = job(1, "ann", NNodes=2, NodeList="n[1-2]", AdminComment=summary(nodes))[:1]
    assert "--mem=120G" in letters("excess-cpu-memory", MEMORY, records)


@pytest.mark.parametrize("used_gib, advice", [(50, ["61"]), (120, ["128"]), (300, [])])
def test_memory_for_each_gpu_is_advised_within_the_letters_own_limit(used_gib, advice):
    text = letters("too-much-cpu-mem-per-gpu", PER_GPU, job(1, "ann", gpus=1, memory_gib=used_gib))
    assert "To: ann@" in text
    assert re.findall(r"--mem-per-gpu=(\d+)G", text) == advice


CORES_PER_GPU = "cores_per_gpu_limit: 12, cores_per_gpu_target: 12, cores_per_node: 64, gpus_per_node: 4"


def job_on_one_of_four_gpus(busy_cores=1, used_gib=1):
    gpus = {name: dict.fromkeys("0123", value) for name, value in (("gpu_total_memory", 80 * GIB),
                                                                   ("gpu_used_memory", GIB), ("gpu_utilization", 0))}
    gpus["gpu_utilization"]["0"] = 90
    node = {"cpus": 64, "total_time": busy_cores * 4 * 3600, "total_memory": 512 * GIB, "used_memory": used_gib * GIB}
    return job(1, "ann", gpus=4, cores=64, cpu_pct=1, memory_gib=1, AdminComment=summary({"n1": node | gpus}))[:1]


def advised(text):
    return {name: int(value) for name, value in re.findall(r"#SBATCH --(cpus-per-task|gpus|mem)=(\d+)", text)}


@pytest.mark.parametrize("alert, keys, use, lines", [
    ("too-many-cores-per-gpu", CORES_PER_GPU, {"busy_cores": 10}, {"cpus-per-task": 12, "mem": 2, "gpus": 1}),
    ("too-many-cores-per-gpu", CORES_PER_GPU, {"busy_cores": 30}, {"cpus-per-task": 36, "mem": 2}),
    ("too-many-cores-per-gpu", CORES_PER_GPU, {"busy_cores": 50}, {"mem": 2}),
    ("too-much-cpu-mem-per-gpu", PER_GPU.replace("200", "100"), {"used_gib": 50},
     {"cpus-per-task": 1, "mem": 60, "gpus": 1}),
    ("too-much-cpu-mem-per-gpu", PER_GPU.replace("200", "100"), {"used_gib": 200}, {"cpus-per-task": 1, "mem": 240})])
def test_fewer_gpus_are_advised_only_within_the_letters_own_limit(alert, keys, use, lines):
    text = letters(alert, keys, job_on_one_of_four_gpus(**use), write("fit.txt", "<SBATCH-FIT>\n").resolve())
    assert advised(text) == lines


@pytest.mark.parametrize("busy_cores, lines", [
    (10, {"cpus-per-task": 12, "mem": 2, "gpus": 1}), (30, {"cpus-per-task": 36, "mem": 2}), (45, {})])
def test_a_joint_letter_advises_no_request_that_it_would_complain_of(busy_cores, lines):
    dump(job_on_one_of_four_gpus(busy_cores))
    arguments = options("too-many-cores-per-gpu", CORES_PER_GPU)
    with open("site.yaml", "a") as config:
        config.write("one-letter-per-user: true\nzero-util-gpu-hours-1: {cluster: lab, partitions: [main], "
                     "gpu_hours_threshold_user: 1, gpu_hours_threshold_admin: 1}\n")
    text = sluice(*arguments, "--zero-util-gpu-hours", "--email", "--dry-run").stdout
    assert "To: ann@" in text
    assert advised(text) == lines


def test_fourteen_gpus_are_given_four_nodes_of_four():
    text = letters("multinode-gpu-fragmentation", "gpus_per_node: 4", job(1, "ann", gpus=14, NNodes=14))
    assert re.findall(r"#SBATCH (.*)", text) == ["--nodes=4", "--gpus=14"]


def test_a_letter_lists_the_fifty_worst_jobs_and_counts_the_rest():
    records = [record for number in range(1, 201) for record in job(number, "ann", hours=1 + number % 4, cpu_pct=0)]
    text = letters("zero-cpu-utilization", "min_run_time: 0", records).split("Not sent")[1]
    assert [int(number) for number in re.findall(r"^ +(\d+) +lab ", text, re.MULTILINE)] == list(range(3, 200, 4))
    assert "and 150 more" in text


@pytest.mark.parametrize("alert, keys, columns", [
    ("low-cpu-efficiency", "eff_thres_pct: 50", {"cpu_pct": 5}),
    ("excess-cpu-memory", MEMORY, {"memory_gib": 2}),
    ("excessive-time-cpu", "absolute_thres_hours: 1, overall_ratio_threshold: 0.2", {}),
    ("serial-allocating-multiple", "cpu_hours_threshold: 1, lower_ratio: 0.8", {"cpu_pct": 12})])
def test_a_note_counts_the_users_whom_num_top_users_hides(alert, keys, columns):
    dump([record for number in range(7) for record in job(number, f"u{number}", **columns)])
    [report] = json.loads(sluice(*options(alert, f"{keys}, num_top_users: 2"), "--format", "json").stdout)["reports"]
    assert len(report["rows"]) == 2
    assert "hides 5 more users" in report["notes"][0]


def test_hidden_users_are_a_warning_where_there_is_no_table_to_note_them():
    dump(job(1, "heavy", hours=50) + job(2, "light", cpu_pct=5))
    done = sluice(*options("low-cpu-efficiency", "eff_thres_pct: 50, num_top_users: 1"), "--quiet")
    assert "hides 1 user" in done.stderr


def test_lost_work_mails_beyond_its_table():
    records = [record for number in range(4) for record in job(number, f"u{number}", State="TIMEOUT")]
    assert letters("lost-work", "num_top_users: 1", records).count("To: u") == 4


def test_without_prices_the_worst_waster_of_cpus_is_among_those_of_gpus():
    records = [record for number in range(20) for record in job(number, f"u{number}", gpus=1, peak=50)]
    dump(records + job(99, "cores", cores=2000, cpu_pct=1))
    assert "cores" in [row["user"] for row in rows("--waste-summary", "--input", "jobs.psv")]


def test_a_section_that_matches_no_job_says_what_there_is_unless_it_was_not_asked_for():
    dump(job(1, "ann", Cluster="other", Partition="big"))
    arguments = [*options("lost-work", "min_run_time: 0"), "--quiet"]
    assert "the input has, as cluster/partition: other/big" in sluice(*arguments).stderr
    assert sluice(*arguments, "-M", "other").stderr == ""


@pytest.mark.parametrize("beside", [[], ["jobs.psv"]])
def test_a_store_that_ended_before_the_window_is_a_warning(beside):
    ingest("--input", dump(job(1, "ann", ended=NOW - 30 * DAY, State="RUNNING", End="Unknown")[:1], "old.psv"))
    dump(job(2, "bob"))
    assert "ends at 2026-02-08" in sluice("--usage-overview", "-q", "--input", "store", *beside, "--now", NOW).stderr


def test_telemetry_that_ended_before_the_window_is_a_warning():
    write("n1.csv", "timestamp, index, utilization.gpu [%]\n2026/02/08 12:00:00.000, 0, 50\n")
    done = sluice("jobs", "-q", "--input", dump(job(1, "ann", gpus=1)), "--telemetry", "n1.csv", "--now", NOW)
    assert "ends before the window on n1 (at 2026-02-08T12:00:00)" in done.stderr


@pytest.mark.parametrize("gpus", [1, 4])
def test_the_overview_and_doctor_both_say_that_only_peaks_are_known(gpus):
    dump(job(1, "ann", gpus=gpus))
    overview = " ".join(sluice("--input", "jobs.psv").stdout.split())
    assert "the peak of GPU use is known; --telemetry or Jobstats gives the mean." in overview
    doctor = sluice("doctor", "-q", "--input", "jobs.psv", env={"PATH": "/nonexistent"}).stdout
    assert "only the peak of GPU use is known for 1 of 1 ended job" in doctor


@pytest.mark.parametrize("keys, warns", [("", True), (", admin_emails: [a@example.org]", False)])
def test_copies_alone_without_anybody_to_get_them_are_a_warning(keys, warns):
    dump(job(1, "ann", memory_gib=2))
    done = sluice(*options("excess-cpu-memory", MEMORY + keys), "--email", "--no-emails-to-users", "--dry-run", "-q")
    assert ("admin_emails, which is not set for excess-cpu-memory-1" in done.stderr) == warns
