import email
import email.policy
import os
import shutil
import tempfile

import pytest
from aiosmtpd.controller import Controller

from harness import IS_ROOT, ROOT, SLUICE, History, run, write
from servers import free_port, program


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def public_folder(in_own_folder):
    """Works in a folder that other users can enter, with a copy of the program as ./sluice."""
    if not IS_ROOT:
        pytest.skip("acting as other users needs root")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        os.chdir(folder)
        shutil.copy(SLUICE, "sluice")
        yield


@pytest.fixture
def history(in_own_folder):
    return History()


@pytest.fixture(scope="session")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    run(ROOT / "scripts" / "example_site.py", folder)
    return folder


@pytest.fixture(scope="session")
def slurm_folder(tmp_path_factory):
    """A real Slurm site, started once for all the files that need it."""
    script = ROOT / "tests" / "system" / "test-cluster.sh"
    for name in ("slurmctld", "slurmdbd", "mariadbd", "munged"):
        program(name)
    if not IS_ROOT:
        pytest.skip("the Slurm site needs root")
    folder = tmp_path_factory.mktemp("slurm") / "site"
    run(script, "start", folder, env={"SLURM_TEST_CONF": "Prolog=/run/slurm-test/hook\nEpilog=/run/slurm-test/hook",
                                      "SLURM_TEST_DBD_CONF": "MaxQueryTimeRange=2-0"})
    prolog = (ROOT / "packaging" / "slurm" / "sluice-gpu-log").read_text()
    (folder / "hook").unlink()
    write(folder / "hook", prolog.replace("/var/log/sluice", "/run/slurm-test/gpus")).chmod(0o755)
    yield folder
    run(script, "stop", folder)


class Mailbox:
    """An SMTP server's handler. `on_data` may return another reply, or act while the sender waits."""

    def __init__(self, port):
        self.messages, self.refused, self.on_data = [], set(), lambda server: None
        self.port, self.raw, self.peers = port, [], set()
        self.on_recipient = lambda session, address: None

    async def handle_RCPT(self, server, session, envelope, address, options):
        if address in self.refused:
            return "550 no such user"
        if reply := self.on_recipient(session, address):
            return reply
        envelope.rcpt_tos.append(address)
        return "250 OK"

    async def handle_DATA(self, server, session, envelope):
        reply = self.on_data(server)
        if not reply:
            self.raw.append(envelope.content)
            self.peers.add(session.peer)
            self.messages.append(email.message_from_bytes(envelope.content, policy=email.policy.default))
            assert [self.messages[-1]["To"]] == envelope.rcpt_tos
        return reply or "250 OK"

    def take(self):
        """The recipients since the last call."""
        taken, self.messages = self.messages, []
        return [message["To"] for message in taken]


@pytest.fixture
def start_smtp():
    servers = []

    def start(port=None, **options):
        mailbox = Mailbox(port or free_port())
        servers.append(Controller(mailbox, hostname="127.0.0.1", port=mailbox.port, server_hostname="localhost",
                                  ready_timeout=30, **options))
        servers[-1].start()
        return mailbox

    yield start
    for server in servers:
        server.stop()


@pytest.fixture
def smtp(start_smtp):
    return start_smtp()
