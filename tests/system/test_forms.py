"""One history in every text form that Slurm, or a spreadsheet after it, leaves behind."""

import csv
import gzip
import io
import json
import pathlib
import random
import shutil

import pytest

from harness import DATA, SLUICE, rows, run, sluice, write

CAPTURES = DATA / "captures"
USAGE = {"cpu_efficiency_pct", "cpu_implausible", "cpu_source", "memory_used_bytes", "memory_source", "gpu_source",
         "gpu_utilization_pct", "gpu_coverage_pct", "gpu_memory_used_bytes", "gpu_memory_source",
         "memory_is_upper_bound", "unmeasured_reason"}


def jobs(*paths, strict=True):
    return rows("jobs", "--input", *paths, *["--fail-on-bad-records"] * strict)


def finished(found):
    return {(job["cluster"], job["job_id"], job["submit_epoch"]): job
            for job in found if job["state"] not in ("RUNNING", "PENDING")}


def differences(got, want, ignored=()):
    return {(run_[1], key) for run_ in got.keys() & want.keys() for key in want[run_]
            if key not in ignored and got[run_][key] != want[run_][key]}


def said(path, status=0):
    return sluice("jobs", "--verbose", "--input", path, status=status, errors="replace").stderr


def records():
    """The header and each record of the fullest capture, as lists of cells."""
    return [line.split("\x1f") for line in (CAPTURES / "all-delimiter-us.txt").read_text().split("\x1f\n")[:-1]]


def document():
    return json.loads(gzip.decompress((CAPTURES / "jobs-alpha.json.gz").read_bytes()))


def as_csv(table, **options):
    text = io.StringIO()
    csv.writer(text, **options).writerows(table)
    return text.getvalue()


def as_table(table, widths):
    def cell(value, width):
        value = value.encode()
        return (value if len(value) <= abs(width) else value[:abs(width) - 1] + b"+").rjust(width).ljust(-width) + b" "

    lines = [table[0], ["-" * abs(width) for width in widths], *table[1:]]
    return b"".join(b"".join(map(cell, line, widths)) + b"\n" for line in lines)


def save(name, data):
    pathlib.Path(name).write_bytes(data if isinstance(data, bytes) else data.encode())
    return name


@pytest.fixture(scope="module")
def history():
    return finished(jobs(CAPTURES / "all-delimiter-us.txt"))


def test_json_gives_the_same_finished_jobs(history):
    got = finished(jobs(CAPTURES / "jobs-alpha.json.gz", CAPTURES / "jobs-beta.json.gz"))
    assert got.keys() == history.keys()
    assert differences(got, history, {"exit_code", "exit_signal"}) == set()
    # This Slurm's JSON has an exit code of 0 for every job.
    assert [key for key, job in got.items() if job["exit_code"] not in (None, history[key]["exit_code"])] == []
    assert {job["exit_code"] for job in got.values() if job["state"] == "COMPLETED"} == {0}


def test_the_completion_log_gives_the_same_finished_jobs_as_far_as_it_holds_them(history):
    got = finished(jobs(CAPTURES / "jobcomp-alpha.txt", CAPTURES / "jobcomp-beta.txt"))
    # sacct never shows job 29, which was cancelled while held. The log does not say that 31 was an array.
    assert {key[1] for key in got.keys() ^ history.keys()} == {"29", "31", "31_[0-9]"}
    assert differences(got, history, USAGE | {"requested_cores", "gpu_model"}) == {
        ("14", "start_epoch"), ("14", "exit_code"), ("14", "exit_signal"),  # it never started
        ("20", "job_name"), ("22", "job_name"),  # slurmdbd replaces a quote and a byte that is not UTF-8
        ("34", "elapsed_seconds"),  # suspended
        ("35", "start_epoch"), ("35", "wait_seconds"), ("35", "elapsed_seconds"),
        ("35", "memory_requested_bytes")}  # resized
    assert {job["cpu_efficiency_pct"] for job in got.values()} == {None}


@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_gives_the_same_jobs(delimiter, quoting):
    text = "\ufeffJobs of December\r\n\r\n" + as_csv(records(), delimiter=delimiter, quoting=quoting)
    assert jobs(save("dump", text)) == jobs(CAPTURES / "all-delimiter-us.txt")


@pytest.mark.parametrize("delimiter", ",;")
def test_a_step_that_a_spreadsheet_saved_as_a_whole_number_is_no_job(delimiter):
    header, *table = (line.split("|") for line in [
        "JobID|User|State|ElapsedRaw|AllocTRES|TotalCPU|MaxRSS", "7|a|COMPLETED|60|cpu=2,node=1|00:01:00|",
        "7.0||COMPLETED|60|cpu=2,node=1|00:01:00|1G", "7.1||COMPLETED|1|cpu=2,node=1|00:00:00|1M"])
    saved = [[f"{float(row[0]):g}", *row[1:]] for row in table]
    [job] = jobs(save("dump", as_csv([header, *saved], delimiter=delimiter)))
    assert (job["user"], job["memory_used_bytes"], job["cpu_implausible"]) == ("a", 1 << 30, False)


def test_a_stray_quote_costs_one_record():
    save("dump", 'JobID,User,JobName\n1,a,"x,y"\n2,b,"open\n3,c,"x\n4,d,y"\n5,e,z\n')
    assert [job["job_name"] for job in jobs("dump", strict=False)] == ["x,y", "x\n4,d,y", "z"]
    assert "byte 29: a quote is not closed" in said("dump")


def test_a_wide_table_gives_the_same_jobs():
    table = records()
    widths = [max(2, *(len(cell.encode()) + 1 for cell in column)) for column in zip(*table)]
    assert jobs(save("dump", as_table(table, widths))) == jobs(CAPTURES / "all-delimiter-us.txt")


@pytest.mark.parametrize("name, same, cut", [
    ("fixed-widths.txt", "usage.txt", {"memory_used_bytes"}),  # no NTasks
    ("long.txt.gz", "long-parsable.txt.gz", {"job_name", "memory_used_bytes"}),
    ("default.txt", "usage.txt", {"job_name"})])
def test_sacct_s_own_tables_agree_wherever_they_have_a_value(name, same, cut):
    # Without a time, nothing tells the two parts of the resized job 35 apart.
    whole, table = ([job for job in jobs(CAPTURES / each, strict=False) if job["cluster"] != "beta"
                     and job["state"] != "PENDING" and job["job_id"] != "35"] for each in (same, name))
    assert len(table) > 40
    for got, want in zip(*(sorted(each, key=lambda job: job["job_id"]) for each in (table, whole)), strict=True):
        held = {key for key, value in got.items() if value not in (None, "") and key not in cut}
        held -= {"cpu_implausible", "memory_is_upper_bound", "unmeasured_reason"}
        held -= {"elapsed_seconds"} if got["state"] == "RUNNING" else set()
        assert {key: got[key] for key in held} == {key: want[key] for key in held}


def test_values_that_a_table_cuts_off_are_reported_and_never_guessed():
    table = [["JobID", "User", "State", "AllocTRES", "MaxRSS"],
             ["1", "alexandra", "OUT_OF_MEMORY", "cpu=128,gres/gpu=16", ""], ["1.batch", "", "FAILED", "", "1G"],
             ["2", "bob", "CANCELLED by 7", "cpu=1", ""], ["2.0", "", "FAILED", "", "1K"],
             ["2.1", "", "FAILED", "", "123456789K"], ["1234567_89", "bob", "COMPLETED", "cpu=1", ""]]
    save("dump", as_table(table, [-9, 6, 10, 18, 8]))
    found = [(job["user"] or None, job["state"], job["gpus"], job["memory_used_bytes"])
             for job in jobs("dump", strict=False)]
    assert found == [(None, "OUT_OF_MEMORY", None, 1 << 30), ("bob", "CANCELLED", 0, None)]
    text = said("dump")
    assert "byte 114: sacct cut off User, AllocTRES of 1;" in text and "sacct cut off MaxRSS of 2.1" in text
    assert 'JobID is cut off at "1234567_+"' in text and "1 rejected" in text and "2 records incomplete" in text


def test_a_table_whose_long_duration_pushes_the_row_aside_and_one_that_breaks_off():
    write("dump", "JobID    Elapsed TimelimitR  User \n----- ---------- ---------- ----- \n"
                  "1     100-00:00:00         60   ann \n2       00:00:01         60   b")
    assert [(job["elapsed_seconds"], job["time_limit_seconds"], job["user"])
            for job in jobs("dump", strict=False)] == [(8_640_000, 3600, "ann")]
    assert "does not fit the table's columns" in said("dump")


def test_a_date_that_a_narrow_column_cuts_is_not_midnight():
    write("dump", "JobID      Start \n----- ---------- \n1     2026-03-10 \n")
    assert "Start is cut off" in said("dump", status=1)


def in_newest_schema(job):
    def wrapped(number):
        return {"set": number is not None, "infinite": False, "number": number or 0}

    for holder, key in ((job["array"], "task_id"), (job["het"], "job_offset"), (job["time"], "limit")):
        holder[key] = wrapped(holder[key])
    state = job["state"]["current"]
    job["state"]["current"] = ["PENDING", state] if state == "REQUEUED" else [state]
    for step in job["steps"]:
        step["state"], step["step"]["id"] = [step["state"]], f"{job['job_id']}.{step['step']['id']}"
    return job


def test_json_in_other_shapes():
    want, listed = jobs(CAPTURES / "jobs-alpha.json.gz"), document()["jobs"]
    empty = json.dumps({"errors": [{"error_number": 9003, "error": "Nothing found with query"}], "jobs": []})
    shapes = [json.dumps({"jobs": [in_newest_schema(job) for job in document()["jobs"]], "errors": []}),
              json.dumps({"jobs": listed[:20]}) + empty + "\n\ufeff" + json.dumps({"jobs": listed[20:]}),
              "\n".join(map(json.dumps, listed)),
              json.dumps(json.loads(json.dumps(listed), parse_int=float)),
              "\ufeff[root@head ~]# sacct --json\r\n" + json.dumps(listed, indent=9).replace("\n", "\r\n")]
    for shape in shapes:
        assert jobs(save("dump", shape)) == want


@pytest.mark.parametrize("text, message", [
    ((CAPTURES / "too-wide.json").read_text(), "Too wide of a date range"),
    ('{"jobs": [], "errors": [{"error_number": 7000, "description": "no database"}]}', "no database"),
    ('{"jobs": [{"job_id": 1, "na', "in the middle of its JSON"),
    ('{"jobs": [{"job_id": 1} {"job_id": 2}]}', "byte 24: the JSON is damaged"),
    ('{"nodes": []}', "no list of jobs"),
    ('{"jobs": [{"job_id": 1, "job_state": "RUNNING"}]}', "not of squeue"),
    ('{"jobs": [{"name": ' + "[" * 17_000_000, "limit of 16 MiB"),
    ("%YAML 1.1\n", "is YAML")], ids=range(8))
def test_json_that_cannot_serve_fails_the_run(text, message):
    assert message in said(save("dump", text), status=1)


def test_a_bad_job_or_step_in_json_is_counted_and_located():
    listed = [job for job in document()["jobs"] if job["job_id"] in (2, 3, 4)]
    listed[0]["time"]["elapsed"] = -5
    listed[1]["comment"] = None
    listed[1]["steps"][0]["tres"]["requested"]["total"][1]["count"] = "much"
    text = json.dumps({"jobs": listed}).encode().replace(b"mem300", b"caf\xe9")
    found = [(job["job_name"], job["memory_used_bytes"] is None) for job in jobs(save("dump", text), strict=False)]
    assert found == [("idle", True), ("caf?", False)]
    assert 'byte 10: ElapsedRaw is "-5"' in said("dump") and "2 rejected" in said("dump")


@pytest.mark.slow
def test_memory_follows_neither_the_jobs_of_a_json_file_nor_its_size():
    [job] = [job for job in document()["jobs"] if job["job_id"] == 2]

    def peak_kib(count):
        text = json.dumps({**job, "job_id": "NUMBER"})
        save("dump", '{"jobs": [' + ",".join(text.replace('"NUMBER"', str(n + 1)) for n in range(count)) + "]}")
        return int(run("time", "-f%M", SLUICE, "-q", "--low-cpu-efficiency", "--input", "dump").stderr)

    assert peak_kib(10_000) - peak_kib(100) < 4096
    pathlib.Path("dump").unlink()


def test_a_completion_record_that_old_slurm_cut_does_not_take_the_next_with_it():
    first, second, third = (CAPTURES / "jobcomp-beta.txt").read_text().splitlines(keepends=True)
    write("log", first.replace("/alice ", "/" + "x" * 1000 + " ")[:1023] + second + third)
    assert [job["job_name"] for job in jobs("log", strict=False)] == ["beta_second", "beta_reused"]
    assert "byte 0: the record is cut short" in said("log")


def test_records_above_the_first_good_one_or_the_headings_are_not_skipped_as_a_title():
    write("log", (CAPTURES / "jobcomp-beta.txt").read_text()[3:])
    write("table", "1       ann \nJobID  User \n----- ----- \n2       bob \n")
    assert "2 jobs read, 1 rejected" in said("log") and "1 job read, 1 rejected" in said("table")


def test_a_folder_may_mix_the_forms_for_any_number_of_ranks_and_for_a_store(history):
    pathlib.Path("all").mkdir()
    for name in ("jobs-alpha.json.gz", "jobcomp-alpha.txt", "jobcomp-beta.txt"):
        shutil.copy(CAPTURES / name, "all")
    run("zstd", "-q", save("saved", as_csv(records())), "-o", "all/saved")
    mixed = finished(jobs("all"))
    assert {key[1] for key in mixed.keys() ^ history.keys()} == {"29"}  # only the log has it
    # The JSON's record of its first run is the one that counts, and that has no exit code.
    assert differences(mixed, history) == {("33", "exit_code"), ("33", "exit_signal")}
    alone = sluice("jobs", "--input", "all").stdout
    assert run("mpirun", "-np", 3, SLUICE, "jobs", "--input", "all").stdout == alone
    sluice("ingest", "--store", "store", "--input", "all")
    assert finished(jobs("store")) == mixed


def spellings(names):
    """Jobs with these names, in each form."""
    table = [["JobID", "JobName", "User", "State", "ElapsedRaw"]]
    table += [[str(n), name, f"u{n}", "FAILED", "60"] for n, name in enumerate(names, 1)]
    log = (CAPTURES / "jobcomp-beta.txt").read_text().splitlines(keepends=True)[0]
    return {"csv": as_csv(table, quoting=csv.QUOTE_ALL).encode(), "table": as_table(table, [-8, 90, 9, 10, 10]),
            "json": json.dumps({"jobs": [{"job_id": int(n), "name": name, "user": user, "state": {"current": state},
                                          "time": {"elapsed": 60}} for n, name, user, state, _ in table[1:]]}).encode(),
            "jobcomp": "".join(log.replace("JobId=1 UserId=alice", f"JobId={n} UserId={user}").replace(
                "beta_first", name) for n, name, user, *_ in table[1:]).encode()}


def random_names(generator, count):
    parts = ["a", "7", " ", "\n", '"', ",", "|", "\\", "{", "]", "é", "+", "--", " JobState=", " WorkDir=", "JobID"]
    return ["x" + "".join(generator.choices(parts, k=generator.randrange(8))) + "y" for _ in range(count)]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "table", "json", "jobcomp"])
def test_any_name_comes_back_as_it_was(form):
    names = random_names(random.Random(1), 12_000)
    found = sorted(jobs(save("dump", spellings(names)[form])), key=lambda job: int(job["job_id"]))
    assert [(job["user"], job["job_name"]) for job in found] == [(f"u{n}", name) for n, name in enumerate(names, 1)]


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "table", "json", "jobcomp"])
def test_a_file_that_breaks_off_anywhere_gives_no_wrong_job(form):
    generator = random.Random(2)
    data = spellings(random_names(generator, 8))[form]
    whole = jobs(save("dump", data))
    for size in generator.sample(range(len(data) // 2, len(data) - 3), 15):
        save("dump", data[:size])
        if form == "json":
            assert "in the middle of its JSON" in said("dump", status=1)
        elif not data[:size].endswith(b'"FAILED",'):  # which is a whole row of CSV with an empty last cell
            assert [job for job in jobs("dump", strict=False) if job not in whole] == []
