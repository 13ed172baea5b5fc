#!/usr/bin/env python3
"""Invent three days of a small site that has no Jobstats.

    history.psv        sacct -P with steps, for the cluster "example"
    nic1/gpuNN.csv     nvidia-smi logs of nodes whose jobs hold all four GPUs
    nic2/gpuNN.prom    dcgm-exporter scrapes of shared nodes, with job labels
    answers.json       by job id, the mean GPU utilization; null on the node that has no telemetry
"""

import argparse
import dataclasses
import json
import pathlib
import random
import time
from typing import Iterator, Optional

END = 1773144000  # 2026-03-10T12:00:00Z
BEGIN, PERIOD, GPUS = END - 3 * 86400, 60, 4
# How busy each user keeps a GPU or a core, in percent.
HABITS = {"u101": 88, "u102": 12, "u103": 71, "u104": 93, "u105": 21, "u106": 64}
HEADER = ("JobID|JobIDRaw|Cluster|User|Account|Partition|QOS|State|Submit|Eligible|Start|End|ElapsedRaw|TimelimitRaw|"
          "NNodes|NCPUS|AllocTRES|NodeList|TotalCPU|MaxRSS|JobName")


@dataclasses.dataclass
class Job:
    number: int
    user: str
    node: str
    gpus: list[int]
    start: int
    end: int
    samples: list[int] = dataclasses.field(default_factory=list)

    def lines(self) -> Iterator[str]:
        elapsed, cores = self.end - self.start, 8 * len(self.gpus) or 64
        used = elapsed * cores * HABITS[self.user] // 100
        cpu = f"{used // 86400}-{time.strftime('%H:%M:%S', time.gmtime(used))}"
        tres = f"cpu={cores},{f'gres/gpu={len(self.gpus)},' if self.gpus else ''}mem={4 * cores}G,node=1"
        times = f"{self.start - 90}|{self.start - 90}|{self.start}|{self.end}|{elapsed}"
        partition, name = ("gpu", "train") if self.gpus else ("cpu", "simulate")
        yield (f"{self.number}|{self.number}|example|{self.user}|research|{partition}|normal|COMPLETED|{times}|720|"
               f"1|{cores}|{tres}|{self.node}|{cpu}||{name}\n")
        yield (f"{self.number}.batch|{self.number}.batch|example||research|||COMPLETED|{times}||"
               f"1|{cores}|{tres}|{self.node}|{cpu}|{2 * cores}G|batch\n")


class Site:
    def __init__(self, seed: int) -> None:
        self.dice = random.Random(seed)
        self.jobs: list[Job] = []

    def fill(self, node: str, gpus: list[int]) -> None:
        start = BEGIN + self.dice.randrange(600)
        while start + 3600 < END:
            end = min(END - 1, start + self.dice.randrange(3600, 36000))
            self.jobs.append(Job(5000 + len(self.jobs), self.dice.choice(list(HABITS)), node, gpus, start, end))
            start = end + self.dice.choice([0, 30, 900])

    def samples(self, node: str) -> Iterator[tuple[int, int, int, Optional[Job]]]:
        """Time, GPU, utilization and owner."""
        jobs = [job for job in self.jobs if job.node == node]
        for now in range(BEGIN, END, PERIOD):
            running = [job for job in jobs if job.start <= now < job.end]
            for gpu in range(GPUS):
                owner = next((job for job in running if gpu in job.gpus), None)
                busy = HABITS[owner.user] + self.dice.randint(-6, 6) if owner else 0
                if owner:
                    owner.samples.append(busy)
                yield now, gpu, busy, owner

    def smi_log(self, node: str) -> Iterator[str]:
        yield "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB]\n"
        for now, gpu, busy, _ in self.samples(node):
            # With the Z, so that the site is the same in any time zone.
            stamp = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(now))
            yield f"{stamp}, {gpu}, {busy} %, {700 * busy} MiB, 81920 MiB\n"

    def scrapes(self, node: str) -> Iterator[str]:
        for now, gpu, busy, owner in self.samples(node):
            labels = f'{{gpu="{gpu}",Hostname="{node}",hpc_job="{owner.number if owner else ""}"}}'
            for metric, value in (("GPU_TEMP", 30 + busy // 2), ("GPU_UTIL", busy), ("FB_USED", 700 * busy)):
                yield f"DCGM_FI_DEV_{metric}{labels} {value} {now}000\n"


def write(path: pathlib.Path, lines: Iterator[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        file.writelines(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=pathlib.Path)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()

    site = Site(options.seed)
    for node in ("gpu01", "gpu02", "gpu03"):
        site.fill(node, [0, 1, 2, 3])
        write(options.folder / "nic1" / f"{node}.csv", site.smi_log(node))
    for node in ("gpu04", "gpu05"):
        for gpus in ([0, 1], [2], [3]):
            site.fill(node, gpus)
        write(options.folder / "nic2" / f"{node}.prom", site.scrapes(node))
    site.fill("gpu06", [0])
    for number in range(1, 5):
        site.fill(f"cpu{number:02}", [])

    lines = [line for job in sorted(site.jobs, key=lambda job: job.start) for line in job.lines()]
    write(options.folder / "history.psv", iter([HEADER + "\n"] + lines))
    answers = {job.number: sum(job.samples) / len(job.samples) if job.samples else None for job in site.jobs}
    write(options.folder / "answers.json", iter([json.dumps(answers)]))


if __name__ == "__main__":
    main()
