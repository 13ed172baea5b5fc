"""End-of-job mail on the real Slurm site, whose controller starts sluice as its MailProg."""

import email
import email.policy
import os
import pathlib
import shutil
import subprocess
import sys

import pytest

from harness import SLUICE, run, write
from mail_site import text_of
from servers import wait_for

pytestmark = [pytest.mark.slow,
              pytest.mark.skipif("SLURM_TEST_ROOT" in os.environ, reason="that root lacks sluice's libraries")]


@pytest.fixture
def delivered(slurm_folder, monkeypatch):
    """The site has a network of its own, so the mail server runs in that."""
    monkeypatch.setenv("PATH", f"{slurm_folder}/bin:{os.environ['PATH']}")
    folder, link = slurm_folder / "mailprog", slurm_folder / "sluice-mailprog"
    write(folder / "config.yaml", "sender: slurm@example.org\nemail-domain-name: example.org\nsmtp-server: 127.0.0.1\n"
          "smtp-port: 2525\nmailprog-spool: /run/slurm-test/state/notices\n").chmod(0o644)
    folder.chmod(0o755)
    pathlib.Path(shutil.copy(SLUICE, folder)).chmod(0o755)
    server = subprocess.Popen(["nsenter", "--target", (slurm_folder / "init.pid").read_text().split()[0], "--net",
                               sys.executable, "-m", "aiosmtpd", "-n", "-l", "127.0.0.1:2525",
                               "-c", "aiosmtpd.handlers.Mailbox", "mail"])
    link.unlink()
    link.symlink_to("mailprog/sluice")
    yield lambda: [email.message_from_bytes(path.read_bytes(), policy=email.policy.default)
                   for path in pathlib.Path("mail/new").glob("*")]
    link.unlink()
    link.symlink_to("/bin/true")
    server.terminate()
    server.wait(60)


def submit(user, options, command="true"):
    return run("sbatch", "--parsable", "-o", "/dev/null", *options.split(), "--wrap", command,
               env={"SLURM_TEST_USER": user}).stdout.strip().split(";")[0]


def test_each_end_of_job_mail_arrives_with_its_summary(delivered):
    single = submit("alice", "-J single --mail-type=BEGIN,END", "sleep 1")
    failed = submit("bob", "-M beta -J failing --mail-type=FAIL --mail-user=lab@example.net", "exit 3")
    array = submit("carol", "-J sweep --array=1-2 --mail-type=END")
    tasks = submit("dave", "-J task --array=5 --mail-type=END,ARRAY_TASKS")
    wait_for(lambda: len(delivered()) >= 5, 120)
    [began] = [message for message in delivered() if " Began" in message["Subject"]]
    assert text_of(began).strip() == began["Subject"]
    ended = {message["To"]: message for message in delivered() if " Began" not in message["Subject"]}
    assert len(delivered()) == 5
    for address, job, cluster in [("alice@example.org", single, "alpha"), ("lab@example.net", failed, "beta"),
                                  ("carol@example.org", array, "alpha"), ("dave@example.org", f"{tasks}_5", "alpha")]:
        summary = run(SLUICE, job, "-M", cluster).stdout
        assert job in summary
        assert text_of(ended[address]).strip() == f"{ended[address]['Subject']}\n\n{summary}".strip()
    print(text_of(ended["alice@example.org"]))
