"""Advice must have worked for the job that it is about, whatever accounting cannot tell."""

from harness import HOUR, NOW, rows
from plain_site import COLUMNS, dump, job


def advice():
    return rows("1", "--input", "jobs.psv")[0]["sbatch"].split()


def test_a_batch_step_alone_did_all_its_work_on_one_node():
    dump(job(1, "ann", cores=128, cpu_pct=25, NNodes=4, NodeList="n[1-4]", AllocTRES="cpu=128,mem=2048G,node=4"))
    assert "--cpus-per-task=32" in advice()


def test_a_requeued_job_gets_the_memory_of_its_largest_run():
    dump([*job(1, "ann", memory_gib=100, State="REQUEUED", ended=NOW - 9 * HOUR), *job(1, "ann", memory_gib=10)])
    assert "--mem=120G" in advice()


def test_a_job_that_may_have_had_gpus_is_not_told_that_all_went_well():
    dump(job(1, "ann", hours=100), columns=[name for name in COLUMNS if name != "AllocTRES"])
    assert "does not say if it had GPUs" in rows("1", "--input", "jobs.psv")[0]["finding_text"]
