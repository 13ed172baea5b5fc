"""`sluice ingest`: a store gives what its sources give."""

import gzip
import json
import os
import pathlib
import re
import resource
import sys

import pytest

from harness import DATA, DAY, DEVICE, HOUR, NOW, NOW_TEXT, ROOT, SLUICE, appfile, rows, run, sluice, write
from servers import program
from store_site import generate, ingest, jobs_in, pieces_of, reports_of, segments, stored_rows

CAPTURES = DATA / "captures"
DOCS = (ROOT / "docs" / "store.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("launcher, options", [([], []), (["mpirun", "-np", 3], ["--compress"])])
def test_overlapping_pieces_in_any_order_and_twice_give_the_whole(launcher, options):
    whole = generate(3000)
    for piece in pieces_of(whole.read_text(), 3, seed=1):
        run(*launcher, SLUICE, "ingest", "--store", "store", "--input", piece, *options)
    pieces_of(whole.read_text(), 7, seed=2, folder="again")
    assert ", 0 jobs added" in run(*launcher, SLUICE, "ingest", "--store", "store", "--input", "again").stderr
    assert jobs_in("store") == jobs_in(whole) == jobs_in("store", "--input", "again")
    assert run(*launcher, SLUICE, "--low-gpu-efficiency", "--input", "store").stdout == \
        sluice("--low-gpu-efficiency", "--input", whole).stdout
    assert len(segments()) == 1


@pytest.mark.parametrize("names", [["usage-duplicates.txt", "window-1.txt", "window-2.txt"], ["usage-comma.txt"],
                                   ["all-duplicates-epoch-noconvert.txt", "usage.txt"]])
def test_real_dumps_with_steps_and_other_columns(names):
    inputs = [word for name in names for word in ("--input", CAPTURES / name)]
    ingest(*inputs)
    assert jobs_in("store") == jobs_in(*inputs[1:])


def test_a_known_file_is_not_read_again_but_a_grown_one_is(history):
    history.add("ana")
    ingest("--input", ".")
    before = pathlib.Path("store/manifest.txt").read_text()
    os.rename("history.psv", "moved.psv")
    assert "0 records read, 0 rejected, 0 jobs added; 1 file in the store already" in ingest(
        "--input", ".", env={"TZ": "Asia/Tokyo"}).stderr
    assert pathlib.Path("store/manifest.txt").read_text() == before
    history.add("ben")
    assert "2 records read, 0 rejected, 1 job added" in ingest("--input", "history.psv").stderr
    assert len(rows("jobs", "--input", ".")) == 2


def test_a_job_that_ran_in_one_dump_and_ended_in_the_next(history):
    history.add("ana", hours=1, ended=NOW - 9 * DAY, State="RUNNING", End="Unknown", AdminComment="")
    running = pathlib.Path("history.psv").read_text()
    history.lines.pop()
    history.add("ana", hours=2, ended=NOW - 9 * DAY + HOUR)
    ingest("--input", "history.psv")
    ingest("--input", "-", input=running)
    [row] = rows("jobs", "--input", "store")
    assert (row["state"], row["gpu_utilization_pct"]) == ("COMPLETED", 5)
    assert jobs_in("store", "--input", write("old.psv", running), "--now", NOW_TEXT) == ""


@pytest.mark.slow
def test_a_window_reads_only_its_segments_and_still_counts_the_rest():
    whole = generate(150_000)
    ingest("--input", whole)
    [first_job] = rows("jobs", "--input", "-", input="".join(whole.open().readlines()[:2]))
    window = ("-E", first_job["submit_epoch"] + DAY)
    from_text = sluice("--usage-overview", "--input", whole, *window)
    last = [line.split()[1] for line in open("store/manifest.txt") if line.startswith("segment ")][-1]
    os.remove(f"store/{last}")
    from_store = sluice("--usage-overview", "--input", "store", *window)
    assert (from_store.stdout, from_store.stderr) == (from_text.stdout, from_text.stderr)


def test_old_jobs_are_removed_and_stay_away_until_reread(history):
    for days in (1, 50, 400):
        history.add("ana", ended=NOW - days * DAY)
    ingest("--input", "history.psv")
    assert "2 jobs removed" in ingest("--remove-before", "2026-03-01").stderr
    ingest("--input", "history.psv")
    assert [row["job_id"] for row in rows("jobs", "--input", "store")] == ["1001"] and len(segments()) == 1
    ingest("--input", "history.psv", "--reread")
    assert stored_rows() == 3


def test_telemetry_is_stored_and_outlives_a_better_record(history):
    job = history.add("ana", hours=1, peak=90)
    log = "".join(f"{time}, 0, 30, 5\n" for time in range(NOW - 2 * HOUR, NOW, 60))
    write("logs/n1.csv", "timestamp, index, utilization.gpu, memory.used\n" + log)
    expected = jobs_in("history.psv", "--telemetry", "logs")
    ingest("--input", "history.psv")
    launch = appfile([2, SLUICE, "ingest", "--store", "store", "--input", "store"], [1, DEVICE, "--telemetry", "logs"])
    assert "1 job got telemetry" in run(*launch).stderr
    assert jobs_in("store") == expected
    assert "got telemetry" not in ingest("--input", "store", "--telemetry", "logs").stderr

    write("later.psv", "\n".join([*history.lines, history.lines[-1].replace(f"{job}.batch", f"{job}.0")]) + "\n")
    ingest("--input", "later.psv")
    ingest("--input", "store", store="copy")
    [row] = rows("jobs", "--input", "copy")
    assert (row["gpu_utilization_pct"], row["gpu_source"]) == (30, "telemetry")


def test_bad_records_and_damaged_summaries(history):
    history.add("ana", AdminComment="JS1:H4sIAAAA")
    history.add("ben", NCPUS="many")
    for _ in range(2):
        assert "history.psv, byte" in ingest("--input", "history.psv", "--fail-on-bad-records", status=1).stderr
    assert "1 rejected, 1 job added" in ingest("--input", "history.psv").stderr
    assert "1001's summary is not used" in sluice("jobs", "--input", "store").stderr


def test_clusters_are_named_throughout_or_not_at_all():
    unnamed = write("a.psv", "JobID|User|Elapsed\n1|ana|01:00:00\n")
    ingest("--input", unnamed, "-M", "lab")
    assert rows("jobs", "--input", "store")[0]["cluster"] == "lab"
    assert "name its cluster with -M" in ingest("--input", unnamed, status=2).stderr


def test_a_folder_with_other_files_is_not_taken_over():
    write("store/notes.txt", "mine")
    assert "neither a store nor empty" in ingest("--input", generate(5), status=2).stderr
    assert os.listdir("store") == ["notes.txt"]
    assert "not a store" in ingest("--verify", status=1).stderr
    assert "not a store" in ingest("--remove-before", "2026-01-01", store="typo", status=2).stderr


@pytest.mark.slow
def test_5000_files_with_64_descriptors():
    whole = generate(5000)
    header, *lines = whole.read_text().splitlines(keepends=True)
    os.mkdir("many")
    for index, line in enumerate(lines):
        content = (header + line).encode()
        pathlib.Path(f"many/{index}").write_bytes(gzip.compress(content) if index % 7 == 0 else content)
    limit = {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))}
    assert len(lines) >= 5000 and f"{len(lines)} jobs read" in sluice("jobs", "--input", "many", **limit).stderr
    ingest("--input", "many", **limit)
    assert reports_of("store") == reports_of(whole)


def test_version_1_opens_and_takes_more(history):
    fixture = DATA / "store_v1"
    expected = [json.loads(line) for line in (fixture / "jobs.jsonl").read_text().splitlines()]
    for name in ("plain", "deflated"):
        assert [{key: row[key] for key in expected[0]} for row in rows("jobs", "--input", fixture / name)] == expected
    run("tar", "xf", fixture / "digest.tar.xz", "--one-top-level=large", "--strip-components=1")
    assert len(rows("jobs", "--input", "large")) == 2101
    run("cp", "-r", fixture / "plain", "store")
    history.add("ana")
    ingest("--input", "history.psv")
    assert stored_rows() == len(expected) + 1
    assert not {path.name for path in segments()} & {path.name for path in segments(fixture / "plain")}
    assert set(jobs_in("store").splitlines()) > set(jobs_in(fixture / "plain").splitlines())


def test_version_2_opens():
    assert jobs_in(DATA / "store_v2") == jobs_in(DATA / "store_v1" / "plain")
    ingest("--verify", store=DATA / "store_v2")


def test_a_moving_window_reads_a_file_again_only_for_jobs_that_it_left_out(history):
    for days in (1, 20):
        history.add("ana", hours=1, ended=NOW - days * DAY)

    def read_with(start, end):
        return ingest("--input", "history.psv", "-S", NOW + start * DAY, "-E", NOW + end * DAY).stderr

    assert "2 records read, 0 rejected, 0 jobs added" in read_with(-12, -5)
    assert "2 records read, 0 rejected, 1 job added" in read_with(-7, 0)
    before = pathlib.Path("store/manifest.txt").read_text()
    for night in (1, 2, 9):
        assert "1 file in the store already" in read_with(night - 7, night)
    assert pathlib.Path("store/manifest.txt").read_text() == before
    assert "1 job added" in read_with(-30, 0)
    assert len(pathlib.Path("store/manifest.txt").read_text().splitlines()) == len(before.splitlines())


def test_of_two_equal_records_the_later_counts_although_rows_are_sorted(history):
    history.add("ana", Partition="second")
    history.add("ben", Partition="first")
    write("both.psv", "\n".join([*history.lines, history.lines[-1].replace("|first|", "|second|")]) + "\n")
    ingest("--input", "both.psv")
    assert [row["partition"] for row in rows("jobs", "--input", "store")] == ["second", "second"]


def test_an_ingest_derives_anew_when_the_threads_of_a_core_change(history):
    history.add("ana")
    ingest("--input", "history.psv")
    config = ("--config-file", write("site.yaml", "threads-per-core: 2\n"))
    ingest("--input", "history.psv", *config)
    assert " threads_per_core=2 " in pathlib.Path("store/manifest.txt").read_text()
    for options in ((), config):
        assert reports_of("store", *options) == reports_of("history.psv", *options)


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_plain_tools_read_it_as_the_docs_say(options):
    h5py, _ = pytest.importorskip("h5py"), pytest.importorskip("pandas")
    whole = generate(500)
    ingest("--input", whole, *options)
    assert '"elapsed_seconds"' in run(program("h5dump"), *segments()).stdout
    example = write("example.py", re.search(r"```python\n(.*?)```", DOCS, re.S)[1])
    hours = dict(line.split(",") for line in run(sys.executable, example, "store").stdout.split())
    jobs = rows("jobs", "--input", whole)
    assert {user: float(figure) for user, figure in hours.items()} == pytest.approx(
        {user: sum((job["gpus"] or 0) * job["elapsed_seconds"] for job in jobs if job["user"] == user) / 3600
         for user in {job["user"] for job in jobs}})
    with h5py.File(segments()[0]) as file:
        tables = [table for table in file.values() if isinstance(table, h5py.Group)]
        columns = {name: table[name][:] for table in tables for name in table}
        constant = file["jobs/misplaced"]
        assert (constant.id.get_storage_size(), list(constant[:])) == (0, [0] * len(jobs))
        assert sorted(file["jobs/end_epoch"][:]) == sorted(job["end_epoch"] or -1 for job in jobs)
    described = DOCS + (ROOT / "docs" / "columns.md").read_text()
    assert [name for name in columns if not re.search(f"`{name.removesuffix('_text')}(_text)?`", described)] == []
