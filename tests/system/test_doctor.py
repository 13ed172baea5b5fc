"""`sluice doctor`: each fault is found beside the others, and nothing is changed or sent."""

import os
import pathlib
import platform
import re
import signal
import ssl
import subprocess
import time

import pytest
from aiosmtpd.smtp import AuthResult

from doctor_report import Report, doctor
from exporter_site import collect, dcgm, exporter
from harness import (BUILD, DATA, DAY, DEVICE, GIB, HOUR, NOW, NOW_TEXT, ROOT, SLUICE, appfile, run, sluice, summary,
                     write)
from mail_site import SECTION, configure, mail
from servers import certificate, free_port, prometheus, series

INPUT = ("--input", "history.psv", "--now", NOW_TEXT)
HOST = [1, SLUICE, "doctor", "--format", "json", *INPUT]
CANCEL = """
jobstats-config-path: .
jobstats-module-path: .
cancel-zero-gpu-jobs-1: {cluster: lab, partitions: gpu, sampling_period_minutes: 15, cancel_minutes: 120,
  email_file_cancel: cancel.txt}
"""


def scrapes(path, node="n1", begin=NOW - 4 * HOUR, end=NOW, step=60, gpus=1, job=""):
    labels = f'Hostname="{node}"' + (f',hpc_job="{job}"' if job else "")
    write(path, "".join(f'DCGM_FI_DEV_GPU_UTIL{{gpu="{gpu}",{labels}}} 40 {at}000\n'
                        for at in range(begin, end, step) for gpu in range(gpus)))
    return ["--telemetry", path]


def snapshot():
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
            for path in [pathlib.Path(), *pathlib.Path().rglob("*")]}


@pytest.fixture(autouse=True)
def one_job(history):
    history.add("idle", ended=NOW - 5 * HOUR)


def test_a_sound_site_passes_and_nothing_is_changed_or_sent(history, smtp):
    configure(smtp)
    history.add("plain", hours=2, peak=50)
    options = [*INPUT, *scrapes("gpu/n1.prom")]
    before = snapshot()
    report = doctor(*options)
    assert report.names("ok") == {"config", "templates", "mail", "storage", "telemetry", "freshness", "accounting",
                                  "evidence", "usage", "summaries", "labels"}
    assert not report.names("warning") and sluice("doctor", "-q", *options).stdout == ""
    assert re.search(r"^ok +labels +telemetry measures 1 of 2 GPU jobs$", sluice("doctor", *options).stdout, re.M)
    assert snapshot() == before and not smtp.messages


def test_one_fault_hides_no_other(smtp):
    configure(smtp, SECTION.replace("15", "low") + SECTION.replace("y-1", "y-2").replace("low.txt", "gone.txt")
              + SECTION.replace("y-1", "y-3").replace("  eff_target_pct", "  eff_traget_pct")
              + "zero-cpu-utilization: {cluster: lab}", top=f"smtp-port: {free_port()}")
    write("email/low.txt", "<B>Hello</B> <EFICIENCY> <TABLE>")
    write("logs", "a file")
    write("gpu/n2.csv", "not telemetry\n")
    scrapes("gpu/n1.prom", end=NOW - HOUR)
    options = ["--now", NOW_TEXT, "--telemetry", "gpu"]
    report = doctor(*options, status=1, env={"PATH": ""})
    assert report.names("failed") == {"config", "templates", "mail", "storage", "telemetry", "freshness", "slurm"}
    assert re.search("needs the key partitions", report.said("config")) and "line 12" in report.said("config")
    assert "did you mean eff_target_pct" in report.said("config", "warning")
    assert all(part in report.said("templates") for part in ("gone.txt", "refused", "did you mean EFFICIENCY"))
    assert "n1 (2026-03-10T10:59:00)" in report.said("freshness") and "cannot run sacct" in report.said("slurm")
    text = sluice("doctor", *options, "--input", "history.psv", status=1).stdout
    assert text.count("FAILED") <= text.count(" -> ") and re.search("ok +usage", text)


@pytest.mark.parametrize("config", ["report-emails: [", "verbose: perhaps"])
def test_an_unreadable_configuration_leaves_the_sources_to_be_checked(config):
    write("config.yaml", config)
    report = doctor(*INPUT, status=1)
    assert report.names("failed") == {"config"} and "usage" in report.names("ok") and "mail" in report.names("skipped")


def test_wrong_usage_is_no_failed_check():
    for options in (["--now", "soon"], ["--email"], ["--sysfs", "nowhere"]):
        assert sluice("doctor", "--input", "history.psv", *options, status=2).stdout == ""


@pytest.mark.parametrize("optional_keys", [False, True])
def test_the_unknown_tags_are_those_that_real_letters_leave_unfilled(history, smtp, optional_keys):
    node = {"cpus": 1, "total_time": 340000, "total_memory": 64 * GIB, "used_memory": GIB}
    history.add("idle", gpu_pct=0, cpu_pct=0)
    history.add("spread", gpus=2, NNodes=2)
    history.add("cut", State="TIMEOUT")
    history.add("serial", gpus=0, cpu_pct=12)
    history.add("thin", gpus=0, cores=2, NNodes=2, AdminComment=summary({"n1": node, "n2": node}))
    low, sizes = "eff_thres_pct: 99, absolute_thres_hours: 0, eff_target_pct: 1", "cores_per_node: 9, gpus_per_node: 4"
    time_keys = "absolute_thres_hours: 0, overall_ratio_threshold: 1"
    sections = {
        "zero-util-gpu-hours": ["gpu_hours_threshold_user: 0, gpu_hours_threshold_admin: 0"],
        "low-gpu-efficiency": [low, "gpu_mem_eff_pct: 99"], "low-cpu-efficiency": [low], "zero-cpu-utilization": [],
        "too-much-cpu-mem-per-gpu": [sizes + ", cpu_mem_per_node: 9, cpu_mem_per_gpu_limit: 2, "
                                             "cpu_mem_per_gpu_target: 1"],
        "too-many-cores-per-gpu": [sizes + ", cores_per_gpu_limit: 2, cores_per_gpu_target: 1"],
        "gpu-model-too-powerful": ["gpu_util_threshold: 50", "num_gpus: 1, num_cores_per_gpu: 99, "
                                   "gpu_mem_usage_max: 99, cpu_mem_usage_per_gpu: 99"],
        "multinode-gpu-fragmentation": ["gpus_per_node: 4"],
        "multinode-cpu-fragmentation": ["cores_per_node: 64, cores_fraction: 0.8, mem_per_node: 256, "
                                        "safety_fraction: 0.2", "cores_per_node_thres: 8"],
        "excessive-time-gpu": [time_keys], "excessive-time-cpu": [time_keys],
        "excess-cpu-memory": ["tb_hours_threshold: 0, ratio_threshold: 1, mean_ratio_threshold: 1, "
                              "median_ratio_threshold: 1", "mem_per_node: 64"],
        "lost-work": [], "waste-summary": ["core_hour_prices: {gpu: 1}, cost_threshold: 0"],
        "serial-allocating-multiple": ["cpu_hours_threshold: 0, lower_ratio: 0.9", "cores_per_node: 64"]}
    listed = re.search(r"Alerts:(.*?)\n\n", sluice("--help").stdout, re.S)[1]
    assert set(re.findall(r"^ {2,11}--(?!cancel|orphaned|idle-gpu|silent|stalled)(\S+)(?<!ies) ", listed,
                          re.M)) == set(sections)
    pages = "".join(page.read_text() for page in (ROOT / "docs").glob("alerts*.md"))
    write("all.txt", " ".join(set(re.findall("<[A-Z0-9-]+>", pages))) + " <NONE>")
    configure(smtp, "\n".join(f"{name}: {{cluster: lab, partitions: gpu, email_file: all.txt, "
                              f"{', '.join(keys[:1 + optional_keys])}}}" for name, keys in sections.items()),
              top="defaults: {trust_node_shape: true}")
    pattern = r"(\S+) has no value for <(.*?)>"
    real = set(re.findall(pattern, sluice(*(f"--{name}" for name in sections), *INPUT, "--email", "--dry-run").stderr))
    assert {name for name, tag in real} == set(sections)
    assert set(re.findall(pattern, doctor(*INPUT, status=1).said("templates"))) == real


def test_the_shipped_templates_pass(smtp):
    write("config.yaml", (ROOT / "config" / "config.yaml").read_text() + f"email-files-path: {ROOT}/config\n"
          f"violation-logs-path: logs\nsmtp-server: 127.0.0.1\nsmtp-port: {smtp.port}\n" + CANCEL.split("cancel")[0])
    report = doctor(*INPUT)
    assert report.said("templates", "ok").count(".txt") == 23
    assert "cluster example, which has no job" in report.said("accounting", "warning")


def test_tls_and_the_login_are_tried_without_a_message(start_smtp, smtp):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.load_cert_chain(*certificate())
    secure = start_smtp(tls_context=context, require_starttls=True, auth_required=True, authenticator=lambda *given:
                        AuthResult(success=tuple(given[-1]) == (b"me", b"right"), handled=False))
    login, trust = "smtp-user: me\nsmtp-password: right\n", "smtp-ca-file: cert.pem\n"
    for server, top, reason in ((smtp, login, "STARTTLS"), (secure, login, "certificate"), (secure, trust, "530"),
                                (secure, trust + login.replace("right", "wrong"), "535")):
        configure(server, top=top)
        report = doctor(*INPUT, "-v", status=1)
        assert reason in report.said("mail") and not re.search("right|wrong", report.done.stdout + report.done.stderr)
    configure(secure, top=trust + login)
    assert "with TLS and after a login" in doctor(*INPUT).said("mail", "ok")
    configure(smtp)
    assert "without TLS and without a login" in doctor(*INPUT).said("mail", "ok")
    assert not smtp.messages and not secure.messages


def test_history_and_cancel_state_must_be_readable_and_writable(smtp):
    configure(smtp, SECTION + CANCEL)
    write("cancel.txt", "<SCANCEL> <CANCEL-MIN>")
    mail()
    assert "can keep its state in logs" in doctor(*INPUT).said("storage", "ok")
    write("cancel.txt", "<SCANCEL> <WARNING-MIN>")
    write("logs/cancel_zero_gpu_jobs/bob.csv", "rubbish\n")
    write("logs/.sluice_steps_lab_gpu_cancel-zero-gpu-jobs-1.csv", "rubbish\n")
    write("logs/cancel-audit.csv", "").chmod(0o444)
    os.chmod("logs/low_gpu_efficiency", 0o555)
    as_a_user = ["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"] * (os.geteuid() == 0)
    report = Report(*as_a_user, *HOST[1:], status=1)
    assert all(part in report.said("storage") for part in
               ("bob.csv, line 1", ".sluice_steps", "cancel-audit.csv: Permission", "low_gpu_efficiency: Permission"))
    assert "<WARNING-MIN>" in report.said("templates")


def test_missing_columns_and_usage_fail_and_having_no_jobstats_does_not():
    write("config.yaml", "excessive-time-cpu: {cluster: lab, partitions: [cpu, cpux], absolute_thres_hours: 0,\n"
                         "  overall_ratio_threshold: 1}")
    write("history.psv", "JobID|User|Cluster|Partition|State|Start|ElapsedRaw|NCPUS|TotalCPU\n"
                         f"1|a|lab|cpu|COMPLETED|{NOW - DAY}|3600|4|00:00:00\nrubbish\n")
    report = doctor(*INPUT, status=1)
    assert "Timelimit" in report.said("accounting") and "CPU use is known for 0 of 1" in report.said("usage")
    assert "lab/cpux" in report.said("accounting", "warning") and "summaries" in report.names("skipped")
    assert "1 bad record" in doctor(*INPUT, "--fail-on-bad-records", status=1).said("accounting")
    assert "gone.psv" in doctor("--input", "gone.psv", status=1).said("accounting")


def test_summaries_that_are_damaged_or_have_stopped(history):
    history.add("a", AdminComment="JS1:H4sIAAAA")
    for _ in range(10):
        history.add("a", hours=1, ended=NOW + HOUR, AdminComment="")
    said = doctor("--input", "-", input=pathlib.Path("history.psv").read_text()).said("summaries", "warning")
    assert "1 damaged" in said and "none since 2026-03-10T07:00:00" in said


def test_labels_and_node_names_must_lead_to_the_jobs(history):
    job = history.add("shared", hours=2, AdminComment="")
    assert job in doctor(*INPUT, *scrapes("a.prom", gpus=2), status=1).said("labels")
    assert job in doctor(*INPUT, *scrapes("a.prom", gpus=2, job=99), status=1).said("labels")
    assert "measures 1 of" in doctor(*INPUT, *scrapes("a.prom", job=job)).said("labels", "ok")
    assert "without telemetry on n1" in doctor(*INPUT, *scrapes("a.prom", node="other"), status=1).said("labels")
    sparse = doctor(*INPUT, *scrapes("a.prom", step=900, end=NOW + 1), status=1)
    assert f"too little of these jobs: {job}" in sparse.said("labels")


def test_telemetry_that_is_empty_untimed_or_ahead():
    now = int(time.time())
    write("untimed.prom", 'DCGM_FI_DEV_GPU_UTIL{gpu="0",Hostname="n2"} 40\n')
    report = doctor("--input", "history.psv", *scrapes("a.prom", begin=now, end=now + HOUR), "--telemetry",
                    "untimed.prom", status=1)
    assert "time stamp on n2" in report.said("freshness") and "future on n1" in report.said("freshness")
    os.mkdir("empty")
    assert "no GPU sample in empty" in doctor(*INPUT, "--telemetry", "empty", status=1).said("telemetry")


def test_a_spool_shows_the_exporter_that_its_collector_cannot_reach():
    down = f"127.0.0.1:{free_port()}"
    with exporter(dcgm()) as address:
        collect("--exporter", address, down)
    report = doctor("--input", "history.psv", "--telemetry", "n1.spool")
    assert down in report.said("telemetry", "warning") and "freshness" in report.names("ok")


@pytest.mark.slow
def test_files_that_grow_only_with_jobs_are_never_stale_and_a_silent_pipe_is_given_up():
    write("jobs/prolog.log", f"sluice-gpus=1 time={NOW - DAY} event=start node=n1 job=42 gpus=0\n")
    write("jobs/n1.csv", "timestamp, gpu_uuid, pid, used_gpu_memory [MiB]\n2026/03/01 10:00:00.000, GPU-1, 7, 9 MiB\n")
    assert "telemetry" in doctor(*INPUT, "--telemetry", "jobs", DATA / "captures" / "hdf5" / "profile").names("ok")
    os.mkfifo("silent")
    assert "gives nothing" in doctor(*INPUT, "--telemetry", "silent", "--timeout", 1, status=1).said("telemetry")


@pytest.mark.slow
def test_prometheus_must_answer_and_know_the_cluster(smtp):
    write("cancel.txt", "<TABLE>")
    with prometheus(series("nvidia_gpu_duty_cycle", 0, NOW - HOUR, NOW, cluster="lab")) as url:
        other = CANCEL[CANCEL.index("cancel-"):].replace("-1", "-2").replace("lab", "far")
        configure(smtp, CANCEL + other, top=f"prometheus-server: {url}")
        report = doctor(*INPUT, status=1)
        assert "cluster lab" in report.said("prometheus", "ok") and "cluster far" in report.said("prometheus")
    assert "cannot be reached" in doctor(*INPUT, status=1).said("prometheus")


def machine(folder, product, device, *interfaces):
    """A folder with the sysfs of a card or of its host, and the start of an appfile's line for a rank there."""
    write(f"{folder}/sys/class/dmi/id/product_name", product + "\n")
    for name, value in (("vendor", "0x15b3"), ("device", device)):
        write(f"{folder}/sys/bus/pci/devices/0000:03:00.0/{name}", value + "\n")
    for name in interfaces:
        write(f"{folder}/sys/class/net/{name}/mtu", "1500\n")
        write(f"{folder}/sys/bus/pci/devices/0000:03:00.0/net/{name}/mtu", "1500\n")
    return [1, "-wdir", os.path.abspath(folder)]


def mlxconfig(output, status=0):
    write("bin/mlxconfig", f"#!/bin/sh\n[ \"$*\" = '-d 0000:03:00.0 -e q' ] && echo '{output}'\nexit {status}\n")
    os.chmod("bin/mlxconfig", 0o755)
    return {"PATH": f"{os.path.abspath('bin')}:{os.environ['PATH']}"}


@pytest.mark.slow
def test_every_rank_is_listed_with_its_card(history):
    history.add("plain", hours=2, peak=50)
    device = [DEVICE, *scrapes(os.path.abspath("n1.prom"))]
    machine(".", "PowerEdge", "0xa2dc", "ens1")
    command = appfile([*HOST, "--sysfs", "sys"], machine("plain", "PowerEdge", "0x101b") + [SLUICE],
                      machine("dpu", "BlueField-3 DPU", "0xa2dc", "p0", "pf0hpf") + device,
                      machine("newer", "BlueField-4", "0xa2df", "p0") + device,
                      machine("bare", "BlueField SoC", "0xa2d6") + device)
    report = Report(*command, env=mlxconfig("-E- needs root", 3))
    assert [(rank["rank"], rank["role"], rank["card"], rank["card_mode"]) for rank in report.ranks] == [
        (0, "host", "BlueField-3", None), (1, "host", None, None), (2, "device", "BlueField-3", "dpu"),
        (3, "device", "BlueField-4", None), (4, "device", "BlueField-2", None)]
    version = re.search(r"\d+\.\d+\.\d+", run("mpirun", "--version").stdout)[0]
    assert {(rank["node"], rank["architecture"], rank["mpi_version"]) for rank in report.ranks} == {
        (platform.node(), platform.machine(), f"Open MPI v{version}")}
    assert not report.names("failed") and "its mode is unknown" in report.said("cards", "warning")
    assert {"ranks", "clocks", "freshness", "labels"} < report.names("ok")


@pytest.mark.parametrize("settings, status, verdict, mode", [
    ("INTERNAL_CPU_MODEL SEPARATED_HOST(0)", 0, "warning", "separated"),
    ("INTERNAL_CPU_MODEL EMBEDDED_CPU(1)\nINTERNAL_CPU_OFFLOAD_ENGINE ENABLED(0)", 0, "ok", "DPU"),
    ("INTERNAL_CPU_MODEL EMBEDDED_CPU(1)\nINTERNAL_CPU_OFFLOAD_ENGINE DISABLED(1)", 1, "failed", "NIC")])
def test_a_card_without_a_representor_learns_its_mode_from_mlxconfig(settings, status, verdict, mode):
    machine(".", "BlueField-4", "0xa2df", "p0")
    report = doctor(*INPUT, "--sysfs", "sys", status=status, env=mlxconfig(settings))
    assert re.search(f"BlueField-4 at .* is in {mode} mode", report.said("cards", verdict))


def test_a_host_learns_its_cards_mode_from_mlxconfig():
    machine(".", "PowerEdge", "0xa2dc", "ens1")
    env = mlxconfig("INTERNAL_CPU_MODEL EMBEDDED_CPU(1)\nINTERNAL_CPU_OFFLOAD_ENGINE DISABLED(1)")
    text = run("mpirun", "-np", 1, SLUICE, "doctor", *INPUT, "--sysfs", "sys", env=env).stdout
    assert re.search(r"warning +cards .* NIC mode", text) and re.search(r"0 +\S+ +host .* BlueField-3 +nic", text)


@pytest.mark.slow
def test_a_device_with_a_fault_hides_neither_the_ranks_nor_the_jobs():
    report = Report(*appfile(HOST, [1, DEVICE, "--telemetry", "gone"], [1, DEVICE, *scrapes("n1.prom")]), status=1)
    assert len(report.ranks) == 3 and re.search("^on .*gone", report.said("telemetry"))
    assert {"freshness", "usage"} < report.names("ok")
    report = Report(*appfile(HOST, [1, BUILD / "device-of-another-version"]), status=1)
    assert "rank 1 speaks protocol" in report.said("ranks") and "usage" in report.names("ok")


@pytest.mark.slow
def test_a_rank_that_hangs_is_named_and_the_report_still_comes():
    os.mkfifo("slow")
    write("device", f'#!/bin/sh\necho $$ >pid\nexec {DEVICE} "$@"\n').chmod(0o755)
    command = appfile([1, SLUICE, "doctor", *INPUT, "--timeout", 2], [1, "./device", "--telemetry", "slow"])
    job = subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True)
    with open("slow", "w"):
        os.kill(int(pathlib.Path("pid").read_text()), signal.SIGSTOP)
        text = job.communicate(timeout=60)[0]
    assert job.returncode == 1 and re.search(r"FAILED +ranks +rank 1 \(device on", text)
    assert re.search("ok +usage", text)
