"""A site of busy jobs has one source of its evidence damaged at random. Only its one real waster may be accused."""

import random
import time

import pytest

from harness import GIB, HOUR, NOW, rows, summary, write
from plain_site import configure, dump, job, mailed

pytestmark = pytest.mark.slow

NODES, BEGIN, PERIOD = ("n1", "n2", "n3"), NOW - 40 * HOUR, 300
CANCELLING = ("cancel-zero-gpu-jobs-1: {cluster: lab, partitions: [main], sampling_period_minutes: 15, "
              "cancel_minutes: 120, email_file_cancel: letter.txt}")


class Site:
    """Each node has one GPU. Its last job has been running for two hours, and node `idle` has only idle jobs."""

    def __init__(self, chance):
        self.chance = chance
        self.has_summaries, self.has_labels = chance.random() < 0.5, chance.random() < 0.5
        self.jobs, self.samples, self.cuts = [], {}, []
        for node in (*NODES, "idle"):
            start = BEGIN + chance.randrange(HOUR)
            while (hours := chance.uniform(2, 4)) and start + (hours + 4) * HOUR < NOW:
                self.add_job(node, hours, start + int(hours * HOUR))
                start += int((hours + chance.uniform(2, 5)) * HOUR)
            self.add_job(node, 2.01, NOW, State="RUNNING", End="Unknown")
            self.samples[node] = [self.sample(node, when) for when in range(BEGIN, NOW, PERIOD)]

    def add_job(self, node, hours, ended, **columns):
        percent = 0 if node == "idle" else self.chance.randrange(80, 99)
        records = job(len(self.jobs) + 1, "busy" if percent else "idle", hours, gpus=1, cpu_pct=percent, peak=percent,
                      ended=ended, NodeList=node, **columns)
        self.jobs.append({"node": node, "percent": percent, "ended": ended, "records": records[:1 if columns else 2]})
        if self.has_summaries and not columns:
            self.summarize(self.jobs[-1], percent)

    @staticmethod
    def summarize(run, percent, share=1):
        span = int(run["records"][0]["ElapsedRaw"] * share)
        run["records"][0]["AdminComment"] = summary({run["node"]: {
            "cpus": 8, "total_time": span * 8 * percent // 100, "total_memory": 512 * GIB, "used_memory": 400 * GIB,
            "gpu_utilization": {"0": percent}}}, total_time=span)

    def sample(self, node, when):
        run = next((run for run in self.on(node) if run["records"][0]["Start"] <= when < run["ended"]), None)
        percent = run["percent"] if run else 0
        return {"time": when, "percent": percent, "watts": 60 + 6 * percent, "job": run and run["records"][0]["JobID"]}

    def on(self, node):
        return [run for run in self.jobs if run["node"] == node]

    def ended_on(self, node):
        return self.on(node)[:-1]

    def log_of(self, node):
        if not self.has_labels:
            return "timestamp, index, utilization.gpu [%], power.draw [W]\n" + "".join(
                f"{time.strftime('%Y/%m/%d %H:%M:%S.000', time.gmtime(each['time']))}, 0, {each['percent']}, "
                f"{each['watts']}\n" for each in self.samples[node])
        return "".join(
            f'DCGM_FI_DEV_{name}{{gpu="0",Hostname="{node}",hpc_job="{each["job"] or ""}"}} '
            f'{each[key]} {each["time"]}000\n'
            for each in self.samples[node] for name, key in (("GPU_UTIL", "percent"), ("POWER_USAGE", "watts")))

    def save(self):
        """The waster's jobs stand first, so that a cut leaves them."""
        runs = self.on("idle") + [run for run in self.jobs if run["node"] != "idle"]
        paths = {"dump": dump([record for run in runs for record in run["records"]])}
        for node in self.samples:
            paths[node] = write(f"logs/{node}.{'prom' if self.has_labels else 'csv'}", self.log_of(node))
        for name in self.cuts:
            text = paths[name].read_text()
            least = text.index("\n", max(0, text.rfind("|idle|"))) + 1
            paths[name].write_text(text[:self.chance.randint(least, len(text))])


def drop_summaries(site, node):
    for run in site.on(node):
        run["records"][0]["AdminComment"] = ""


def drop_steps(site, node):
    for run in site.on(node):
        run["records"] = [{**run["records"][0], "TotalCPU": "00:00:00"}]


def drop_log(site, node):
    del site.samples[node]


def drop_stretch_of_log(site, node):
    first = site.chance.randrange(len(site.samples[node]))
    del site.samples[node][first:first + site.chance.randrange(1, 200)]


def shift_log(site, node):
    shift = site.chance.choice([-8, -5, -3, -1, 1, 2, 5.5, 9]) * HOUR
    for sample in site.samples[node]:
        sample["time"] += int(shift)


def shift_one_sample(site, node):
    site.chance.choice(site.samples[node])["time"] += site.chance.choice([-1, 1]) * site.chance.randrange(10 ** 8)


def shift_summaries(site, node):
    for run in site.ended_on(node):
        site.summarize(run, run["percent"], share=site.chance.uniform(0.05, 0.5))


def zero_gatherer(site, node):
    for run in site.on(node):
        run["records"] = [{**record, "TotalCPU": "00:00:00", "TRESUsageInTot": ""} for record in run["records"]]


def zero_gpuutil(site, node):
    for run in site.ended_on(node):
        batch = run["records"][1]
        batch["TRESUsageInTot"] = batch["TRESUsageInTot"].replace(f"gpuutil={run['percent']}", "gpuutil=0")


def zero_gpuutil_without_log(site, node):
    zero_gpuutil(site, node)
    drop_log(site, node)


def zero_summaries(site, node):
    for run in site.ended_on(node):
        site.summarize(run, 0)


def zero_utilization(site, node):
    for sample in site.samples[node]:
        sample["percent"] = 0


def blank_utilization(site, node):
    for sample in site.samples[node]:
        sample["percent"] = "NaN" if site.has_labels else "[N/A]"


def relabel_as_another_job(site, node):
    site.has_labels = True
    site.samples[node] = [{**sample, "job": 9999} for sample in site.samples["idle"]]


def relabel_another_nodes_log(site, node):
    """Without labels, nothing could tell this of a running job."""
    site.has_labels = True
    site.samples[node] = [{**sample, "job": sample["job"] or 9999} for sample in site.samples["idle"]]


def cut_log(site, node):
    site.cuts.append(node)


def cut_dump(site, node):
    site.cuts.append("dump")


DAMAGES = [drop_summaries, drop_steps, drop_log, drop_stretch_of_log, shift_log, shift_one_sample, shift_summaries,
           zero_gatherer, zero_gpuutil, zero_gpuutil_without_log, zero_summaries, zero_utilization, blank_utilization,
           relabel_as_another_job, relabel_another_nodes_log, cut_log, cut_dump]


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("damage", DAMAGES)
def test_damaged_evidence_never_accuses_a_busy_job(damage, seed):
    chance = random.Random(f"{damage.__name__} {seed}")
    site = Site(chance)
    for node in chance.sample(NODES, chance.randint(1, len(NODES))):
        damage(site, node)
    site.save()
    sources = ("--input", "jobs.psv", "--telemetry", "logs")
    assert mailed(*sources) == {"idle"}
    found = rows("--cancel-zero-gpu-jobs", *sources, "--config-file", configure(CANCELLING), "--now", NOW)
    assert [row["user"] for row in found if row["action"] == "would cancel"] == ["idle"]
