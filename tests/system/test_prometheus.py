"""A Prometheus server as the source of telemetry. Whatever stands in between, a figure is that of the saved scrapes."""

import base64
import contextlib
import json
import os
import random
import re
import threading
import urllib.request

import pytest

import servers
from exporter_site import dcgm
from harness import DATA, DEVICE, HOUR, NOW, NOW_TEXT, SLUICE, History, appfile, rows, run, sluice, write

pytestmark = pytest.mark.slow
BEGIN = NOW - 9 * HOUR
NO_SLURM = {"PATH": "/nonexistent"}
# Node, GPUs, and the hours of its start and end. The chunks of a request end inside the long ones, on a sample.
JOBS = [("n1", [0], 0.5, 8.5), ("n1", [1], 0, 2), ("n1", [1], 2, 7), ("n2", [0, 1], 1, 8), ("n3", [0, 1], 0, 1),
        ("n3", [0, 1], 5, 6)]


def scrapes_of(node):
    """n1 labels its jobs. n2 is known only by its target, and n3 by a host name in capitals."""
    chance = random.Random(node)
    names = {"n1": 'Hostname="n1",instance="n1:9400"', "n3": 'Hostname="N3.example.org",instance="10.0.0.3:9400"',
             "n2": 'Hostname="dcgm-exporter-x7",instance="n2.example.org:9400"'}[node]
    for at in range(BEGIN, NOW, 60):
        for gpu in (0, 1):
            jobs = [1001 + index for index, (on, gpus, start, end) in enumerate(JOBS)
                    if on == node and gpu in gpus and start * HOUR <= at - BEGIN < end * HOUR]
            label = f',hpc_job="{jobs[0]}"' if jobs and node == "n1" else ""
            labels = f'{names},gpu="{gpu}",UUID="GPU-{node}-{gpu}",cluster="lab",modelName="A \\"100\\""{label}'
            for metric, most in (("GPU_UTIL", 100), ("FB_USED", 40000), ("POWER_USAGE", 250), ("SM_CLOCK", 1400)):
                yield f"DCGM_FI_DEV_{metric}{{{labels}}} {chance.randint(1, most) if jobs else 0} {at}"


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """The folder with the history and the saved scrapes, and the lines for a server."""
    folder, before = tmp_path_factory.mktemp("site"), os.getcwd()
    os.chdir(folder)
    history, lines = History(), []
    for index, (node, gpus, start, end) in enumerate(JOBS):
        history.add(f"u{index}", end - start, len(gpus), ended=BEGIN + int(end * HOUR), NodeList=node, AdminComment="")
    for node in ("n1", "n2", "n3"):
        lines += scrapes_of(node)
        write(f"scrapes/{node}.prom", "".join(f"{line}000\n" for line in scrapes_of(node)))
    with contextlib.ExitStack() as stack:
        url = stack.enter_context(servers.prometheus(lines))
        os.chdir(before)
        yield type("Site", (), {"history": folder / "history.psv", "scrapes": folder / "scrapes", "lines": lines,
                                "url": url})


def jobs(site, source, *options, **how):
    return sluice("jobs", "--input", site.history, *(["--telemetry", source] if source else []), "--format", "jsonl",
                  *options, env=NO_SLURM, **how)


def right(site, *options):
    text = jobs(site, site.scrapes, *options).stdout
    assert None not in [json.loads(line)["gpu_utilization_pct"] for line in text.splitlines()]
    return text


def unmeasured(text):
    return {row["job_id"]: row["unmeasured_reason"] for row in map(json.loads, text.splitlines())
            if row["gpu_utilization_pct"] is None}


def config(**keys):
    text = "".join(f"prometheus-{key.replace('_', '-')}: {json.dumps(value)}\n" for key, value in keys.items())
    return "--config-file", write("site.yaml", text)


def seconds_of(request):
    return int(re.search(r"\[(\d+)s\]$", request.form["query"])[1]) if "query" in request.form else 0


def is_of(request, node):
    return f'=~"{node}' in request.form.get("query", "")


@pytest.mark.parametrize("threads", [1, 3])
def test_prometheus_gives_the_figures_of_the_saved_scrapes(site, threads):
    done = jobs(site, site.url, "--threads", threads)
    assert done.stdout == right(site)
    assert "of 3 nodes from Prometheus, 0 dropped" in done.stderr
    assert "warning" not in done.stderr


def test_victoria_metrics_gives_the_same(site):
    with servers.victoria_metrics(site.lines) as url:
        assert jobs(site, url).stdout == right(site)


def test_each_exporter_means_the_same_on_a_server():
    """They take turns on one node, an hour apart."""
    texts = [path.read_text() for path in sorted((DATA / "exporters").iterdir())]
    texts.append((DATA / "exporters" / "ceems.txt").read_text() + dcgm(0, 10, UUID="GPU-aa")
                 + dcgm(1, 70, UUID="GPU-bb"))
    turns = {}
    for number, text in enumerate(texts):
        parts = re.findall(r"^(\w+)(?:\{(.*)\})? (\S+)$", re.sub(r'(?i)\bhostname="[^"]*"', 'hostname="n1"', text),
                           re.M)
        start = BEGIN + number * HOUR
        turns[start] = [f'{name}{{{labels}{"," * bool(labels)}instance="n1:1"}} {value} {at}'
                        for at in range(start, start + 120, 30) for name, labels, value in parts]
    measured = 0
    with servers.prometheus(sum(turns.values(), [])) as url:
        for start, lines in turns.items():
            History().add("ana", 120 / HOUR, ended=start + 120, JobID=1, AdminComment="")
            line = ["jobs", "--input", "history.psv", "--telemetry"]
            (fetched,) = rows(*line, url)
            assert [fetched] == rows(*line, write("n1.prom", "".join(f"{each}000\n" for each in lines))), lines[0]
            measured += fetched["gpu_utilization_pct"] is not None
    assert measured >= 8


def test_a_request_with_too_many_samples_is_split(site):
    with servers.prometheus(site.lines, "--query.max-samples=300") as url:
        assert jobs(site, url).stdout == right(site)


def test_host_ranks_share_the_nodes_beside_a_device_with_files(site):
    write("card/n3.prom", (site.scrapes / "n3.prom").read_text())
    line = [SLUICE, "jobs", "--input", site.history, *config(server=site.url, telemetry=True), "--format", "jsonl"]
    assert run(*appfile([2, *line], [1, DEVICE, "--telemetry", "card"])).stdout == right(site)
    assert "an appfile ends its line" in jobs(site, "http:", status=2).stderr


def test_one_job_asks_only_for_its_node_and_time_and_needs_no_option(site):
    review = ["1005", "--input", site.history]
    with servers.proxy(site.url) as (url, requests):
        done = sluice(*review, *config(server=url, telemetry=True), env=NO_SLURM)
    assert done.stdout == sluice(*review, "--telemetry", site.scrapes, env=NO_SLURM).stdout
    (query,) = [request for request in requests if "query" in request.form]
    assert is_of(query, "N3")
    assert seconds_of(query) < HOUR + 200
    assert "SM_CLOCK" not in query.form["query"]


def test_the_selector_narrows_the_series(site):
    assert jobs(site, site.url, *config(selector='{cluster="lab"}')).stdout == right(site)
    done = jobs(site, site.url, *config(selector='cluster="other"'))
    assert done.stdout == jobs(site, None).stdout
    assert "node n1 and 2 more: Prometheus has no GPU's series" in done.stderr
    assert "must list labels" in jobs(site, site.url, *config(selector="cluster=lab} or {"), status=2).stderr


def cut(forward, is_announced):
    status, body = forward()
    return status, body[:20000], {"Content-Length": len(body) if is_announced else len(body[:20000])}


MEDDLERS = {
    "429": lambda request, forward: (429, b"slow down") if request.number in (0, 6) else forward(),
    "502": lambda request, forward: (502, b"<html>") if request.number == 5 else forward(),
    "504 when long": lambda request, forward: (504, b"<html>") if seconds_of(request) > 4 * HOUR else forward(),
    "only GET": lambda request, forward: (405, b"no") if request.command == "POST" else forward(),
    "cut": lambda request, forward: cut(forward, True),
    "cut and ended properly": lambda request, forward: cut(forward, False),
}


@pytest.mark.parametrize("name", MEDDLERS)
def test_a_proxy_that_lets_something_through_changes_no_figure(site, name):
    with servers.proxy(site.url, MEDDLERS[name]) as (url, _):
        assert jobs(site, url, "--threads", 1).stdout == right(site)


def test_a_request_that_times_out_is_split(site):
    over = threading.Event()

    def stall(request, forward):
        if seconds_of(request) > 4 * HOUR:
            over.wait(30)
        return forward()
    with servers.proxy(site.url, stall) as (url, _):
        done = jobs(site, url, "-j", 1004, *config(timeout_seconds=1))
        over.set()
    assert done.stdout == right(site, "-j", 1004)


def spoiling(mark):
    """The end of n1's time is answered in part."""
    def meddle(request, forward):
        status, body = forward()
        if not is_of(request, "n1") or int(request.form["time"]) < NOW - HOUR:
            return status, body
        return status, json.dumps({**json.loads(body), **mark}).encode()
    return meddle


@pytest.mark.parametrize("mark", [{"warnings": ["a store is down"]}, {"isPartial": True}])
def test_a_partial_answer_leaves_its_nodes_jobs_unmeasured(site, mark):
    with servers.proxy(site.url, spoiling(mark)) as (url, _):
        done = jobs(site, url, "--quiet", status=1)
    assert "jobs are unmeasured on node n1: Prometheus gave only part of its answer" in done.stderr
    assert unmeasured(done.stdout) == {"1001": "bad_log", "1002": "bad_log", "1003": "bad_log"}
    assert len(set(done.stdout.splitlines()) & set(right(site).splitlines())) == 3


def test_a_dead_server_leaves_the_jobs_unmeasured(site):
    url = f"http://127.0.0.1:{servers.free_port()}"
    done = jobs(site, url, status=1)
    assert "node n1 and 2 more: Prometheus cannot be reached" in done.stderr
    assert [json.loads(line)["gpu_utilization_pct"] for line in done.stdout.splitlines()] == [None] * len(JOBS)
    assert "cannot be reached" in sluice("1001", "--input", site.history, "--telemetry", url, env=NO_SLURM).stderr


def test_an_ingest_asks_again_only_for_what_it_lacks(site):
    def ingest(meddle, status=0):
        with servers.proxy(site.url, meddle) as (url, requests):
            sluice("ingest", "--store", "store", "--input", site.history, "--telemetry", url, env=NO_SLURM,
                   status=status)
        return {node for node in ("n1", "n2", "N3") for request in requests if is_of(request, node)}

    assert ingest(spoiling({"isPartial": True}), status=1) == {"n1", "n2", "N3"}
    assert set(unmeasured(sluice("jobs", "--input", "store", "--format", "jsonl").stdout)) == {"1001", "1002", "1003"}
    assert ingest(lambda request, forward: forward()) == {"n1"}
    assert ingest(lambda request, forward: forward()) == set()
    assert sluice("jobs", "--input", "store", "--format", "jsonl").stdout == right(site)


@pytest.mark.parametrize("left_s", [HOUR, 180])
def test_a_failure_takes_nothing_from_a_store_and_a_running_job_is_completed(site, left_s):
    text = site.history.read_text()
    running = re.sub(rf"(?m)^(1001.*)COMPLETED(.*)\|{NOW - HOUR // 2}\|{8 * HOUR}\|",
                     rf"\1RUNNING\2|Unknown|{8 * HOUR - left_s}|", text)
    assert running != text
    ingest, listing = ["ingest", "--store", "store", "--input"], ["jobs", "--input", "store", "--format", "jsonl"]
    sluice(*ingest, write("monday.psv", running), "--telemetry", site.url, env=NO_SLURM)
    sluice(*ingest, site.history, env=NO_SLURM)
    assert sluice(*listing, "--telemetry", site.url).stdout == right(site)
    sluice(*ingest, site.history, "--telemetry", site.url, env=NO_SLURM)
    assert sluice(*listing).stdout == right(site)
    with servers.proxy(site.url, spoiling({"isPartial": True})) as (url, _):
        sluice(*ingest, site.history, "--reread", "--telemetry", url, env=NO_SLURM, status=1)
    assert sluice(*listing).stdout == right(site)


def guard(login):
    """Its refusal quotes what it was sent."""
    def meddle(request, forward):
        given = request.headers.get("Authorization", "")
        return forward() if given == login else (401, f"not {given}".encode())
    return meddle


def test_a_token_and_a_sites_own_authority(site):
    tls = servers.certificate()
    keys = {"token_file": str(write("token", "s3cret\r\n")), "ca_file": str(tls[0])}
    with servers.proxy(site.url, guard("Bearer s3cret"), tls) as (url, _):
        assert jobs(site, url, *config(**keys)).stdout == right(site)
        assert "cannot be reached" in jobs(site, url, *config(token_file="token"), status=1).stderr
        write("token", "wr0ng\n")
        refused = jobs(site, url, "--verbose", *config(**keys), status=1).stderr
    assert "Prometheus answered 401" in refused
    assert "wr0ng" not in refused


def test_basic_login_by_keys_or_in_the_url(site):
    with servers.proxy(site.url, guard("Basic " + base64.b64encode(b"ann:p@ss").decode())) as (url, _):
        assert jobs(site, url, *config(user="ann", password_file=str(write("word", "p@ss\n")))).stdout == right(site)
        assert jobs(site, url.replace("//", "//ann:p%40ss@")).stdout == right(site)
        wrong = url.replace("//", "//ann:wr0ng@")
        said = [jobs(site, wrong, "--verbose", status=1), jobs(site, wrong + "?x", status=2),
                sluice("--input", site.history, "--telemetry", wrong, env=NO_SLURM, status=1),
                sluice("doctor", "--input", site.history, "--telemetry", wrong, env=NO_SLURM, status=1)]
    assert not re.search("wr0ng|YW5uOndyMG5n", "".join(done.stdout + done.stderr for done in said))


def test_the_token_goes_to_no_other_server(site):
    write("token", "s3cret\n")
    with servers.proxy(site.url) as (other, seen_there):
        with servers.proxy("", lambda request, _: (302, b"", {"Location": other + request.path})) as (url, seen_here):
            options = config(server=url, telemetry=True, token_file="token")
            assert jobs(site, None, *options).stdout == right(site)
            assert jobs(site, other, *options).stdout == right(site)
    assert {request.headers["Authorization"] for request in seen_here} == {"Bearer s3cret"}
    assert {request.headers["Authorization"] for request in seen_there} == {None}


def test_a_researcher_who_cannot_read_the_token_still_gets_the_job(site):
    options = config(server=site.url, telemetry=True, token_file="closed")
    done = sluice("1001", "--input", site.history, *options, env=NO_SLURM)
    assert done.stdout == sluice("1001", "--input", site.history, env=NO_SLURM).stdout
    assert "there are no figures from Prometheus" in done.stderr
    assert "prometheus-token-file" in jobs(site, None, *options, status=2).stderr


def test_doctor_names_the_exporter_and_its_labels(site):
    done = sluice("doctor", "--input", site.history, "--telemetry", site.url, "--now", "2026-03-10T11:00:00",
                  env=NO_SLURM)
    assert "dcgm-exporter on 3 nodes: nodes by Hostname, instance; GPUs by UUID, gpu; jobs by hpc_job" in done.stdout


def test_alerts_on_gpus_without_jobs_see_every_node(site):
    line = ["--orphaned-gpu-memory", "--input", site.history, "--now", NOW_TEXT, "-d", 1, "--telemetry"]
    done = sluice(*line, site.url, env=NO_SLURM)
    saved = sluice(*line, site.scrapes, env=NO_SLURM)
    assert done.stdout == saved.stdout
    assert re.findall(r"\d+ samples", done.stderr) == re.findall(r"\d+ samples", saved.stderr) != []


def test_a_saved_answer_to_query_range(site):
    query = f"query=%7B__name__=~%22DCGM.*%22%7D&start={BEGIN}&end={NOW - 60}&step=60"
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    answer = json.load(direct.open(f"{site.url}/api/v1/query_range?{query}"))
    assert jobs(site, write("answer.json", json.dumps(answer, indent=2))).stdout == right(site)


def answer_of(values, **more):
    series = {"metric": {"__name__": "DCGM_FI_DEV_GPU_UTIL", "Hostname": "n1", "gpu": "0"}, "values": values}
    return json.dumps({"status": "success", "data": {"resultType": "matrix", "result": [series]}, **more})


def test_what_a_saved_answer_repeats_before_a_gap_is_no_sample():
    values = [[BEGIN + 60 * minute, str(value)] for minute, value in [*enumerate([90, 0, 0, 0, 0, 0, 0]), (20, 90)]]
    (row,) = rows("telemetry", write("answer.json", answer_of(values)))
    assert (row["samples"], row["mean_utilization_pct"]) == (3, 60)


@pytest.mark.parametrize("text, said", [
    (answer_of([[BEGIN, "1"]], warnings=["down"]), "only part"), (answer_of([[BEGIN, "1"]])[:-3], "not one whole"),
    (answer_of([[BEGIN, "1"]]).replace("__name__", "name"), "without a metric's name"),
    ('{"status": "error", "errorType": "bad_data", "error": "no"}', "holds an error")])
def test_a_saved_answer_that_is_not_whole_is_refused(text, said):
    assert said in sluice("telemetry", write("answer.json", text), status=1).stderr


def test_no_cut_or_changed_byte_of_an_answer_is_a_crash():
    text, chance = answer_of([[BEGIN + 30 * step, str(step)] for step in range(4)]), random.Random(16)
    for number in range(60):
        at = chance.randrange(len(text))
        write(f"answers/{number}.json", text[:at] + chance.choice(["", chance.choice('"[{,9e-\\') + text[at + 1:]]))
    assert "left out" in sluice("telemetry", "answers").stderr
