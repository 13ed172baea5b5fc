"""`sluice mailprog`, called as Slurm calls it, with a stand-in for sacct."""

import fcntl
import json
import os
import pathlib
import shutil
import sys
import time

import pytest

import stand_in_sacct
from harness import DATA, SLUICE, run, sluice, write
from mail_site import text_of
from servers import free_port, wait_for

SUBJECT = "Slurm Job_id=1001 Name=run Ended, Run time 04:00:00, COMPLETED, ExitCode 0"
JOB = {"SLURM_JOB_ID": "1001", "SLURM_CLUSTER_NAME": "lab", "SLURM_JOB_USER": "alice", "SLURM_JOB_MAIL_TYPE": "Ended"}


def configure(port, more=""):
    write("config.yaml", f"sender: slurm@example.org\nsmtp-server: 127.0.0.1\nsmtp-port: {port}\n"
          f"email-domain-name: example.org\nmailprog-spool: {os.getcwd()}/spool\n{more}")


def account(history, **changes):
    write("new.json", json.dumps([{**job, **changes} for job in stand_in_sacct.jobs_of(history)])).replace("jobs.json")


def is_idle():
    for path in pathlib.Path("spool").glob("*.lock"):
        with open(path) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
    return not list(pathlib.Path("spool").glob("*.notice"))


@pytest.fixture(autouse=True)
def slurm(history, smtp):
    stand_in_sacct.install(f"import os; os.chdir({os.getcwd()!r})" + stand_in_sacct.ANSWER)
    history.add("alice", hours=4, ended=int(time.time()))
    account(history)
    configure(smtp.port)
    os.symlink(SLUICE, "sluice-mailprog")
    yield
    for path in pathlib.Path("spool").glob("*.notice"):
        path.unlink()
    wait_for(is_idle)


def notify(subject=SUBJECT, address="alice", status=0, **variables):
    return run("./sluice-mailprog", "--config-file", "config.yaml", "-s", subject, address, status=status,
               env={"PATH": f"{os.getcwd()}/bin", **JOB, **variables})


def received(smtp, count=1):
    wait_for(lambda: len(smtp.messages) >= count and is_idle())
    assert len(smtp.messages) == count
    return smtp.messages[0]


@pytest.mark.parametrize("early", [{"State": "RUNNING", "End": "Unknown"}, {"JobName": "allocation"}])
def test_it_returns_before_accounting_has_the_whole_job_and_then_sends_the_summary(history, smtp, early):
    account(history, **early)
    notify()
    wait_for(lambda: pathlib.Path("sacct.seen").read_text().count("--format") > 1)
    assert smtp.messages == []
    account(history)
    message = received(smtp)
    assert (message["To"], message["Subject"]) == ("alice@example.org", SUBJECT)
    summary = sluice("1001", "-M", "lab", env={"PATH": f"{os.getcwd()}/bin"}).stdout
    assert text_of(message).strip() == f"{SUBJECT}\n\n{summary}".strip()


def test_another_type_of_mail_is_the_plain_notice(smtp):
    notify(SLURM_JOB_MAIL_TYPE="Began")
    assert text_of(received(smtp)).strip() == SUBJECT
    assert not os.path.exists("sacct.seen")


@pytest.mark.parametrize("sacct", ["raise SystemExit('slurmdbd is down')", None])
def test_the_notice_goes_without_a_summary(history, smtp, sacct):
    stand_in_sacct.install(sacct) if sacct else account(history, User="bob")
    configure(smtp.port, "mailprog-wait-seconds: 1")
    notify()
    assert text_of(received(smtp)).startswith(f"{SUBJECT}\n\nThe job's summary could not be made.")
    assert "it has no summary" in pathlib.Path("spool/log").read_text()


def test_subject_and_address_stay_text(smtp):
    done = notify("Name=x\r\nBcc: eve@example.org", "--help,|tee,/tmp/x,a@b.org\nBcc: e,bob", status=1,
                  SLURM_JOB_MAIL_TYPE="Began")
    assert done.stderr.count("is not mailed") == 4
    message = received(smtp)
    assert (message["To"], message["Bcc"]) == ("bob@example.org", None)
    assert message["Subject"] == r"Name=x\x0d\x0aBcc: eve@example.org"


@pytest.mark.slow
def test_a_burst_has_four_workers_and_each_notice_goes_once(smtp):
    stand_in_sacct.install(f"import os, time\nos.chdir({os.getcwd()!r})\nopen(f'worker.{{os.getppid()}}', 'w')\n"
                           "while not os.path.exists('go'): time.sleep(0.05)\nraise SystemExit(1)")
    configure(smtp.port, "mailprog-wait-seconds: 1")
    try:
        for number in range(20):
            notify(address=f"user{number}")
        wait_for(lambda: len(list(pathlib.Path().glob("worker.*"))) >= 4)
    finally:
        write("go", "")
    received(smtp, 20)
    assert len(set(smtp.take())) == 20
    assert len(list(pathlib.Path().glob("worker.*"))) == 4


def test_a_notice_waits_for_the_mail_server(start_smtp):
    configure(port := free_port())
    notify(SLURM_JOB_MAIL_TYPE="Began")
    wait_for(lambda: "waits" in pathlib.Path("spool/log").read_text())
    assert received(start_smtp(port))["Subject"] == SUBJECT


def test_without_a_sender_it_goes_through_the_mail_program():
    write("bin/mail", f"#!{sys.executable}\nimport json, sys\n"
          f"json.dump([*sys.argv[1:], sys.stdin.read()], open('{os.getcwd()}/mailed', 'w'))").chmod(0o755)
    write("config.yaml", f"mailprog-spool: {os.getcwd()}/spool\n")
    notify("~name", SLURM_JOB_MAIL_TYPE="Began")
    wait_for(is_idle)
    assert json.loads(pathlib.Path("mailed").read_text()) == ["-s", "~name", "alice", " ~name\n"]


def test_a_spool_that_others_can_write_to_is_not_used(smtp):
    os.mkdir("spool")
    os.chmod("spool", 0o777)
    assert "only this user can write to" in notify(status=1).stderr
    assert text_of(received(smtp)).strip() == SUBJECT
    assert os.listdir("spool") == []


def test_a_notice_left_in_the_spool_goes_with_the_next_and_a_damaged_one_is_set_aside(smtp):
    write("spool/0.notice", "sluice notice 1\n").parent.chmod(0o700)
    shutil.copy(DATA / "version-1.notice", "spool")
    notify(SLURM_JOB_MAIL_TYPE="Began")
    received(smtp, 2)
    assert "Name=old Ended" in smtp.messages[1]["Subject"]
    assert os.path.exists("spool/0.notice.bad")
