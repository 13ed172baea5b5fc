"""sluice jobs and sluice telemetry, on what Slurm really prints."""

import csv
import gzip
import io
import json
import os
import pathlib

import pytest

from harness import BUILD, DATA, SLUICE, rows, run, sluice, summary, write

CAPTURES = DATA / "captures"


def finished(name, **options):
    return [row for row in rows("jobs", "--input", CAPTURES / name, "--fail-on-bad-records", **options)
            if row["state"] != "RUNNING"]


@pytest.mark.parametrize("case", json.loads((DATA / "pitfalls" / "checks.json").read_text()), ids=lambda c: c["name"])
def test_inputs_that_other_tools_misread(case):
    found = rows(*case["args"], cwd=DATA / "pitfalls")
    assert len(found) == case["totals"]["jobs"]
    for job_id, runs in case["jobs"].items():
        got = [{key: row[key] for key in want} for row, want in zip((r for r in found if r["job_id"] == job_id), runs)]
        assert got == runs


@pytest.mark.parametrize("form", ["comma", "multichar", "trailing-pipe", "noconvert", "new-york"])
def test_every_form_of_a_dump_gives_the_same_jobs(form):
    zone = {"TZ": "America/New_York"} if form == "new-york" else {}
    for got, want in zip(finished(f"usage-{form}.txt", env=zone), finished("usage.txt"), strict=True):
        assert got.pop("memory_used_bytes") == pytest.approx(want.pop("memory_used_bytes"), rel=1e-3)
        assert got == want


def test_all_columns_with_pipes_and_newlines_in_several_of_them():
    jobs = finished("all-duplicates-epoch-noconvert.txt")
    assert jobs == finished("all-delimiter-us.txt")
    assert {"a|b|c", "line1\nline2"} < {job["job_name"] for job in jobs}
    assert [job["state"] for job in jobs if job["job_id"] == "33"] == ["REQUEUED", "COMPLETED"]


def test_a_job_cut_by_a_dumps_window_keeps_its_fullest_record():
    windows = [CAPTURES / f"window-{name}.txt" for name in ("whole", "1", "2", "3")]
    figures = [[(r["job_id"], r["cpu_efficiency_pct"]) for r in rows("jobs", "--input", *paths)]
               for paths in (windows, windows[:1])]
    assert figures[0] == figures[1]
    [job] = [row for row in rows("jobs", "--input", *windows[1:]) if row["job_id"] == "5"]
    assert job["cpu_efficiency_pct"] > 12


@pytest.mark.slow
def test_gzip_zstd_folders_and_pipes_read_as_plain_text():
    text = run(BUILD / "generate-history", 3000).stdout
    expected = sluice("jobs", "--input", write("plain", text)).stdout
    pathlib.Path("folder/deep").mkdir(parents=True)
    data = text.encode()
    pathlib.Path("folder/deep/members").write_bytes(gzip.compress(data[:70001]) + gzip.compress(data[70001:]))
    write("folder/empty", "")
    run("zstd", "-q", "plain", "-o", "frames")
    run("gzip", "-k", "plain")
    for path in ("folder", "frames", "plain.gz"):
        assert sluice("jobs", "--input", path).stdout == expected
    assert sluice("jobs", "--input", "-", input=text + text).stdout == expected


@pytest.mark.parametrize("program", ["gzip", "zstd"])
@pytest.mark.parametrize("damage", ["cut", "flipped"])
def test_a_damaged_archive_fails_the_run_and_leaves_the_old_output(program, damage):
    run(program, "-q", write("dump", run(BUILD / "generate-history", 3000).stdout))
    path = next(pathlib.Path().glob("dump.*"))
    data = bytearray(path.read_bytes())
    data[-2000] ^= damage == "flipped"
    path.write_bytes(data[:-3] if damage == "cut" else data)
    output = write("out", "old")
    assert f"{path} is damaged" in sluice("jobs", "--input", path, "--output", output, status=1).stderr
    assert output.read_text() == "old"


def test_each_measure_comes_from_the_best_source_that_has_it():
    comment = summary({"n1": {"cpus": 2, "total_time": 600, "gpu_used_memory": {"0": 5}}})
    write("dump", "JobID|State|Start|End|AllocTRES|NodeList|TotalCPU|MaxRSS|TRESUsageInTot|AdminComment\n"
                  f"1|COMPLETED|1773000000|1773000600|cpu=2,gres/gpu=1|n1|00:20:00|||{comment}\n"
                  "1.0|COMPLETED|1773000000|1773000600|cpu=2|n1|00:20:00|1G|gres/gpuutil=90|\n")
    write("n1.csv", "".join(f"{1773000000 + t}, 0, 30\n" for t in range(0, 600, 60)))
    write("config.yaml", "telemetry-fields: timestamp,index,utilization.gpu")
    [job] = rows("jobs", "--input", "dump", "--telemetry", "n1.csv")
    assert (job["cpu_efficiency_pct"], job["cpu_source"]) == (50, "jobstats")
    assert (job["memory_used_bytes"], job["memory_source"]) == (1 << 30, "accounting")
    assert (job["gpu_utilization_pct"], job["gpu_source"], job["gpu_peak_utilization_pct"]) == (30, "telemetry", 90)


def test_users_text_stays_text_in_every_format():
    pathlib.Path("dump").write_bytes(b'JobID|User|JobName\n1|a|=1+1\n2|b|x\x1b[2J,"\xff\n')
    assert "\x1b" not in sluice("jobs", "--input", "dump", errors="replace").stdout
    table = csv.DictReader(io.StringIO(sluice("jobs", "--input", "dump", "--format", "csv", errors="replace").stdout))
    assert [row["job_name"] for row in table] == ["'=1+1", 'x\x1b[2J,"\\xff']
    jobs = json.loads(sluice("jobs", "--input", "dump", "--format", "json").stdout)
    assert [row["job_name"] for row in jobs] == ["=1+1", 'x\x1b[2J,"\\xff']


@pytest.mark.slow
def test_memory_does_not_follow_the_size_of_the_input():
    def peak_kib(jobs):
        lines = (f"{job}|u{job % 50}|COMPLETED|60|4|00:02:00|{'x' * 200}\n" for job in range(jobs))
        with open("dump", "w") as file:
            file.write("JobID|User|State|ElapsedRaw|NCPUS|TotalCPU|JobName\n")
            file.writelines(lines)
        return int(run("time", "-f%M", SLUICE, "-q", "--low-cpu-efficiency", "--input", "dump").stderr)

    assert peak_kib(500_000) - peak_kib(5_000) < 4096
    os.remove("dump")


def test_telemetry_rows_and_where_a_log_gets_its_node():
    write("logs/n7.csv", "Index;Utilization.GPU [%];memory.used [MiB]\r\n10;10,5;7\r\n2;[N/A];9\r\n10;20,5 %;8 MiB\r\n")
    found = [(r["node"], r["gpu"], r["samples"], r["mean_utilization_pct"], r["max_memory_mib"])
             for r in rows("telemetry", "logs")]
    assert found == [("n7", "2", 1, None, 9), ("n7", "10", 2, 15.5, 8)]
    assert rows("telemetry", "logs", "--node", "other")[0]["node"] == "other"
    write("config.yaml", "telemetry-nodes: {'logs/*.csv': mapped}")
    assert rows("telemetry", "logs")[0]["node"] == "mapped"
