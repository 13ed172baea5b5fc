"""A site with stand-ins for Slurm's programs, on which running jobs can be given any age."""

import os
import pathlib
import shutil
import time

from harness import History, rows, write
from mail_site import configure, text_of

STAGES = ["first_warning", "second_warning", "cancel", "sliding_warning", "sliding_cancel"]
FIXED = "first_warning_minutes: 60\n  cancel_minutes: 120"
SLIDING = "sliding_warning_minutes: 60\n  sliding_cancel_minutes: 120\n  jobid_cache_path: state"
CACHE = pathlib.Path("state/.sliding_cache_lab_gpu.csv")
CANCEL = ["--cancel-zero-gpu-jobs", "--telemetry", "logs-of-gpus"]
PROGRAMS = {
    "sacct": "case $* in *helpformat*) echo JobID ;;\n"
             "*--jobs*) cat later.psv 2>/dev/null || cat history.psv ;; *) cat history.psv ;; esac",
    "scancel": 'shift 4; for id; do [ ! -e "refuse-$id" ] || { echo denied >&2; exit 210; }\n'
               'sed -i "/^$id|/s/RUNNING/CANCELLED/" history.psv; done',
    "scontrol": 'for id; do :; done; cat "shown-$id" 2>/dev/null || echo "JobId=$id JobName=run"',
    "sinfo": ""}


class Cluster:
    def __init__(self, smtp, monkeypatch):
        self.smtp = smtp
        monkeypatch.setenv("PATH", f"{os.getcwd()}/bin:{os.environ['PATH']}")
        for name, script in PROGRAMS.items():
            write(f"bin/{name}", f'#!/bin/sh\necho "$@" >>{name}-calls\nenv >>environments\n{script}\n')
        for stub in pathlib.Path("bin").iterdir():
            stub.chmod(0o755)
        os.mkdir("state")

    def configure(self, keys, top=""):
        for stage in STAGES:
            write(f"{stage}.txt", f"{stage} <CANCEL-MIN> <PARTITIONS>\n<TABLE>\n<SCANCEL>\n")
        files = "".join(f"  email_file_{stage}: {stage}.txt\n" for stage in STAGES)
        configure(self.smtp, "cancel-zero-gpu-jobs-1:\n  cluster: lab\n  partitions: [gpu]\n"
                  f"  sampling_period_minutes: 15\n{files}  {keys}\n", top="jobstats-module-path: .\n" + top)

    def running(self, *jobs, now=None):
        """Each job is its age in minutes, then what differs from one GPU that has been idle throughout."""
        now, history = now or int(time.time()), History()
        shutil.rmtree("logs-of-gpus", ignore_errors=True)
        os.mkdir("logs-of-gpus")
        raw_ids = ["JobIDRaw"]
        for number, job in enumerate(jobs):
            minutes, more = (job, {}) if isinstance(job, int) else (job[0], dict(job[1]))
            gpus, node = more.pop("busy", [lambda ago: 0]), f"n{number}"
            history.add(more.pop("user", f"u{number}"), hours=minutes / 60, gpus=len(gpus), ended=now, **{
                "State": "RUNNING", "End": "Unknown", "AdminComment": "", "NodeList": node, **more})
            raw_ids.append(1001 + number)
            samples = [(now - ago, gpu, busy(ago / 60)) for ago in range(minutes * 60, -1, -60)
                       for gpu, busy in enumerate(gpus)]
            write(f"logs-of-gpus/{node}.csv", "timestamp,index,utilization.gpu\n" + "".join(
                f"{at},{gpu},{value}\n" for at, gpu, value in samples if value is not None))
        write("history.psv", "".join(f"{line}|{raw_id}\n" for line, raw_id in zip(history.lines, raw_ids)))

    def run(self, *options, email=("--email",), **more):
        """What was done to each job."""
        return [row["action"] for row in rows(*CANCEL, *email, *options, **more)]

    def mailed(self):
        stages = [text_of(message).split()[0] for message in self.smtp.messages]
        return list(zip(self.smtp.take(), stages))

    @staticmethod
    def cancelled():
        return pathlib.Path("scancel-calls").read_text().splitlines() if os.path.exists("scancel-calls") else []

    @staticmethod
    def age_cache(minutes):
        header, *entries = [line.split(",") for line in CACHE.read_text().splitlines()]
        write(CACHE, "".join(",".join(cells) + "\n" for cells in [header] + [
            [job, str(int(checked) - 60 * minutes), idle] for job, checked, idle in entries]))
