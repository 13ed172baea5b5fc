"""From nothing to a dry run on the real Slurm site. It follows test_slurm.py, which needs the site to be fresh."""

import os
import pathlib

import pytest

from doctor_report import doctor
from harness import HOUR, run, sluice
from servers import wait_for

pytestmark = pytest.mark.slow


def sql(statement):
    return run("in-cluster", "mariadb", "-N", "slurm_acct_db", "-e", statement).stdout.strip()


def test_init_doctor_and_a_dry_run_work_in_a_row_with_only_the_sender(slurm_folder, start_smtp, monkeypatch):
    monkeypatch.setenv("PATH", f"{slurm_folder}/bin:{os.environ['PATH']}")
    mailbox = start_smtp(port=25)
    run("scancel", "-M", "alpha", "--state=RUNNING")
    number = run("sbatch", "--parsable", "-o", "/dev/null", "-p", "long", "-c8", "--wrap", "sleep 3",
                 env={"SLURM_TEST_USER": "dave"}).stdout.strip().split(";")[0]
    own = f"job_db_inx in (select job_db_inx from alpha_job_table where id_job = {number})"
    wait_for(lambda: sql(f"select count(*) from alpha_job_table where id_job = {number} and time_end > 0") == "1")
    wait_for(lambda: sql(f"select count(*) from alpha_step_table where {own} and time_end > 0") != "0")
    earlier = 140 * HOUR
    sql(f"update alpha_step_table set time_start = time_start - {earlier}, user_sec = {earlier // 2} where {own}")
    sql(f"update alpha_job_table set time_start = time_start - {earlier}, time_submit = time_submit - {earlier}, "
        f"time_eligible = time_submit where id_job = {number}")
    try:
        told = sluice("init", "--sender", "rc@example.org").stdout
        assert "alpha/long" in told
        assert "2 nodes of 8 CPUs and 15 GB" in told
        assert "cores_per_node: 8" in pathlib.Path("config.yaml").read_text()
        # Earlier tests have left jobs on beta, which gathers no usage, and doctor rightly fails for that.
        assert "config" in doctor("-M", "alpha").names("ok")
        assert "To: dave@example.org" in sluice("--all", "--email", "--dry-run").stdout
        assert mailbox.take() == []
    finally:
        sql(f"update alpha_job_table set deleted = 1 where id_job = {number}")
