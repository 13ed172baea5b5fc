"""What accounting can and cannot be believed about, from text and through a store."""

import json
import time

import pytest

from archive_writer import JOBS, STEPS, job as archived_job, pack, step as archived_step
from doctor_report import doctor
from harness import DAY, GIB, HOUR, NOW, SLUICE, rows, run, sluice, summary, write
from plain_site import COLUMNS, configure, dump, duration, job, line_of, mailed, reasons, step
from store_site import ingest

WEEK = ("--days", 7, "--now", NOW)


@pytest.fixture(params=["text", "store"])
def source(request):
    """Gives the options that read these files, or a store of them."""
    def options(*paths):
        if request.param == "text":
            return ["--input", *paths]
        for path in paths:
            ingest("--input", path)
        return ["--input", "store"]
    return options


def without_gatherer(number, user):
    record, batch = job(number, user, TotalCPU="00:00:00")
    return [record, {**batch, "TRESUsageInTot": ""}]


def test_a_report_counts_its_unmeasured_jobs_by_reason():
    records = without_gatherer(1, "ann") + without_gatherer(2, "ann") + job(3, "bob", State="NODE_FAIL") + job(4, "cy")
    done = sluice("--low-cpu-efficiency", "--input", dump(records), "--format", "json")
    [report] = json.loads(done.stdout)["reports"]
    assert report["unmeasured_by_reason"] == {"no_gatherer": 2, "missing_steps": 1}
    assert report["notes"] == ["Left out: 3 unmeasured jobs (2 no_gatherer, 1 missing_steps)."]


def test_doctor_and_explain_give_the_remedy():
    dump(without_gatherer(1, "ann") + job(2, "bob"))
    [check] = [check for check in doctor("--input", "jobs.psv", status=1).checks if check["status"] == "failed"]
    assert "JobAcctGatherType=" in check["remedy"]
    assert "unmeasured (no_gatherer)" in sluice("explain", 1, "--input", "jobs.psv").stdout


@pytest.mark.parametrize("seconds, reason", [(1, None), (3600, "short_steps")])
def test_only_steps_that_take_a_real_share_of_the_run_make_its_peaks_unknown(source, seconds, reason):
    record, batch = job(2, "ann", gpus=1, peak=0)
    brief = step(record, 0, ElapsedRaw=seconds, TRESUsageInTot="energy=0", TotalCPU="00:00:00")
    assert reasons(*source(dump(job(1, "bob", gpus=1) + [record, batch, brief])))["2"] == reason


def test_a_dump_that_lost_a_step_is_told_by_the_jobs_cpu_time(source):
    record, batch = job(1, "ann", memory_gib=1)
    options = source(dump([record, {**batch, "TotalCPU": "00:01.000"}]))
    assert reasons(*options) == {"1": "missing_steps"}
    assert mailed(*options) == set()


def test_a_node_is_proven_by_a_job_outside_the_window(source):
    old = dump(job(1, "bob", gpus=1, ended=NOW - 300 * DAY), "old.psv", [name for name in COLUMNS if name != "MaxRSS"])
    new = dump(job(2, "ann", gpus=1, peak=0) + job(3, "cy", gpus=1, peak=0, NodeList="n2"))
    assert mailed(*source(old, new)) == {"ann"}


def test_neither_a_namesake_nor_a_job_on_several_nodes_proves_a_node(source):
    records = (job(1, "bob", gpus=1, Cluster="other") + job(2, "bob", gpus=2, NodeList="n[1-2]", NNodes=2)
               + job(3, "ann", gpus=1, peak=0))
    [row] = [row for row in rows("jobs", *source(dump(records))) if row["user"] == "ann"]
    assert row["unmeasured_reason"] == "gpu_not_seen"
    assert row["gpu_peak_utilization_pct"] == 0


@pytest.mark.parametrize("model, users", [("mi250", set()), ("amd_instinct_mi300x", set()), ("a100", {"ann"})])
def test_gpuutil_bounds_nothing_on_amd(source, model, users):
    records = job(1, "ann", gpus=1, peak=3, AllocTRES=f"cpu=8,gres/gpu:{model}=1,gres/gpu=1,mem=512G,node=1")
    assert mailed(*source(dump(records))) == users


def summary_of(cpu_pct, gpu_pct=None, **top):
    node = {"cpus": 8, "total_time": 4 * HOUR * 8 * cpu_pct / 100, "total_memory": 512 * GIB, "used_memory": 400 * GIB}
    return summary({"n1": {**node, **({} if gpu_pct is None else {"gpu_utilization": gpu_pct})}}, **top)


def test_cpu_time_in_accounting_overrules_a_summary_of_zeros(source):
    [row] = rows("jobs", *source(dump(job(1, "ann", AdminComment=summary_of(0)))))
    assert (row["cpu_efficiency_pct"], row["cpu_source"]) == (90, "accounting")


@pytest.mark.parametrize("columns, reason", [
    ({"gpus": 1, "AdminComment": summary_of(90, {"0": 0})}, "contradicted"),
    ({"gpus": 1, "peak": 0, "AdminComment": summary_of(90, {"0": 0}, total_time=4 * HOUR)}, None),
    ({"gpus": 2, "AllocTRES": "cpu=8,gres/gpu=2,mem=512G,node=1", "AdminComment": summary_of(90, {"0": 0})},
     "unknown_gpu"),
    ({"gpus": 1, "Start": NOW - 41 * HOUR + 17, "Submit": NOW - 42 * HOUR,
      "AdminComment": summary_of(90, {"0": 10}, total_time=40 * HOUR)}, "suspended"),
    ({"gpus": 1, "AdminComment": summary_of(90, {"0": 10}, total_time=HOUR)}, "other_span")])
def test_what_a_summary_cannot_bear(source, columns, reason):
    record, batch = job(1, "ann", **columns)
    records = [record, batch] if reason == "contradicted" else [record]
    assert reasons(*source(dump(records))) == {"1": reason}


@pytest.mark.parametrize("top, in_sections", [("threads-per-core: 2", ""), ("threads_per_core: 2", ""),
                                              ("", "threads_per_core: 2")])
def test_one_busy_thread_on_each_core_is_full_use(source, top, in_sections):
    records = (job(1, "full", cores=16, cpu_pct=49) + job(2, "serial", cores=16, cpu_pct=6)
               + job(3, "one", cores=2, cpu_pct=49, ReqCPUS=1) + job(4, "idle", cores=2, cpu_pct=1, ReqCPUS=1))
    assert mailed(*source(dump(records)), config=configure(top, in_sections)) == {"serial", "idle"}


@pytest.mark.parametrize("cores, users", [(2, set()), (4, set()), (8, {"ann"})])
def test_without_the_key_a_job_that_asked_for_one_cpu_is_spared_up_to_four(source, cores, users):
    assert mailed(*source(dump(job(1, "ann", cores=cores, cpu_pct=99 / cores, ReqCPUS=1)))) == users


def pending(number, submit):
    return [{**job(number, "ann")[0], "State": "PENDING", "Submit": submit, "Start": "Unknown", "End": "Unknown",
             "ElapsedRaw": 0}]


def test_a_pending_job_reaches_only_as_far_as_its_own_dump(source):
    old = dump(pending(1, NOW - 100 * DAY) + job(2, "bob", ended=NOW - 95 * DAY), "old.psv")
    new = dump(pending(3, NOW - 20 * DAY) + job(4, "bob"), "new.psv")
    options = source(old, new)
    assert set(reasons(*options, *WEEK)) == {"3", "4"}
    [row] = rows("--longest-queued", *options, "-S", NOW - 200 * DAY, "-E", NOW - 90 * DAY, "--now", NOW)
    assert row["days_since_submit"] == 5


@pytest.mark.parametrize("hours, reason", [(30, "running"), (2000, "runaway")])
def test_a_job_may_pass_its_limit_but_not_by_far(source, hours, reason):
    options = source(dump(job(1, "ann", hours=hours, State="RUNNING", End="Unknown", TimelimitRaw=24 * 60)[:1]))
    assert reasons(*options) == {"1": reason}
    assert bool(rows("--usage-overview", *options)) == (reason == "running")


def retimed(records, shift_s=0, pattern="%Y-%m-%dT%H:%M:%S"):
    return [{**record, **{key: time.strftime(pattern, time.gmtime(record[key] + shift_s))
                          for key in ("Submit", "Start", "End")}} for record in records]


@pytest.mark.parametrize("shift_s", [0, 5.75 * HOUR, -8 * HOUR])
@pytest.mark.parametrize("pattern", ["%Y-%m-%dT%H:%M:%S", "%Y-%m-%d %H:%M"])
def test_copies_in_another_zone_or_without_seconds_count_once(source, shift_s, pattern):
    """The jobs span two months, so some copies fall into the census's next period."""
    records = [record for number in range(300) for record in job(number, "ann", ended=NOW - number * 5 * HOUR + 17)]
    options = source(dump(retimed(records, shift_s, pattern), "copy.psv"), dump(records))
    assert [row["submit_epoch"] % 60 for row in rows("jobs", *options)] == [12] * 300


def test_a_copy_in_another_zone_is_named_with_its_offset():
    dump(job(1, "ann")), dump(retimed(job(1, "ann"), -5 * HOUR), "copy.psv")
    assert "copy.psv are 5 h behind those of jobs.psv" in sluice("jobs", "-q", "--input", "copy.psv", "jobs.psv").stderr


def test_the_runs_of_a_job_that_is_started_every_hour_are_not_copies(source):
    runs = [job(1, "ann", hours=0.1, ended=NOW - hours * HOUR, Submit=NOW - (hours + 1) * HOUR) for hours in range(5)]
    assert len(rows("jobs", *source(dump(sum(runs, []))))) == 5


@pytest.mark.parametrize("ranks", [1, 7])
@pytest.mark.parametrize("host", [0, 1], ids=["job", "step"])
def test_records_inside_a_name_accuse_nobody_however_the_file_is_split(ranks, host):
    records = job(1, "idle", cpu_pct=0)
    for number in range(10, 90, 4):
        own = job(number, "ann")
        own.append(step(own[0], 0, TotalCPU="00:00:00", TRESUsageInTot="cpu=00:00:00,mem=2M"))
        forged = job(number + 1, "victim", cpu_pct=0) + job(number + 2, "victim", cpu_pct=0)
        own[host]["JobName"] = "x\n" + "".join(map(line_of, forged)).rstrip()
        records += own
    done = run("mpirun", "-np", ranks, SLUICE, "jobs", "--input", dump(records), "--format", "jsonl")
    assert [row["unmeasured_reason"] for row in map(json.loads, done.stdout.splitlines())
            if row["user"] == "victim"] == ["misplaced"] * 40
    assert mailed("--input", "jobs.psv") == {"idle"}


@pytest.mark.slow
def test_a_dump_cut_anywhere_in_its_last_line_accuses_nobody():
    columns = [name for name in COLUMNS if name not in ("AdminComment", "JobName")]
    record, batch = job(1, "ann", gpus=1, TotalCPU=duration(4 * HOUR * 7))
    first = step(record, 0, TotalCPU="00:00:00", TRESUsageInTot="cpu=00:00:00,gres/gpuutil=1,mem=2M")
    text = dump([record, first, batch], columns=columns).read_text()
    for length in range(len(text) - len(line_of(batch, columns)), len(text), 5):
        assert mailed("--input", write("cut.psv", text[:length])) == set(), text[:length]


@pytest.mark.parametrize("nights, reason", [((1, 2, 3), None), ((2, 3), None), ((1, 3), "missing_steps"),
                                            ((3,), "missing_steps")])
def test_step_archives_that_are_cut_by_end_must_reach_back_to_the_last_step(nights, reason):
    """Step 0 ends on the first night, step 1 on the second and the batch step on the third."""
    midnight = NOW - 12 * HOUR
    start = midnight + HOUR
    steps = {1: [archived_step(1001, 0, start, start + HOUR, 3000)],
             2: [archived_step(1001, 1, start + DAY, start + DAY + HOUR, 3000)],
             3: [archived_step(1001, 4294967291, start, start + 2 * DAY, 1)]}
    if 1 not in nights:
        steps[2][0]["stepid"] = 0
    write("archives/.keep", "")
    with open("archives/lab_job_table_archive", "wb") as file:
        file.write(pack(JOBS, [archived_job(1001, start, start + 2 * DAY, req_cpus=1)], protocol=42))
    for night in nights:
        with open(f"archives/lab_step_table_archive_2026-03-10T00:00:00_2026-03-{9 + night}T23:59:59", "wb") as file:
            file.write(pack(STEPS, steps[night], protocol=42))
    assert reasons("--input", "archives") == {"1": reason}
