"""The habits of a Unix tool: pipes, terminals and help."""

import contextlib
import os
import pty
import subprocess

import pytest

from harness import BUILD, SLUICE, run, sluice


def on_terminal(*arguments, columns=80, **env):
    ours, theirs = pty.openpty()
    env = {**os.environ, "TERM": "xterm", "NO_COLOR": "", "LC_ALL": "C.UTF-8", "COLUMNS": str(columns), **env}
    with subprocess.Popen([SLUICE, *arguments, "--input", "history.psv", "-q"], stdout=theirs, env=env) as process:
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while part := os.read(ours, 4096):
                shown += part
    os.close(ours)
    assert process.returncode == 0
    return shown.decode()


@pytest.mark.parametrize("command", ["", "top", "jobs", "--usage-overview", "explain 1001", "1001", "--help", "replay",
                                     "ingest --help", "doctor --help", "jobs --format json"])
def test_a_reader_that_has_had_enough_is_no_error(history, command):
    history.add("ann")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([SLUICE, *command.split(), "--input", "history.psv", "-q"], stdout=writer,
                          stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (0, b"")


def test_colour_and_bars_are_only_for_a_terminal(history):
    history.add("ann")
    assert {"\x1b", "\u2587"} <= set(on_terminal("top", columns=100))
    assert {"\x1b", "\u2587"} & set(on_terminal("top", columns=100, NO_COLOR="1")) == {"\u2587"}
    assert {"#", "\u2587"} & set(on_terminal("top", columns=100, LC_ALL="C")) == {"#"}
    assert not {"\x1b", "\u2587", "#"} & set(sluice("top", "--input", "history.psv").stdout)
    assert "\x1b" not in on_terminal("top", "--format", "csv")


@pytest.mark.parametrize("columns", [60, 80, 132])
@pytest.mark.parametrize("command", ["jobs", "top --by user,job_name", "jobs --columns job_id,job_name,user"])
def test_tables_fit_the_terminal_and_are_whole_in_a_pipe(history, command, columns):
    history.add("a-user-with-a-long-name", JobName="\u00e9" * 200)
    assert max(map(len, on_terminal(*command.split(), columns=columns, NO_COLOR="1").splitlines())) <= columns
    assert "\u00e9" * 200 in sluice(*command.split(), "--input", "history.psv").stdout


def test_the_help_opens_with_five_examples_that_work(history):
    history.add("alice", JobID=1234567)
    examples = [line.strip().split("  ")[0].split() for line in sluice("--help").stdout.splitlines()[3:8]]
    assert [words[0] for words in examples] == ["sluice"] * 5
    for words in examples:
        sluice(*(word for word in words[1:] if word != "--email"), "--input", "history.psv")


@pytest.mark.parametrize("line, offered", [
    ("top --by user,gpu", "user,gpu_model"), ("top --sort wait_p", "wait_p90_seconds"),
    ("jobs --columns exit_c", "exit_code"), ("top --where gpu_ut", "gpu_utilization_pct")])
def test_completion_knows_the_columns(line, offered):
    script = 'source "$1"; COMP_WORDS=(sluice $2); COMP_CWORD=3; _sluice; echo "${COMPREPLY[@]}"'
    assert run("bash", "-c", script, "bash", BUILD / "manual/sluice/completion/sluice", line).stdout.strip() == offered
