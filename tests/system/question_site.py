"""An invented year of two clusters, and the answers to questions about it as pandas gives them."""

import random

import pandas

from harness import DAY, GIB, HOUR, summary, write

YEAR_START, YEAR_END = 1735686000, 1767222000  # 2025 in ZONE
ZONE = "Europe/Berlin"
COLUMNS = ("JobID JobIDRaw Cluster User Account Partition QOS State ExitCode Submit Eligible Start End ElapsedRaw "
           "NNodes NCPUS AllocTRES NodeList AdminComment JobName").split()
PERIODS = {"day": "D", "week": "W", "month": "M", "quarter": "Q"}


def invent(chance, number):
    elapsed = chance.choice([0, 40, 900, chance.randrange(1, 3 * DAY), chance.randrange(20 * DAY, 50 * DAY) // 25])
    start = chance.randrange(YEAR_START - 2 * DAY, YEAR_END + DAY)
    gpus, array = chance.choice([0, 0, 1, 4]), chance.choice([None, None, None, 7, 8])
    is_measured, state = elapsed and chance.random() < 0.8, chance.choice(["COMPLETED"] * 3 + ["FAILED", "TIMEOUT"])
    return {"job_id": f"{array}_{number}" if array else str(number), "number": number, "array": array and str(array),
            "cluster": chance.choice(["east", "west"]), "user": f"u{chance.randrange(9)}",
            "account": chance.choice(["bio", "chem", "math"]), "partition": "gpu" if gpus else chance.choice("ab"),
            "qos": chance.choice(["normal", "long"]), "state": state, "exit_code": 3 * (state == "FAILED"),
            "job_name": chance.choice(["train", "post hoc", "=1+1", "x" * 70]),
            "node": f"n{chance.randrange(1, 13):02}",
            "gpu_model": chance.choice(["a100", "h100", None]) if gpus else None, "gpus": gpus,
            "cores": chance.choice([1, 8, 48]), "eligible_epoch": start - chance.randrange(9 * HOUR),
            "start_epoch": start, "end_epoch": start + elapsed, "elapsed_seconds": elapsed,
            "cpu_efficiency_pct": chance.randrange(101) if is_measured else None,
            "gpu_utilization_pct": chance.randrange(101) if is_measured and gpus else None,
            "memory_used_bytes": chance.randrange(1, 64) * GIB // 4 if is_measured else None}


def line_of(job):
    node = {"cpus": job["cores"], "total_memory": 16 * GIB, "used_memory": job["memory_used_bytes"],
            "total_time": job["elapsed_seconds"] * job["cores"] * (job["cpu_efficiency_pct"] or 0) / 100}
    if job["gpus"]:
        node["gpu_utilization"] = {str(gpu): job["gpu_utilization_pct"] for gpu in range(job["gpus"])}
    typed = f"gres/gpu:{job['gpu_model']}={job['gpus']}," if job["gpu_model"] else ""
    gpus = f"{typed}gres/gpu={job['gpus']}," if job["gpus"] else ""
    cells = [*(job[key] for key in "job_id number cluster user account partition qos state".split()),
             f"{job['exit_code']}:0", job["eligible_epoch"] - 60,
             *(job[key] for key in "eligible_epoch start_epoch end_epoch elapsed_seconds".split()), 1, job["cores"],
             f"cpu={job['cores']},{gpus}mem=16G,node=1", job["node"],
             summary({job["node"]: node}) if job["memory_used_bytes"] else "", job["job_name"]]
    return "|".join(map(str, cells)) + "\n"


def make_history(path, count=600):
    chance = random.Random(1)
    jobs = [invent(chance, 100 + number) for number in range(count)]
    write(path, "|".join(COLUMNS) + "\n" + "".join(map(line_of, jobs)))
    return pandas.DataFrame(jobs).sort_values(["eligible_epoch", "cluster"])


def random_filters(chance, jobs):
    """Some options, and the jobs that pass them."""
    def listed(option, column, spell=str):
        values = chance.sample(sorted(jobs[column].dropna().unique()), 2)
        return [option, ",".join(map(spell, values))], jobs[column].isin(values)

    def compared(column, value, typed):
        sign, method = chance.choice([("<", "lt"), ("<=", "le"), (">", "gt"), (">=", "ge"), ("!=", "ne")])
        return ["--where", f"{column}{sign}{typed}"], getattr(jobs[column], method)(value) & jobs[column].notna()

    pct, ids = chance.randrange(101), chance.sample(sorted(jobs.job_id), 12)
    choices = [listed("-u", "user"), listed("-A", "account", str.upper), listed("--state", "state", str.lower),
               listed("--name", "job_name"), listed("-r", "partition"), (["--qos", "long"], jobs.qos == "long"),
               (["--gpu-model", "H100"], jobs.gpu_model == "h100"), (["-M", "east"], jobs.cluster == "east"),
               (["--nodelist", "n[01-03,11]"], jobs.node.isin(["n01", "n02", "n03", "n11"])),
               (["-j", ",".join(["7", *ids])], (jobs["array"] == "7") | jobs.job_id.isin(ids)),
               (["--where", "gpu_model != a100"], jobs.gpu_model == "h100"),
               (["--where", "exit_code=3 and cores>1"], (jobs.exit_code == 3) & (jobs.cores > 1)),
               compared("gpu_utilization_pct", pct, pct), compared("cpu_efficiency_pct", pct, f"{pct}%"),
               compared("elapsed_seconds", 900, "15m"), compared("memory_used_bytes", 8 * GIB, "8G")]
    chosen = chance.sample(choices, chance.randrange(3))
    for _, passes in chosen:
        jobs = jobs[passes[jobs.index]]
    return [word for options, _ in chosen for word in options], jobs


def clipped(jobs, start, end, **keys):
    part = jobs.assign(seconds=jobs.end_epoch.clip(upper=end) - jobs.start_epoch.clip(lower=start), **keys)
    part = part.assign(wait=(part.start_epoch - part.eligible_epoch).where(part.start_epoch >= start))
    return part[part.seconds > 0]


def by_period(jobs, start, end, key):
    def local(epoch):
        return pandas.Timestamp(epoch, unit="s", tz=ZONE).tz_localize(None)

    def epoch_of(period):
        return int(period.start_time.tz_localize(ZONE).timestamp())

    pattern = {"month": "%Y-%m", "quarter": "%YQ%q"}.get(key)
    return pandas.concat(
        clipped(jobs, max(start, epoch_of(each)), min(end, epoch_of(each + 1)),
                **{key: each.strftime(pattern) if pattern else each.start_time.strftime("%Y-%m-%d")})
        for each in pandas.period_range(local(start), local(end), freq=PERIODS[key]))


def sums_of(part):
    hours, sums = part.seconds / HOUR, {"jobs": len(part)}
    for unit, count, pct in (("cpu", part.cores, part.cpu_efficiency_pct),
                             ("gpu", part.gpus, part.gpu_utilization_pct)):
        each = hours * count
        held, measured, used = each.sum(), each[pct.notna()].sum(), (each * pct).sum() / 100
        sums |= {f"{unit}_hours": held, f"unused_{unit}_hours": measured - used if measured or not held else None,
                 f"{unit}_efficiency_pct": 100 * used / measured if measured else None,
                 f"{unit}_coverage_pct": 100 * measured / held if held else None}
    waits, spare = part.wait.dropna(), (hours * (16 - part.memory_used_bytes / GIB)).dropna()
    return sums | {"wait_median_seconds": waits.median() if len(waits) else None,
                   "wait_p90_seconds": waits.quantile(0.9) if len(waits) else None,
                   "unused_gb_hours": spare.sum() if len(spare) else None}


def top_of(jobs, by, start, end):
    period = next((key for key in by if key in PERIODS), None)
    parts = by_period(jobs, start, end, period) if period else clipped(jobs, start, end)
    groups = parts.groupby(parts[by].fillna("").agg("|".join, axis=1).values) if len(parts) else []
    return {key: sums_of(part) for key, part in groups}
