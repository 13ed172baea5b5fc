"""An invented week of a small site in which every alert flags somebody, for the samples in the manual's reference.

The configuration is put together from the YAML that those pages show, so each sample comes from the section above it.
"""

import re
import shutil

from diagnosis_site import HUNG, IDLE, scrapes, spool
from harness import DAY, GIB, HOUR, NOW, ROOT, summary, write

PAGES = [*sorted((ROOT / "docs").glob("alerts-*.md")), ROOT / "docs" / "cancelling.md"]
TOP = """sender: Research Computing <efficiency@example.org>
email-domain-name: "@example.org"
violation-logs-path: mail-history
currency: EUR
"""
COLUMNS = ("JobID JobIDRaw Cluster User Account Partition QOS State Submit Eligible Start End ElapsedRaw TimelimitRaw "
           "NNodes NCPUS AllocTRES NodeList AdminComment JobName").split()
# A job does well unless its entry says otherwise. Cores and memory are for each node, and so is the list of GPU use.
ON_CPUS = {"partition": "cpu", "nodes": 1, "cores": 64, "cpu_pct": [95], "gb": 200, "used_gb": 150, "gpu_pct": []}
ON_GPUS = {**ON_CPUS, "partition": "gpu", "cores": 32, "cpu_pct": [70], "gpu_pct": [88, 86, 90, 87], "gpu_gb": 61}
ONE_GPU = {**ON_GPUS, "cores": 8, "gb": 64, "used_gb": 40, "gpu_pct": [80]}
# The user, the account, the jobs' name, the hours of each, and what they are like.
ENDED = [
    ("ana", "physics", "train", [46, 44, 47, 45], {**ON_GPUS, "nodes": 2, "cores": 48}),
    ("ben", "biology", "fold", [22, 31, 18, 27], {**ON_GPUS, "gpu_pct": [14, 12, 15, 13]}),
    ("cara", "physics", "finetune", [9, 11, 8], {**ON_GPUS, "gpu_pct": [92, 0, 0, 0]}),
    ("dev", "biology", "align", [14], {**ONE_GPU, "gpu_pct": [0]}),
    ("eli", "biology", "segment", [12, 16], {**ONE_GPU, "gb": 800, "used_gb": 48}),
    ("fay", "chemistry", "md", [20, 23], {**ONE_GPU, "cores": 40, "cpu_pct": [9]}),
    ("jun", "chemistry", "infer", [11, 13, 12], {**ONE_GPU, "gpu_pct": [9], "gpu_gb": 4}),
    ("hana", "physics", "lattice", [10, 12], {**ONE_GPU, "nodes": 4}),
    ("ivan", "physics", "sweep", [3, 2.5, 4, 3.5], {**ON_GPUS, "limit": 72}),
    ("jun", "chemistry", "dft", [30, 26, 34], {**ON_CPUS, "cpu_pct": [22]}),
    ("kim", "biology", "assemble", [5, 6], {**ON_CPUS, "nodes": 3, "cpu_pct": [96, 0, 0]}),
    ("lena", "biology", "blast", [22, 25, 20], {**ON_CPUS, "cores": 8, "gb": 240, "used_gb": 14}),
    ("max", "physics", "analyse", [15, 18], {**ON_CPUS, "cores": 16, "cpu_pct": [6.1], "gb": 16, "used_gb": 11}),
    ("nia", "chemistry", "cfd", [8, 9], {**ON_CPUS, "nodes": 8, "cores": 8, "gb": 24, "used_gb": 16}),
    ("omar", "physics", "mc", [6, 8, 7], {**ON_CPUS, "limit": 168}),
    ("raj", "chemistry", "anneal", [48, 48], {**ON_CPUS, "state": "TIMEOUT", "limit": 48}),
    ("raj", "chemistry", "anneal", [9.5], {**ON_CPUS, "partition": "spot", "state": "PREEMPTED"}),
    ("raj", "chemistry", "anneal", [30, 28], {**ON_CPUS, "partition": "spot"}),
    ("zoe", "physics", "climate", [40, 42], {**ON_CPUS, "nodes": 4}),
]


def summary_of(nodes, elapsed, like):
    def node(index):
        pct = like["cpu_pct"][index % len(like["cpu_pct"])]
        figures = {"cpus": like["cores"], "total_time": elapsed * like["cores"] * pct / 100,
                   "total_memory": like["gb"] * GIB, "used_memory": like["used_gb"] * GIB}
        for gpu, busy in enumerate(like["gpu_pct"]):
            used = like["gpu_gb"] * GIB if busy else 0
            for key, value in (("utilization", busy), ("used_memory", used), ("total_memory", 80 * GIB)):
                figures.setdefault(f"gpu_{key}", {})[str(gpu)] = value
        return figures

    return summary({name: node(index) for index, name in enumerate(nodes)}, total_time=elapsed)


class Site:
    def __init__(self, folder):
        self.folder, self.records, self.nodes = folder, [], 0

    def add(self, user, account, name, hours, like, end=NOW, has_summary=False):
        """Gives the job's id, its start and its nodes, which no other job has."""
        number, elapsed = str(4101 + len(self.records)), int(hours * HOUR)
        count, state = like["nodes"], like.get("state", "COMPLETED")
        nodes = [f"{like['partition']}{self.nodes + index + 1:03}" for index in range(count)]
        gpus, start = f"gres/gpu={count * len(like['gpu_pct'])}," if like["gpu_pct"] else "", end - elapsed
        self.nodes += count
        self.records.append({
            "JobID": number, "JobIDRaw": number, "Cluster": "lab", "User": user, "Account": account,
            "Partition": like["partition"],
            "QOS": "normal", "State": state, "Submit": start - 600, "Eligible": start - 600,
            "Start": start, "End": "Unknown" if state == "RUNNING" else end, "ElapsedRaw": elapsed,
            "TimelimitRaw": 60 * like.get("limit", 12 * (int(hours) // 12 + 1)), "NNodes": count,
            "NCPUS": count * like["cores"], "NodeList": ",".join(nodes), "JobName": name,
            "AllocTRES": f"cpu={count * like['cores']},{gpus}mem={count * like['gb']}G,node={count}",
            "AdminComment": summary_of(nodes, elapsed, like) if has_summary else ""})
        return number, start, nodes

    def add_with_spool(self, user, account, name, course, like, **more):
        number, start, nodes = self.add(user, account, name, sum(phase[0] for phase in course) / 60, like, **more)
        for node in nodes:
            records = scrapes(node, number, start, course, len(like["gpu_pct"]))
            (self.folder / "nic1" / f"{node}.spool").write_bytes(spool(records))

    def log(self, node, *spans, folder="nic1"):
        """One GPU as dcgm-exporter shows it, up to now. A span is minutes, utilization, MiB in use and labels."""
        samples = [span[1:] for span in spans for _ in range(span[0])]
        write(self.folder / folder / f"{node}.prom", "".join(
            f'DCGM_FI_DEV_{metric}{{gpu="0",device="nvidia0",Hostname="{node}",{labels}}} {value} {time}000\n'
            for time, (busy, mib, labels) in zip(range(NOW - 60 * len(samples) + 60, NOW + 1, 60), samples)
            for metric, value in (("GPU_UTIL", busy), ("FB_USED", mib))))

    def add_running(self, user, account, name, *spans):
        """A job on one GPU. A span is minutes and utilization."""
        like = {**ONE_GPU, "state": "RUNNING"}
        number, _, [node] = self.add(user, account, name, (sum(span[0] for span in spans) - 1) / 60, like)
        self.log(node, *((minutes, busy, 9000, f'hpc_job="{number}"') for minutes, busy in spans))
        return number

    def add_watched_jobs(self):
        whole = {**ON_GPUS, "cores": 8, "gb": 512}
        self.add_with_spool("pia", "biology", "stats", [(600, {"mb": 0.002})],
                            {**ON_CPUS, "nodes": 2, "cpu_pct": [95, 1]}, end=NOW - DAY, has_summary=True)
        self.add_with_spool("sam", "physics", "train", [(180, {}), (540, IDLE)],
                            {**whole, "state": "TIMEOUT", "limit": 12}, end=NOW - 5 * HOUR)
        self.add_with_spool("tess", "chemistry", "pretrain", [(180, {}), (60, HUNG)],
                            {**whole, "nodes": 2, "state": "RUNNING", "limit": 48})
        self.add_running("uma", "biology", "jupyter", (40, 55), (200, 0))
        self.log("kube01", (30, 0, 3, ""), (300, 0, 5000, 'namespace="jupyterhub",pod="jupyter-uma"'), folder="pods")
        number, _, [node] = self.add("vic", "physics", "serve", 2, ONE_GPU, end=NOW - 3 * HOUR)
        self.log(node, (31, 0, 3, ""), (120, 80, 31000, f'hpc_job="{number}"'), (181, 0, 31000, ""))
        self.add_running("wes", "chemistry", "dock", (67, 0))
        warned = self.add_running("xin", "biology", "embed", (127, 0))
        write(self.folder / "mail-history" / ".sluice_steps_lab_gpu_cancel-zero-gpu-jobs-1.csv",
              f"jobid,stage,done,time,elapsed_seconds\n{warned},second_warning,1,{NOW - 900},{111 * 60}\n")

    def add_pending_job(self):
        self.add("zoe", "physics", "climate", 0, {**ON_CPUS, "nodes": 32, "state": "PENDING"})
        self.records[-1].update(Submit=NOW - 5 * DAY, Eligible=NOW - 4 * DAY, Start="Unknown", End="Unknown",
                                NodeList="None assigned", AllocTRES="")


def configuration():
    return TOP + "".join(block for page in PAGES for block in re.findall(r"```yaml\n(.*?)```", page.read_text(), re.S))


def make_site(folder):
    """Writes history.psv, the telemetry in nic1/ and pods/, config.yaml and the shipped templates."""
    (folder / "nic1").mkdir()
    site = Site(folder)
    for user, account, name, each_hours, like in ENDED:
        for place, hours in enumerate(each_hours):
            end = NOW - 3 * HOUR - (len(each_hours) - 1 - place) * 30 * HOUR
            site.add(user, account, name, hours, like, end, has_summary=True)
    site.add_watched_jobs()
    site.add_pending_job()
    lines = [COLUMNS, *([record[column] for column in COLUMNS] for record in site.records)]
    write(folder / "history.psv", "".join("|".join(map(str, line)) + "\n" for line in lines))
    write(folder / "config.yaml", configuration())
    shutil.copytree(ROOT / "config" / "email", folder / "email")
