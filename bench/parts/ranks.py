"""Two MPI ranks against one, each with one thread."""

from inputs import repeated
from measuring import ROOT, SLUICE, Run, measure, one_thread
from racing import Bench
from table import count


def run(bench: Bench) -> None:
    history, jobs = repeated(bench.history(), 10), count(10 * bench.jobs)

    def on(ranks: int) -> Run:
        return measure(ROOT / "scripts" / "isolated", "mpirun", "-n", ranks, SLUICE, "--low-gpu-efficiency", "--quiet",
                       *one_thread(), "--input", history)

    one, two = zip(*((on(1), on(2)) for _ in bench.rounds()))
    bench.require_same([*one, *two], "one rank and two give different reports")
    bench.table.speed(f"Two ranks, {jobs} jobs of text, wall time", min(each.wall_seconds for each in two), "one rank",
                      min(each.wall_seconds for each in one), 1.8)
    bench.table.megabytes(f"Peak memory of a rank, {jobs} jobs of text", max(each.megabytes for each in one + two), 128)
