"""The reports that a store answers from its digests give what the text gives."""

import pathlib
import re
import tarfile

import pytest

from harness import DATA, NOW, History, sluice, summary, write
from store_site import generate, ingest, segments

FLAGS = ("--usage-overview", "--usage-by-slurm-account", "--low-gpu-efficiency", "--low-cpu-efficiency")
CONFIG = """
partition-renamings: {{{second}: {first}}}
low-gpu-efficiency: {{cluster: {cluster}, partitions: ['*'], min_run_time: 30, skip_idle_jobs: true,
                     excluded_users: [{user}], show_all_users: true, num_top_users: 500}}
low-cpu-efficiency: {{cluster: {cluster}, partitions: [{first}], excluded_qos: [{qos}], num_top_users: 500}}
"""


def digest_parts():
    """The offset and size of each, in the only segment."""
    words = re.search(r"digest=1,(\S+)", pathlib.Path("store/manifest.txt").read_text())[1]
    return [tuple(map(int, part.split(":")[:2])) for part in words.split(",")[1:]]


def flip_bit(offset):
    data = bytearray(segments()[0].read_bytes())
    data[offset] ^= 4
    segments()[0].write_bytes(data)


def same_from_both(text, store, *options):
    first, second = (sluice(*options, "--format", "json", "--input", source) for source in (text, store))
    assert (first.stdout, first.stderr) == (second.stdout, second.stderr)
    return first.stdout


def test_it_answers_as_the_text_does_without_the_rest_of_the_segment():
    whole = generate(20_000)
    ingest("--input", whole)
    flip_bit(digest_parts()[0][0] // 2)
    header, *jobs = (line.split("|") for line in whole.read_text().splitlines())
    job = dict(zip(header, jobs[len(jobs) // 2]))
    other = next(row[header.index("Partition")] for row in jobs[1000:] if job["Partition"] not in row)
    write("site.yaml", CONFIG.format(cluster=job["Cluster"], first=job["Partition"], second=other, user=job["User"],
                                     qos=job["QOS"]))
    window = ["--now", job["Submit"], "--days", 9]
    outputs = {same_from_both(whole, "store", *flags, *options)
               for flags in (FLAGS, FLAGS[2:3], FLAGS[3:])
               for options in ([], window, [*window, "--strict-start"], ["-r", job["Partition"]],
                               ["-S", "2020-01-01", "-E", "2030-01-01"],
                               ["-M", job["Cluster"], "--config-file", "site.yaml"])}
    assert len(outputs) >= 13
    assert "checksum is wrong" in sluice("--excess-cpu-memory", "--input", "store", status=1).stderr
    assert segments()[0].name in sluice("ingest", "--store", "store", "--verify", status=1).stderr


@pytest.mark.parametrize("part", range(5))
def test_a_flipped_bit_in_it_is_an_error(part):
    ingest("--input", generate(3000))
    offset, size = digest_parts()[part]
    flip_bit(offset + size // 2)
    done = sluice(*FLAGS, "--input", "store", "-S", "2026-02-01", "-E", "2030-01-01", status=1)
    assert f"{segments()[0].name} is damaged" in done.stderr and not done.stdout


def plain_history(**last_job):
    history = History()
    history.save = lambda: None
    for number in range(2100):
        history.add(f"user{number % 3}", hours=1 + number % 2, gpus=number % 2, gpu_pct=number % 4, ended=NOW)
    history.add("last", **last_job)
    History.save(history)
    return "history.psv"


@pytest.mark.parametrize("odd", [{"AdminComment": summary({"n1": {}})[:-9]}, {"AllocTRES": "cpu=8,gres/gpu=40000"},
                                 {"Account": "a" * 300}])
def test_a_job_that_does_not_fit_it_is_not_lost(odd):
    ingest("--input", plain_history(**odd))
    text, store = (sluice(*FLAGS, "--input", source) for source in ("history.psv", "store"))
    assert text.stdout == store.stdout and text.stderr.count("\n") == store.stderr.count("\n")


def test_version_1_is_read_or_passed_over():
    with tarfile.open(DATA / "store_v1" / "digest.tar.xz") as archive:
        archive.extractall()
    assert digest_parts() and "user1" in same_from_both(plain_history(), "store", *FLAGS)
