"""Hosts and cards over real ssh, started by what `sluice appfile` writes. CTest calls this `mixed-arch`.

The cards run the aarch64 sluice-device and Open MPI daemon, under qemu. The arm64 packages are of Open MPI 4, so
beside Open MPI 5 the cards run this machine's programs, and the test that needs aarch64 is skipped.
"""

import json
import os
import pathlib
import platform
import shutil
import subprocess
import time

import pytest
from aiosmtpd.controller import Controller

from conftest import Mailbox
from diagnosis_site import check_every_letter, every_letter, make_site, telemetry_of
from harness import BUILD, DEVICE, IS_ROOT, NOW, ROOT, SLUICE, messages, run, sluice, write
from mail_site import arguments, configure
from network_site import NETWORK, SWITCH, Network, script

pytestmark = pytest.mark.slow

ARM = pathlib.Path(os.environ.get("SLUICE_BUILD_ARM64", ROOT / "build-arm64"))
MPI = pathlib.Path(shutil.which("mpirun") or "mpirun").parent
IS_EMULATED = not (MPI / "prted").exists()
DAEMON = "orted" if IS_EMULATED else "prted"
PAIRS = "hosts: b[101-102]\nnics: bluefield[101-102]\n"
ALERTS = ["--low-gpu-efficiency", "--low-cpu-efficiency"]


def why_not():
    if not os.environ.get("SLUICE_OWN_NETWORK"):
        return "needs a network namespace of its own, from scripts/isolated"
    if not IS_ROOT:
        return "sshd and the namespaces need root"
    if subprocess.run(["unshare", "--uts", "--pid", "--fork", "--mount-proc", "true"]).returncode != 0:
        return "this system permits no process and mount namespaces"
    if not all(map(os.path.exists, ["/usr/sbin/sshd", "/usr/bin/ssh"])):
        return "ssh and sshd are not installed; run scripts/install-packages servers"
    if IS_EMULATED and not (ARM / "run-sluice-device").exists():
        return f"{ARM} is not built; run scripts/build-device-arm64"
    return None


def install(folder):
    """Four prefixes. Each daemon notes that it ran, and each device rank its process id."""
    emulate = f"qemu-aarch64-static -L {ARM}/sysroot {ARM}/sysroot/usr/bin"
    for side, place in (("host", MPI), ("device", emulate if IS_EMULATED else MPI)):
        script(folder / f"{side}'s mpi" / "bin" / DAEMON,
               f'echo {side} $(hostname) >>{folder}/daemons\nexec {place}/{DAEMON} "$@"')
    (folder / "host's mpi" / "bin" / "mpirun").symlink_to(MPI / "mpirun")
    script(folder / "host" / "bin" / "sluice", f'exec {SLUICE} "$@"')
    script(folder / "device" / "bin" / "sluice-device",
           f'echo $$ >/run/device.pid\nexec {ARM / "run-sluice-device" if IS_EMULATED else DEVICE} "$@"')


@pytest.fixture(scope="module")
def network(tmp_path_factory, site):
    if why_not():
        pytest.skip(why_not())
    network = Network(tmp_path_factory.mktemp("network"), pairs=3)
    install(network.folder)
    try:
        network.start()
        for card, logs in (("bluefield101", "nic1"), ("bluefield102", "nic2")):
            run(*network.on(card, "ln", "-s", site / logs, "/run/telemetry"))
        run(*network.on("bluefield103", "mkdir", "/run/telemetry"))
        yield network
    finally:
        network.stop()


def generate(network, description, *task, options=(), telemetry="/run/telemetry"):
    """Gives the command that launches from b101, and what `sluice appfile` said."""
    write("site.yaml", f"{description}\ntelemetry: {telemetry}\nnetwork: {NETWORK}\n" + "".join(
        f"{side}-prefix: {network.folder}/{side}\n{side}-mpi-prefix: {network.folder}/{side}'s mpi\n"
        for side in ("host", "device")))
    write(network.folder / "daemons", "")
    done = run(*network.on("b101", SLUICE, "appfile", "--site", "site.yaml", "--output-dir", "job", *options,
                           "--", *task))
    return network.on("b101", done.stdout.strip()), done.stderr


def daemons(network):
    """Those of the other nodes: b101 gets one too where mpirun does not know it by the name given."""
    return sorted(set((network.folder / "daemons").read_text().splitlines()) - {"host b101"})


def alone(site, *task, logs=("nic1", "nic2")):
    return sluice(*task, *(word for name in logs for word in ("--telemetry", site / name))).stdout


@pytest.mark.parametrize("task", [ALERTS, ["jobs", "--format", "csv"]])
def test_aarch64_ranks_give_the_same_bytes_as_one_process(network, site, task):
    if not IS_EMULATED:
        pytest.skip("the arm64 packages are of Open MPI 4, and this build uses 5")
    assert "AArch64" in run("readelf", "-h", ARM / "sluice-device").stdout
    task = [*task, "--input", site / "history.psv"]
    launch, _ = generate(network, PAIRS + "host-slots: 2\ndevice-slots: 2", *task)
    together = run(*launch).stdout
    assert "u102" in together and together == alone(site, *task) != sluice(*task).stdout
    assert daemons(network) == ["device bluefield101", "device bluefield102", "host b102"]


def test_the_cards_profiles_give_each_diagnosis_and_alert_and_no_near_miss(network, tmp_path):
    task = every_letter(make_site(tmp_path))
    launch, _ = generate(network, PAIRS + "host-slots: 2\ndevice-slots: 2", *task, telemetry=f"{tmp_path}/{{host}}")
    together = run(*launch).stdout
    check_every_letter(together)
    assert together == sluice(*task, *telemetry_of(tmp_path)).stdout


@pytest.mark.parametrize("description", [
    "hosts: [b101, b102]\npairing: odd-even\ntell-cards-by: name",
    "hosts: pair[1-2].b.test\nnics: pair[1-2].bluefield.test"])
def test_other_descriptions_of_the_site_start_the_same_daemons(network, site, description):
    task = [*ALERTS, "--input", site / "history.psv"]
    launch, _ = generate(network, description, *task)
    assert run(*launch).stdout == alone(site, *task)
    assert daemons(network) == ["device bluefield101", "device bluefield102", "host b102"]


@pytest.mark.parametrize("example, pairs", [("two-pairs", 2), ("three-pairs", 3)])
def test_the_examples_run_as_they_are_but_for_their_paths(network, site, example, pairs):
    for side in ("host", "device"):
        os.symlink(network.folder / side, side)
        os.symlink(network.folder / f"{side}'s mpi", f"mpi-{side}")
    os.symlink(site / "history.psv", "history.psv")
    for name in ("sluice.app", "start-daemon", "launch"):
        text = (ROOT / "appfiles" / example / name).read_text()
        text = text.replace("/var/lib/sluice-collect/node.spool", "/run/telemetry")
        text = text.replace("/opt/sluice", os.getcwd()).replace("/opt/openmpi/", f"{os.getcwd()}/mpi-")
        write(name, text).chmod(0o755)
    write(network.folder / "daemons", "")
    together = subprocess.run(network.on("b101", "./launch"), stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              text=True, timeout=400, check=True)
    assert together.stdout == alone(site, "--low-gpu-efficiency", "--input", "history.psv")
    assert len(daemons(network)) == 2 * pairs - 1


def test_the_doctor_lists_each_ranks_node_and_architecture(network, site):
    launch, _ = generate(network, PAIRS, "doctor", "--input", site / "history.psv", "--now", NOW, "--format", "json")
    ranks = json.loads(subprocess.run(launch, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, timeout=120).stdout)
    host = platform.machine()
    card = "aarch64" if IS_EMULATED else host
    assert [(rank["node"], rank["architecture"]) for rank in ranks["ranks"]] == [
        ("b101", host), ("b102", host), ("bluefield101", card), ("bluefield102", card)]


def test_an_unreachable_card_is_left_out_and_named(network, site):
    task = ["jobs", "--input", site / "history.psv"]
    network.plug("bluefield102", False)
    try:
        launch, said = generate(network, PAIRS, *task, options=["--skip-unreachable"])
        assert "left out bluefield102, so the telemetry of b102 will not be read" in said
        assert run(*launch).stdout == alone(site, *task, logs=["nic1"])
    finally:
        network.plug("bluefield102", True)


@pytest.fixture
def relay(network):
    mailbox = Mailbox(2525)
    server = Controller(mailbox, hostname=SWITCH, port=mailbox.port, server_hostname="relay", ready_timeout=30)
    server.start()
    yield mailbox
    server.stop()


@pytest.mark.parametrize("fault", ["none", "KILL", "STOP", "unplugged"])
def test_a_card_that_fails_ends_the_run_in_time_by_name_without_mail(network, history, relay, fault):
    history.add("idle")
    configure(relay, top=f"smtp-server: {SWITCH}")
    write("b101", "")
    os.mkfifo("b102")
    launch, _ = generate(network, PAIRS, *arguments("--timeout", 6, "--output", "out"),
                         telemetry=f"{os.getcwd()}/{{host}}")
    job = subprocess.Popen(launch, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
    try:
        # This waits until bluefield102's rank is at work.
        with subprocess.Popen(["timeout", "100", "sh", "-c", "exec 3>b102; echo; while echo >&3; do sleep 0.2; done"],
                              stdout=subprocess.PIPE) as feeder:
            assert feeder.stdout.readline()
            if fault == "unplugged":
                network.plug("bluefield102", False)
            elif fault != "none":
                run(*network.on("bluefield102", "sh", "-c", f"kill -{fault} $(cat /run/device.pid)"))
            began = time.monotonic()
            feeder.terminate()
        errors = job.communicate(timeout=40)[1]
    finally:
        job.kill()
        network.plug("bluefield102", True)
    if fault == "none":
        assert (job.returncode, relay.take()) == (0, ["idle@example.org"]), errors
        return
    assert job.returncode != 0 and not relay.messages and not os.path.exists("out")
    assert time.monotonic() - began < 6 + 30
    if fault == "KILL":
        assert "rank 3" in errors and "node bluefield102 exited on" in " ".join(errors.split())
    else:
        assert "rank 3 (device on bluefield102) has not answered for 6 s" in messages(errors)[0]


def test_a_rank_that_hangs_while_mpi_ends_does_not_hold_a_job_across_nodes(network, history, relay):
    history.add("idle")
    configure(relay, top=f"smtp-server: {SWITCH}")
    launch, _ = generate(network, PAIRS + "host-slots: 2", *arguments("--timeout", 6, "--output", "out"))
    with open("job/sluice.app", "a") as lines:
        print(f"-host b101:3 -np 1 {BUILD / 'device-that-hangs'} in-finalize", file=lines)
    [said] = messages(run(*launch, status=1).stderr)
    assert "MPI was ending" in said and not relay.messages and not os.path.exists("out")
