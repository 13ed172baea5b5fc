"""Hours on the real Slurm site, against sreport's. It follows test_slurm.py, which needs the site to be fresh."""

import os
import time

import pytest

from harness import DAY, HOUR, rows, run, sluice, write
from servers import wait_for

pytestmark = pytest.mark.slow

# No job of another test is that old.
BEGIN = (int(time.time()) // DAY - 20) * DAY
TIMES = [time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(each)) for each in (BEGIN, BEGIN + 12 * HOUR)]
WINDOW = ("-S", TIMES[0], "-E", TIMES[1], "-M", "alpha")
# The first began before the window, the second ends after it, and the last two share their nodes' two partitions.
JOBS = [("alice", "-p gpu --gres=gpu:a100:2 -c2 -w gpu01", -2, 3.5),
        ("carol", "-p gpu --gres=gpu:1 -c3 -w gpu01", 9.25, 14),
        ("bob", "-p cpu -N2 -n6", 1, 5.1), ("dave", "-p long -c4 -w node01", 6, 8)]
DOWN = [("gpu02", "down", 2, 4.5), ("node02", "drain", 10, 13)]


def sql(statement):
    return run("in-cluster", "mariadb", "-N", "slurm_acct_db", "-e", statement).stdout.strip()


def moved(begin, end):
    return f"time_start = {BEGIN + int(begin * HOUR)}, time_end = {BEGIN + int(end * HOUR)}"


def sreport(*words):
    text = run("sreport", "-M", "alpha", "-Pn", "-t", "seconds", "-T", "cpu,gres/gpu", "cluster", *words,
               f"start={TIMES[0]}", f"end={TIMES[1]}").stdout
    return [line.split("|") for line in text.splitlines()]


@pytest.fixture(scope="module")
def past(slurm_folder):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PATH", f"{slurm_folder}/bin:{os.environ['PATH']}")
        run("scancel", "-M", "alpha", "--state=RUNNING")
        numbers = [run("sbatch", "--parsable", "-o", "/dev/null", *options.split(), "--wrap", "true",
                       env={"SLURM_TEST_USER": user}).stdout.strip().split(";")[0] for user, options, *_ in JOBS]
        ended = f"select count(*) from alpha_job_table where time_end > 0 and id_job in ({','.join(numbers)})"
        wait_for(lambda: sql(ended) == str(len(JOBS)))
        for node, state, begin, end in DOWN:
            wait_for(lambda: run("sinfo", "-hN", "-n", node, "-o", "%t").stdout.startswith("idle"))
            run("scontrol", "update", f"node={node}", f"state={state}", "reason=moved")
            own = f"node_name = '{node}' and reason = 'moved'"
            wait_for(lambda: sql(f"select count(*) from alpha_event_table where {own}") == "1")
            run("scontrol", "update", f"node={node}", "state=resume")
            wait_for(lambda: sql(f"select count(*) from alpha_event_table where {own} and time_end > 0") == "1")
            sql(f"update alpha_event_table set {moved(begin, end)} where {own}")
        for number, (_, _, begin, end) in zip(numbers, JOBS):
            eligible = BEGIN + int(begin * HOUR) - 600
            sql(f"update alpha_job_table set {moved(begin, end)}, time_submit = {eligible}, time_eligible = {eligible} "
                f"where id_job = {number}")
        sql(f"update alpha_event_table set time_start = {BEGIN - DAY} where node_name = '' order by time_start limit 1")
        run("sacctmgr", "-i", "rollup", *TIMES)
        yield


def test_hours_by_account_agree_with_sreport(past):
    report = sreport("AccountUtilizationByUser", "format=Account,Login,TresName,Used")
    expected = {(account, tres): int(used) for account, user, tres, used in report if not user and account != "root"}
    found = {(row["account"], tres): round(row[key] * HOUR) for row in rows("top", "--by", "account", *WINDOW)
             for tres, key in (("cpu", "cpu_hours"), ("gres/gpu", "gpu_hours"))}
    assert found == expected
    assert found["physics", "gres/gpu"] == 7 * HOUR


def test_capacity_agrees_with_sreport_live_and_saved_and_stored(past):
    # sreport calls idle hours planned while a job waits for them.
    report = sreport("utilization")
    expected = {tres.split("/")[-1]: [int(held), int(down) + int(planned_down), int(idle) + int(planned), int(total)]
                for _, tres, held, down, planned_down, idle, planned, total in report}
    assert expected["gpu"][1] == 4 * 2.5 * HOUR
    write("saved/jobs.psv", run("sacct", "-aXP", "-S", TIMES[0], "-E", TIMES[1], "-o",
                                "JobID,User,Cluster,Partition,State,Start,End,Elapsed,AllocTRES,NodeList").stdout)
    write("saved/nodes.txt", run("sinfo", "-N", "-o", "%N %P %c %z %m %G").stdout)
    write("saved/events.txt", run("sacctmgr", "show", "events", "All_Clusters", "All_Time").stdout)
    sluice("ingest", "--store", "store", *WINDOW)
    for source in ((), ("--input", "saved"), ("--input", "store")):
        found = {row["resource"]: [round(row[f"{key}_hours"] * HOUR) for key in ("held", "down", "idle", "total")]
                 for row in rows("capacity", *source, *WINDOW) if row["total_hours"]}
        assert found == expected, source
