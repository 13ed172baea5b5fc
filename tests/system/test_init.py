"""`sluice init` on saved output."""

import os
import pathlib
import re

import pytest

from harness import DAY, NOW, rows, sluice, write
from plain_site import dump, job

NO_SLURM = {"PATH": "/nonexistent"}
INIT = ("init", "--sender", "Research Computing <rc@example.org>", "--input", "jobs.psv")


def nodes(*lines):
    return write("nodes.txt", "NODELIST PARTITION CPUS S:C:T MEMORY GRES\n" + "".join(f"{line}\n" for line in lines))


def weeks(wasteful, count=4):
    """Forty efficient users, who are also the heaviest, and wasteful ones of growing size."""
    users = [(f"good{n}", 100, 90) for n in range(40)] + [(f"bad{n}", 8 + 3 * n, 20) for n in range(wasteful)]
    dump(record for week in range(count) for n, (user, hours, pct) in enumerate(users)
         for record in job(1000 * (week + 1) + n, user, hours, 32, cpu_pct=pct, ended=NOW - (7 * week + 1) * DAY + 17))


def mailed(*options):
    done = sluice("--all", "--email", "--dry-run", "--input", "jobs.psv", "--now", NOW, *options, env=NO_SLURM)
    return re.findall(r"^To: (\S+)", done.stdout, re.MULTILINE)


def test_thresholds_leave_a_handful_of_the_greatest_wasters():
    weeks(30)
    told = sluice(*INIT, nodes("n[1-4] main* 64 2:32:1 1024000 (null)"), "--now", NOW, env=NO_SLURM).stdout
    assert "lab/main: 280 jobs, 4 nodes of 64 CPUs and 1000 GB" in told
    assert "bad29" in told
    assert 1 <= len(mailed()) <= 5
    assert "bad29@example.org" in mailed()
    text = pathlib.Path("config.yaml").read_text()
    assert "threads-per-core: 1" in text
    assert not re.search("^cancel", text, re.MULTILINE)


def test_a_site_without_waste_mails_nobody():
    weeks(0)
    assert "Nobody would have been mailed" in sluice(*INIT, env=NO_SLURM).stdout
    assert mailed() == []


def test_little_history_gives_cautious_defaults_and_says_so():
    weeks(3, count=1)
    told = sluice(*INIT, env=NO_SLURM).stdout
    assert "too little history" in told
    assert "The nodes are unknown" in told
    assert "per_node" not in pathlib.Path("config.yaml").read_text()


def test_it_works_from_any_folder_and_with_another_domain(monkeypatch):
    weeks(30)
    sluice(*INIT, "--domain", "uni.example", "--output", "site.yaml", env=NO_SLURM)
    assert f'violation-logs-path: "{os.getcwd()}/mail-history"' in pathlib.Path("site.yaml").read_text()
    write("other/jobs.psv", pathlib.Path("jobs.psv").read_text())
    monkeypatch.chdir("other")
    assert "bad29@uni.example" in mailed("--config-file", "../site.yaml")


def test_it_overwrites_nothing():
    weeks(0, count=1)
    write("config.yaml", "mine")
    os.symlink("elsewhere", "link.yaml")
    for options in ((), ("--output", "link.yaml")):
        assert "overwrites nothing" in sluice(*INIT, *options, status=2, env=NO_SLURM).stderr
    assert sorted(os.listdir()) == ["config.yaml", "jobs.psv", "link.yaml"]
    assert pathlib.Path("config.yaml").read_text() == "mine"


@pytest.mark.parametrize("sender", [(), ("--sender", "nobody"), ("--sender", "a@b.org\nverbose: true")])
def test_it_needs_one_address(sender):
    assert "--sender" in sluice("init", *sender, status=2, env=NO_SLURM).stderr


def test_names_stay_text():
    names = ["null", "007", "a:b", "#x", 'q"\\', "{x}", "*y", "größe"]
    dump(record for n, name in enumerate(names)
         for record in job(n + 1, f"u{n}", 100, 32, cpu_pct=20, Cluster="~", Partition=name))
    sluice(*INIT, env=NO_SLURM)
    found = rows("--low-cpu-efficiency", "--input", "jobs.psv", env=NO_SLURM)
    assert {(row["cluster"], row["partitions"]) for row in found} == {("~", name) for name in names}


def test_gpu_jobs_in_a_mixed_partition_are_not_judged_by_their_cores():
    dump(job(1, "gpuuser", 100, 32, gpus=4, cpu_pct=10) + job(2, "cpuuser", 100, 32, cpu_pct=10))
    told = sluice(*INIT, nodes("n1 main 64 2:32:1 1024000 gpu:4", "n2 main 32 2:8:2 1024000 (null)"),
                  env=NO_SLURM).stdout
    assert "without one shape" in told
    assert mailed() == ["cpuuser@example.org"]


def test_it_can_be_quiet_and_counts_its_sections_as_doctor_does():
    dump(job(1, "ann") + job(2, "bob", Cluster="other"))
    done = sluice(*INIT, "-q", env=NO_SLURM)
    assert done.stderr == ""
    # Without a sender, doctor tries no mail server.
    config = pathlib.Path("config.yaml")
    config.write_text(re.sub(r"(?m)^(sender|report-emails):.*\n", "", config.read_text()))
    checked = sluice("doctor", "--input", "jobs.psv", env=NO_SLURM, status=1).stdout
    assert re.search(r"with (\d+ sections)", done.stdout)[1] + " ready" in checked
