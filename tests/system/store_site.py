"""Histories to ingest, and what to compare afterwards."""

import pathlib
import random

from harness import BUILD, run, sluice, write

REPORTS = ("--usage-overview", "--low-gpu-efficiency", "--low-cpu-efficiency", "--excess-cpu-memory")


def generate(jobs, name="whole.psv"):
    return write(name, run(BUILD / "generate-history", jobs).stdout)


def pieces_of(text, count, seed, folder="pieces", ending=""):
    """Files that overlap and together hold all of a dump without steps, in a random order. Each has `ending` too."""
    header, *lines = text.splitlines(keepends=True)
    chance = random.Random(seed)
    cuts = [0, *sorted(chance.sample(range(len(lines)), count - 1)), len(lines)]
    paths = [write(f"{folder}/{index}.psv",
                   header + "".join(lines[max(0, begin - chance.randrange(200)):end]) + ending)
             for index, (begin, end) in enumerate(zip(cuts, cuts[1:]))]
    chance.shuffle(paths)
    return paths


def ingest(*arguments, store="store", **options):
    return sluice("ingest", "--store", store, *arguments, **options)


def jobs_in(source, *options):
    return sluice("jobs", "--input", source, "--format", "jsonl", *options).stdout


def reports_of(source, *options):
    return sluice(*REPORTS, "--input", source, *options).stdout


def segments(store="store"):
    return sorted(pathlib.Path(store).glob("segment-*.h5"))


def stored_rows(store="store"):
    manifest = pathlib.Path(store, "manifest.txt")
    words = manifest.read_text().split() if manifest.exists() else []
    return sum(int(word[5:]) for word in words if word.startswith("rows="))
