#!/usr/bin/env python3
"""Invent six weeks of a center with two clusters, for the demo's page and the manual.

    history.psv             sacct -P with steps, for the clusters "example" and "teaching"
    nodes.txt, events.txt   what sinfo and sacctmgr would show
    nic1/, nic2/            nvidia-smi logs of the GPU nodes but one
"""

import argparse
import dataclasses
import pathlib
import random
import time
from typing import Iterator

END = 1773144000  # 2026-03-10T12:00:00Z
BEGIN, PERIOD, GPUS, CORES, HOUR = END - 42 * 86400, 240, 4, 64, 3600
HEADER = ("JobID|JobIDRaw|Cluster|User|Account|Partition|QOS|State|Submit|Eligible|Start|End|ElapsedRaw|TimelimitRaw|"
          "NNodes|NCPUS|AllocTRES|NodeList|TotalCPU|MaxRSS|TRESUsageInTot|JobName\n")


@dataclasses.dataclass(frozen=True)
class User:
    name: str
    account: str
    job_name: str
    busy_pct: int
    works: tuple[float, float] = (0, 1)  # from and to these shares of a job


@dataclasses.dataclass(frozen=True)
class Node:
    cluster: str
    name: str
    gpu_model: str = ""
    longest_gap_hours: int = 2

    @property
    def partition(self) -> str:
        return "gpu" if self.gpu_model else "cpu"


@dataclasses.dataclass(frozen=True)
class Job:
    number: int
    user: User
    node: Node
    eligible: int
    start: int
    end: int


USERS = [User("amara", "vision", "train-detector", 90), User("bo", "vision", "finetune", 84, (0, 0.35)),
         User("chen", "language", "pretrain", 94), User("dara", "language", "notebook", 14),
         User("eli", "language", "evaluate", 76, (0.4, 1)), User("farah", "chemistry", "md-run", 81),
         User("gus", "chemistry", "docking", 38), User("hana", "climate", "downscale", 72),
         User("ivan", "genomics", "basecall", 58), User("jo", "climate", "ensemble", 88)]
NODES = [*(Node("example", f"gpu0{number}", "h100", 1) for number in (1, 2, 3)),
         *(Node("example", f"gpu0{number}", "a100", 14) for number in (4, 5, 6)),
         *(Node("example", f"cpu0{number}", "", 3) for number in range(1, 9)),
         *(Node("teaching", f"lab0{number}", "", 40) for number in (1, 2))]
DOWN = {"gpu02": (BEGIN + 400 * HOUR, BEGIN + 520 * HOUR), "cpu03": (BEGIN + 150 * HOUR, BEGIN + 330 * HOUR)}


def stamp(epoch: int) -> str:
    # With the Z, so that the center is the same in any time zone.
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(epoch))


def jobs_on(node: Node, first_number: int, dice: random.Random) -> Iterator[Job]:
    down_from, down_to = DOWN.get(node.name, (0, 0))
    start, number = BEGIN + dice.randrange(HOUR), first_number
    while (end := min(END - 1, start + dice.randrange(2 * HOUR, 22 * HOUR))) > start + HOUR:
        if start < down_to and end > down_from:
            start = down_to
            continue
        wait = dice.expovariate(node.longest_gap_hours / (4 * HOUR)) * (0.4 + (start - BEGIN) / (END - BEGIN))
        yield Job(number, dice.choice(USERS), node, start - int(wait), start, end)
        start, number = end + dice.randrange(node.longest_gap_hours * HOUR), number + 1


def records(job: Job) -> str:
    node, user, elapsed = job.node, job.user, job.end - job.start
    used = elapsed * CORES * user.busy_pct // 100
    cpu = f"{used // 86400}-{time.strftime('%H:%M:%S', time.gmtime(used))}"
    gpus = f"gres/gpu={GPUS},gres/gpu:{node.gpu_model}={GPUS}," if node.gpu_model else ""
    times = f"{job.eligible}|{job.eligible}|{job.start}|{job.end}|{elapsed}"
    shape = f"1|{CORES}|cpu={CORES},{gpus}mem=256G,node=1|{node.name}|{cpu}"
    # Slurm adds up the peaks of a task's GPUs.
    usage = f"cpu={cpu},{f'gres/gpuutil={GPUS * (user.busy_pct + 6)},' if gpus else ''}mem=128G"
    return (f"{job.number}|{job.number}|{node.cluster}|{user.name}|{user.account}|{node.partition}|normal|COMPLETED|"
            f"{times}|1440|{shape}|||{user.job_name}\n"
            f"{job.number}.batch|{job.number}.batch|{node.cluster}||{user.account}|||COMPLETED|{times}||{shape}|128G|"
            f"{usage}|batch\n")


def smi_log(jobs: list[Job], dice: random.Random) -> Iterator[str]:
    yield "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB]\n"
    for job, next_start in zip(jobs, [*(job.start for job in jobs[1:]), END]):
        for now in range(job.start, next_start, PERIOD):
            works = job.user.works[0] <= (now - job.start) / (job.end - job.start) < job.user.works[1]
            busy, when = job.user.busy_pct + dice.randint(-6, 6) if works else 0, stamp(now)
            yield from (f"{when}, {gpu}, {busy} %, {700 * busy} MiB, 81920 MiB\n" for gpu in range(GPUS))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path)
    folder = parser.parse_args().folder
    dice = random.Random(1)
    jobs = {node: list(jobs_on(node, 10000 + 200 * place, dice)) for place, node in enumerate(NODES)}
    for place, node in enumerate(NODES[:5]):
        card = folder / f"nic{1 + place // 3}"
        card.mkdir(parents=True, exist_ok=True)
        (card / f"{node.name}.csv").write_text("".join(smi_log(jobs[node], dice)))
    (folder / "history.psv").write_text(HEADER + "".join(records(job) for node in NODES for job in jobs[node]))
    (folder / "nodes.txt").write_text("CLUSTER|PARTITION|CPUS|SOCKETS|CORES|THREADS|MEMORY|GRES|NODELIST\n" + "".join(
        f"{node.cluster}|{node.partition}|{CORES}|2|{CORES // 2}|1|262144|"
        f"{f'gpu:{node.gpu_model}:{GPUS}' if node.gpu_model else '(null)'}|{node.name}\n" for node in NODES))
    outages = [("example", name, *span) for name, span in DOWN.items()] + [("teaching", "lab01", BEGIN - HOUR, BEGIN)]
    (folder / "events.txt").write_text("Cluster|NodeName|TimeStart|TimeEnd|State\n" + "".join(
        f"{cluster}|{name}|{stamp(start)}|{stamp(end)}|DOWN\n" for cluster, name, start, end in outages))


if __name__ == "__main__":
    main()
