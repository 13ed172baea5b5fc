"""What every part of bench/run stands on: its options, its rounds, and a race against a peer."""

import argparse
import itertools
import os
import pathlib
import re
import subprocess
import time
from typing import Iterator, NamedTuple

from inputs import peer_python, scripted_history
from measuring import ROOT, Run, sluice, sluice_at_defaults
from table import Table

Totals = dict[str, float]
# A few short rounds can all fall in one slow spell of the machine.
LEAST_ROUNDS, LEAST_SECONDS = 3, 25


class Peer(NamedTuple):
    script: str
    arguments: list[object]
    variants: str = ""  # a regular expression


class Result(NamedTuple):
    seconds: float
    variant: str
    totals: Totals


class Entry(NamedTuple):
    label: str
    arguments: list[object]
    target: float


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.table = Table()
        self.jobs = self.scaled(1_000_000)
        self.engines = "" if options.with_duckdb else "polars"

    def scaled(self, size: int) -> int:
        return max(1, round(size * float(self.options.scale)))

    def history(self) -> pathlib.Path:
        return self.options.input or scripted_history("make_history", self.jobs)

    def rounds(self) -> Iterator[int]:
        if self.options.rounds:
            return iter(range(self.options.rounds))
        enough_at = time.monotonic() + LEAST_SECONDS
        return itertools.takewhile(lambda done: done < LEAST_ROUNDS or time.monotonic() < enough_at, itertools.count())

    def run_peer(self, peer: Peer, is_wall: bool = False) -> list[Result]:
        """Each variant's better time of two runs, of which the first warms the engine."""
        command = [self.options.python or peer_python(), "-B", ROOT / "bench" / "peers" / peer.script, *peer.arguments]
        env = dict(os.environ, ONLY=peer.variants, RUNS="2", ALL_CORES="1" if is_wall else "")
        output = subprocess.run(list(map(str, command)), text=True, check=True, stdout=subprocess.PIPE, env=env).stdout
        return [Result(float(seconds), name, {key: float(value) for key, value in re.findall(r"(\w+)=([\d.]+)", rest)})
                for name, seconds, rest in re.findall(r"(.+?) +([\d.]+) s +(.*)", output)]

    def compare(self, result: Result, totals: Totals) -> None:
        keys = result.totals.keys() - {"users"}
        self.table.require(bool(keys), f"{result.variant} gave no totals")
        for key in keys:
            self.table.require(abs(result.totals[key] - totals[key]) <= 0.1 + 1e-5 * totals[key],
                               f"{result.variant} has {key} {result.totals[key]}, and sluice {totals[key]}")

    def race(self, entries: list[Entry], peer: Peer, totals: Totals, is_wall: bool = False) -> list[bytes]:
        """Times the entries and the peer, checks the peer's totals, and gives each entry's report."""
        own: dict[str, list[Run]] = {entry.label: [] for entry in entries}
        theirs: list[Result] = []
        # In turns, so that a slow spell of the machine falls on both. A peer's turn is two runs, so sluice's is too.
        for _ in self.rounds():
            for entry in entries * 2:
                own[entry.label].append(sluice_at_defaults(*entry.arguments) if is_wall else sluice(*entry.arguments))
            results = self.run_peer(peer, is_wall)
            for result in results:
                self.compare(result, totals)
            theirs += results
            # A variant that takes half as long again as the best is out of the race.
            best = min(result.seconds for result in theirs)
            contenders = {re.escape(result.variant) for result in theirs if result.seconds <= 1.5 * best}
            peer = peer._replace(variants=f"^({'|'.join(contenders)})$")
        winner = min(theirs, key=lambda result: result.seconds)
        for label, _arguments, target in entries:
            self.require_same(own[label], f"{label}: the runs give different reports")
            seconds = min(run.wall_seconds if is_wall else run.seconds for run in own[label])
            self.table.speed(label, seconds, winner.variant, winner.seconds, target)
        return [runs[0].output for runs in own.values()]

    def require_same(self, runs: list[Run], complaint: str) -> None:
        self.table.require(len({run.output for run in runs}) == 1 and bool(runs[0].output), complaint)
