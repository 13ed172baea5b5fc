"""Reads and writes slurmdbd's archives, with each release's fields given as changes to those of 22.05."""

import struct

JOBS, STEPS, UNSET = 1421, 1442, 4294967294
PROTOCOLS = range(36, 46)

FIELDS = {
    JOBS: """account admin_comment alloc_nodes associd array_jobid array_max_tasks array_taskid array_task_pending
        array_task_str script_hash_inx blockid constraints container deleted derived_ec derived_es env_hash_inx
        exit_code flags timelimit eligible end gid gres_used job_db_inx jobid kill_requid mcs_label mod_time name
        nodelist node_inx het_job_id het_job_offset partition priority qos req_cpus req_mem resvid start state
        state_reason_prev submit suspended submit_line system_comment tres_alloc_str tres_req_str uid wckey wckey_id
        work_dir""".split(),
    STEPS: """act_cpufreq deleted exit_code consumed_energy container job_db_inx kill_requid name nodelist nodes
        node_inx period_end period_start period_suspended req_cpufreq_min req_cpufreq_max req_cpufreq_gov state stepid
        step_het_comp submit_line sys_sec sys_usec tasks task_dist tres_alloc_str""".split()
    + [f"{way}_{kind}" for way in ("in", "out")
       for kind in "ave max max_nodeid max_taskid min min_nodeid min_taskid tot".split()] + ["user_sec", "user_usec"]}
# From which protocol, after which field, and what.
ADDED = {
    JOBS: [(39, "exit_code", "extra"), (39, "kill_requid", "licenses"),
           (41, "state_reason_prev", "std_err std_in std_out"), (42, "qos", "qos_req"), (42, "req_mem", "restart_cnt"),
           (43, "resvid", "resv_req segment_size"), (45, "env_hash_inx", "exclusive"),
           (45, "het_job_offset", "oversubscribe"), (45, "segment_size", "sluid")],
    STEPS: [(43, "step_het_comp", "cwd std_err std_in std_out"), (43, "task_dist", "timelimit")]}
MISSING = {JOBS: {37: "container submit_line", 36: "container submit_line script_hash_inx env_hash_inx"},
           STEPS: {37: "container", 36: "container submit_line"}}
COUNTS = {JOBS: [50, 52, 53, 55, 55, 58, 60, 62, 62, 65], STEPS: [42, 43, 44, 44, 44, 44, 44, 49, 49, 49]}


def fields(kind, protocol):
    names = [name for name in FIELDS[kind] if name not in MISSING[kind].get(protocol, "").split()]
    for since, after, added in ADDED[kind]:
        if protocol >= since:
            at = names.index(after) + 1
            names[at:at] = added.split()
    if kind == JOBS and protocol < 38:
        names.insert(names.index("tres_alloc_str"), "track_steps")
    assert len(names) == COUNTS[kind][protocol - 36]
    return names


def string(value):
    data = b"" if value is None else (value if isinstance(value, bytes) else str(value).encode()) + b"\0"
    return struct.pack(">I", len(data)) + data


def pack(kind, records, protocol=38, cluster="lab", written=1900000000):
    """A field that a record does not give holds its own name, so that one read in the wrong place is noticed."""
    names = fields(kind, protocol)
    return (struct.pack(">HqH", protocol << 8, written, kind) + string(cluster) + struct.pack(">I", len(records))
            + b"".join(string(record.get(name, name)) for record in records for name in names))


def unpack(data):
    """The type, cluster and records of a file."""
    protocol, _, kind = struct.unpack_from(">HqH", data)
    at = 12

    def number():
        nonlocal at
        at += 4
        return int.from_bytes(data[at - 4:at], "big")

    def take():
        nonlocal at
        length = number()
        at += length
        return data[at - length:at - 1] if length else None

    cluster = take()
    return kind, cluster, [{name: take() for name in fields(kind, protocol >> 8)} for _ in range(number())]


def job(index, start, end, **others):
    return {"job_db_inx": index, "jobid": index % 1000, "submit": start, "eligible": start, "start": start, "end": end,
            "suspended": 0, "timelimit": 60, "state": 3, "uid": 0, "associd": 5, "qos": 0, "admin_comment": None,
            "array_jobid": 0, "array_taskid": UNSET, "array_task_str": None, "array_max_tasks": 0, "het_job_id": 0,
            "het_job_offset": UNSET, "tres_alloc_str": "1=1,2=1024,4=1", "tres_req_str": "1=1,2=1024,4=1", **others}


def step(index, number, start, end, cpu_s, **others):
    return {"job_db_inx": index, "stepid": number, "step_het_comp": UNSET, "period_start": start, "period_end": end,
            "state": 3, "user_sec": cpu_s, "user_usec": 0, "sys_sec": 0, "sys_usec": 0, "in_tot": "2=1048576",
            "tres_alloc_str": "1=1,4=1", **others}
