"""The invented sites on which the manual's commands run. Each fills a folder, with history.psv for its jobs."""

import random
import runpy
import shutil
import sys

import alert_site
import diagnosis_site
import plain_site
import test_impact
import test_review
from harness import DATA, DAY, HOUR, NOW, ROOT, run, write

NODES = "CLUSTER|PARTITION|CPUS|SOCKETS|CORES|THREADS|MEMORY|GRES|NODELIST\n"


def example(folder):
    run(sys.executable, ROOT / "scripts" / "example_site.py", folder)
    write(folder / "nodes.txt", NODES + "example|gpu|32|2|16|1|131072|gpu:4|gpu[01-06]\n"
                                        "example|cpu|64|2|32|1|262144|(null)|cpu[01-04]\n")
    write(folder / "events.txt", "Cluster|NodeName|TimeStart|TimeEnd|State\nexample|cpu01|1770000000|1770003600|DOWN\n")


def center(folder):
    run(sys.executable, ROOT / "scripts" / "example_center.py", folder)


def diagnoses(folder):
    diagnosis_site.make_site(folder)
    (folder / "jobs.psv").rename(folder / "history.psv")
    for number, card in enumerate(diagnosis_site.CARDS, 1):
        (folder / card).rename(folder / f"nic{number}")
    write(folder / "nodes.txt", NODES + "lab|main|8|1|8|1|524288|gpu:4|n[7001-7099]x0,n[7001-7099]x1\n")


def alerts(folder):
    alert_site.make_site(folder)
    write(folder / "nodes.txt", NODES + "lab|gpu|48|2|24|1|1024000|gpu:4|gpu[001-200]\n"
                                        "lab|cpu|64|2|32|1|262144|(null)|cpu[001-200]\n"
                                        "lab|spot|64|2|32|1|262144|(null)|spot[001-200]\n")


def mailed(folder):
    """Thirty weeks, and a mail history of the last fourteen. A letter raises a user's efficiency by 15 points."""
    test_impact.generate(1, effect_points=15)
    for name, new_name in (("jobs.psv", "history.psv"), ("site.yaml", "config.yaml"), ("mail", "mail")):
        shutil.move(name, folder / new_name)
    write(folder / "nodes.txt", NODES + "lab|main|128|2|64|1|524288|(null)|n1\n")


def collector(folder):
    scrapes = diagnosis_site.scrapes("gpu01", "7001", NOW - 2 * HOUR, [(120, {"idle": (1,)})], gpus=2)
    (folder / "gpu01.spool").write_bytes(diagnosis_site.spool(scrapes))


def slurmdbd(folder):
    saved = DATA / "newer_slurm" / "24.11" / "archive"
    shutil.copytree(saved, folder / "archive", ignore=shutil.ignore_patterns("*.txt"))
    shutil.copytree(saved, folder / "names", ignore=shutil.ignore_patterns("*_archive_*"))


def years(folder):
    """The center's users on three of its nodes, since 2024."""
    script, dice, jobs = runpy.run_path(ROOT / "scripts" / "example_center.py"), random.Random(1), []
    for node in (script["NODES"][place] for place in (0, 3, 6)):
        start = 1704067200 + dice.randrange(HOUR)
        while (end := start + dice.randrange(2 * HOUR, 23 * HOUR)) < NOW + 2 * DAY:
            jobs.append((start, end, node, dice.choice(script["USERS"])))
            start = end + dice.randrange(node.longest_gap_hours * HOUR)
    records = [script["records"](script["Job"](number, user, node, start - dice.randrange(HOUR), start, end))
               for number, (start, end, node, user) in enumerate(sorted(jobs, key=lambda job: job[0]), 1000)]
    write(folder / "history.psv", script["HEADER"] + "".join(records))
    write(folder / "nodes.txt", NODES + "example|gpu|64|2|32|1|262144|gpu:h100:4|gpu01\n"
          "example|gpu|64|2|32|1|262144|gpu:a100:4|gpu04\nexample|cpu|64|2|32|1|262144|(null)|cpu01\n")
    write(folder / "events.txt", "Cluster|NodeName|TimeStart|TimeEnd|State\nexample|cpu01|1704000000|1704003600|DOWN\n")


def miscounted(folder):
    """Accounting missed most of everybody's CPU time."""
    plain_site.dump([record for number in range(81) for record in plain_site.job(
        20000 + number, f"u{200 + number}", hours=8, cores=64, cpu_pct=5 if number else 90, Partition="cpu",
        Cluster="example" if number else "teaching")], folder / "history.psv")
    write(folder / "nodes.txt", NODES + "example|cpu|64|2|32|1|524288|(null)|n1\n")


def researcher(folder):
    """The week of the user ana: one job with a Jobstats summary, and an array."""
    jobs = [test_review.watched([[85, 0]], cpu_pct=30, number=4211, JobIDRaw=4211, JobName="train", NodeList="n0")]
    jobs += [test_review.job(f"4300_{task}", seconds=HOUR + 60 * task, busy=7, used_gib=4 + task / 20,
                             JobIDRaw=4300 + task, JobName="sweep", TimelimitRaw=180, Submit=NOW - DAY,
                             **({"State": "FAILED", "ExitCode": "1:0"} if task in (7, 31) else {}))
             for task in range(1, 41)]
    plain_site.dump([record for job in jobs for record in job], folder / "history.psv", test_review.COLUMNS)
    write(folder / "nodes.txt", NODES + "lab|main|8|1|8|1|32768|gpu:2|n[0-1]\n")


SITES = {site.__name__: site for site in (example, center, diagnoses, alerts, mailed, collector, slurmdbd, years,
                                          miscounted, researcher)}
