"""One history from each of Slurm 24.11 and 26.05, as sacct's text, as its JSON, and as slurmdbd's archives."""

import csv

import pytest

from harness import DATA, GIB, rows, write

each_version = pytest.mark.parametrize("version", ["24.11", "26.05"])
FORMS = ["sacct.txt", "sacct.json.gz", "archive"]


def jobs(version, form, *options):
    return rows("jobs", "--input", DATA / "newer_slurm" / version / form, "--fail-on-bad-records", *options)


def records(version):
    """The jobs' own lines in sacct's text."""
    with open(DATA / "newer_slurm" / version / "sacct.txt") as file:
        return [line for line in csv.DictReader(file, delimiter="|") if "." not in line["JobID"]]


def found_by_cgroup(version, form, line, name):
    """The records that get the samples of a cgroup with this name, which lasts as long as the job of `line`."""
    write("node01.prom", "".join(f'cgroup_memory_rss_bytes{{jobid="{name}",step="",task=""}} {GIB // 2} {second}000\n'
                                 for second in range(int(line["Start"]), int(line["End"]))))
    return [(row["job_name"], row["state"]) for row in jobs(version, form, "--telemetry", "node01.prom")
            if row["memory_used_bytes"] == GIB // 2]


@each_version
def test_the_text_gives_each_job_with_the_use_of_its_steps(version):
    found = jobs(version, "sacct.txt")
    assert sorted(row["job_id"] for row in found) == sorted(line["JobID"] for line in records(version))
    [row] = [row for row in found if row["job_name"] == "steps"]
    [line] = [line for line in records(version) if line["JobName"] == "steps"]
    cpu_seconds = row["cpu_efficiency_pct"] / 100 * row["cores"] * row["elapsed_seconds"]
    assert cpu_seconds == pytest.approx(float(line["TotalCPU"].removeprefix("00:")), abs=0.001)


@each_version
@pytest.mark.parametrize("form", FORMS[1:])
def test_every_form_gives_the_same_finished_jobs(version, form):
    def finished(name):
        # The text has no ExitCode.
        return [{**row, "exit_code": None, "exit_signal": None}
                for row in jobs(version, name) if row["state"] not in ("PENDING", "RESIZING")]

    assert len(finished(form)) == 8
    assert finished(form) == finished("sacct.txt")
    assert [row["exit_code"] for row in jobs(version, form) if row["job_name"] == "failed"] == [3]


@each_version
@pytest.mark.parametrize("form", FORMS)
def test_a_job_that_asked_for_one_cpu_and_got_two_threads_shows_both(version, form):
    [row] = [row for row in jobs(version, form) if row["job_name"] == "smt"]
    assert (row["requested_cores"], row["cores"]) == (1, 2)


# The JSON of 24.11 has no SLUID.
@pytest.mark.parametrize("version, form", [("24.11", "sacct.txt"), ("24.11", "archive"),
                                           *(("26.05", form) for form in FORMS)])
def test_a_cgroup_that_is_named_by_sluid_is_found(version, form):
    [line] = [line for line in records(version) if line["JobName"] == "steps"]
    assert found_by_cgroup(version, form, line, line["SLUID"]) == [("steps", "COMPLETED")]


@pytest.mark.parametrize("form", FORMS)
def test_a_resized_job_keeps_the_cgroup_of_its_original_sluid(form):
    [line] = [line for line in records("26.05") if line["SLUID"] != line["OriginalSLUID"]]
    assert found_by_cgroup("26.05", form, line, line["OriginalSLUID"]) == [("resized", "COMPLETED")]


@each_version
@pytest.mark.parametrize("form", FORMS[:2])
def test_a_pending_job_has_the_cores_that_it_asked_for(version, form):
    assert [row["cores"] for row in jobs(version, form) if row["state"] == "PENDING"] == [3]
