"""amd-smi's CSV, the plain nvidia-smi screen, --fields over a header, and the forms that are not read. All invented."""

import random
import time

import pytest

from harness import HOUR, NOW, rows, sluice, write

RULE = "+-----------------------------------------+------------------------+----------------------+\n"


def screen(at, *gpus, processes=(), date=True):
    """A GPU is its utilization, its memory and its power."""
    text = f"{time.asctime(time.gmtime(at))}       \n" * date + RULE + (
        "| NVIDIA-SMI 550.54.15    Driver Version: 550.54.15    CUDA Version: 12.4                 |\n"
        "| GPU  Name                 Persistence-M | Bus-Id          Disp.A | Volatile Uncorr. ECC |\n"
        "| Fan  Temp   Perf          Pwr:Usage/Cap |           Memory-Usage | GPU-Util  Compute M. |\n"
        "|=========================================+========================+======================|\n")
    for index, (pct, mib, watts) in enumerate(gpus):
        text += (f"|   {index}  NVIDIA A100-SXM4-80GB          On  |   00000000:1{index}:00.0 Off |       0 |\n"
                 f"| 30%   41C    P0   {watts:>12} /  400W | {mib:>7}MiB /  81920MiB | {pct:>7}      Default |\n"
                 "|                                         |                        |             Disabled |\n" + RULE)
    return text + (
        "| MIG devices:                                                                            |\n"
        "|  0    1   0   0  |             107MiB / 40192MiB    | 42      0 |  3   0    2    0    0 |\n"
        "| Processes:                                                                              |\n"
    ) + "".join(f"|    {gpu}   N/A  N/A      4242      C   train    70000MiB |\n" for gpu in processes) + RULE


def figures(*arguments):
    return [(row["gpu"], row["samples"], row["mean_utilization_pct"], row["max_memory_mib"])
            for row in rows("telemetry", *arguments, "--fail-on-bad-records")]


def test_screens_amid_a_jobs_output_give_what_the_csv_query_gives(history):
    history.add("ana", hours=1, gpus=2, AdminComment="")
    draw, log, csv = random.Random(6), "", "timestamp,index,utilization.gpu,memory.used,memory.total,power.draw\n"
    for at in range(NOW - 3 * HOUR, NOW, 60):
        gpus = [(draw.randrange(101), draw.randrange(81920), draw.randrange(60, 400)) for _ in range(2)]
        log += screen(at, *[(f"{pct}%", mib, f"{watts}W") for pct, mib, watts in gpus], processes=[0])
        log += draw.choice(["", "epoch,time,loss\n", "| 3 | 1:2 | 9 |\n", " 40%|####  | 4/10 [00:01<00:02]\n"])
        csv += "".join(f"{at},{index},{pct},{mib},81920,{watts}\n" for index, (pct, mib, watts) in enumerate(gpus))
    paths = write("n1.log", log), write("n1.csv", csv)
    assert figures(paths[0]) == figures(paths[1])
    from_screens, from_csv = (rows("jobs", "--input", "history.psv", "--telemetry", path) for path in paths)
    assert from_screens == from_csv
    assert from_screens[0]["gpu_coverage_pct"] == 100


def test_a_screens_missing_figures_are_unknown():
    log = screen(NOW, ("N/A", 38, "N/A"), ("ERR!", 5, "ERR!")) + screen(NOW + 9, ("N/A", 40, "70W"), ("30%", 9, "70W"))
    assert figures(write("n1.log", log)) == [("0", 2, None, 40), ("1", 2, 30, 9)]


def test_a_screen_without_its_date_belongs_to_no_job(history):
    history.add("ana", hours=0.05, ended=NOW + 180, AdminComment="")
    write("n1.log", screen(NOW, ("80%", 1, "70W")) + screen(NOW + 60, ("0%", 1, "70W"), date=False))
    assert rows("jobs", "--input", "history.psv", "--telemetry", "n1.log")[0]["gpu_utilization_pct"] == 80


def test_a_torn_row_of_a_screen_is_a_bad_record():
    whole = screen(NOW + 60, ("80%", 1, "70W"))
    write("n1.log", screen(NOW, ("20%", 1, "70W")) + whole[:whole.index("0%      Default")])
    assert rows("telemetry", "n1.log")[0]["mean_utilization_pct"] == 20
    assert "is not the figures of GPU 0" in sluice("telemetry", "n1.log").stderr


def test_a_screen_above_a_csv_log_is_only_its_title():
    text = screen(NOW, ("80%", 1, "70W")) + f"timestamp, index, utilization.gpu [%]\n{NOW}, 0, 30 %\n"
    assert figures(write("n1.log", text)) == [("0", 1, 30, None)]


@pytest.mark.parametrize("header, row", [
    ("timestamp,gpu,gfx_activity,umc_activity,vcn_activity,socket_power,total_vram,used_vram",
     '{},{},{},5,"[0, \'N/A\']",300,196592,283'),
    ("timestamp,gpu,xcp,power_usage,max_power,gfx,mem,encoder,decoder,vram_used,vram_total",
     "{},{},0,300,750,{},5,N/A,0,283,196592")])
def test_amd_smis_metric_and_monitor_are_read(header, row):
    polls = [row.format(NOW + 30 * poll, gpu, pct) for poll in range(3)
             for gpu, pct in enumerate((60 + 10 * poll, "N/A"))]
    path = write("n1.csv", "\r\n".join(["'CTRL' + 'C' to stop watching output:", header, *polls, ""]))
    assert figures(path) == [("0", 3, 70, 283), ("1", 3, None, 283)]


@pytest.mark.parametrize("header", ["Time,Load", "When,Load", "timestamp,memory.used"])
def test_fields_win_over_a_header(header):
    path = write("n1.csv", "".join(f"{header}\n{NOW + second}.25,{pct}\n" for second, pct in enumerate((10, 20, 60))))
    assert figures(path, "--fields", "timestamp,utilization.gpu") == [("0", 3, 30, None)]


def test_fields_yield_to_a_header_of_other_columns_and_configured_ones_to_any_that_names_a_measure():
    write("n1.csv", f"timestamp,index,memory.used\n{NOW},0,70\n")
    assert figures("n1.csv", "--fields", "timestamp,utilization.gpu") == [("0", 1, None, 70)]
    write("config.yaml", "telemetry-fields: timestamp,index,utilization.gpu")
    assert figures("n1.csv") == [("0", 1, None, 70)]
    assert figures(write("n2.csv", f"timestamp,gpu,load\n{NOW},0,70\n")) == [("0", 1, 70, None)]


@pytest.mark.parametrize("text, name, remedy", [
    ("# gpu   pid  type  sm  mem  command\n# Idx  #  C/G  %  %  name\n 0  42  C  70  20  a\n", "pmon", "--query-gpu"),
    ("#Date  Time  gpu  pid  type  sm\n 20260310 12:00:00 0 42 C 70\n", "pmon", "--query-gpu"),
    ("\n======NVSMI LOG======\n\nTimestamp  : Tue Mar 10 12:00:00 2026\n", "nvidia-smi -q", "--query-gpu"),
    ('<?xml version="1.0" ?>\n<nvidia_smi_log>\n', "nvidia-smi -q -x", "--query-gpu"),
    ("#Entity   GPUTL  FBUSD\nID\nGPU 0  75  28456\n", "dcgmi dmon", "--query-gpu"),
    ("device,GPU use (%)\ncard0,80\n", "rocm-smi", "amd-smi metric"),
    ("GPU: 0\n    USAGE:\n        GFX_ACTIVITY: 5 %\n", "without --csv", "amd-smi metric"),
    (f"timestamp,gpu,xcp,gfx\n{NOW},0,0,25\n{NOW},1,1,0\n", "partitioned", "Device Metrics Exporter")])
def test_a_form_that_is_not_read_is_named_with_what_would_do(text, name, remedy):
    message = sluice("telemetry", write("n1.log", text), status=1).stderr
    assert name in message
    assert remedy in message
