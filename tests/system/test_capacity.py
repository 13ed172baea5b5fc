"""`sluice capacity` on saved output of Slurm, against hours that are counted one by one."""

import collections
import datetime
import gzip
import json
import pathlib
import random
import shutil

import numpy
import pytest

import stand_in_sacct
from harness import DATA, DAY, GIB, HOUR, NOW, NOW_TEXT, rows, sluice, summary, write

START = NOW - 10 * DAY
WINDOW = ("-S", START, "-E", NOW)
NODES = """CLUSTER: lab
CLUSTER|PARTITION|CPUS|SOCKETS|CORES|THREADS|MEMORY|GRES|NODELIST
lab|cpu*|8|1|8|1|16000|(null)|c[1-2]
lab|long|8|1|8|1|16000|(null)|c2
lab|gpu|16|2|8|1|64000|gpu:h100:4(S:0,1),shard:8|n1
lab|gpu|16|2|8|1|64000|gpu:a100:2,gpu:v100:2|n2
"""
EVENTS = "Cluster|NodeName|TimeStart|TimeEnd|State|Reason|User\n"
PARTS = ("used_hours", "unused_hours", "unmeasured_hours", "other_hours", "idle_hours", "down_hours")


@pytest.fixture(autouse=True)
def slurm_stands_in(in_own_folder, monkeypatch):
    monkeypatch.setenv("PATH", stand_in_sacct.install()["PATH"])


def iso(time):
    return datetime.datetime.fromtimestamp(time, datetime.timezone.utc).strftime("%Y-%m-%dT%H:%M:%S")


def event(node, start, end=None, reason="fan"):
    return f"lab|{node}|{iso(start)}|{iso(end) if end else 'Unknown'}|DOWN|{reason}|root(0)\n"


def capacity(*options, inputs=("history.psv", "nodes.txt", "events.txt"), resource="gpu", key="held_hours"):
    found = rows("capacity", *(word for name in inputs for word in ("--input", name)), *options)
    return [row for row in found if row.get(key) is not None and row["resource"] == resource]


@pytest.fixture
def lab(history):
    """Ten days of 8 GPUs. Of n1's 960 hours, 200 are held at 25%, and two events that overlap make 96 down."""
    history.add("ann", hours=100, gpus=2, gpu_pct=25, Eligible=NOW - 103 * HOUR, Submit=NOW - 104 * HOUR)
    history.add("bob", hours=240, gpus=0, cores=4, ended=NOW, Partition="long", NodeList="c2")
    write("nodes.txt", NODES)
    write("events.txt", EVENTS + event("n1", START - DAY, START + 20 * HOUR, "bad | fan")
          + event("n1", START + 10 * HOUR, START + DAY) + event("c1", NOW - 5 * HOUR))
    return history


def test_one_command_tells_how_full_the_h100s_were(lab):
    row, = capacity("--gpu-model", "H100", *WINDOW)
    assert [row[key] for key in ("total_hours", *PARTS)] == [960, 50, 150, 0, 0, 664, 96]
    assert row["full_pct"] == pytest.approx(100 * 200 / 960)
    assert row["wait_median_seconds"] == 2 * HOUR
    last_quarter, = capacity("--gpu-model", "h100", "-S", "last-quarter", "--now", "2026-04-15")
    assert last_quarter["total_hours"] == 4 * 90 * 24


def test_the_runs_summary_counts_the_jobs_whose_hours_are_not_measured(lab):
    lab.add("cat", hours=10, AdminComment="")
    assert " 1 unmeasured " in sluice("capacity", "--input", "history.psv", *WINDOW).stderr


def test_a_node_of_two_partitions_is_in_both_rows_and_once_in_the_total(lab):
    by_name = {row["partition"]: row for row in capacity("--by", "partition", *WINDOW, resource="cpu")}
    assert [by_name["cpu"][key] for key in ("total_hours", "held_hours", "other_hours", "down_hours")] == \
        [3840, 0, 960, 40]
    assert [by_name["long"][key] for key in ("total_hours", "held_hours", "other_hours")] == [1920, 960, 0]
    text = sluice("capacity", "--input", "history.psv", "--input", "nodes.txt", "--by", "partition", *WINDOW).stdout
    assert [line.split()[2] for line in text.splitlines() if line.startswith("Total")][0] == "11,520"


def test_jobs_outside_the_filters_are_not_idle_hours(lab):
    row, = capacity("-u", "bob", *WINDOW)
    assert (row["held_hours"], row["other_hours"], row["idle_hours"]) == (0, 200, 1920 - 200 - 96)


def test_without_an_inventory_nothing_is_guessed(lab):
    row, = capacity(*WINDOW, inputs=["history.psv"])
    assert [row[key] for key in ("total_hours", "idle_hours", "down_hours", "full_pct")] == [None] * 4
    assert (row["held_hours"], row["used_hours"]) == (200, 50)
    assert "Without an inventory" in sluice("capacity", "--input", "history.psv").stdout


def test_without_events_idle_and_down_are_known_only_together(lab):
    row, = capacity(*WINDOW, inputs=["history.psv", "nodes.txt"])
    assert (row["idle_hours"], row["down_hours"], row["idle_or_down_hours"]) == (None, None, 1720)


def test_this_machines_sinfo_serves_only_clusters_of_its_names(lab):
    write("sinfo.txt", NODES)
    assert [row["total_hours"] for row in capacity(*WINDOW, inputs=["history.psv"])] == [1920]
    write("sinfo.txt", NODES.replace("lab", "elsewhere"))
    assert [row["total_hours"] for row in capacity(*WINDOW, inputs=["history.psv"])] == [None]


def test_hours_on_a_node_that_is_gone_leave_idle_alone(lab):
    lab.add("cy", hours=10, gpus=4, NodeList="old1")
    row, = capacity(*WINDOW)
    assert (row["unlisted_hours"], row["held_hours"], row["idle_hours"]) == (40, 200, 1624)


def test_gpus_that_slurm_does_not_account_for_are_not_idle(history):
    history.add("ann", gpus=0)
    write("nodes.txt", NODES)
    write("events.txt", EVENTS + event("n1", START, START + DAY))
    row, = capacity(*WINDOW)
    assert (row["total_hours"], row["idle_hours"], row["full_pct"]) == (1920, None, None)


def test_jobs_without_their_nodes_leave_the_total_unknown(lab):
    write("history.psv", pathlib.Path("history.psv").read_text().replace("NodeList", "WCKey"))
    row, = capacity(*WINDOW)
    assert (row["total_hours"], row["idle_hours"], row["held_hours"]) == (None, None, 200)


def test_the_future_is_not_idle(lab):
    row, = capacity("-S", START, "-E", NOW + 30 * DAY, "--now", NOW_TEXT)
    assert row["total_hours"] == 1920


def test_the_controllers_records_tell_when_a_node_came_and_when_it_was_away(lab):
    write("events.txt", "Cluster|NodeName|TimeStart|TimeEnd|StateRaw|TRES|Cluster Nodes\n"
          f"lab||{START + DAY}|{START + 4 * DAY}|0|cpu=32|c[1-2],n1\n"
          f"lab||{START + 4 * DAY}|{START + 5 * DAY}|1|cpu=32|\n"
          f"lab||{START + 5 * DAY}|Unknown|0|cpu=48|c[1-2],n[1-2]\n")
    by_model = {row["gpu_model"]: row for row in capacity("--by", "gpu_model", *WINDOW)}
    assert (by_model["h100"]["total_hours"], by_model["h100"]["down_hours"]) == (4 * 9 * 24, 4 * 24)
    assert by_model["a100"]["total_hours"] == 2 * 5 * 24


def test_peaks_are_upper_bounds_and_those_of_several_gpus_are_not_believed(lab):
    lab.add("cy", hours=10, gpus=1, peak=50, NodeList="n2")
    lab.add("cy", hours=10, gpus=2, peak=50, NodeList="n2")
    row, = capacity("--nodelist", "n2", *WINDOW)
    assert [row[key] for key in ("used_hours", "unmeasured_hours", "used_is_upper_bound")] == [5, 20, True]


def test_a_buyer_learns_which_memory_would_have_done(lab):
    big = {"cpus": 8, "total_time": 1000, "total_memory": 64 * GIB, "used_memory": 30 * GIB,
           "gpu_utilization": {"0": 90}, "gpu_used_memory": {"0": 41 * GIB}, "gpu_total_memory": {"0": 80 * GIB}}
    lab.add("cy", hours=50, AdminComment=summary({"n1": big}))
    lab.add("cy", hours=150, NodeList="n2", AdminComment="", State="OUT_OF_MEMORY")
    gpus, = capacity(*WINDOW, key="coverage_pct")
    assert [gpus[key] for key in ("coverage_pct", "fits_40_gib_pct", "fits_48_gib_pct")] == [62.5, 80, 100]
    cpus, = capacity("-r", "gpu", *WINDOW, key="coverage_pct", resource="cpu")
    assert [cpus[f"fits_{size}_gib_pct"] for size in (1, 2, 4, 32)] == pytest.approx([100 / 3, 100 / 3, 50, 50])


ALIGNED_NODES = """Tue Mar 10 12:00:00 2026
NODELIST  PARTITION CPUS GRES
c1        cpu*      8    (null)
c2        cpu*      8    (null)
c2        long      8    (null)
n1        gpu       16   gpu:h100:4(S:0-1)
n2        gpu       16   gpu:a100:2,gpu:v100:2
"""
ALIGNED_EVENTS = f"""   Cluster NodeName                  TimeStart             TimeEnd  State          Reason
---------- --------------- ------------------- ------------------- ------ ---------------
       lab                 2020-01-01T00:00:00             Unknown        Cluster Regist+
       lab n1              {iso(START)} {iso(START + DAY)}   DOWN       a bad fan
"""


@pytest.mark.parametrize("nodes, events", [
    (ALIGNED_NODES, ALIGNED_EVENTS),
    ("\ufeffOur nodes\r\n" + NODES.replace("|", ";").lower().replace("\n", "\r\n;;\r\n"), ALIGNED_EVENTS),
    (NODES.replace("|", "\t"), EVENTS + event("n1", START, START + DAY))])
def test_saved_output_is_read_however_it_was_saved(lab, nodes, events):
    expected = capacity("--by", "partition,gpu_model", *WINDOW)
    pathlib.Path("nodes.txt").write_bytes(gzip.compress(nodes.encode()))
    write("events.txt", events)
    assert capacity("--by", "partition,gpu_model", *WINDOW) == expected


def test_a_row_of_totals_is_not_taken_for_a_node(lab):
    write("nodes.txt", "NODELIST|PARTITION|CPUS|GRES\nn1|cpu|8|(null)\nTotal||8|\n")
    with_totals = sluice("capacity", "--input", "history.psv", "nodes.txt", *WINDOW).stdout
    write("nodes.txt", "NODELIST|PARTITION|CPUS|GRES\rn1|cpu|8E+00|(null)\r")
    assert sluice("capacity", "--input", "history.psv", "nodes.txt", *WINDOW).stdout == with_totals


@pytest.mark.parametrize("old, new", [("|16|2|8|1|64000|gpu:h", "|16+|2|8|1|64000|gpu:h"), ("4(S:0,1),shard:8", "")])
def test_a_line_that_hides_a_size_is_refused_and_troubles_no_other_command(lab, old, new):
    write("in/nodes.txt", NODES.replace(old, new))
    shutil.copy("history.psv", "in")
    error = sluice("capacity", "--input", "in", status=1).stderr
    assert "nodes.txt, line 5" in error
    assert "--exact" in error
    assert len(rows("jobs", "--input", "in")) == 2
    assert "nodes.txt, line 5" in sluice("ingest", "--store", "store", "--input", "in").stderr
    assert len(rows("jobs", "--input", "store")) == 2


def test_events_whose_lines_end_in_cr_alone_are_read(lab):
    expected = capacity(*WINDOW)
    write("events.txt", pathlib.Path("events.txt").read_text().replace("\n", "\r"))
    assert capacity(*WINDOW) == expected


def test_sinfos_usual_output_gets_the_command_to_run(lab):
    write("nodes.txt", "PARTITION AVAIL  TIMELIMIT  NODES  STATE NODELIST\ncpu*  up 2-00:00:00  1  mix c1\n")
    warning = sluice("capacity", "--input", "history.psv", "--input", "nodes.txt").stderr
    assert "sinfo -M all --all --exact -o" in warning


def keep(*inputs, now=NOW, options=()):
    named = [word for name in inputs for word in ("--input", name)]
    sluice("ingest", "--store", "store", *named, "--now", now, *options)


def test_a_store_keeps_each_snapshot_from_when_it_was_taken(lab):
    keep("history.psv", "nodes.txt", now=START)
    write("nodes.txt", NODES.replace("|n1\n", "|n[1,3]\n").replace("gpu:a100:2,gpu:v100:2", "(null)"))
    keep("nodes.txt", now=START + 6 * DAY)
    keep("events.txt")
    sluice("ingest", "--store", "copy", "--input", "store")
    for store in ("store", "copy"):
        found = capacity("--by", "gpu_model", *WINDOW, inputs=[store])
        totals = {row["gpu_model"]: row["total_hours"] for row in found}
        assert totals == {"h100": 4 * 14 * 24, "a100": 2 * 6 * 24, "v100": 2 * 6 * 24}
    keep("nodes.txt", options=["--reread"])
    row, = capacity(*WINDOW, inputs=["store"])
    assert (row["total_hours"], row["down_hours"]) == (1920, 96)


def test_removed_history_does_not_become_idle(lab):
    keep("history.psv", "nodes.txt", "events.txt")
    sluice("ingest", "--store", "store", "--remove-before", START + 2 * DAY)
    days = capacity("--by", "day", *WINDOW, inputs=["store"])
    assert [row["idle_hours"] is None for row in days] == [True] * 3 + [False] * 8


def test_the_first_stored_inventory_opens_and_damage_to_it_is_found(lab):
    keep("history.psv")
    stored = write("store/inventory.txt", (DATA / "inventory_v1.txt").read_text())
    assert capacity("--by", "partition", *WINDOW, inputs=["store"]) == capacity("--by", "partition", *WINDOW)
    stored.write_text(stored.read_text().replace("h100:4", "h100:5"))
    assert "inventory.txt is damaged" in sluice("ingest", "--store", "store", "--verify", status=1).stderr
    assert "inventory.txt is damaged" in sluice("capacity", "--input", "store", status=1).stderr
    assert len(rows("jobs", "--input", "store")) == 2


def test_a_live_ingest_goes_on_without_events_and_what_it_did_not_fetch_is_not_idle(lab):
    write("jobs.json", json.dumps([{**job, "JobIDRaw": job["JobID"]} for job in stand_in_sacct.jobs_of(lab)]))
    write("sinfo.txt", NODES)
    assert "did not tell when nodes were down" in sluice("ingest", "--store", "store", *WINDOW, "--now", NOW).stderr
    row, = capacity("-S", START - 90 * DAY, "-E", NOW + DAY, inputs=["store"])
    assert (row["total_hours"], row["down_hours"], row["start_epoch"], row["end_epoch"]) == (1920, None, START, NOW)


@pytest.mark.parametrize("seed", range(3))
def test_random_sites_agree_with_a_count_of_each_hour(history, seed):
    draw = random.Random(seed)
    first, hours = 1735689600, 365 * 24  # the year 2025
    partitions = {f"n{i}": draw.sample(["a", "b", "c"], draw.randint(1, 2)) for i in range(5)}
    write("nodes.txt", "NODELIST|PARTITION|CPUS|GRES\n"
          + "".join(f"{node}|{name}|8|gpu:h100:4\n" for node, names in partitions.items() for name in names))
    events, down = EVENTS, {node: numpy.zeros(hours, bool) for node in partitions}
    held = collections.defaultdict(lambda: numpy.zeros(hours))
    for _ in range(12):
        node, begin, length = draw.choice(list(partitions)), draw.randrange(hours), draw.randint(1, 900)
        events += event(node, first + begin * HOUR, first + (begin + length) * HOUR)
        down[node][begin:begin + length] = True
    write("events.txt", events)
    for begin in range(-300, hours, 300):
        name, length, each = draw.choice(sum(partitions.values(), [])), draw.randint(1, 590), draw.randint(1, 2)
        nodes = [node for node in partitions if name in partitions[node]][draw.randint(-2, 0):]
        history.add("ann", length, each * len(nodes), ended=first + (begin + length) * HOUR, Partition=name,
                    NodeList=",".join(nodes), NNodes=len(nodes), AdminComment="")
        for node in nodes:
            held[node, name][max(0, begin):max(0, begin + length)] += each
    quarters = capacity("--by", "partition,quarter", "-S", "2025-01-01", "-E", "2026-01-01")
    assert len(quarters) == 4 * len({name for names in partitions.values() for name in names})
    for row in quarters:
        part = slice((row["start_epoch"] - first) // HOUR, (row["end_epoch"] - first) // HOUR)
        nodes = [node for node in partitions if row["partition"] in partitions[node]]
        free = {node: 4 - sum(held[node, name] for name in "abc") for node in nodes}
        assert row["held_hours"] == sum(held[node, row["partition"]][part].sum() for node in nodes)
        assert row["down_hours"] == sum((free[node] * down[node])[part].sum() for node in nodes)
        assert row["idle_hours"] == sum((free[node] * ~down[node])[part].sum() for node in nodes)
        assert row["total_hours"] == sum(row[key] or 0 for key in PARTS)
    for year in capacity("--by", "partition", "-S", "2025-01-01", "-E", "2026-01-01"):
        for key in ("total_hours", "held_hours", "other_hours", "idle_hours", "down_hours"):
            assert year[key] == sum(row[key] for row in quarters if row["partition"] == year["partition"])
    keep("history.psv", "nodes.txt", "events.txt")
    years = capacity("--by", "year", "-S", "2024-07-01", "-E", "2026-01-01")
    assert [row["year"] for row in years] == ["2024", "2025"]
    question = ("--by", "partition,quarter", "-S", "2025-01-01", "-E", "2026-01-01", "--threads", 3)
    assert capacity(*question) == quarters
    assert capacity(*question, inputs=["store"]) == quarters
