"""A job of three days, whose logs reach a store a night at a time."""

import itertools
import random
import shutil

import pytest

from harness import DATA, DAY, DEVICE, HOUR, NOW, NOW_TEXT, SLUICE, History, appfile, rows, run, sluice, write
from store_site import ingest, jobs_in

START, END = NOW - 3 * DAY - HOUR, NOW - HOUR
STEP, HEAD, TAIL = 120, 2 * HOUR, 9 * HOUR


def scrape(time):
    """Gives the lines, and each GPU's utilization. Only the first node's samples name the job."""
    chance = random.Random(time)
    lines, values = [], []
    for node, label in (("n1", ',hpc_job="7"'), ("n2", "")):
        pct = chance.randrange(60, 100) if START + HEAD <= time <= END - TAIL else 0
        values.append(pct)
        for name, value in (("DEV_GPU_UTIL", pct), ("DEV_FB_USED", 1000 + pct), ("DEV_POWER_USAGE", 70 + 4 * pct),
                            ("PROF_SM_ACTIVE", pct / 200), ("PROF_PIPE_TENSOR_ACTIVE", pct / 400)):
            lines.append(f'DCGM_FI_{name}{{gpu="0",Hostname="{node}"{label}}} {value} {time}000\n')
        for name, value in (("cpu_total_seconds", 2 * (time - START) + 1), ("memory_rss_bytes", (1 + pct) << 20)):
            lines.append(f'cgroup_{name}{{jobid="7",instance="{node}"}} {value} {time}000\n')
    return "".join(lines), values


@pytest.fixture(scope="module")
def scrapes():
    return {time: scrape(time) for time in range(START, END, STEP)}


def dump(night):
    history, is_over = History(), night == 3
    history.add("ana", hours=24 * night, gpus=2, ended=START + night * DAY, JobID=7, AdminComment="", NNodes=2,
                NodeList="n[1-2]", **({} if is_over else {"State": "RUNNING", "End": "Unknown"}))
    shutil.move("history.psv", f"night{night}.psv")


@pytest.fixture
def nights(scrapes):
    """Each night has a dump, and a log that begins five hours before the last night's ended."""
    for night in (1, 2, 3):
        dump(night)
        times = range(max(START, START + (night - 1) * DAY - 5 * HOUR), START + night * DAY, STEP)
        write(f"logs/night{night}.prom", "".join(scrapes[time][0] for time in times))


def of_night(night):
    return "--input", f"night{night}.psv", "--telemetry", f"logs/night{night}.prom"


def answers(*source):
    return jobs_in(*source), sluice("7", "--input", *source, "--now", NOW_TEXT).stdout


def all_at_once():
    return answers("night3.psv", "--telemetry", "logs")


def test_all_logs_at_once_give_the_true_figures(nights, scrapes):
    [job] = rows("jobs", "--input", "night3.psv", "--telemetry", "logs")
    mean = sum(sum(values) for _, values in scrapes.values()) / len(scrapes) / 2
    assert job["gpu_utilization_pct"] == pytest.approx(mean, abs=0.06)
    assert job["gpu_sm_activity_pct"] == pytest.approx(mean / 2, abs=0.06)
    assert job["gpu_tensor_activity_pct"] == pytest.approx(mean / 4, abs=0.06)
    assert (job["gpu_idle_head_seconds"], job["gpu_idle_tail_seconds"]) == (HEAD, TAIL)
    assert job["cpu_efficiency_pct"] == pytest.approx(50, abs=0.06)
    assert job["memory_used_bytes"] == 200 << 20


@pytest.mark.parametrize("order", list(itertools.permutations((1, 2, 3))), ids=str)
def test_nightly_ingests_in_any_order_give_the_same(nights, order):
    for night in order:
        assert "warning" not in ingest(*of_night(night)).stderr
    assert answers("store") == all_at_once()
    assert "got telemetry" not in ingest("--input", "store", "--telemetry", "logs").stderr


def test_fresh_logs_add_to_a_store_that_is_only_read(nights):
    ingest(*of_night(2))
    ingest("--input", "night3.psv")
    assert rows("jobs", "--input", "store")[0]["unmeasured_reason"] == "low_coverage"
    assert answers("store", "--telemetry", "logs") == all_at_once()


def test_stores_of_different_nights_add_up(nights, scrapes):
    ingest(*of_night(1), store="first")
    write("later.prom", "".join(text for time, (text, _) in scrapes.items() if time >= START + DAY))
    ingest("--input", "night3.psv", "--telemetry", "later.prom")
    ingest("--input", "first")
    assert answers("store") == all_at_once()


@pytest.mark.slow
def test_device_ranks_leave_out_what_the_store_has(nights):
    for night in (1, 3, 2):
        run(*appfile([2, SLUICE, "ingest", "--store", "store", *of_night(night)[:2]],
                     [1, DEVICE, *of_night(night)[2:]]))
    assert answers("store") == all_at_once()


def test_reread_corrects_the_profile_too(nights, scrapes):
    write("wrong.prom",
          "".join(scrapes[START + HEAD][0].replace(f" {START + HEAD}000", f" {time}000") for time in scrapes))
    ingest("--input", "night3.psv", "--telemetry", "wrong.prom")
    ingest("--input", "store", "--telemetry", "logs")
    assert rows("jobs", "--input", "store")[0]["gpu_idle_tail_seconds"] == STEP
    ingest("--input", "store", "--telemetry", "logs", "--reread")
    assert answers("store") == all_at_once()


def test_an_ingest_says_which_samples_it_could_not_keep(nights):
    done = ingest("--input", "night1.psv", "--telemetry", "logs", "--quiet")
    assert "the logs go on after 2026-03-08T11:00:00, the last that the store knows of any job" in done.stderr
    ingest("--input", "night3.psv", "--telemetry", "logs/night2.prom", "--telemetry", "logs/night3.prom")
    assert answers("store") == all_at_once()


def test_sums_of_version_1_take_later_logs(nights):
    shutil.copytree(DATA / "job_sums_v1", "store")
    for night in (2, 3):
        ingest(*of_night(night))
    assert answers("store") == all_at_once()
