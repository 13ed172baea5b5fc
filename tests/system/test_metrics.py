"""--format prometheus and --fail-if-found."""

import json
import os
import pathlib
import random
import re
import urllib.request

import pytest

import mail_site
from harness import DAY, GIB, HOUR, NOW, rows, run, sluice, write
from servers import free_port, program, proxy, serving, wait_for

INPUT = ("--input", "history.psv", "--now", NOW)
LOW = ("--low-gpu-efficiency", *INPUT)
NODES = "CLUSTER: lab\nCLUSTER|PARTITION|CPUS|SOCKETS|CORES|THREADS|MEMORY|GRES|NODELIST\n" \
        "lab|gpu|16|2|8|1|64000|gpu:h100:4|n1\n"


@pytest.fixture(autouse=True)
def jobs(history, smtp):
    history.add("alice", JobName='a "b" \\ é')
    history.add("bob", gpu_pct=90)
    history.add("carol", AdminComment="")
    mail_site.configure(smtp, mail_site.SECTION + "  show_all_users: true\n")


def checked(text):
    """The values by name and then by labels, once promtool has accepted them."""
    run(program("promtool"), "check", "metrics", input=text)
    found = {}
    for name, labels, value in re.findall(r"^sluice_(\w+)\{run=\"[^\"]*\",?(.*)\} (\S+)$", text, re.M):
        assert labels not in found.setdefault(name, {})
        found[name][labels] = float(value)
    assert sum(map(len, found.values())) == text.count("\n") - 2 * len(found)
    return found


def metrics(*arguments, **options):
    return checked(sluice(*arguments, "--format", "prometheus", **options).stdout)


def test_top_is_in_base_units_and_leaves_out_the_unknown():
    columns = re.search(r"Columns: ([^.]*)\.", sluice("top", "--help").stdout)[1].replace("\n", " ")
    found = metrics("top", *INPUT, "--columns", columns)
    assert found["top_gpu_seconds"]['user="carol"'] == 100 * HOUR
    assert found["top_gpu_efficiency_ratio"] == {'user="alice"': 0.05, 'user="bob"': 0.9}
    assert found["top_unused_memory_byte_seconds"]['user="bob"'] == 56 * GIB * 100 * HOUR
    assert "top_energy_joules" not in found
    assert found["run_timestamp_seconds"] == {"": NOW}
    assert found["run_jobs_read"] == {"": 3}
    assert found["run_jobs_unmeasured"] == {"": 1}


def test_capacity_has_the_figures_of_its_rows():
    command = ("capacity", *INPUT, "--input", write("nodes.txt", NODES), "-d", 7)
    slurmless = {"PATH": "/nonexistent"}
    found, labels = metrics(*command, env=slurmless), 'cluster="lab",resource="gpu"'
    assert found["capacity_total_seconds"][labels] == 4 * 7 * DAY
    assert found["capacity_used_seconds"][labels] == HOUR * rows(*command, env=slurmless)[0]["used_hours"]
    assert found["capacity_memory_fit_ratio"][f'{labels},size_bytes="{10 * GIB}"'] == 1
    assert found["run_series_left_out"] == {"": 0}


def test_an_alert_counts_only_whom_it_flags_and_tells_how_mail_went(smtp):
    labels = 'alert="low-gpu-efficiency",section="low-gpu-efficiency-1",cluster="lab"'
    smtp.refused.add("alice@example.org")
    found = metrics(*LOW, "--email", status=1)
    assert found["alert_findings"] == {labels: 1}
    assert found["alert_user_findings"] == {labels + ',user="alice"': 1}
    health = ("success", "mail_sent", "mail_failures", "mail_waiting")
    assert [found[f"run_{name}"][""] for name in health] == [0, 0, 1, 1]
    smtp.refused.clear()
    found = metrics(*LOW, "--email")
    assert [found[f"run_{name}"][""] for name in health] == [1, 1, 0, 0]
    assert "run_mail_sent" not in metrics(*LOW, "--email", "--dry-run")


def test_any_bytes_in_any_number_of_names_give_a_bounded_and_valid_file(history):
    chance = random.Random(1)
    pieces = [b'"', b"\\", b"\xff", b"\xc3", b"\xa9", b"\xed\xa0\x80", b"\xf0\x9f\x98\x80", b"\x1b", b"} 1", b"x" * 90]
    header, job = (line.encode() for line in history.lines[:3:2])
    lines = [b"%d|%s|n%s" % (number, job.split(b"|", 1)[1].rsplit(b"|", 1)[0], b"".join(chance.choices(pieces, k=6)))
             for number in range(1, 1501)]
    pathlib.Path("history.psv").write_bytes(b"\n".join([header, *lines, b""]))
    command = ("top", *INPUT, "--by", "job_name")
    found = metrics(*command)
    kept = sum(len(series) for name, series in found.items() if name.startswith("top_"))
    known = sum(value is not None for line in sluice(*command, "--format", "jsonl").stdout.split("\n")[:-1]
                for value in json.loads(line).values()) - len({line.split(b"|")[-1] for line in lines})
    assert 9000 < kept <= 10000
    assert kept + found["run_series_left_out"][""] == known


def test_the_file_is_replaced_in_one_step_and_names_its_run():
    os.link(write("by_user.prom", "old\n"), "reader")
    sluice("top", *INPUT, "--format", "prometheus", "--output", "by_user.prom")
    assert pathlib.Path("reader").read_text() == "old\n"
    assert 'sluice_run_success{run="by_user"} 1\n' in pathlib.Path("by_user.prom").read_text()


@pytest.mark.parametrize("command", ["", "jobs", "me", "1001", "explain 1001", "replay", "doctor", "--usage-overview",
                                     "--low-gpu-efficiency --check"])
def test_a_command_without_metrics_refuses_the_format(command):
    assert "is for sluice top" in sluice(*command.split(), *INPUT, "--format", "prometheus", status=2).stderr


def test_a_finding_has_its_own_status_which_a_failure_overrides(smtp):
    assert "alice" in sluice(*LOW, "--fail-if-found", status=3).stdout
    assert "bob" in sluice(*LOW, "--usage-overview", "--waste-summary", "--fail-if-found", "-u", "bob").stdout
    assert "needs an alert" in sluice(*INPUT, "--fail-if-found", status=2).stderr
    smtp.refused.add("alice@example.org")
    sluice(*LOW, "--fail-if-found", "--email", status=1)


@pytest.mark.slow
def test_a_real_prometheus_scrapes_it():
    text = sluice("top", *INPUT, "--by", "job_name", "--format", "prometheus").stdout.encode()
    port, direct = free_port(), urllib.request.build_opener(urllib.request.ProxyHandler({}))

    def scraped():
        reply = json.load(direct.open(f"http://127.0.0.1:{port}/api/v1/query?query=sluice_top_jobs"))
        return {each["metric"]["job_name"]: each["value"][1] for each in reply["data"]["result"]}

    with proxy("", lambda *_: (200, text, {"Content-Type": "text/plain; version=0.0.4"})) as (url, _):
        write("prometheus.yml", "scrape_configs: [{job_name: node, scrape_interval: 200ms, "
                                f"static_configs: [{{targets: ['{url[7:]}']}}]}}]")
        with serving([program("prometheus"), "--config.file=prometheus.yml", "--storage.tsdb.path=tsdb",
                      f"--web.listen-address=127.0.0.1:{port}"], port):
            wait_for(scraped)
            assert scraped() == {'a "b" \\ é': "1", "run": "2"}


def test_each_cluster_of_a_section_has_its_series_and_its_findings(history):
    history.add("ann", Cluster="alpha", gpu_pct=90)
    history.add("bo", Cluster="beta")
    config = write("two.yaml", "low-gpu-efficiency-1: {cluster: [alpha, beta], partitions: gpu, eff_thres_pct: 20}\n")
    text = sluice("--low-gpu-efficiency", "--input", "history.psv", "--config-file", config, "-M", "alpha,beta",
                  "--format", "prometheus", "--fail-if-found", status=3).stdout
    assert [line.split()[-1] for line in text.splitlines() if line.startswith("sluice_alert_findings")] == ["0", "1"]
