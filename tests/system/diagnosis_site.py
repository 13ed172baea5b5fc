"""Synthetic jobs with known courses, as spools in two cards' folders, and what each must be told.

Each job has its own user and nodes. A course is a list of phases: the minutes, and how they differ from `WORK`.
"""

import ctypes
import functools
import pathlib
import re
import struct

from harness import GIB, NOW, ROOT, write
from plain_site import dump, job

WORK = {"util": 95, "sm": 70, "tensor": 50, "watts": 400, "cores": 3, "mb": 500}
IDLE = {"util": 0, "sm": 0, "tensor": 0, "watts": 60, "cores": 0, "mb": 0}
HUNG = {"util": 100, "sm": 8, "tensor": 0, "watts": 120, "mb": 0}
SLACK = {"util": 25, "sm": 18, "tensor": 10, "watts": 150}
GAP = {"silent": (0, 1, 2, 3)}
ONE = {"idle": (1, 2, 3)}

# By user: the course, how the record differs, and the diagnoses.
ENDED = {
    "steady": ([(600, {})], {}, []),
    "head": ([(180, {**IDLE, "cores": 4}), (420, {})], {"gpus": 2}, ["idle_start"]),
    "head-short": ([(30, IDLE), (570, {})], {}, []),
    "head-gap": ([(30, IDLE), (30, GAP), (30, IDLE), (510, {})], {}, []),
    "tail": ([(60, {}), (540, IDLE)], {}, ["idle_end"]),
    "tail-timeout": ([(120, {}), (480, {**IDLE, "cores": 2})], {"State": "TIMEOUT"}, ["idle_end"]),
    "tail-short": ([(560, {}), (40, IDLE)], {}, []),
    "tail-woke": ([(60, {}), (535, IDLE), (5, {})], {}, []),
    "tail-gap": ([(500, {}), (30, IDLE), (40, GAP), (30, IDLE)], {}, []),
    "tail-preempted": ([(60, {}), (540, IDLE)], {"State": "PREEMPTED"}, []),
    "never": ([(600, IDLE)], {}, []),
    "one": ([(600, ONE)], {"gpus": 4}, ["some_idle_gpus"]),
    "one-late": ([(595, ONE), (5, {})], {"gpus": 4}, []),
    "one-gap": ([(300, {"idle": (1,)}), (70, {"silent": (1,)}), (230, {"idle": (1,)})], {"gpus": 2}, []),
    "starved": ([(600, {**SLACK, "cores": 7.8})], {}, ["starved_gpus"]),
    "starved-spare-cores": ([(600, {**SLACK, "cores": 6})], {}, []),
    "starved-by-turns": ([(100, {"cores": 7.8}), (400, {**IDLE, "cores": 7.8}), (100, {"cores": 7.8})], {}, []),
    "starved-no-cores": ([(600, {**SLACK, "cores": None})], {}, []),
    "sm": ([(600, {"sm": 9, "tensor": 2})], {}, ["low_sm"]),
    "sm-fair": ([(600, {"sm": 35, "tensor": 2})], {}, []),
    "sm-stuck": ([(600, {"sm": 0, "tensor": 0})], {}, []),
    "sm-unknown": ([(600, {"sm": None, "tensor": None})], {}, []),
    "hung-timeout": ([(120, {}), (480, HUNG)], {"State": "TIMEOUT"}, ["stalled"]),
    "all": ([(90, IDLE), (300, {**SLACK, **ONE, "cores": 7.8}), (210, IDLE)], {"gpus": 4, "State": "FAILED"},
            ["some_idle_gpus", "idle_end", "idle_start", "starved_gpus"]),
}
# By user: the course up to now, the nodes, and the signs of a stall.
RUNNING = {
    "hung": ([(180, {}), (60, HUNG)], 1, "tensor,power"),
    "hung-nodes": ([(180, {}), (60, HUNG)], 2, "tensor,power,traffic"),
    "hung-long": ([(120, {}), (300, HUNG)], 2, "tensor,power,traffic"),
    "hung-no-power": ([(180, {"watts": None}), (60, {**HUNG, "watts": None})], 2, "tensor,traffic"),
    "hung-after-checkpoints": ([(80, {}), (8, HUNG), (80, {}), (8, HUNG), (30, {}), (50, HUNG)], 1, "tensor,power"),
    "checkpoint-short": ([(180, {}), (20, HUNG)], 1, None),
    "checkpoint-long": ([(180, {}), (60, {**HUNG, "mb": 40})], 2, None),
    "checkpoint-one-node": ([(180, {"mb": 0}), (60, {**HUNG, "mb": 40})], 1, None),
    "evaluation": ([(180, {}), (60, {**HUNG, "tensor": 8, "watts": 200})], 2, None),
    "other-work": ([(180, {}), (60, {**HUNG, "watts": 380})], 2, None),
    "other-adapter": ([(180, {"mb": 0}), (60, HUNG)], 2, None),
    "no-tensor-ever": ([(180, {"tensor": 0}), (60, HUNG)], 2, None),
    "recovered": ([(200, {}), (40, HUNG), (260, {}), (100, HUNG)], 1, None),
    "asleep": ([(180, {}), (60, IDLE)], 1, None),
    "one-sign": ([(180, {"watts": None}), (60, {**HUNG, "watts": None})], 1, None),
    "tensor-lost": ([(180, {}), (60, {**HUNG, "tensor": None})], 1, None),
    "stale": ([(300, {}), (60, HUNG), (25, GAP)], 1, None),
    "broken-by-gap": ([(300, {}), (24, HUNG), (20, GAP), (20, HUNG)], 1, None),
}
CLAUSES = {"idle_start": "idle for the first", "idle_end": "idle for the last", "some_idle_gpus": "GPUs worked",
           "starved_gpus": "cores were full", "low_sm": "SM activity was only", "stalled": "showed no work"}
CARDS = ("b101", "b102")
IDS = {user: str(number) for number, user in enumerate([*ENDED, *RUNNING], 7001)}


@functools.cache
def xxh64():
    function = ctypes.CDLL("libxxhash.so.0").XXH64
    function.argtypes, function.restype = (ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64), ctypes.c_uint64
    return lambda data, seed: function(data, len(data), seed)


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def entry(*fields):
    """Of pairs of a field's number and value, as docs/collector.md has them."""
    return b"".join(varint(2 * field + 1) + varint(len(value)) + value if isinstance(value, bytes)
                    else varint(2 * field) + varint(round(value)) for field, value in fields if value is not None)


def spool(records):
    digest, header = xxh64(), struct.pack("<12sIQQ", b"SLUICESPOOL", 2, 1 << 20, 7)
    parts = [header, struct.pack("<QQQ", digest(header, 0), 1, digest(struct.pack("<Q", 1), 7))]
    for record in records:
        length = struct.pack("<I", len(record))
        parts += [length, struct.pack("<IQ", digest(length, 8) & 0xffffffff, digest(record, 8)), record]
    return b"".join(parts)


def gpu_entry(index, number, phase):
    state = {**phase, **IDLE} if index in phase.get("idle", ()) else phase
    scaled = [(field, None if state[key] is None else state[key] * scale)
              for field, key, scale in ((6, "util", 1e4), (12, "watts", 1e3), (16, "sm", 1e4), (17, "tensor", 1e4))]
    return entry((1, str(index).encode()), (4, number.encode()), (8, 20 * GIB), (11, 80 * GIB), *scaled)


def scrapes(node, number, start, course, gpus):
    time_ms, cpu_ms = start * 1000, 0
    for minutes, changes in course:
        phase = {**WORK, **changes}
        gpu_fields = entry(*((4, gpu_entry(index, number, phase)) for index in range(gpus)
                             if index not in phase.get("silent", ())))
        for _ in range(minutes):
            cgroup = entry((1, number.encode()), (2, cpu_ms), (3, 8), (4, 10 * GIB), (6, 512 * GIB))
            port = entry((1, b"pf0hpf"), (2, 1), (3, time_ms - 60000), (4, time_ms), (5, phase["mb"] * 3e7),
                         (6, phase["mb"] * 3e7))
            yield (entry((1, time_ms), (2, 60000), (3, node.encode())) + gpu_fields
                   + entry((5, None if phase["cores"] is None else cgroup), (6, port)))
            time_ms, cpu_ms = time_ms + 60000, cpu_ms + (phase["cores"] or 0) * 60000


def add_job(folder, number, user, course, nodes=1, gpus=1, ended=NOW - 3600, **columns):
    """Writes its spools, and gives its record."""
    minutes, names = sum(phase[0] for phase in course), [f"n{number}x{index}" for index in range(nodes)]
    for index, node in enumerate(names):
        path = pathlib.Path(folder, CARDS[(int(number) + index) % 2], f"{node}.spool")
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(spool(scrapes(node, number, ended - 60 * minutes, course, gpus)))
    record = job(number, user, hours=minutes / 60, cores=8 * nodes, ended=ended, NNodes=nodes, NodeList=",".join(names),
                 AllocTRES=f"cpu={8 * nodes},gres/gpu={gpus * nodes},mem={512 * nodes}G,node={nodes}", TotalCPU="",
                 **{"TimelimitRaw": 600, "ElapsedRaw": 60 * minutes, "Start": ended - 60 * minutes, **columns})[0]
    return {**record, "End": "Unknown"} if record["State"] == "RUNNING" else record


def make_site(folder):
    records = [add_job(folder, IDS[user], user, course, **columns) for user, (course, columns, _) in ENDED.items()]
    records += [add_job(folder, IDS[user], user, course, nodes, gpus=2, ended=NOW, State="RUNNING", TimelimitRaw=2880)
                for user, (course, nodes, _) in RUNNING.items()]
    dump(records, folder / "jobs.psv")
    write(folder / "low.txt", "<DIAGNOSIS>\n<SBATCH-FIT>\n")
    templates = ROOT / "config" / "email"
    write(folder / "mail.yaml", f"""sender: rc@example.org
email-domain-name: '@example.org'
violation-logs-path: {folder}/history
low-gpu-efficiency-1: {{cluster: lab, partitions: [main], email_file: low.txt, eff_thres_pct: 100,
                        absolute_thres_hours: 0, eff_target_pct: 100, num_top_users: 99}}
idle-gpu-tails-1: {{email_file: {templates}/idle_gpu_tails.txt}}
stalled-gpu-jobs-1: {{email_file: {templates}/stalled_gpu_jobs.txt}}
""")
    return folder


def telemetry_of(folder):
    return [word for card in CARDS for word in ("--telemetry", folder / card)]


def every_letter(folder):
    """The arguments of one run that shows both alerts' letters, and one with the diagnoses of each ended job."""
    return ["--low-gpu-efficiency", "--idle-gpu-tails", "--stalled-gpu-jobs", "--email", "--dry-run", "--now", NOW,
            "--config-file", folder / "mail.yaml", "--input", folder / "jobs.psv"]


def letters_in(output, subject):
    return dict(re.findall(rf"^To: (\S+)@.*\nSubject: .*{subject}.*\n((?:(?!=== Not sent).*\n)*)", output, re.M))


def check_every_letter(output):
    told = {user: re.findall("|".join(CLAUSES.values()), text) for user, text in letters_in(output, "Low GPU").items()}
    assert told == {user: [CLAUSES[name] for name in names] for user, (_, _, names) in ENDED.items()}
    assert set(letters_in(output, "GPUs Kept")) == {"tail", "tail-timeout", "all"}
    signs = {user: re.search(r"tensor,\S+", text)[0] for user, text in letters_in(output, "Stalled").items()}
    assert signs == {user: signs for user, (_, _, signs) in RUNNING.items() if signs}
