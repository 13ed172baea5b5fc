"""Rules for the source tree and the docs."""

import re

from harness import DEVICE, ROOT, run, sluice

FLOORS = {"base": 0, "model": 1, "accounting": 2, "jobstats": 2, "telemetry": 2, "exchange": 2, "config": 2, "store": 2,
          "prometheus": 1, "query": 3, "collector": 3, "alerts": 4, "ranks": 4, "engine": 5, "report": 5,
          "actions": 5, "app": 6}
OWNERS = {"CLI/": "app", "mpi.h": "exchange", "yaml-cpp/": "config", "spdlog/": "base", "nlohmann/": "report",
          "hdf5.h": "store"}
DOCS = "\n".join(path.read_text() for path in (ROOT / "docs").glob("*.md"))


def floor_of(path):
    return path.relative_to(ROOT / "src").parts[0]


def includes(pattern):
    found = [(path, name) for path in (ROOT / "src").rglob("*.?pp") for name in re.findall(pattern, path.read_text())]
    assert found
    return found


def test_a_folder_includes_only_from_floors_below_it():
    assert [(path, folder) for path, folder in includes(r'#include "([^/"]*)')
            if folder != floor_of(path) and FLOORS[folder] >= FLOORS[floor_of(path)]] == []


def test_heavy_libraries_stay_in_the_cpp_files_of_their_owner():
    assert [(path, name) for path, name in includes(r"#include <(.*)>") for start, owner in OWNERS.items()
            if name.startswith(start) and (floor_of(path), path.suffix) != (owner, ".cpp")] == []


def test_the_device_links_nothing_of_alerts_reports_or_mail():
    assert not re.search("yaml|simdjson|hwy|deflate", run("readelf", "-d", DEVICE).stdout)
    assert not re.search(r"sluice::(Alert|Outbox|RecordWriter)\b", run("nm", "-C", DEVICE).stdout)


def test_every_option_is_in_the_docs():
    helps = sluice("--help").stdout + sluice("jobs", "--help").stdout + run(DEVICE, "--help").stdout
    helps += run(DEVICE, "collect", "--help").stdout
    assert [name for name in re.findall(r"--[a-z-]+", helps) if not re.search(f"[` ]{name}[` ]", DOCS)] == []


def test_every_tag_is_in_the_docs():
    source = "".join(path.read_text() for folder in ("alerts", "actions")
                     for path in (ROOT / "src" / folder).rglob("*.*"))
    tags = re.findall(r'tags\["([A-Z-]+)"\]|\{"([A-Z-]+)", "[a-z_]+"\}[,}]|add_time\("(.*?)", "(.*?)"', source)
    names = {name for match in tags for name in match if name}
    assert {"RANK", "MPN", "HOURS-1ST"} < names and [name for name in names if f"`<{name}>`" not in DOCS] == []


def test_no_two_headers_define_the_same_type():
    """The linker would give both the same constructors and destructor, without a word."""
    names = [name for path in (ROOT / "src").rglob("*.hpp")
             for name in re.findall(r"^(?:struct|class|enum class) ([\w:]*\w)[^;{]*\{", path.read_text(), re.MULTILINE)]
    assert "Job" in names and {name for name in names if names.count(name) > 1} == set()


def test_each_promise_names_a_test_that_exists():
    tests = "".join(path.read_text() for kind in ("*.py", "*.cpp") for path in (ROOT / "tests").rglob(kind))
    rows = [line.split("|") for line in (ROOT / "docs" / "reliability.md").read_text().splitlines() if line[:2] == "| "]
    named = [re.findall(r"`(\w+)`", row[2]) for row in rows if row[2].strip() != "Test"]
    assert len(named) > 20 and all(named)
    assert [name for names in named for name in names if not re.search(rf"def {name}\(|, {name}\) \{{", tests)] == []


def test_each_message_that_troubleshooting_quotes_is_in_the_program():
    source = re.sub(r'"\s+"', "", "".join(path.read_text() for path in (ROOT / "src").rglob("*.?pp")))
    quoted = re.findall(r"^\| `(.*?)` \|", (ROOT / "docs" / "troubleshooting.md").read_text(), re.M)
    assert len(quoted) > 20
    assert [piece for message in quoted for piece in message.split("...") if piece.strip() not in source] == []


def test_each_link_in_the_manual_leads_somewhere():
    broken = []
    for page in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]:
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M) if anchor and target.exists() else []
            anchors = ["", *(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)]
            broken += [f"{page.name}: {name}#{anchor}"] * (not target.exists() or anchor not in anchors)
    assert broken == []
