"""Runs each folder of tests/cases, which holds one situation and, in case.json, its right outcome.

A case has `why` and `steps`, which run in order in a copy of the folder. A step has `args` and any of:

    tz            the local zone
    touch         {file: epoch}, modification times to set first
    exit          the statuses that are right; after any but 0, only `says` and `mailed` are compared
    mailed        the users who get a message
    rows          {job_id: {key: [right values]}}, in which numbers may be 1 off
    row_count     the number of rows
    total         {key: sum over the first table}
    says          a pattern in standard error
    prints        a pattern in standard output, and never_prints one that is not
    most_bytes    of standard output
    private       files that other users cannot read under umask 022
"""

import json
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from harness import ROOT, SLUICE

CASES = sorted((ROOT / "tests" / "cases").iterdir())


def is_near(value, right):
    are_numbers = isinstance(value, (int, float)) and isinstance(right, (int, float))
    return abs(value - right) <= 1 if are_numbers else value == right


def check_rows(step, rows):
    assert len(rows) == step.get("row_count", len(rows))
    for job, columns in step.get("rows", {}).items():
        row = next(row for row in rows if row["job_id"] == job)
        for key, values in columns.items():
            assert any(is_near(row[key], value) for value in values), (job, key, row[key])
    for key, total in step.get("total", {}).items():
        first_table = [row for row in rows if row["section"] == rows[0]["section"] and not row.get("partition")]
        assert is_near(sum(row[key] or 0 for row in first_table), total)


def check_step(step, launcher):
    for name, epoch in step.get("touch", {}).items():
        os.utime(name, (epoch, epoch))
    has_rows = bool(step.keys() & {"rows", "row_count", "total"})
    done = subprocess.run([*launcher, SLUICE, *step["args"].split(), *["--format", "jsonl"] * has_rows], umask=0o022,
                          env={**os.environ, "TZ": step.get("tz", "UTC")}, stdin=subprocess.DEVNULL, text=True,
                          errors="replace", capture_output=True, timeout=120)
    assert done.returncode in step.get("exit", [0]), done.stderr
    assert re.search(step.get("says", ""), done.stderr, re.IGNORECASE), done.stderr
    mailed = sorted(set(re.findall(r"^To: ([^@\s]+)@", done.stdout + done.stderr, re.MULTILINE)))
    assert mailed == sorted(step.get("mailed", mailed))
    if done.returncode:
        return
    if has_rows:
        check_rows(step, [json.loads(line) for line in done.stdout.splitlines()])
    assert re.search(step.get("prints", ""), done.stdout)
    assert not re.search(step.get("never_prints", "(?!)"), done.stdout)
    assert len(done.stdout) <= step.get("most_bytes", len(done.stdout))
    for path in map(pathlib.Path, step.get("private", [])):
        assert not (path.parent.stat().st_mode & 0o001 and path.stat().st_mode & 0o004), path


@pytest.mark.parametrize("launcher", [[], pytest.param(["mpirun", "-np", "3"], marks=pytest.mark.slow)],
                         ids=["alone", "mpirun"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(case, launcher):
    shutil.copytree(case, ".", dirs_exist_ok=True)
    os.chmod(".", 0o755)
    for step in json.loads((case / "case.json").read_text())["steps"]:
        check_step(step, launcher)
