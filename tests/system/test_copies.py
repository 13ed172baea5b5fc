"""Copies of a dump that were cut off or saved again, and dumps whose day and month can be taken for each other."""

import datetime
import gzip
import json

import pytest

from harness import SLUICE, appfile, rows, run, sluice, write

MARCH_7 = 1772884730  # at 11:58:50
DAY_FIRST, MONTH_FIRST = "%d/%m/%Y %H:%M:%S", "%m/%d/%Y %H:%M:%S"
WARNING = "ends without a newline"


def record(number, submit=MARCH_7, elapsed=14977, **more):
    return {"JobID": number, "JobIDRaw": number, "Cluster": "example", "User": "u102", "State": "COMPLETED",
            "Submit": submit, "Start": submit + 90, "End": submit + 90 + elapsed, "ElapsedRaw": elapsed, "NCPUS": 16,
            "AllocTRES": "cpu=16,gres/gpu=1", "TimelimitRaw": 720, "JobName": "train", **more}


def dump(records, form=None, last="JobName", delimiter="|"):
    def cell(name, value):
        if form and name in ("Submit", "Start", "End"):
            return datetime.datetime.fromtimestamp(value, datetime.timezone.utc).strftime(form)
        return f'"{value}"' if delimiter in str(value) else str(value)

    names = [name for name in records[0] if name != last] + [last]
    lines = [names] + [[cell(name, each[name]) for name in names] for each in records]
    return "".join(delimiter.join(line) + "\n" for line in lines)


def jobs(path, *more):
    return rows("jobs", "--input", path, *more)


def ingest(path, *more, **options):
    return sluice("ingest", "--store", "store", "--input", path, *more, **options).stderr


TWO = [record(5160), record(5119, MARCH_7 + 39)]


@pytest.mark.parametrize("delimiter", "|,")
@pytest.mark.parametrize("last", TWO[0])
def test_a_copy_that_was_cut_in_its_last_value_loses_to_the_whole_dump(last, delimiter):
    text = dump(TWO, last=last, delimiter=delimiter)
    write("in/a.psv", text)
    whole = jobs("in")
    write("in/a.psv.tmp", text[:-2])
    assert jobs("in", "--threads", 3) == whole
    assert WARNING not in sluice("jobs", "--input", "in").stderr


@pytest.mark.parametrize("last", ["User", "Cluster"])
@pytest.mark.parametrize("inputs", [["in"], ["in/a.psv", "in/b.gz"], ["in/b.gz", "in/a.psv"]])
def test_a_store_keeps_the_whole_record_whichever_came_first(last, inputs):
    write("in/a.psv", dump(TWO, last=last))
    with gzip.open("in/b.gz", "wt") as file:
        file.write(dump(TWO, last=last)[:-2])
    for path in inputs:
        ingest(path)
    assert jobs("store") == jobs("in/a.psv")


@pytest.mark.slow
def test_ranks_find_the_whole_record_of_a_cut_cluster():
    write("in/a.psv", dump(TWO, last="Cluster"))
    whole = jobs("in")
    write("in/a.psv.tmp", dump(TWO, last="Cluster")[:-2])
    done = run(*appfile([3, SLUICE, "jobs", "--input", "in", "--format", "jsonl"]))
    assert [json.loads(line) for line in done.stdout.splitlines()] == whole


def test_a_last_line_without_a_newline_is_read_with_a_warning_when_it_is_all_there_is():
    write("whole.psv", dump(TWO, last="User"))
    write("typed.psv", dump(TWO, last="User")[:-1])
    assert jobs("typed.psv", "--fail-on-bad-records") == jobs("whole.psv")
    assert sluice("jobs", "--input", "typed.psv", "--threads", 3).stderr.count(WARNING) == 1


def test_the_same_id_on_a_cluster_with_a_longer_name_is_another_job():
    write("in/a.psv", dump([record(7, MARCH_7 + 5, Cluster="example2")], last="Cluster"))
    write("in/b.psv", dump([record(7)], last="Cluster")[:-1])
    assert len(jobs("in")) == 2


def test_the_option_serves_only_the_files_that_do_not_show_their_order():
    shown, hidden = [record(1, MARCH_7 + 10 * 86400)], [record(2)]
    write("clean.psv", dump(shown + hidden))
    write("in/a.csv", dump(shown, DAY_FIRST))
    write("in/b.csv", dump(hidden, MONTH_FIRST))
    assert "b.csv" in sluice("jobs", "--input", "in", status=1).stderr
    assert jobs("in", "--date-order", "month-first") == jobs("clean.psv")


@pytest.mark.parametrize("form, wrong", [(DAY_FIRST, "month-first"), (MONTH_FIRST, "day-first")])
def test_a_job_that_runs_past_midnight_shows_the_order(form, wrong):
    records = [record(1), record(2, elapsed=50000)]
    write("clean.psv", dump(records))
    write("saved.csv", dump(records, form))
    assert jobs("saved.csv") == jobs("clean.psv")
    message = sluice("jobs", "--input", "saved.csv", "--date-order", wrong, status=1).stderr
    assert "the Elapsed of 1 job fits" in message
    assert jobs("saved.csv", *message.split()[-2:]) == jobs("clean.psv")


@pytest.mark.parametrize("again, says", [("saved.csv", "add --reread"), ("copy.csv", "has jobs twice")])
def test_a_store_is_corrected_for_a_wrong_order(again, says):
    write("clean.psv", dump(TWO))
    write("saved.csv", dump(TWO, DAY_FIRST))
    write("copy.csv", dump(TWO, DAY_FIRST, delimiter=";"))
    ingest("saved.csv", "--date-order", "month-first")
    assert says in ingest(again, "--date-order", "day-first", status=1)
    assert "2 jobs had day and month exchanged" in ingest(again, "--date-order", "day-first", "--reread")
    assert jobs("store") == jobs("clean.psv")


def test_a_recurring_job_keeps_its_attempts_on_7_march_and_3_july():
    write("july.psv", dump([record(5160, MARCH_7 + 118 * 86400)]))
    write("march.csv", dump(TWO, DAY_FIRST))
    ingest("july.psv")
    ingest("march.csv", "--date-order", "day-first", "--reread")
    assert len(jobs("store")) == 3


@pytest.mark.parametrize("name", ["a.csv", "z.csv"])
@pytest.mark.parametrize("form", ["%Y-%m-%d", "%Y-%m-%d %H:%M"])
def test_a_copy_with_coarser_times_loses_to_the_original(form, name):
    recurring = [record(3, MARCH_7 + later, elapsed=61) for later in (0, 7500)]
    records = [record(1, MARCH_7 + 10), record(2, elapsed=50000), *recurring]
    write("in/m.psv", dump(records))
    original = jobs("in")
    write(f"in/{name}", dump(records, form, delimiter=";"))
    assert jobs("in") == original
    assert "time zones" not in sluice("jobs", "--input", "in").stderr
