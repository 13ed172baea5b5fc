"""Saved exporter text in each exporter's spelling, and promtool's dump of the same samples. All of it is synthetic."""

import os

import pytest

from harness import HOUR, NOW, rows, run, sluice, write
from servers import program, series

MIB = 1 << 20
BEGIN, MIDDLE, END = NOW - 3 * HOUR, NOW - 2 * HOUR, NOW - HOUR


@pytest.mark.parametrize("text, expected", [
    ('nvidia_gpu_duty_cycle{minor_number="3",ordinal="1",uuid="GPU-a",GPU_I_ID=""} 40\n'
     'nvidia_gpu_memory_used_bytes{minor_number="3",ordinal="1",uuid="GPU-a"} 2.097152e+06', [("1", 40, 2)]),
    ('nvidia_gpu_graphics_util_percent{ordinal="0",GPU_I_ID="7"} 0.25', [("0.7", 25, None)]),
    ('nvidia_gpu_duty_cycle{minor_number="0",uuid="MIG-a"} 1\nnvidia_gpu_duty_cycle{minor_number="0",uuid="MIG-b"} 2',
     [("MIG-a", 1, None), ("MIG-b", 2, None)]),
    ('nvidia_smi_utilization_gpu_ratio{uuid="a-b"} 0.5\nnvidia_smi_index{uuid="a-b"} 0', [("a-b", 50, None)]),
    ('amd_gpu_gfx_activity{gpu_id="2",gpu_partition_id="0"} 77\ngpu_used_vram{GPU_ID="2",gpu_partition_id="NA"} 9\n'
     'amd_gpu_used_vram{gpu_id="2",gpu_partition_id="1"} 5', [("2", 77, 9), ("2.1", None, 5)]),
    ('DCGM_FI_DEV_GPU_UTIL{modelName="a \\"b\\", {c}",gpu="0",}\t+1e1\r\nDCGM_FI_DEV_FB_USED{gpu="0"} 2147483632',
     [("0", 10, None)])])
def test_each_exporters_spelling_is_read(text, expected):
    found = rows("telemetry", write("n1.prom", text), "--fail-on-bad-records")
    assert [(row["gpu"], row["mean_utilization_pct"], row["max_memory_mib"]) for row in found] == expected


def test_the_configuration_changes_the_table():
    write("n1.prom", 'site_busy{gpu="0"} 0.3\nDCGM_FI_DEV_GPU_UTIL{gpu="0"} 99\n')
    write("config.yaml", "telemetry-metrics:\n  site_busy: utilization:ratio\n  DCGM_FI_DEV_GPU_UTIL: ignore\n")
    assert rows("telemetry", "n1.prom")[0]["mean_utilization_pct"] == 30
    write("config.yaml", "telemetry-metrics:\n  site_busy: utilization\n")
    assert "telemetry-metrics: site_busy needs utilization:UNIT" in sluice("telemetry", "n1.prom", status=2).stderr


def labelled(**common):
    """The later job sorts first, and for its hour shares the GPU with a third."""
    return [line for job, begin, end, pct in ((1001, MIDDLE, END, 80), (1002, BEGIN, MIDDLE, 10),
                                              (1003, MIDDLE, END, 80))
            for line in series("DCGM_FI_DEV_GPU_UTIL", pct, begin, end, gpu=0, UUID="GPU-a", hpc_job=job, **common)]


def by_gauge(**common):
    """The gauge follows the utilization, and the third job has the other GPU."""
    def either(early, late):
        return lambda at: early if at < MIDDLE else late

    return [line for name, gpu, value in (("duty_cycle", 0, either(10, 80)), ("duty_cycle", 1, either(3, 80)),
                                          ("jobId", 0, either("1.002e+03", 1001)), ("jobId", 1, either(0, 1003)))
            for line in series(f"nvidia_gpu_{name}", value, BEGIN, END, minor_number=gpu, **common)]


def cgroups(**common):
    lines = []
    for metric, value in (("cpu_total_seconds", lambda at: (at - MIDDLE) * 2), ("memory_rss_bytes", 3 * MIB),
                          ("memory_shmem_bytes", MIB)):
        lines += series(f"cgroup_{metric}", value, MIDDLE, END, jobid=1001, **common)
        lines += series(f"cgroup_{metric}", 9e9, MIDDLE, END, jobid=1001, step=0, **common)
        lines += series(f"cgroup_{metric}", value, MIDDLE, END, cgroup="/slurm/uid_5/job_1003", **common)
    return lines


def as_scrapes(lines):
    return write("scrapes.prom", "\n".join(sorted(lines, key=lambda line: line.split()[-1])))


def as_dump(lines):
    write("samples.txt", "\n".join([*lines, "# EOF\n"]))
    run(program("promtool"), "tsdb", "create-blocks-from", "openmetrics", "samples.txt", "tsdb")
    os.mkdir("tsdb/wal")
    return write("dump.txt", run(program("promtool"), "tsdb", "dump", "tsdb").stdout)


@pytest.mark.parametrize("save", [as_scrapes, as_dump])
@pytest.mark.parametrize("gpus", [labelled, by_gauge])
def test_jobs_get_their_own_samples(history, gpus, save):
    for ended in (END, MIDDLE, END):
        history.add("a", hours=1, ended=ended, AdminComment="")
    path = save(gpus(instance="N1.lab:9400") + cgroups(instance="n1:9306"))
    found = {row["job_id"]: row for row in rows("jobs", "--input", "history.psv", "--telemetry", path)}
    assert {job: row["gpu_utilization_pct"] for job, row in found.items()} == {"1001": 80, "1002": 10, "1003": 80}
    for job in ("1001", "1003"):
        assert found[job]["cpu_efficiency_pct"] == pytest.approx(25, abs=0.5)
        assert found[job]["memory_used_bytes"] == 4 * MIB
    assert found["1002"]["cpu_efficiency_pct"] is None
    assert {(row["node"], row["samples"]) for row in rows("telemetry", path, "--fail-on-bad-records")} == {("n1", 240)}


def test_a_dumps_stale_marker_does_not_hide_the_next_jobs_first_sample():
    line = '{{Hostname="n1", __name__="DCGM_FI_DEV_GPU_UTIL", gpu="0", hpc_job="{}"}} {} {}000\n'.format
    [row] = rows("telemetry", write("dump", line(1, 10, NOW) + line(1, "NaN", NOW + 30) + line(2, 30, NOW + 30)))
    assert (row["samples"], row["mean_utilization_pct"]) == (2, 20)
