"""`sluice JOBID` and `sluice me`."""

import json
import math
import os
import pathlib
import pwd
import random
import re
import statistics

import pytest

import stand_in_sacct
from harness import DATA, DAY, GIB, HOUR, NOW, NOW_TEXT, SLUICE, rows, run, sluice, summary, write
from servers import as_ordinary_user, free_port
from store_site import ingest

ME = pwd.getpwuid(os.getuid()).pw_name
INPUT = ("--input", "jobs.psv")
COLUMNS = ("JobID JobIDRaw User Cluster Partition State ExitCode Submit Eligible Start End ElapsedRaw TimelimitRaw "
           "NNodes NCPUS AllocTRES NodeList TotalCPU TRESUsageInTot AdminComment JobName").split()


def clock(seconds):
    return f"{int(seconds) // 3600:02}:{int(seconds) // 60 % 60:02}:{int(seconds) % 60:02}"


def job(number=7, seconds=8 * HOUR, cores=8, busy=7.5, used_gib=20, gib=32, gpus=0, peak=None, ended=NOW - HOUR,
        **more):
    """A job that went well, with its batch step. `busy` is in cores, and None leaves out the step."""
    start = ended - seconds
    own = {"JobID": number, "User": "ana", "Cluster": "lab", "Partition": "main", "State": "COMPLETED",
           "ExitCode": "0:0", "Submit": start - HOUR, "Eligible": start - 600, "Start": start, "End": ended,
           "ElapsedRaw": seconds, "TimelimitRaw": 600, "NNodes": 1, "NCPUS": cores, "NodeList": "n1", "JobName": "run",
           "AllocTRES": f"cpu={cores},{f'gres/gpu={gpus},' * (gpus > 0)}mem={gib}G,node={more.get('NNodes', 1)}",
           "TotalCPU": clock((busy or 0) * seconds), **more}
    use = f"mem={int(used_gib * GIB)}" + f",gres/gpuutil={peak}" * (peak is not None)
    step = {**own, "JobID": f"{number}.batch", "JobIDRaw": "", "State": "COMPLETED", "AdminComment": "",
            "TRESUsageInTot": use}
    return [own] + [step] * (busy is not None)


def watched(nodes, cpu_pct=80, **more):
    """With a summary. `nodes` has a list of its GPUs' utilizations for each node."""
    figures = {f"n{place}": {
        "cpus": 8, "total_time": 8 * 8 * HOUR * (cpu_pct[place] if isinstance(cpu_pct, list) else cpu_pct) / 100,
        "total_memory": 32 * GIB, "used_memory": 20 * GIB,
        **({"gpu_utilization": dict(enumerate(gpus)), "gpu_used_memory": dict.fromkeys(range(len(gpus)), 20 * GIB),
            "gpu_total_memory": dict.fromkeys(range(len(gpus)), 80 * GIB)} if gpus else {})}
        for place, gpus in enumerate(nodes)}
    return job(busy=None, cores=8 * len(nodes), gib=32 * len(nodes), gpus=sum(map(len, nodes)), NNodes=len(nodes),
               AdminComment=summary(figures), **more)


def save(*jobs):
    records = [dict(zip(COLUMNS, COLUMNS)), *(record for each in jobs for record in each)]
    write("jobs.psv", "".join("|".join(str(record.get(name, "")) for name in COLUMNS) + "\n" for record in records))
    write("jobs.json", json.dumps(records[1:]))


def options_of(review):
    return dict(re.findall(r"#SBATCH --([a-z-]+)=(\S+)", review["sbatch"] or ""))


def fits(text, most_lines):
    return len(text.splitlines()) <= most_lines and max(map(len, text.splitlines())) <= 80


@pytest.mark.parametrize("records, finding, words", [
    (job(), "none", "Nothing went wrong."),
    (job(State="PENDING", Start="Unknown", End="Unknown", seconds=0, busy=None), "pending", "waiting in the queue"),
    (job(State="RUNNING", End="Unknown", busy=0), "running", "too early to judge"),
    (job(State="OUT_OF_MEMORY"), "out_of_memory", "really needs is unknown"),
    (job(State="TIMEOUT", busy=0.1), "timeout", "really needs is unknown."),
    (watched([[0]], State="TIMEOUT"), "timeout", "until then its GPU did no work"),
    (job(State="FAILED", ExitCode="3:0"), "failed", "exit code 3"),
    (job(State="FAILED", ExitCode="0:11"), "failed", "signal 11"),
    (job(State="NODE_FAIL", busy=0), "node_failure", "submit it again."),
    (job(State="PREEMPTED"), "interrupted", "make room"),
    (job(State="CANCELLED by 0", seconds=0, busy=None, NodeList="None assigned"), "cancelled", "before it started"),
    (watched([[0, 0]]), "idle_gpus", "None of its 2 GPUs"),
    (watched([[90, 0], [0, 0]]), "some_idle_gpus", "3 of its 4 GPUs"),
    (watched([[40]], cpu_pct=99), "starved_gpus", "only 40% of the time while its cores were full"),
    (job(gpus=1, peak=12, busy=4), "low_gpu", "at most 12%"),
    (job(gpus=4, peak=90, busy=4), "none", "Nothing"),
    (job(gpus=1, peak=0, busy=4), "unmeasured", "GPU use is unknown"),
    (watched([[], []], cpu_pct=[95, 0]), "idle_nodes", "1 of its 2 nodes"),
    (job(busy=0.99), "one_core", "one of its 8 cores"),
    (job(busy=2), "low_cpu", "only 25%"),
    (job(busy=0.2, seconds=200), "too_short", "too short"),
    (job(used_gib=31.5), "tight_memory", "memory limit"),
    (job(used_gib=2), "excess_memory", "32.0G of memory and used only 2.0G"),
    (job(seconds=HOUR), "excess_time", "10.0h and took only 1.0h"),
    (job(busy=None), "unmeasured", "CPU use is unknown"),
], ids=lambda value: value if isinstance(value, str) and " " not in value else "")
def test_one_sentence_says_what_went_wrong(records, finding, words):
    save(records)
    [review] = rows(7, *INPUT)
    assert review["finding"] == finding
    assert words in review["finding_text"]
    text = sluice(7, *INPUT).stdout
    assert review["finding_text"] in " ".join(text.split())
    assert len(text.splitlines()) <= 25


def test_the_request_is_doubled_after_running_out_and_is_withheld_where_a_job_shows_nothing():
    save(job(1, busy=3, used_gib=10), job(2, State="OUT_OF_MEMORY"), job(3, State="TIMEOUT"), job(4, State="FAILED"),
         job(5, seconds=20, busy=0.1, used_gib=0.01), job(6, busy=None))
    assert [options_of(review) for review in rows(1, 2, 3, 4, 5, 6, *INPUT)] == [
        {"nodes": "1", "cpus-per-task": "4", "mem": "12G", "time": "09:40:00"}, {"mem": "64G"}, {"time": "20:00:00"},
        {}, {"time": "00:05:00"}, {"time": "09:40:00"}]


def test_the_request_allows_for_a_checkpoint_and_for_steps_side_by_side():
    own, batch = job(8, used_gib=5)
    save(job(7, State="REQUEUED", seconds=4 * HOUR, ended=NOW - DAY), job(7, seconds=HOUR),
         [own, *({**batch, "JobID": f"8.{step}"} for step in range(4))])
    requeued, in_steps = rows(7, 8, *INPUT)
    assert (requeued["finding"], options_of(requeued)["time"]) == ("none", "06:00:00")
    assert (in_steps["finding"], options_of(in_steps)["mem"]) == ("none", "20G")


def test_a_range_counts_as_its_tasks():
    dice, counts, ranges = random.Random(1), [], []
    for number in range(1, 60):
        spans = [(100 * place, 100 * place + dice.randrange(60), dice.randrange(1, 5))
                 for place in range(dice.randrange(1, 5))]
        text = ",".join(f"{first}-{last}" + f":{step}" * (step > 1) if last > first else str(first)
                        for first, last, step in spans) + dice.choice(["", "%3"])
        counts.append(sum(len(range(first, last + 1, step)) for first, last, step in spans))
        ranges.append(job(f"{number}_[{text}]", State="PENDING", seconds=0, busy=None))
    save(*ranges)
    assert [review["jobs_pending"] for review in rows(*range(1, 60), *INPUT)] == counts


def test_a_job_on_64_nodes_with_8_gpus_each_fits_one_screen():
    save(watched([[70] * 8] * 63 + [[70] * 7 + [0]], JobName="x" * 200))
    text = sluice(7, *INPUT).stdout
    assert len(text.splitlines()) <= 21
    assert "n63 GPU 7 at 0%" in text


def test_the_wait_is_from_eligible_and_says_so_if_it_is_not():
    save(job())
    assert "after a wait of 10m" in sluice(7, *INPUT).stdout
    write("jobs.psv", pathlib.Path("jobs.psv").read_text().replace("Eligible", "Comment"))
    assert "1.0h after it was submitted" in sluice(7, *INPUT).stdout


def test_with_hardware_threads_it_also_gives_the_figure_of_seff():
    save(job(busy=4))
    text = sluice(7, *INPUT, "--config-file", write("site.yaml", "threads-per-core: 2")).stdout
    assert "100%  4.0 of 4 cores busy" in text
    assert "seff shows 50%" in text


def seconds_of(text):
    days, _, rest = text.rpartition("-")
    return int(days or 0) * DAY + sum(float(part) * 60 ** place for place, part in enumerate(rest.split(":")[::-1]))


def test_it_agrees_with_the_definitions_of_seff_on_a_real_history():
    """CPU: the steps' time over elapsed time and CPUs. Memory: the largest step's total over the allocation."""
    lines = (DATA / "captures" / "usage-noconvert.txt").read_text().splitlines()
    names = lines[0].split("|")
    records = [dict(zip(names, line.split("|"))) for line in lines[1:] if line.count("|") == len(names) - 1]
    compared = 0
    for number in ("1", "2", "3", "4", "5", "6", "7", "10", "11", "13", "32", "34", "36", "40"):
        own, *steps = [each for each in records if (each["Cluster"], each["JobID"].split(".")[0]) == ("alpha", number)]
        command = (number, "-M", "alpha", "--input", DATA / "captures" / "usage-noconvert.txt")
        [review] = rows(*command)
        held = seconds_of(own["Elapsed"]) * int(own["NCPUS"])
        cpu_pct = 100 * sum(seconds_of(step["TotalCPU"]) for step in steps) / held
        # sacct cuts each step's time to milliseconds.
        assert review["cpu_efficiency_pct"] == pytest.approx(cpu_pct, abs=0.1 * len(steps) / held + 1e-4)
        peak = max(int(size) for step in steps for size in re.findall(r"\bmem=(\d+)", step["TRESUsageInTot"]))
        allocated = int(re.search(r"\bmem=(\d+)M", own["AllocTRES"])[1]) << 20
        assert (review["memory_used_bytes"], review["memory_requested_bytes"]) == (peak, allocated)
        shown = dict(re.findall(r"^  (CPU|Memory) .*?([\d.]+)%", sluice(*command).stdout, re.M))
        assert float(shown["CPU"]) == pytest.approx(cpu_pct, abs=0.51)
        assert float(shown["Memory"]) == pytest.approx(100 * peak / allocated, abs=0.51)
        compared += 1
    assert compared == 14


def test_reruns_clusters_components_and_ranges_of_a_real_history_read_sensibly():
    def reviews(*ids):
        return rows(*ids, "--input", DATA / "captures" / "all-delimiter-us.txt")

    assert [(each["cluster"], each["user"], each["earlier_runs"]) for each in reviews(1)] == [
        ("alpha", "bob", 0), ("beta", "dave", 1)]
    assert [(each["state"], each["earlier_runs"]) for each in reviews(33)] == [("COMPLETED", 1)]
    assert [each["job_id"] for each in reviews(16)] == ["16+0", "16+1"]
    assert [(each["jobs"], each["finding"]) for each in reviews(15, 31, 46)] == [
        (4, "failed"), (10, "cancelled"), (7, "pending")]
    assert [(each["kind"], each["job_id"]) for each in reviews("logs/slurm-15_3.out", 26)] == [
        ("job", "15_1"), ("job", "15_3")]


def test_a_missing_job_is_named_and_the_others_are_shown():
    save(job())
    done = sluice(7, 8, *INPUT, status=1)
    assert "Job 7" in done.stdout
    assert "no job 8" in done.stderr


def percentile(values, percent):
    return statistics.quantiles(values, n=100, method="inclusive")[percent - 1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_an_array_has_one_summary_and_a_request_that_fits_every_task(seed):
    dice = random.Random(seed)
    endings = ["COMPLETED"] * 12 + ["FAILED", "CANCELLED", "NODE_FAIL", "PREEMPTED"]
    endings += ["OUT_OF_MEMORY", "TIMEOUT"][:seed]
    tasks = [{"number": f"9_{task}", "JobIDRaw": 100 + task, "seconds": dice.randrange(400, 4 * HOUR),
              "busy": dice.uniform(0.5, 5), "used_gib": dice.uniform(1, 12), "State": dice.choice(endings)}
             for task in range(300)]
    first_run = job(**{**tasks[0], "State": "REQUEUED", "seconds": 1, "ended": NOW - DAY})
    save(first_run, *[job(**task) for task in dice.sample(tasks, len(tasks))])
    [review] = rows(9, *INPUT)
    assert (review["jobs"], review["earlier_runs"]) == (300, 1)
    assert review["jobs_failed"] == sum(task["State"] == "FAILED" for task in tasks)
    times = [task["seconds"] for task in tasks]
    assert [review[f"elapsed_{name}_seconds"] for name in ("least", "median", "p95", "greatest")] == pytest.approx(
        [min(times), percentile(times, 50), percentile(times, 95), max(times)])
    # What a task on a failed node used is unknown, so it may have needed all that it had.
    assert review["memory_used_jobs"] == sum(task["State"] != "NODE_FAIL" for task in tasks)
    asked = options_of(review)
    assert int(asked["cpus-per-task"]) >= max(task["busy"] for task in tasks)
    assert asked["mem"] == ("64G" if seed > 0 else "32G")
    assert seconds_of(asked["time"]) == (20 * HOUR if seed == 2 else 300 * math.ceil(max(times) * 1.2 / 300))

    text = sluice(9, *INPUT).stdout
    assert fits(text, 45)
    ingest(*INPUT)
    assert run("mpirun", "-np", 3, SLUICE, 9, "--input", "store").stdout == text


def test_an_array_names_its_odd_tasks():
    save(*[job(f"9_{task}", JobIDRaw=100 + task, **{3: {"State": "OUT_OF_MEMORY"}, 5: {"busy": 1}}.get(task, {}))
           for task in range(20)], job("9_[20-29:3,40%2]", JobIDRaw=9, State="PENDING", seconds=0, busy=None))
    text = sluice(9, *INPUT).stdout
    for part in ("25 tasks", "5 PENDING", "1 ran out of memory: 9_3\n", "9_5 used least CPU: 12%", "--mem=64G"):
        assert part in text
    assert rows(9, *INPUT)[0]["odd_jobs"] == "9_3 9_5"


def test_me_groups_the_callers_jobs_by_name_on_one_screen():
    save(job(1, User="other", JobName="theirs"), *[job(
        10 + number, User=ME, JobName=f"name {number % 40} " + "x" * 50, cores=8 + number % 40, busy=2,
        State=["COMPLETED", "FAILED", "TIMEOUT", "OUT_OF_MEMORY", "CANCELLED"][number // 40]) for number in range(200)])
    groups = rows("me", *INPUT)
    assert [(group["job_name"].split()[1], group["jobs"]) for group in groups] == [
        (str(n), 5) for n in range(39, -1, -1)]
    text = sluice("me", *INPUT).stdout
    assert len(text.splitlines()) <= 45
    assert "200 jobs" in text


@pytest.fixture
def live():
    env = stand_in_sacct.install(stand_in_sacct.ANSWER.replace("{columns}", repr(COLUMNS)).replace(
        ', *__import__("os").environ.values()', ""))
    write("bin/sacctmgr", "#!/bin/sh\ntouch sacctmgr.seen\n")
    write("bin/sstat", '#!/bin/sh\necho "$@" >>sstat.seen\ncat sstat.txt\n').chmod(0o755)
    return env


def sacct_calls():
    return [line.split()[1:] for line in pathlib.Path("sacct.seen").read_text().splitlines()]


def test_one_call_of_sacct_finds_jobs_of_any_age_with_their_steps(live):
    save(job(7, ended=NOW - 900 * DAY), job("9_1", JobIDRaw=10), job("9_2", JobIDRaw=9))
    done = sluice("slurm-7.out", 9, env=live)
    assert "7.5 of 8 cores busy" in done.stdout
    assert done.stderr == ""
    [call] = sacct_calls()
    assert "--jobs=7,9" in call
    assert [word for word in call if word.startswith(("--starttime", "--endtime", "--allocations", "--clusters"))] == []
    assert not pathlib.Path("sacctmgr.seen").exists()

    assert "-M all" in sluice(8, env=live, status=1).stderr
    sluice(7, "-M", "all", env=live)
    assert "--clusters=all" in sacct_calls()[-1]


def test_me_asks_only_for_the_callers_jobs(live):
    save(job(User=ME))
    assert rows("me", "--now", NOW_TEXT, env=live)[0]["cpu_efficiency_median_pct"] == 93.75
    assert any(word.endswith("=" + ME) for word in sacct_calls()[0])


def test_a_users_review_checks_no_privilege(live):
    save(job())
    run(*as_ordinary_user(1234), SLUICE, 7, env=live)
    assert not pathlib.Path("sacctmgr.seen").exists()
    run(*as_ordinary_user(1234), SLUICE, "jobs", "--now", NOW_TEXT, env=live)
    assert pathlib.Path("sacctmgr.seen").exists()


def test_a_running_job_adds_sstat_to_its_finished_steps_and_does_without_it(live):
    save(job(State="RUNNING", End="Unknown", busy=2, used_gib=4))
    assert "CPU         unknown" in sluice(7, env=live).stdout
    write("sstat.txt", f"7.0|{8 * GIB}|cpu=1-08:00:00,mem={GIB}\nnonsense\n8.0|1|cpu=09:00:00,mem=1\n")
    text = sluice(7, env=live).stdout
    assert "75%  6.0 of 8 cores busy so far" in text
    assert ">=25%  8.0G of 32.0G so far" in text
    # That would be another job with the same number.
    assert "so far" not in sluice(7, "-M", "lab", env=live).stdout


def test_a_source_that_fails_costs_only_its_figures(live):
    save(job(7), job(8, State="RUNNING", End="Unknown", busy=None))
    port = free_port()
    write("site.yaml", f"prometheus-server: http://127.0.0.1:{port}\nuse-external-db: true\n"
          f"external-db: {{host: 127.0.0.1, port: {port}}}")
    done = sluice(7, 8, "--config-file", "site.yaml", "--now", NOW_TEXT, env=live)
    assert "7.5 of 8 cores busy" in done.stdout
    assert done.stderr.count("warning") == 2
