"""The sacct, sinfo and sacctmgr of the manual's sites. They answer from the saved files in $MANUAL_SITE."""

import os
import sys
import time

SITE, NOW = os.environ["MANUAL_SITE"], int(os.environ["MANUAL_NOW"])
LONG = {"-S": "--starttime", "-E": "--endtime", "-o": "--format", "-M": "--clusters", "-j": "--jobs", "-u": "--user"}
FILTERS = {"--clusters": "Cluster", "--user": "User", "--partition": "Partition", "--accounts": "Account"}
FIELDS = ("JobID JobIDRaw SLUID Cluster User Account Partition QOS State Submit Eligible Start End ElapsedRaw "
          "TimelimitRaw NNodes NCPUS ReqCPUS NTasks AllocTRES ReqMem NodeList TotalCPU MaxRSS TRESUsageInTot ExitCode "
          "ConsumedEnergyRaw AdminComment JobName")


def options_of(words):
    words = iter(words)
    return dict((LONG[word], next(words)) if word in LONG else word.partition("=")[::2] for word in words)


def table(name):
    with open(f"{SITE}/{name}") as file:
        header, *lines = file.read().splitlines()
    return [dict(zip(header.split("|"), line.split("|"))) for line in lines]


def epoch(text):
    if text.startswith("now"):
        return NOW + 86400 * int(text[3:].removesuffix("days") or 0)
    return int(text[3:]) if text.startswith("uts") else time.mktime(time.strptime(text, "%Y-%m-%d"))


def is_listed(value, names):
    return names == "all" or value in names.split(",")


def is_wanted(job, options):
    if not all(is_listed(job.get(column), options.get(option, "all")) for option, column in FILTERS.items()):
        return False
    if "--jobs" in options:
        return any(is_listed(id, options["--jobs"]) for id in (job["JobID"], job["JobID"].split("_")[0],
                                                               job["JobIDRaw"]))
    end = int(job["End"]) if job["End"].isdigit() else NOW
    return options["start"] <= end <= NOW and int(job.get("Eligible") or job["Submit"]) < options["end"]


def sacct(options):
    if "--helpformat" in options:
        return print(FIELDS)
    options.update(start=epoch(options.get("--starttime", "uts0")), end=epoch(options.get("--endtime", "now")))
    names, delimiter = options["--format"].split(","), options.get("--delimiter", "|")
    ending, wanted = "" if "-P" in options else delimiter, False
    print(delimiter.join(names) + ending)
    for record in table("history.psv"):
        is_step = "." in record["JobID"]
        wanted = wanted if is_step else is_wanted(record, options)
        if wanted and not (is_step and "--allocations" in options):
            print(delimiter.join(record.get(name, "") for name in names) + ending)


def sinfo(options):
    columns = dict(zip("VRcXYZmGN", "CLUSTER PARTITION CPUS SOCKETS CORES THREADS MEMORY GRES NODELIST".split()))
    names = [columns[code[1]] for code in options["--format"].split("|")]
    nodes = [node for node in table("nodes.txt") if is_listed(node["CLUSTER"], options.get("--clusters", "all"))]
    for node in [dict(zip(names, names))] * ("--noheader" not in options) + nodes:
        print("|".join(node[name] for name in names))


def sacctmgr(options):
    if "events" not in options:
        return print("SlurmDBD configuration:\nPrivateData = none")
    print("Cluster|NodeName|TimeStart|TimeEnd|State")
    for event in table("events.txt"):
        if is_listed(event["Cluster"], options.get("Clusters", "all")):
            print("|".join(event.values()))


if "--version" in sys.argv:
    print("slurm 24.11.5")
elif sys.argv[1] == "scontrol" and sys.argv[-3:-1] == ["show", "job"]:
    print(f"JobId={sys.argv[-1]}")
elif sys.argv[1] not in ("sacct", "sinfo", "sacctmgr"):
    sys.exit(f"the manual's sites have no {sys.argv[1]}")
else:
    {"sacct": sacct, "sinfo": sinfo, "sacctmgr": sacctmgr}[sys.argv[1]](options_of(sys.argv[2:]))
