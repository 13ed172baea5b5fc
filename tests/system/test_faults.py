"""A night that went wrong: each run ends with one message, mails nobody wrongly, and is right when run again."""

import asyncio
import os
import pathlib
import socket
import subprocess

import pytest

import stand_in_sacct
from harness import DAY, HOUR, NOW_TEXT, SLUICE, messages, run, sluice
from mail_site import arguments, configure, mail
from servers import wait_for
from store_site import generate

LOG = pathlib.Path("logs/low_gpu_efficiency/idle.csv")


@pytest.fixture(autouse=True)
def one_idle_user(history, smtp):
    history.add("idle")
    configure(smtp, top="sacct-timeout-seconds: 1\nsmtp-timeout-seconds: 1")


def only_error(stderr):
    [error] = [line for line in messages(stderr) if "error:" in line]
    return error


def assert_rerun_mails_once(smtp):
    assert not smtp.messages
    mail()
    mail()
    assert smtp.take() == ["idle@example.org"]


HELP = 'import os, sys, time\nif "--helpformat" in sys.argv: sys.exit(print(*{columns}))\n'
PART = 'print(open("history.psv").read(), flush=True)\n'


@pytest.mark.slow
@pytest.mark.parametrize("program, words", [
    ("import time; time.sleep(500)", "sacct did not finish within 1 s"),
    (HELP + PART + "time.sleep(500)", "sacct did not finish within 1 s"),
    (HELP + PART + "sys.exit('sacct: error: Connection refused')", "status 1: sacct: error: Connection refused"),
    (HELP + PART + "os.kill(os.getpid(), 9)", "sacct failed with status 137"),
    (HELP + "print('sacct: error: slurmdbd: Getting response to message type: DBD_GET_JOBS_COND', file=sys.stderr)",
     "sacct reported")])
def test_a_hung_or_failing_sacct_means_no_mail(smtp, program, words):
    done = sluice("--low-gpu-efficiency", "--email", "--now", NOW_TEXT, env=stand_in_sacct.install(program), status=1)
    assert words in only_error(done.stderr) and not done.stdout
    assert_rerun_mails_once(smtp)


def test_a_closed_pipe_is_an_error_and_what_was_mailed_is_logged(smtp):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([SLUICE, *arguments()], stdout=writing, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "cannot write standard output: Broken pipe" in only_error(done.stderr)
    assert smtp.take() == ["idle@example.org"] and "1 message sent" in done.stderr
    LOG.unlink()
    assert subprocess.run([SLUICE, *arguments()], stdout=subprocess.DEVNULL, stderr=writing).returncode == 0
    os.close(writing)
    mail()
    assert smtp.take() == ["idle@example.org"]


@pytest.mark.parametrize("folder, options, words", [
    ("logs", [], "was not mailed: cannot write"), ("tmp", ["--input", "-"], "(TMPDIR): No space left"),
    ("out", ["--output", "out/report", "--no-emails-to-users"], "out/report: No space left")])
def test_a_full_disk_is_named_and_leaves_no_half_file(smtp, folder, options, words):
    if subprocess.run(["unshare", "-rm", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("a mount namespace is not permitted here")
    os.mkdir(folder)
    script = ('mount -t tmpfs -o size=4k tmpfs $0 && echo >$0/full && "$@" <history.psv; echo $?; '
              'find $0 -type f -size +0')
    done = run("unshare", "-rm", "sh", "-c", script, folder, SLUICE, *arguments(*options),
               env={"TMPDIR": "tmp"} if folder == "tmp" else {})
    assert words in only_error(done.stderr) and done.stdout.splitlines()[-2:] == ["1", f"{folder}/full"]
    assert_rerun_mails_once(smtp)


def test_a_limit_on_file_size_is_an_error_and_not_a_crash():
    done = run("sh", "-c", 'ulimit -f 1; exec "$@"', "sh", SLUICE, "jobs", "--input", generate(100), "--output", "out",
               status=1)
    assert "File too large" in only_error(done.stderr) and not os.path.exists("out")


@pytest.mark.slow
@pytest.mark.parametrize("change", ["grows", "shrinks", "is rewritten"])
def test_an_input_that_changes_during_the_run_means_no_mail(smtp, change):
    """sluice is held up in its first read of the jobs, which follows those of the header."""
    if subprocess.run(["strace", "-qq", "-o", "calls", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("tracing a process is not permitted here")
    trace = ["strace", "-qq", "-o", "calls", "-P", os.path.abspath("history.psv"), "-e", "trace=pread64"]
    run(*trace, SLUICE, *arguments("--dry-run"))
    calls = pathlib.Path("calls").read_text().splitlines()
    scan = next(number for number, call in enumerate(calls, 1) if ", 131072, 0)" in call)
    os.remove("calls")
    text = pathlib.Path("history.psv").read_text()
    with subprocess.Popen([*trace, "-e", f"inject=pread64:delay_enter=2s:when={scan}", SLUICE, *arguments()],
                          stderr=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True) as job:
        wait_for(lambda: os.path.exists("calls") and open("calls").read().count("pread64(") == scan)
        changed = {"grows": text + text, "shrinks": text[:-30], "is rewritten": text.replace("idle", "else")}
        pathlib.Path("history.psv").write_text(changed[change])
        assert "history.psv changed while it was read" in only_error(job.communicate()[1]) and job.returncode == 1
    pathlib.Path("history.psv").write_text(text)
    assert_rerun_mails_once(smtp)


@pytest.mark.slow
def test_a_mail_server_that_never_greets_costs_one_timeout(history, smtp):
    history.add("other")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(smtp, top=f"smtp-timeout-seconds: 1\nsmtp-port: {silent.getsockname()[1]}")
        errors = mail(status=1).stderr
    assert "idle@example.org was not sent" in errors and "1 further message not tried" in errors and not LOG.exists()


@pytest.mark.slow
def test_a_mail_server_that_stalls_after_the_message_never_leads_to_a_second_one(smtp):
    async def stall(*_):
        await asyncio.sleep(3)
        return "250 OK"

    accept, smtp.handle_DATA = smtp.handle_DATA, stall
    assert "may or may not have gone" in only_error(mail(status=1).stderr)
    smtp.handle_DATA = accept
    mail()
    assert not smtp.messages and LOG.exists()


@pytest.mark.parametrize("step_s", [-HOUR, -3 * DAY, HOUR])
def test_a_clock_that_is_set_between_runs_mails_nobody_twice(smtp, step_s):
    mail()
    errors = mail(later=step_s).stderr
    assert smtp.take() == ["idle@example.org"] and "1 held back" in errors
