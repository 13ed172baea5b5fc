"""`sluice explain` and `sluice replay`."""

import json
import os

from explained import check_against_reports
from harness import DAY, DEVICE, GIB, HOUR, NOW, NOW_TEXT, SLUICE, appfile, rows, run, sluice, summary, write
from mail_site import SECTION, configure, mail, text_of
from store_site import generate, ingest

INPUT = ("--input", "history.psv", "--now", NOW_TEXT)


def test_it_shows_use_sources_the_deciding_test_and_a_fitting_request(history, smtp):
    node = {"cpus": 8, "total_memory": 64 * GIB, "used_memory": 5 * GIB,
            "gpu_total_memory": {"2": 80 * GIB}, "gpu_used_memory": {"2": 20 * GIB}}
    job = history.add("ana", hours=50, gpus=2, cores=16, NNodes=2, AllocTRES="cpu=16,gres/gpu=2,mem=128G,node=2",
                      AdminComment=summary({"n1": {**node, "total_time": 360000, "gpu_utilization": {"2": 20}},
                                            "n2": {**node, "total_time": 0, "gpu_utilization": {"2": 0}}}))
    near = history.add("ben", hours=49)
    old = history.add("ben", ended=NOW - 30 * DAY)
    bare = history.add("ben", hours=1, AdminComment="")
    configure(smtp)
    text = sluice("explain", job, *INPUT).stdout
    fit = ["#SBATCH --nodes=1", "#SBATCH --cpus-per-task=3", "#SBATCH --mem=12G", "#SBATCH --gpus=1",
           "#SBATCH --time=2-12:00:00"]
    for part in ("n1 GPU 2  [####................]  20.0%  [#####...............]  25.0%  20.0 GiB of 80.0 GiB",
                 "n2 CPU    [....................]   0.0%", "12.5% from jobstats, coverage 100%",
                 "= 360000.0 s of CPU time / (16 cores x 180000 s)", "low-gpu-efficiency-1: FLAGGED; the user is due",
                 "user: efficiency = 10, at most 15 (eff_thres_pct)", *fit):
        assert part in text
    assert "user: hours = 49, below 50 (absolute_thres_hours)" in sluice("explain", near, *INPUT).stdout
    assert "Not flagged by any section: it is outside the window" in sluice("explain", old, *INPUT).stdout
    assert "it is unmeasured, because no source" in sluice("explain", bare, *INPUT).stdout
    assert "there is no job 7" in sluice("explain", 7, *INPUT, status=1).stderr
    assert "not a job's id" in sluice("explain", "7.batch", *INPUT, status=2).stderr

    ingest("--input", "history.psv")
    assert run("mpirun", "-np", 3, SLUICE, "explain", job, old, "--input", "store", "--now", NOW_TEXT).stdout == \
        sluice("explain", job, old, *INPUT).stdout
    write("email/low.txt", "<SBATCH-FIT>")
    mail()
    assert all(line in text_of(smtp.messages[0]) for line in fit)


def test_it_shows_only_the_verdicts_that_could_apply_unless_it_is_verbose(history):
    job = history.add("ana", gpus=0)
    write("config.yaml", "low-cpu-efficiency-1: {cluster: lab, partitions: gpu, eff_thres_pct: 60}\n"
          "low-cpu-efficiency-2: {cluster: far, partitions: gpu}\n"
          "low-gpu-efficiency-1: {cluster: lab, partitions: gpu}")
    command = ("explain", job, *INPUT, "--config-file", "config.yaml")
    text = sluice(*command).stdout
    assert "low-cpu-efficiency-1: FLAGGED" in text
    assert "Not shown: 1 section for other places and 1 section for other kinds of job" in text
    assert "efficiency-2" not in text
    in_full = sluice(*command, "--verbose").stdout
    assert "its cluster lab is not the section's" in in_full
    assert "job: it had no GPUs" in in_full
    assert "true that" not in in_full
    assert rows(*command)[0]["verdicts"][0]["decided_by"]["subject"] == "it had GPUs"


def test_an_array_gets_counts_of_its_tasks_and_no_page_for_each(history):
    for task in range(50):
        history.add("ana", JobID=f"9_{task}", gpu_pct=0 if task < 20 else 80)
    text = sluice("explain", 9, *INPUT, "--zero-util-gpu-hours").stdout
    assert "FLAGGED 20 tasks, such as 9_0" in text
    assert "30 tasks: idle GPUs not above 0" in text
    assert len(sluice("explain", 9, *INPUT).stdout.splitlines()) <= 45
    assert sluice("explain", 9, *INPUT, "--verbose").stdout.count("Job 9_") == len(rows("explain", 9, *INPUT)) == 50


def test_bars_from_telemetry_name_their_gpus(history):
    job = history.add("ana", hours=1, gpus=2, AdminComment="")
    write("n1.csv", "timestamp, index, utilization.gpu\n" + "".join(
        f"{time}, {gpu}, {70 * gpu}\n" for time in range(NOW - 2 * HOUR, NOW, 60) for gpu in (0, 1)))
    [explained] = rows("explain", job, *INPUT, "--telemetry", "n1.csv")
    assert [(bar["node"], bar["gpu"], bar["utilization_pct"]) for bar in explained["use"]] == [
        ("n1", None, None), ("n1", "0", 0), ("n1", "1", 70)]
    assert len({verdict["alert"] for verdict in explained["verdicts"]}) == 21


def test_every_verdict_on_a_generated_history_agrees_with_its_report():
    flags = [f"--{name}" for name in (
        "zero-util-gpu-hours too-much-cpu-mem-per-gpu too-many-cores-per-gpu gpu-model-too-powerful "
        "multinode-gpu-fragmentation excessive-time-gpu excessive-time-cpu zero-cpu-utilization excess-cpu-memory "
        "serial-allocating-multiple multinode-cpu-fragmentation").split()]
    assert check_against_reports(flags, ["--input", generate(1500)]) > 100


def test_a_replay_mails_whom_weekly_runs_would(history, smtp):
    for week in range(5):
        history.add("ana", hours=100, gpu_pct=10, ended=NOW - 7 * week * DAY)
        history.add("ben", hours=100, gpu_pct=10 if week == 2 else 60, ended=NOW - (7 * week + 1) * DAY)
    history.add("ana", hours=0.1, ended=NOW - 34 * DAY, Partition="cpu")
    configure(smtp)
    for days in (7, 14):
        replayed = json.loads(sluice("replay", "--input", "history.psv", "-d", days, "--format", "json").stdout)
        users, weeks = (report["rows"] for report in replayed["reports"])
        assert not os.path.exists("logs") and smtp.take() == []
        for week in weeks:
            mail("-d", days, later=week["week_end_epoch"] - NOW)
            assert len(smtp.take()) == week["emails_sent"]
        assert [week["emails_sent"] for week in weeks] == {7: [1, 1, 2, 1, 1], 14: [1, 0, 1, 0, 1]}[days]
        run("rm", "-r", "logs")
        if days == 7:
            assert [(user["user"], user["emails_sent"], user["wasted_hours"]) for user in users][1] == ("ben", 1, 90)


def test_a_replay_is_the_same_on_any_ranks_and_from_a_store(history):
    for week in range(3):
        history.add("ana", hours=60, AdminComment="", ended=NOW - (7 * week + 1) * DAY)
    write("n1.csv", "timestamp, index, utilization.gpu\n" + "".join(
        f"{time}, 0, 10\n" for time in range(NOW - 20 * DAY, NOW, 300)))
    write("config.yaml", SECTION)
    ingest("--input", "history.psv")
    alone = sluice("replay", "--input", "history.psv", "--telemetry", "n1.csv").stdout
    assert "ana" in alone
    launch = appfile([2, SLUICE, "replay", "--input", "store"], [1, DEVICE, "--telemetry", "n1.csv"])
    assert run(*launch).stdout == alone
    assert "cannot be a pipe" in sluice("replay", "--input", "-", status=2).stderr
    assert "-S" in sluice("replay", status=2).stderr
