"""--lost-work, --waste-summary and --silent-multinode, against figures worked out by hand."""

import contextlib
import json
import os
import time

import pytest

from exporter_site import collecting, counters
from harness import DEVICE, HOUR, NOW, NOW_TEXT, ROOT, SLUICE, appfile, rows, run, sluice, write
from mail_site import configure, mail, text_of
from servers import wait_for

INPUT = ("--input", "history.psv", "--now", NOW_TEXT)
TEMPLATES = ROOT / "config" / "email"


def reports(flag, *options):
    command = [SLUICE, flag, *INPUT, *options, "--format", "json"]
    alone = run(*command).stdout
    assert run("mpirun", "-np", 3, *command).stdout == alone
    return json.loads(alone)["reports"]


def pick(report, *keys):
    return [tuple(row[key] for key in keys) for row in report["rows"]]


def test_lost_work_by_cause_and_who_would_gain_from_checkpoints(history, smtp):
    for state in ("PREEMPTED", "NODE_FAIL", "REQUEUED", "TIMEOUT", "COMPLETED", "FAILED", "CANCELLED", "COMPLETED"):
        history.add("ana", hours=2.5, State=state)
    history.add("ben", hours=9, State="OUT_OF_MEMORY")
    history.add("ben", hours=9, State="TIMEOUT", JobName="interactive")
    history.add("cy", hours=8.75, State="TIMEOUT", gpus=0, Partition="cpu")
    configure(smtp, f"lost-work-1: {{cluster: lab, partitions: '*', cpu_hours_threshold: 71, "
                    f"email_file: {TEMPLATES}/lost_work.txt}}")
    [report] = reports("--lost-work")
    assert pick(report, "user", "lost_cpu_hours", "lost_gpu_hours", "lost_pct", "timeout_runs", "out_of_memory_runs",
                "savable_cpu_hours", "would_gain_from_checkpoints") == [
        ("ben", 144, 18, 100, 1, 1, 0, False), ("ana", 80, 10, 50, 1, 0, 64, True)]
    assert "no value" not in mail(flag="--lost-work").stderr
    assert "about 64 of those" in text_of(smtp.messages[0]) and smtp.take() == ["ana@example.org"]
    stateless = write("bare.psv", "JobID|User|Elapsed\n1|ana|01:00:00\n")
    assert "has no State column" in sluice("--lost-work", "--input", stateless).stderr


def test_unused_hours_are_ranked_by_their_cost(history, smtp):
    history.add("ana", hours=10, gpus=2, gpu_pct=25, cpu_pct=50)
    history.add("ben", hours=100, gpus=0, cpu_pct=10, Partition="cpu", Account="arts")
    history.add("ben", hours=100, gpus=0, Partition="cpu", Account="arts", AdminComment="")
    history.add("cy", hours=10, gpus=4, peak=0)
    users, accounts = reports("--waste-summary")
    keys = ("unused_gpu_hours", "unused_cpu_hours", "unused_gb_hours", "cpu_coverage", "unused_cost")
    assert pick(users, "user", *keys) == [("ana", 15, 40, 560, 1, None), ("ben", 0, 720, 5600, 0.5, None)]
    assert users["unmeasured_jobs"] == 2 and pick(accounts, "account") == [("science",), ("arts",)]

    configure(smtp, "")
    assert len(rows("--waste-summary", *INPUT)) == 4
    configure(smtp, "waste-summary-1: {core_hour_prices: {cpu: 0.1, '*': 0.2}, gpu_hour_prices: {gpu: 2},\n"
                    f"  gb_hour_prices: {{cpu: 0.001}}, cost_threshold: 38.01,\n"
                    f"  email_file: {TEMPLATES}/waste_summary.txt}}")
    assert pick(reports("--waste-summary")[0], "user", "unused_cost") == [("ben", 77.6), ("ana", 38)]
    assert "no value" not in mail(flag="--waste-summary").stderr
    assert "comes to 77.60" in text_of(smtp.messages[0]) and smtp.take() == ["ben@example.org"]
    configure(smtp, "waste-summary-1: {core_hour_prices: {cpu: '0,05'}}")
    assert "cpu must be a number" in sluice("--waste-summary", *INPUT, status=2).stderr
    configure(smtp, "waste-summary-1: {core_hour_prices: {cpu: 0,05}}")
    assert "with a point, not a comma" in sluice("--waste-summary", *INPUT, status=2).stderr


def test_the_preemptible_discount_and_idle_cloud_nodes(history):
    def job(partition, hours, ago_hours, state="COMPLETED", nodes="c1"):
        history.add("ana", hours=hours, gpus=0, cores=10, ended=NOW - int(ago_hours * HOUR), State=state,
                    Partition=partition, NodeList=nodes)

    # c1 is busy from 20 to 12.25 hours ago and from 12 to 8, and then sleeps until 4 hours ago.
    job("spot", 6, 14, "PREEMPTED")
    job("spot", 2.75, 12.25)
    job("spot", 4, 8, nodes="c[1-2]")
    job("spot", 3.25, 0.75)
    job("risky", 9, 1, "REQUEUED", "r1")
    job("risky", 1, 0, nodes="r1")
    write("config.yaml", "waste-summary-1: {core_hour_prices: {spot: 0.3, risky: 0.3, cloud: 1},\n"
          "  on_demand_partitions: {spot: cloud, risky: cloud},\n"
          "  suspend_time: {spot: 1800}, node_hour_prices: {spot: 4}}")
    assert pick(reports("--waste-summary")[2], "partition", "cost", "lost_cost", "on_demand_cost", "discount_pays",
                "idle_node_hours", "idle_node_cost") == [
        ("risky", 30, 27, 10, False, None, None), ("spot", 48, 18, 100, True, 1.8, 7)]


def test_gpu_energy_where_power_was_sampled(history):
    history.add("ana", hours=10, AdminComment="")
    write("n1.csv", "timestamp, index, utilization.gpu, power.draw [W]\n" + "".join(
        f"{second}, 0, 20, 150.00 W\n" for second in range(NOW - 11 * HOUR, NOW, 60)))
    users, _ = reports("--waste-summary", "--telemetry", "n1.csv")
    assert pick(users, "unused_gpu_hours", "unused_cpu_hours", "gpu_energy_kwh") == [(8, None, 1.5)]
    write("config.yaml", "waste-summary-1: {gpu_hour_prices: {GPU: 2, '*': 1}}")
    assert "No job ran in GPU" in sluice("--waste-summary", *INPUT, "--telemetry", "n1.csv").stdout


@pytest.mark.slow
def test_only_cards_counters_of_a_job_alone_on_its_nodes_show_silence(history, smtp):
    ports = {1: "pf0hpf", 2: "pf0hpf", 3: "pf0hpf", 4: "pf1hpf", 5: "pf0hpf", 6: "eth0", 7: "pf0hpf", 8: "pf0hpf"}
    for port in set(ports.values()):
        counters(port, 1000, 1000)
    with contextlib.ExitStack() as stack:
        for node, port in ports.items():
            stack.enter_context(collecting("--spool", f"n{node}.spool", "--node", f"n{node}", "--port", port,
                                           "--interval", "0.1"))
        wait_for(lambda: all(os.path.exists(f"n{node}.spool") and os.path.getsize(f"n{node}.spool") > 150
                             for node in ports))
        start = int(time.time()) + 1
        time.sleep(start + 1.5 - time.time())
        counters("pf1hpf", 1000, 1000 + 90 * 1024)
        time.sleep(start + 4.3 - time.time())
    for user, nodes in (("quiet", "n[1-2]"), ("near", "n[3-4]"), ("kernel", "n[5-6]"), ("shared", "n[7-8]"),
                        ("guest", "n8")):
        history.add(user, hours=4.5 / 3600, ended=start + 4, gpus=0, NodeList=nodes, NNodes=1 + ("[" in nodes))
    logs = [word for node in ports for word in ("--telemetry", f"n{node}.spool")]
    task = ["--silent-multinode", "--input", "history.psv", "--format", "json"]
    alone = sluice(*task, *logs).stdout
    assert run(*appfile([2, SLUICE, *task], [2, DEVICE, *logs])).stdout == alone
    [report] = json.loads(alone)["reports"]
    assert pick(report, "user", "kib_per_second_per_node") == [("quiet", 0)] and report["unmeasured_jobs"] == 2

    configure(smtp, f"silent-multinode-1: {{cluster: lab, partitions: gpu, max_kib_per_second: 11.3,\n"
                    f"  email_file: {TEMPLATES}/silent_multinode.txt}}")
    assert "no value" not in mail(*logs, flag="--silent-multinode", later=start + 60 - NOW).stderr
    assert smtp.take() == ["near@example.org", "quiet@example.org"]
