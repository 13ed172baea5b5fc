"""The invented sites on which the manual's commands run. Each fills a folder, with history.psv for its jobs."""

import shutil
import sys

import alert_site
import diagnosis_site
import test_impact
from harness import DATA, HOUR, NOW, ROOT, run, write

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


SITES = {site.__name__: site for site in (example, center, diagnoses, alerts, mailed, collector, slurmdbd)}
