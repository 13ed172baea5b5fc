"""--orphaned-gpu-memory and --idle-gpu-sessions, on synthetic logs."""

import json
import pathlib

import pytest

from exporter_site import collect, dcgm, exporter
from harness import DEVICE, HOUR, NOW, NOW_TEXT, ROOT, SLUICE, appfile, rows, run, sluice, write
from mail_site import configure, mail, text_of

ORPHANS, SESSIONS = "--orphaned-gpu-memory", "--idle-gpu-sessions"
INPUT = ("--input", "history.psv", "--telemetry", "gpu", "--now", NOW_TEXT)
NO_SACCT = {"env": {"PATH": ""}}


def minutes(*spans):
    """Each span is (minutes, value); the last ends now. Yields a time and a value for each minute."""
    time = NOW - 60 * sum(length for length, _ in spans)
    for length, value in spans:
        for _ in range(length):
            time += 60
            yield time, value


def smi(*spans, name="n1.csv", columns=""):
    """A value is the cells after the index, or None for a gap."""
    return write(f"gpu/{name}", f"timestamp, index, utilization.gpu [%], memory.used [MiB]{columns}\n" + "".join(
        f"{time}, 0, {cells}\n" for time, cells in minutes(*spans) if cells))


def prom(gpu, *spans, node="n1", metric="DEV_GPU_UTIL"):
    """A value is utilization, MiB and more labels."""
    return write(f"gpu/{node}.{gpu}.prom", "".join(
        f'DCGM_FI_{name}{{gpu="{gpu}",device="nvidia{7 - gpu}",Hostname="{node}",{labels}}} {value} {time}000\n'
        for time, (busy, mib, labels) in minutes(*spans) for name, value in ((metric, busy), ("DEV_FB_USED", mib))))


def pod(name, namespace="class"):
    return f'namespace="{namespace}",pod="{name}"'


def in_every_layout(flag):
    alone = sluice(flag, *INPUT, "--format", "json").stdout
    host = [SLUICE, flag, "--input", "history.psv", "--now", NOW_TEXT, "--format", "json"]
    assert run(*appfile([2, *host], [2, DEVICE, "--telemetry", "gpu"])).stdout == alone
    return json.loads(alone)["reports"][0]


def reach_now(history):
    """A dump shows that a GPU has had no job only up to its latest record."""
    history.add("other", hours=1, gpus=0, ended=NOW, NodeList="cpu1")


@pytest.fixture
def ended(history):
    number = history.add("ana", hours=1, ended=NOW - HOUR, AdminComment="")
    reach_now(history)
    return number


def test_memory_that_outlives_its_job_is_found_across_rotated_logs_and_its_user_mailed(ended, smtp):
    smi((30, "0, 3"), (59, "90, 9000"), (31, "0, 9000"), (30, None), name="n1.csv.1")
    smi((9, "0, 9000"), (1, "100, 9000"), (20, "0, 9000"))
    [row] = in_every_layout(ORPHANS)["rows"]
    assert row.items() >= {"node": "n1", "gpu": "0", "memory_mib": 9000, "since_epoch": NOW - HOUR, "user": "ana",
                           "last_job_id": ended, "next_step": "fuser -v /dev/nvidia*"}.items()
    configure(smtp, f"orphaned-gpu-memory-1: {{email_file: {ROOT}/config/email/orphaned_gpu_memory.txt}}")
    for _ in range(2):
        assert "no value" not in mail("--telemetry", "gpu", flag=ORPHANS).stderr
    assert f"Your job {ended}" in text_of(smtp.messages[0]) and smtp.take() == ["ana@example.org"]
    configure(smtp, "orphaned-gpu-memory-1: {cluster: lab, partitions: [gpu]}", "one-letter-per-user: true")
    pathlib.Path("logs/orphaned_gpu_memory/ana.csv").unlink()
    assert f"Job {ended} has ended, but a GPU on n1" in mail("--telemetry", "gpu", "--dry-run", flag=ORPHANS).stdout


def test_memory_that_came_after_the_job_is_listed_but_blamed_on_nobody(ended, smtp):
    smi((60, "90, 9000"), (30, "0, 3"), (30, "0, 5000"))
    configure(smtp, "orphaned-gpu-memory-1: {email_file: email/low.txt}")
    assert "5000" in mail("--telemetry", "gpu", flag=ORPHANS).stdout and smtp.take() == []


def test_a_job_that_found_the_memory_there_is_not_blamed(history, smtp):
    history.add("ana", hours=1, ended=NOW - 2 * HOUR)
    victim = history.add("ben", hours=0.05, ended=NOW - HOUR)
    reach_now(history)
    smi((10, "0, 3"), (59, "90, 70000"), (58, "0, 70000"), (2, "0, 70900"), (61, "0, 70000"))
    configure(smtp, "orphaned-gpu-memory-1: {email_file: email/low.txt}")
    assert f"{victim}?" in mail("--telemetry", "gpu", flag=ORPHANS).stdout and smtp.take() == []
    assert [job["verdicts"][0]["flagged"] for job in rows("explain", 1001, victim, ORPHANS, *INPUT)] == [False, True]


def test_a_job_that_accounting_cannot_know_of_may_own_the_memory(ended):
    smi((120, "0, 9000"))
    line = "sluice-gpus=1 time={} event={} node=n1 job=2000 gpus=0 uuids=\n"
    write("gpu/n1.gpus", line.format(NOW - 3000, "start"))
    assert rows(ORPHANS, *INPUT) == []
    write("gpu/n1.gpus", line.format(NOW - 3000, "start") + line.format(NOW - 1200, "end"))
    assert [row["since_epoch"] for row in rows(ORPHANS, *INPUT)] == [NOW - 1200]
    sluice("ingest", "--store", "store", "--input", "history.psv")
    assert rows(ORPHANS, "--input", "store", *INPUT[2:]) == rows(ORPHANS, *INPUT)


def test_a_session_in_a_stale_dump_is_pointed_out(history):
    history.add("ana", hours=1, ended=NOW - 3 * HOUR, State="RUNNING", End="Unknown", JobName="jupyter")
    smi((300, "0, 900"))
    assert "sessions of 1 user are left out" in sluice(SESSIONS, *INPUT).stderr


@pytest.mark.parametrize("trap, spans, columns", [
    ("driver reservation", [(60, "0, 614")], ""),
    ("an MPS server or a desktop that starts later", [(10, "0, 0"), (50, "0, 596")], ""),
    ("a large desktop", [(10, "0, 300, Enabled"), (50, "0, 3000, Enabled")], ", display_active"),
    ("MIG has no utilization", [(60, "[N/A], 11125")], ""),
    ("persistence mode off", [(30, "0, 0"), (1, "100, 0"), (29, "0, 0")], ""),
    ("too short", [(46, "0, 3"), (14, "0, 9000")], ""),
    ("a gap", [(40, "0, 9000"), (10, None), (10, "0, 9000")], ""),
    ("bursts of work", [(9, "0, 9000"), (1, "50, 9000")] * 5 + [(9, "0, 9000")], ""),
    ("work has just begun", [(59, "0, 9000"), (1, "50, 9000")], ""),
    ("it still grows", [(10, f"0, {mib}") for mib in range(3000, 9000, 1000)], ""),
    ("it was freed", [(55, "0, 9000"), (5, "0, 3")], ""),
    ("the log stopped", [(60, "0, 9000"), (61, None)], ""),
])
def test_no_false_orphan(history, trap, spans, columns):
    history.add("ana", hours=1, ended=NOW - 3 * HOUR)
    history.add("ben", hours=1, ended=NOW, NodeList="n2")
    smi((60, "0, 9000"))
    assert len(rows(ORPHANS, *INPUT)) == 1
    smi(*spans, columns=columns)
    assert rows(ORPHANS, *INPUT) == [], trap


@pytest.mark.parametrize("columns", [{"State": "RUNNING", "End": "Unknown"}, {"Partition": "other", "User": ""},
                                     {"NodeList": ""}])
def test_a_waiting_job_owns_its_memory(ended, history, columns):
    smi((120, "0, 9000"))
    history.add("ben", hours=0.5, ended=NOW, **columns)
    assert rows(ORPHANS, *INPUT, "-r", "gpu") == []


def test_a_listed_process_owns_its_memory(ended):
    smi((120, "0, 9000"))
    write("gpu/n1.apps.csv", "timestamp, gpu_uuid, pid, process_name, used_gpu_memory [MiB]\n"
          f"{NOW - 60}, GPU-a, 7, nvidia-cuda-mps-server, 30 MiB\n")
    assert rows(ORPHANS, *INPUT) == []


def test_without_proof_of_no_owner_it_is_only_counted(history):
    history.add("ana", hours=1, ended=NOW - HOUR)
    smi((120, "0, 9000"))
    prom(0, (120, (0, 9000, pod("", ""))), node="sliced")
    [report] = json.loads(sluice(ORPHANS, *INPUT, "--format", "json").stdout)["reports"]
    assert report["rows"] == [] and "2 GPUs" in report["notes"][0]
    assert "needs --telemetry" in sluice(ORPHANS, "--input", "history.psv").stderr


def test_on_a_shared_node_labels_tell_which_gpu_has_no_job(ended, history):
    other = history.add("ben", hours=2, ended=NOW, State="RUNNING", End="Unknown")
    prom(0, (60, (0, 5000, f'hpc_job="{ended}"')), (60, (0, 5000, 'hpc_job=""')))
    second = prom(1, (120, (0, 7000, f'hpc_job="{other}"')))
    # Each file stands for itself, so this job may have either GPU.
    assert rows(ORPHANS, *INPUT) == []
    lines = pathlib.Path("gpu/n1.0.prom").read_text() + second.read_text()
    second.unlink()
    write("gpu/n1.0.prom", "\n".join(sorted(lines.splitlines(), key=lambda line: line.split()[-1])))
    [row] = in_every_layout(ORPHANS)["rows"]
    assert (row["gpu"], row["user"], row["next_step"]) == ("0", "ana", "fuser -v /dev/nvidia7")


def test_a_pod_leaves_memory_behind_at_a_site_without_slurm():
    prom(0, (60, (50, 5000, pod("train"))), (60, (0, 5000, pod("", ""))))
    assert [row["last_pod"] for row in rows(ORPHANS, "--telemetry", "gpu", **NO_SACCT)] == ["class/train"]


def test_idle_sessions_get_the_command_that_ends_them(history, smtp):
    def session(user, node, *spans, name="sys/dashboard/sys/jupyter", **columns):
        smi(*spans, name=f"{node}.csv")
        return history.add(user, hours=4, ended=NOW, NodeList=node, JobName=name, AdminComment="",
                           **{"State": "RUNNING", "End": "Unknown", **columns})

    idle = session("ana", "n1", (60, "80, 900"), (181, "0, 900"))
    session("near", "n2", (125, "80, 900"), (116, "0, 900"))
    session("batch", "n3", (241, "0, 900"), name="train")
    session("gap", "n4", (150, "0, 900"), (10, None), (81, "0, 900"))
    session("dark", "n5", (241, "[N/A], 900"), name="VSCode")
    session("gone", "n6", (241, "0, 900"), State="COMPLETED", End=NOW)
    prom(0, (181, (0, 0, pod("jupyter-ana"))), node="k1")
    report = in_every_layout(SESSIONS)
    assert [(row["user"], row["idle_hours"], row["command"]) for row in report["rows"]] == [
        (None, 3, "kubectl delete pod jupyter-ana -n class"), ("ana", 3, f"scancel -M lab {idle}")]
    assert report["notes"][0] == "Left out: 1 running job."

    configure(smtp, "idle-gpu-sessions-1: {pod_user_patterns: ['class/jupyter-{user}'],\n"
              f"  email_file: {ROOT}/config/email/idle_gpu_sessions.txt}}")
    for _ in range(2):
        said = mail("--telemetry", "gpu", flag=SESSIONS).stderr
        assert "no value" not in said
        assert "but no GPU job" not in said
    assert f"    $ kubectl delete pod jupyter-ana -n class\n    $ scancel -M lab {idle}\n" in text_of(smtp.messages[0])
    assert smtp.take() == ["ana@example.org"]
    pathlib.Path("logs/idle_gpu_sessions/ana.csv").unlink()
    configure(smtp, "idle-gpu-sessions-1: {cluster: lab}", "one-letter-per-user: true")
    assert f"    scancel -M lab {idle}    # idle for 3.0h" in mail("--telemetry", "gpu", "--dry-run",
                                                                   flag=SESSIONS).stdout


def test_pods_need_no_slurm_and_count_only_when_all_their_gpus_idle():
    cases = {"lone": [(181, (0, 0, pod("lone")))], "reserved": [(181, (0, 0, pod("gpu-1", "runai-reservation")))],
             "new": [(100, (0, 0, pod("old"))), (81, (0, 0, pod("new")))],
             "left": [(180, (0, 0, pod("left"))), (1, (0, 0, ""))],
             "half": [(181, (0, 0, pod("pair")))], "other": [(181, (70, 0, pod("pair")))],
             "named": [(181, (0, 0, pod("x", "ana-2elee")))], "odd": [(181, (0, 0, pod("x; reboot")))]}
    for node, spans in cases.items():
        prom(0, *spans, node=node)
    prom(0, (181, (0.001, 0, pod("slice", "ana-ns") + ',GPU_I_ID="3"')), node="mig", metric="PROF_GR_ENGINE_ACTIVE")
    write("config.yaml",
          "idle-gpu-sessions-1: {pod_users: {class: teacher, class/l*: ben},\n"
          "  pod_user_patterns: ['{user}-ns', '{user}']}")
    found = rows(SESSIONS, "--telemetry", "gpu", **NO_SACCT)
    assert [(row["session"], row["user"], bool(row["command"])) for row in found] == [
        ("ana-2elee/x", None, True), ("ana-ns/slice", "ana", True),
        ("class/lone", "ben", True), ("class/x; reboot", "teacher", False)]


def test_a_collectors_spool_shows_pods():
    with exporter(dcgm(0, 0, namespace="ml", pod="shell")) as address:
        collect("--exporter", address, "--interval", "0.5", count=4)
    write("config.yaml", "idle-gpu-sessions-1: {idle_hours: 0}")
    assert [row["session"] for row in rows(SESSIONS, "--telemetry", "n1.spool", **NO_SACCT)] == ["ml/shell"]


def test_energy_is_mean_power_times_the_run(ended):
    smi((30, "50, 9, 100.5 W"), (30, "50, 9, 299.5 W"), (61, None), columns=", power.draw [W]")
    assert rows("jobs", *INPUT)[0]["gpu_energy_joules"] == 200 * 3600
    smi((10, "50, 9, 100 W"), (50, "50, 9, [N/A]"), (61, None), columns=", power.draw [W]")
    assert rows("jobs", *INPUT)[0]["gpu_energy_joules"] is None
