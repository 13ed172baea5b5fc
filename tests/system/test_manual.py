"""Runs the commands that README.md and docs/*.md show, and compares what they print with the page.

In a ```console block, a line that starts with `$ ` is a command for bash; a backslash at its end continues it. The
lines below are its standard output and standard error together. A line `...` stands for any lines, or none. A command
must succeed, unless the next is `echo $?` or `<!-- fails -->` stands before its block. Commands that cannot run here,
such as those for a card or with sudo, go in ```sh blocks.

A page's commands run in order, each in a new shell, on a machine that the page has to itself:

- It is 2026-03-10 12:00 UTC, the machine is `head`, and the user is `slurm`.
- sacct, sinfo and sacctmgr answer for an invented site, so `sluice top` needs no options. See manual_slurm.py.
- The working folder is /srv/sluice. It holds the site as files too: history.psv, nodes.txt, events.txt, and the
  telemetry in nic1/ and nic2/. All of that telemetry is also in /var/log/gpu, and config/ is in /usr/share/sluice.
- The folders in FOLDERS exist and may be written. They really lie in a scratch folder.
- Mail to port 25 or 587 of any server reaches the test's own server.

These comments, each on a line of its own, act where they stand:

    <!-- site: center -->           use this site of manual_sites.py from here on; the default is `example`
    <!-- file: config.yaml -->      save the next fenced block as this file
    <!-- append: config.yaml -->    add the next fenced block to this file
    <!-- run: COMMAND -->           run a command that the reader need not see
    <!-- user: bo -->               become this user
    <!-- now: 2026-03-17T12:00 -->  set the clock
    <!-- mailed: a@x.org b@x.org -->  check who got mail since the last such comment; `nobody` for none
    <!-- prometheus -->             serve the last 12 hours of nic2/*.prom at http://prometheus:9090. Where Prometheus
                                    is not installed, the rest of the page is skipped

SLUICE_UPDATE_DOCS=1 rewrites the outputs that differ, and `-k NAME` picks a page. A command with nothing below it gets
its whole output. Where there is a `...`, each piece keeps its number of lines, so read the result.
"""

import contextlib
import datetime
import difflib
import functools
import itertools
import os
import re
import shutil
import subprocess
import sys

import pytest

import servers
from harness import BUILD, HOUR, NOW, ROOT, run, write
from manual_sites import SITES

PAGES = [page for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
         if "```console" in page.read_text()]
FOLDERS = ("/srv/sluice /etc/sluice /var/lib/sluice /var/log/sluice /var/log/gpu /var/spool/sluice /usr/share/sluice "
           "/opt/sluice /data").split()
PIECE = re.compile(r"^<!-- (\w+):? ?(.*?) ?-->$|^```(\w*)\n((?s:.*?))^```$", re.M)
COMMAND = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)
HERE = ROOT / "tests" / "system"


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("programs")
    compiler = re.search(r"^CMAKE_CXX_COMPILER:\w+=(.*)", (BUILD / "CMakeCache.txt").read_text(), re.M)[1]
    run(compiler, "-std=c++17", "-shared", "-fPIC", HERE / "manual_machine.cpp", "-o", folder / "machine.so", "-ldl")
    for name in ("sacct", "sinfo", "sacctmgr", "scontrol", "scancel", "sstat"):  # the last three only fail
        script = f'#!/bin/sh\nexec "{sys.executable}" -BIS "{HERE}/manual_slurm.py" {name} "$@"\n'
        write(folder / name, script).chmod(0o755)
    return folder


@pytest.fixture(scope="module")
def site_folder(tmp_path_factory):
    @functools.cache
    def make(name):
        folder = tmp_path_factory.mktemp(name)
        SITES[name](folder)
        return folder
    return make


class Machine:
    def __init__(self, root, programs, site_folder, smtp):
        self.root, self.site_folder, self.status = root, site_folder, 0
        self.servers = contextlib.ExitStack()
        self.home = root / "srv" / "sluice"
        for folder in FOLDERS:
            (root / folder[1:]).mkdir(parents=True, mode=0o750)
        shutil.copytree(ROOT / "config", root / "usr/share/sluice", dirs_exist_ok=True)
        for name in ("sluice", "sluice-device"):
            (root / "opt/sluice" / name).symlink_to(BUILD / name)
        self.env = {**os.environ, "PATH": f"{programs}:{root}/opt/sluice:{os.environ['PATH']}", "TZ": "UTC",
                    "LC_ALL": "C", "USER": "slurm", "MANUAL_NOW": str(NOW), "no_proxy": "*",
                    "MANUAL_PORT_25": str(smtp.port), "MANUAL_PORT_587": str(smtp.port),
                    "LD_PRELOAD": str(programs / "machine.so"),
                    "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"}

    def use_site(self, name):
        site, logs = self.site_folder(name), self.root / "var/log/gpu"
        for folder in (logs, *self.home.glob("nic[12]")):
            shutil.rmtree(folder)
        shutil.copytree(site, self.home, dirs_exist_ok=True)
        logs.mkdir(mode=0o750)
        for log in self.home.glob("nic[12]/*"):
            os.link(log, logs / log.name)
        self.env["MANUAL_SITE"] = str(site)

    def start_prometheus(self):
        scrapes = [line.removesuffix("000") for path in self.home.glob("nic2/*.prom")
                   for line in path.read_text().splitlines()]
        lines = [line for line in scrapes if int(line.split()[-1]) >= NOW - 12 * HOUR]
        self.env["MANUAL_PORT_9090"] = self.servers.enter_context(servers.prometheus(lines)).rpartition(":")[2]

    def real(self, text):
        return re.sub(rf"(?<![\w./])(?=(?:{'|'.join(FOLDERS)})\b)", str(self.root), text)

    def save(self, name, text, mode):
        path = self.home / self.real(name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with open(path, mode) as file:
            file.write(self.real(text))

    def run(self, command):
        if "MANUAL_SITE" not in self.env:
            self.use_site("example")
        script = f"umask 022; (exit {self.status}); {self.real(command)}"
        done = subprocess.run(["bash", "-c", script], cwd=self.home, env=self.env, text=True, timeout=120,
                              stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
        self.status = done.returncode
        return [line.rstrip() for line in done.stdout.replace(str(self.root), "").rstrip().splitlines()]


def is_shown(shown, printed):
    pattern = "".join(r"(?:.*\n)*?" if line == "..." else re.escape(line) + "\n" for line in shown)
    return re.fullmatch(pattern, "".join(line + "\n" for line in printed)) is not None


def updated(shown, printed):
    """Each piece between the dots gives way to as many printed lines: those that are most like it."""
    if "..." not in shown:
        return printed
    pieces = [list(lines) for _, lines in itertools.groupby(shown, lambda line: line == "...")]
    result, first = [], 0
    for piece in pieces:
        if piece[0] != "...":
            last = max(first, len(printed) - len(piece))
            starts = [0] if piece is pieces[0] else [last] if piece is pieces[-1] else range(first, last + 1)
            start = max(starts, key=lambda at: sum(difflib.SequenceMatcher(None, *pair).ratio()
                                                   for pair in zip(piece, printed[at:])))
            piece, first = printed[start:start + len(piece)], start + len(piece)
        result += piece
    return result


def run_block(machine, block, may_fail):
    """The block as it should be."""
    commands, result = COMMAND.findall(block), ""
    assert block.startswith("$ "), "a console block starts with a command"
    for (command, output), (following, _) in zip(commands, commands[1:] + [("", "")]):
        shown, printed = [line.rstrip() for line in output.rstrip().splitlines()], machine.run(command)
        if machine.status != 0 and not may_fail and not following.startswith("echo $?"):
            pytest.fail("\n".join([f"$ {command}", *printed, f"exit status {machine.status}"]), pytrace=False)
        if not is_shown(shown, printed):
            output = "".join(line + "\n" for line in updated(shown, printed)) + "\n" * output.endswith("\n\n")
        result += f"$ {command}\n{output}"
    return result


def follow(text, machine, smtp):
    """The page as it should be."""
    waiting = {}

    def act(match):
        word, value, language, block = match.groups()
        if word in ("file", "append", "fails"):
            waiting[word] = value
        elif word == "site":
            machine.use_site(value)
        elif word == "run":
            printed = machine.run(value)
            assert machine.status == 0, "\n".join([value, *printed])
        elif word == "user":
            machine.env["USER"] = value
        elif word == "now":
            machine.env["MANUAL_NOW"] = str(int(datetime.datetime.fromisoformat(value + "+00:00").timestamp()))
        elif word == "prometheus":
            machine.run("true")
            machine.start_prometheus()
        elif word == "mailed":
            assert sorted(set(smtp.take())) == sorted(set(value.split()) - {"nobody"})
        elif block is not None:
            for word in waiting.keys() & {"file", "append"}:
                machine.save(waiting[word], block, "w" if word == "file" else "a")
            may_fail = "fails" in waiting
            waiting.clear()
            if language == "console":
                return f"```console\n{run_block(machine, block, may_fail)}```"
        return match[0]

    return PIECE.sub(act, text)


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_the_page_shows_what_its_commands_print(page, tmp_path, programs, site_folder, smtp):
    text = page.read_text()
    machine = Machine(tmp_path, programs, site_folder, smtp)
    runnable = text if shutil.which("prometheus") else text.partition("<!-- prometheus -->")[0]
    with machine.servers:
        true_text = follow(runnable, machine, smtp) + text[len(runnable):]
    if true_text != text and os.environ.get("SLUICE_UPDATE_DOCS"):
        page.write_text(true_text)
    elif true_text != text:
        changes = difflib.unified_diff(text.splitlines(), true_text.splitlines(), "shown", "printed", lineterm="")
        pytest.fail("\n".join([*changes, "SLUICE_UPDATE_DOCS=1 rewrites the page."]), pytrace=False)
    if runnable != text:
        pytest.skip("the end of the page needs prometheus; run scripts/install-packages servers")


@pytest.mark.parametrize("shown, expected", [("a b c", True), ("a ...", True), ("... b ...", True), ("a b c ...", True),
                                             ("a b", False), ("b ...", False), ("... c ... a", False), ("", False)])
def test_only_dots_stand_for_other_lines(shown, expected):
    assert is_shown(shown.split(), ["a", "b", "c"]) == expected


def test_an_update_keeps_the_dots():
    assert updated(["top 1", "...", "row 22", "..."], ["top 2", "other", "row 23", "end"]) == [
        "top 2", "...", "row 23", "..."]
