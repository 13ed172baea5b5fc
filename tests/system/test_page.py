"""--format html, in headless Chromium."""

import csv
import json
import os
import pathlib
import pwd
import re

import pytest

import stand_in_sacct
from browser import Browser
from harness import DEVICE, NOW, NOW_TEXT, ROOT, SLUICE, run, rows, sluice, write
from store_site import generate

pytestmark = pytest.mark.slow

FLAGS = ("--low-gpu-efficiency", "--too-much-cpu-mem-per-gpu", "--waste-summary", "--usage-overview", "--lost-work")
OPTIONS = ("--input", "history.psv", "--now", NOW_TEXT)
ME = pwd.getpwuid(os.geteuid()).pw_name


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.fixture(scope="module")
def center(tmp_path_factory):
    """The demo's larger site, with its page beside it."""
    top = tmp_path_factory.mktemp("demo")
    run(ROOT / "scripts" / "example_center.py", top / "build/demo/center")
    for link, target in (("build/sluice", SLUICE), ("build/sluice-device", DEVICE), ("config", ROOT / "config")):
        os.symlink(target, top / link)
    assert "warning" not in run("mpirun", "--app", ROOT / "appfiles" / "demo-page.app", cwd=top).stderr
    return top / "build/demo/center"


def inputs_of(center):
    return ["--now", NOW_TEXT, "--days", 42, "--telemetry", center / "nic1", "--telemetry", center / "nic2",
            *(word for name in ("history.psv", "nodes.txt", "events.txt") for word in ("--input", center / name))]


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page, re.S)[1])


def column(browser, title, place=1):
    """Of the table under a heading."""
    return browser.value(f"""[...[...document.querySelectorAll("h2")].find(each => each.textContent == "{title}")
        .nextElementSibling.querySelectorAll("td:nth-child({place})")].map(cell => cell.textContent)""")


@pytest.mark.parametrize("width", [1280, 360])
def test_a_reader_clicks_from_a_cluster_to_an_account_a_user_and_their_jobs(center, browser, width):
    browser.open(center.parent / "report.html", width)
    assert browser.texts(".view") == ["Cluster example"]
    assert "Low GPU Efficiencies" in browser.texts("h2")
    assert browser.texts(".shares > span:not(.n)")[:4] == ["All GPUs", "a100", "h100", "All CPUs"]
    assert not browser.overflows()

    browser.click("td a", "vision")
    assert browser.texts(".view") == ["Account vision"]
    assert column(browser, "Users") == ["bo", "amara"]
    assert "Low GPU Efficiencies" not in browser.texts("h2")
    assert not browser.overflows()

    browser.click("td a", "bo")
    assert browser.texts(".view") == ["User bo in vision"]
    assert re.search(r"finetune .* GPU-hours unused.* GPU use in %.* idle for the last", browser.texts(".job")[0])
    shares = browser.value('[...document.querySelector(".job .plot").querySelectorAll(".column")].map(c => c.title)')
    assert re.search(r": 8\d%", shares[0]) and shares[-2].endswith(": 0%")
    assert not browser.overflows()

    browser.value("new Promise(done => { onhashchange = () => done(); history.back() })")
    assert browser.texts(".view") == ["Account vision"]
    browser.click("nav a", "teaching")
    assert browser.texts(".view") == ["Cluster teaching"]
    assert "GPU" not in browser.texts("main")[0]
    assert "Low GPU Efficiencies" not in browser.texts("h2")

    browser.search("DAR")
    assert sorted(column(browser, "Users")) == ["dara on example", "dara on teaching"]
    assert all("dara" in row for row in browser.texts(".report tbody tr"))
    assert not browser.overflows()
    browser.click("td a", "dara")
    assert browser.texts(".view") == ["User dara"]
    assert (browser.problems, len(browser.requests)) == ([], 1)


def test_the_keyboard_reaches_a_cluster_and_a_user(center, browser):
    browser.open(center.parent / "report.html")
    for key in ("Tab", "Tab", "Enter"):
        browser.press(key)
    assert browser.texts(":focus") == ["Cluster teaching"]
    browser.search("hana")
    while not browser.value('document.activeElement.matches("td a")'):
        browser.press("Tab")
        assert browser.value("document.activeElement != document.body")
    browser.press("Enter")
    assert browser.texts(":focus") == ["User hana"]


def test_the_figures_are_those_of_top_and_capacity_in_any_layout(center, browser):
    page = sluice(*inputs_of(center), "--format", "html", "--threads", 3).stdout
    assert data_of(page) == data_of(sluice(*inputs_of(center), "--format", "html", "--threads", 1).stdout)
    browser.open(write("page.html", page))
    [top] = rows("top", "--by", "cluster", "-M", "example", *inputs_of(center))
    assert browser.texts(".card")[1:3] == [
        f"GPU-hours {top['gpu_hours']:,.0f} {top['gpu_coverage_pct']:.0f}% measured",
        f"GPU efficiency {top['gpu_efficiency_pct']:.0f}% {top['unused_gpu_hours']:,.0f} hours unused"]
    gpus = rows("capacity", "-M", "example", *inputs_of(center))[0]
    browser.click("summary", "Figures")
    parts = [gpus[f"{part}_hours"] for part in ("total", "used", "unused", "unmeasured", "idle", "down")]
    assert min(parts) > 10
    assert browser.texts("details tbody tr")[0] == "All GPUs " + " ".join(f"{hours:,.0f}" for hours in parts)
    weeks = browser.value("""[...document.querySelector(".plot").querySelectorAll(".column")]
                             .map(each => [each.title.split(":")[0], each.matches(".partial")])""")
    assert [weeks[0], weeks[1], weeks[-1]] == [["Week of 2026-01-26 (part-week)", True], ["Week of 2026-02-02", False],
                                               ["Week of 2026-03-09 (part-week)", True]]
    assert browser.texts(".pair > div:first-child .y")[:4] == ["0", "1K", "2K", "3K"]


def test_the_page_is_whole_sorts_fits_a_phone_and_keeps_text_as_text(history, browser):
    evil = '</script><!--<script>alert(1)</script><img src=x>"&'
    history.add(evil, hours=9, gpu_pct=10, JobName=evil, Account=evil)
    history.add("=1+1", hours=100, gpu_pct=50, JobName="=1+1")
    history.add("ana", hours=20, gpu_pct=0)
    history.add("ana", hours=71, AdminComment="")
    sluice(*FLAGS, *OPTIONS, "--format", "html", "--output", "page.html")
    browser.open("page.html", 360)
    assert not browser.overflows()
    assert browser.texts(".card")[1:3] == ["GPU-hours 200 64% measured", "GPU efficiency 39% 78 hours unused"]
    for words in ("Empty: no job meets", "Idle and down hours are unknown"):
        assert words in browser.texts("body")[0]
    orders = []
    for header in ("GPU-Hours", "GPU-Hours", "User", "User"):
        browser.click(".report th button", header)
        orders.append(browser.texts(".report:first-of-type td:nth-child(2)"))
    assert orders == [["ana", evil], [evil, "ana"], [evil, "ana"], ["ana", evil]]
    for view in ("Account " + evil, f"User {evil} in {evil}"):
        browser.click("td a", evil)
        assert browser.texts(".view") == [view]
    assert browser.texts(".job h3") == ["1001 " + evil]
    assert browser.value("[document.scripts.length, document.images.length]") == [3, 0]
    assert (browser.problems, len(browser.requests)) == ([], 1)

    # The test does notice a fault: the policy turns a request into an error.
    browser.open(write("bad.html", pathlib.Path("page.html").read_text().replace("</h1>", "</h1><img src=x>")))
    assert "Content Security Policy" in str(browser.problems)

    assert "<script>alert" not in sluice("jobs", *OPTIONS, "--format", "html").stdout
    table = list(csv.DictReader(sluice("jobs", *OPTIONS, "--format", "csv").stdout.splitlines()))
    assert {(row["user"], row["job_name"]) for row in table} >= {(evil, evil), ("'=1+1", "'=1+1")}


def test_unmeasured_hours_are_never_unused_and_no_sinfo_is_asked(history, browser):
    history.add("ana", hours=50, AdminComment="")
    write("bin/sinfo", "#!/bin/sh\n: > asked\n").chmod(0o755)
    sluice(*OPTIONS, "--format", "html", "--output", "page.html", env={"PATH": os.path.abspath("bin")})
    assert not os.path.exists("asked")
    browser.open("page.html")
    assert browser.texts(".card")[2] == "GPU efficiency unknown no job was measured"
    assert browser.value("""[".unused", ".idle", ".unmeasured"].map(kind =>
        document.querySelector(`:is(.column, .stack) > ${kind}`) != null)""") == [False, False, True]
    assert browser.texts(".job") == []

    sluice(*OPTIONS, "-u", "nobody", "--format", "html", "--output", "empty.html")
    browser.open("empty.html")
    assert (browser.texts(".view"), browser.problems) == (["No job ran in this time"], [])


@pytest.mark.parametrize("choice", [["me"], ["-u", "ME"], ["-A", "ours"], ["-u", "ME", "ALL"], ["-A", "ours", "ALL"]])
def test_a_page_for_a_user_or_an_account_holds_nobody_elses_data(history, choice):
    history.add(ME, Account="ours", JobName="own-job")
    for number, state in enumerate(("COMPLETED", "TIMEOUT", "RUNNING", "PENDING")):
        history.add("secret-user", hours=777, gpu_pct=0, cpu_pct=0, Account="secret-account", JobName="secret-job",
                    JobID=987650 + number, State=state, Cluster="secret-cluster" if number == 1 else "lab",
                    Partition="secret-partition", QOS="secret-qos", NodeList="secret-node")
    write("nodes.txt", "CLUSTER|PARTITION|CPUS|GRES|NODELIST\nlab|gpu|64|gpu:h100:4|n1,secret-node\n")
    flags = re.findall(r"^ {2,11}(--[a-z-]+)", re.search("Alerts:.*For --usage", sluice("--help").stdout, re.S)[0],
                       re.M)
    flags = [flag for flag in flags if not re.search("cancel|efficiencies|--all$", flag)]
    assert len(flags) > 15
    words = [each for word in choice for each in {"ME": [ME], "ALL": flags}.get(word, [word])]
    options = [*OPTIONS, "--input", "nodes.txt", "--format", "html"]
    page = sluice(*words, *options).stdout
    assert "own-job" in page
    assert re.findall(r"secret|98765", page) == []
    tables = data_of(page)["tables"]
    assert [row[1] for row in tables["clusters"]["rows"]] == [1]
    assert tables["hardware"]["rows"] == tables["capacity"]["rows"] == []
    assert "secret-job" in sluice(*options).stdout


def test_many_users_are_cut_to_the_bound_and_the_page_says_so(browser):
    lines = ["JobID|User|Account|Cluster|Partition|State|Start|End|ElapsedRaw|NCPUS|AllocTRES|TotalCPU|JobName"]
    for number in range(1, 9001):
        rest = f"|lab|cpu|COMPLETED|{NOW - 7200}|{NOW - 3600}|3600|{number}|cpu={number}|00:10:00|"
        lines += [f"{number}|{'u' * 60}{number}|{'a' * 60}{number}{rest}{'n' * 200}", f"{number}.batch||{rest}batch"]
    write("history.psv", "\n".join(lines) + "\n")
    page = sluice(*OPTIONS, "--usage-by-slurm-account", "--format", "html").stdout
    assert len(page.encode()) < 5_000_000
    tables = data_of(page)["tables"]
    for name in ("accounts", "users", "members", "jobs"):
        assert 0 < len(tables[name]["rows"]) == 9000 - tables[name]["cut"] < 9000
        assert tables[name]["rows"][0][1].endswith("9000")
    browser.open(write("page.html", page))
    assert browser.texts(".card")[0] == "Jobs 9,000"
    assert any(f"leaves out {tables['users']['cut']:,} small users" in text for text in browser.texts("main > div > p"))


def test_long_tables_are_cut_and_every_layout_gives_the_same_page():
    command = [*FLAGS, "--zero-cpu-utilization", "--multinode-gpu-fragmentation", "--too-many-cores-per-gpu",
               "--input", generate(50_000), "--format", "html"]
    page = sluice(*command).stdout
    assert re.search(r"The first \d+ of \d+ rows", page) and len(page) < 5_000_000
    assert run("mpirun", "-np", 3, SLUICE, *command).stdout == page


def test_a_store_gives_the_page_of_its_files(center):
    sluice("ingest", "--store", "store", *inputs_of(center)[:2], *inputs_of(center)[4:])
    from_store = sluice("--input", "store", *inputs_of(center)[:4], "--format", "html").stdout
    assert "idle for the last" in from_store
    assert data_of(from_store) == data_of(sluice(*inputs_of(center), "--format", "html").stdout)


def test_a_live_page_asks_sinfo_unless_it_is_of_one_user(history):
    history.add(ME, hours=10, gpus=2)
    history.add("secret-user")
    write("jobs.json", json.dumps(stand_in_sacct.jobs_of(history)))
    write("sinfo.txt", "CLUSTER|PARTITION|CPUS|GRES|NODELIST\nlab|gpu|64|gpu:h100:4|n1\n")
    options = ["--now", NOW_TEXT, "--format", "html"]
    env = stand_in_sacct.install()
    hardware = data_of(sluice(*options, env=env).stdout)["tables"]["hardware"]
    gpus = dict(zip(hardware["keys"], hardware["rows"][0]))
    assert (gpus["total_hours"], gpus["held_hours"]) == (4 * 168, 120)
    own = sluice("me", *options, env=env).stdout
    assert "secret" not in own
    assert [len(data_of(own)["tables"][name]["rows"]) for name in ("jobs", "hardware")] == [1, 0]
