"""A store under kills, signals, damage, a full disk and other users."""

import collections
import os
import pathlib
import random
import shutil
import signal
import subprocess

import pytest

from harness import DATA, SLUICE, run, sluice, write
from servers import program, wait_for
from store_site import REPORTS, generate, ingest, jobs_in, pieces_of, reports_of, segments, stored_rows

pytestmark = pytest.mark.slow

INGEST = [SLUICE, "ingest", "--store", "store"]


def start(*command, **options):
    return subprocess.Popen(list(map(str, command)), stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True,
                            env={**os.environ, "TZ": "UTC"}, **options)


def tracer():
    strace = [program("strace"), "-qq", "-o", "calls"]
    if subprocess.run([*strace, "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("tracing a process is not permitted here")
    return strace


def points_of(command):
    """Its system calls that touch files, from the store's lock on: those that change one, and all."""
    run(*tracer(), "-etrace=flock,write,fsync,%file", *command)
    counts, points = collections.Counter(), []
    for call in (line.split("(")[0] for line in open("calls")):
        counts[call] += 1
        if counts["flock"] and call.isalnum():
            points.append((call, counts[call]))
    return [point for point in points if point[0].startswith(("write", "fsync", "rename", "unlink"))], points


def test_a_migration_killed_at_any_change_loses_nothing():
    old, command = DATA / "store_v1" / "plain", [*INGEST, "--input", "store"]
    strace, expected = tracer(), jobs_in(old)
    shutil.copytree(old, "store")
    changes, _ = points_of(command)
    assert len(changes) > 10
    for call, count in changes:
        shutil.rmtree("store")
        shutil.copytree(old, "store")
        run(*strace, f"-einject={call}:signal=KILL:when={count}", *command, status=-9)
        ingest("--verify")
        assert jobs_in("store") == expected, (call, count)
        run(*command)
        assert jobs_in("store") == expected, (call, count)
        assert not {path.name for path in segments()} & {path.name for path in segments(old)}


def test_100_ingests_killed_at_random_points():
    """Each is killed at a random system call of the kinds that touch files, from the store's lock to the exit."""
    strace, whole = tracer(), generate(600)
    first, *_ = pieces_of(whole.read_text(), 4, seed=3)
    ingest("--input", first, store="before")
    expected, command = jobs_in(whole), [*INGEST, "--input", "pieces"]

    shutil.copytree("before", "store")
    changes, points = points_of(command)
    others = random.Random(5).sample([point for point in points if point not in changes], 100 - len(changes))

    for call, count in changes + others:
        shutil.rmtree("store")
        shutil.copytree("before", "store")
        run(*strace, f"-einject={call}:signal=KILL:when={count}", *command, status=-9)
        ingest("--verify")
        assert set(jobs_in("before").splitlines()) <= set(jobs_in("store").splitlines()) <= set(expected.splitlines())
        run(*command)
        assert jobs_in("store") == expected and len(os.listdir("store")) == 4, (call, count)


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    whole = generate(400_000, tmp_path_factory.mktemp("large") / "whole.psv")
    return whole, reports_of(whole)


@pytest.mark.parametrize("notice, first, second", [
    (signal.SIGTERM, [], ["mpirun", "-np", 3]), (signal.SIGUSR1, ["mpirun", "-np", 2], []), (signal.SIGKILL, [], [])])
def test_an_interrupted_ingest_resumes_with_any_number_of_ranks(large, notice, first, second):
    whole, expected = large
    process = start(*first, *INGEST, "--input", whole)
    while not stored_rows():
        assert process.poll() is None
    process.send_signal(notice)
    errors = process.communicate(timeout=60)[1]
    assert process.returncode == (-9 if notice == signal.SIGKILL else 1)
    assert notice == signal.SIGKILL or "the same command goes on" in errors
    kept = stored_rows()
    ingest("--verify")
    assert f" {400_000 - kept} jobs added" in run(*second, *INGEST, "--input", whole).stderr
    assert reports_of("store") == expected


def test_a_second_writer_is_refused_and_readers_are_not():
    whole = generate(50)
    ingest("--input", whole)
    writer = start(*INGEST, "--input", "-", stdin=subprocess.PIPE)
    wait_for(lambda: f" {writer.pid} " in pathlib.Path("/proc/locks").read_text())
    assert "another ingest is writing to store" in ingest("--input", whole, status=1).stderr
    assert jobs_in("store") == jobs_in(whole)
    writer.communicate("", timeout=60)
    assert writer.returncode == 0


def test_a_reader_keeps_its_segments_while_an_ingest_replaces_them():
    first, second = pieces_of(generate(500).read_text(), 2, seed=1)
    ingest("--input", first)
    reader = start(SLUICE, *REPORTS, "--input", "store", "--input", "-", stdin=subprocess.PIPE)
    wait_for(lambda: f" {reader.pid} " in pathlib.Path("/proc/locks").read_text())
    ingest("--input", second)
    assert reader.communicate("", timeout=60)[0] == reports_of(first) and len(segments()) > 1
    ingest("--input", second)
    assert len(segments()) == 1


@pytest.mark.parametrize("options", [[], ["--compress"]])
def test_a_flipped_bit_or_a_missing_file_is_an_error_that_names_it(options):
    ingest("--input", generate(300), *options)
    chance, report = random.Random(1), ("--usage-overview", "--input", "store")
    expected = sluice(*report).stdout
    for path in (*segments(), pathlib.Path("store/manifest.txt")):
        whole = path.read_bytes()
        places = [0, len(whole) - 1, *chance.sample(range(len(whole)), 10)]
        flipped = [whole[:at] + bytes([whole[at] ^ 1 << chance.randrange(8)]) + whole[at + 1:] for at in places]
        for content in (*flipped, whole[:-1], b"", None):
            path.unlink() if content is None else path.write_bytes(content)
            assert str(path) in ingest("--verify", status=1).stderr
            done = subprocess.run([SLUICE, *report], capture_output=True, text=True, env={**os.environ, "TZ": "UTC"})
            if done.returncode == 0 and content in flipped and path.suffix == ".h5":
                assert done.stdout == expected, "the bit is in a block that the report read"
            else:
                assert (done.returncode, done.stdout) == (1, "")
                assert str(path) in done.stderr
        path.write_bytes(whole)
    os.remove("store/manifest.txt")
    assert "manifest.txt is missing" in ingest("--input", "whole.psv", status=1).stderr and len(segments()) == 1


def test_a_full_disk_loses_nothing():
    if subprocess.run(["unshare", "-rm", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("a mount namespace is not permitted here")
    whole = generate(20_000)
    small = write("small.psv", "".join(whole.open().readlines()[:100]))
    os.mkdir("disk")
    script = """mount -t tmpfs -o size=512k tmpfs disk && "$0" ingest -q --store disk/store --input small.psv &&
        ! "$0" ingest --store disk/store --input whole.psv && cp -r disk/store store"""
    errors = run("unshare", "-rm", "sh", "-c", script, SLUICE).stderr
    assert "disk/store/segment-" in errors and "No space left" in errors and "make room" in errors
    assert jobs_in("store") == jobs_in(small)
    ingest("--input", whole)
    assert reports_of("store") == reports_of(whole)


def test_a_team_shares_a_store(public_folder):
    first, second = pieces_of(generate(200).read_text(), 2, seed=1)
    run("install", "-d", "-g", 4000, "-m", 2775, "store")

    def member(uid, *arguments, groups=(4000,), **options):
        return run("./sluice", *arguments, user=uid, group=uid, extra_groups=groups, umask=0o007, **options)

    member(4001, "ingest", "--store", "store", "--input", first)
    member(4002, "ingest", "--store", "store", "--input", second)
    statuses = [path.stat() for path in pathlib.Path("store").iterdir()]
    assert {(status.st_gid, status.st_mode & 0o777) for status in statuses} == {(4000, 0o660)}
    assert member(4001, "jobs", "--input", "store", "--format", "jsonl").stdout == jobs_in("whole.psv")
    for command in (["ingest", "--store", "store", "--input", first], ["jobs", "--input", "store"]):
        errors = member(4003, *command, groups=(), status=1).stderr
        assert "store/." in errors and "Permission denied" in errors and "chmod g+s" in errors
