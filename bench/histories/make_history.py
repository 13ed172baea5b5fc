#!/usr/bin/env python3
"""Write a synthetic `sacct -a -X -P` history to standard output.

The output has a header line, epoch times and Jobstats "JS1:" summaries in
AdminComment, and is ordered by submit time. Jobs are submitted during the
--days days before --end (UTC), which is also the moment of the snapshot: what
has not finished by then is RUNNING or PENDING. A few older jobs are still in
the queue. The same arguments give the same bytes for a given zlib.

    cluster  partition  nodes                   cores  GB    GPUs per node
    alder    cpu        alder-c001..400         48     190
    alder    serial     alder-s001..040         48     190
    alder    bigmem     alder-m001..012         96     1500
    birch    gpu        birch-g001..048         48     1000  4 x 80 GB, typed TRES
    birch    gpu-short  birch-g001..048         48     1000  4 x 80 GB, typed TRES
    birch    hopper     birch-h001..024         96     1500  8 x 80 GB, typed TRES
    birch    cpu        birch-c001..120         32     256
    cedar    compute    cedar-n001..200         128    500
    cedar    accel      cedar-a001..032         32     256   2 x 32 GB, untyped TRES
"""

import argparse
import base64
import bisect
import collections
import datetime
import itertools
import json
import math
import random
import struct
import sys
import zlib
from typing import Any, Iterator, NamedTuple, Optional, Sequence, TypeVar

HEADER = ("JobID|User|Cluster|Account|Partition|CPUTimeRAW|ElapsedRaw|TimelimitRaw|NNodes|NCPUS|"
          "AllocTRES|Submit|Eligible|Start|End|QOS|State|AdminComment|JobName")
HOUR, DAY, GIB = 3600, 86400, 1 << 30
T = TypeVar("T")
Nodes = dict[str, dict[str, Any]]


class Partition(NamedTuple):
    cluster: str
    name: str
    prefix: str
    nodes: int
    cores: int
    mem_gb: int
    gpus: int
    gpu_gb: int
    gpu_type: str
    max_hours: int


A_CPU = Partition("alder", "cpu", "alder-c", 400, 48, 190, 0, 0, "", 144)
A_SER = Partition("alder", "serial", "alder-s", 40, 48, 190, 0, 0, "", 144)
A_MEM = Partition("alder", "bigmem", "alder-m", 12, 96, 1500, 0, 0, "", 96)
B_GPU = Partition("birch", "gpu", "birch-g", 48, 48, 1000, 4, 80, "a100", 144)
B_SHORT = Partition("birch", "gpu-short", "birch-g", 48, 48, 1000, 4, 80, "a100", 24)
B_HOP = Partition("birch", "hopper", "birch-h", 24, 96, 1500, 8, 80, "h100", 72)
B_CPU = Partition("birch", "cpu", "birch-c", 120, 32, 256, 0, 0, "", 144)
C_CPU = Partition("cedar", "compute", "cedar-n", 200, 128, 500, 0, 0, "", 96)
C_GPU = Partition("cedar", "accel", "cedar-a", 32, 32, 256, 2, 32, "", 96)
CPU_PARTS = [A_CPU, C_CPU, B_CPU, A_SER, A_MEM]
GPU_PARTS = [B_GPU, C_GPU, B_HOP, B_SHORT]
WIDE_PARTS = [A_CPU, C_CPU, B_CPU]

# habit -> partitions its users call home. The first six habits are harmless.
HABITS = {
    "small": CPU_PARTS,
    "mpi": WIDE_PARTS,
    "training": GPU_PARTS,
    "sweep": [A_SER, B_CPU, A_CPU],
    "gpu-sweep": [B_SHORT, B_GPU, C_GPU],
    "notebook": [B_GPU, A_CPU, C_GPU, C_CPU],
    "idle-gpu": [B_GPU, C_GPU, B_HOP],            # --zero-util-gpu-hours
    "slow-gpu": [B_GPU, C_GPU, B_HOP],            # --low-gpu-efficiency
    "gpu-memory": [B_GPU, C_GPU, B_HOP],          # --too-much-cpu-mem-per-gpu
    "gpu-cores": [B_GPU, C_GPU, B_HOP],           # --too-many-cores-per-gpu
    "tiny-gpu": [B_GPU, B_HOP, C_GPU],            # --gpu-model-too-powerful
    "spread-gpu": [B_GPU, B_HOP, C_GPU],          # --multinode-gpu-fragmentation
    "long-limit-gpu": [B_GPU, B_HOP, C_GPU],      # --excessive-time-gpu
    "idle-nodes": WIDE_PARTS,                     # --zero-cpu-utilization
    "memory": [A_CPU, A_MEM, C_CPU],              # --excess-cpu-memory
    "slow-cpu": WIDE_PARTS,                       # --low-cpu-efficiency
    "one-thread": [A_CPU, C_CPU, A_SER, B_CPU],   # --serial-allocating-multiple
    "spread-cpu": WIDE_PARTS,                     # --multinode-cpu-fragmentation
    "long-limit-cpu": WIDE_PARTS,                 # --excessive-time-cpu
}
GPU_HABITS = [h for h in HABITS if "gpu" in h or h == "training"]
CPU_HABITS = [h for h in HABITS if h not in GPU_HABITS and h != "notebook"]
MULTINODE_HABITS = ("mpi", "idle-nodes", "spread-cpu", "slow-cpu", "long-limit-cpu")
ACCOUNTS = "astro bio chem civil cs econ geo math mech neuro physics psych".split()
LIMIT_HOURS = [1, 2, 3, 4, 6, 8, 12, 18, 24, 36, 48, 72, 96, 120, 144]
NAMES = ["run.sh", "relax", "md_prod", "train", "finetune-7b", "wrap", "bash", "align reads", "post",
         "scf", "mesh_v2", "eval", "mcmc", "fit,stage2", "zcat|sort|uniq", "a|b", "données_été",
         "模拟-3", "λ=0.5|β=2", 'say "hi"']
NOTEBOOKS = ["sys/dashboard/sys/jupyter", "sys/dashboard/sys/rstudio", "interactive"]


class Dice:
    """Draws built on random() alone, whose sequence is the same in every Python 3."""

    def __init__(self, seed: int) -> None:
        self.unit = random.Random(seed).random

    def chance(self, p: float) -> bool:
        return self.unit() < p

    def real(self, low: float, high: float) -> float:
        return low + (high - low) * self.unit()

    def whole(self, low: int, high: int) -> int:
        return low + int((high - low + 1) * self.unit())

    def log_real(self, low: float, high: float) -> float:
        return float(low * (high / low) ** self.unit())

    def pick(self, items: Sequence[T]) -> T:
        return items[int(len(items) * self.unit())]


class User(NamedTuple):
    name: str
    uid: int
    account: str
    habit: str
    home: Partition
    away: Partition
    bias: float


def make_users(dice: Dice, count: int) -> tuple[list[User], list[float]]:
    """Return the users and their cumulative, Zipf-like shares of the submissions."""
    habits = list(HABITS)
    users: list[User] = []
    names: set[str] = set()
    seen: collections.Counter[str] = collections.Counter()
    while len(users) < count:
        name = "".join(dice.pick("bdfgklmnprstvz") + dice.pick("aeiou") for _ in range(dice.whole(2, 3)))
        if dice.chance(0.3):
            name += str(dice.whole(1, 99))
        if name in names:
            continue
        names.add(name)
        i = len(users)
        # The first 133 users cover every habit seven times; most later ones are harmless.
        habit = habits[i % len(habits)] if i < 7 * len(habits) or dice.chance(0.3) else dice.pick(habits[:6])
        home = HABITS[habit][seen[habit] % len(HABITS[habit])]
        seen[habit] += 1
        away = dice.pick(GPU_PARTS if home.gpus and dice.chance(0.7) else CPU_PARTS)
        users.append(User(name, 20000 + i, dice.pick(ACCOUNTS), habit, home, away, dice.unit()))
    users.sort(key=lambda _: dice.unit())
    return users, list(itertools.accumulate((rank + 6) ** -0.9 for rank in range(count)))


class Plan:
    """What one submission asks for and how well it uses it; shared by the tasks of an array."""

    def __init__(self, dice: Dice, user: User) -> None:
        part = user.home
        habit: Optional[str] = user.habit
        if dice.chance(0.12):
            part, habit = user.away, None
        elif dice.chance(0.15):
            habit = None
        if dice.chance(0.03):
            habit = dice.pick(GPU_HABITS if part.gpus else CPU_HABITS)
        if habit is None or (habit in MULTINODE_HABITS and part not in WIDE_PARTS):
            habit = "training" if part.gpus else "small"
        bias = user.bias
        self.part, self.name, self.tasks = part, dice.pick(NAMES), 1
        self.nodes, self.gpus, self.mem_gb = 1, 0, 0   # gpus, cores and mem_gb are per node
        self.cpu_eff = dice.real(0.72, 0.99)
        self.mem_eff = dice.real(0.3, 0.92)
        self.gpu_util = dice.real(45, 98)
        self.gpu_mem = dice.real(0.25, 0.97)
        self.time_used = dice.real(0.35, 0.97)
        self.idle_gpus = self.idle_nodes = 0
        self.seconds = dice.log_real(900, 40 * HOUR)
        if part.gpus:
            self.gpus = dice.pick([1, 1, 1, 2, part.gpus])
            self.cores = self.gpus * dice.pick([1, 2, 4, 8, 12])
            self.mem_gb = self.gpus * dice.pick([16, 32, 64, 100])
            self.cpu_eff = dice.real(0.3, 0.98)
        else:
            self.cores = dice.pick([1, 1, 2, 4, 8, 16, part.cores])

        if habit == "mpi":
            self.nodes, self.cores = int(dice.log_real(2, 8 + 56 * bias)), part.cores
        elif habit == "training" and dice.chance(0.2):
            self.nodes, self.gpus = int(dice.log_real(2, 4 + 12 * bias)), part.gpus
            self.cores, self.mem_gb = 8 * part.gpus, 64 * part.gpus
        elif habit in ("sweep", "gpu-sweep"):
            self.tasks = int(dice.log_real(2, 40))
            self.seconds = dice.log_real(120, 6 * HOUR)
            if part.gpus:
                self.gpus, self.cores, self.mem_gb = 1, dice.pick([1, 4, 8]), 32
            else:
                self.cores = dice.pick([1, 1, 2, 4])
        elif habit == "notebook":
            self.name, self.seconds = dice.pick(NOTEBOOKS), dice.log_real(HOUR, 20 * HOUR)
            self.cpu_eff, self.gpu_util = dice.real(0.01, 0.3), dice.log_real(0.2, 30)
            self.idle_gpus = self.gpus if dice.chance(0.3) else 0
        elif habit == "idle-gpu":
            self.gpus = dice.whole(1, part.gpus)
            self.cores, self.mem_gb = 4 * self.gpus, 32 * self.gpus
            self.idle_gpus = max(1, self.gpus - dice.whole(0, 1))
        elif habit == "slow-gpu":
            self.gpu_util, self.seconds = dice.real(2, 8 + 25 * bias), dice.log_real(2 * HOUR, 60 * HOUR)
            self.gpu_mem = dice.real(0.05, 0.95)
        elif habit == "gpu-memory":
            self.gpus, self.cores = dice.whole(1, max(1, part.gpus // 2 - 1)), dice.pick([4, 8])
            self.mem_gb, self.mem_eff = int(part.mem_gb * dice.real(0.55, 0.95)), dice.log_real(0.02, 0.9)
        elif habit == "gpu-cores":
            self.gpus = dice.whole(1, max(1, part.gpus // 2 - 1))
            self.cores, self.cpu_eff = dice.whole(part.cores * 5 // 8, part.cores), dice.log_real(0.02, 0.95)
        elif habit == "tiny-gpu":
            self.gpus, self.cores, self.mem_gb = dice.pick([1, 1, 1, 2]), dice.pick([1, 1, 2, 4]), 32
            self.gpu_util, self.gpu_mem = dice.log_real(0.3, 22), dice.real(0.01, 0.15)
        elif habit == "spread-gpu":
            self.nodes, self.gpus = dice.whole(2, 7), dice.whole(1, part.gpus // 2)
            self.cores, self.mem_gb = 4 * self.gpus, 32 * self.gpus
        elif habit in ("long-limit-gpu", "long-limit-cpu"):
            self.seconds, self.time_used = dice.log_real(1800, 9 * HOUR), dice.real(0.02, 0.08 + 0.2 * bias)
            if not part.gpus:
                self.nodes, self.cores = dice.whole(1, 8), part.cores
        elif habit == "idle-nodes":
            self.nodes = dice.whole(1, 6)
            self.cores = dice.pick([2, 8, part.cores, part.cores])
            self.idle_nodes = max(1, self.nodes - 1) if dice.chance(0.6) else 0
        elif habit == "memory":
            self.cores, self.mem_gb = dice.pick([1, 2, 4, 8, 16]), int(part.mem_gb * dice.real(0.5, 0.98))
            self.mem_eff, self.seconds = dice.real(0.01, 0.08 + 0.3 * bias), dice.log_real(4 * HOUR, 70 * HOUR)
        elif habit == "slow-cpu":
            self.nodes, self.cores = dice.whole(1, 12), part.cores
            self.cpu_eff, self.seconds = dice.real(0.08, 0.2 + 0.5 * bias), dice.log_real(3 * HOUR, 60 * HOUR)
        elif habit == "one-thread":
            self.cores = dice.pick([2, 4, 6, 8, 12, 16, 20, 32])
            self.cpu_eff, self.seconds = dice.real(0.8, 1.0) / self.cores, dice.log_real(2 * HOUR, 50 * HOUR)
            self.tasks = dice.whole(2, 12) if dice.chance(0.15) else 1
        elif habit == "spread-cpu":
            self.nodes, self.cores = dice.whole(2, 16), dice.pick([1, 2, 4, 8, 12, 16])
        if not self.mem_gb:
            self.mem_gb = max(2, self.cores * part.mem_gb // part.cores)

        wanted = self.seconds / self.time_used / HOUR
        hours = min(part.max_hours, LIMIT_HOURS[min(bisect.bisect(LIMIT_HOURS, wanted), len(LIMIT_HOURS) - 1)])
        self.limit_minutes = 60 * hours
        self.qos = "short" if hours <= 24 else "medium" if hours <= 72 else "long"
        if dice.chance(0.06):
            self.qos = dice.pick(["debug", "scavenge"])
        # Some jobs get one core fewer on the last node, so that cores per node is fractional.
        self.short_by = 1 if habit == "spread-cpu" and self.cores > 1 and dice.chance(0.3) else 0

    def total_cores(self) -> int:
        return self.nodes * self.cores - self.short_by

    def tres(self) -> str:
        cores, gpus, mem = self.total_cores(), self.nodes * self.gpus, self.nodes * self.mem_gb
        gres = f"gres/gpu={gpus}," if gpus else ""
        if gpus and self.part.gpu_type:
            gres = f"gres/gpu:{self.part.gpu_type}={gpus},{gres}"
        size = f"{mem // 1024}T" if mem % 1024 == 0 else f"{mem}G"
        return f"billing={cores + 10 * gpus},cpu={cores},{gres}mem={size},node={self.nodes}"


def sample(value: float) -> float:
    """A Prometheus sample as Jobstats keeps it: one decimal, or an integer when it had no fraction."""
    return int(value) if value == int(value) else round(value, 1)


def node_statistics(dice: Dice, plan: Plan, elapsed: int) -> Nodes:
    part, nodes = plan.part, {}
    first = dice.whole(1, part.nodes - plan.nodes + 1)
    for n in range(plan.nodes):
        cores = plan.cores - (plan.short_by if n == plan.nodes - 1 else 0)
        idle = n >= plan.nodes - plan.idle_nodes
        used = plan.mem_gb * GIB * plan.mem_eff * (0.001 if idle else dice.real(0.9, 1.05))
        node: dict[str, Any] = {
            "total_memory": plan.mem_gb * GIB,
            "used_memory": int(used) // 4096 * 4096,
            "total_time": 0 if idle else sample(elapsed * cores * plan.cpu_eff * dice.real(0.97, 1.0)),
            "cpus": cores}
        if plan.gpus:
            low = dice.whole(0, part.gpus - plan.gpus)
            total, memory, busy = {}, {}, {}
            for g in range(plan.gpus):
                minor, unused = str(low + g), g >= plan.gpus - plan.idle_gpus
                total[minor] = part.gpu_gb * GIB
                share = 0.009 if unused else plan.gpu_mem * dice.real(0.93, 1.0)
                memory[minor] = int(total[minor] * share) // 65536 * 65536
                busy[minor] = 0 if unused else sample(min(100, plan.gpu_util * dice.real(0.92, 1.06)))
            node.update(gpu_total_memory=total, gpu_used_memory=memory, gpu_utilization=busy)
        nodes[f"{part.prefix}{first + n:03d}"] = node
    return nodes


def spoil(dice: Dice, nodes: Nodes, elapsed: int) -> None:
    """Leave the gaps and overshoots that a missed or late scrape leaves."""
    node = dice.pick(list(nodes.values()))
    kind = dice.whole(0, 7 if "gpu_utilization" in node else 3)
    if kind == 0:
        del node["total_time"]
    elif kind == 1:
        del node["used_memory"]
    elif kind == 2:
        for each in nodes.values():
            each["total_time"] = sample(elapsed * each["cpus"] * dice.real(1.01, 1.3))
    elif kind == 3:
        for each in nodes.values():
            each["used_memory"] = int(each["total_memory"] * dice.real(1.01, 1.1))
    elif kind == 4:
        del node["gpu_utilization"]
    elif kind == 5:
        del node["gpu_total_memory"], node["gpu_used_memory"], node["gpu_utilization"]
    elif kind == 6:
        del node["gpu_used_memory"]
    else:
        for minor, total in node["gpu_total_memory"].items():
            node["gpu_used_memory"][minor] = total + GIB


def admin_comment(dice: Dice, plan: Plan, elapsed: int, end: int) -> str:
    if elapsed < 60:
        return "JS1:Short"
    luck = dice.unit()
    if luck < 0.015:
        return "JS1:None"
    if luck < 0.03:
        return ""
    nodes = node_statistics(dice, plan, elapsed)
    if luck < 0.05:
        spoil(dice, nodes, elapsed)
    text = json.dumps({"nodes": nodes, "total_time": elapsed, "gpus": plan.nodes * plan.gpus},
                      separators=(",", ":")).encode("ascii")
    # The gzip member that Python's gzip.compress() writes at the moment the job ends.
    member = (b"\x1f\x8b\x08\x00" + struct.pack("<I", end) + b"\x02\xff" + zlib.compress(text, 9)[2:-4]
              + struct.pack("<II", zlib.crc32(text), len(text)))
    return "JS1:" + base64.b64encode(member).decode("ascii")


def outcome(dice: Dice, plan: Plan, user: User) -> tuple[str, int]:
    """Return the final state and the run time of a job that starts."""
    limit = 60 * plan.limit_minutes
    seconds = max(1, min(int(plan.seconds * dice.real(0.8, 1.1)), limit - dice.whole(1, 600)))
    luck = dice.unit()
    if luck < 0.78:
        return "COMPLETED", seconds
    if luck < 0.83:
        return "FAILED", dice.whole(0, 90)
    if luck < 0.87:
        return "FAILED", int(seconds * dice.unit())
    if luck < 0.93:
        return f"CANCELLED by {user.uid}", int(seconds * dice.unit())
    if luck < 0.97:
        return "TIMEOUT", limit + dice.whole(0, 29)
    return dice.pick(["OUT_OF_MEMORY"] * 4 + ["NODE_FAIL", "PREEMPTED"]), int(seconds * dice.unit())


def submission(dice: Dice, user: User, number: int, submit: int, now: int, room: int, stuck: bool) -> Iterator[str]:
    """Yield the rows of one submission, at most `room` of them."""
    plan = Plan(dice, user)
    part, cores, tres = plan.part, plan.total_cores(), plan.tres()
    eligible = submit + (dice.whole(60, 2 * DAY) if dice.chance(0.05) or (stuck and dice.chance(0.5)) else 0)
    start = now if stuck else eligible + int(dice.log_real(1, 20 * DAY if dice.chance(0.03) else 5 * HOUR))
    tasks = min(plan.tasks, room)

    def row(jobid: object, partition: str, elapsed: int, limit: object, alloc: str, eligible: object, start: object,
            end: object, state: str, comment: str) -> str:
        return (f"{jobid}|{user.name}|{part.cluster}|{user.account}|{partition}|{elapsed * cores}|{elapsed}|"
                f"{limit}|{plan.nodes}|{cores}|{alloc}|{submit}|{eligible}|{start}|{end}|{plan.qos}|"
                f"{state}|{comment}|{plan.name}\n")

    for task in range(tasks):
        jobid = f"{number}_{task}" if plan.tasks > 1 else number
        if start >= now:
            if plan.tasks > 1:
                jobid = f"{number}_[{task}-{plan.tasks}{'%8' if dice.chance(0.3) else ''}]"
            limit = dice.pick(["Partition_Limit", "UNLIMITED"]) if dice.chance(0.1) else plan.limit_minutes
            partition = part.name
            if part in (B_GPU, A_SER) and dice.chance(0.15):
                partition = "gpu,hopper" if part.gpus else "serial,cpu"
            held = eligible >= now or dice.chance(0.05)
            yield row(jobid, partition, 0, limit, "", "Unknown" if held else eligible,
                      "Unknown", "Unknown", "PENDING", "")
            return
        if dice.chance(0.02):
            yield row(jobid, part.name, 0, plan.limit_minutes, "", eligible, "None", start,
                      f"CANCELLED by {user.uid}", "")
        else:
            state, elapsed = outcome(dice, plan, user)
            end = start + elapsed
            if end >= now:
                yield row(jobid, part.name, now - start, plan.limit_minutes, tres, eligible, start,
                          "Unknown", "RUNNING", "")
            else:
                yield row(jobid, part.name, elapsed, plan.limit_minutes, tres, eligible, start, end,
                          state, admin_comment(dice, plan, elapsed, end))
        start += dice.whole(0, 600)


def history(seed: int, jobs: int, days: int, now: int) -> Iterator[str]:
    """Yield exactly `jobs` rows."""
    dice = Dice(seed)
    users, shares = make_users(dice, max(20, min(jobs // 30, 133), int(jobs ** 0.58)))
    first = now - days * DAY
    backlog = sorted(first - dice.whole(0, 30 * DAY) for _ in range(min(jobs // 200, 16)))
    number, written = 1000000 + dice.whole(0, 7000000), 0
    while written < jobs:
        user = users[bisect.bisect(shares, dice.unit() * shares[-1])]
        stuck = bool(backlog)
        if stuck:
            submit = backlog.pop(0)
        else:
            # Spread submissions over the days, more densely in one half of each.
            day = days * (written + dice.unit()) / jobs
            submit = min(now - 1, first + int(DAY * (day + 0.1 * math.sin(2 * math.pi * day))))
        rows = list(submission(dice, user, number, submit, now, jobs - written, stuck))
        yield from rows
        written += len(rows)
        number += len(rows) + dice.whole(0, 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seed", type=int, required=True)
    parser.add_argument("--jobs", type=int, required=True, help="number of rows after the header")
    parser.add_argument("--days", type=int, default=7, help="days of submissions (default: 7)")
    parser.add_argument("--end", type=datetime.datetime.fromisoformat, default="2026-03-10T12:00:00",
                        help="moment of the snapshot, UTC unless it has an offset (default: 2026-03-10T12:00:00)")
    args = parser.parse_args()
    if args.jobs < 0 or args.days < 1:
        parser.error("--jobs must be at least 0 and --days at least 1")
    end = args.end if args.end.tzinfo else args.end.replace(tzinfo=datetime.timezone.utc)
    with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="\n", closefd=False) as output:
        output.write(HEADER + "\n")
        output.writelines(history(args.seed, args.jobs, args.days, int(end.timestamp())))


if __name__ == "__main__":
    main()
