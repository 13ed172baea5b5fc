"""Slurm's HDF5 profiles, the prolog's log, and rotated logs."""

import csv
import gzip
import pathlib
import shutil

import pytest

from harness import DATA, DEVICE, HOUR, NOW, ROOT, SLUICE, appfile, rows, run, sluice, write

CAPTURES = DATA / "captures"
PROFILES = CAPTURES / "hdf5"
PROLOG = ROOT / "packaging" / "slurm" / "sluice-gpu-log"


@pytest.fixture
def without_usage():
    lines = [line.split("|") for line in (CAPTURES / "usage.txt").read_text().splitlines()]
    return write("bare.txt", "".join("|".join(cells[:20] + cells[25:]) + "\n" for cells in lines))


def profiled(history, *paths):
    found = rows("jobs", "--input", history, *(word for path in paths for word in ("--telemetry", path)))
    return {row["job_id"]: row for row in found if row["memory_source"] == "telemetry"}


def test_profiles_give_the_usage_that_sh5util_extracts(without_usage):
    jobs = profiled(without_usage, PROFILES / "profile")
    assert {(row["cluster"], job) for job, row in jobs.items()} == {("alpha", job) for job in "2 4 5 6 11".split()}
    samples, job = list(csv.DictReader((PROFILES / "job_6.csv").open())), jobs["6"]
    cpu_seconds = job["cpu_efficiency_pct"] / 100 * job["cores"] * job["elapsed_seconds"]
    assert cpu_seconds == pytest.approx(sum(float(sample["CPUTime"]) for sample in samples), abs=0.001)
    assert job["memory_used_bytes"] == 1024 * sum({(s["Step"], s["Series"]): int(s["RSS"]) for s in samples}.values())


def test_merged_and_step_files_count_once_in_any_layout(without_usage):
    assert profiled(without_usage, PROFILES) == profiled(without_usage, PROFILES / "profile")
    assert profiled(without_usage, PROFILES / "job_5.h5") == {"5": profiled(without_usage, PROFILES)["5"]}
    command = [SLUICE, "jobs", "--input", without_usage, "--telemetry", PROFILES]
    assert run("mpirun", "-np", 3, *command).stdout == run(*command).stdout


def test_a_profile_that_misses_much_yields_to_accounting_and_is_marked(without_usage):
    assert profiled(without_usage, PROFILES)["5"]["cpu_implausible"]
    assert {row["cpu_source"] for row in profiled(CAPTURES / "usage.txt", PROFILES).values()} == {"accounting"}


@pytest.mark.parametrize("gpu_mib, percents, expected", [
    (512, [40], 40), (0, [0], None), (512, [40, 2.0 ** 64], 40), (512, [2.0 ** 64], None)])
def test_gpu_members_are_read_by_name_and_zeros_are_not_idleness(history, gpu_mib, percents, expected):
    """Synthetic, since the Slurm that made the captures has no GPU members."""
    h5py, numpy = pytest.importorskip("h5py"), pytest.importorskip("numpy")
    job = history.add("ana", hours=1, AdminComment="")
    members = [("ElapsedTime", "u8"), ("EpochTime", "u8"), ("CPUTime", "f8"), ("GPUMemMB", "u8"),
               ("GPUUtilization", "f8"), ("RSS", "u8")]
    with h5py.File(f"{job}_batch_n1.h5", "w") as file:
        file["n1/Tasks/0"] = numpy.array([(time, NOW - 2 * HOUR + time, 60, gpu_mib,
                                           percents[time // 30 % len(percents)], 4)
                                          for time in range(30, 3601, 30)], members)
    row = profiled("history.psv", f"{job}_batch_n1.h5")[job]
    assert (row["cpu_efficiency_pct"], row["cpu_implausible"], row["gpu_utilization_pct"]) == (25, False, expected)


def test_a_renamed_or_cut_profile_is_an_error_that_names_it(without_usage):
    shutil.copy(PROFILES / "job_5.h5", "mine.h5")
    pathlib.Path("job_5.h5").write_bytes((PROFILES / "job_5.h5").read_bytes()[:9000])
    for name, reason in (("mine.h5", "only from its name"), ("job_5.h5", "damaged or incomplete")):
        [line] = sluice("jobs", "--input", without_usage, "--telemetry", name, status=1).stderr.splitlines()
        assert name in line and reason in line


def test_a_device_rank_refuses_profiles(without_usage):
    launch = appfile([1, SLUICE, "jobs", "--input", without_usage], [1, DEVICE, "--telemetry", PROFILES / "profile"])
    assert "only host ranks read" in run(*launch, status=1).stderr


def test_rotated_and_compressed_logs_are_one_series():
    def log(first, value):
        return "timestamp, index, utilization.gpu [%]\n" + "".join(
            f"{NOW + i}, 0, {value}\n" for i in range(first, first + 5))
    write("logs/n1.csv", log(10, 60))
    pathlib.Path("logs/n1.csv.1.gz").write_bytes(gzip.compress(log(5, 30).encode()))
    run("zstd", "-q", "--rm", write("logs/n1.csv-20260310", log(0, 0)))
    [row] = rows("telemetry", "logs")
    assert (row["node"], row["samples"], row["mean_utilization_pct"]) == ("n1", 15, 30)


@pytest.mark.parametrize("numbering, words", [("pci", "gpus=0,2 uuids=GPU-a,GPU-c"),
                                              ("minor", "gpus=0,1 uuids=GPU-a,GPU-b")])
def test_the_prolog_names_gpus_as_nvidia_smi_does(numbering, words):
    """The driver's files are stand-ins."""
    for bus, uuid, minor in (("07", "a", 2), ("0f", "b", 0), ("b7", "c", 1)):
        write(f"driver/gpus/0000:{bus}:00.0/information", f"GPU UUID: \t GPU-{uuid}\nDevice Minor: \t {minor}\n")
    settings = write("settings", f"log=out/n1.gpus driver=driver mapping=map numbering={numbering}").resolve()
    job = {"SLUICE_GPU_LOG_SETTINGS": str(settings), "SLURMD_NODENAME": "n1", "SLURM_JOB_ID": "42",
           "SLURM_JOB_GPUS": "0,2"}
    run(PROLOG, env={**job, "SLURM_SCRIPT_CONTEXT": "prolog_slurmd"})
    assert pathlib.Path("map/0").read_text() == "42\n"
    run(PROLOG, env={**job, "SLURM_SCRIPT_CONTEXT": "epilog_slurmd"})
    assert not list(pathlib.Path("map").iterdir())
    write("driver/capabilities/gpu0/mig/gi1/access", "")
    run(PROLOG, env=job)
    lines = pathlib.Path("out/n1.gpus").read_text().splitlines()
    assert [line.split(" ", 2)[2] for line in lines] == [f"event={e} node=n1 job=42 {words}" for e in ("start", "end")]
