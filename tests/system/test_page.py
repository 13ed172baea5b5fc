"""--format html, in headless Chromium."""

import csv
import functools
import html
import http.server
import json
import pathlib
import re
import threading

import pytest

from harness import NOW_TEXT, SLUICE, run, sluice, write
from servers import program
from store_site import generate

pytestmark = pytest.mark.slow

FLAGS = ("--low-gpu-efficiency", "--too-much-cpu-mem-per-gpu", "--waste-summary", "--usage-overview", "--lost-work")
# Loads the page at a phone's width, sorts its first table twice, and writes down what it saw.
PROBE = """<!doctype html><link rel="icon" href="data:,"><pre id="seen"></pre>
<iframe src="page.html" width="360" onload="look(this.contentDocument)"></iframe>
<script>
function look(page) {
  const table = page.querySelector("table");
  const sorted = name => {
    [...table.querySelectorAll("th button")].find(button => button.textContent == name).click();
    return [...table.tBodies[0].rows].map(row => row.cells[1].textContent.trim());
  };
  seen.textContent = JSON.stringify({
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth, scripts: page.scripts.length,
    images: page.images.length, text: page.body.innerText,
    orders: [sorted("GPU-Hours"), sorted("GPU-Hours"), sorted("User")]});
}
</script>"""


@pytest.fixture
def browser():
    """Gives what the probe saw, the console's lines, and the paths that were asked for."""
    requests = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_message(self, *_):
            requests.append(self.path)

        def end_headers(self):
            # A page that is rewritten within a second would otherwise come from the browser's cache.
            self.send_header("Cache-Control", "no-store")
            super().end_headers()

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory="."))
    threading.Thread(target=server.serve_forever, daemon=True).start()

    def look():
        write("probe.html", PROBE)
        done = run(program("chromium"), "--headless", "--no-sandbox", "--disable-gpu", "--user-data-dir=profile",
                   "--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                   "--enable-logging=stderr", "--dump-dom", f"http://127.0.0.1:{server.server_port}/probe.html")
        seen = json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', done.stdout, re.S)[1]))
        return seen, [line for line in done.stderr.splitlines() if ":CONSOLE" in line], requests

    yield look
    server.shutdown()


def test_the_page_is_whole_sorts_fits_a_phone_and_keeps_text_as_text(history, browser):
    evil = '<script>alert(1)</script><img src=x>"'
    history.add(evil, hours=9, gpu_pct=10, JobName=evil)
    history.add("=1+1", hours=100, gpu_pct=50, JobName="=1+1")
    history.add("ana", hours=20, gpu_pct=0)
    history.add("ana", hours=71, AdminComment="")
    options = ["--input", "history.psv", "--now", NOW_TEXT]
    sluice(*FLAGS, *options, "--format", "html", "--output", "page.html")
    seen, console, requests = browser()
    assert console == [] and requests == ["/probe.html", "/page.html"]
    assert (seen["overflows"], seen["scripts"], seen["images"]) == (False, 1, 0) and evil in seen["text"]
    assert seen["orders"][:2] == [["=1+1", "ana", evil], [evil, "ana", "=1+1"]] and seen["orders"][2][-1] == "ana"
    for figures in ("GPU-hours 200 64% of them measured", "GPU efficiency 39% 78 hours unused", "Empty: no job meets"):
        assert figures in " ".join(seen["text"].split())

    # The probe does notice a fault: the policy turns a request into an error.
    page = pathlib.Path("page.html")
    page.write_text(page.read_text().replace("</h1>", "</h1><img src=x>"))
    assert browser()[1]

    assert "<script>alert" not in sluice("jobs", *options, "--format", "html").stdout
    table = list(csv.DictReader(sluice("jobs", *options, "--format", "csv").stdout.splitlines()))
    assert {(row["user"], row["job_name"]) for row in table} >= {(evil, evil), ("'=1+1", "'=1+1")}


def test_long_tables_are_cut_and_every_layout_gives_the_same_page():
    command = [*FLAGS, "--zero-cpu-utilization", "--multinode-gpu-fragmentation", "--too-many-cores-per-gpu",
               "--input", generate(200_000), "--format", "html"]
    page = sluice(*command).stdout
    assert "The first 2000 of" in page and len(page) < 5_000_000
    assert run("mpirun", "-np", 3, SLUICE, *command).stdout == page
