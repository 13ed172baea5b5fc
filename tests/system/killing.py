"""Kills a program at each system call by which it changes a file or speaks to a server."""

import itertools
import os
import shutil
import subprocess

import pytest

from servers import program

STEPS = ["flock", "fsync", "/^rename", "/^unlink", "connect", "sendto", "recvfrom"]


def killed_at_each_step(command, scratch, prepare=lambda: None):
    """Yields after each killed run. The folders in `scratch` are emptied before it, and then `prepare` is called."""
    strace = [program("strace"), "-qq", "-o", os.devnull]
    if subprocess.run([*strace, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("tracing a process is not permitted here")
    kills = 0
    for call in STEPS:
        for count in itertools.count(1):
            for folder in scratch:
                shutil.rmtree(folder, ignore_errors=True)
                os.mkdir(folder)
            prepare()
            done = subprocess.run([*strace, f"-einject={call}:signal=KILL:when={count}", *map(str, command)],
                                  capture_output=True, env={**os.environ, "TZ": "UTC"}, timeout=60)
            yield call, count
            if done.returncode == 0:
                break
            assert done.returncode in (-9, 137), done.stderr
            kills += 1
    assert kills > 20
