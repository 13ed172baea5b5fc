"""Each alert and overview has its samples in the manual. test_manual.py checks that those are what sluice prints."""

import re

from alert_site import PAGES
from harness import ROOT, sluice

DOCS = ROOT / "docs"


def flags_under(heading):
    """Without the older spellings."""
    listed = re.search(rf"^{heading}:(.*?)\n\n", sluice("--help").stdout, re.S | re.M)[1]
    flags = re.findall(r"^ {2,11}(--\S+)(?<!efficiencies) ", listed, re.M)
    assert flags
    return flags


def sample_of(flag, pages):
    text = "".join(page.read_text() for page in pages)
    samples = re.findall(rf"^```console\n\$ sluice {flag} .*\n((?s:.*?))^```", text, re.M)
    assert len(samples) == 1, f"{flag} needs one sample"
    assert re.search(r"^-{20,}\n(?:.*\w.*\n)+-{20,}\n(?:.*\d.*\n)+-{20,}$", samples[0], re.M), f"{flag} shows no row"
    return samples[0]


def test_each_alert_is_listed_and_shows_a_section_a_table_and_a_letter():
    sections = "".join(page.read_text() for page in PAGES)
    for flag in flags_under("Alerts"):
        assert f"| [`{flag}`](" in (DOCS / "alerts.md").read_text()
        assert f"```yaml\n{flag[2:]}-1:\n" in sections
        sample = sample_of(flag, PAGES)
        assert re.search(r"^Subject: .*\n\nHello \w+,$", sample, re.M), f"{flag} shows no letter"
        assert not re.search(r"<[A-Z][A-Z0-9-]*>", sample), f"the letter of {flag} has a tag without a value"


def test_each_overview_shows_a_table():
    for flag in flags_under("Overviews"):
        sample_of(flag, [DOCS / "reports.md"])


def test_the_default_patterns_of_idle_sessions_are_those_of_the_source():
    page = (DOCS / "alerts-telemetry.md").read_text()
    source = "".join(path.read_text() for path in (ROOT / "src" / "alerts").rglob("*.?pp"))
    for key in ("session_names", "excluded_pods"):
        patterns = re.findall(r"`(.*?)`", re.search(rf"By default, `{key}` is (.*?)\n\n", page, re.S)[1])
        assert re.search(r"\{" + r",\s+".join(f'"{re.escape(pattern)}"' for pattern in patterns) + r"\}", source), key
