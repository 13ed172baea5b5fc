"""Runs the built programs as a user would."""

import base64
import gzip
import json
import os
import pathlib
import subprocess

ROOT = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("SLUICE_BUILD", ROOT / "build"))
SLUICE, DEVICE, DATA = BUILD / "sluice", BUILD / "sluice-device", ROOT / "tests" / "data"
NOW, NOW_TEXT, HOUR, DAY, GIB = 1773144000, "2026-03-10T12:00:00", 3600, 86400, 1 << 30
# scripts/isolated makes any user root of a namespace, but that root has only the one id.
IS_ROOT = os.geteuid() == 0 and pathlib.Path("/proc/self/uid_map").read_text().split()[2] != "1"


def run(*command, status=0, env=None, **options):
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=120,
                          env={**os.environ, "TZ": "UTC", **(env or {})}, **options)
    assert done.returncode == status, done.stderr
    return done


def sluice(*arguments, **options):
    return run(SLUICE, *arguments, **options)


def rows(*arguments, **options):
    return [json.loads(line) for line in sluice(*arguments, "--format", "jsonl", **options).stdout.splitlines()]


def appfile(*lines):
    """Each line is a number of ranks, a program and its arguments."""
    pathlib.Path("test.app").write_text("".join(f"-np {' '.join(map(str, line))}\n" for line in lines if line[0]))
    return ["mpirun", "--app", "test.app"]


def messages(stderr):
    """What sluice itself said, without mpirun's notices."""
    return [line for line in stderr.splitlines() if line.startswith(("sluice:", "sluice-device:"))]


def write(name, text):
    path = pathlib.Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def summary(nodes, **top):
    return "JS1:" + base64.b64encode(gzip.compress(json.dumps({"nodes": nodes, **top}).encode())).decode()


class History:
    """Writes history.psv, a job at a time."""

    COLUMNS = ("JobID User Cluster Account Partition QOS State Submit Eligible Start End ElapsedRaw TimelimitRaw "
               "NNodes NCPUS AllocTRES NodeList TRESUsageInTot AdminComment JobName").split()

    def __init__(self):
        self.lines = ["|".join(self.COLUMNS)]
        self.save()

    def save(self):
        write("history.psv", "\n".join(self.lines) + "\n")

    def add(self, user, hours=100, gpus=1, cores=8, gpu_pct=5, cpu_pct=50, peak=None, ended=NOW - HOUR, **columns):
        """A job with a summary, or with `peak` one that has only sacct's gres/gpuutil."""
        elapsed, number = int(hours * HOUR), 1000 + len(self.lines)
        node = {"cpus": cores, "total_time": elapsed * cores * cpu_pct / 100,
                "total_memory": 64 * GIB, "used_memory": 8 * GIB}
        for key, value in (("utilization", gpu_pct), ("used_memory", 8 * GIB), ("total_memory", 80 * GIB)):
            node.update({f"gpu_{key}": {str(gpu): value for gpu in range(gpus)}} if gpus else {})
        start = ended - elapsed
        job = {"JobID": number, "User": user, "Cluster": "lab", "Account": "science", "Partition": "gpu",
               "QOS": "normal", "State": "COMPLETED", "Submit": start, "Eligible": start, "Start": start, "End": ended,
               "ElapsedRaw": elapsed, "TimelimitRaw": 14400, "NNodes": 1, "NCPUS": cores, "NodeList": "n1",
               "AllocTRES": f"cpu={cores},{f'gres/gpu={gpus},' if gpus else ''}mem=64G,node=1", "JobName": "run",
               "AdminComment": summary({"n1": node}) if peak is None else "", **columns}
        step = {"JobID": f"{number}.batch", "TRESUsageInTot": f"gres/gpuutil={peak}"}
        for record in [job] + [step] * (peak is not None):
            self.lines.append("|".join(str(record.get(column, "")) for column in self.COLUMNS))
        self.save()
        return str(job["JobID"])
