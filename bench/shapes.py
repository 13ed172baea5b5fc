"""Inputs that are large in just one way, and so regular that the right answer is known."""

import pathlib
import shutil
import time
from typing import Iterable

from inputs import kept

HEADER = ("JobID|JobIDRaw|User|Cluster|Account|Partition|State|Submit|Start|End|ElapsedRaw|TimelimitRaw|NNodes|NCPUS|"
          "AllocTRES|NodeList|TotalCPU|JobName\n")
START, HOUR, DAY = 1704067200, 3600, 86400  # 2024-01-01, UTC
FIRST_ID = 1_000_000


def iso_time(epoch: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(epoch))


def job(number: int, user: int, start: int, nodes: int = 1, job_id: str = "") -> str:
    """An hour on one GPU of each node, with a tenth of its cores in use."""
    raw, hosts = FIRST_ID + number, f"node[0-{nodes - 1}]" if nodes > 1 else "node0"
    return (f"{job_id or raw}|{raw}|user{user}|lab|physics|gpu|COMPLETED|{start}|{start}|{start + HOUR}|{HOUR}|120|"
            f"{nodes}|{10 * nodes}|cpu={10 * nodes},gres/gpu={nodes},mem={64 * nodes}G,node={nodes}|{hosts}|"
            f"{nodes // 24}-{nodes % 24:02}:00:00|train\n")


def write_dump(path: pathlib.Path, jobs: Iterable[str]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with open(path, "w") as file:
        file.write(HEADER)
        file.writelines(jobs)


def a_job_a_day(users: int, days: int) -> pathlib.Path:
    jobs = (job(day * users + user, user, START + day * DAY) for day in range(days) for user in range(users))
    return kept(f"daily-{users}-{days}.psv", lambda path: write_dump(path, jobs))


def dumps(periods: int, days: int, jobs: int) -> pathlib.Path:
    """A folder with a dump for each period of so many days, which holds all its jobs from start to end."""
    def make(folder: pathlib.Path) -> None:
        for period in range(periods):
            begin, span = START + period * days * DAY + 1, days * DAY - 2 * HOUR
            write_dump(folder / f"{period:04}.psv",
                       (job(period * jobs + index, index % 100, begin + span * index // jobs) for index in range(jobs)))

    return kept(f"dumps-{periods}-{days}-{jobs}", make)


def array(tasks: int) -> pathlib.Path:
    jobs = (job(task, 0, START + task, job_id=f"{FIRST_ID}_{task}") for task in range(tasks))
    return kept(f"array-{tasks}.psv", lambda path: write_dump(path, jobs))


def copies(dump: pathlib.Path, times: int) -> pathlib.Path:
    def make(folder: pathlib.Path) -> None:
        folder.mkdir()
        for copy in range(times):
            shutil.copyfile(dump, folder / f"{copy:02}.psv")

    return kept(f"{dump.stem}-copies-{times}", make)


def logged_nodes(nodes: int, jobs: int) -> pathlib.Path:
    """A folder with history.psv and logs/, in which every job has all nodes and the logs cover the first job."""
    def make(folder: pathlib.Path) -> None:
        write_dump(folder / "history.psv", (job(turn, turn % 100, START + 2 * HOUR * turn, nodes)
                                            for turn in range(jobs)))
        log = "timestamp, index, utilization.gpu [%], memory.used [MiB], memory.total [MiB], power.draw [W]\n"
        for epoch in range(START, START + HOUR + 1, 30):
            log += f"{time.strftime('%Y/%m/%d %H:%M:%S', time.gmtime(epoch))}.000, 0, 50 %, 900 MiB, 81920 MiB, 200 W\n"
        (folder / "logs").mkdir()
        for node in range(nodes):
            (folder / "logs" / f"node{node}.csv").write_text(log)

    return kept(f"wide-{nodes}-{jobs}", make)
