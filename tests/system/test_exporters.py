"""Each exporter's scrape gives the same figures as saved text, as a dump and through the collector. All invented."""

import time

import pytest

from exporter_site import collect, dcgm, exporter, records
from harness import DATA, GIB, History, rows, sluice, write

RUN = 120


def scrape(name):
    return (DATA / "exporters" / f"{name}.txt").read_text()


def saved(texts, start, name="n1.prom", late=0):
    """Each text but the first is scraped `late` seconds after it."""
    return write(name, "".join(f"{line} {at + late * bool(number)}000\n" for at in range(start, start + RUN, 30)
                               for number, text in enumerate(texts) for line in text.splitlines()))


def dumped(path):
    """Series after series, as promtool prints them."""
    lines = [line.partition("{") for line in path.read_text().splitlines() if "{" in line]
    return write("n1.dump", "".join(sorted(f'{{__name__="{name}", {rest}\n' for name, _, rest in lines)))


def history_of(start, gpus, cores=8):
    history = History()
    for number, count in enumerate(gpus, 1):
        history.add("ana", hours=RUN / 3600, gpus=count, cores=cores, ended=start + RUN, JobID=number, AdminComment="")


def jobs(path, start, *columns):
    found = rows("jobs", "--input", "history.psv", "--telemetry", path, "--node", "n1", "--now", start + 600,
                 "--fail-on-bad-records")
    return [tuple(row[column] for column in columns) for row in sorted(found, key=lambda row: row["job_id"])]


def by_each_route(texts, gpus):
    """Yields each route's file and the jobs' start. The collector stamps its own time, so the jobs run now."""
    start = int(time.time()) - 30
    history_of(start, gpus)
    with exporter(texts[0]) as first, exporter(texts[-1]) as last:
        collect("--exporter", first, *[last] * (len(texts) > 1), count=2)
    assert not any("gaps" in record for record in records())
    text = saved(texts, start)
    return [(path, start) for path in (text, dumped(text), "n1.spool")]


def gpus_in(path):
    return sorted(((row["mean_utilization_pct"], row["max_memory_mib"]) for row in rows("telemetry", path)), key=str)


XPUM_TILES = "".join(f'xpum_memory_used_bytes{{uuid="u0",sub_dev="{tile}"}} {GIB}\n' for tile in (0, 1))
XPUMD = "".join(f'hw_{name}{{pci_bdf="0000:29:00.0",{labels}}} {value}\n' for name, labels, value in (
    ("gpu_utilization_ratio", 'hw_gpu_task="all"', 0.25),
    ("gpu_utilization_ratio", 'hw_gpu_task="compute-all"', 1.0000001),
    ("gpu_utilization_ratio", 'hw_gpu_task="copy-all"', 0),
    ("memory_usage_bytes", 'hw_memory_location="device"', GIB),
    ("memory_usage_bytes", 'hw_memory_location="system"', 9 * GIB))) + 'hw_power_watts{kind="cpu"} 90\n'
XPUMD_TILES = "".join(
    f'hw_gpu_utilization_ratio{{pci_bdf="0000:29:00.0",com_intel_subdevice_id="{tile}",hw_gpu_task="{task}"}} {value}\n'
    for tile, task, value in ((0, "all", 0.1), (0, "compute-all", 0.8), (1, "all", 0.05), (1, "compute-all", 0.4)))
PARTITIONS = [(0, 300)] + [(100, 40000)] * 3


@pytest.mark.parametrize("text, job_gpus, expected_gpus, expected_jobs", [
    (scrape("amd-partitions"), [1] * 4, PARTITIONS, [0, 100, 100, 100]),
    (scrape("amd-partitions-1.3.1"), [1] * 4, PARTITIONS, [0, 100, 100, 100]),
    (scrape("dcgm-4.9"), [1], [(90, 30720)], [90]),
    (scrape("dcgm-princeton-fork"), [1], [(80, 1000)], [80]),
    (scrape("hung-job"), [1], [(100, None)], [100]),
    (scrape("intel-1"), [1], [(50, None)], [50]),
    (scrape("intel-1") + XPUM_TILES + 'xpum_power_watts{card="2147483649"} 900\n', [1], [(50, 2048)], [50]),
    (scrape("intel-2"), [1], [(50, None)], [50]),
    (XPUMD, [1], [(100, 1024)], [100]),
    (XPUMD_TILES, [1], [(60, None)], [60]),
    (scrape("jobstats-mig"), [1], [(0, 16), (0, 30720), (0, 31232)], [0]),
    (scrape("nvidia-gpu-exporter-mig"), [1], [(0, 8), (80, 2040), (None, 2048)], [None]),
    (scrape("omnistat") + 'rocm_vram_used_percentage{card="1"} 25\n', [2], [(90, 16384), (90, None)], [90]),
    # The job that Omnistat names has one of the node's two GPUs, and nothing says which.
    (scrape("omnistat"), [1], [(90, None)] * 2, [None]),
], ids=range(14))
def test_gpus_and_jobs_get_the_same_figures_by_each_route(text, job_gpus, expected_gpus, expected_jobs):
    for path, start in by_each_route([text], job_gpus):
        assert gpus_in(path) == expected_gpus, path
        assert jobs(path, start, "gpu_utilization_pct") == [(pct,) for pct in expected_jobs], path


def test_treydocks_page_cache_is_not_the_jobs_memory():
    for path, start in by_each_route([scrape("treydock-cgroup-v2")], [0]):
        assert jobs(path, start, "memory_used_bytes") == [(4 * GIB,)], path


BESIDE_CEEMS = dcgm(0, 10, UUID="GPU-aa") + dcgm(1, 70, UUID="GPU-bb")


@pytest.mark.parametrize("texts", [[scrape("ceems"), BESIDE_CEEMS], [BESIDE_CEEMS, scrape("ceems")]], ids=range(2))
def test_ceems_gives_cgroups_and_names_the_jobs_of_another_exporters_gpus(texts):
    for path, start in by_each_route(texts, [1, 1]):
        assert gpus_in(path) == [(10, 1024), (70, 1024)]
        assert jobs(path, start, "gpu_utilization_pct", "memory_used_bytes") == [(70, 4 * GIB), (10, None)], path
    assert [(cgroup["job"], cgroup["cpu"]) for cgroup in records()[0]["cgroups"]] == [("1", 14_400_000)]


@pytest.mark.parametrize("text, flag, expected", [
    (scrape("nvidia-gpu-exporter-mig"), 'gpuuuid="GPU-aa",gpuiid="1"', 80),
    ('gpu_gfx_activity{gpu_id="3",gpu_partition_id="0",serial_number="7c"} 40\n'
     'gpu_gfx_activity{gpu_id="0",gpu_partition_id="0",serial_number="7d"} 9\n', 'gpuuuid="7c",gpuiid="0"', 40),
    ('DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",gpuuuid="GPU-aa",gpuiid="1"} 0.3\n'
     'DCGM_FI_PROF_GR_ENGINE_ACTIVE{gpu="0",gpuuuid="GPU-aa",gpuiid="2"} 0.9\n', 'gpuuuid="GPU-aa",gpuiid="1"', 30),
], ids=range(3))
def test_ceems_names_instances_and_amd_cards(text, flag, expected):
    for path, start in by_each_route([text, f'ceems_compute_unit_gpu_index_flag{{{flag},index="0",uuid="1"}} 1\n'],
                                     [1]):
        assert jobs(path, start, "gpu_utilization_pct") == [(expected,)], path


def test_ceems_and_the_gpus_exporter_may_be_scraped_at_different_moments():
    start = 1773140000
    history_of(start, [1, 1])
    text = saved([scrape("ceems"), BESIDE_CEEMS], start, late=11)
    for path in (text, dumped(text)):
        assert jobs(path, start, "gpu_utilization_pct") == [(70,), (10,)], path


def test_a_cards_memory_is_not_orphaned_while_a_job_has_it_on_an_instance():
    start = 1773140000
    history_of(start, [1])
    write("config.yaml", "orphaned-gpu-memory-1: {min_minutes: 0}")
    assert not rows("--orphaned-gpu-memory", "--input", "history.psv", "--telemetry",
                    saved([scrape("jobstats-mig")], start), "--now", start + RUN - 1)


def test_an_unreadable_line_of_an_unused_metric_does_not_discard_a_scrape():
    text = 'DCGM_FI_DRIVER_VERSION{gpu="0"} 550.54.15\n' + dcgm() + "site_note FAILED\n"
    with exporter(text) as address:
        collect("--exporter", address)
    assert gpus_in("n1.spool") == gpus_in(saved([text], 1773140000)) == [(50, 1024)]
    assert "550.54.15" in sluice("telemetry", "n1.prom").stderr


@pytest.mark.parametrize("sm, tensor, busy, labels, whole", [
    ("DCGM_FI_PROF_SM_ACTIVE", "DCGM_FI_PROF_PIPE_TENSOR_ACTIVE", "DCGM_FI_PROF_GR_ENGINE_ACTIVE", 'gpu="0"', 1),
    ("DCGM_FI_PROF_SM_UTIL_RATIO", "DCGM_FI_PROF_TENSOR_UTIL_RATIO", "DCGM_FI_DEV_GPU_UTIL_RATIO", 'gpu="0"', 1),
    ("nvidia_gpu_sm_util_percent", "nvidia_gpu_any_tensor_util_percent", "nvidia_gpu_graphics_util_percent",
     'ordinal="0",jobid="1"', 1),
    ("gpu_prof_sm_active", "gpu_prof_tensor_active_percent", "gpu_gfx_activity", 'gpu_id="0"', 100),
    ("nvidia_smi_mig_sm_activity_ratio", "nvidia_smi_mig_tensor_activity_ratio",
     "nvidia_smi_mig_graphics_activity_ratio", 'uuid="aa",gpu_instance_id="1"', 1)], ids=range(5))
def test_sm_and_tensor_activity_reach_the_job_by_each_route_and_zero_is_a_figure(sm, tensor, busy, labels, whole):
    text = "".join(f"{name}{{{labels}}} {share * whole}\n" for name, share in ((sm, 0.5), (tensor, 0), (busy, 0.75)))
    for path, start in by_each_route([text], [1]):
        assert jobs(path, start, "gpu_sm_activity_pct", "gpu_tensor_activity_pct") == [(50, 0)], path
