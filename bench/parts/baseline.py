"""All reports and `explain` from a store, against the last sluice that read its store by row."""

import itertools
import json
import pathlib

from inputs import NOW, program_of, store_of
from measuring import JDS_REPORTS, Run, sluice, sluice_at_defaults
from racing import Bench
from table import count

COMMIT = "fa8d3ac"
# The two word their notes differently, and waiting times move with the clock. --now alone would mean only a week.
COMPARABLE = ["--format", "jsonl", "--now", NOW, "--days", "365"]


def a_measured_gpu_job(history: pathlib.Path, skipped: int) -> str:
    with open(history, encoding="utf-8") as lines:
        return next(cells[0] for cells in (line.split("|") for line in itertools.islice(lines, skipped, None))
                    if cells[0].isdigit() and "gres/gpu=" in cells[10] and cells[17].startswith("JS1:H4"))


def comparable(answer: Run) -> Run:
    """Without the tests that `explain` lists on its way to a verdict, of which there are more today."""
    records = [json.loads(line) for line in answer.output.splitlines()]
    for verdict in (verdict for record in records for verdict in record.get("verdicts", [])):
        del verdict["job_checks"]
    return answer._replace(output=json.dumps(records).encode())


def run(bench: Bench) -> None:
    history, size = bench.history(), f"store of {count(bench.jobs)} jobs"
    baseline: pathlib.Path = bench.options.baseline or program_of(COMMIT)
    own_store, their_store = store_of(history), store_of(history, baseline, "baseline")

    def race(label: str, target: float, *command: object) -> Run:
        """Gives a run at the default number of threads."""
        arguments = [*command, "--config-file", bench.options.config_file]
        own, theirs = zip(*((sluice(*arguments, "--input", own_store),
                             sluice(*arguments, "--input", their_store, program=baseline)) for _ in bench.rounds()))
        bench.table.speed(label, min(own).seconds, f"commit {COMMIT}", min(theirs).seconds, target)

        answers = [*arguments, *COMPARABLE, "--input"]
        answer = sluice(*answers, own_store)
        bench.require_same([answer, sluice_at_defaults(*answers, own_store)],
                           f"{label}: one thread and the default give different records")
        bench.require_same([comparable(answer), comparable(sluice(*answers, their_store, program=baseline))],
                           f"{label}: commit {COMMIT} gives other records")
        return sluice_at_defaults(*arguments, "--input", own_store)

    race(f"All {len(JDS_REPORTS)} reports, {size}", 3.5, *JDS_REPORTS)
    explained = race(f"`explain` of one job, {size}", 5, "explain", a_measured_gpu_job(history, bench.jobs // 2))
    stored_bytes = sum(path.stat().st_size for path in own_store.iterdir())
    bench.table.megabytes("Size of the store for a million jobs", stored_bytes / bench.jobs, 100)
    bench.table.megabytes(f"Peak memory of one alert, {size}",
                          sluice_at_defaults("--low-gpu-efficiency", "--input", own_store).megabytes, 64)
    bench.table.megabytes(f"Peak memory of `explain`, {size}", explained.megabytes, 150)
