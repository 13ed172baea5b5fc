"""slurmdbd's binary archives: the real ones of Slurm 22.05, and written ones for the rest."""

import gzip
import pathlib
import random
import re
import shutil
import subprocess

import pytest

from archive_writer import JOBS, PROTOCOLS, STEPS, job, pack, step, unpack
from harness import DATA, DAY, HOUR, SLUICE, rows, run, sluice, write

REAL = DATA / "captures" / "archive"
SACCT = DATA / "captures" / "all-duplicates-epoch-noconvert.txt"
APRIL = 1775001600
MARCH_STEPS = "lab_step_table_archive_2026-03-01T00:00:00_2026-03-31T23:59:59"
APRIL_STEPS = "lab_step_table_archive_2026-04-01T00:00:00_2026-04-30T23:59:59"
PASSWD = "".join(f"{name}:x:{61001 + i}:100::/home:/bin/sh\n" for i, name in enumerate(["al", "bo", "ca", "da"]))


def save(name, data):
    write(f"in/{name}", "").write_bytes(data)


def jobs(*more):
    return rows("jobs", "--input", "in", *more)


def column(key, *more):
    return [row[key] for row in jobs(*more)]


def copy_real(*left_out):
    shutil.copytree(REAL, "in", ignore=shutil.ignore_patterns(*left_out))


def test_the_real_archives_give_the_finished_jobs_of_sacct():
    done = sluice("jobs", "--input", REAL, "--fail-on-bad-records")
    assert done.stderr.count("warning") == 1 and "job 7's summary" in done.stderr
    want = [row for row in rows("jobs", "--input", SACCT) if row["state"] not in ("RUNNING", "PENDING")]
    # sacct leaves out a job that was never eligible.
    got = [row for row in rows("jobs", "--input", REAL) if row["job_id"] != "29"]
    assert len(got) == 47
    for ours, theirs in zip(got, want, strict=True):
        assert ours == theirs


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_every_protocol_gives_the_same_jobs(protocol):
    copy_real("*_job_*", "*_step_*")
    for number, path in enumerate([*REAL.glob("*_job_*"), *REAL.glob("*_step_*")]):
        kind, cluster, records = unpack(path.read_bytes())
        for record in records:
            record["job_db_inx"] = int(record["job_db_inx"]) + (protocol >= 42) * (0xFFF << 52)
        data = pack(kind, records, protocol, cluster)
        save(f"{number}.txt", gzip.compress(data) if number % 2 else data)
    assert jobs() == rows("jobs", "--input", REAL)


def test_archives_and_a_dump_of_the_same_jobs_count_once_and_the_dump_names_the_users():
    copy_real("*.txt")
    for order in (["--input", SACCT, "--input", "in"], ["--input", "in", "--input", SACCT]):
        ran = [[row for row in found if row["elapsed_seconds"]] for found in
               (rows("jobs", *order), rows("jobs", "--input", SACCT))]
        assert ran[0] == ran[1]


def test_steps_join_across_files_with_any_ranks_and_through_a_store():
    copy_real("alpha_job_*", "alpha_step_*")
    for path in [*REAL.glob("alpha_job_*"), *REAL.glob("alpha_step_*")]:
        kind, cluster, records = unpack(path.read_bytes())
        random.Random(5).shuffle(records)
        for part in range(4):
            save(f"{kind}-{part}", pack(kind, records[part::4], cluster=cluster))
    save("copy.gz", gzip.compress(pathlib.Path(f"in/{STEPS}-1").read_bytes()))
    command = ["jobs", "--format", "csv", "--input"]
    want = sluice(*command, REAL).stdout
    assert sluice(*command, "in").stdout == want
    assert run("mpirun", "-np", 3, SLUICE, *command, "in").stdout == want
    sluice("ingest", "--store", "store", "--input", "in")
    assert sluice(*command, "store").stdout == want


def job_across_months():
    save("jobs", pack(JOBS, [job(1, APRIL - 5 * HOUR, APRIL + 5 * HOUR), job(2, APRIL - DAY, APRIL - DAY + 10 * HOUR)]))
    save(MARCH_STEPS, pack(STEPS, [step(2, -5, APRIL - DAY, APRIL - DAY + 10 * HOUR, HOUR),
                                   step(1, -5, APRIL - 5 * HOUR, APRIL + 5 * HOUR, 1)]))
    return pack(STEPS, [step(1, 0, APRIL + HOUR, APRIL + 5 * HOUR, 4 * HOUR - 1)])


def test_a_job_is_unmeasured_until_the_steps_of_its_whole_run_are_there():
    april = job_across_months()
    assert column("cpu_efficiency_pct") == [10, None]
    assert column("memory_used_bytes") == [1 << 20, None]
    sluice("ingest", "--store", "store", "--input", "in")
    save(APRIL_STEPS, april)
    assert column("cpu_efficiency_pct") == [10, 40]
    sluice("ingest", "--store", "store", "--input", "in")
    assert rows("jobs", "--input", "store") == jobs()

    write("in/passwd", PASSWD + "root:x:0:0::/:/bin/sh\n")
    save("may", pack(STEPS, [step(9, 0, APRIL + 40 * DAY, APRIL + 41 * DAY, 1)]))
    assert "1 file in the store already" in sluice("ingest", "--store", "store", "--input", "in").stderr
    pathlib.Path("in", MARCH_STEPS).unlink()
    assert column("cpu_efficiency_pct") == [None, None]


def test_a_renamed_file_vouches_only_for_the_time_of_its_steps():
    job_across_months()
    pathlib.Path("in", MARCH_STEPS).rename("in/steps")
    assert column("cpu_efficiency_pct") == [10, None]


def test_steps_of_another_cluster_or_an_earlier_database_do_not_join():
    save("jobs", pack(JOBS, [job(1, APRIL, APRIL + 100), job(2, APRIL - 9 * DAY, APRIL - 9 * DAY + 100)]))
    save("own", pack(STEPS, [step(1, 0, APRIL - 9 * DAY, APRIL - 9 * DAY + 9, 9), step(1, -5, APRIL, APRIL + 100, 20)]))
    save("other", pack(STEPS, [step(1, 0, APRIL, APRIL + 100, 30)], cluster="other"))
    assert column("cpu_efficiency_pct") == [None, 20]


def test_gpu_use_goes_by_the_ids_of_the_site():
    write("in/tres", "Type|Name|ID\ngres|gpuutil|1001\ngres|gpu|1007\ngres|gpumem|1003\n")
    save("jobs", pack(JOBS, [job(1, APRIL, APRIL + 100, tres_alloc_str="1=1,1007=1"),
                             job(2, APRIL, APRIL + 100, tres_alloc_str="1=1,1007=1,1008=1")], 44))
    save("steps", pack(STEPS, [step(i, -5, APRIL, APRIL + 100, 1, in_tot="1001=12,1003=4096") for i in (1, 2)], 44))
    assert column("gpus") == [1, 1]
    assert column("gpu_peak_utilization_pct") == [12, None]
    assert column("gpu_memory_used_bytes") == [4096, None]


def test_a_tres_without_a_name_makes_gpus_unknown_and_says_so():
    copy_real("tres.txt")
    assert re.search("TRES ids without a name, such as 1001.*show tres", sluice("jobs", "--input", "in").stderr)
    assert "show tres" in sluice("ingest", "--store", "store", "--input", "in").stderr
    gpus = {row["job_id"]: row["gpus"] for row in jobs()}
    assert (gpus["39"], gpus["3"]) == (None, 0)
    shutil.copy(REAL / "tres.txt", "in")
    sluice("ingest", "--store", "store", "--input", "in")
    assert rows("jobs", "--input", "store") == rows("jobs", "--input", REAL)


def test_users_come_from_a_saved_passwd_then_associations_then_this_machine():
    save("jobs", pack(JOBS, [job(1, APRIL, APRIL + 1, uid=61001), job(2, APRIL, APRIL + 1, uid=0, associd=2)]))
    assert column("user") == ["61001", "root"]
    assert "getent passwd" in sluice("jobs", "--input", "in").stderr
    write("in/a", "ID|Cluster|User\n5|lab|alice\n5|other|eve\n")
    assert column("user") == ["alice", "root"]
    write("in/b", PASSWD)
    assert column("user") == ["al", "0"]
    write("in/c", PASSWD.replace("al:", "mallory:"))
    assert re.search("in/b calls id 61001.*in/c", sluice("jobs", "--input", "in", status=1).stderr)


@pytest.mark.parametrize("table", [
    "Type|Name|ID|\ngres|gpu|1001|\n", '\ufeffOur TRES\r\n\r\n"ID";"type";"NAME"\r\n"1001";"gres";"gpu"\r\n;;\r\n',
    "cpu||1\ngres|gpu|1001\n", "$ sacctmgr show tres\n    Type   Name     ID \n-------- ------ ------ \n"
    "     cpu             1 \n    gres    gpu   1001 \n"])
def test_tables_as_people_save_them(table):
    save("jobs", pack(JOBS, [job(1, APRIL, APRIL + 1, tres_alloc_str="1=1,1001=3")]))
    write("in/table", table)
    assert column("gpus") == [3]


@pytest.mark.parametrize("table, complaint", [
    ("Name|Priority|GraceTime\nnormal|0|00:00:00\n", "no ID column.*format=ID,Name"),
    ("Type|Name|ID\ngres||1001\n", "byte 13: .*no name"),
    ("Type   Name   ID\n---- ------ ----\ngres gpu:a+ 1001\n", "byte 34: .*cut short")])
def test_a_table_that_lacks_something_is_refused(table, complaint):
    write("in/table", table)
    assert re.search(complaint, sluice("jobs", "--input", "in", status=1).stderr)


def test_ranges_of_tasks_are_spelt_as_by_sacct():
    save("jobs", pack(JOBS, [job(i, 0, APRIL, submit=APRIL, state=4, array_jobid=i, array_task_str=bits,
                                 array_max_tasks=most)
                             for i, bits, most in [(1, "0x3F1", 2), (2, "0x42108421", 0)]]))
    assert column("job_id") == ["1_[0,4-9%2]", "2_[0-30:5]"]


@pytest.mark.parametrize("kind", ["job", "step"])
def test_a_cut_or_damaged_file_is_an_error_with_its_place(kind):
    copy_real("alpha*")
    path = next(pathlib.Path("in").glob(f"beta_{kind}_*"))
    whole = path.read_bytes()
    cases = [(whole[:size], size) for size in (5, 14, 25, 700, len(whole) - 1)] + [
        (whole + whole, len(whole)), (whole[:25] + b"\x00\x00\x00\x01" + whole[29:], 25), (b"\x2e" + whole[1:], 0),
        (whole.replace(b"1798186353", b"17981863x3"), 25)]
    for data, offset in cases:
        path.write_bytes(data)
        assert f"{path}, byte {offset}: " in sluice("jobs", "--input", "in", status=1).stderr


@pytest.mark.slow
def test_flipped_bits_never_crash():
    copy_real("alpha*")
    chance = random.Random(7)
    for path in sorted(pathlib.Path("in").glob("beta_[js][ot]*")):
        whole = path.read_bytes()
        for _ in range(25):
            data = bytearray(whole)
            data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
            path.write_bytes(data)
            done = subprocess.run([SLUICE, "jobs", "--input", "in"], capture_output=True, timeout=60)
            assert done.returncode == 0 or (done.returncode == 1 and path.name.encode() in done.stderr), done.stderr
        path.write_bytes(whole)
