"""Wrong usage and wrong configuration: one message that says what to change, and status 2."""

import os
import pty
import subprocess

import pytest

from harness import DEVICE, SLUICE, run, sluice, write

ALERT = ("--low-gpu-efficiency", "--input", "history.psv")


@pytest.mark.parametrize("arguments, message", [
    (["--low-gpu-efficiencices"], "did you mean --low-gpu-efficiencies?"),
    (["job"], "did you mean jobs?"),
    (["--low"], "could be --low-gpu-efficiency or --low-cpu-efficiency"),
    (["--email"], "nothing to do"),
    ([*ALERT, "--days", "0"], "--days must be a whole number"),
    ([*ALERT, "--days="], "lacks its value"),
    ([*ALERT, "-S", "03/04/2026"], "--starttime must be a time such as"),
    ([*ALERT, "-S", "2026-03-02", "-E", "2026-03-01"], "must be before"),
    ([*ALERT, "--email", "-E", "2026-03-01"], "--email cannot go with -S or -E"),
    ([*ALERT, "--no-emails-to-users"], "need --email"),
    ([*ALERT, "--email"], "needs a configuration"),
    ([*ALERT, "--format", "xml"], "text, json, jsonl, csv"),
    ([*ALERT, "--config-file", "none.yaml"], "none.yaml")])
def test_wrong_usage(history, arguments, message):
    done = sluice(*arguments, status=2)
    assert done.stdout == "" and len(done.stderr.splitlines()) == 1 and message in done.stderr


def test_options_may_be_shortened_as_in_jds(history):
    history.add("a")
    assert sluice("--low-gpu", "--in", "history.psv", "--da=9999", "--cl", "lab").stdout.count("Rank") == 1


def test_a_bad_configuration_is_named_before_the_input_is_opened():
    write("config.yaml", "low-gpu-efficiency-1:\n  cluster: lab\n  partition: gpu\n")
    assert sluice(*ALERT, status=2).stderr.splitlines() == [
        "sluice: warning: config.yaml, line 3: low-gpu-efficiency-1: partition is unknown and is ignored; "
        "did you mean partitions?",
        "sluice: error: config.yaml, line 1: low-gpu-efficiency-1 needs the key partitions"]


def test_a_file_of_nothing_but_bad_records_fails():
    write("dump", "1|alice|60\n2|bob|60\n")
    error = sluice("jobs", "--input", "dump", "--fields", "JobID,ElapsedRaw,User", status=1).stderr
    assert 'dump: no record can be read; at byte 0, ElapsedRaw is "alice"' in error


def test_a_damaged_summary_is_counted_and_the_run_goes_on(history):
    history.add("a", AdminComment="JS1:H4sIAAAA")
    history.add("b")
    done = sluice(*ALERT)
    assert "job 1001's summary is not used" in done.stderr and "1 unmeasured" in done.stderr and " b " in done.stdout


def test_a_device_rank_alone_says_how_to_start_it():
    assert "mpirun --app" in run(DEVICE, "--telemetry", ".", status=2).stderr
    assert "--telemetry" in run(DEVICE, "--help").stdout


def test_a_long_run_shows_progress_on_a_terminal(history):
    terminal, child_side = pty.openpty()
    process = subprocess.Popen([SLUICE, "jobs", "--input", "-"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL,
                               stderr=child_side)
    process.stdin.write(history.lines[0].encode())
    process.stdin.flush()
    assert os.read(terminal, 4096).startswith(b"\rsluice: read ")
    process.stdin.close()
    assert process.wait(60) == 0
    os.close(terminal)
    os.close(child_side)
