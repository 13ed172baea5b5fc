"""A real Slurm site with PrivateData=jobs, and the manual's command for saving a dump."""

import json
import os
import pathlib
import re
import shutil

import pytest

from doctor_report import Report
from harness import IS_ROOT, ROOT, SLUICE, rows, run, write
from servers import program, wait_for

pytestmark = pytest.mark.slow

SITE = pathlib.Path(__file__).with_name("test-cluster.sh")
FORGED = "|".join(["999", "999", "alpha", "dave", "chem", "cpu", "normal", "COMPLETED", *["1773100000"] * 3,
                   "1773136000", "36000", "600", "1", "8", "8", "cpu=8,node=1", "node01", "00:00:00", "", "", "", "x"])
# Slurm keeps 255 bytes of a name.
NAME = f"a|\n{FORGED}|\nJobID|User|State\n998\x1f998\x1falpha\x1fdave"


def submit(user, *options):
    run("sbatch", "-o", "/dev/null", *options, "--wrap", "sleep 900", env={"SLURM_TEST_USER": user})


@pytest.fixture(scope="module", autouse=True)
def slurm_folder(tmp_path_factory):
    for name in ("slurmctld", "slurmdbd", "mariadbd", "munged"):
        program(name)
    if not IS_ROOT:
        pytest.skip("the Slurm site needs root")
    folder = tmp_path_factory.mktemp("private") / "site"
    # sluice runs inside the site, so that must have this machine's libraries.
    run(SITE, "start", folder, env={"SLURM_TEST_DBD_CONF": "PrivateData=jobs,users", "SLURM_TEST_ROOT": ""})
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PATH", f"{folder}/bin:{os.environ['PATH']}")
            shutil.copy(SLUICE, folder / "sluice")
            run("sacctmgr", "-i", "add", "coordinator", "account=chem", "names=carol")
            run("sacctmgr", "-i", "modify", "user", "bob", "set", "AdminLevel=Operator")
            submit("alice", "-J", NAME)
            submit("dave")
            submit("bob", "-M", "beta")
            wait_for(lambda: run("sacct", "-aXPn", "-M", "all", "-o", "State").stdout.split() == ["RUNNING"] * 3)
            yield folder
    finally:
        run(SITE, "stop", folder)


def inside(user, *arguments, **options):
    return run("in-cluster", "/run/slurm-test/sluice", *arguments, env={"SLURM_TEST_USER": user}, **options)


@pytest.mark.parametrize("user", ["alice", "carol"])
def test_a_user_or_a_coordinator_is_told_that_jobs_are_hidden(user):
    done = inside(user, "--usage-overview", "--quiet", "--format", "json")
    assert f"sacct shows {user} only their own jobs" in done.stderr
    assert "This is not the whole site" in str(json.loads(done.stdout))


@pytest.mark.parametrize("options", [[], ["-M", "beta"]])
def test_an_operator_is_not_told_so_even_where_all_jobs_are_their_own(options):
    done = inside("bob", "--usage-overview", *options)
    assert "only their own" not in done.stdout + done.stderr


def test_nobody_is_mailed_from_that_view(slurm_folder):
    home = slurm_folder / "home" / "carol"
    write(home / "letter.txt", "<TABLE>")
    write(home / "site.yaml", "sender: a@example.org\nreply-to: a@example.org\nemail-domain-name: '@example.org'\n"
          "violation-logs-path: logs\n"
          "zero-cpu-utilization-1: {cluster: alpha, partitions: cpu, email_file: letter.txt}")
    done = inside("carol", "--zero-cpu-utilization", "--email", "--dry-run", "--config-file", "site.yaml", status=1)
    assert re.search("error: .*own jobs", done.stderr)


def test_the_doctor_fails_for_a_user_who_cannot_see_every_job():
    report = Report("in-cluster", "/run/slurm-test/sluice", "doctor", "--format", "json",
                    env={"SLURM_TEST_USER": "alice"}, status=1)
    assert "PrivateData=jobs" in report.said("slurm")


@pytest.mark.parametrize("user, is_fetched", [("alice", False), ("bob", True)])
def test_only_a_view_of_every_job_counts_as_fetched(slurm_folder, user, is_fetched):
    inside(user, "ingest", "--store", "store")
    manifest = (slurm_folder / "home" / user / "store" / "manifest.txt").read_text()
    assert ("\nfetched " in manifest) == is_fetched
    assert ("\npartly_fetched " in manifest) != is_fetched
    done = inside(user, "--usage-overview", "--input", "store")
    assert ("This is not the whole site" in done.stdout) != is_fetched


def test_the_documented_dump_has_every_cluster_and_no_forged_record():
    script = re.search(r"```sh\n(.*?)```", (ROOT / "docs" / "accounting.md").read_text(), re.S)[1]
    run("sh", "-e", write("dump.sh", script), umask=0o022)
    jobs = rows("jobs", "--input", "month.psv", "--fail-on-bad-records", env={"TZ": "Asia/Tokyo"})
    assert sorted((job["cluster"], job["user"], job["job_name"]) for job in jobs) == [
        ("alpha", "alice", NAME), ("alpha", "dave", "wrap"), ("beta", "bob", "wrap")]
    assert [job["submit_epoch"] for job in jobs] == [job["submit_epoch"] for job in rows("jobs")]
    assert os.stat("month.psv").st_mode & 0o007 == 0
