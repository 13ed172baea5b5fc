"""`sluice top`, the filters, and the sorting of `sluice jobs`."""

import json
import random

import pandas
import pytest

import stand_in_sacct
from exporter_site import dcgm
from harness import DAY, HOUR, NOW, SLUICE, rows, run, sluice, write
from plain_site import COLUMNS, configure, dump, job, mailed, step
from question_site import PERIODS, YEAR_END, YEAR_START, ZONE, make_history, random_filters, top_of
from store_site import ingest, pieces_of

IN_ZONE = {"env": {"TZ": ZONE}}
NAMES = "user account cluster partition qos state gpu_model job_name array".split()
FIGURES = ("jobs cpu_hours gpu_hours unused_cpu_hours unused_gpu_hours cpu_efficiency_pct gpu_efficiency_pct "
           "cpu_coverage_pct gpu_coverage_pct wait_median_seconds wait_p90_seconds unused_gb_hours").split()


@pytest.fixture(scope="module")
def year(tmp_path_factory):
    folder = tmp_path_factory.mktemp("year")
    jobs = make_history(folder / "year.psv")
    for piece in pieces_of((folder / "year.psv").read_text(), 3, 1, folder / "pieces"):
        ingest("--input", piece, store=folder / "store")
    return jobs, folder / "year.psv", folder / "store"


def answer(year, *question):
    """The rows, which must be the same bytes from text and from a store, on one thread and on three."""
    outputs = {sluice(*question, "--input", source, "--threads", threads, "--format", "jsonl", **IN_ZONE).stdout
               for source in year[1:] for threads in (1, 3)}
    assert len(outputs) == 1
    return [json.loads(line) for line in outputs.pop().splitlines()]


def random_top(chance, jobs):
    by = chance.sample(NAMES, chance.randrange(3))
    by.insert(chance.randrange(len(by) + 1), chance.choice([*PERIODS, "user" if "user" not in by else "month"]))
    start = chance.randrange(YEAR_START, YEAR_END - 40 * DAY)
    end = start + chance.randrange(DAY, (20 if "day" in by else 120) * DAY)
    filters, kept = random_filters(chance, jobs)
    return by, ["top", "--by", ",".join(by), "-S", start, "-E", end, *filters], top_of(kept, by, start, end)


@pytest.mark.parametrize("seed", range(20))
def test_top_agrees_with_pandas(year, seed):
    chance = random.Random(seed)
    by, question, expected = random_top(chance, year[0])
    sort = chance.choice(FIGURES)
    question += ["--columns", ",".join(FIGURES), "--sort", sort]
    found = answer(year, *question)
    assert {"|".join(row[key] or "" for key in by): {key: row[key] for key in FIGURES} for row in found} == {
        key: pytest.approx(sums, abs=1e-3) for key, sums in expected.items()}
    values = [-1 if row[sort] is None else row[sort] for row in found]
    assert values == sorted(values, reverse=True)
    assert rows(*question, "-n", 2, "--input", year[2], **IN_ZONE) == found[:2]


@pytest.mark.parametrize("seed", range(20))
def test_filters_and_sorting_of_jobs_agree_with_pandas(year, seed):
    chance = random.Random(seed)
    filters, kept = random_filters(chance, year[0])
    column = chance.choice("elapsed_seconds gpu_utilization_pct memory_used_bytes cores user gpu_model".split())
    reverses, most = chance.random() < 0.3, chance.choice([0, 7])
    kept = kept.sort_values(column, ascending=(column in NAMES) != reverses, kind="stable")
    found = answer(year, "jobs", *filters, "--sort", column, *["--reverse"] * reverses, "-n", most, "--columns",
                   f"job_id,{column}")
    assert found == [{"job_id": each.job_id, column: None if pandas.isna(each[column]) else each[column]}
                     for _, each in kept.head(most or len(kept)).iterrows()]


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_ranks_give_the_same_answers_as_threads(year, seed):
    chance = random.Random(100 + seed)
    for question in (random_top(chance, year[0])[1] + ["--sort", "wait_p90_seconds"],
                     ["jobs", *random_filters(chance, year[0])[0], "--sort", "cores", "-n", 9]):
        question += ["--input", year[1 + seed % 2], "--format", "csv"]
        assert run("mpirun", "-np", 2 + seed, SLUICE, *question, **IN_ZONE).stdout == sluice(*question,
                                                                                             **IN_ZONE).stdout


def test_the_quarters_add_up_to_the_year(year):
    hours = [key for key in FIGURES if key.endswith("_hours")]
    question = ["top", "--columns", ",".join(hours), "-M", "east"]
    whole, = answer(year, *question, "--by", "cluster", "-S", 2025)
    apart = [answer(year, *question, "--by", "cluster", "-S", f"2025Q{quarter}")[0] for quarter in range(1, 5)]
    together = answer(year, *question, "--by", "quarter", "-S", "2025-01", "-E", "2026-01")
    assert [row["quarter"] for row in together] == ["2025Q1", "2025Q2", "2025Q3", "2025Q4"]
    by_year, = answer(year, *question, "--by", "year", "-S", 2025)
    assert by_year["year"] == "2025"
    for key in hours:
        assert by_year[key] == whole[key]
        assert [row[key] for row in apart] == [row[key] for row in together]
        assert sum(row[key] for row in apart) == pytest.approx(whole[key], rel=1e-12)


def test_a_suspended_job_is_spread_over_its_span(history):
    history.add("ann", hours=10, cores=1, Start=NOW - 20 * HOUR, Eligible=NOW - 20 * HOUR, ended=NOW)
    assert rows("top", "--input", "history.psv", "-S", NOW - 5 * HOUR, "-E", NOW)[0]["cpu_hours"] == 2.5


def test_the_total_counts_a_job_once_and_takes_in_the_rows_that_are_not_shown(history):
    history.add("ann", hours=48, cores=1)
    lines = sluice("top", "--input", "history.psv", "--by", "day", "--columns", "jobs,cpu_hours", "-n", 1).stdout
    assert ["Total", "1", "48"] in [line.split() for line in lines.splitlines()]
    assert "These are 1 of 3 rows" in lines


def test_a_peak_is_marked_as_a_bound_and_that_of_several_gpus_is_not_believed(history):
    history.add("ann", peak=12)
    history.add("bo", gpus=2, peak=12)
    assert ">=88" in sluice("top", "--input", "history.psv").stdout
    assert rows("top", "--input", "history.psv", "--columns", "unused_gpu_hours,gpu_efficiency_is_upper_bound") == [
        {"user": "ann", "unused_gpu_hours": 88, "gpu_efficiency_is_upper_bound": True},
        {"user": "bo", "unused_gpu_hours": None, "gpu_efficiency_is_upper_bound": False}]


@pytest.mark.parametrize("start, end, first, last", [
    ("now-7days", None, "2026-03-03T12:00", "2026-03-10T12:00"),
    ("now-30d", None, "2026-02-08T12:00", "2026-03-10T12:00"),
    ("now-2hours", "now-90", "2026-03-10T10:00", "2026-03-10T11:58:30"), ("2026-02", None, "2026-02-01", "2026-03-01"),
    ("2025Q4", None, "2025-10-01", "2026-01-01"), ("2025-q1", "2025Q3", "2025-01-01", "2025-07-01"),
    ("2025Q1", "2025Q1", "2025-01-01", "2025-04-01"), ("last-quarter", None, "2025-10-01", "2026-01-01"),
    ("Last week", None, "2026-03-02", "2026-03-09"), ("yesterday", None, "2026-03-09", "2026-03-10"),
    ("2026-03-01", None, "2026-03-01", "2026-03-08")])
def test_a_window_as_people_type_it(history, start, end, first, last):
    done = sluice("--usage-overview", "--input", "history.psv", "--now", NOW, "--format", "json", "-S", start,
                  *["-E", end] * bool(end))
    report = json.loads(done.stdout)
    assert [report["start_epoch"], report["end_epoch"]] == [pandas.Timestamp(each).timestamp()
                                                            for each in (first, last)]


@pytest.mark.parametrize("arguments, message", [
    ("top --by usr", "did you mean user?"), ("top --sort unused_gpu", "did you mean unused_gpu_hours?"),
    ("top --by day,week", "only one of"), ("top --columns account", "name it in --by"),
    ("jobs --columns user,elapsd_seconds", "did you mean elapsed_seconds?"), ("jobs --state faild", "mean FAILED?"),
    ("jobs --where gpu_util<10", "did you mean gpu_utilization_pct?"), ("jobs --where gpus", "is no test"),
    ("jobs --where gpus>1,5", "decimals with a point"), ("jobs --where user<bo", "only = and !="),
    ("jobs --where gpus>many", "10 or 2.5"), ("jobs --where user=a||user=b", "joined only by"),
    ("jobs --where unmeasured_reason=nodata_", None), ("jobs --where cpu_source=jobstat", "mean jobstats?"),
    ("jobs -S 2026-13", "must be a time"), ("jobs -S 2026Q5", "must be a time"), ("jobs -j x7", "not a job's id"),
    ("jobs -u ,", "names nothing"), ("jobs --nodelist n[3-", "no list of nodes"), ("jobs --node n1", "--nodelist"),
    ("top -s", "--strict-start is for"), ("jobs --reverse", "needs --sort"), ("--usage-overview -s", "needs a window"),
    ("top -S 2025 -E 2026 -d 3", "nothing for -d"), ("me -u bo", "your own jobs"), ("--email", "name an alert"),
    ("ingest --store s -u bo", "unexpected argument"), ("7 --usage-overview", "use -j 7")])
def test_a_slip_or_an_option_that_would_be_ignored_is_refused(history, arguments, message):
    assert (message or "no jobs") in sluice(*arguments.split(), "--input", "history.psv",
                                            status=2 * bool(message)).stderr


def test_a_name_that_no_job_has_gets_a_suggestion(history):
    history.add("alice", AllocTRES="cpu=8,gres/gpu:nvidia_h100=1,gres/gpu=1")
    said = sluice("top", "--input", "history.psv", "-u", "alcie,alice", "--gpu-model", "h100", "-q").stderr
    assert '--user: no job has "alcie"; did you mean alice?' in said
    assert "did you mean nvidia_h100?" in said


def test_a_filter_needs_its_column():
    dump(job(1, "ann"))
    assert "has no QOS column, which --qos needs" in sluice("top", "--input", "jobs.psv", "--qos", "a", status=2).stderr
    config = configure(in_sections="qos: long")
    assert "has no QOS column" in sluice("--low-cpu-efficiency", "--input", "jobs.psv", "--config-file", config).stderr


@pytest.mark.parametrize("options, keys, users", [
    ("", "", "ann bo cy"), ("-u ann,cy", "", "ann cy"), ("", "user: [bo]", "bo"), ("", "account: ART", "cy"),
    ("-u ann,bo", "where: cores > 8", "bo"), ("", "name: [my run, other]", "bo"), ("", "state: failed", "cy")])
def test_filters_choose_who_is_mailed(options, keys, users):
    dump([*job(1, "ann", cpu_pct=5), *job(2, "bo", cpu_pct=5, cores=16, JobName="my run"),
          *job(3, "cy", cpu_pct=5, cores=16, Account="art", State="FAILED")])
    assert mailed("--input", "jobs.psv", *options.split(), config=configure(in_sections=keys)) == set(users.split())


def test_a_letter_says_that_it_is_about_filtered_jobs():
    dump([*job(1, "ann", cpu_pct=5, State="FAILED"), *job(2, "ann", hours=90)])
    done = sluice("--low-cpu-efficiency", "--input", "jobs.psv", "--config-file", configure(), "--email", "--dry-run",
                  "--now", NOW, "--state", "F")
    assert "This message counts only the jobs with state FAILED." in done.stdout + done.stderr


@pytest.mark.parametrize("keys", ["user: ", "user: []", "user: ''"])
def test_a_filter_without_a_value_is_refused_rather_than_let_everyone_through(keys):
    dump(job(1, "ann", cpu_pct=5))
    done = sluice("--low-cpu-efficiency", "--input", "jobs.psv", "--config-file", configure(in_sections=keys), status=2)
    assert "low-cpu-efficiency-1: user" in done.stderr


def test_filters_are_passed_down_to_sacct_unless_it_would_lose_jobs(history):
    history.add("ann")
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))

    def asked(*options):
        seen = write("sacct.seen", "")
        sluice("top", "--columns", "jobs", "--now", NOW, *options, env=stand_in_sacct.install())
        return set(seen.read_text().split())

    narrowed = asked(*"-u ann -A b,a --qos q --name n --nodelist n[1-2] -j 5 --state f".split())
    expected = "--user=ann --accounts=a,b --qos=q --name=n --nodelist=n1,n2 --jobs=5 --state=FAILED"
    assert set(expected.split()) <= narrowed
    assert "--allusers" not in narrowed
    assert "--state=FAILED" not in asked("--state", "f", "-E", NOW - HOUR)
    assert "--allusers" in asked("-u", "ann", "--sort", "energy_kwh")


def test_the_new_columns_of_accounting():
    records = [job("7_2", "ann", JobIDRaw=9, ExitCode="3:0", AllocTRES="cpu=8,gres/gpu:a100=2,gres/gpu=2")[0],
               job(10, "ann", ExitCode="0:9", AllocTRES="cpu=8,gres/gpu:a100=1,gres/gpu=2")[0],
               job(11, "ann", ExitCode="0:0", State="RUNNING", End="Unknown", gpus=1)[0]]
    dump(records, columns=["ExitCode", *COLUMNS])
    found = rows("jobs", "--input", "jobs.psv", "--columns", "array_job_id,gpu_model,exit_code,exit_signal")
    assert [list(row.values()) for row in found] == [[7, "a100", 3, 0], [None, "mixed", 0, 9], [None] * 4]


def test_short_jobs_are_shown_in_sensible_units():
    dump(job(1, "ann", hours=45 / HOUR, memory_gib=1, AllocTRES="cpu=8,mem=500M,node=1"))
    assert {"45s", "500M", "1.0G"} <= set(sluice("jobs", "--input", "jobs.psv").stdout.split())


def energy_by_user(*options):
    return {row["user"]: row["energy_kwh"] for row in rows("top", "--columns", "energy_kwh", *options)}


def test_jobs_that_share_a_node_split_its_energy():
    """Each node draws 1 kW, and Slurm gives each job all that its nodes used while it ran."""
    def metered(number, user, hours, nodes=1, **columns):
        record = job(number, user, hours=hours, ended=NOW, ConsumedEnergyRaw=3_600_000 * hours * nodes, **columns)[0]
        return [record, step(record, "batch")]

    dump([*metered(1, "ann", 4, cores=2), *metered(2, "bo", 2, cores=6), *metered(3, "cy", 3, 2, NodeList="n[2-3]"),
          *metered(4, "di", 1, Cluster="other"), *job(5, "ed", NodeList="n9", ConsumedEnergyRaw=0)],
         columns=["ConsumedEnergyRaw", *COLUMNS])
    ingest("--input", "jobs.psv")
    for options in (["--input", "jobs.psv"], ["--input", "jobs.psv", "--threads", 3], ["--input", "store"]):
        assert energy_by_user(*options) == {"ann": 2.5, "bo": 1.5, "cy": 6, "di": 1, "ed": None}
        assert energy_by_user(*options, "-u", "ann") == {"ann": 2.5}
        assert energy_by_user(*options, "-u", "ann", "-S", NOW - DAY, "-E", NOW - 2 * HOUR) == {"ann": 2}


@pytest.mark.parametrize("columns", [{"ConsumedEnergy": "3.60M"}, {"AllocTRES": "cpu=8,energy=3600000,node=1"}])
def test_energy_is_read_in_slurms_other_spellings_and_turned_into_carbon(columns):
    dump(job(1, "ann", **columns)[:1], columns=["ConsumedEnergy", *COLUMNS])
    question = ["top", "--input", "jobs.psv", "--columns", "energy_kwh,co2_kg"]
    assert rows(*question) == [{"user": "ann", "energy_kwh": 1, "co2_kg": None}]
    config = write("site.yaml", "pue: 1.5\nco2-grams-per-kwh: 200\n")
    assert rows(*question, "--config-file", config) == [{"user": "ann", "energy_kwh": 1.5, "co2_kg": 0.3}]


def test_jobs_that_share_a_gpu_split_its_energy(history):
    jobs = [history.add(user, hours=hours, ended=NOW, AdminComment="") for user,
            hours in (("a", 2), ("b", 1), ("c", 1))]
    write("n1.prom", "".join(
        line + f" {time}000\n" for time in range(NOW - 2 * HOUR, NOW, 60)
        for line in sorted("".join(dcgm(Hostname="n1", hpc_job=each)
                                   for each in jobs[:3 if time >= NOW - HOUR else 1]).splitlines())))
    assert energy_by_user("--input", "history.psv", "--telemetry", "n1.prom") == pytest.approx(
        {"a": 0.0705 * 4 / 3, "b": 0.0705 / 3, "c": 0.0705 / 3}, rel=1e-3)


def test_costs_come_from_the_prices_of_the_jobs_cluster_and_partition(history):
    history.add("ann", hours=10, gpu_pct=25)
    history.add("ann", hours=10, gpus=0, Partition="cpu")
    history.add("bo", hours=10, Cluster="free")
    config = write("site.yaml", "currency: EUR\nwaste-summary-1:\n  cluster: lab\n  gpu_hour_prices: {gpu: 2}\n"
                                "  core_hour_prices: {'*': 0.5, gpu: 0}\n")
    question = ["top", "--input", "history.psv", "--config-file", config, "--columns", "cost,unused_cost"]
    assert rows(*question) == [{"user": "ann", "cost": 60, "unused_cost": 35},
                               {"user": "bo", "cost": None, "unused_cost": None}]
    assert "Cost EUR" in sluice(*question).stdout


def test_bare_sluice_is_one_screen_with_the_worst_of_each_kind(history):
    for number in range(30):
        history.add(f"user{number}", gpu_pct=90, cpu_pct=90)
    history.add("gpu_waster", gpu_pct=1, cpu_pct=99)
    history.add("cpu_waster", gpus=0, cores=64, cpu_pct=2)
    lines = sluice("--input", "history.psv").stdout.splitlines()
    assert len(lines) <= 24
    assert max(map(len, lines)) <= 80
    assert [lines[at + 1].split()[:2] for at, line in enumerate(lines) if line.startswith("User")] == [
        ["gpu_waster", "99"], ["cpu_waster", "6,272"]]
    assert "sluice jobs -u gpu_waster" in "".join(lines)


def test_without_a_configuration_only_low_efficiencies_are_flagged(history):
    history.add("busy", gpus=0, cpu_pct=96)
    history.add("idle", gpus=0, cpu_pct=20)
    history.add("busy", gpu_pct=70, cpu_pct=96)
    history.add("starved", gpu_pct=9, cpu_pct=96)
    found = rows("--low-cpu-efficiency", "--low-gpu-efficiency", "--input", "history.psv")
    assert [row["user"] for row in found] == ["starved", "idle"]


def test_a_slip_among_several_partitions_is_named_and_so_are_they_in_the_heading(history):
    history.add("ann")
    history.add("ann", Partition="cpu")
    done = sluice("top", "--input", "history.psv", "-r", "gpu,cpuu", "-M", "lab")
    assert 'no job has the partition "cpuu"; did you mean cpu?' in done.stderr
    assert "with cluster lab, partition gpu or cpuu" in done.stdout


@pytest.mark.parametrize("question, lacking",
                         [("", "User"), ("top --by account", "Account"), ("top --by day", "Start")])
def test_sums_that_need_a_missing_column_fail(question, lacking):
    dump(job(1, "ann"), columns=[name for name in COLUMNS if name not in (lacking, "End")])
    assert f"jobs.psv has no {lacking}" in sluice(*question.split(), "--input", "jobs.psv", status=2).stderr


def test_an_unknown_number_of_gpus_is_not_zero():
    dump(job(1, "ann", gpus=2), columns=[name for name in COLUMNS if name != "AllocTRES"])
    assert rows("top", "--input", "jobs.psv", "--columns", "cpu_hours,gpu_hours,unused_gpu_hours") == [
        {"user": "ann", "cpu_hours": 32, "gpu_hours": None, "unused_gpu_hours": None}]
    assert "GPU-hours are unknown" in sluice("--input", "jobs.psv").stdout


def test_nothing_after_now_counts(history):
    history.add("ann", hours=10, cores=1, ended=NOW + 6 * HOUR)
    assert rows("top", "--input", "history.psv", "-S", "2026-03", "--now", NOW)[0]["cpu_hours"] == 4


@pytest.mark.parametrize("tasks, advice", [(["NTasks"], "--mem=20G"), ([], None)])
def test_the_memory_of_one_task_is_not_taken_for_that_of_all(tasks, advice):
    record = job(1, "ann")[0]
    dump([record, step(record, "0", MaxRSS="2G", NTasks=8)], columns=tasks + COLUMNS)
    found = rows("1", "--input", "jobs.psv")[0]
    assert found["memory_is_upper_bound"] == bool(tasks)
    assert next((word for word in found["sbatch"].split() if word.startswith("--mem")), None) == advice
