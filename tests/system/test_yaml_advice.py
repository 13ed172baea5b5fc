"""The configuration and an appfile's site as people type them. Each refusal's advice is followed."""

import pathlib
import re

import pytest

from harness import NOW_TEXT, sluice, write

CONFIG = """low-gpu-efficiency-1:
  cluster: lab
  partitions: [gpu]
  eff_thres_pct: 22.5
  absolute_thres_hours: 50
  excluded_users: [cy, bob]
  eff_target_pct: 50
"""
SITE = """hosts: b[101-102]
nics: [card1, card2]
host-prefix: /h
device-prefix: /d
host-mpi-prefix: /hm
device-mpi-prefix: /dm
telemetry: /spool
"""


@pytest.fixture(autouse=True)
def three_users(history):
    for user in ("ana", "bob", "cy"):
        history.add(user)


def report(text, **options):
    pathlib.Path("config.yaml").write_bytes(text.encode())
    return sluice("--low-gpu-efficiency", "--input", "history.psv", "--now", NOW_TEXT, **options)


def flagged(text):
    return re.findall(r"\b(ana|bob|cy)\b", report(text).stdout)


def appfile(text, folder="job", **options):
    write("site.yaml", text)
    return sluice("appfile", "--site", "site.yaml", "--output-dir", folder, "--", "jobs", **options)


@pytest.mark.parametrize("text", [
    f"```yaml\n{CONFIG}```\n", CONFIG.replace("\n", "\r"), CONFIG.replace(" ", "\u00a0"),
    CONFIG.replace(", ", ",\u00a0")], ids=["fence", "cr", "no-break spaces", "no-break space in a list"])
def test_a_configuration_that_was_pasted_means_what_it_shows(text):
    assert flagged(text) == ["ana"]


@pytest.mark.parametrize("right, slip, line, advice", [
    ("  eff_thres", "\teff_thres", 4, "indent this line with blanks, not a tab"),
    ("  cluster", "\tcluster", 2, "indent this line with blanks, not a tab"),
    ("  eff_thres", "    eff_thres", 4, "indent this line as far as the other keys"),
    ("cluster: lab", "cluster:lab", 2, "a colon and a blank after the key"),
    ("[gpu]", "[gpu", 3, "close the [ with ]"),
    ('cluster: "lab"', 'cluster: "lab', 2, "close the quote"),
    ('partitions: "*"', "partitions: *", 3, "put quotes around"),
    ('partitions: ["*"]', "partitions: [*]", 3, "put quotes around each item"),
    ('email_subject: "GPUs: idle"', "email_subject: GPUs: idle", 7, "since it holds a colon"),
    ("email_subject: 'a\\q'", 'email_subject: "a\\q"', 7, "in single quotes"),
    ("22.5", "22,5", 4, "any decimals after a point"),
    ("22.5", "22.5%", 4, "without a unit"),
    ('[cy, "bob"]', "[cy, \u201cbob\u201d]", 6, "use straight ones")])
def test_a_slip_is_named_with_its_line_and_its_remedy(right, slip, line, advice):
    lines = CONFIG.splitlines()
    if right not in CONFIG:
        lines[line - 1:line] = ["  " + ("excluded_users: " if line == 6 else "") + right] + lines[6:] * (line == 7)
    text = "\n".join(lines) + "\n"
    message = report(text.replace(right, slip), status=2).stderr
    assert f"config.yaml, line {line}: " in message
    assert advice in message
    assert flagged(text) == ["ana"]


def test_a_quote_that_is_never_closed_does_not_swallow_the_exclusions_below_it():
    text = CONFIG.replace("  excluded", "  email_subject: 'Idle GPUs\n  excluded")
    text = text.replace("  eff_target_pct: 50\n", "").replace("  cluster", "  eff_target_pct: 50\n  cluster")
    assert "line 7: not valid YAML (illegal EOF in scalar); close the quote" in report(text, status=2).stderr
    assert flagged(text.replace("GPUs", "GPUs'")) == ["ana"]


def test_a_stray_comma_is_refused_and_does_not_fill_the_memory():
    assert "line 1: not valid YAML (a comma outside a list); remove it" in report(",\n" + CONFIG, status=2).stderr


def test_a_sites_misspelt_key_gets_its_right_name():
    right = re.search(r"did you mean (\S+)\?", appfile(SITE + "host-slot: 2\n", status=2).stderr)[1]
    assert "4 host ranks" in appfile(f"{SITE}{right}: 2\n").stderr


def test_the_key_that_a_refusal_says_to_raise_allows_the_ranks():
    key = re.search(r"raise (\S+)", appfile(SITE + "host-ranks: 3\n", status=2).stderr)[1]
    assert "3 host ranks" in appfile(f"{SITE}host-ranks: 3\n{key}: 2\n").stderr


def test_hosts_that_cannot_be_paired_by_address_are_paired_as_the_refusal_says():
    site = SITE.replace("b[101-102]", "192.168.1.[2,4]").replace("nics: [card1, card2]\n", "")
    pairing, key = re.search(r"use (pairing: \w+), and name the cards in (\w+)",
                             appfile(site + "pairing: odd-even\n", status=2).stderr).groups()
    assert "on 2 cards" in appfile(f"{site}{pairing}\n{key}: c[1-2]\n").stderr


def test_a_folder_that_the_wrapper_cannot_lie_in_serves_with_the_key_that_the_refusal_names():
    key = re.search(r"set (\S+) in the site's file", appfile(SITE, "my job", status=2).stderr)[1]
    assert "as /opt/start" in appfile(f"{SITE}{key}: /opt/start\n", "my job").stderr


def test_a_range_of_hosts_in_brackets_is_read_with_the_quotes_that_the_refusal_asks_for():
    message = appfile(SITE.replace("b[101-102]", "[b[101-102]]"), status=2).stderr
    assert "line 1: " in message
    assert "put quotes around each item that holds [" in message
    assert "on 2 hosts" in appfile(SITE.replace("b[101-102]", '["b[101-102]"]')).stderr
