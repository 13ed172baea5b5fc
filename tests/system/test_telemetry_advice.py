"""Each test is refused a log, takes the advice from the message, follows it, and gets the right figure."""

import os
import re

import pytest

from harness import HOUR, NOW, rows, run, sluice, write

JOBS = ("jobs", "--input", "history.psv", "--telemetry", "logs")
TIMES = range(NOW - 2 * HOUR, NOW - HOUR, 60)


@pytest.fixture(autouse=True)
def one_job(history):
    history.add("ana", hours=1, AdminComment="")


def log(header, row, name="n1.csv"):
    return write(f"logs/{name}", header + "".join(row.format(at) + "\n" for at in TIMES))


def refusal(*arguments):
    return sluice(*arguments or JOBS, status=1).stderr.strip()


def utilization():
    return rows(*JOBS, "--fail-on-bad-records")[0]["gpu_utilization_pct"]


def configure_as_in(message):
    write("config.yaml", re.search(r'"(telemetry-[a-z]+: [^"]*)"', message)[1] + "\n")


def run_command_in(message):
    """With stand-ins that print a column for each field or option that they are given."""
    polls = " ".join(map(str, TIMES))
    stand_ins = {
        "hostname": "echo n1",
        "nvidia-smi": f"""[ "$2" = --format=csv ] || exit 1; echo "${{1#--query-gpu=}}"; for at in {polls}; do
            echo "${{1#--query-gpu=}}" | sed "s/timestamp/$at/; s/index/0/; s/uuid/GPU-a/; s/utilization.gpu/40 %/;
                                             s/memory[.a-z]*/900 MiB/g"; done""",
        "amd-smi": f"""case "$*" in metric*--usage*--csv*--watch*) ;; *) exit 1;; esac; echo timestamp,gpu,gfx_activity
            for at in {polls}; do echo $at,0,40; done"""}
    for name, text in stand_ins.items():
        write(f"bin/{name}", f"#!/bin/sh\n{text}\n").chmod(0o755)
    run("sh", "-c", message.partition("log with ")[2], cwd="logs",
        env={"PATH": f"{os.getcwd()}/bin:{os.environ['PATH']}"})


@pytest.mark.parametrize("text, cause", [
    ("# gpu   pid  type  sm  mem  command\n# Idx  #  C/G  %  %  name\n 0  42  C  70  20  a\n", "nvidia-smi pmon"),
    ("device,GPU use (%)\ncard0,80\ncard1,0\n", "rocm-smi"),
    ('Field "utilisation.gpu" is not a valid field to query.\n', "an error of nvidia-smi"),
    ('{"gpus": [{"index": 0}]}\n', "is not telemetry in a form that sluice reads"),
    (f"timestamp,gpu,model\n{NOW},0,A100\n", "no column of it is a known measure")])
def test_the_command_in_a_refusal_writes_a_log_that_is_read(text, cause):
    old = write("logs/n1.log", text)
    message = refusal()
    assert cause in message
    assert "telemetry-fields" not in message
    old.unlink()
    run_command_in(message)
    assert utilization() == 40


@pytest.mark.parametrize("header, row", [
    ("timestamp,gpu,load\n", "{},0,40"), ("Time;GPU Name;;Busy Share\n", "{};A100;;40 %"),
    ("", "{}, 0, 40 %"), ("when,card,load\n", "{},0,40")])
def test_the_fields_in_a_refusal_make_the_log_readable(header, row):
    log(header, row)
    configure_as_in(refusal())
    assert utilization() == 40


def test_a_column_can_be_renamed_as_the_refusal_says():
    path = log("timestamp,gpu,load\n", "{},0,40")
    path.write_text(path.read_text().replace(*re.search(r'if "(\w+)" .* rename it to (\S+)', refusal()).groups()))
    assert utilization() == 40


def test_rows_above_the_first_header_are_read_with_the_fields_in_the_warning():
    path = log("", "{},0,40")
    path.write_text(path.read_text() + f"timestamp,index,utilization.gpu\n{NOW},0,0\n")
    configure_as_in(sluice(*JOBS).stderr)
    assert utilization() == 40


def test_the_metric_in_a_refusal_is_the_gpus_and_its_line_makes_it_known():
    log("# TYPE up gauge\nup 1\n", 'site_gpu_busy{{gpu="0",uuid="GPU-a"}} 40 {}000', "n1.prom")
    configure_as_in(refusal())
    assert utilization() == 40


def test_a_misspelt_field_gets_its_right_name():
    log("", "{},0,40")
    config = write("config.yaml", "telemetry-fields: timestamp,index,utilisation.gpu\n")
    right = re.search(r"telemetry-fields names no known measure; did you mean (\S+)\?", refusal())[1]
    config.write_text(config.read_text().replace("utilisation.gpu", right))
    assert utilization() == 40


@pytest.mark.parametrize("header, cause", [
    ("", "3 fields where --fields names 2"), ("timestamp,gpu,load\n", "has 3 columns where --fields names 2")])
def test_too_few_fields_are_named_as_the_cause(header, cause):
    log(header, "{},0,40")
    message = sluice("telemetry", "logs", "--fields", "timestamp,utilization.gpu", status=0 if header else 1).stderr
    assert cause in message
    assert rows("telemetry", "logs", "--fields", "timestamp,index,utilization.gpu")[0]["mean_utilization_pct"] == 40


def test_a_dump_is_sent_to_input():
    option = refusal("jobs", "--input", "history.psv", "--telemetry", "history.psv").split()[-1]
    assert rows("jobs", option, "history.psv")[0]["user"] == "ana"


def test_dmon_rows_are_read_once_they_have_the_header_that_the_refusal_asks_for():
    text = "".join(f" 20260310   10:{minute:02}:00   0   40   5\n" for minute in range(60))
    write("logs/n1.log", text)
    assert "dmon without their header; copy the two lines that start with #" in refusal()
    write("logs/n1.log", "#Date Time gpu sm mem\n#YYYYMMDD HH:MM:SS Idx % %\n" + text)
    assert utilization() == 40


@pytest.mark.parametrize("header, row, advice, mended", [
    ("timestamp,utilization.gpu\n", "{},140", "must be a percentage from 0 to 100", "{},40"),
    ("timestamp,utilization.gpu,memory.used\n", '{},40,"1,500"', "without a thousands separator", "{},40,1500"),
    ("timestamp,utilization.gpu,memory.used\n", "{},40,2 GiB", "memory in MiB", "{},40,2048"),
    ("timestamp,utilization.gpu\n", "10:00:00,40", "needs a date and a time", "{},40"),
    ("timestamp,name,utilization.gpu\n", '{},"A100\nPCIe",40', "keep each row on one line", "{},A100 PCIe,40"),
    ("# TYPE a gauge\n", "DCGM_FI_DEV_GPU_UTIL 40 {}000", "keep the label gpu or uuid",
     'DCGM_FI_DEV_GPU_UTIL{{gpu="0"}} 40 {}000'),
    ("", 'DCGM_FI_DEV_GPU_UTIL{{gpu="0"}} 40 noon', "write the milliseconds since 1970",
     'DCGM_FI_DEV_GPU_UTIL{{gpu="0"}} 40 {}000')])
def test_a_bad_row_is_refused_with_what_belongs_there(header, row, advice, mended):
    log(header, row)
    assert advice in refusal()
    log(header, mended)
    assert utilization() == 40


@pytest.mark.parametrize("text, cause", [
    ("Failed to initialize NVML: Driver/library version mismatch\n", "holds an error of nvidia-smi"),
    ('go_info{version="1"} 1\n', "none has a label such as gpu or uuid"),
    ("# gpu sm mem\n# Idx % %\n 0 400 5\n 0 400 5\n", "no percentage from 0 to 100 under sm")])
def test_a_log_that_no_setting_can_mend_gets_its_cause_and_no_setting(text, cause):
    write("logs/n1.log", text)
    message = refusal()
    assert cause in message
    assert "telemetry-" not in message


@pytest.mark.parametrize("header, row, end", [
    ("timestamp,name,utilization.gpu\n", "{},A100\tPCIe&nbsp;,40", ""),
    ("```csv\ntimestamp,utilization.gpu\n", "{},40", "```\n"),
    ("date,utilization.gpu\n", "{},40", "")])
def test_a_log_as_people_save_it_is_read(header, row, end):
    path = log(header, row)
    path.write_text(path.read_text() + end)
    assert utilization() == 40


def test_a_date_and_a_time_in_columns_of_their_own_are_one_stamp():
    polls = [f"2026-03-{day:02},10:{minute:02}:00,0,{pct}\n" for day, pct in ((9, 0), (10, 40)) for minute in range(60)]
    write("logs/n1.csv", "date,time,index,utilization.gpu\n" + "".join(polls))
    assert utilization() == 40
