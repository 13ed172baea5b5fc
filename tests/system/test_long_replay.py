"""A replay of many weeks, which copies the dumps into a temporary store."""

import os
import pathlib
import signal
import stat
import subprocess

import pytest

from harness import DAY, NOW, SLUICE, messages, run, sluice, write
from servers import wait_for

SECTION = """low-gpu-efficiency-1: {cluster: lab, partitions: [gpu], eff_thres_pct: 25, absolute_thres_hours: 10,
  eff_target_pct: 50}
"""
REPLAY = ["replay", "--input", "history.psv", "--config-file", "site.yaml"]


@pytest.fixture(autouse=True)
def ten_weeks(history, monkeypatch):
    for week in range(10):
        history.add("ana" if week % 3 else "ben", hours=60, ended=NOW - (7 * week + 1) * DAY)
    history.add("cy", ElapsedRaw="soon")
    history.add("di", AdminComment="JS1:damaged")
    write("site.yaml", SECTION)
    os.mkdir("tmp")
    monkeypatch.setenv("TMPDIR", os.path.abspath("tmp"))


def test_it_says_what_a_replay_from_the_dumps_themselves_says():
    from_dumps = sluice(*REPLAY, env={"TMPDIR": "missing"})
    told = messages(from_dumps.stderr)
    told.remove(next(line for line in told if "no store could be made in TMPDIR" in line))
    assert "ben" in from_dumps.stdout
    assert sum("history.psv, byte" in line for line in told) == 2
    for command in ([SLUICE, *REPLAY], [SLUICE, *REPLAY, "--threads", 3], ["mpirun", "-np", 3, SLUICE, *REPLAY]):
        done = run(*command)
        assert done.stdout == from_dumps.stdout
        assert messages(done.stderr) == told
        assert list(pathlib.Path("tmp").glob("sluice-*")) == []


def test_the_store_is_closed_to_others_and_a_signal_removes_it():
    # A thousand weeks keep the store there for many times as long as the test needs to find it.
    for node in range(20):
        write(f"logs/n{node}.csv", "timestamp, index, utilization.gpu\n" + "".join(
            f"{time}, 0, 10\n" for time in range(NOW - 20 * DAY, NOW, 60)))
    command = [SLUICE, *REPLAY, "--low-gpu-efficiency", "--telemetry", "logs", "-S", str(NOW - 7000 * DAY)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as replay:
        try:
            wait_for(lambda: list(pathlib.Path("tmp").glob("sluice-*/manifest.txt")))
            assert [stat.S_IMODE(folder.stat().st_mode) for folder in pathlib.Path("tmp").iterdir()] == [0o700]
        finally:
            replay.terminate()
    assert replay.returncode == -signal.SIGTERM
    assert os.listdir("tmp") == []
