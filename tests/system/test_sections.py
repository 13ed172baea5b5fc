"""`defaults`, several clusters in a section, `--all`, and node shapes that the jobs contradict."""

import re

import pytest

from harness import NOW, SLUICE, appfile, rows, run, sluice, write
from plain_site import dump, job, line_of, step

INPUT = ("--input", "jobs.psv", "--now", NOW)
LOW = "partitions: [main], eff_thres_pct: 50, absolute_thres_hours: 1, eff_target_pct: 85, email_file: letter.txt"
SEPARATE = f"low-cpu-efficiency-1: {{cluster: a, {LOW}}}\nlow-cpu-efficiency-2: {{cluster: b, {LOW}}}"
SPREAD = ("multinode-cpu-fragmentation-1: {cluster: lab, partitions: [main], email_file: letter.txt, "
          "mem_per_node: 256, cores_fraction: 0.8, safety_fraction: 0.2, cores_per_node: %s}")


def configure(sections, port=1):
    write("letter.txt", "<CLUSTER> <PARTITIONS>\n<TABLE>\n")
    write("config.yaml", "sender: rc@example.org\nemail-domain-name: '@example.org'\nviolation-logs-path: history\n"
                         f"smtp-server: 127.0.0.1\nsmtp-port: {port}\n{sections}\n")


def dry_run(status=0):
    return sluice("--all", "--email", "--dry-run", *INPUT, status=status)


def mailed():
    return sorted(re.findall(r"^To: (\w+)@", dry_run().stdout, re.MULTILINE))


@pytest.fixture
def clusters():
    runs = [("ann", "a", "main"), ("bob", "a", "main"), ("ann", "b", "main"), ("cy", "c", "other")]
    dump(record for n, (user, cluster, partition) in enumerate(runs)
         for record in job(n + 1, user, 10 + n, cpu_pct=20, Cluster=cluster, Partition=partition))


@pytest.mark.parametrize("cluster", ["[a, b, a]", '"*"'])
def test_one_section_is_as_one_for_each_cluster_and_keeps_their_history(clusters, smtp, cluster):
    joined = f"low-cpu-efficiency-1: {{cluster: {cluster}, {LOW}}}"
    configure(SEPARATE, smtp.port)
    expected = dry_run()
    sluice("--all", "--email", *INPUT)
    assert len(smtp.take()) == 3
    configure(joined, smtp.port)
    assert "3 held back" in sluice("--all", "--email", *INPUT).stderr
    assert re.findall(r"Mail of \S+ on (\w+)", sluice("impact", *INPUT).stdout) == ["a", "b"]
    configure(joined + "\nviolation-logs-path: fresh")
    found = dry_run()
    assert (found.stdout, found.stderr) == (expected.stdout.replace("efficiency-2", "efficiency-1"), expected.stderr)


@pytest.mark.slow
def test_each_cluster_is_found_on_every_route(clusters):
    configure(f'low-cpu-efficiency-1: {{cluster: "*", {LOW}}}')
    expected = sluice("--all", *INPUT).stdout
    assert expected.count("Low CPU Efficiencies") == 2
    assert sluice("--all", *INPUT, "--threads", 3).stdout == expected
    assert sluice("--all", "--input", "-", "--now", NOW, input=open("jobs.psv").read()).stdout == expected
    assert run(*appfile((2, SLUICE, "--all", *INPUT))).stdout == expected
    sluice("ingest", "--store", "store", "--input", "jobs.psv")
    assert sluice("--all", "--input", "store", "--now", NOW).stdout == expected
    assert "low-cpu-efficiency-1" in sluice("explain", "3", *INPUT).stdout


def test_a_sections_key_counts_instead_of_the_default_but_exclusions_add_up(clusters):
    defaults = f"defaults: {{cluster: a, {LOW}, lower_ratio: 0.85, excluded_users: ann}}\nlow-cpu-efficiency-1:"
    configure(defaults)
    assert mailed() == ["bob"]
    assert "warning" not in dry_run().stderr
    configure(defaults + " {cluster: c, partitions: other}")
    assert mailed() == ["cy"]
    configure(defaults + " {excluded_users: bob}")
    assert mailed() == []


def test_a_misspelt_default_is_pointed_out(clusters):
    configure("defaults: {exluded_users: ann}\n" + SEPARATE)
    assert "defaults: exluded_users is unknown and is ignored; did you mean excluded_users" in dry_run().stderr


def test_defaults_that_are_an_anchor_apply_only_where_they_are_merged(clusters):
    configure("defaults: &d {excluded_users: ann}\n" + SEPARATE.replace("cluster: a", "<<: *d, cluster: a"))
    assert mailed() == ["ann", "bob"]


def test_all_leaves_cancelling_out_and_cancelling_takes_one_cluster(clusters):
    configure(SEPARATE + "\ncancel-zero-gpu-jobs-1: {cluster: '*', partitions: main, sampling_period_minutes: 15,"
              " first_warning_minutes: 60, cancel_minutes: 120}")
    assert {row["alert"] for row in rows("--all", *INPUT)} == {"low-cpu-efficiency"}
    assert "must name one cluster" in sluice("--all", "--cancel-zero-gpu-jobs", *INPUT, status=2).stderr


def on_nodes(number, user, nodes, node_cores):
    record, batch = job(number, user, cores=nodes * node_cores, memory_gib=4, NNodes=nodes, NodeList=f"n[1-{nodes}]",
                        AllocTRES=f"cpu={nodes * node_cores},mem={64 * nodes}G,node={nodes}")
    return [record, step(batch, "0", JobID=f"{number}.0", JobIDRaw=f"{number}.0")]


def spread_site(*more):
    """Thirty users fill four nodes of 32 cores, and one takes two cores on each."""
    runs = [(f"u{n}", 4, 32) for n in range(30)] + [("thin", 4, 2), *more]
    dump(record for n, each in enumerate(runs) for record in on_nodes(n + 1, *each))


@pytest.mark.parametrize("cores, reason",
                         [(64, "none of 31 jobs had more than 32 CPUs"), (16, "job 1 had 32 CPUs")])
def test_a_shape_that_the_jobs_contradict_stops_that_sections_mail_alone(cores, reason):
    spread_site()
    configure(SPREAD % cores + f"\nlow-cpu-efficiency-1: {{cluster: lab, {LOW}, eff_thres_pct: 95, user: u1}}")
    done = dry_run(status=1)
    assert f"cores_per_node is {cores}, but in partition main {reason}" in done.stderr
    assert re.findall(r"^To: (\w+)@", done.stdout, re.MULTILINE) == ["u1"]
    assert reason in sluice("--all", *INPUT).stdout


def test_a_right_shape_mails_even_with_one_larger_node():
    spread_site(("large", 1, 128))
    configure(SPREAD % 32)
    assert mailed() == ["thin"]


def test_a_shape_need_not_fit_a_partition_that_has_few_of_the_jobs():
    spread_site()
    with open("jobs.psv", "a") as file:
        file.writelines(line_of({**record, "Partition": "big"}) for record in on_nodes(99, "large", 8, 128))
    configure(SPREAD % "32, partitions: '*'")
    assert mailed() == ["thin"]


def test_a_trusted_shape_is_not_checked():
    spread_site()
    configure(SPREAD % "64, trust_node_shape: true")
    assert len(mailed()) == 31


def test_a_long_list_of_partitions_is_cut_between_characters():
    dump(job(1, "ann", 10, cpu_pct=20, Cluster="a", Partition="main"))
    configure(f"low-cpu-efficiency-1: {{cluster: a, {LOW.replace('[main]', '[main, ' + 'é' * 40 + ']')}}}")
    assert f"Partitions: main, {'é' * 30}+\n" in sluice("--all", *INPUT).stdout
