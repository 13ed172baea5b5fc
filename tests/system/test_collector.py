"""`sluice-device collect` against stand-ins, and the whole chain from an exporter to an alert."""

import itertools
import json
import os
import pathlib
import re
import shlex
import shutil
import socket
import subprocess
import time

import pytest

from exporter_site import collect, collecting, command, counters, dcgm, exporter, records
from harness import DATA, DEVICE, ROOT, SLUICE, appfile, rows, run, sluice, write
from servers import program, wait_for

MIB = 1 << 20
DOWN, SLOW, RUBBISH, TOO_LARGE, EMPTY, RESET, STUCK = range(1, 8)
CGROUPS = """cgroup_cpu_total_seconds{jobid="s8FXKTA79XAR00",step="",task=""} 12.5
cgroup_cpu_total_seconds{jobid="s8FXKTA79XAR00",step="0",task=""} 99
cgroup_cpus{jobid="s8FXKTA79XAR00"} 4
cgroup_memory_rss_bytes{cgroup="/slurm/uid_5/job_77"} 1e+09
cgroup_memory_shmem_bytes{cgroup="/slurm/uid_5/job_77"} 0
cgroup_memory_total_bytes{cgroup="/slurm/uid_5/job_77"} 2e+09
cgroup_memory_rss_bytes{cgroup="/user.slice/user-5.slice"} 5
"""
PROCESSES = """nvidia_smi_compute_app_used_memory_bytes{pid="1",uuid="00000001"} 300
nvidia_smi_compute_app_used_memory_bytes{pid="2",uuid="00000001"} 400
nvidia_smi_compute_apps{uuid="00000001"} 2
nvidia_smi_compute_apps{uuid="00000000"} 0
nvidia_smi_utilization_gpu_ratio{uuid="00000001"} 0.99
"""


def test_a_record_holds_what_all_exporters_tell_of_each_gpu_and_job():
    gpus = dcgm(0, hpc_job=7) + dcgm(0, hpc_job=8) + dcgm(1, 9223372036854775794, namespace="ml", pod="shell")
    with exporter(gpus) as first, exporter(PROCESSES) as second, exporter(CGROUPS) as third:
        collect("--exporter", first, f"http://{second}/metrics", "--exporter", third)
    [record] = records()
    common = {"used": 1024 * MIB, "reserved": 192 * MIB, "total": 8192 * MIB, "power": 70500}
    assert record.pop("time") == pytest.approx(time.time() * 1000, abs=60000)
    assert record == {"interval": 10, "node": "n1", "gpus": [
        {"key": "0", "uuid": "GPU-00000000", "minor": 4, "jobs": ["7", "8"], "utilization": 500000, **common,
         "processes": 0, "process_memory": 0},
        {"key": "1", "uuid": "GPU-00000001", "minor": 5, "pods": [{"namespace": "ml", "name": "shell"}], **common,
         "utilization": 990000, "processes": 2, "process_memory": 700}], "cgroups": [
        {"job": "77", "rss": 10**9, "shmem": 0, "limit": 2 * 10**9},
        {"job": "s8FXKTA79XAR00", "cpu": 12500, "cpus": 4}]}


def test_the_job_gauge_and_a_changed_table_reach_the_spool():
    text = ('nvidia_gpu_duty_cycle{minor_number="2"} 9\nsite_busy{minor_number="2"} 0.25\n'
            'nvidia_gpu_memory_used_bytes{minor_number="2"} 5e+08\nnvidia_gpu_jobId{minor_number="2"} 4.5916256e+07')
    with exporter(text) as address:
        collect("--exporter", address, "--metric", "site_busy=utilization:ratio", "nvidia_gpu_duty_cycle=ignore")
    assert records()[0]["gpus"] == [
        {"key": "2", "minor": 2, "jobs": ["45916256"], "utilization": 250000, "used_and_reserved": 500000000}]


def raw(text, then_wait=0):
    def answer(handler):
        handler.wfile.write(text.encode())
        time.sleep(then_wait)
    return answer


OK = "HTTP/1.0 200 OK\r\n"


@pytest.mark.slow
@pytest.mark.parametrize("answer, cause, detail", [
    (raw(""), DOWN, "nothing"),
    (raw("HTTP/1.0 500 Oh\r\n\r\n" + dcgm()), DOWN, "HTTP status 500"),
    (raw(OK + "Content-Length: 9999\r\n\r\n" + dcgm()), DOWN, "partial"),
    (raw(OK + "\r\n" + dcgm(), then_wait=3), SLOW, "no whole answer in 2000 ms"),
    (raw(OK + "\r\n" + dcgm()[:-3]), RUBBISH, "in the middle of a line"),
    (dcgm() + "<html>\n", RUBBISH, "line 6"),
    (dcgm() + 'DCGM_FI_DEV_GPU_UTIL{gpu="1"} five\n', RUBBISH, "line 6"),
    ("Service Unavailable\n", RUBBISH, "line 1"),
    ('DCGM_FI_DEV_GPU_UTIL{gpu="0} 5\n', RUBBISH, "malformed labels"),
    ("", EMPTY, "no metric"),
    ("go_goroutines 7\n", EMPTY, "no metric"),
    (dcgm() + "x 1\n" * 200000, TOO_LARGE, "200000 series"),
    ("".join(map(dcgm, range(257))), TOO_LARGE, "256 GPUs"),
    ("x" * 70000, TOO_LARGE, "bytes in a line")], ids=itertools.count())
def test_an_exporter_that_fails_leaves_a_gap_and_no_zeros(answer, cause, detail):
    with exporter(dcgm(), answer, dcgm()) as address, exporter(CGROUPS) as sound:
        done = collect("--exporter", f"http://me:secret@{address}", sound, count=3,
                       *["--scrape-timeout", "2"] * (cause == SLOW))
    before, during, after = records()
    [gap] = during["gaps"]
    assert (gap["source"], gap["cause"]) == (f"http://{address}/metrics", cause) and detail in gap["detail"]
    assert "gpus" not in during and during["cgroups"] == before["cgroups"] and after["gpus"] == before["gpus"]
    assert detail in done.stderr and "has ended" in done.stderr and "secret" not in done.stderr
    assert [(row["samples"], row["mean_utilization_pct"]) for row in rows("telemetry", "n1.spool")] == [(2, 50)]


def test_an_exporter_that_is_down_is_logged_once_and_an_empty_node_is_no_gap():
    with socket.socket() as closed, exporter('cgroup_exporter_build_info{version="1"} 1\n') as idle:
        closed.bind(("127.0.0.1", 0))
        done = collect("--exporter", f"127.0.0.1:{closed.getsockname()[1]}", idle, count=3)
    assert [[gap["cause"] for gap in record["gaps"]] for record in records()] == [[DOWN]] * 3
    assert done.stderr.count("gap in") == 1


@pytest.mark.parametrize("port, kind, readings, expected", [
    ("pf0hpf", 1, [(100, 5000), (130, 5007), (130, 5007)], [(30, 7), (0, 0)]),
    ("eth0", 2, [(100, 5000), (130, 5007)], [(7, 30)]),
    ("mlx5_0/1", 3, [(100, 5000), (130, 5007)], [(28, 120)]),
    ("eth0", 2, [(2**32 - 10, 2**64 - 3), (5, 4)], [(7, 15)]),
    ("pf0hpf", 1, [(2**40, 2**40), (5, 4), (6, 6)], [RESET, (1, 2)]),
    ("eth0", 2, [(2**32 - 10, 1000), (5, 4)], [RESET]),
    ("mlx5_0/1", 3, [(2**32 - 10, 1), (5, 4)], [RESET]),
    ("mlx5_0/1", 3, [(7, 1), (2**32 - 1, 2), (2**32 - 1, 3), (0, 0), (1, 1)], [STUCK, STUCK, None, (4, 4)]),
    ("eth0", 2, [(1, 1), ("N/A", 2), (3, 3), (4, 5)], [DOWN, None, (2, 1)])])
def test_counters_give_what_the_host_sent_and_received(port, kind, readings, expected):
    counters(port, *readings[0])
    counters("p0", 1, 1)
    # The counters are read before the scrape, so each scrape can set the next reading.
    steps = [lambda _, now=now: counters(port, *now) or dcgm() for now in readings[1:]]
    with exporter(*steps, dcgm()) as address:
        collect("--exporter", address, *["--port", port] * (port != "pf0hpf"), count=len(readings))
    first, *later = records()
    assert "ports" not in first and "gaps" not in first
    for record, wanted in zip(later, expected, strict=True):
        assert all(each["from"] < each["until"] and each["kind"] == kind for each in record.get("ports", []))
        assert ([(each["name"], (each["sent"], each["received"])) for each in record.get("ports", [])] +
                [(gap["source"], gap["cause"]) for gap in record.get("gaps", [])]) == [(port, wanted)] * bool(wanted)


@pytest.mark.parametrize("options, message", [
    ([], "nothing to collect"),
    (["--exporter", "file:///metrics"], "neither HOST:PORT nor"),
    (["--port", "../x"], "neither an interface"),
    (["--port", "eth0", "--max-size", "128"], "from 32K to 64G"),
    (["--port", "eth0", "--interval", "5m"], "--interval must be"),
    (["--port", "eth0", "--sysfs", "typo"], "no folder named class"),
    (["--port", "eth0", "--node", " "], "give its Slurm name with --node"),
    (["--port", "eth0", "--spool", "sys"], "a spool is one file"),
    (["--port", "eth0", "--metric", "a=busy:ratio"], "with one of utilization, "),
    (["--port", "eth0", "--metric", "a=power:MiB"], "W or mW")])
def test_wrong_options_say_what_to_change_and_make_no_spool(options, message):
    assert message in collect(*options, status=2).stderr and not os.path.exists("n1.spool")


def test_another_file_and_a_second_collector_are_refused():
    notes = write("notes.txt", "mine\n")
    assert "is not a spool" in collect("--port", "eth0", spool=notes, status=1).stderr and notes.read_text() == "mine\n"
    with collecting("--port", "eth0") as first:
        wait_for(lambda: os.path.getsize("n1.spool") > 100)
        assert "another collector is writing" in collect("--port", "eth0", status=1).stderr
    assert first.returncode == 0


def test_the_units_command_runs_without_mpi_even_under_a_launchers_variables():
    unit = (ROOT / "packaging" / "systemd" / "sluice-collect.service").read_text()
    words = shlex.split(re.search("^ExecStart=(.*)", unit, re.M)[1].replace("/var/lib/sluice-collect/", ""))
    with exporter(dcgm()) as address:
        run(DEVICE, *words[1:-1], "--exporter", address, "--count", 1, env={"OMPI_COMM_WORLD_SIZE": "9"})
    assert records("node.spool")[0]["node"] == socket.gethostname().split(".")[0].lower()


@pytest.mark.slow
def test_a_kill_at_any_write_loses_at_most_the_open_record_and_keeps_the_cap():
    strace = [program("strace"), "-qq", "-o", os.devnull]
    if subprocess.run([*strace, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("tracing a process is not permitted here")
    served = []

    def numbered(_):
        served.append(len(served))
        return "".join(dcgm(gpu, used=served[-1], pod="p" * 80) for gpu in range(10))

    def numbers():
        return [record["gpus"][0]["used"] // MIB for record in records()]

    with exporter(numbered) as address:
        options, kills = ["--exporter", address, "--max-size", "32K"], 0
        collect(*options, count=30)
        shutil.copy("n1.spool", "full")
        old = numbers()
        for call in ("flock", "write", "fsync", "recvfrom"):
            for count in itertools.count(1):
                shutil.copy("full", "n1.spool")
                first = len(served)
                done = subprocess.run([*strace, f"-einject={call}:signal=KILL:when={count}",
                                       *map(str, command(*options, "--count", 3))], capture_output=True, timeout=60)
                if done.returncode == 0:
                    break
                kills, scraped, kept = kills + 1, served[first:], numbers()
                # The cap drops the oldest segments, here of three records each.
                assert kept in [(old + new)[gone:] for new in (scraped, scraped[:-1]) for gone in (0, 3)]
                collect(*options)
                assert numbers()[-2:] == [kept[-1], served[-1]] and os.path.getsize("n1.spool") <= 32 << 10
                assert rows("telemetry", "n1.spool", "--fail-on-bad-records")[0]["samples"] == len(numbers())
    assert kills > 10 and old == list(range(9, 30))


def test_the_version_1_fixture_stays_readable():
    found = rows("telemetry", DATA / "spool_v1", "--fail-on-bad-records")
    assert [(row["node"], row["gpu"], row["samples"], row["mean_utilization_pct"], row["max_memory_mib"])
            for row in found] == [("n1", "0", 3, 40, 2048), ("n1", "1", 3, 0, 1024)]


def test_damage_is_located_and_a_later_version_is_refused():
    data = (DATA / "spool_v1").read_bytes()
    pathlib.Path("hurt").write_bytes(data[:100] + b"?" + data[101:])
    done = sluice("telemetry", "hurt", "--format", "jsonl")
    assert "hurt, byte 56: a spool record does not match" in done.stderr
    assert json.loads(done.stdout.splitlines()[0])["samples"] == 2
    pathlib.Path("later").write_bytes(data[:12] + b"\3" + data[13:])
    assert "a spool of version 3" in sluice("telemetry", "later", status=1).stderr


@pytest.mark.slow
def test_the_whole_chain_flags_the_idle_user_while_the_collector_runs(history):
    def cgroups(_):
        return "".join(f'cgroup_cpu_total_seconds{{jobid="{job}"}} {(time.time() - start) * cores}\n'
                       f'cgroup_memory_rss_bytes{{jobid="{job}"}} {job}e6\n' for job, cores in ((1001, 2), (1002, 8)))

    start = int(time.time())
    with exporter(dcgm(0, 3, hpc_job=1001) + dcgm(1, 95, hpc_job=1002)) as gpus, exporter(cgroups) as cpus:
        with collecting("--exporter", gpus, cpus, "--interval", "0.05"):
            wait_for(lambda: os.path.getsize("n1.spool") > 100)
            end = int(time.time()) + 4
            for user in ("idle", "busy"):
                history.add(user, hours=(end - start + 0.5) / 3600, ended=end, AdminComment="")
            write("config.yaml", "low-gpu-efficiency-1:\n  cluster: lab\n  partitions: [gpu]\n  eff_thres_pct: 15\n")
            time.sleep(end - time.time())
            task = ["--low-gpu-efficiency", "--input", "history.psv", "--format", "json"]
            together = run(*appfile([2, SLUICE, *task], [1, DEVICE, "--telemetry", "n1.spool"]))
    assert '"idle"' in together.stdout and '"busy"' not in together.stdout and "warning" not in together.stderr
    assert together.stdout == sluice(*task, "--telemetry", "n1.spool").stdout
    jobs = rows("jobs", "--input", "history.psv", "--telemetry", "n1.spool")
    assert [(job["gpu_utilization_pct"], job["memory_used_bytes"]) for job in jobs] == [(3, 1001e6), (95, 1002e6)]
    assert [job["cpu_efficiency_pct"] for job in jobs] == pytest.approx([25, 100], rel=0.25)
