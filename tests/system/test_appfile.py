"""`sluice appfile`, and its files under this machine's mpirun. test_mixed_arch.py takes them across a network."""

import os
import pathlib
import random
import shutil
import socket

import pytest

from harness import DEVICE, ROOT, SLUICE, messages, run, sluice, write
from network_site import script

SITE = {"hosts": "b[101-102]", "nics": "[card1, card2]", "host-prefix": "/h", "device-prefix": "/d",
        "host-mpi-prefix": "/hm", "device-mpi-prefix": "/dm", "telemetry": "/spool", "wrapper": "/w"}
ODD_EVEN = {"pairing": "odd-even", "nics": None}
FILES = ("sluice.app", "start-daemon", "launch")


def describe(changes):
    return "".join(f"{key}: {value}\n" for key, value in {**SITE, **changes}.items() if value is not None)


def generate(changes=(), task=("jobs",), options=(), folder="job", **more):
    write("site.yaml", describe(dict(changes)))
    return sluice("appfile", "--site", "site.yaml", "--output-dir", folder, *options, "--", *task, **more)


def lines():
    return pathlib.Path("job/sluice.app").read_text().splitlines()


def test_each_node_gets_a_line_and_each_card_its_hosts_telemetry():
    done = generate({"host-slots": 2, "telemetry": "\n  - /spool/\n  - /logs//{host}", "log-node": "host"})
    assert lines() == [f"-host b10{n}:2 -np 2 /h/bin/sluice jobs" for n in (1, 2)] + [
        f"-host card{n}:1 -np 1 -wdir / /d/bin/sluice-device --telemetry /spool --telemetry /logs/b10{n} --node b10{n}"
        for n in (1, 2)]
    assert done.stdout == f"{os.getcwd()}/job/launch\n"
    assert "4 host ranks on 2 hosts and 2 device ranks on 2 cards" in done.stderr


def test_odd_even_pairing_gives_each_card_the_next_address():
    generate({**ODD_EVEN, "hosts": "192.168.1.[9,253], 192.168.2.1", "run-on": "head"})
    assert [line.split()[1] for line in lines()] == ["head:1", "192.168.1.10:1", "192.168.1.254:1", "192.168.2.2:1"]


def test_any_number_of_ranks_is_spread_evenly_within_the_slots():
    dice = random.Random(4)
    for _ in range(20):
        nodes, slots = dice.randint(1, 9), dice.randint(1, 40)
        ranks = {"sluice": dice.randint(1, nodes * slots), "sluice-device": dice.randint(nodes, nodes * slots)}
        generate({"hosts": f"h[1-{nodes}]", "nics": f"c[1-{nodes}]", "host-slots": slots, "device-slots": slots,
                  "host-ranks": ranks["sluice"], "device-ranks": ranks["sluice-device"]})
        for program, total in ranks.items():
            counts = [int(line.split()[3]) for line in lines() if f"/bin/{program} " in line]
            assert (sum(counts), len(counts)) == (total, min(nodes, total))
            assert 1 <= min(counts) and max(counts) <= min(slots, min(counts) + 1)


def test_a_description_saved_on_windows_gives_the_same_files():
    generate()
    pathlib.Path("site.yaml").write_bytes(("\ufeff# Our site\n\n" + describe({})).replace("\n", "\r\n").encode())
    sluice("appfile", "--site", "site.yaml", "--output-dir", "again", "--", "jobs")
    assert all(pathlib.Path("job", name).read_bytes() == pathlib.Path("again", name).read_bytes() for name in FILES)


@pytest.mark.parametrize("changes, message", [
    ({"hosts": None}, "hosts is missing"),
    ({"hosts": "b[101-"}, "line 1: hosts: \"b[101-\" is not a list"),
    ({"hosts": "b[1-999999999]"}, "at most 200000 nodes"),
    ({"hosts": "b1, B1"}, "names B1 twice"),
    ({"nics": "card1"}, "names 1 card for 2 hosts"),
    ({"nics": "card1, b101"}, "b101 cannot be the card of b102"),
    ({"nics": "card1, card2;id"}, "is not a host name"),
    ({"nics": "card1, --card2"}, "is not a host name"),
    ({"nics": "card1, 192.168.1.010"}, "without leading zeros"),
    ({"pairing": "odd-even"}, "cannot go with pairing"),
    ({**ODD_EVEN, "hosts": "192.168.1.2"}, "needs an odd address"),
    ({**ODD_EVEN, "hosts": "192.168.1.255"}, "needs an odd address"),
    ({**ODD_EVEN, "hosts": "localhost"}, "0 addresses besides loopback"),
    ({"host-slots": 0}, "must be from 1"),
    ({"host-ranks": 3}, "only 2 slots on 2 nodes"),
    ({"device-ranks": 1}, "must be at least 2"),
    ({"device-slot": 2}, "is unknown; did you mean device-slots?"),
    ({"host-prefix": "~/sluice"}, "must be an absolute path"),
    ({"host-prefix": "/my sluice"}, "holds a blank"),
    ({"device-prefix": '"/d\\n-np 1 id"'}, "must be an absolute path"),
    ({"device-mpi-prefix": None}, "device-mpi-prefix is missing"),
    ({"host-mpi-prefix": "/a:/b"}, "which a search path cannot"),
    ({"telemetry": "/logs#1"}, "cuts at #"),
    ({"telemetry": "/gpu logs"}, "a path with a blank"),
    ({"wrapper": "/w;id"}, "may hold only letters"),
    ({"network": "eth0;id"}, "must be a subnet such as")])
def test_a_bad_description_is_refused_and_nothing_is_written(changes, message):
    [said] = messages(generate(changes, status=2).stderr)
    assert "site.yaml" in said and message in said and not os.path.exists("job")


@pytest.mark.parametrize("task, message", [
    ([], "say after --"),
    (["--low-gpu-eficiency"], "did you mean --low-gpu-efficiency?"),
    (["jobs", "--input", "a b"], "holds a blank"),
    (["jobs", "--input", "a\n-np"], "control character"),
    (["jobs", "--input", "a//b"], "cuts at # or //"),
    (["jobs", "--input", ""], "is empty"),
    (["jobs", "--input", "a", "--delimiter", ":"], "join it to its option"),
    (["jobs", "--input", "a" * 1000], "may have 1000")])
def test_arguments_that_would_not_arrive_are_refused(task, message):
    assert message in generate(task=task, status=2).stderr and not os.path.exists("job")


def test_the_wrapper_cannot_lie_in_a_folder_that_needs_quotes():
    assert "may hold only letters" in generate({"wrapper": None}, folder="my job", status=2).stderr
    assert generate(folder="my job").stdout == f"'{os.getcwd()}/my job/launch'\n"


@pytest.mark.parametrize("daemon", ["orted", "prted"])
@pytest.mark.parametrize("way, machine, name, side", [
    ("architecture", "x86_64", "card1", "host"), ("architecture", "aarch64", "any", "device"),
    ("name", "aarch64", "b101", "host"), ("name", "aarch64", "Card2.example.org", "device")])
def test_the_wrapper_starts_its_own_sides_daemon_and_keeps_text_as_text(daemon, way, machine, name, side):
    prefixes = {each: f"{os.getcwd()}/{each} it's $(touch made) `touch made` \"*\\" for each in ("host", "device")}
    generate({"tell-cards-by": way, **{f"{each}-mpi-prefix": path for each, path in prefixes.items()}})
    script("bin/uname", f'[ "$1" = -m ] && echo {machine} || echo {name}')
    env = {"PATH": f"{os.getcwd()}/bin:/usr/bin:/bin", "LD_LIBRARY_PATH": "", "SSH_CONNECTION": ""}
    assert f"{name} has no prted or orted in {prefixes[side]}/bin" in run("job/start-daemon", env=env,
                                                                          status=127).stderr
    for path in prefixes.values():
        script(f"{path}/bin/{daemon}", 'printf "%s\\n" "$0" "$LD_LIBRARY_PATH" "$@"')
    own = prefixes[side]
    assert run("job/start-daemon", "a b", "$c", env=env).stdout.splitlines() == [
        f"{own}/bin/{daemon}", f"{own}/lib:{own}/lib64", "a b", "$c"]
    assert not os.path.exists("made")


def test_unreachable_cards_are_left_out_unless_all_are():
    env = {"PATH": f"{os.getcwd()}/bin:/usr/bin:/bin"}
    script("bin/ssh", 'case "$*" in *card1*) echo No route to host >&2; exit 255 ;; esac')
    changes = {"device-slots": 3, "device-ranks": 4, "tell-cards-by": "name"}
    [warning] = messages(generate(changes, options=["--skip-unreachable", "-q"], env=env).stderr)
    assert "left out card1, so the telemetry of b101" in warning and "No route to host" in warning
    before = lines()
    assert [line.split()[1] for line in before] == ["b101:1", "b102:1", "card2:3"]
    assert "card1" in pathlib.Path("job/start-daemon").read_text()
    script("bin/ssh", "exit 255")
    assert "no card can be reached" in generate(options=["--skip-unreachable"], env=env, status=1).stderr
    assert lines() == before


def test_mpirun_hands_sluice_its_arguments_unchanged(site):
    """The host and its card are two names for this machine."""
    name = "$HOME;`id`'\"*é\\%s"
    shutil.copy(site / "history.psv", name)
    os.makedirs("both/bin")
    for program in (SLUICE, DEVICE):
        os.symlink(program, f"both/bin/{program.name}")
    mpi, task = pathlib.Path(shutil.which("mpirun")).parents[1], ["jobs", "--input", name]
    done = generate({"hosts": socket.gethostname(), "nics": "localhost", "telemetry": site / "nic1",
                     "host-prefix": f"{os.getcwd()}/both", "device-prefix": f"{os.getcwd()}/both",
                     "host-mpi-prefix": mpi}, task)
    assert run(done.stdout.strip()).stdout == sluice(*task, "--telemetry", site / "nic1").stdout


@pytest.mark.parametrize("example", ["two-pairs", "three-pairs"])
def test_the_examples_are_what_their_descriptions_give(example):
    folder = ROOT / "appfiles" / example
    sluice("appfile", "--site", folder / "site.yaml", "--output-dir", "job", "--", "--low-gpu-efficiency",
           "--input", "history.psv")
    assert [name for name in FILES if (folder / name).read_text() != pathlib.Path("job", name).read_text()] == []
