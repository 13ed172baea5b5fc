"""Mail that cannot go now goes later, once; and mail to most of a site does not go at all."""

import os
import pathlib
import shutil
import subprocess

import pytest

from harness import DATA, DAY, NOW, SLUICE, sluice, write
from killing import killed_at_each_step
from mail_site import SECTION, arguments, configure, mail, text_of

LOG = pathlib.Path("logs/low_gpu_efficiency/idle.csv")
WEEK = 7 * DAY
ALL = SECTION + "  num_top_users: 200\n"
COPIED = SECTION + "  admin_emails: [admin@example.org]\n"


def flag_users(history, smtp, count, sections=ALL):
    for number in range(count):
        history.add(f"u{number:03}")
    configure(smtp, sections)
    return [f"u{number:03}@example.org" for number in range(count)]


def outbox():
    return {path.name: path.read_text() for path in pathlib.Path("logs/outbox").glob("*")}


@pytest.fixture
def refused(history, smtp):
    """A letter to `idle` and its copy wait in the outbox."""
    history.add("idle")
    configure(smtp, COPIED)
    smtp.refused = {"idle@example.org"}
    mail(status=1)
    smtp.refused = set()


def test_a_server_that_drops_every_message_costs_three_of_45(history, smtp):
    users = flag_users(history, smtp, 45)
    smtp.on_data = lambda server: server.transport.abort() or "451 lost"
    assert mail(status=1).stderr.count("may or may not have gone") == 3
    smtp.on_data = lambda server: None
    mail(later=WEEK)
    mail(later=2 * WEEK)
    got = smtp.take()
    assert len(got) == 42
    assert len(set(got) & set(users)) == 42


@pytest.mark.slow
@pytest.mark.parametrize("hook", ["on_data", "on_recipient"])
@pytest.mark.parametrize("reply", ["421 4.7.0 too many", "450 4.7.1 slow down", "554 over quota"])
def test_after_a_server_accepts_only_20_all_45_get_one_message(history, smtp, hook, reply):
    users = flag_users(history, smtp, 45)
    setattr(smtp, hook, lambda *given: reply if len(smtp.messages) >= 20 else None)
    assert mail(status=1).stderr.count("was not sent") == (1 if reply.startswith("4") else 25)
    setattr(smtp, hook, lambda *given: None)
    mail(later=WEEK)
    mail(later=2 * WEEK)
    assert sorted(smtp.take()) == users


def test_messages_share_a_connection(history, smtp):
    flag_users(history, smtp, 5)
    mail()
    assert len(smtp.peers) == 1


def test_a_line_lost_on_a_reused_connection_repeats_no_message(history, smtp):
    users = flag_users(history, smtp, 4)
    smtp.on_data = lambda server: server.transport.abort() if len(smtp.messages) == 1 else None
    mail(status=1)
    mail()
    assert sorted(smtp.take()) == users


def test_a_limit_on_each_connection_stops_nothing(history, smtp):
    users = flag_users(history, smtp, 5)
    smtp.on_recipient = lambda session, address: "421 one each" if session.peer in smtp.peers else None
    mail()
    assert sorted(smtp.take()) == users


@pytest.mark.parametrize("reply, runs", [("452 4.2.2 mailbox full", 1), ("450 not now", 2)])
def test_one_deferred_address_does_not_hold_up_the_others(history, smtp, reply, runs):
    users = flag_users(history, smtp, 3)
    smtp.on_recipient = lambda session, address: reply if address == users[0] else None
    for _ in range(runs):
        mail(status=1)
    assert sorted(smtp.take()) == users[1:]


def test_any_mailing_run_sends_a_late_letter_with_its_date_and_logs_it_then(refused, smtp):
    mail(flag="--usage-overview", later=WEEK)
    assert text_of(smtp.messages[0]).startswith("This message was written on 2026-03-10 at 12:00 UTC")
    assert smtp.take() == ["idle@example.org", "admin@example.org"]
    assert LOG.read_text().endswith(",03/17/2026 12:00:00\n")
    assert outbox() == {}


def test_a_newer_letter_replaces_the_older(refused, history, smtp):
    history.add("idle", gpu_pct=9, ended=NOW + 6 * DAY)
    mail(later=WEEK)
    assert text_of(smtp.messages[0]).startswith("Hello idle, 9%")
    assert smtp.take() == ["idle@example.org", "admin@example.org"]


def test_a_holidays_letter_goes_on_the_next_workday(history, smtp):
    history.add("idle", ended=NOW - 6 * DAY)
    write("days", "2026-03-10\n2026-03-11\n")
    configure(smtp, COPIED, top="workday-method: file\nholidays-file: days")
    mail()
    mail(flag="--usage-overview", later=DAY)
    assert not smtp.messages
    mail(later=WEEK)
    assert smtp.take() == ["idle@example.org", "admin@example.org"]


def test_a_refused_copy_goes_later_and_alone(history, smtp):
    history.add("idle")
    configure(smtp, COPIED)
    smtp.refused = {"admin@example.org"}
    mail(status=1)
    smtp.refused = set()
    mail(later=WEEK)
    assert smtp.take() == ["idle@example.org", "admin@example.org"]


def test_a_refused_report_goes_with_the_next_one(history, smtp):
    history.add("idle")
    configure(smtp, top="report-emails: [boss@example.org]")
    smtp.refused = {"boss@example.org"}
    sluice("--usage-overview", "--report", "--input", "history.psv", status=1)
    smtp.refused = set()
    sluice("--usage-overview", "--report", "--input", "history.psv")
    assert smtp.take() == ["boss@example.org"] * 2


def test_after_14_days_a_letter_is_dropped_by_name(refused, smtp):
    assert "the letter of low-gpu-efficiency-1 to idle, written 2026-03-10" in mail("-q", later=15 * DAY).stderr
    assert not smtp.messages
    assert outbox() == {}


@pytest.mark.parametrize("flag", ["--low-gpu-efficiency", "--usage-overview"])
@pytest.mark.parametrize("key", ["excluded_users: [idle]", "enabled: false"])
def test_a_letter_that_the_site_no_longer_wants_is_dropped(refused, smtp, key, flag):
    configure(smtp, COPIED + f"  {key}\n")
    assert "to idle is dropped" in mail(flag=flag, later=WEEK).stderr
    assert not smtp.messages


@pytest.mark.parametrize("option, shown", [("--dry-run", 1), ("--no-emails-to-users", 0)])
def test_a_run_that_mails_no_user_leaves_the_outbox_alone(refused, smtp, option, shown):
    before = outbox()
    assert mail(option, later=WEEK).stdout.count("To: idle@example.org") == shown
    assert outbox() == before
    assert not smtp.messages


def test_overlapping_runs_send_a_waiting_letter_once(refused, smtp):
    runs = [subprocess.Popen([SLUICE, *arguments("-q", later=WEEK)], stdout=subprocess.DEVNULL,
                             stderr=subprocess.DEVNULL) for _ in range(6)]
    assert [each.wait(60) for each in runs] == [0] * 6
    assert smtp.take() == ["idle@example.org", "admin@example.org"]


@pytest.mark.slow
def test_a_run_killed_at_any_step_sends_no_waiting_message_twice_and_loses_none_in_silence(refused, smtp):
    shutil.copytree("logs", "before")
    for step in killed_at_each_step([SLUICE, *arguments(later=WEEK)], scratch=["logs"],
                                    prepare=lambda: shutil.copytree("before", "logs", dirs_exist_ok=True)):
        warnings = mail(later=2 * WEEK).stderr
        got = smtp.take()
        for name in ("idle", "admin"):
            assert got.count(f"{name}@example.org") in ((0, 1) if f"while it mailed {name}" in warnings else (1,)), step
        assert len(LOG.read_text().splitlines()) == 2, step
        assert outbox() == {}, step


def test_version_1_of_the_outbox_opens(history, smtp):
    history.add("busy", gpu_pct=90)
    configure(smtp, COPIED)
    shutil.copytree(DATA / "outbox_v1", "logs/outbox")
    assert "killed while it mailed other@example.org" in mail().stderr
    assert text_of(smtp.messages[1]).endswith('Hello idle,\n\nEfficiency: <=5% – "low"\n')
    assert smtp.take() == ["gone@example.org", "idle@example.org", "boss@example.org", "admin@example.org"]
    assert LOG.read_text().endswith("\nidle,lab,gpu,5,2,03/10/2026 12:00:00\n")


@pytest.mark.parametrize("text", ["sluice outbox 2\nend\n", "sluice outbox 1\nkind letter\n"])
def test_a_file_that_cannot_be_read_is_named_and_kept_and_the_rest_go(refused, smtp, text):
    write("logs/outbox/000007.mail", text)
    assert "000007.mail" in mail(later=WEEK, status=1).stderr
    assert smtp.take() == ["idle@example.org", "admin@example.org"]
    assert outbox() == {"000007.mail": text}


def test_mail_to_most_users_is_held_back_until_it_is_allowed(history, smtp):
    flag_users(history, smtp, 51, ALL + "  admin_emails: [admin@example.org]\n")
    assert "To: u0" not in mail("--dry-run", status=1).stdout
    assert "would mail 51 of its 51 users" in mail("-q", status=1).stderr
    assert smtp.take() == ["admin@example.org"]
    assert not os.listdir("logs/outbox")
    mail("--allow-mass-mail", "--no-emails-to-admins")
    assert len(smtp.take()) == 51
    mail()
    assert not smtp.messages


@pytest.mark.parametrize("flagged, busy, status", [(50, 0, 0), (51, 51, 0), (51, 50, 1)])
def test_the_brake_needs_over_50_users_and_over_half(history, smtp, flagged, busy, status):
    for number in range(busy):
        history.add(f"busy{number}", gpu_pct=90)
    flag_users(history, smtp, flagged)
    assert mail("--dry-run", status=status).stdout.count("\nTo: ") == (0 if status else flagged)
