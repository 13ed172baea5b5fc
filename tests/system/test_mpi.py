"""Real mpirun: the same bytes in every layout, and one message for any failure."""

import json
import os
import pathlib
import re
import shutil
import signal
import socket
import subprocess
import time

import pytest

from harness import BUILD, DEVICE, ROOT, SLUICE, appfile, messages, rows, run, sluice, write
from mail_site import arguments, configure
from servers import free_port, wait_for

pytestmark = pytest.mark.slow

ALERTS = ["--low-gpu-efficiency", "--low-cpu-efficiency"]


def telemetry(site):
    return ["--telemetry", site / "nic1", "--telemetry", site / "nic2"]


def test_the_example_site_has_its_known_answers(site):
    found = {row["job_id"]: row["gpu_utilization_pct"]
             for row in rows("jobs", "--input", site / "history.psv", *telemetry(site))}
    assert found == pytest.approx(json.loads((site / "answers.json").read_text()), abs=0.001)


@pytest.mark.parametrize("devices", [0, 1, 3])
@pytest.mark.parametrize("hosts", [1, 2, 3, 7])
def test_the_layout_never_changes_the_answer(site, hosts, devices):
    shutil.copy(site / "history.psv", "again.psv")
    run("gzip", "again.psv")
    inputs = ["--input", site / "history.psv", "--input", "again.psv.gz"]
    for task in (ALERTS, ["jobs", "--format", "csv"]):
        alone = sluice(*task, *inputs, *telemetry(site))
        together = run(*appfile([hosts, SLUICE, *task, *inputs, *([] if devices else telemetry(site))],
                                [devices, DEVICE, *telemetry(site)]))
        assert "u102" in together.stdout and together.stdout == alone.stdout
        assert messages(together.stderr)[0] == messages(alone.stderr)[0]


def test_devices_use_rank_0s_time_zone_and_send_far_less_than_they_read(history):
    history.add("a", hours=10, AdminComment="", ended=1773144000)
    end_in_tokyo = 1773144000 + 9 * 3600
    stamps = (time.strftime("%Y/%m/%d %H:%M:%S", time.gmtime(end_in_tokyo - ago)) for ago in range(36000, 0, -5))
    write("n1.csv", "timestamp, index, utilization.gpu [%]\n" + "".join(f"{stamp}, 0, 40 %\n" for stamp in stamps))
    done = run(*appfile([1, SLUICE, "jobs", "--input", "history.psv", "--format", "jsonl"],
                        [2, "-x", "TZ=America/Denver", DEVICE, "--telemetry", "n1.csv"]), env={"TZ": "Asia/Tokyo"})
    job = json.loads(done.stdout)
    assert (job["gpu_utilization_pct"], job["gpu_coverage_pct"]) == (40, 100)
    read, sent = (int(part.split()[0]) for part in messages(done.stderr)[-1].split("; ")[1].split(", "))
    assert read == os.path.getsize("n1.csv") > 100 * sent


def test_standard_input_and_many_rows_cross_ranks():
    text = run(BUILD / "generate-history", 20000).stdout
    alone = sluice("jobs", "--input", write("dump", text)).stdout
    assert run("mpirun", "-np", 3, SLUICE, "jobs", "--input", "dump").stdout == alone
    assert run("mpirun", "-np", 2, SLUICE, "jobs", "--input", "-", input=text).stdout == alone


HOST = [2, SLUICE, *arguments()]


@pytest.mark.parametrize("lines, status, message", [
    ([[1, DEVICE, "--telemetry", "."], HOST], 2, "put a sluice line first"),
    ([HOST, [1, BUILD / "device-of-another-version"]], 1, " speaks protocol 6, but rank 0 speaks 5"),
    ([HOST, [3, DEVICE, "--telemetry", "missing"]], 1, "cannot read missing"),
    ([HOST, [2, DEVICE, "--telemtry", "x"]], 2, "did you mean --telemetry?"),
    ([HOST + ["--dyas", "3"], [1, DEVICE, "--telemetry", "."]], 2, "did you mean --days?"),
    ([[3, SLUICE, *arguments("--input", "mixed.psv")]], 1, "a line is longer than the limit")])
def test_any_ranks_failure_ends_the_job_with_one_message_and_no_mail(history, smtp, lines, status, message):
    history.add("idle")
    configure(smtp)
    write("mixed.psv", "JobID|Cluster|Start\n" + "1|lab|1773000000\n" * 500 + "x" * (5 << 20) + "\n")
    done = run(*appfile(*lines), status=status)
    [said] = messages(done.stderr)
    assert message in said and done.stdout == "" and not smtp.messages


def device_rank():
    """With more ranks than cores, Open MPI 5 does not number them in the order of the appfile."""
    return "rank " + pathlib.Path("rank").read_text().strip()


def start_with_device(history, smtp, *device, timeout_s=2, hosts=2, under=()):
    """A job that would mail a user. One rank is a device, whose number and process id go to the files rank and pid."""
    history.add("idle")
    configure(smtp)
    write("device", '#!/bin/sh\necho $PMIX_RANK >rank; echo $$ >pid\nexec "$@"\n').chmod(0o755)
    command = appfile([hosts, SLUICE, *arguments("--timeout", timeout_s, "--output", "out")], [1, "./device", *device])
    return subprocess.Popen([*under, *command], stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)


def last_words(job, smtp):
    try:
        errors = job.communicate(timeout=45)[1]
    finally:
        job.terminate()
    assert job.returncode != 0 and not smtp.messages and not os.path.exists("out")
    return errors


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGSEGV, signal.SIGSTOP])
def test_a_rank_that_dies_or_hangs_ends_the_job_by_name_without_mail(history, smtp, how):
    os.mkfifo("slow")
    job = start_with_device(history, smtp, DEVICE, "--telemetry", "slow")
    with open("slow", "w"):
        os.kill(int(pathlib.Path("pid").read_text()), how)
        errors = last_words(job, smtp)
    if how == signal.SIGSTOP:
        assert f"{device_rank()} (device on {socket.gethostname()}) has not answered for 2 s" in messages(errors)[0]
    else:
        assert re.search(rf"{device_rank()} with PID \d+ on node \S+ exited on signal {how:d}",
                         " ".join(errors.split()))


def test_a_device_whose_pipe_stays_silent_ends_the_job_by_name(history, smtp):
    os.mkfifo("silent")
    [said] = messages(last_words(start_with_device(history, smtp, DEVICE, "--telemetry", "silent"), smtp))
    assert f"{device_rank()} (device on" in said and "given nothing for 2 s" in said


def test_a_device_that_hangs_before_mpi_has_started_ends_the_job(history, smtp):
    [said] = messages(last_words(start_with_device(history, smtp, "sleep", 600, timeout_s=1), smtp))
    assert "not every rank has started after 11 s" in said


@pytest.mark.parametrize("moment, hosts, message", [("after-work", 2, "{} (device on"),
                                                    ("in-finalize", 1, "MPI was ending")])
def test_a_device_that_hangs_with_its_work_done_ends_the_job(history, smtp, moment, hosts, message):
    job = start_with_device(history, smtp, BUILD / "device-that-hangs", moment, hosts=hosts)
    [said] = messages(last_words(job, smtp))
    assert message.format(device_rank()) in said


def test_a_hang_inside_mpi_on_one_node_leaves_no_rank_and_no_mail_whatever_becomes_of_mpirun(history, smtp):
    """mpirun itself may crash or hang here, so it runs under `timeout`, as docs/mpi.md advises."""
    job = start_with_device(history, smtp, BUILD / "device-that-hangs", "in-finalize",
                            under=["timeout", "-k", "2", "35"])
    [said] = messages(last_words(job, smtp))
    assert "MPI was ending" in said
    device = pathlib.Path("/proc", pathlib.Path("pid").read_text().strip())
    wait_for(lambda: not (device / "exe").exists())


def test_the_demos_appfile_prints_the_report_and_the_emails(site):
    os.mkdir("build")
    for link, target in (("build/sluice", SLUICE), ("build/sluice-device", DEVICE), ("build/demo", site),
                         ("config", ROOT / "config")):
        os.symlink(target, link)
    done = run("mpirun", "--app", ROOT / "appfiles" / "demo.app")
    assert "Low GPU Efficiencies" in done.stdout and "Hello u102," in done.stdout and "warning" not in done.stderr


def test_a_failing_runs_message_comes_after_all_of_its_output(history):
    for number in range(300):
        history.add(f"user{number}")
    write("site.yaml", f"sender: a@example.org\nreport-emails: [b@example.org]\nsmtp-server: 127.0.0.1\n"
                       f"smtp-port: {free_port()}\n")
    arguments = ["--usage-by-slurm-account", "--input", "history.psv", "--config-file", "site.yaml", "--quiet"]
    done = run("sh", "-c", 'exec "$@" 2>&1', "sh", *appfile([2, SLUICE, *arguments, "--report"]), status=1)
    assert done.stdout.startswith(sluice(*arguments).stdout + "sluice: error: the mail to b@example.org was not sent")
