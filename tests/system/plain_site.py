"""A dump with steps, as a site with nothing but sacct has it, and a configuration that mails for any waste in it."""

import re

from harness import GIB, HOUR, NOW, rows, sluice, write

COLUMNS = ("JobID JobIDRaw Cluster User Account Partition State Submit Start End ElapsedRaw TimelimitRaw NNodes NCPUS "
           "ReqCPUS AllocTRES NodeList TotalCPU MaxRSS TRESUsageInTot AdminComment JobName").split()
SECTIONS = {
    "zero-cpu-utilization": "",
    "zero-util-gpu-hours": "gpu_hours_threshold_user: 1, gpu_hours_threshold_admin: 1",
    "low-cpu-efficiency": "eff_thres_pct: 55, absolute_thres_hours: 1, eff_target_pct: 85",
    "low-gpu-efficiency": "eff_thres_pct: 25, absolute_thres_hours: 1, eff_target_pct: 50",
    "serial-allocating-multiple": "cpu_hours_threshold: 1, lower_ratio: 0.85",
    "excess-cpu-memory": "tb_hours_threshold: 0, ratio_threshold: 0.3, mean_ratio_threshold: 0.3, "
                         "median_ratio_threshold: 0.3"}


def duration(seconds):
    return f"{int(seconds // 86400)}-{int(seconds // 3600 % 24):02}:{int(seconds // 60 % 60):02}:{int(seconds % 60):02}"


def job(number, user, hours=4, cores=8, gpus=0, cpu_pct=90, peak=90, memory_gib=400, ended=NOW - HOUR + 17, **columns):
    """A job's record and that of its batch step."""
    elapsed = int(hours * HOUR)
    cpu = duration(elapsed * cores * cpu_pct / 100) if cpu_pct else "00:00.004"
    record = {"JobID": number, "JobIDRaw": number, "Cluster": "lab", "User": user, "Account": "science",
              "Partition": "main", "State": "COMPLETED", "Submit": ended - elapsed - 65, "Start": ended - elapsed,
              "End": ended, "ElapsedRaw": elapsed, "TimelimitRaw": 7200, "NNodes": 1, "NCPUS": cores, "ReqCPUS": cores,
              "AllocTRES": f"cpu={cores},{f'gres/gpu={gpus},' if gpus else ''}mem=512G,node=1", "NodeList": "n1",
              "TotalCPU": cpu, "JobName": "train", **columns}
    usage = f"cpu={cpu},energy=0,{f'gres/gpuutil={peak},' if gpus else ''}mem={memory_gib * GIB}"
    return [record, step(record, "batch", TRESUsageInTot=usage)]


def step(record, name, **columns):
    return {**record, "JobID": f"{record['JobID']}.{name}", "JobIDRaw": f"{record['JobIDRaw']}.{name}", "User": "",
            "Partition": "", "TimelimitRaw": "", "AdminComment": "", "JobName": name, **columns}


def line_of(record, columns=COLUMNS):
    return "|".join(str(record.get(column, "")) for column in columns) + "\n"


def dump(records, name="jobs.psv", columns=COLUMNS):
    return write(name, "|".join(columns) + "\n" + "".join(line_of(record, columns) for record in records))


def configure(top="", in_sections=""):
    write("letter.txt", "<GREETING>\n<TABLE>\n")
    common = "cluster: lab, partitions: [main], email_file: letter.txt"
    sections = "".join(f"{name}-1: {{{', '.join(filter(None, [common, keys, in_sections]))}}}\n"
                       for name, keys in SECTIONS.items())
    return write("site.yaml", "sender: rc@example.org\nemail-domain-name: '@example.org'\n"
                              f"violation-logs-path: history\n{top}\n{sections}")


def mailed(*arguments, config=None, **options):
    done = sluice(*(f"--{name}" for name in SECTIONS), "--config-file", config or configure(), "--email", "--dry-run",
                  "--now", NOW, *arguments, **options)
    return set(re.findall(r"^To: (\w+)@", done.stdout + done.stderr, re.MULTILINE))


def reasons(*arguments):
    return {row["job_id"]: row["unmeasured_reason"] for row in rows("jobs", *arguments)}
