"""GPU logs joined to jobs, against Polars."""

from inputs import gpu_logs
from measuring import job_rows
from racing import Bench, Entry, Peer
from table import count


def run(bench: Bench) -> None:
    for form, samples, label, target, with_profiles in (
            ("smi", bench.scaled(10_000_000), "nvidia-smi CSV, {} rows", 10, 10),
            ("prom", bench.scaled(5_000_000), "Exporter text, {} samples", 12, 8)):
        logs = gpu_logs(form, samples)
        source: list[object] = ["--input", logs / "history.psv", "--telemetry", logs / form,
                                "--telemetry", logs / "prolog.gpus"]
        rows = list(job_rows(*source))
        jobs = [row for row in rows if row["gpu_utilization_pct"]]
        # sluice gives no figures for a nearly idle job whose other signals show work, and the peers do not look.
        contradicted = [row["job_id"] for row in rows if row["unmeasured_reason"] == "contradicted"]
        bench.table.require(len(contradicted) < len(jobs) / 10, f"{len(contradicted)} jobs are contradicted")
        totals = {"groups": float(len(jobs)), "sum_mean": sum(float(row["gpu_utilization_pct"]) for row in jobs),
                  "sum_max": sum(int(row["gpu_memory_used_bytes"]) / 2 ** 20 for row in jobs)}
        # This is the report that adds up power too, as the peers do. The filter has each job's profile made.
        name, report = label.format(count(samples)), ["--waste-summary", *source]
        bench.race([Entry(name, report, target),
                    Entry(f"{name}, with profiles", [*report, "--where", "gpu_idle_tail_seconds>=0"], with_profiles)],
                   Peer("gpu_logs.py", [logs, *contradicted], f"^{form} {bench.engines}"), totals)
