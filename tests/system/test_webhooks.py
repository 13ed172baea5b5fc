"""--report to Slack, Mattermost and Teams, as a server of the test's own receives it."""

import json
import os
import pathlib
import re
import subprocess
import threading

import pytest

import mail_site
from harness import DAY, NOW, SLUICE, sluice, write
from servers import certificate, free_port, proxy

SECRET = "/hooks/T0P5ECRET"
REPORT = ("--low-gpu-efficiency", "--usage-overview", "--report", "--input", "history.psv", "--now")


@pytest.fixture
def chat(history, smtp):
    history.add("alice")

    class Chat:
        def answer(self, request):
            return 200, b"ok"

        def configure(self, service="slack", top=""):
            write("hook.txt", f"\ufeff{self.url}{SECRET} \r\n")
            mail_site.configure(smtp, mail_site.SECTION + "  num_top_users: 1000\n",
                                f"{service}-webhook-file: hook.txt\n{top}")

    server = Chat()
    with proxy("", lambda request, _: server.answer(request)) as (server.url, server.requests):
        server.configure()
        yield server


def report(*options, later=0, **more):
    done = sluice(*REPORT, NOW + later, "-v", *options, **more)
    stored = "".join(path.read_text() for path in pathlib.Path("logs").rglob("*") if path.is_file())
    assert SECRET not in done.stdout + done.stderr + stored
    return done


def waiting():
    return len(list(pathlib.Path("logs").glob("outbox/*")))


def slack_text(body):
    assert len(body["blocks"]) <= 50
    texts = []
    for block in body["blocks"]:
        [code] = block["elements"]
        [text] = code["elements"]
        assert (block["type"], code["type"], text["type"]) == ("rich_text", "rich_text_preformatted", "text")
        assert 0 < len(text["text"]) <= 3000
        texts.append(text["text"])
    return "".join(texts)


def mattermost_text(body):
    assert len(body["text"]) <= 16383
    return re.fullmatch(r"```\n(.*)\n```", body["text"], re.S)[1]


def teams_text(body):
    assert len(json.dumps(body, ensure_ascii=False).encode("utf-16")) <= 28000
    [attachment] = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    card = attachment["content"]
    assert (card["type"], card["version"]) == ("AdaptiveCard", "1.2")
    assert {(block["type"], run["type"]) for block in card["body"] for run in block["inlines"]} == {
        ("RichTextBlock", "TextRun")}
    return "\n".join(block["inlines"][0]["text"] for block in card["body"]).replace("\xa0", " ")


READERS = {"slack": slack_text, "mattermost": mattermost_text, "teams": teams_text}


@pytest.mark.parametrize("service", READERS)
def test_a_long_report_fits_each_service_and_names_stay_text(chat, history, service):
    for name in ("```<!channel>", "@all", "[x](http://a.invalid)", "{{DATE(1)}}"):
        history.add(name, hours=150)
    for number in range(200):
        history.add(f"user{number}")
    chat.configure(service)
    report()
    [request] = chat.requests
    assert (request.command, request.path, request.headers["Content-Type"]) == ("POST", SECRET, "application/json")
    assert len(request.posted) <= 12000
    text = READERS[service](json.loads(request.posted))
    assert "channel" in text
    assert re.findall(r"`|<!|@all|://|\{\{", text) == []
    assert re.search(r"The first \d+ of 205 rows", text)
    assert "Usage Overview" in text
    assert waiting() == 0


@pytest.mark.parametrize("status, body", [(400, SECRET), (429, ""), (500, ""), (307, ""),
                                          (200, "Webhook message delivery failed with error: 413")])
def test_a_refused_post_waits_and_goes_once(chat, status, body):
    chat.answer = lambda request: (status, body.encode(), {"Location": chat.url + "/elsewhere"})
    assert "waits in the outbox" in report(status=1).stderr
    assert waiting() == 1
    del chat.answer
    mail_site.mail()
    assert len(chat.requests) == 1
    report(later=DAY)
    assert [b"could not be posted until now" in request.posted for request in chat.requests] == [False, True, False]
    assert waiting() == 0


def test_a_post_waits_for_a_server_that_is_down_and_for_its_own_configuration(chat):
    write("other.yaml", pathlib.Path("config.yaml").read_text().replace(
        "-file: hook.txt", f": http://127.0.0.1:{free_port()}{SECRET}"))
    report("--config-file", "other.yaml", status=1)
    report()
    assert (len(chat.requests), waiting()) == (1, 1)
    assert "could not be sent for 14 days" in report(later=15 * DAY).stderr


def test_a_post_that_may_have_gone_is_not_sent_again(chat):
    chat.answer = lambda request: request.connection.shutdown(2) or (200, b"")
    assert "may or may not have gone" in report(status=1).stderr
    assert (len(chat.requests), waiting()) == (1, 0)


def test_a_run_that_is_killed_while_it_posts_does_not_post_it_twice(chat):
    arrived, killed = threading.Event(), threading.Event()
    chat.answer = lambda request: (arrived.set(), killed.wait(60)) and (200, b"ok")
    with subprocess.Popen([SLUICE, *REPORT, str(NOW)], stdout=subprocess.DEVNULL, env=os.environ) as process:
        assert arrived.wait(60)
        process.kill()
    killed.set()
    assert "counts as sent" in report().stderr
    assert (len(chat.requests), waiting()) == (2, 0)


def test_a_dry_run_shows_the_post_without_reading_the_url(chat):
    os.remove("hook.txt")
    assert "To: slack\n\nsluice, 2026-03-10" in report("--dry-run").stdout
    assert (chat.requests, waiting()) == ([], 0)


@pytest.mark.parametrize("line", [f"slack-webhook-file: https://a.invalid{SECRET}", f"teams-webhook: file:{SECRET}"])
def test_a_url_in_the_wrong_form_is_not_repeated(history, smtp, line):
    mail_site.configure(smtp, top=line)
    assert "config.yaml, line 7" in report(status=2).stderr


def test_the_certificate_is_checked(chat):
    with proxy("", lambda *_: (202, b""), tls=certificate()) as (chat.url, requests):
        chat.configure()
        report(status=1)
        assert requests == []
        chat.configure(top="webhook-ca-file: cert.pem")
        report()
        assert len(requests) == 2


def test_doctor_reads_the_url_and_posts_nothing(chat):
    def doctor():
        return subprocess.run([SLUICE, "doctor", "--input", "history.psv"], capture_output=True, text=True,
                              env={"PATH": "/nonexistent"}).stdout

    assert "the URL of the slack webhook can be read" in doctor()
    write("hook.txt", "\n")
    assert "must give one URL" in doctor()
    assert chat.requests == []
