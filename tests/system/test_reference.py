"""Checks against JDS's recorded output and other sites' data, which cannot ship with sluice."""

import json
import os
import pathlib
import sys

import pytest

import servers
from explained import check_against_reports
from harness import DEVICE, ROOT, SLUICE, appfile, rows, run, sluice, write

REFERENCE = pathlib.Path(os.environ.get("SLUICE_REFERENCE", ROOT.parent / "shared"))
CHECK_SAMPLES = REFERENCE / "checks" / "check_samples.py"
pytestmark = [pytest.mark.slow,
              pytest.mark.skipif(not CHECK_SAMPLES.exists(), reason="SLUICE_REFERENCE names no reference data")]


@pytest.mark.parametrize("launcher", [[], ["mpirun", "-np", "3"]])
def test_tables_and_emails_are_those_of_jds(launcher):
    folder = REFERENCE / "jds" / "conformance"
    done = run(folder / "check.py", "--emails", *(folder / "cases").iterdir(), "--", *launcher, SLUICE)
    assert done.stdout.endswith("719 passed, 0 failed\n")


@pytest.mark.parametrize("case", ["defaults", "options"])
def test_explain_agrees_with_the_reports_on_every_job(case):
    folder = REFERENCE / "jds" / "conformance" / "cases" / case
    description = json.loads((folder / "case.json").read_text())
    week = description["runs"][0]
    flags = [flag for flag in week["flags"] if flag in sluice("explain", "--help").stdout.split()]
    common = ["--config-file", folder / "config.yaml", "--input", folder / description["history"],
              "--now", description["now"], *week["options"]]
    assert check_against_reports(flags, common) > 100


def test_a_store_built_from_overlapping_pieces_gives_the_same_bytes():
    folder, stand_in = REFERENCE / "jds" / "conformance", ROOT / "tests" / "system" / "through_store.py"
    done = run(folder / "check.py", "--emails", *(folder / "cases").iterdir(), "--", sys.executable, "-B", stand_in)
    assert done.stdout.endswith("719 passed, 0 failed\n")


@pytest.mark.parametrize("folder", ["reported", "slurm/pitfalls", "slurm/samples", "telemetry/samples"])
def test_samples(folder):
    assert run(CHECK_SAMPLES, REFERENCE / folder, "--", SLUICE).stdout.endswith(" 0 failed\n")


def test_cases():
    cases = (REFERENCE / "cases").iterdir()
    assert run(REFERENCE / "checks" / "check_cases.py", *cases, "--", SLUICE).stdout.endswith(" 0 failed\n")


def test_a_generated_site_on_hosts_and_on_devices():
    run(REFERENCE / "checks" / "make_site.py", ".")
    run(CHECK_SAMPLES, ".", "--", SLUICE)
    jobs, logs = ["jobs", "--input", "history.psv", "--format", "jsonl"], ["--telemetry", "smi", "--telemetry", "prom"]
    assert run(*appfile([2, SLUICE, *jobs], [3, DEVICE, *logs])).stdout == sluice(*jobs, *logs).stdout
    orphan = json.loads(pathlib.Path("orphan.json").read_text())
    [row] = rows("--orphaned-gpu-memory", "--input", "history.psv", *logs)
    assert (row["node"], row["gpu"], row["memory_mib"], row["since_epoch"]) == (
        f"node{orphan['node']:02}", str(orphan["gpu"]), orphan["mib"], orphan["since"])


@pytest.mark.parametrize("server", [servers.prometheus, servers.victoria_metrics])
def test_a_generated_site_in_a_server(server):
    run(REFERENCE / "checks" / "make_site.py", "--days", 1, "--smi-nodes", 2, "--prom-nodes", 1, ".")
    lines = [line[:-3] for path in sorted(pathlib.Path("prom").iterdir()) for line in path.read_text().splitlines()
             if line.startswith("DCGM")]
    jobs = ["jobs", "--input", "history.psv", "--telemetry"]
    with server(lines) as url:
        fetched = rows(*jobs, url)
    assert fetched == rows(*jobs, "prom")
    assert sum(row["gpu_utilization_pct"] is not None for row in fetched) > 5


def test_no_sample_gives_a_false_orphan():
    folder = REFERENCE / "telemetry" / "samples"
    cases = [case["args"][1:] for case in json.loads((folder / "checks.json").read_text())] + [["apps-h100-mig.csv"]]
    for name, *options in cases:
        fields = options[options.index("--fields") + 1] if "--fields" in options else ""
        config = write("config.yaml", f"telemetry-fields: [{fields}]\norphaned-gpu-memory-1: {{min_minutes: 0}}")
        assert rows("--orphaned-gpu-memory", "--config-file", config, "--telemetry", folder / name,
                    env={"PATH": ""}) == []


def test_a_real_site_with_only_sacct_and_no_configuration():
    folder = REFERENCE / "slurm" / "samples"
    [case] = [case for case in json.loads((folder / "checks.json").read_text()) if case["name"] == "habrok.sacct"]
    done = sluice("--low-gpu-efficiency", "--low-cpu-efficiency", *case["args"][1:], cwd=folder)
    assert " <=12 " in done.stdout and "26 unmeasured jobs" in done.stdout
    assert "100 jobs read, 0 rejected, 29 unmeasured (26 no_data, 2 gpu_not_seen, 1 short_steps)" in done.stderr
