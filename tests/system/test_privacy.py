"""Who can read what sluice writes, and whose config.yaml it reads."""

import os
import pathlib
import shlex

import pytest

from doctor_report import doctor
from harness import DEVICE, ROOT, History, run, sluice, write
from mail_site import configure, mail
from store_site import ingest


def mode_of(path):
    return pathlib.Path(path).stat().st_mode & 0o777


def make_everything(smtp, umask):
    History().add("idle")
    configure(smtp)
    mail("--output", "report", "--dump-files", umask=umask)
    ingest("--input", "history.psv", umask=umask)
    run(DEVICE, "collect", "--spool", "spool", "--node", "n1", "--port", "lo", "--count", 1, umask=umask)
    tops = [pathlib.Path(name) for name in ("logs", "store", "spool", "DEBUG_RAW.csv", "DEBUG_DF.csv")]
    return tops + [path for top in tops[:2] for path in top.rglob("*")]


@pytest.mark.parametrize("umask, own, given", [(0, 0o660, 0o664), (0o022, 0o640, 0o644), (0o077, 0o600, 0o600)])
def test_only_the_users_own_output_is_ever_open_to_others(smtp, umask, own, given):
    made = make_everything(smtp, umask)
    assert [path for path in made if mode_of(path) & 0o007] == []
    assert {mode_of(path) for path in made if path.is_file()} == {own}
    assert mode_of("report") == given


def test_the_doctor_names_what_is_open_and_its_commands_close_it(smtp):
    made = make_everything(smtp, 0o022)
    os.chmod(".", 0o755)

    def warnings():
        done = doctor("--input", "store", "--telemetry", "spool", status=1)
        return [check for check in done.checks if check["check"] == "privacy"]

    assert warnings() == []
    for path in made:
        path.chmod(0o755 if path.is_dir() else 0o644)
    commands = [shlex.split(check["remedy"].split("run: ")[1]) for check in warnings()]
    assert {os.path.basename(words[-1]) for words in commands} == {
        "logs", "store", "spool", "DEBUG_RAW.csv", "DEBUG_DF.csv"}
    for command in commands:
        run(*command)
    assert warnings() == []


def test_an_open_store_is_named_without_any_configuration(history):
    history.add("ana")
    ingest("--input", "history.psv")
    run("chmod", "-R", "o+rX", "store")
    assert "the store in store is open" in doctor("--input", "store").said("privacy", "warning")


def test_a_rewritten_file_keeps_what_the_group_had_and_gives_others_nothing(history):
    history.add("ana")
    ingest("--input", "history.psv")
    os.chmod("store/manifest.txt", 0o664)
    history.add("ben")
    ingest("--input", "history.psv", umask=0o077)
    assert {mode_of(path) for path in pathlib.Path("store").glob("[ms]*")} == {0o660}


@pytest.fixture
def act_as(public_folder):
    history = History()

    def add_a_job(uid, groups=(4000,), **options):
        history.add("ana")
        return run("./sluice", "ingest", "--store", "store", "--input", "history.psv", user=uid, group=uid,
                   extra_groups=groups, umask=0o077, **options)

    return add_a_job


def test_a_team_shares_a_setgid_folder_under_any_umask(act_as):
    run("install", "-d", "-g", 4000, "-m", 2770, "store")
    act_as(4001)
    assert "holds 2 jobs" in act_as(4002).stderr


def test_a_group_that_was_given_the_files_keeps_them_or_the_ingest_says_why_not(act_as):
    run("install", "-d", "-o", 4001, "-m", 750, "store")
    act_as(4001)
    run("chgrp", "-R", 4000, "store")
    run("chmod", "-R", "g+rX", "store")
    act_as(4001)
    act_as(0)
    assert {(path.stat().st_uid, path.stat().st_gid, mode_of(path)) for path in pathlib.Path("store").iterdir()} == {
        (4001, 4000, 0o640)}
    assert "would lose its access" in act_as(4001, groups=(), status=1).stderr


def test_a_file_that_a_stranger_left_does_not_make_its_successor_theirs(act_as):
    act_as(0)
    os.chown(write("DEBUG_RAW.csv", ""), 4001, 4001)
    sluice("--dump-files", "--input", "history.psv")
    assert os.stat("DEBUG_RAW.csv").st_uid == 0
    os.chmod("store", 0o1777)
    os.chown("store/manifest.txt", 4001, 4001)
    act_as(0)
    assert {path.stat().st_uid for path in pathlib.Path("store").iterdir()} == {0}


def test_the_prologs_log_is_closed_to_others_but_the_exporter_can_read_its_mapping():
    write("settings", "log=gpus/n1.gpus\nmapping=mapping\ndriver=none\n")
    run(ROOT / "packaging" / "slurm" / "sluice-gpu-log", umask=0o022, env={
        "SLUICE_GPU_LOG_SETTINGS": "./settings", "SLURM_JOB_GPUS": "0", "SLURM_JOB_ID": "7", "SLURMD_NODENAME": "n1"})
    assert mode_of("gpus/n1.gpus") == 0o640
    assert mode_of("mapping/0") == 0o644


REPORT = ("--low-gpu-efficiency", "--input", "history.psv")


@pytest.mark.parametrize("text", [
    "lr: 0.01\n", "- a\n- b\n", "verbose: 3\nlr: 0.01\n", "sender: me\nsmtp-port: x\nlr: 1\n", "a: {{ b }}\n\tc: [\n",
    "kind: Pod\n---\nkind: Service\n", "model:\n  partition-renamings: 1\n", "\0\1\2"])
def test_someone_elses_configuration_is_passed_over(history, text):
    history.add("idle")
    expected = sluice(*REPORT)
    write("config.yaml", text)
    done = sluice(*REPORT)
    assert (done.stdout, done.stderr) == (expected.stdout, expected.stderr)
    assert "config.yaml in the working directory is passed over" in sluice(*REPORT, "--verbose").stderr


def test_a_configuration_that_is_named_is_never_passed_over(history):
    write("config.yaml", "- a\n")
    assert "config.yaml, line 1" in sluice(*REPORT, "--config-file", "config.yaml", status=2).stderr


@pytest.mark.parametrize("text, status", [
    ("low-gpu-efficiency-1:\n\tcluster: [\n", 2), ("- low-gpu-efficiency-1: {}\n", 2), ("verbose: maybe\n", 2),
    ("low-gpu-eficiency-1: {cluster: lab}\n", 0)])
def test_a_damaged_configuration_of_sluices_is_not_passed_over(history, text, status):
    write("config.yaml", text)
    assert "config.yaml, line" in sluice(*REPORT, status=status).stderr
